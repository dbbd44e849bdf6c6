"""A PyTorch module in each runtime that a user might pick, as a function of one array."""

import logging
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import openvino
import torch
from onnxruntime import quantization
from peer import Peer

Runtime = Callable[[np.ndarray], np.ndarray]

warnings.simplefilter("ignore")
logging.disable(logging.WARNING)


class Encoder(torch.nn.Module):  # type: ignore[misc]
    """From a window of frames to the verbs' logits, followed by the nouns'."""

    def __init__(self, model: Path) -> None:
        super().__init__()
        self.peer = Peer(model)
        self.weights = torch.nn.ParameterList(self.peer.tensors.values())

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        self.peer.tensors = dict(zip(self.peer.tensors, self.weights, strict=True))
        verbs, nouns, _ = self.peer.forward(frames, torch.zeros_like(frames[..., 0], dtype=bool))
        return torch.cat([verbs, nouns], -1)


def export(module: torch.nn.Module, example: np.ndarray, path: Path) -> Path:
    torch.onnx.export(module, (torch.from_numpy(example),), path, dynamo=False, input_names=["x"])
    return path


def quantise_products(onnx: Path) -> Path:
    """ONNX Runtime's own recipe for Transformers. Without VNNI, full-range weights saturate."""
    path = onnx.with_suffix(".int8")
    quantization.quantize_dynamic(
        onnx, path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True
    )
    return path


def calibrate(onnx: Path, examples: list[np.ndarray], kinds: list[str] | None = None) -> Path:
    """Its recipe for convolutional networks, with fixed scales. OpenVINO needs those for any."""

    class Examples(quantization.CalibrationDataReader):  # type: ignore[misc]
        feeds = ({"x": example} for example in examples)

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.feeds, None)

    path, unsigned = onnx.with_suffix(".calibrated"), quantization.QuantType.QUInt8
    quantization.quantize_static(
        onnx,
        path,
        Examples(),
        per_channel=True,
        reduce_range=True,
        activation_type=unsigned,
        op_types_to_quantize=kinds,
    )
    return path


def on_pytorch(module: torch.nn.Module, threads: int, device: str = "cpu") -> Runtime:
    torch.set_num_threads(threads)
    module.to(device)

    def run(x: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            return module(torch.from_numpy(x).to(device)).cpu().numpy()

    return run


def on_onnx_runtime(onnx: Path, threads: int) -> Runtime:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(onnx, options)
    return lambda x: session.run(None, {"x": x})[0]


def on_openvino(onnx: Path, threads: int) -> Runtime:
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = openvino.Core().compile_model(onnx, "CPU", settings).create_infer_request()
    return lambda x: request.infer([x], share_inputs=True)[0]


def versions() -> str:
    return (
        f"PyTorch {torch.__version__}, ONNX Runtime {onnxruntime.__version__}, "
        f"OpenVINO {openvino.__version__.split('-')[0]}"
    )
