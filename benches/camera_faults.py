"""How well a model's reliabilities show faults that are applied to a video's pixels.

    camera_faults.py FORELOOK MODEL VIDEO...

Each video is played clean, and then once with the faults taking turns. AUROC sets each fault's
frames against the clean ones. A frame is flagged if its reliability on arrival is under a half.
"""

import json
import subprocess
import sys
from collections import defaultdict
from statistics import fmean

FAULTS = ("blackout", "camera-freeze", "occlusion", "motion-blur")
FAULT_S = 3
PERIOD_S = 4
LONGEST_S = 600
FLAGGED_BELOW = 0.5


def play(forelook: str, model: str, video: str, flags: list[str]) -> dict[str, list[float]]:
    """Each frame's reliability, by the fault that was in force."""
    command = [forelook, "run", video, "--model", model, "--speed=max", *flags]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    found, fault = defaultdict(list), "none"
    for record in map(json.loads, output.splitlines()):
        if record["type"] == "prediction":
            found[fault].append(record["reliability"][-1])
        elif record.get("event") in ("fault_started", "fault_ended"):
            fault = record.get("fault", "none").partition(":")[0]
    return found


def main(forelook: str, model: str, *videos: str) -> None:
    schedule = [
        f"--corrupt={FAULTS[turn % len(FAULTS)]}@{start_s}-{start_s + FAULT_S}"
        for turn, start_s in enumerate(range(1, LONGEST_S, PERIOD_S))
    ]
    clean = [it for video in videos for it in play(forelook, model, video, [])["none"]]
    runs = [play(forelook, model, video, schedule) for video in videos]
    print(f"clean: {100 * fmean(it < FLAGGED_BELOW for it in clean):.1f}% of {len(clean)} flagged")
    for fault in FAULTS:
        own = [it for run in runs for it in run[fault]]
        auroc = fmean((it < other) + (it == other) / 2 for it in own for other in clean)
        flagged = 100 * fmean(it < FLAGGED_BELOW for it in own)
        print(f"{fault}: AUROC {auroc:.2f}, {flagged:.1f}% of {len(own)} flagged")


if __name__ == "__main__":
    main(*sys.argv[1:])
