"""Compares recipes by cross-validation over a dataset's videos. Rows marked `test` are not read.

    cross_validate.py FORELOOK DATA FOLDS [--streaming] NAME=CONFIG[,KEY=VALUE]...

DATA is a dataset folder of features with a plain labels.csv. Each fold of videos is left out in
turn, and the rest train, with whole videos among them to validate. Figures are over all folds'
clips. Each recipe's difference in AvgC from the first has a 95% interval from resampled videos.
"""

import csv
import random
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

from command import ask

AVERAGED = ("mask", "noise", "combined", "drop", "jitter", "freeze")
RESAMPLES = 2000

Rows = list[dict[str, str]]


def write_fold(folder: Path, data: Path, rows: Rows, held_out: list[str]) -> None:
    folder.mkdir()
    shutil.copy(data / "dataset.toml", folder)
    for part in ("features", "camera-evidence", "spoiled-features"):
        if (data / part).exists():
            (folder / part).symlink_to((data / part).resolve())
    with (folder / "labels.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, {**rows[0], "split": ""})
        writer.writeheader()
        for row in rows:
            writer.writerow({**row, "split": "test" if row["video"] in held_out else "train"})


def read(path: Path) -> Rows:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def top(rows: Rows, conditions: tuple[str, ...], k: int = 1) -> float:
    own = [row["action_rank"] for row in rows if row["condition"] in conditions]
    return 100 * fmean(rank != "" and int(rank) <= k for rank in own)


def calibration_error(rows: Rows) -> float:
    gaps: dict[int, float] = defaultdict(float)
    clean = [row for row in rows if row["condition"] == "clean"]
    for row in clean:
        gaps[min(9, int(10 * float(row["p"])))] += float(row["p"]) - (row["action_rank"] == "1")
    return 100 * sum(map(abs, gaps.values())) / len(clean)


def difference(rows: Rows, first: Rows) -> str:
    by_video: dict[str, list[int]] = defaultdict(list)
    for row, other in zip(rows, first, strict=True):
        if row["condition"] in AVERAGED:
            by_video[row["video"]].append(
                (row["action_rank"] == "1") - (other["action_rank"] == "1")
            )
    videos = [(sum(gains), len(gains)) for gains in by_video.values()]
    draws = random.Random(0)
    samples = [videos] + [draws.choices(videos, k=len(videos)) for _ in range(RESAMPLES)]
    own, *means = (100 * sum(it[0] for it in some) / sum(it[1] for it in some) for some in samples)
    tail = RESAMPLES // 40
    return f"{own:+.1f} ({sorted(means)[tail]:.1f} to {sorted(means)[-tail - 1]:.1f})"


def most_frequent(rows: Rows, folds: list[list[str]], clips: Rows) -> str:
    hits = {1: 0, 5: 0}
    clean = [clip for clip in clips if clip["condition"] == "clean"]
    for fold in folds:
        counts = Counter((row["verb"], row["noun"]) for row in rows if row["video"] not in fold)
        own = [(clip["verb"], clip["noun"]) for clip in clean if clip["video"] in fold]
        for k in hits:
            hits[k] += sum(own.count(action) for action, _ in counts.most_common(k))
    top1, top5 = (100 * count / len(clean) for count in hits.values())
    return f"most frequent: top-1 {top1:.1f}, top-5 {top5:.1f}, of {len(clean)} clips"


def every_step(reports: list[Any]) -> str:
    """Gives each streaming figure as the mean of the folds, weighted by their steps."""
    lines = []
    for part in ("whole", "now", "wait", "then"):
        folds = [it["streaming"] for it in reports if it["streaming"].get(part)]
        means = []
        for key in folds[0][part] if folds else ():
            values = [fold[part][key] for fold in folds]
            steps = [fold["now" if part == "now" else "whole"]["steps"] for fold in folds]
            places = zip(*values, strict=True) if isinstance(values[0], list) else [values]
            figures = [f"{fmean(own, steps):.1f}" for own in places if None not in own]
            means += [f"{key} {'/'.join(figures)}"] if figures and key != "steps" else []
        lines += [f"  {part}: {', '.join(means)}"] if means else []
    return "\n".join(lines)


def main(forelook: str, data: str, count: str, *choices: str) -> None:
    rows = [row for row in read(Path(data) / "labels.csv") if row.get("split") != "test"]
    videos = sorted({row["video"] for row in rows})
    folds = [videos[index :: int(count)] for index in range(int(count))]
    first: Rows = []
    with tempfile.TemporaryDirectory() as name:
        folders = [Path(name) / str(index) for index in range(len(folds))]
        for folder, fold in zip(folders, folds, strict=True):
            write_fold(folder, Path(data), rows, fold)
        for choice in (choice for choice in choices if choice != "--streaming"):
            title, _, recipe = choice.partition("=")
            config, *changes = recipe.split(",")
            clips, streamed = [], []
            for folder in folders:
                model, sets = folder / "model", [f"--set={change}" for change in changes]
                ask(forelook, "train", "--data", folder, "--out", model, "--config", config, *sets)
                score: list[str | Path] = ["eval", "--data", folder, "--model", model]
                ask(forelook, *score, "--csv", folder / "clips.csv")
                clips += read(folder / "clips.csv")
                if "--streaming" in choices:
                    flags = ["--streaming", "--clean-only", "--latency-ms=0"]
                    streamed.append(ask(forelook, *score, *flags))
            first = first or clips
            print(
                f"{title}: top-1 {top(clips, ('clean',)):.1f}, top-5 {top(clips, ('clean',), 5):.1f},",
                f"AvgC {top(clips, AVERAGED):.1f}, calibration {calibration_error(clips):.1f},",
                f"AvgC against the first {difference(clips, first)}",
                flush=True,
            )
            if streamed:
                print(every_step(streamed), flush=True)
    print(most_frequent(rows, folds, first))


if __name__ == "__main__":
    main(*sys.argv[1:])
