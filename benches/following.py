"""How the default recipe copes with a late start and with a second attempt, on folds of a dataset.

    following.py FORELOOK DATA FOLDS

DATA is a dataset folder of features, as for `cross_validate.py`, and its `test` rows are not read.
Each left-out video is played from its start, from half way, and straight after another video with
no reset. Every figure is over the second half of the video, so that the three compare.
"""

import sys
import tempfile
import tomllib
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from command import ask, records
from cross_validate import Rows, read, write_fold

Hits = defaultdict[str, list[bool]]


def is_of(action: Any, row: dict[str, str]) -> bool:
    return action is not None and (action["verb"], action["noun"]) == (row["verb"], row["noun"])


def score(said: list[Any], times_s: list[float], rows: Rows, name: str, hits: Hits) -> None:
    """`times_s` are those of the video's last frames, each of which is one step."""
    for prediction, t_s in zip(said[-len(times_s) :], times_s, strict=True):
        to_come = [row for row in rows if float(row["start_s"]) - prediction["horizon_s"] >= t_s]
        now = [row for row in rows if float(row["start_s"]) <= t_s < float(row["end_s"])]
        hits[f"{name}: next"] += [is_of(prediction["actions"][0], row) for row in to_come[:1]]
        hits[f"{name}: now"] += [is_of(prediction["now"], row) for row in now[-1:]]


def main(forelook: str, data: str, count: str) -> None:
    rows = [row for row in read(Path(data, "labels.csv")) if row.get("split") != "test"]
    rows.sort(key=lambda row: float(row["start_s"]))
    manifest = tomllib.loads(Path(data, "dataset.toml").read_text())
    fps, first_s = manifest["fps"], manifest.get("first_frame_s", 0)
    videos, hits = sorted({row["video"] for row in rows}), Hits(list)
    for fold in (videos[index :: int(count)] for index in range(int(count))):
        with tempfile.TemporaryDirectory() as name:
            folder, model, stream = (Path(name, part) for part in ("data", "model", "stream.npy"))
            write_fold(folder, Path(data), rows, fold)
            ask(forelook, "train", "--data", folder, "--out", model)
            features = [np.load(folder / "features" / f"{video}.npy") for video in fold]
            for at, (video, own) in enumerate(zip(fold, features, strict=True)):
                half = len(own) // 2
                times_s = [first_s + frame / fps for frame in range(half, len(own))]
                ways = {
                    "from the start": own,
                    "joined half way": own[half:],
                    "after another take": np.concatenate([features[at - 1], own]),
                }
                for way, frames in ways.items():
                    np.save(stream, frames)
                    flags = [f"--fps={fps}", "--speed=max"]
                    played = records(forelook, "run", stream, "--model", model, *flags)
                    said = [record for record in played if record["type"] == "prediction"]
                    score(said, times_s, [row for row in rows if row["video"] == video], way, hits)
    for key, each in hits.items():
        print(f"{key} {100 * fmean(each):.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
