"""Runs each backbone's Python original, and writes what Forelook's version must match.

    originals.py tiny tests/backbones/tiny   the narrow, random ones that are committed
    originals.py full DIR                    the real ones, for FORELOOK_BACKBONES=DIR

Each case is NAME.weights, and NAME.case with an `input` and its `output`.
Needs torch, timm, transformers, pretrainedmodels and six.
"""

import io
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import timm
import torch
from huggingface_hub import hf_hub_download
from pretrainedmodels.models.bninception import BNInception
from safetensors.torch import save_file
from timm.models.resnet import BasicBlock, Bottleneck, ResNet
from torch import nn
from transformers import Dinov2Config, Dinov2Model

CONVERTER = Path(__file__).parents[2] / "scripts" / "convert_tsn.py"


def randomised(model):
    """Fresh batch norms do nothing, and would hide a wrong folding. Values fit float16."""
    for name, tensor in model.state_dict().items():
        if not tensor.is_floating_point():
            continue
        if tensor.dim() > 1:
            tensor.normal_(0, (2 / tensor[0].numel()) ** 0.5 if "_embeddings" not in name else 0.3)
        elif name.endswith(("bias", "running_mean")):
            tensor.normal_(0.1, 0.1)
        else:
            tensor.uniform_(0.6, 1.4)
        tensor.copy_(tensor.half())
    return model.eval()


