"""What f16 and int8 change: the top action, AvgC, and for videos the features.

It trains a model on DATA with any further flags of `train`, and compares each precision with f32
on every window of the test videos. Features are compared on every step of every video.
"""

import argparse
import csv
import os
import tempfile
from pathlib import Path

import numpy as np
from command import ask, records


def top_actions(forelook: str, flags: list[str], sources: list[Path]) -> list[tuple[str, str]]:
    runs = (records(forelook, "run", source, "--speed=max", *flags) for source in sources)
    best = (it["actions"][0] for run in runs for it in run if it["type"] == "prediction")
    return [(action["verb"], action["noun"]) for action in best]


def features(folder: Path) -> np.ndarray:
    rows = np.concatenate([np.load(path) for path in sorted(folder.glob("features/*.npy"))])
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forelook")
    parser.add_argument("data", type=Path)
    arguments, training = parser.parse_known_args()
    forelook, data = arguments.forelook, arguments.data
    with (data / "labels.csv").open(newline="") as file:
        # Where the labels have no split, every video is run.
        names = {row["video"] for row in csv.DictReader(file) if row.get("split", "test") == "test"}

    with tempfile.TemporaryDirectory() as name:
        # Each precision's features get a folder in this cache. Backbones are still found.
        os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
        os.environ["XDG_CACHE_HOME"] = name
        model, cache = Path(name) / "model", Path(name) / "forelook/features"
        ask(forelook, "train", "--data", data, "--out", model, *training)
        folders: list[Path] = []
        exact: list[tuple[str, str]] = []
        for precision in ("f32", "f16", "int8"):
            flags = [f"--model={model}", f"--precision={precision}"]
            avgc = ask(forelook, "eval", "--data", data, *flags)["avgc"]
            folders.append(next((it for it in cache.glob("*") if it not in folders), data))
            sources = [folders[-1] / f"features/{video}.npy" for video in sorted(names)]
            said = top_actions(forelook, flags, sources)
            exact = exact or said
            same = sum(a == b for a, b in zip(exact, said, strict=True)) / len(exact)
            line = f"{precision:5}AvgC {avgc:.2f}, f32's top action on {same:.2%} of {len(exact)}"
            if folders[-1] != data:
                cosines = (features(folders[0]) * features(folders[-1])).sum(1)
                line += f", cosine {cosines.mean():.4f} and at least {cosines.min():.4f}"
            print(line, flush=True)


if __name__ == "__main__":
    main()
