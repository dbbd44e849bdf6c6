"""Writes a caller's videos and labels as a dataset folder, which `train` and `eval` then read."""

import csv
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import _native
from ._arrays import features_of
from .errors import InvalidOptionError

COLUMNS = ["video", "start_s", "end_s", "verb", "noun", "split"]


def write_videos(
    folder: Path,
    videos: Mapping[str, Any],
    fps: float | None,
    color: str,
    load_extractor: Callable[[], _native.Extractor],
) -> None:
    if fps is None or not 0 < fps < math.inf:
        raise InvalidOptionError(f"`fps` cannot be {fps}. Give the videos' frames a second.")
    for name, video in videos.items():
        if not isinstance(name, str) or name[:1] in ("", ".") or set(name) & set("/\\\0"):
            raise InvalidOptionError(f"a video cannot be called {name!r}. Give a plain name.")
        if isinstance(video, str | os.PathLike):
            raise TypeError(f"`{name}` is a path. Give its frames, or a whole dataset folder.")

    arrays = {name: features_of(video) for name, video in videos.items()}
    features = {name: array for name, array in arrays.items() if array is not None}
    if not features:
        extractor = load_extractor()
        for name, pictures in videos.items():
            extractor.extract(folder, name, pictures, fps, color)
        return
    if len(features) < len(videos):
        raise InvalidOptionError("some videos are features and some are not. Give one kind.")
    (folder / "features").mkdir()
    (folder / "dataset.toml").write_text(f"fps = {float(fps)}\n")
    for name, array in features.items():
        np.save(folder / "features" / f"{name}.npy", array)


def cells_of(row: Sequence[Any] | Mapping[str, Any]) -> list[Any]:
    """Gives a label's values in the order of `COLUMNS`. The split may be left out."""
    if isinstance(row, Mapping):
        cells = [row[column] for column in COLUMNS if column in row]
        is_whole = all(column in row for column in COLUMNS[:-1])
    else:
        cells = [] if isinstance(row, str) else list(row)
        is_whole = len(cells) in (len(COLUMNS) - 1, len(COLUMNS))
    if not is_whole:
        raise InvalidOptionError(f"a label cannot be {row!r}. Give {', '.join(COLUMNS[:-1])}.")
    return cells


def write_labels(folder: Path, rows: Iterable[list[Any]]) -> None:
    rows = list(rows)
    if not rows:
        raise InvalidOptionError("no label is of these videos. Name each as in `videos`.")
    with open(folder / "labels.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([COLUMNS[: max(map(len, rows))], *rows])
