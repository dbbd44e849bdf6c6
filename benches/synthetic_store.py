"""Writes a sparse LMDB of synthetic features for RULSTM's label files, laid out as RULSTM's are.

    synthetic_store.py STORE LABELS.csv...

A frame is noise plus a faint pattern for the verb and the noun that come next. So a model can
learn from it, but its accuracy says nothing of real video. Needs lmdb and numpy.
"""

import csv
import math
import sys

import lmdb
import numpy as np

FPS = 30
STEP_S = 0.25
STEPS_BEFORE = 14
DIM = 1024
MAX_CLASSES = 400
SIGNAL = 0.025
KEYS_PER_COMMIT = 20_000


def main(store: str, *files: str) -> None:
    next_action: dict[str, list[int]] = {}
    for path in files:
        with open(path, newline="") as file:
            for _, video, start, _, *classes in csv.reader(file, skipinitialspace=True):
                for step in range(1, STEPS_BEFORE + 1):
                    frame = math.floor((int(start) / FPS - STEP_S * step) * FPS)
                    if frame >= 1:
                        next_action[f"{video}_frame_{frame:010}.jpg"] = [*map(int, classes[:2])]

    random = np.random.default_rng(0)
    patterns = SIGNAL * random.standard_normal((2, MAX_CLASSES, DIM), dtype=np.float32)
    keys = sorted(next_action)
    with lmdb.open(store, map_size=1 << 40) as environment:
        for first in range(0, len(keys), KEYS_PER_COMMIT):
            with environment.begin(write=True) as transaction:
                for key in keys[first : first + KEYS_PER_COMMIT]:
                    features = random.standard_normal(DIM, dtype=np.float32)
                    for part, number in enumerate(next_action[key]):
                        features += patterns[part, number]
                    transaction.put(key.encode(), features.tobytes())
    print(f"{len(keys)} synthetic frames in {store}")


if __name__ == "__main__":
    main(*sys.argv[1:])
