#!/usr/bin/env python3
"""Converts one of RULSTM's TSN checkpoints to a backbone file for `--backbone`.

Needs `torch` and `safetensors`.
"""

import argparse
import pickle
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file

PREFIX = "module.base_model."
FIRST_LAYER = "conv1_7x7_s2.weight"


def backbone_tensors(checkpoint: object) -> dict[str, torch.Tensor]:
    """The BN-Inception inside a checkpoint, without the classifier that TSN put on it."""
    state = checkpoint.get("state_dict", checkpoint) if isinstance(checkpoint, dict) else {}
    tensors = {
        name.removeprefix(PREFIX): tensor
        for name, tensor in state.items()
        if name.startswith(PREFIX) and not name.endswith("num_batches_tracked")
    }
    if FIRST_LAYER not in tensors:
        raise ValueError(f"it has no {PREFIX}{FIRST_LAYER}, so it is no TSN BN-Inception")
    if tensors[FIRST_LAYER].shape[1] != 3:
        raise ValueError("it takes optical flow; give the RGB checkpoint")
    # Checkpoints ported from Caffe keep a batch norm's vectors as [1, channels].
    return {
        name: (tensor.flatten() if "_bn." in name else tensor).contiguous()
        for name, tensor in tensors.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="such as TSN-rgb.pth.tar")
    parser.add_argument("out", type=Path, help="such as tsn-rgb.safetensors")
    arguments = parser.parse_args()
    if arguments.out.exists():
        sys.exit(f"error: {arguments.out} exists. Give a new name.")
    try:
        # A checkpoint is a pickle, which could otherwise run any code.
        checkpoint = torch.load(arguments.checkpoint, map_location="cpu", weights_only=True)
        tensors = backbone_tensors(checkpoint)
    except (OSError, EOFError, RuntimeError, ValueError, pickle.UnpicklingError) as error:
        sys.exit(f"error: {arguments.checkpoint}: {error}")
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    save_file(tensors, arguments.out)
    print(f"Wrote {len(tensors)} tensors. Use it with --backbone {arguments.out}")


if __name__ == "__main__":
    main()
