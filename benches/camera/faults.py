"""Synthetic camera faults, which share no code with Forelook's own.

The picture checks were tuned on these kinds. Each spell draws its own shape, colour and noise.
"""

import cv2
import numpy as np

from .painting import (
    Fault,
    Picture,
    Random,
    Spell,
    blurred,
    cloud,
    distance_from,
    mixed,
    noisy,
    region,
    shifted,
    streaked,
)

# These are skin against the light, skin in the light, a shadow, and three colours of cloth.
COVERS = [
    (120, 30, 20),
    (190, 130, 105),
    (14, 12, 12),
    (40, 55, 110),
    (95, 95, 95),
    (205, 200, 195),
]
BARS = [(r, g, b) for g in (190, 0) for r in (190, 0) for b in (190, 0)]


def cover(random: Random, first: Picture, share: float) -> Spell:
    colour = np.array(COVERS[random.integers(len(COVERS))]) * random.uniform(0.8, 1.1, 3)
    surface = (colour * (1 + 0.1 * cloud(random, first, 3))[..., None]).astype(np.float32)
    angle = random.uniform(0, 2 * np.pi)
    near = -distance_from(first, 0.5 + 0.6 * np.cos(angle), 0.5 + 0.6 * np.sin(angle))
    mask = region(near + 0.03 * cloud(random, first, 4), share, random.uniform(0.003, 0.03))
    sigma = random.uniform(0, 5)

    def spell(picture: Picture, t_s: float) -> Picture:
        sway = 0.01 * np.sin(3 * t_s), 0.01 * np.cos(2 * t_s)
        return noisy(mixed(picture, shifted(surface, *sway), shifted(mask, *sway)), random, sigma)

    return spell


def covered(random: Random, severity: int, first: Picture) -> Spell:
    return cover(random, first, (0.85, 0.93, 1.0)[severity])


def mostly_covered(random: Random, severity: int, first: Picture) -> Spell:
    return cover(random, first, (0.35, 0.55, 0.72)[severity])


def dark(random: Random, severity: int, _: Picture) -> Spell:
    gain = (0.25, 0.12, 0.05)[severity] * random.uniform(0.7, 1.3)
    black, sigma = random.uniform(0, 12), (4, 7, 10)[severity] * random.uniform(0.5, 1.5)
    return lambda picture, _: noisy(gain * picture + black, random, sigma)


def overexposed(random: Random, severity: int, _: Picture) -> Spell:
    gain, lift = (2, 3, 5)[severity] * random.uniform(0.85, 1.2), random.uniform(0, 40)
    return lambda picture, _: gain * picture + lift


def flare(random: Random, severity: int, first: Picture) -> Spell:
    away = distance_from(first, random.uniform(0.2, 0.8), random.uniform(0, 0.7))
    glow = 420 * np.exp(-((away / (0.2, 0.35, 0.5)[severity]) ** 2))
    light = (glow[..., None] * random.uniform((1, 0.9, 0.7), 1)).astype(np.float32)
    return lambda picture, _: picture + light


def defocus(random: Random, severity: int, _: Picture) -> Spell:
    radius, sigma = (0.003, 0.006, 0.011)[severity] * random.uniform(0.8, 1.4), random.uniform(0, 5)
    return lambda picture, _: noisy(blurred(picture, radius), random, sigma)


def motion_blur(random: Random, severity: int, _: Picture) -> Spell:
    length, angle = (0.02, 0.04, 0.07)[severity] * random.uniform(0.8, 1.4), random.uniform(0, 3.2)
    turn, sigma = random.uniform(-1, 1), random.uniform(0, 4)
    return lambda picture, t_s: noisy(streaked(picture, length, angle + turn * t_s), random, sigma)


def steam(random: Random, severity: int, first: Picture) -> Spell:
    veil = np.clip((0.35, 0.6, 0.8)[severity] + 0.06 * cloud(random, first, 5), 0, 1)
    grey, radius = np.full_like(first, random.uniform(160, 235)), random.uniform(0.001, 0.006)
    return lambda picture, _: mixed(blurred(picture, radius), grey, veil)


def grease(random: Random, severity: int, first: Picture) -> Spell:
    mask = region(cloud(random, first, 5), (0.4, 0.65, 0.88)[severity], 0.03)
    radius = random.uniform(0.01, 0.025)
    return lambda picture, _: mixed(picture, 0.9 * blurred(picture, radius) + 20, mask)


def frozen(random: Random, severity: int, first: Picture) -> Spell:
    """A higher severity has less noise, and so is more plainly frozen."""
    sigma = (8, 4, 2)[severity] * random.uniform(0.5, 1.2)
    return lambda *_: noisy(first, random, sigma)


def smeared(random: Random, severity: int, first: Picture) -> Spell:
    """A decoder that loses a slice repeats the last good row down the picture."""
    lost = (0.3, 0.5, 0.75)[severity] * len(first)

    def spell(picture: Picture, _: float) -> Picture:
        row = int(len(first) - lost + random.uniform(-16, 16)) // 16 * 16
        return np.concatenate([picture[:row], picture[[row] * (len(first) - row)]])

    return spell


def lost_blocks(random: Random, severity: int, first: Picture) -> Spell:
    """A decoder fills lost blocks from the wrong place in an old picture."""
    side, (height, width) = int(random.choice([16, 32])), first.shape[:2]
    corners = [(y, x) for y in range(0, height - side, side) for x in range(0, width - side, side)]

    def spell(picture: Picture, _: float) -> Picture:
        picture = picture.copy()
        for y, x in corners:
            if random.random() < (0.15, 0.35, 0.6)[severity]:
                moved = np.array([y, x]) + random.integers(-60, 60, 2)
                top, left = np.clip(moved, 0, (height - side, width - side))
                picture[y : y + side, x : x + side] = first[top : top + side, left : left + side]
        return picture

    return spell


def no_signal(random: Random, severity: int, first: Picture) -> Spell:
    """A card, colour bars or snow. It has no severities."""
    del severity
    style, (height, width) = random.integers(4), first.shape[:2]
    if style == 3:
        return lambda *_: np.repeat(random.uniform(0, 255, (height, width, 1)), 3, 2)
    colours = np.array([[(10, 20, 200)], [(60, 60, 60)], BARS][style], np.uint8)
    card = cv2.resize(colours[None], (width, height), interpolation=cv2.INTER_NEAREST)
    cv2.putText(card, "NO SIGNAL", (width // 4, height // 2), 0, width / 350, (255, 255, 255), 3)
    return lambda *_: noisy(card, random, 1)


TUNED: list[Fault] = [
    covered,
    mostly_covered,
    dark,
    overexposed,
    flare,
    defocus,
    motion_blur,
    steam,
    grease,
    frozen,
    smeared,
    lost_blocks,
    no_signal,
]
