"""The PyTorch models that onnx-models.test.js imports: exported, run by ONNX Runtime, and trained for a few steps."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np  # before onnxruntime, which would load a C++ library that is too old for PyTorch
import onnxruntime
import torch
import torchvision
import transformers
from exchange import serve
from torch import Tensor, nn

Example = tuple[nn.Module, dict[str, Tensor]]

NO_DROPOUT = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}


def mlp() -> Example:
    hidden = [nn.Linear(12, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Linear(16, 16), nn.LayerNorm(16), nn.GELU()]
    more = [nn.Linear(16, 8), nn.GELU("tanh"), nn.Linear(8, 8, bias=False), nn.SiLU()]
    return nn.Sequential(nn.Flatten(), *hidden, *more, nn.Linear(8, 3)), {"x": torch.randn(5, 3, 4)}


class Cnn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(1, 4, 3), nn.PReLU(4), nn.MaxPool2d(2, ceil_mode=True))
        self.more = nn.Sequential(nn.Conv2d(4, 6, 3, padding=1), nn.GroupNorm(2, 6), nn.AvgPool2d(2))
        self.fc = nn.Linear(6 * 3 * 3, 5)

    def forward(self, x: Tensor) -> Tensor:
        x = self.more(self.features(x))
        return self.fc(x.view(x.size(0), -1)).log_softmax(1)


def cnn() -> Example:
    return Cnn(), {"x": torch.randn(4, 1, 13, 13)}


def resnet18() -> Example:
    return torchvision.models.resnet18(num_classes=10), {"x": torch.randn(4, 3, 64, 64)}


def mobilenet_v2() -> Example:
    return torchvision.models.mobilenet_v2(num_classes=10, width_mult=0.25, dropout=0), {"x": torch.randn(4, 3, 64, 64)}


def mobilenet_v3() -> Example:
    return torchvision.models.mobilenet_v3_small(num_classes=10, dropout=0), {"x": torch.randn(4, 3, 64, 64)}


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def style() -> Example:
    """The network of Johnson et al. (2016), narrower, with each way of enlarging an image."""

    def conv(inputs: int, outputs: int, size: int, stride: int = 1) -> list[nn.Module]:
        layers = [nn.ReflectionPad2d(size // 2), nn.Conv2d(inputs, outputs, size, stride)]
        return [*layers, nn.InstanceNorm2d(outputs, affine=True), nn.ReLU()]

    down = [*conv(3, 4, 9), *conv(4, 8, 3, 2), *conv(8, 8, 3, 2), *conv(8, 8, 3, 2)]
    middle = Residual(*conv(8, 8, 3), *conv(8, 8, 3)[:-1])
    up = [nn.Upsample(scale_factor=2), *conv(8, 8, 3), nn.Upsample(scale_factor=2, mode="bilinear"), *conv(8, 4, 3)]
    last = [nn.ConvTranspose2d(4, 4, 3, 2, 1, output_padding=1), *conv(4, 3, 9)[:2]]
    return nn.Sequential(*down, middle, *up, *last), {"x": torch.randn(2, 3, 32, 40)}


class Text(nn.Module):
    """Gives one of the outputs of a model of Transformers."""

    def __init__(self, model: nn.Module, output: str = "logits") -> None:
        super().__init__()
        self.model, self.output = model, output

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None) -> Tensor:
        return self.model(input_ids, attention_mask=attention_mask, token_type_ids=token_type_ids)[self.output]


def texts(has_types: bool) -> dict[str, Tensor]:
    mask = (torch.arange(9) < torch.tensor([[9], [4], [6]])).long()
    types = {"token_type_ids": torch.randint(2, (3, 9))} if has_types else {}
    return {"input_ids": torch.randint(1, 50, (3, 9)), "attention_mask": mask, **types}


def bert(attention: str, has_types: bool = True) -> Example:
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4, "num_hidden_layers": 2}
    config = transformers.BertConfig(
        vocab_size=50, num_labels=3, initializer_range=0.2, attn_implementation=attention, **sizes, **NO_DROPOUT
    )
    return Text(transformers.BertForSequenceClassification(config)), texts(has_types)


def gpt2() -> Example:
    sizes = {"vocab_size": 50, "n_embd": 16, "n_head": 2, "n_layer": 2, "bos_token_id": 0, "eos_token_id": 0}
    rates = {"resid_pdrop": 0, "embd_pdrop": 0, "attn_pdrop": 0}
    config = transformers.GPT2Config(use_cache=False, initializer_range=0.2, **sizes, **rates)
    return Text(transformers.GPT2LMHeadModel(config)), texts(has_types=False)


def vit() -> Example:
    """Its attention is nn.MultiheadAttention, which puts the batch second."""
    model = torchvision.models.VisionTransformer(
        8, 4, num_layers=2, num_heads=2, hidden_dim=16, mlp_dim=24, num_classes=3
    )
    nn.init.normal_(model.heads.head.weight, std=0.2)
    torch.backends.mha.set_fastpath_enabled(False)
    return model, {"x": torch.randn(3, 3, 8, 8)}


class Buffered(nn.Module):
    """Has a buffer of each usual kind, under names that say nothing, and parameters that are used in the same ways."""

    def __init__(self) -> None:
        super().__init__()
        places = torch.arange(6.0)
        angles = places[:, None] / 10000 ** (torch.arange(0, 8, 2) / 8)
        self.register_buffer("centre", torch.rand(8))
        self.register_buffer("spread", torch.rand(8) + 0.5)
        self.register_buffer("pe", torch.stack([angles.sin(), angles.cos()], -1).reshape(1, 6, 8))
        self.register_buffer("turn", (places[:, None] / 1.5 ** torch.arange(8.0)).cos())
        self.register_buffer("future", torch.full((6, 6), -1e4).triu(1))
        self.register_buffer("bias", torch.ones(6, 6).tril(2))
        self.register_buffer("slopes", -0.1 * (places[:, None] - places).abs())
        self.register_buffer("keep", (torch.arange(8) % 3 > 0).float())
        self.positions, self.gamma = nn.Parameter(torch.randn(1, 6, 8)), nn.Parameter(torch.ones(8))
        self.query, self.key, self.out = nn.Linear(8, 8), nn.Linear(8, 8, bias=False), nn.Linear(8, 3)

    def forward(self, x: Tensor) -> Tensor:
        x = (x - self.centre) / self.spread + self.pe + self.positions
        scores = (self.query(x) * self.turn) @ self.key(x).transpose(1, 2) + self.future + self.slopes
        mixed = scores.masked_fill(self.bias == 0, -1e9).softmax(-1) @ x
        return self.out(mixed * self.keep * self.gamma)


MODELS: dict[str, Callable[[], Example]] = {
    "mlp": mlp,
    "cnn": cnn,
    "resnet18": resnet18,
    "mobilenet_v2": mobilenet_v2,
    "mobilenet_v3": mobilenet_v3,
    "style": style,
    "bert": lambda: bert("sdpa"),
    "bert_eager": lambda: bert("eager"),
    "bert_untyped": lambda: bert("sdpa", has_types=False),
    "gpt2": gpt2,
    "vit": vit,
    "buffered": lambda: (Buffered(), {"x": torch.randn(4, 6, 8)}),
}


def unsettle(model: nn.Module, inputs: dict[str, Tensor]) -> None:
    """Gives every weight values of its own, since exporters merge equal ones, and every batch norm real statistics."""
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.dim() == 1:
                parameter += 0.1 * torch.randn_like(parameter)
        for _ in range(10):
            model(*inputs.values())


def export(model: nn.Module, inputs: dict[str, Tensor], path: Path, case: dict[str, Any]) -> None:
    """Unless it is fixed, it traces a smaller batch and length than the test runs."""
    is_text = "input_ids" in inputs
    traced = tuple(
        x[:2, :7] if is_text and not case.get("fixed") else x[: case.get("fixed", 2)] for x in inputs.values()
    )
    options = {"input_names": list(inputs), "output_names": ["y"], "opset_version": case["opset"], **case["options"]}
    if not case.get("fixed"):
        axes = {0: "batch", 1: "length"} if is_text else {0: "batch"}
        if options["dynamo"]:
            options["dynamic_shapes"] = [axes] * len(inputs)
        else:
            options["dynamic_axes"] = dict.fromkeys(inputs, axes)
    torch.onnx.export(model.eval(), traced, path, verbose=False, **options)


def train(model: nn.Module, inputs: dict[str, Tensor], y: Tensor, request: dict[str, Any]) -> dict[str, Any]:
    """In float64, so that only one side of the comparison has rounding errors."""
    before, model = model.state_dict(), copy.deepcopy(model).double().train()
    given = [x.double() if x.is_floating_point() else x for x in inputs.values()]
    optimizer = torch.optim.SGD(model.parameters(), request["learningRate"])
    losses = []
    for _ in range(request["steps"]):
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(*given), y.double())
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    changes = {name: (value - before[name]).float() for name, value in model.state_dict().items()}
    return {"losses": losses, "changes": changes}


def predict(inputs: dict[str, Tensor], path: Path) -> dict[str, Any]:
    session = onnxruntime.InferenceSession(path)
    output = torch.from_numpy(session.run(None, {name: np.asarray(x) for name, x in inputs.items()})[0])
    return {"path": str(path), "x": inputs, "y": torch.randn_like(output), "output": output}


def run_published(case: dict[str, Any], request: dict[str, Any]) -> dict[str, Any]:
    """A file from the hub, beside the model that it was exported from."""
    model = Text(transformers.AutoModel.from_pretrained(case["original"], **NO_DROPOUT), "last_hidden_state")
    result = predict(texts(has_types=True), Path(case["path"]))
    trained = train(model, result["x"], result["y"], request)
    changes = {name.removeprefix("model."): change for name, change in trained["changes"].items()}
    return {**result, **trained, "changes": changes}


def run(case: dict[str, Any], request: dict[str, Any]) -> dict[str, Any]:
    torch.manual_seed(0)
    if "original" in case:
        return run_published(case, request)
    model, inputs = MODELS[case["model"]]()
    unsettle(model, inputs)
    path = Path(request["folder"]) / f"{case['name']}.onnx"
    export(model, inputs, path, case)
    result = predict({name: x[: case.get("fixed")] for name, x in inputs.items()}, path)
    result["parameters"] = sum(parameter.numel() for parameter in model.parameters())
    return {**result, **(train(model, result["x"], result["y"], request) if case["trains"] else {})}


def main(request: dict[str, Any]) -> dict[str, Any]:
    torch.set_num_threads(1)
    return {case["name"]: run(case, request) for case in request["cases"]}


if __name__ == "__main__":
    serve(main)
