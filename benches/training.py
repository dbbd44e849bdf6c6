"""Times an epoch of training in Forelook and in PyTorch, in turns, on the same clips and CPU.

    training.py FORELOOK DATA [CONFIG]

An epoch includes its validation. Forelook reads its clips from disk as it goes, and PyTorch has
them in memory beforehand. Needs torch, numpy and safetensors.
"""

import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from command import ask
from peer import Clips, Peer, Training

ROUNDS = 5
# After one that warms up.
TIMED_EPOCHS = 3


def median_gap_s(ends_s: list[float]) -> float:
    return statistics.median(later - earlier for earlier, later in itertools.pairwise(ends_s))


def forelook_epoch_s(forelook: str, recipe: list[str], model: Path) -> float:
    epochs = [f"--set={key}_epochs={TIMED_EPOCHS + 1}" for key in ("min", "max")]
    compute = ["--device=cpu", f"--threads={torch.get_num_threads()}"]
    command = [forelook, "train", *recipe, *epochs, *compute, f"--out={model}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        log = [(line, time.perf_counter()) for line in process.stderr or []]
    if process.returncode != 0:
        sys.exit(b"".join(line for line, _ in log).decode())
    return median_gap_s([end_s for line, end_s in log if line.startswith(b"epoch")])


def pytorch_epoch_s(training: Training) -> float:
    ends_s = []
    for _ in range(TIMED_EPOCHS + 1):
        training.epoch()
        ends_s.append(time.perf_counter())
    return median_gap_s(ends_s)


def main(forelook: str, data: str, config: str = "paper") -> None:
    recipe = ["--data", data, "--config", config]
    with tempfile.TemporaryDirectory() as name:
        folder, ratios = Path(name), []
        for split in ("train", "val"):
            ask(
                forelook,
                "export",
                *recipe,
                "--split",
                split,
                "--clean-only",
                "--out",
                folder / split,
            )
        train, val = Clips.read(folder / "train"), Clips.read(folder / "val")
        for _ in range(ROUNDS):
            ours_s = forelook_epoch_s(forelook, recipe, folder / "model")
            theirs_s = pytorch_epoch_s(Training(Peer(folder / "model"), train, val))
            ratios.append(theirs_s / ours_s)
            print(f"Forelook {ours_s:.3f} s, PyTorch {theirs_s:.3f} s an epoch", flush=True)
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    print(f"Forelook is {statistics.median(ratios):.2f} times as fast ({spread})")


if __name__ == "__main__":
    main(*sys.argv[1:])
