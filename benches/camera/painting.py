"""The few operations on pixels that the benchmark's faults are built from.

A picture is float32 RGB from 0 to 255. Sizes are shares of its width.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

Picture: TypeAlias = NDArray[Any]
Random: TypeAlias = np.random.Generator
# One spell of a fault takes each of its pictures, with the seconds since the spell began.
Spell = Callable[[Picture, float], Picture]
# A fault draws a spell from a generator, a severity from 0 to 2, and the spell's first picture.
Fault = Callable[[Random, int, Picture], Spell]


def blurred(picture: Picture, sigma: float) -> Picture:
    return cv2.GaussianBlur(picture, (0, 0), sigma * picture.shape[1])


def noisy(picture: Picture, random: Random, sigma: float) -> Picture:
    return picture + sigma * random.standard_normal(picture.shape, np.float32)


def mixed(picture: Picture, other: Picture, share: Picture | float) -> Picture:
    weight = share[..., None] if isinstance(share, np.ndarray) else share
    return picture + weight * (other - picture)


def cloud(random: Random, like: Picture, cells: int) -> Picture:
    """A smooth random field of about unit spread, with `cells` humps across."""
    coarse = random.standard_normal((cells * 2 // 3 + 1, cells), np.float32)
    return cv2.resize(coarse, like.shape[1::-1], interpolation=cv2.INTER_CUBIC)


def region(field: Picture, share: float, softness: float) -> Picture:
    """A mask with soft edges, of the `share` of the picture where `field` is highest."""
    return blurred((field > np.quantile(field, 1 - share)).astype(np.float32), softness)


def distance_from(like: Picture, across: float, down: float) -> Picture:
    y, x = np.indices(like.shape[:2], np.float32)
    return np.hypot(x - across * like.shape[1], y - down * like.shape[0]) / like.shape[1]


def streaked(picture: Picture, length: float, angle: float) -> Picture:
    reach = round(length * picture.shape[1] / 2)
    x, y = round(reach * np.cos(angle)), round(reach * np.sin(angle))
    line = np.zeros((2 * reach + 1,) * 2, np.float32)
    cv2.line(line, (reach - x, reach - y), (reach + x, reach + y), (1.0,))
    return cv2.filter2D(picture, -1, line / line.sum())


def shifted(picture: Picture, across: float, down: float) -> Picture:
    height, width = picture.shape[:2]
    move = np.array([[1, 0, across * width], [0, 1, down * width]], np.float32)
    return cv2.warpAffine(picture, move, (width, height), borderMode=cv2.BORDER_REFLECT)
