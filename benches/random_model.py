"""A Forelook model file with random weights, so that every runtime can be timed on the same."""

import json
from pathlib import Path

import torch
from safetensors.torch import save_file

VERBS, NOUNS, WINDOW, TRS_HIDDEN = 19, 51, 10, 128
# Width, layers, heads and feed-forward.
SIZES = {"paper": (512, 4, 8, 1024), "paper-small": (128, 2, 4, 256)}


def write(path: Path, recipe: str, dim: int) -> None:
    width, layers, heads, hidden = SIZES[recipe]
    torch.manual_seed(0)
    parts = {
        "input": torch.nn.Linear(dim, width),
        "trs.fc1": torch.nn.Linear(width, TRS_HIDDEN),
        "trs.fc2": torch.nn.Linear(TRS_HIDDEN, 1),
        "norm": torch.nn.LayerNorm(width),
        "verb": torch.nn.Linear(width, VERBS),
        "noun": torch.nn.Linear(width, NOUNS),
    }
    tensors = {"position": 0.02 * torch.randn(WINDOW, width), "graph": torch.zeros(VERBS, NOUNS)}
    for block in (f"blocks.{index}" for index in range(layers)):
        tensors[f"{block}.beta"] = torch.ones(1)
        parts |= {
            f"{block}.norm1": torch.nn.LayerNorm(width),
            f"{block}.qkv": torch.nn.Linear(width, 3 * width),
            f"{block}.out": torch.nn.Linear(width, width),
            f"{block}.norm2": torch.nn.LayerNorm(width),
            f"{block}.ff1": torch.nn.Linear(width, hidden),
            f"{block}.ff2": torch.nn.Linear(hidden, width),
        }
    for name, part in parts.items():
        tensors |= part.state_dict(prefix=f"{name}.")
    facts = {
        "format": 1,
        "verbs": [str(verb) for verb in range(VERBS)],
        "nouns": [str(noun) for noun in range(NOUNS)],
        "heads": heads,
        "lambda": 2.0,
        "step_s": 0.25,
        "horizon_s": 1.0,
    }
    save_file(tensors, path, {"forelook": json.dumps(facts)})
