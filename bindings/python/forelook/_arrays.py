"""Turns what a caller holds into the plain arrays that the native module reads."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InvalidFrameError


def plain_frame(frame: ArrayLike) -> tuple[NDArray[Any], bool]:
    """Gives a contiguous picture or row of features, and whether its colours are now reversed."""
    try:
        array = np.asarray(frame)
    except ValueError:
        # NumPy refuses a ragged sequence, such as the pair that OpenCV's `read` gives.
        array = np.asarray(None)
    if array.dtype.kind not in "iuf":
        given = f"an array of {array.dtype}" if array is frame else type(frame).__name__
        raise TypeError(f"a frame cannot be {given}. Give a uint8 picture or a row of features.")
    if array.ndim == 1:
        return np.require(array, np.float32, ["C", "A"]), False
    if array.ndim != 3 or array.shape[2] != 3:
        raise InvalidFrameError(
            f"a frame cannot have the shape {array.shape}. "
            "Give a picture of [height, width, 3], or features of [dim]."
        )
    if array.dtype != np.uint8:
        raise TypeError(f"a picture cannot be of {array.dtype}. Give uint8, from 0 to 255.")
    # OpenCV's users write `frame[..., ::-1]`, which NumPy would take milliseconds to copy.
    is_reversed = array.strides[2] < 0
    return np.ascontiguousarray(array[..., ::-1] if is_reversed else array), is_reversed


def features_of(video: object) -> NDArray[np.float32] | None:
    """Gives a video as [frames, dim] if it is an array or a list of features, and otherwise None."""
    if isinstance(video, list | tuple):
        is_features = len(video) > 0 and np.ndim(video[0]) == 1
    else:
        is_features = getattr(video, "ndim", None) == 2
    return np.asarray(video, np.float32) if is_features else None
