"""Times each backbone, and video in to prediction out, in Forelook and in other runtimes.

The others decode with OpenCV. Each takes four frames a second of one video through the same backbone
and a `paper-small` encoder, one after another. All are held to as many cores as they have threads,
and take turns in rounds. Last, Forelook searches for the most streams of that video that it carries.
"""

import argparse
import itertools
import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import random_model
import runtimes
import timm
import torch
import transformers
from command import ask
from rounds import Rounds
from runtimes import Runtime

STEPS, STEP_S = 40, 0.25
DEFAULT, DINOV2 = "mobilenetv4-conv-small", "dinov2-small"
SIZES = {DEFAULT: (224, 128), DINOV2: (224, 126), "resnet18": (224, 224), "resnet50": (224, 224)}
TIMM_NAMES = {
    DEFAULT: "mobilenetv4_conv_small.e2400_r224_in1k",
    "resnet18": "resnet18.a1_in1k",
    "resnet50": "resnet50.a1_in1k",
}
PRECISIONS, PARTS = ("f32", "int8"), ("backbone", "whole")
PEERS = {"ONNX Runtime": runtimes.on_onnx_runtime, "OpenVINO": runtimes.on_openvino}
MEAN, DEVIATION = np.float32([123.675, 116.28, 103.53]), np.float32([58.395, 57.12, 57.375])


class DinoV2(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, example: np.ndarray) -> None:
        super().__init__()
        self.model = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
        # Resampled once, as in Forelook, and not for every frame.
        embeddings, frame = self.model.embeddings, torch.from_numpy(example)
        with torch.no_grad():
            positions = embeddings.interpolate_pos_encoding(embeddings(frame), *frame.shape[2:])
        embeddings.interpolate_pos_encoding = lambda *_: positions

    def forward(self, frame: torch.Tensor) -> torch.Tensor:
        return self.model(frame).pooler_output


