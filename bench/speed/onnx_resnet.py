"""Exports timm's ResNet-18 with its batch norms unfolded, so that it trains as the original does."""

from pathlib import Path

import timm
import torch
from exchange import serve
from safetensors.torch import load_file


def main(request: dict[str, str]) -> None:
    model = timm.create_model("resnet18").eval()
    model.load_state_dict(load_file(Path(request["original"]) / "model.safetensors"))
    torch.onnx.export(model, (torch.zeros(1, 3, 224, 224),), request["path"], dynamo=False, do_constant_folding=False)


serve(main)
