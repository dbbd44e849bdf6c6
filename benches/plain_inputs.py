"""Random models and feature files, written with the standard library alone."""

import json
import math
import random
import struct
from array import array
from collections.abc import Iterable
from pathlib import Path
from typing import Any

STEP_S, WINDOW, TRS_HIDDEN = 0.25, 10, 128
WIDTH, FEED_FORWARD, COMPONENTS = 8, 16, 4
HALF_LIVES_S = [2.0, 60.0]
FLOAT_BYTES = 4
# Longer runs repeat these, so that large files are quick to write. A prime, so that rows differ.
DISTINCT_VALUES = 4099

THUMBNAIL_DIM = 4 * 3 * 3
THUMBNAIL = {
    "name": "thumbnail",
    "preprocessing": {
        "width": 4,
        "height": 3,
        "resize": "bilinear_whole_frame",
        "channels": "rgb",
        "mean": [128.0] * 3,
        "std": [32.0] * 3,
    },
}


def floats(draw: random.Random, count: int, spread: float = 1.0) -> bytes:
    values = array("f", (draw.gauss(0, spread) for _ in range(min(count, DISTINCT_VALUES))))
    return (values * math.ceil(count / len(values)))[:count].tobytes()


def write_array(path: Path, rows: int, dim: int, data: Iterable[bytes]) -> None:
    """A .npy of float32."""
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({rows}, {dim}), }}"
    padded = f"{header:117}\n".encode()
    with path.open("wb") as file:
        file.write(b"\x93NUMPY\x01\0" + struct.pack("<H", len(padded)) + padded)
        file.writelines(data)


def write_model(
    path: Path, dim: int, verbs: int = 3, nouns: int = 4, extractor: dict[str, Any] | None = None
) -> None:
    """A very narrow model, with a memory as the default recipe's has."""
    actions = [(noun * verbs // nouns, noun) for noun in range(nouns)]
    shapes = {"position": [WINDOW, WIDTH], "blocks.0.beta": [1], "graph": [verbs, nouns]}
    for layer, shape in {
        "input": [WIDTH, dim],
        "trs.fc1": [TRS_HIDDEN, WIDTH],
        "trs.fc2": [1, TRS_HIDDEN],
        "blocks.0.norm1": [WIDTH],
        "blocks.0.qkv": [3 * WIDTH, WIDTH],
        "blocks.0.out": [WIDTH, WIDTH],
        "blocks.0.norm2": [WIDTH],
        "blocks.0.ff1": [FEED_FORWARD, WIDTH],
        "blocks.0.ff2": [WIDTH, FEED_FORWARD],
        "norm": [WIDTH],
        "verb": [verbs, WIDTH],
        "noun": [nouns, WIDTH],
        "memory.projection": [COMPONENTS, dim],
        "memory.readout": [len(actions), len(HALF_LIVES_S) * COMPONENTS],
    }.items():
        shapes |= {f"{layer}.weight": shape, f"{layer}.bias": shape[:1]}
    facts = {
        "format": 1,
        "verbs": [f"v{verb}" for verb in range(verbs)],
        "nouns": [f"n{noun}" for noun in range(nouns)],
        "heads": 2,
        "lambda": 2.0,
        "step_s": STEP_S,
        "horizon_s": 1.0,
        "extractor": extractor,
        "trs_context": True,
        "memory": {
            "half_lives_s": HALF_LIVES_S,
            "bands": True,
            "weighted": True,
            "actions": actions,
            "blend": {"encoder": 0.5, "memory": 2.0, "unseen": -1.0},
        },
    }
    index: dict[str, Any] = {"__metadata__": {"forelook": json.dumps(facts)}}
    draw, data = random.Random(0), bytearray()
    for name, shape in shapes.items():
        start = len(data)
        data += floats(draw, math.prod(shape), spread=0.2)
        index[name] = {"dtype": "F32", "shape": shape, "data_offsets": [start, len(data)]}
    header = json.dumps(index).encode()
    header += b" " * (-len(header) % 8)
    path.write_bytes(struct.pack("<Q", len(header)) + header + data)