class ConvNet(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = timm.create_model(TIMM_NAMES[name], pretrained=True)

    def forward(self, frame: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.adaptive_avg_pool2d(
            self.model.forward_features(frame), 1
        ).flatten(1)


def pictures(video: str) -> Iterator[np.ndarray]:
    """Each step's frame. The others are decoded, but not converted."""
    capture = cv2.VideoCapture(video)
    frames_a_step, grabbed = capture.get(cv2.CAP_PROP_FPS) * STEP_S, 0
    for step in itertools.count():
        while grabbed <= step * frames_a_step:
            if not capture.grab():
                return
            grabbed += 1
        yield capture.retrieve()[1]


def inputs(video: str, size: tuple[int, int]) -> Iterator[np.ndarray]:
    for picture in pictures(video):
        rgb = cv2.cvtColor(cv2.resize(picture, size), cv2.COLOR_BGR2RGB)
        yield np.ascontiguousarray(((rgb - MEAN) / DEVIATION).transpose(2, 0, 1)[None])


@dataclass
class Exported:
    """A backbone and an encoder, as each other runtime takes them."""

    name: str
    modules: list[torch.nn.Module]
    files: dict[tuple[str, str], Path]
    encoder: Path


def export(name: str, video: str, folder: Path) -> Exported:
    examples = list(itertools.islice(inputs(video, SIZES[name]), 0, 160, 5))
    backbone = (DinoV2(examples[0]) if name == DINOV2 else ConvNet(name)).eval()
    onnx = runtimes.export(backbone, examples[0], folder / f"{name}.onnx")
    rounded = runtimes.calibrate(onnx, examples[::2], ["MatMul"] if name == DINOV2 else None)
    files = {(peer, "f32"): onnx for peer in PEERS} | {(peer, "int8"): rounded for peer in PEERS}
    if name == DINOV2:
        files["ONNX Runtime", "int8"] = runtimes.quantise_products(onnx)

    def features(peer: str, precision: str) -> torch.Tensor:
        run = PEERS[peer](files[peer, precision], 2)
        return torch.tensor(np.concatenate([run(x) for x in examples[1::2]]))

    exact = features("ONNX Runtime", "f32")
    for peer in PEERS:
        cosine = torch.cosine_similarity(exact, features(peer, "int8")).mean()
        print(f"{name}: {peer}'s int8 has a cosine with f32 of {cosine:.3f} on average")
    random_model.write(folder / "model", "paper-small", exact.shape[1])
    encoder = runtimes.Encoder(folder / "model").eval()
    encoder_onnx = runtimes.export(encoder, exact[None, :10].numpy(), folder / f"{name}.encoder")
    modules = [backbone.to(memory_format=torch.channels_last), encoder]
    return Exported(name, modules, files, encoder_onnx)


def peer_ms(backbone: Runtime, encoder: Runtime, frames: Iterator[np.ndarray]) -> list[float]:
    """The backbone's median time, and the mean time of a whole prediction."""
    first = backbone(next(frames))
    window, ends_s, backbone_s = np.repeat(first[None], random_model.WINDOW, 1), [], []
    for frame in itertools.islice(frames, STEPS):
        start_s = time.perf_counter()
        features = backbone(frame)
        backbone_s.append(time.perf_counter() - start_s)
        window = np.concatenate([window[:, 1:], features[None]], 1)
        encoder(window)
        ends_s.append(time.perf_counter())
    return [1e3 * statistics.median(backbone_s), 1e3 * (ends_s[-1] - ends_s[0]) / (len(ends_s) - 1)]


def our_ms(forelook: str, video: str, stills: Path, flags: list[str]) -> list[float]:
    """The backbone is timed on stills, since a video's decoder would work during its time."""
    bench = ["bench", "--config=paper-small", "--device=cpu", f"--frames={STEPS}", *flags]
    alone = ask(forelook, *bench, f"--video={stills}", f"--fps={1 / STEP_S}")
    whole = ask(forelook, *bench, f"--video={video}")
    return [alone["stages_ms"]["backbone"]["p50"], 1e3 / whole["predictions_per_s"]]


def time_round(
    own: Exported, threads: int, stills: Path, arguments: argparse.Namespace
) -> dict[str, list[float]]:
    name, video, times_ms = own.name, arguments.video, {}
    for precision in PRECISIONS:
        flags = [f"--backbone={name}", f"--precision={precision}", f"--threads={threads}"]
        for peer, load in PEERS.items():
            # The encoder's own threads would spin against the backbone's.
            pair = load(own.files[peer, precision], threads), load(own.encoder, 1)
            times_ms[f"{peer} {precision}"] = peer_ms(*pair, inputs(video, SIZES[name]))
            del pair
            # Forelook runs between the two, so that it is as near in time to each.
            if f"Forelook {precision}" not in times_ms:
                times_ms[f"Forelook {precision}"] = our_ms(arguments.forelook, video, stills, flags)
    if arguments.pytorch:
        backbone, encoder = (runtimes.on_pytorch(module, threads) for module in own.modules)
        times_ms["PyTorch f32"] = peer_ms(backbone, encoder, inputs(video, SIZES[name]))
    return times_ms


def compare(
    exported: list[Exported], threads: int, stills: Path, arguments: argparse.Namespace
) -> None:
    rounds = {part: Rounds() for part in PARTS}
    for _, own in itertools.product(range(arguments.rounds), exported):
        for runtime, times_ms in time_round(own, threads, stills, arguments).items():
            for part, took_ms in zip(PARTS, times_ms, strict=True):
                rounds[part].add(f"{own.name}, {runtime}", took_ms)
    for part, figures in rounds.items():
        print(f"\nThreads: {threads}. The {part}, and the faster peer's time over Forelook's")
        for name in figures.figures:
            print(f"{name:44}{figures.median(name):7.2f} ms")
        for own, precision in itertools.product(exported, PRECISIONS):
            faster, ours = (f"{own.name}, {it} {precision}" for it in ("faster", "Forelook"))
            figures.add_least(faster, [f"{own.name}, {peer} {precision}" for peer in PEERS])
            print(f"{own.name:24}{precision:5}{figures.ratio(faster, ours)}")
        if {DEFAULT, DINOV2} <= set(arguments.backbones):
            ratio = figures.ratio(f"{DINOV2}, faster f32", f"{DEFAULT}, Forelook int8")
            print(f"Their {DINOV2} in f32 over our {DEFAULT} in int8: {ratio}", flush=True)


def count_streams(arguments: argparse.Namespace, threads: int) -> None:
    flags = [f"--video={arguments.video}", f"--backbone={DINOV2},{DEFAULT}", "--precision=f32,int8"]
    search = ["--rate=4", "--frames=20", "--p99-budget=250", f"--rounds={arguments.searches}"]
    report = ask(arguments.forelook, "bench", *flags, *search, f"--threads={threads}")
    print(f"\nThreads: {threads}. The most streams within a p99 of 250 ms, in each search")
    for setting in report["settings"]:
        found = (it["search"]["most_streams"] for it in setting["rounds"])
        print(f"{setting['name']:32}", *found, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forelook")
    parser.add_argument("video", help="of 40 s or more")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--backbones", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--searches", type=int, default=1, help="for the most streams")
    parser.add_argument("--pytorch", action="store_true", help="time PyTorch too")
    arguments, cores = parser.parse_args(), sorted(os.sched_getaffinity(0))
    print(f"OpenCV {cv2.__version__}, {runtimes.versions()}")
    with tempfile.TemporaryDirectory() as name:
        exported = [export(it, arguments.video, Path(name)) for it in arguments.backbones]
        (stills := Path(name, "stills")).mkdir()
        for index, picture in enumerate(itertools.islice(pictures(arguments.video), STEPS)):
            cv2.imwrite(str(stills / f"{index}.bmp"), picture)
        for threads in arguments.threads:
            os.sched_setaffinity(0, cores[:threads])
            cv2.setNumThreads(threads)
            compare(exported, threads, stills, arguments)
            if arguments.searches:
                count_streams(arguments, threads)


if __name__ == "__main__":
    main()
