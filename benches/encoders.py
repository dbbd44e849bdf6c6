"""Times a step of the paper's model in Forelook, PyTorch, ONNX Runtime and OpenVINO.

All run the same random weights, in alternating rounds, and are first checked to agree.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import random_model
import runtimes
from command import ask, records
from rounds import Rounds
from runtimes import Runtime

DIM, WARM_UP_STEPS, PACED_HZ = 1024, 50, 30
STEPS = {None: 300, PACED_HZ: 90}
# Of the best action's probability, as a share of it.
TOLERANCE = {"f32": 1e-3, "f16": 1e-2, "int8": 0.1}

Peers = dict[str, Callable[[int], Runtime]]


def step_ms(run: Runtime, window: np.ndarray, rate_hz: int | None) -> float:
    for _ in range(WARM_UP_STEPS):
        run(window)
    times_s, began_s = [], time.perf_counter()
    for step in range(STEPS[rate_hz]):
        if rate_hz:
            time.sleep(max(0, began_s + step / rate_hz - time.perf_counter()))
        started_s = time.perf_counter()
        run(window)
        times_s.append(time.perf_counter() - started_s)
    return 1e3 * statistics.median(times_s)


def check_agreement(
    ours: dict[str, list[str]], peers: Peers, window: np.ndarray, rows: Path
) -> None:
    np.save(rows, window[0])
    said = {}
    for name, flags in ours.items():
        output = records(flags[0], "run", rows, "--speed=max", "--fps=4", *flags[1:])
        said[name] = [it for it in output if it["type"] == "prediction"][-1]["actions"][0]["p"]
    for name, build in peers.items():
        heads = np.split(np.exp(build(1)(window)[0]), [random_model.VERBS])
        said[name] = np.prod([head.max() / head.sum() for head in heads])
    for name, p in said.items():
        if abs(p / said["PyTorch f32"] - 1) > TOLERANCE[name.split()[-1]]:
            sys.exit(f"{name} does not agree with PyTorch: {said}")


def compare(
    ours: dict[str, list[str]],
    peers: Peers,
    window: np.ndarray,
    threads: int,
    rate_hz: int | None,
    count: int,
) -> None:
    rounds, pace = Rounds(), [f"--rate={rate_hz}"] if rate_hz else []
    for _ in range(count):
        for name, flags in ours.items():
            timing = [f"--threads={threads}", f"--frames={STEPS[rate_hz]}", *pace]
            report = ask(flags[0], "bench", *flags[1:], *timing)
            rounds.add(name, report["step_ms"]["p50"])
            rounds.add(f"{name} limit", (report["step_floor_ms"] or 0) / report["step_ms"]["p50"])
        for name, build in peers.items():
            # Built anew and then dropped, so that its threads are not spinning in another's turn.
            rounds.add(name, step_ms(build(threads), window, rate_hz))
            time.sleep(0.3)
    print(f"\nThreads: {threads}, {f'at {rate_hz} Hz' if rate_hz else 'back to back'}")
    for name in ours:
        share = rounds.median(f"{name} limit")
        print(
            f"{name:18}{rounds.median(name):7.2f} ms  {f'{share:.0%} of the limit' * (share > 0)}"
        )
    for name in peers:
        ratio = rounds.ratio(name, f"Forelook {name.split()[-1]}")
        print(f"{name:18}{rounds.median(name):7.2f} ms  {ratio} times Forelook's", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forelook")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--device", default="cpu", help="on a GPU, only PyTorch is compared")
    arguments = parser.parse_args()
    is_cpu = arguments.device == "cpu"
    window = np.random.default_rng(0).standard_normal((1, random_model.WINDOW, DIM), np.float32)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        random_model.write(folder / "model", "paper", DIM)
        common = [arguments.forelook, f"--model={folder / 'model'}", f"--device={arguments.device}"]
        precisions = ["f32", "f16", "int8"] if is_cpu else ["f32", "f16"]
        ours = {f"Forelook {it}": [*common, f"--precision={it}"] for it in precisions}
        module = runtimes.Encoder(folder / "model").eval()
        peers: Peers = {
            "PyTorch f32": partial(runtimes.on_pytorch, module, device=arguments.device)
        }
        if is_cpu:
            onnx = runtimes.export(module, window, folder / "encoder.onnx")
            peers["OpenVINO f32"] = partial(runtimes.on_openvino, onnx)
            peers["ONNX Runtime f32"] = partial(runtimes.on_onnx_runtime, onnx)
            rounded = runtimes.quantise_products(onnx)
            peers["ONNX Runtime int8"] = partial(runtimes.on_onnx_runtime, rounded)
        check_agreement(ours, peers, window, folder / "rows.npy")
        print(runtimes.versions())
        for rate_hz in STEPS:
            for threads in arguments.threads:
                compare(ours, peers, window, threads, rate_hz, arguments.rounds)


if __name__ == "__main__":
    main()
