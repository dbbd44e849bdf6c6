"""Paths of the stored models, and ways to run the command and to compare with what it prints."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
PICTURE_MODEL = ROOT / "tests/formats/1-pictures/model.safetensors"
STILLS = ROOT / "tests/formats/1-pictures/stills"
FOLLOWER = ROOT / "tests/formats/2/follower.safetensors"
FEATURES = ROOT / "tests/formats/2/data/features/c.npy"
ACTIONS = [("cut", "<script>"), ("cut", "cup"), ("râper", '=a, "b"')]


def command(*arguments, program=(sys.executable, "-m", "forelook")):
    done = subprocess.run(
        [*program, *map(str, arguments)], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def untimed(record):
    return {key: record[key] for key in record.keys() - {"latency_ms", "wall_time_s"}}


def run(source, model, *flags):
    records = command("run", source, "--model", model, "--speed", "max", *flags)
    return [untimed(record) for record in records if record["type"] == "prediction"]


def play(engine, frames, fps=4, **options):
    pushed = [engine.push(at / fps, frame, **options) for at, frame in enumerate(frames)]
    return [untimed(prediction.to_dict()) for prediction in pushed if prediction]


def stills(folder=STILLS):
    return [cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) for path in sorted(folder.iterdir())]


def nearly(value, tolerance):
    """Makes every float in a record compare within `tolerance`."""
    if isinstance(value, dict):
        return {key: nearly(part, tolerance) for key, part in value.items()}
    if isinstance(value, list):
        return [nearly(part, tolerance) for part in value]
    return pytest.approx(value, abs=tolerance) if isinstance(value, float) else value


def task(count=6, as_pictures=False):
    """Gives synthetic videos at 4 fps and their labels. Each action shows for 3 s before it starts."""
    draws, videos, labels = np.random.default_rng(0), {}, []
    for number in range(count):
        order = draws.integers(0, 3, 12)
        shown = np.eye(3)[order.repeat(12)]
        if as_pictures:
            # The action is the colour of the picture's left half.
            pictures = draws.integers(0, 90, (144, 18, 32, 3))
            pictures[:, :, :16] += 150 * shown[:, None, None, :].astype(int)
            videos[f"v{number}"] = pictures.astype(np.uint8)
        else:
            videos[f"v{number}"] = draws.normal(size=(144, 8)) + 3 * np.pad(shown, [(0, 0), (0, 5)])
        starts_s = 3.85 + 3 * np.arange(11)
        labels += [(f"v{number}", s, s + 1, *ACTIONS[order[at]]) for at, s in enumerate(starts_s)]
    return videos, labels


def write_dataset(folder, videos, labels):
    folder.mkdir()
    with open(folder / "labels.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("video", "start_s", "end_s", "verb", "noun"), *labels])
    for name, frames in videos.items():
        if frames.ndim == 2:
            (folder / "features").mkdir(exist_ok=True)
            (folder / "dataset.toml").write_text("fps = 4")
            np.save(folder / "features" / name, frames.astype(np.float32))
            continue
        (folder / "videos" / name).mkdir(parents=True)
        for at, picture in enumerate(frames):
            cv2.imwrite(str(folder / "videos" / name / f"{at:04}.png"), picture[..., ::-1])
    return folder
