"""A stream of features with faults in it, and what the manual says must come of them."""

import itertools
import math
import random
from collections import Counter
from collections.abc import Iterator

from plain_inputs import STEP_S, WINDOW

DIM = 8
DISTINCT_FRAMES = 251
# More than a window, so that no fault bears on the next.
GOOD_FRAMES_BETWEEN = (2 * WINDOW, 6 * WINDOW)
OUTAGE_STEPS, GAP_STEPS, LONG_GAP_STEPS = WINDOW + 5, 3, 4 * WINDOW

BAD_VALUES = {"nan": math.nan, "infinity": -math.inf, "huge": 3e38}
UNUSABLE = Counter({"padded.unusable": 1, "unusable_frame": 1})
# A key with a dot is one of the summary's counts, and any other an event.
OF_VALUES = {kind: UNUSABLE for kind in BAD_VALUES} | {
    "outage": Counter(
        {
            "padded.unusable": OUTAGE_STEPS,
            "unusable_frame": OUTAGE_STEPS,
            "dropped.empty_window": OUTAGE_STEPS - WINDOW + 1,
            "empty_window": 1,
        }
    ),
}
OF_TIMES = {
    "gap": Counter({"padded.missing": GAP_STEPS, "gap": 1}),
    "long_gap": Counter({"padded.missing": LONG_GAP_STEPS, "gap": 1}),
    "repeated_time": Counter({"dropped.between_steps": 1}),
    "out_of_order": Counter({"dropped.between_steps": 1, "time_reversed": 1}),
    "clock_restart": Counter({"time_reversed": 1}),
}
EFFECTS = OF_VALUES | OF_TIMES

Frame = tuple[float, tuple[float, ...]]


class Script:
    """Counts its frames and faults as it gives them out."""

    def __init__(self, seed: str, steps: int, has_times: bool) -> None:
        self.frames = 0
        self.faults = Counter[str]()
        self._steps = steps
        self._kinds = list(EFFECTS if has_times else OF_VALUES)
        self._draw = random.Random(seed)
        self._good = [
            tuple(round(self._draw.gauss(0, 1), 4) for _ in range(DIM))
            for _ in range(DISTINCT_FRAMES)
        ]
        self._t_s = 0.0

    def expected(self) -> Counter[str]:
        counts = Counter(stream_ended=1)
        for kind, times in self.faults.items():
            counts.update({key: times * count for key, count in EFFECTS[kind].items()})
        return counts

    def __iter__(self) -> Iterator[Frame]:
        for kind in itertools.cycle(self._kinds):
            good_frames = self._draw.randint(*GOOD_FRAMES_BETWEEN)
            left = self._steps - self.frames - self.expected()["padded.missing"]
            if left <= good_frames + LONG_GAP_STEPS + 1:
                yield from self._good_frames(left)
                return
            yield from self._good_frames(good_frames)
            self.faults[kind] += 1
            yield from self._fault(kind)

    def _frame(self, values: tuple[float, ...], after_s: float = STEP_S) -> Frame:
        self.frames += 1
        self._t_s += after_s
        return self._t_s, values

    def _good_frames(self, count: int) -> Iterator[Frame]:
        return map(self._frame, self._draw.choices(self._good, k=count))

    def _fault(self, kind: str) -> list[Frame]:
        good = self._draw.choice(self._good)
        if kind in BAD_VALUES:
            at = self._draw.randrange(DIM)
            return [self._frame((*good[:at], BAD_VALUES[kind], *good[at + 1 :]))]
        if kind == "outage":
            return [self._frame((math.nan,) * DIM) for _ in range(OUTAGE_STEPS)]
        if kind == "out_of_order":
            return [self._frame(good, -STEP_S / 2), self._frame(good, 1.5 * STEP_S)]
        after_s = {
            "gap": (GAP_STEPS + 1) * STEP_S,
            "long_gap": (LONG_GAP_STEPS + 1) * STEP_S,
            "repeated_time": 0.0,
            "clock_restart": -self._t_s,
        }
        return [self._frame(good, after_s[kind])]
