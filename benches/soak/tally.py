"""The soak's own count of what a run writes."""

import json
import math
from array import array
from collections import Counter, deque
from typing import Any

from soak.verdict import Failure

SKIPPED = 0
KEPT_OUTAGE_EVENTS = 6


class StreamTally:
    def __init__(self) -> None:
        self.predictions = 0
        self.t_s = -math.inf
        self.events = Counter[str]()
        # By `seq`, to hold a replay against.
        self.digests = array("q")

    def add(self, prediction: dict[str, Any]) -> None:
        t_s, skipped = prediction["t"], prediction["seq"] - len(self.digests)
        chances = [action["p"] for action in prediction["actions"]]
        shares = (*chances, *prediction["reliability"])
        # JSON has no NaN, so one arrives as null.
        if not chances or None in shares or not 0 <= min(shares) <= max(shares) <= 1:
            raise Failure(f"a prediction has a number that is not from 0 to 1: {prediction}")
        if skipped < 0 or t_s is None or t_s <= self.t_s:
            raise Failure(f"a prediction is out of order, after {self.t_s} s: {prediction}")
        if skipped:
            self.digests.extend([SKIPPED] * skipped)
        self.digests.append(hash((t_s, shares)))
        self.predictions += 1
        self.t_s = t_s


class Tally:
    def __init__(self, streams: int) -> None:
        self.streams = [StreamTally() for _ in range(streams)]
        self.lines = 0
        self.newest_t_s = 0.0
        self.has_a_stream_ended = False
        self.failed_outputs: list[dict[str, Any]] = []
        # These tell a run that hangs from a camera that does not answer.
        self.outage_events = deque[str](maxlen=KEPT_OUTAGE_EVENTS)
        self.summary: dict[str, Any] = {}

    def add(self, line: bytes) -> None:
        record = json.loads(line.decode())
        self.lines += 1
        if self.summary:
            raise Failure(f"a record follows the summary: {record}")
        if record["type"] == "prediction":
            self.streams[int(record["stream"])].add(record)
            self.newest_t_s = max(self.newest_t_s, record["t"])
        elif record["type"] == "summary":
            self.summary = record
        elif record["event"] == "stream_failed":
            raise Failure(f"stream {record['stream']} failed: {record['error']}")
        elif record["event"] == "output_failed":
            self.failed_outputs.append(record)
        elif "stream" in record:
            self.streams[int(record["stream"])].events[record["event"]] += 1
            self.has_a_stream_ended |= record["event"] == "stream_ended"
            if record["event"].startswith("source_"):
                self.outage_events.append(line.decode().rstrip())

    def events(self) -> Counter[str]:
        failed = Counter(output_failed=len(self.failed_outputs))
        return sum((stream.events for stream in self.streams), failed)
