"""Holding a run's summary against the soak's own counts."""

from collections import Counter
from typing import Any

from soak.tally import Tally
from soak.verdict import Verdict

# These drops come after a window has its `seq`, so they leave a hole in the numbers.
AFTER_NUMBERING = ("superseded", "slow_sink")


def check(verdict: Verdict, name: str, tally: Tally, frames_sent: dict[int, int]) -> dict[str, Any]:
    """`frames_sent` has the streams whose frames the soak could count."""
    summary, dropped = tally.summary, Counter[str]()
    for index, (own, told) in enumerate(zip(tally.streams, summary["streams"], strict=True)):
        stream = f"{name}, stream {index}"
        dropped.update(told["dropped"])
        verdict.require(own.predictions, f"{stream}: there was no prediction")
        verdict.require_equal(f"{stream}: predictions", told["predictions"], own.predictions)
        if index in frames_sent:
            verdict.require_equal(f"{stream}: frames", told["frames"], frames_sent[index])
        accounted = own.predictions + sum(told["dropped"].values())
        verdict.require_equal(f"{stream}: predicted + dropped", accounted, told["frames"])
        # Not equal, since a stream's last windows may be dropped and leave no hole.
        holes = len(own.digests) - own.predictions
        skipped = sum(told["dropped"][cause] for cause in AFTER_NUMBERING)
        verdict.require(holes <= skipped, f"{stream}: {holes} holes in seq, but {skipped} drops")
    totals = {
        "frames": sum(told["frames"] for told in summary["streams"]),
        "predictions": sum(own.predictions for own in tally.streams),
        "dropped": dict(dropped),
    }
    for key, total in totals.items():
        verdict.require_equal(f"{name}: {key} of all streams", summary[key], total)
    return totals | {
        "padded": summary["padded"],
        "events": tally.events(),
        "events_lost": summary["events_lost"],
        "elapsed_s": round(summary["elapsed_s"], 1),
    }


def check_full_disk(verdict: Verdict, tally: Tally, status: int, outputs: list[str]) -> None:
    """Those outputs must have failed for want of room, and nothing else at all."""
    failed = sorted(event["output"] for event in tally.failed_outputs)
    verdict.require_equal("outputs that failed", failed, sorted(outputs))
    verdict.require_equal("errors after a full disk", len(tally.summary["errors"]), len(outputs))
    verdict.require_equal("exit status after a full disk", status, 1)
    for event in tally.failed_outputs:
        is_for_room = "too large" in event["error"]
        verdict.require(is_for_room, f"an output failed for another cause: {event['error']}")
