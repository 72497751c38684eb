"""What timm makes of a photo, and how PyTorch trains its ResNet-18."""

import json
from pathlib import Path
from typing import Any

import timm
import torch
from exchange import serve
from PIL import Image
from safetensors.torch import load_file


def load(folder: str) -> tuple[torch.nn.Module, dict[str, Any]]:
    config = json.loads(Path(folder, "config.json").read_text())
    model = timm.create_model(config["architecture"])
    model.load_state_dict(load_file(Path(folder, "model.safetensors")))
    return model, config["pretrained_cfg"]


def classify(folder: str, photo: Image.Image) -> dict[str, torch.Tensor]:
    model, settings = load(folder)
    transform = timm.data.create_transform(**timm.data.resolve_data_config(pretrained_cfg=settings))
    x = transform(photo)[None]
    with torch.no_grad():
        return {"x": x.permute(0, 2, 3, 1), "logits": model.eval()(x)}


def train(folder: str, photos: list[Image.Image], y: torch.Tensor, optimizer: dict[str, Any]) -> dict[str, Any]:
    model, settings = load(folder)
    transform = timm.data.create_transform(**timm.data.resolve_data_config(pretrained_cfg=settings))
    x = torch.stack([transform(photo) for photo in photos])
    kind = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}[optimizer["type"]]
    stepper = kind(model.parameters(), lr=optimizer["learningRate"])
    result: dict[str, Any] = {"x": x.permute(0, 2, 3, 1), "losses": []}
    for _ in range(2):
        stepper.zero_grad()
        loss = torch.nn.functional.cross_entropy(model.train()(x), y.long())
        loss.backward()
        result.setdefault("gradients", {name: weight.grad.clone() for name, weight in model.named_parameters()})
        result["losses"].append(loss.item())
        stepper.step()
    return result


def main(request: dict[str, Any]) -> dict[str, Any]:
    photos = [Image.open(path).convert("RGB") for path in request["photos"]]
    width, height = photos[0].size
    folders = request["folders"]
    return {
        "pixels": torch.frombuffer(bytearray(photos[0].tobytes()), dtype=torch.uint8).reshape(height, width, 3),
        "outputs": [classify(folder, photos[0]) for folder in folders],
        "runs": [train(folders[0], photos, request["y"], optimizer) for optimizer in request["optimizers"]],
    }


serve(main)
