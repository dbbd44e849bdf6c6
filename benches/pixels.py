"""Times video in to prediction out, in Forelook and in OpenCV with PyTorch or ONNX Runtime.

Each decodes the same video, and takes four frames a second of it through the same backbone and a
`paper-small` encoder, one after another. All are held to as many cores as they have threads.
"""

import argparse
import itertools
import os
import tempfile
import time
from collections.abc import Iterator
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
SIZES = {"dinov2-small": (224, 126), "resnet18": (224, 224), "resnet50": (224, 224)}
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


def inputs(video: str, size: tuple[int, int]) -> Iterator[np.ndarray]:
    """Each step's frame. The others are decoded, but not converted."""
    capture = cv2.VideoCapture(video)
    frames_a_step, grabbed = capture.get(cv2.CAP_PROP_FPS) * STEP_S, 0
    for step in itertools.count():
        while grabbed <= step * frames_a_step:
            if not capture.grab():
                return
            grabbed += 1
        picture = cv2.cvtColor(cv2.resize(capture.retrieve()[1], size), cv2.COLOR_BGR2RGB)
        yield ((picture - MEAN) / DEVIATION).transpose(2, 0, 1)[None]


def prediction_ms(backbone: Runtime, encoder: Runtime, frames: Iterator[np.ndarray]) -> float:
    first = backbone(next(frames))
    window, ends_s = np.repeat(first[None], random_model.WINDOW, 1), []
    for frame in itertools.islice(frames, STEPS):
        window = np.concatenate([window[:, 1:], backbone(frame)[None]], 1)
        encoder(window)
        ends_s.append(time.perf_counter())
    return 1e3 * (ends_s[-1] - ends_s[0]) / (len(ends_s) - 1)


def compare(name: str, folder: Path, arguments: argparse.Namespace) -> None:
    size, video, cores = SIZES[name], arguments.video, sorted(os.sched_getaffinity(0))
    examples = list(itertools.islice(inputs(video, size), 0, 160, 5))
    if name == "dinov2-small":
        backbone = DinoV2(examples[0]).eval()
        onnx = runtimes.export(backbone, examples[0], folder / "backbone.onnx")
        rounded = runtimes.quantise_products(onnx)
    else:
        backbone = timm.create_model(f"{name}.a1_in1k", pretrained=True, num_classes=0).eval()
        onnx = runtimes.export(backbone, examples[0], folder / "backbone.onnx")
        rounded = runtimes.quantise_convolutions(onnx, examples[::2])
        backbone = backbone.to(memory_format=torch.channels_last)
    runs = [runtimes.on_onnx_runtime(path, len(cores)) for path in (onnx, rounded)]
    exact, near = (torch.tensor(np.concatenate([run(x) for x in examples[1::2]])) for run in runs)
    del runs
    cosines = torch.cosine_similarity(exact, near)
    print(f"\n{name}: ONNX Runtime's int8 has a cosine with f32 of {cosines.mean():.3f} on average")

    random_model.write(folder / "model", "paper-small", exact.shape[1])
    encoder = runtimes.Encoder(folder / "model").eval()
    encoder_onnx = runtimes.export(encoder, exact[None, :10].numpy(), folder / "encoder.onnx")
    ours = [f"--video={video}", f"--backbone={name}", "--config=paper-small", "--device=cpu"]
    for threads in arguments.threads:
        os.sched_setaffinity(0, cores[:threads])
        cv2.setNumThreads(threads)
        rounds = Rounds()
        for _ in range(arguments.rounds):
            for precision in ("f32", "int8"):
                timing = [f"--precision={precision}", f"--threads={threads}", f"--frames={STEPS}"]
                report = ask(arguments.forelook, "bench", *ours, *timing)
                rounds.add(f"Forelook {precision}", 1e3 / report["predictions_per_s"])
            pair = [runtimes.on_pytorch(module, threads) for module in (backbone, encoder)]
            rounds.add("PyTorch f32", prediction_ms(pair[0], pair[1], inputs(video, size)))
            for precision, path in (("f32", onnx), ("int8", rounded)):
                # The encoder's own threads would spin against the backbone's.
                pair = [
                    runtimes.on_onnx_runtime(*it) for it in ((path, threads), (encoder_onnx, 1))
                ]
                took_ms = prediction_ms(pair[0], pair[1], inputs(video, size))
                rounds.add(f"ONNX Runtime {precision}", took_ms)
            del pair
        print(f"Threads: {threads}. Then its time over Forelook's in f32, and in int8")
        for runtime in rounds.figures:
            ratios = "  ".join(rounds.ratio(runtime, f"Forelook {it}") for it in ("f32", "int8"))
            print(f"{runtime:18}{rounds.median(runtime):7.1f} ms  {ratios}", flush=True)
    os.sched_setaffinity(0, cores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forelook")
    parser.add_argument("video", help="of 40 s or more")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--backbones", nargs="+", choices=SIZES, default=list(SIZES)[:2])
    arguments = parser.parse_args()
    print(f"OpenCV {cv2.__version__}, {runtimes.versions()}")
    for name in arguments.backbones:
        with tempfile.TemporaryDirectory() as folder:
            compare(name, Path(folder), arguments)


if __name__ == "__main__":
    main()
