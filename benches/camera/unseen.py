"""Synthetic camera faults that played no part in training or in tuning the picture checks.

They were written once the checks were fixed. If a check is ever tuned on one, move it to
`faults.py` and write another here.
"""

import cv2
import numpy as np

from .painting import Fault, Picture, Random, Spell, blurred, cloud, mixed, noisy, region


def raindrops(random: Random, severity: int, first: Picture) -> Spell:
    """Each drop on the lens is out of focus, and shows the scene small and upside down."""
    height, width = first.shape[:2]
    y, x = np.indices((height, width), np.float32)
    from_x, from_y, wet = x.copy(), y.copy(), np.zeros((height, width), np.float32)
    while wet.mean() < (0.25, 0.5, 0.75)[severity]:
        across, down = random.uniform(0, width), random.uniform(0, height)
        inside = np.hypot(x - across, (y - down) / 1.2) < random.uniform(0.03, 0.09) * width
        from_x[inside], from_y[inside] = 4 * across - 3 * x[inside], 4 * down - 3 * y[inside]
        wet[inside] = 1
    wet, radius = blurred(wet, 0.005), random.uniform(0.005, 0.01)

    def spell(picture: Picture, _: float) -> Picture:
        bent = cv2.remap(picture, from_x, from_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        return mixed(picture, blurred(bent, radius) + 10, wet)

    return spell


def splatter(random: Random, severity: int, first: Picture) -> Spell:
    """Sauce, mud or flour has landed on the lens in many blots."""
    colours = np.array([(130, 35, 20), (75, 55, 35), (215, 205, 185)], np.float32)
    field = cloud(random, first, 9) + 0.5 * cloud(random, first, 24)
    blots = region(field, (0.25, 0.45, 0.7)[severity], random.uniform(0.003, 0.008))
    dirt = colours[random.integers(3)] * (1 + 0.15 * cloud(random, first, 14))[..., None]
    return lambda picture, _: noisy(mixed(picture, dirt, blots), random, 2)


def interference(random: Random, severity: int, first: Picture) -> Spell:
    """A loose cable tears the rows sideways, and rolls bands of wrong colour down the picture."""
    height, width = first.shape[:2]
    y, x = np.indices((height, width), np.float32)
    tear, band = (0.02, 0.06, 0.15)[severity] * width, (20, 45, 80)[severity]
    tint, bands = random.uniform(-1, 1, 3).astype(np.float32), random.uniform(2, 6)

    def spell(picture: Picture, t_s: float) -> Picture:
        rows = int(random.integers(4, 16))
        shifts = np.repeat(random.normal(0, tear, height // rows + 1), rows)[:height, None]
        from_x = ((x + shifts) % width).astype(np.float32)
        wave = np.sin(2 * np.pi * (bands * y / height + t_s))
        return cv2.remap(picture, from_x, y, cv2.INTER_NEAREST) + band * wave[..., None] * tint

    return spell


UNSEEN: list[Fault] = [raindrops, splatter, interference]
