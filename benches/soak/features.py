"""The soak on features: every stream plays once losslessly and once live.

In one run the two kinds would end far apart, since only the lossless wait for the encoder.
Stream 0 is JSON Lines on standard input, the one source of features that has times and can stall.
"""

import json
import struct
from collections import Counter
from pathlib import Path
from typing import Any

from plain_inputs import STEP_S, write_array, write_model

from soak import accounts, replay
from soak.run import Run, unread_bytes
from soak.script import DIM, EFFECTS, Script
from soak.usage import Usage, check_flat
from soak.verdict import Verdict

FEWEST_STREAMS, FEWEST_HOURS = 6, 0.1
MARGIN = Usage(threads=0, memory_kb=2048, files=0)
SAMPLES = 400
# A day plays live in four minutes, and its output is blocked for one of them.
LIVE_SPEED, SHORTEST_LIVE_S = 360, 4.0
BLOCKED_FROM, BLOCKED_FOR, LONGEST_BLOCK_S = 0.45, 0.25, 60
# The disk takes about a tenth of the frames, and at least a few of the recording's chunks.
DISK_BYTES_A_FRAME, SMALLEST_DISK_BYTES = 80, 3 << 20
# Longer than the run's buffers can cover.
STALL_STEPS = 150
STALL_EVERY_STEPS, FIRST_STALL_STEP = 3600, 200


class Pass:
    def __init__(self, folder: Path, seed: int, files: list[Script], steps: int) -> None:
        self.piped = Script(f"{seed} 0", steps, has_times=True)
        self.scripts = [self.piped, *files]
        self.model = folder / "model.safetensors"
        self.arguments: list[str | Path] = [
            "-",
            *(folder / f"{index}.npy" for index in range(1, len(self.scripts))),
            *("--stdin-format", "jsonl", "--model", self.model),
        ]
        self.length_s = steps * STEP_S
        self.live_s = max(self.length_s / LIVE_SPEED, SHORTEST_LIVE_S)
        self.stalls = 0

    def play(self, run: Run) -> int:
        block_s = min(BLOCKED_FOR * self.live_s, LONGEST_BLOCK_S)
        run.block_output(block_s, from_t_s=BLOCKED_FROM * self.length_s)
        run.sample_usage(every_s=self.live_s / SAMPLES)
        run.attend(lambda: self._feed(run))
        return run.finish()

    def _feed(self, run: Run) -> None:
        with run.input:
            for sent, (t_s, values) in enumerate(self.piped):
                run.input.write(f"{json.dumps({'t': t_s, 'features': values})}\n".encode())
                if sent % STALL_EVERY_STEPS == FIRST_STALL_STEP:
                    self._stall(run)

    def _stall(self, run: Run) -> None:
        """It lasts until the other streams have shown that they do not wait for this one."""
        run.input.flush()
        run.wait_until("standard input to be read", lambda: not unread_bytes(run.input))
        tally = run.tally
        end_t_s = tally.newest_t_s + STALL_STEPS * STEP_S
        run.wait_until(
            "the other streams to go on during a stall",
            lambda: tally.newest_t_s >= end_t_s or tally.has_a_stream_ended,
        )
        self.stalls += tally.newest_t_s >= end_t_s

    def check(self, verdict: Verdict, name: str, run: Run) -> dict[str, Any]:
        frames_sent = {index: script.frames for index, script in enumerate(self.scripts)}
        report = accounts.check(verdict, name, run.tally, frames_sent)
        for index, script in enumerate(self.scripts):
            told, seen = run.tally.summary["streams"][index], run.tally.streams[index].events
            check_effects(verdict, f"{name}, stream {index}", script.expected(), told, seen)
        faults = {kind: sum(script.faults[kind] for script in self.scripts) for kind in EFFECTS}
        faults |= {"stalled_feeder": self.stalls, "blocked_output": run.blocks_done}
        for kind, count in faults.items():
            verdict.require(count, f"{name}: the fault {kind} never happened")
        return report | {"faults": faults, "usage": check_flat(verdict, name, run.samples, MARGIN)}


def check_effects(
    verdict: Verdict, stream: str, expected: Counter[str], told: dict[str, Any], seen: Counter[str]
) -> None:
    for group in ("padded", "dropped"):
        for cause, count in told[group].items():
            if cause not in accounts.AFTER_NUMBERING:
                key = f"{group}.{cause}"
                verdict.require_equal(f"{stream}: {key}", count, expected[key])
    events = Counter({key: count for key, count in expected.items() if "." not in key})
    verdict.require(seen <= events, f"{stream}: events with no cause: {dict(seen - events)}")
    verdict.require_equal(f"{stream}: events lost", told["events_lost"], (events - seen).total())


def soak_lossless(forelook: str, verdict: Verdict, plan: Pass, recording: Path) -> None:
    frames = len(plan.scripts) * round(plan.length_s / STEP_S)
    arguments = [*plan.arguments, "--speed", "max", "--record", recording]
    with Run(forelook, arguments, len(plan.scripts)) as run:
        run.limit_files(max(frames * DISK_BYTES_A_FRAME, SMALLEST_DISK_BYTES))
        status = plan.play(run)
    report = verdict.report["lossless"] = plan.check(verdict, "lossless", run)
    for cause in accounts.AFTER_NUMBERING:
        verdict.require_equal(f"lossless: dropped.{cause}", report["dropped"][cause], 0)
    verdict.require_equal("lossless: events lost", report["events_lost"], 0)
    accounts.check_full_disk(verdict, run.tally, status, ["recording"])
    report["recording"] = replay.check(verdict, forelook, recording, plan.model, run.tally)


def soak_live(forelook: str, verdict: Verdict, plan: Pass) -> None:
    arguments = [*plan.arguments, "--live", "--speed", str(plan.length_s / plan.live_s)]
    with Run(forelook, arguments, len(plan.scripts)) as run:
        verdict.require_equal("live: exit status", plan.play(run), 0)
    report = verdict.report["live"] = plan.check(verdict, "live", run)
    verdict.require(report["dropped"]["slow_sink"], "live: the blocked output cost no prediction")


def soak(
    forelook: str, folder: Path, verdict: Verdict, seed: int, streams: int, hours: float
) -> None:
    steps, row = round(hours * 3600 / STEP_S), struct.Struct(f"<{DIM}f")
    files = [Script(f"{seed} {index}", steps, has_times=False) for index in range(1, streams)]
    for index, script in enumerate(files, start=1):
        write_array(folder / f"{index}.npy", steps, DIM, (row.pack(*it) for _, it in script))
    lossless, live = (Pass(folder, seed, files, steps) for _ in range(2))
    write_model(lossless.model, DIM)
    soak_lossless(forelook, verdict, lossless, folder / "run.mcap")
    soak_live(forelook, verdict, live)
