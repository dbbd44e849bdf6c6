"""Times the installed Python package beside the Rust inside it.

usage: python benches/bindings.py MODEL VIDEO [--wheel FILE]

A prediction's `latency_ms` is timed in Rust, around the engine alone. What a whole `push` takes
beyond that is Python's cost. It needs the wheel and OpenCV.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

import cv2
import numpy as np

import forelook

ROUNDS = 7


def step_costs(model: Path, frames: list[Any], color: Any = "rgb") -> dict[str, float]:
    """Gives the medians over steps of the time in Rust, and of what Python adds."""
    engine, inside_us, added_us = forelook.Engine(model), [], []
    for step, frame in enumerate(frames * ROUNDS):
        started = time.perf_counter()
        prediction = engine.push(step * engine.step_s, frame, color=color)
        whole_us = 1e6 * (time.perf_counter() - started)
        assert prediction
        inside_us.append(1e3 * prediction.latency_ms)
        added_us.append(whole_us - inside_us[-1])
    rust_us, python_us = median(inside_us), median(added_us)
    return {"rust_us": rust_us, "added_us": python_us, "added_percent": 100 * python_us / rust_us}


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def gain_of_two_threads(model: Path, frames: list[Any]) -> float:
    def play(engine: forelook.Engine) -> None:
        engine.reset()
        for step, frame in enumerate(frames):
            engine.push(step * engine.step_s, frame)

    engines = [forelook.Engine(model), forelook.Engine(model)]
    with ThreadPoolExecutor(2) as pool:

        def time_of(count: int) -> float:
            return seconds(lambda: list(pool.map(play, engines[:count])))

        time_of(2)
        return median(2 * time_of(1) / time_of(2) for _ in range(ROUNDS))


def import_s(modules: str) -> float:
    code = f"import time; t = time.perf_counter(); import {modules}; print(time.perf_counter() - t)"
    return median(
        float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(ROUNDS)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("video")
    parser.add_argument("--wheel", type=Path)
    args = parser.parse_args()
    capture, pictures = cv2.VideoCapture(args.video), list[Any]()
    while len(pictures) < 100 and (picture := capture.read()[1]) is not None:
        pictures.append(picture)
    if not pictures:
        sys.exit(f"error: {args.video} has no frame that OpenCV can read")
    shape = (500, forelook.Engine(args.model).feature_dim)
    rows = np.random.default_rng(0).normal(size=shape).astype(np.float32)

    figures = {
        "video": step_costs(args.model, pictures, "bgr"),
        "video_reversed": step_costs(args.model, [picture[..., ::-1] for picture in pictures]),
        "video_cropped": step_costs(args.model, [it[8:-8, 8:-8] for it in pictures], "bgr"),
        "features": step_costs(args.model, list(rows)),
        "two_threads_video": gain_of_two_threads(args.model, pictures),
        "two_threads_features": gain_of_two_threads(args.model, list(rows)),
        "import_s": import_s("forelook"),
        "import_with_numpy_s": import_s("forelook, numpy"),
        "wheel_mb": args.wheel.stat().st_size / 1e6 if args.wheel else None,
    }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
