"""The paper's model and its training in plain PyTorch, for the scripts that compare against it.

It works on a Forelook model's tensors, and on the clips of `forelook export`.
"""

import csv
import json
import math
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional


@dataclass
class Clips:
    frames: Tensor
    padded: Tensor
    rows: list[dict[str, str]]

    @staticmethod
    def read(export: Path, condition: str = "clean") -> "Clips":
        with (export / "clips.csv").open(newline="") as file:
            rows = list(csv.DictReader(file))
        frames, padded = (np.load(export / f"{name}.npy") for name in (condition, "padded"))
        return Clips(torch.from_numpy(frames), torch.from_numpy(padded), rows)


class Peer:
    def __init__(self, path: Path) -> None:
        with safe_open(path, "pt") as file:
            self.facts: dict[str, Any] = json.loads(file.metadata()["forelook"])
        self.tensors: dict[str, Tensor] = load_file(path)
        self.graph = self.tensors.pop("graph")
        self.dropout = 0.0

    def classes(self, clips: Clips, part: str) -> Tensor:
        """Each clip's verb or noun, or -1 if the model lacks it."""
        numbers = {name: number for number, name in enumerate(self.facts[part + "s"])}
        return torch.tensor([numbers.get(row[part], -1) for row in clips.rows])

    def forward(self, frames: Tensor, padded: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The logits of the verb, of the noun, and of each frame's suppression."""
        x = self.linear("input", frames) + self.tensors["position"]
        hidden = self.drop(functional.gelu(self.linear("trs.fc1", x)))
        doubt = self.linear("trs.fc2", hidden)[..., 0]
        suppression = doubt.sigmoid().masked_fill(padded, 1.0)
        for index in range(sum(name.endswith(".beta") for name in self.tensors)):
            block = f"blocks.{index}"
            penalty = functional.softplus(self.tensors[f"{block}.beta"]) * suppression
            x = x + self.drop(self.attend(block, x, penalty.masked_fill(padded, math.inf)))
            hidden = functional.gelu(self.linear(f"{block}.ff1", self.norm(f"{block}.norm2", x)))
            x = x + self.drop(self.linear(f"{block}.ff2", hidden))
        trust = (1 - suppression).unsqueeze(-1)
        pooled = (trust * self.norm("norm", x)).sum(1) / (trust.sum(1) + 1e-6)
        return self.linear("verb", pooled), self.linear("noun", pooled), doubt

    def attend(self, block: str, x: Tensor, penalty: Tensor) -> Tensor:
        parts = self.linear(f"{block}.qkv", self.norm(f"{block}.norm1", x)).chunk(3, -1)
        q, k, v = (part.unflatten(-1, (self.facts["heads"], -1)).transpose(1, 2) for part in parts)
        weights = (
            q @ k.transpose(-1, -2) / math.sqrt(q.shape[-1]) - penalty[:, None, None]
        ).softmax(-1)
        return self.linear(f"{block}.out", (self.drop(weights) @ v).transpose(1, 2).flatten(2))

    def linear(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x, self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"])

    def norm(self, name: str, x: Tensor) -> Tensor:
        gain, shift = self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]
        return functional.layer_norm(x, gain.shape, gain, shift)

    def drop(self, x: Tensor) -> Tensor:
        return functional.dropout(x, self.dropout, training=self.dropout > 0)


def augment(frames: Tensor, settings: dict[str, Any]) -> tuple[Tensor, Tensor]:
    """CA: the frames, and which of them were struck."""
    clips, window, _ = frames.shape
    struck = torch.zeros(clips, window, dtype=torch.bool)
    if random.random() >= settings["ca_batch_rate"]:
        return frames, struck
    drawn = torch.rand(clips, window).topk(settings["ca_positions"]).indices
    struck = struck.scatter(1, drawn, True) & (torch.rand(clips, 1) >= settings["ca_clean_rate"])
    clip, at = struck.nonzero(as_tuple=True)
    own = frames[clip, at]
    scale = settings["ca_noise_sigma"] * own.square().mean(-1, keepdim=True).sqrt()
    near = torch.arange(settings["ca_blur_width"]) - settings["ca_blur_width"] // 2
    blurred = frames[clip[:, None], (at[:, None] + near).clamp(0, window - 1)].mean(1)
    choices = torch.stack([own + scale * torch.randn_like(own), torch.zeros_like(own), blurred])
    chosen = choices[torch.randint(3, (len(own),)), torch.arange(len(own))]
    return frames.index_put((clip, at), chosen), struck


class Training:
    """Goes on training a model by the recipe that it was made with."""

    def __init__(self, peer: Peer, train: Clips, val: Clips) -> None:
        self.peer, self.train, self.val = peer, train, val
        self.settings = settings = peer.facts["training"]["settings"]
        self.parameters = [tensor.requires_grad_() for tensor in peer.tensors.values()]
        self.optimiser = torch.optim.AdamW(
            self.parameters, settings["learning_rate"], weight_decay=settings["weight_decay"]
        )
        self.verbs, self.nouns = peer.classes(train, "verb"), peer.classes(train, "noun")

    def epoch(self) -> None:
        peer, size = self.peer, self.settings["batch_size"]
        peer.dropout = self.settings["dropout"]
        for batch in torch.randperm(len(self.verbs)).split(size):
            frames, struck = augment(self.train.frames[batch], self.settings)
            padded = self.train.padded[batch]
            verbs, nouns, doubt = peer.forward(frames, padded)
            loss = (
                functional.cross_entropy(verbs, self.verbs[batch])
                + functional.cross_entropy(nouns, self.nouns[batch])
                + functional.binary_cross_entropy_with_logits(
                    doubt[~padded], struck[~padded].float()
                )
            )
            self.optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.parameters, self.settings["gradient_clip"])
            self.optimiser.step()
        peer.dropout = 0.0
        with torch.no_grad():
            for batch in torch.arange(len(self.val.rows)).split(size):
                peer.forward(self.val.frames[batch], self.val.padded[batch])
