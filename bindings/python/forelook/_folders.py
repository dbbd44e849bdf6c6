"""Writes a caller's videos into a dataset folder, which `train` and `eval` then read."""

import math
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from . import _native
from ._arrays import features_of
from .errors import InvalidOptionError


def check_videos(videos: Mapping[str, Any], fps: float | None) -> float:
    """Refuses what can be told without reading a frame, and gives `fps`."""
    if not videos:
        raise InvalidOptionError("there are no videos. Give each one's name and frames.")
    if fps is None or not 0 < fps < math.inf:
        raise InvalidOptionError(f"`fps` cannot be {fps}. Give the videos' frames a second.")
    for name, video in videos.items():
        if not isinstance(name, str) or name[:1] in ("", ".") or set(name) & set("/\\\0"):
            raise InvalidOptionError(f"a video cannot be called {name!r}. Give a plain name.")
        if isinstance(video, str | os.PathLike):
            raise TypeError(f"`{name}` is a path. Give its frames, or a whole dataset folder.")
    return float(fps)


def write_videos(
    folder: Path,
    videos: Mapping[str, Any],
    fps: float,
    color: str,
    load_extractor: Callable[[], _native.Extractor],
) -> None:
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
    (folder / "dataset.toml").write_text(f"fps = {fps}\n")
    for name, array in features.items():
        np.save(folder / "features" / f"{name}.npy", array)