def inception(narrower_by):
    model = BNInception(num_classes=2)
    for name, layer in model.named_children():
        if isinstance(layer, nn.Conv2d):
            inputs = 3 if layer.in_channels == 3 else layer.in_channels // narrower_by
            outputs = layer.out_channels // narrower_by
            narrow = nn.Conv2d(inputs, outputs, layer.kernel_size, layer.stride, layer.padding)
            setattr(model, name, narrow)
        elif isinstance(layer, nn.BatchNorm2d):
            setattr(model, name, nn.BatchNorm2d(layer.num_features // narrower_by))
    return randomised(model)


def through_converter(model, path):
    state = {f"module.base_model.{name}": value for name, value in model.state_dict().items()}
    state["module.new_fc.weight"] = torch.zeros(2, 2)
    path.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        torch.save({"epoch": 1, "state_dict": state}, f"{folder}/TSN-rgb.pth.tar")
        subprocess.run([sys.executable, CONVERTER, f"{folder}/TSN-rgb.pth.tar", path], check=True)


def save_as_on_the_hub(model, path):
    if not isinstance(model, Dinov2Model):
        return save_file(model.state_dict(), path)
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        shutil.copy(f"{folder}/model.safetensors", path)


def save_scripted(model, path):
    """Without the debugging records, which hold the paths of whoever ran this."""
    whole = zipfile.ZipFile(io.BytesIO(torch.jit.script(model).save_to_buffer()))
    with zipfile.ZipFile(path, "w") as file:
        for name in whole.namelist():
            if not name.endswith(".debug_pkl"):
                file.writestr(zipfile.ZipInfo(name), whole.read(name))


def features(model, frames):
    if isinstance(model, BNInception):
        return model.features(frames).mean((2, 3))
    if isinstance(model, Dinov2Model):
        return model(frames).pooler_output
    if isinstance(model, timm.models.MobileNetV3):
        return model.forward_features(frames).mean((2, 3))
    return model(frames)


def pooled(model, frames):
    """The means of three cells by two, after only one block of a DINOv2."""
    if isinstance(model, Dinov2Model):
        tokens = model.layernorm(model(frames, output_hidden_states=True).hidden_states[1])
        maps = tokens[:, 1:].mT.unflatten(2, (frames.shape[2] // model.config.patch_size, -1))
    else:
        maps = model.forward_features(frames)
    return nn.functional.adaptive_avg_pool2d(maps, (2, 3)).permute(0, 2, 3, 1).flatten(1)


def mobilenet():
    """It has each kind of block that the real one has, with fewer and narrower layers."""
    stages = [
        ["cn_r1_k3_s2_e1_c8"],
        ["cn_r1_k3_s2_e1_c16", "cn_r1_k1_s1_e1_c16"],
        ["uir_r1_a5_k5_s2_e3_c24", "uir_r1_a0_k3_s1_e2_c24", "uir_r1_a3_k0_s1_e2_c24"],
        ["uir_r1_a3_k3_s2_e2_c32", "uir_r1_a5_k5_s1_e1_c32"],
        ["cn_r1_k1_s1_e1_c40"],
    ]
    blocks = timm.models._efficientnet_builder.decode_arch_def(stages)
    head = {"num_classes": 2, "num_features": 8, "head_bias": False, "head_norm": True}
    return randomised(timm.models.MobileNetV3(blocks, stem_size=8, **head))


def write_case(folder, name, model, height, width, scale=1.0, is_pooled=False):
    # Noise alone would average out, and look alike wherever a layer put it.
    shapes = nn.functional.interpolate(torch.randn(2, 3, 4, 4), (height, width), mode="bilinear")
    frames = (scale * (shapes + 0.3 * torch.randn(2, 3, height, width))).half()
    case = {"input": frames, "output": features(model.eval(), frames.float()).contiguous()}
    if is_pooled:
        case["pooled"] = pooled(model, frames.float()).contiguous()
    save_file(case, folder / f"{name}.case")


def tiny(folder):
    sizes = {"hidden_size": 128, "num_attention_heads": 2, "mlp_ratio": 1}
    narrow = {"channels": (4, 4, 4, 8), "num_classes": 0}
    models = {
        "resnet-basic": ResNet(BasicBlock, (1, 2, 1, 1), **narrow),
        "resnet-bottleneck": ResNet(Bottleneck, (1, 2, 1, 1), **narrow),
        "dinov2": Dinov2Model(
            Dinov2Config(num_hidden_layers=1, patch_size=8, image_size=56, **sizes)
        ),
    }
    for name, model in models.items():
        write_case(folder, name, randomised(model), 40, 64)
        save_as_on_the_hub(model.half(), folder / f"{name}.weights")

    model = inception(narrower_by=32)
    write_case(folder, "bn-inception", model, 64, 96)
    through_converter(model.half(), folder / "bn-inception.weights")

    model = randomised(nn.Sequential(nn.Conv2d(3, 5, 3), nn.Dropout(), nn.Tanh()))
    write_case(folder, "torchscript", nn.Sequential(model, nn.AdaptiveAvgPool2d(1)), 8, 12)
    save_scripted(model.train(), folder / "torchscript.weights")

    sizes = {"hidden_size": 64, "num_attention_heads": 1, "mlp_ratio": 1}
    deep = Dinov2Model(Dinov2Config(num_hidden_layers=2, patch_size=8, image_size=56, **sizes))
    for name, model in {"mobilenet": mobilenet(), "dinov2-deep": randomised(deep)}.items():
        write_case(folder, name, model, 72, 104, is_pooled=True)
        save_as_on_the_hub(model.half(), folder / f"{name}.weights")


def full(folder):
    of_timm = ["resnet18.a1_in1k", "resnet50.a1_in1k", "mobilenetv4_conv_small.e2400_r224_in1k"]
    for name in [*(f"timm/{name}" for name in of_timm), "facebook/dinov2-small"]:
        owner, short = name.split("/")
        if owner == "timm":
            model = timm.create_model(short, pretrained=True, num_classes=0)
        else:
            model = Dinov2Model.from_pretrained(name)
        write_case(folder, short, model, 224, 224)
        shutil.copy(hf_hub_download(name, "model.safetensors"), folder / f"{short}.weights")
    model = inception(narrower_by=1)
    write_case(folder, "bn-inception", model, 256, 454, scale=60.0)
    through_converter(model, folder / "bn-inception.weights")


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    size, out = sys.argv[1], Path(sys.argv[2])
    out.mkdir(parents=True, exist_ok=True)
    {"tiny": tiny, "full": full}[size](out)
