"""Compares backbones: how well a linear read-out of each knows a dataset's actions, and its time.

    backbones.py FORELOOK DATA BACKBONE[@WxH]...

FORELOOK is the binary and DATA a dataset folder of videos, with a plain labels.csv. Each train or
val video is left out in turn; the test split is never read. Needs numpy.
"""

import csv
import itertools
import sys
from pathlib import Path
from typing import TypeAlias

import numpy as np
from command import ask
from numpy.typing import NDArray
from rounds import Rounds

HORIZON_S = 1.0
# Times the mean squared norm of a row. Fixed beforehand, and the same for every backbone.
RIDGE = 1.0
TIMED_ROUNDS = 3
PRECISIONS = ("f32", "int8")

Rows: TypeAlias = NDArray[np.float64]
Labels = list[tuple[str, str]]


def label_frames(
    segments: list[dict[str, str]], frames: int, fps: float
) -> dict[int, tuple[str, str]]:
    """The action under way a horizon after each frame, where one is labelled."""
    return {
        frame: (segment["verb"], segment["noun"])
        for segment in segments
        for frame in range(frames)
        if float(segment["start_s"]) <= frame / fps + HORIZON_S < float(segment["end_s"])
    }


def hits(train: Rows, names: list[str], held_out: Rows, truth: list[str]) -> int:
    mean, deviation = train.mean(0), train.std(0) + 1e-6
    train, held_out = (train - mean) / deviation, (held_out - mean) / deviation
    classes = np.array(sorted(set(names)))
    targets = (np.array(names)[:, None] == classes).astype(np.float64)
    gram = train @ train.T + RIDGE * train.shape[1] * np.eye(len(train))
    weights = train.T @ np.linalg.solve(gram, targets - targets.mean(0))
    said = classes[(held_out @ weights + targets.mean(0)).argmax(1)]
    return int((said == np.array(truth)).sum())


def flags(choice: str) -> list[str]:
    backbone, _, size = choice.partition("@")
    return ["--backbone", backbone, *(["--frame-size", size] if size else [])]


def extract(forelook: str, data: Path, choice: str) -> Path:
    out = Path("target/backbones") / data.name / Path(choice).name
    ask(forelook, "extract", "--data", str(data), "--out", str(out), *flags(choice))
    return out


def live_ms(forelook: str, choice: str, precision: str) -> float:
    """The backbone's median time for a frame, over five seconds of paced video."""
    timing = ["--video=scene:0", "--rate=4", "--frames=20", f"--precision={precision}"]
    report = ask(forelook, "bench", *timing, *flags(choice))
    return float(report["stages_ms"]["backbone"]["p50"])


def score(forelook: str, out: Path) -> str:
    facts = ask(forelook, "inspect", str(out))
    with (out / "labels.csv").open() as file:
        segments = list(csv.DictReader(file))

    videos: list[tuple[Rows, Labels]] = []
    for name in facts["splits"]["train"]["videos"] + facts["splits"]["val"]["videos"]:
        rows = np.load(out / "features" / f"{name}.npy").astype(np.float64)
        own = [segment for segment in segments if segment["video"] == name]
        labelled = label_frames(own, len(rows), facts["fps"])
        videos.append((rows[list(labelled)], list(labelled.values())))

    total = sum(len(labels) for _, labels in videos)
    results = []
    for part, title in enumerate(["verb", "noun"]):
        right = 0
        for index, (rows, labels) in enumerate(videos):
            rest = videos[:index] + videos[index + 1 :]
            names = [label[part] for _, others in rest for label in others]
            train = np.concatenate([others for others, _ in rest])
            right += hits(train, names, rows, [label[part] for label in labels])
        results.append(f"{title} {100 * right / total:.1f}%")
    return f"{', '.join(results)} of {total} frames in {len(videos)} videos"


def main(forelook: str, data: str, *choices: str) -> None:
    folders = [extract(forelook, Path(data), choice) for choice in choices]
    rounds = Rounds()
    for _, choice, precision in itertools.product(range(TIMED_ROUNDS), choices, PRECISIONS):
        rounds.add(choice + precision, live_ms(forelook, choice, precision))
    for choice, out in zip(choices, folders, strict=True):
        times = (f"{it} {rounds.median(choice + it):.1f} ms" for it in PRECISIONS)
        print(f"{choice}: {', '.join(times)}; {score(forelook, out)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
