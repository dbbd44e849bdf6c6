"""Compares backbones: their time, and how well the default recipe does with each.

    backbones.py FORELOOK DATA CLIPS WORK "FLAGS"...

DATA is a dataset folder of videos, each of which is left out in turn. CLIPS is a folder of videos of
other places. WORK keeps features, models and spoiled videos, as for `camera_faults.py`. Each FLAGS
chooses one backbone, as in "--backbone dinov2-small --blocks 4 --pool 2x2". The difference from the
first backbone has its standard error over the videos.
"""

import itertools
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from camera import videos
from camera.unseen import UNSEEN
from camera_faults import Bench, Tally
from command import ask
from rounds import Rounds

TIMED_ROUNDS = 5
PRECISIONS = ("f32", "int8")
SCORING = ("--streaming", "--clean-only", "--latency-ms=0")


def times(forelook: str, video: Path, choices: tuple[str, ...]) -> Rounds:
    """The CPU time of each prediction from a video, decoding included, on one thread."""
    rounds = Rounds()
    for _, choice, precision in itertools.product(range(TIMED_ROUNDS), choices, PRECISIONS):
        timing = [f"--video={video}", "--frames=30", "--threads=1", f"--precision={precision}"]
        report = ask(forelook, "bench", *timing, *choice.split())
        rounds.add(choice + precision, report["cpu_ms_per_prediction"])
    return rounds


def percent(said: list[Any], is_so: Any) -> str:
    return f"{100 * fmean(map(is_so, said)):.0f}"


def measure(bench: Bench, data: Path, clips: Path) -> tuple[dict[str, list[float]], str]:
    """Gives each accuracy for each video, and the figures of the camera in words."""
    accuracies: dict[str, list[float]] = defaultdict(list)
    faults, clean = Tally(list), []
    for video in sorted((data / "videos").iterdir()):
        fold, model = bench.train_without(data, video.stem)
        report = ask(bench.forelook, "eval", "--data", fold, "--model", model, *SCORING)
        accuracies["next"].append(report["conditions"]["clean"]["top1"])
        accuracies["next, top-5"].append(report["conditions"]["clean"]["top5"])
        accuracies["next at every step"].append(report["streaming"]["whole"]["top1"])
        accuracies["now"].append(report["streaming"]["now"]["accuracy_in_actions"])
        bench.faults(model, videos.read(video), video.stem, faults, ["high"])
        clean += bench.run(model, fold / "features" / f"{video.stem}.npy")
    # A video of several views side by side is no camera's picture.
    others = [clip for clip in sorted(clips.iterdir()) if "5up" not in clip.stem]
    foreign = [said for clip in others for said in bench.run(model, clip)]
    unseen = {f"{fault.__name__} high" for fault in UNSEEN}
    known = [said for key in faults.keys() - unseen if "high" in key for said in faults[key]]
    flagged = [known, [said for key in unseen for said in faults[key]], clean]
    shares = (percent(said, lambda it: it["reliability"][-1] < 0.5) for said in flagged)
    familiar = (percent(said, lambda it: it["familiar"] is True) for said in (clean, foreign))
    return accuracies, (
        f"flagged of known faults, unseen faults and clean frames {' '.join(shares)}; "
        f"familiar at home and elsewhere {' '.join(familiar)}"
    )


def main(forelook: str, data: str, clips: str, work: str, *choices: str) -> None:
    first: dict[str, list[float]] = {}
    for choice in choices:
        bench = Bench.extracted(forelook, Path(data), Path(work), choice.split())
        accuracies, camera = measure(bench, Path(data), Path(clips))
        first = first or accuracies
        print(choice)
        for name, own in accuracies.items():
            gains = [a - b for a, b in zip(own, first[name], strict=True)]
            error = stdev(gains) / len(gains) ** 0.5
            print(f"  {name} {fmean(own):.1f} ({fmean(gains):+.1f} ± {error:.1f})")
        print(f"  {camera}", flush=True)
    rounds = times(forelook, min(Path(data, "videos").iterdir()), choices)
    for choice in choices:
        print(choice, *(f"{it} {rounds.median(choice + it):.1f} ms" for it in PRECISIONS))


if __name__ == "__main__":
    main(*sys.argv[1:])
