"""A process's threads, memory and open files, and whether they stay flat."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from soak.verdict import Verdict

# As shares of the samples. What comes before the first is warm-up.
EARLY, LATE = (0.2, 0.5), (0.7, 1.0)
# High, so that an outage does not count as a saving, but not the peak of a reconnection.
QUANTILE = 0.9
FEWEST_SAMPLES = 10


class Usage(NamedTuple):
    threads: int
    memory_kb: int
    files: int


def measure(pid: int) -> Usage | None:
    """Memory leaves out mapped files, which the system can drop. None once the process has gone."""
    try:
        status = dict(re.findall(r"(\w+):\s+(\d+)", Path(f"/proc/{pid}/status").read_text()))
        memory_kb = sum(int(status[name]) for name in ("RssAnon", "RssShmem", "VmSwap"))
        return Usage(int(status["Threads"]), memory_kb, len(os.listdir(f"/proc/{pid}/fd")))
    except (OSError, KeyError):
        return None


def level(samples: list[Usage], span: tuple[float, float]) -> Usage:
    start, end = (round(share * len(samples)) for share in span)
    columns = zip(*samples[start:end], strict=True)
    return Usage(*(sorted(column)[int(QUANTILE * len(column))] for column in columns))


def check_flat(
    verdict: Verdict, name: str, samples: list[Usage], margin: Usage
) -> dict[str, object]:
    if len(samples) < FEWEST_SAMPLES:
        verdict.failures.append(f"{name}: {len(samples)} samples are too few to show growth")
        return {}
    report: dict[str, object] = {}
    levels = zip(Usage._fields, level(samples, EARLY), level(samples, LATE), margin, strict=True)
    for what, early, late, allowed in levels:
        report[what] = {"early": early, "late": late, "margin": allowed}
        verdict.require(late <= early + allowed, f"{name}: {what} grew from {early} to {late}")
    return report
