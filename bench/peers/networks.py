"""The workloads' networks in PyTorch, with random weights. Each gives a row of logits for each target."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

# One of bench/page/catalog.js, and its sizes.
Workload = dict[str, Any]
Sizes = dict[str, Any]


class Apply(nn.Module):
    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x)


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class TokensAndPositions(nn.Module):
    def __init__(self, words: int, sizes: Sizes) -> None:
        super().__init__()
        self.table = nn.Parameter(0.02 * torch.randn(words, sizes["width"]))
        self.positions = nn.Parameter(0.02 * torch.randn(sizes["length"], sizes["width"]))

    def forward(self, ids: Tensor) -> Tensor:
        return functional.embedding(ids, self.table) + self.positions


class Attention(nn.Module):
    def __init__(self, sizes: Sizes, is_causal: bool, projections: list[nn.Module] | None = None) -> None:
        super().__init__()
        self.length, self.width, self.heads = sizes["length"], sizes["width"], sizes["heads"]
        self.is_causal = is_causal
        self.mask = torch.full((self.length, self.length), -1e9).triu(1)
        self.query, self.key, self.value, self.output = projections or [
            nn.Linear(self.width, self.width) for _ in range(4)
        ]

    def by_head(self, x: Tensor) -> Tensor:
        return x.reshape(int(x.shape[0]), self.length, -1, self.width // self.heads).transpose(1, 2)

    def prepare(self, query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return query, key, value

    def mix(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        if not torch.onnx.is_in_onnx_export():
            return functional.scaled_dot_product_attention(query, key, value, is_causal=self.is_causal)
        # The exporter's own expansion makes more passes, and builds its mask anew each time.
        scores = query @ key.transpose(2, 3) * (self.width // self.heads) ** -0.5
        return (scores + self.mask if self.is_causal else scores).softmax(-1) @ value

    def forward(self, x: Tensor) -> Tensor:
        parts = self.prepare(*(self.by_head(project(x)) for project in (self.query, self.key, self.value)))
        return self.output(self.mix(*parts).transpose(1, 2).reshape(-1, self.length, self.width))


def frozen(inputs: int, units: int) -> nn.Module:
    return nn.Linear(inputs, units, bias=False).requires_grad_(False)


class Adapted(nn.Module):
    def __init__(self, inputs: int, units: int, rank: int) -> None:
        super().__init__()
        self.base = frozen(inputs, units)
        self.down, self.up = nn.Linear(inputs, rank, bias=False), nn.Linear(rank, units, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, x: Tensor) -> Tensor:
        return self.base(x) + self.up(2 * self.down(x))


class LlamaAttention(Attention):
    def __init__(self, sizes: Sizes) -> None:
        width, key_width, rank = sizes["width"], sizes["keyWidth"], sizes["rank"]
        query, value = Adapted(width, width, rank), Adapted(width, key_width, rank)
        super().__init__(sizes, True, [query, frozen(width, key_width), value, frozen(width, width)])
        self.copies, self.half_size = width // key_width, width // self.heads // 2
        angles = torch.outer(torch.arange(self.length), 1e5 ** (-torch.arange(self.half_size) / self.half_size))
        self.cosines, self.sines = angles.cos().repeat(1, 2), torch.cat([-angles.sin(), angles.sin()], 1)

    def rotate(self, x: Tensor) -> Tensor:
        first, second = x.split(self.half_size, -1)
        return x * self.cosines + torch.cat([second, first], -1) * self.sines

    def prepare(self, query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.rotate(query), torch.cat([self.rotate(key)] * self.copies, 1), torch.cat([value] * self.copies, 1)


class RmsNorm(nn.Module):
    """Written out, since ONNX's older operator sets have none."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.scale = nn.Parameter(1 + 0.02 * torch.randn(width), requires_grad=False)

    def forward(self, x: Tensor) -> Tensor:
        return x / torch.sqrt(x.pow(2).mean(-1, keepdim=True) + 1e-5) * self.scale


class Gated(nn.Module):
    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.gate, self.up, self.down = frozen(width, inner), frozen(width, inner), frozen(inner, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.down(functional.silu(self.gate(x)) * self.up(x))


def feed_forward(width: int, approximate: str) -> list[nn.Module]:
    return [nn.Linear(width, 4 * width), nn.GELU(approximate), nn.Linear(4 * width, width)]


def mlp(sizes: Sizes) -> list[nn.Module]:
    widths = [sizes["inputs"], *sizes["hidden"]]
    body = [nn.Sequential(nn.Linear(*pair), nn.ReLU()) for pair in zip(widths, widths[1:], strict=False)]
    return [*body, nn.Linear(widths[-1], sizes["classes"])]


def cnn(sizes: Sizes) -> list[nn.Module]:
    first, second = sizes["filters"]
    stages = [
        nn.Sequential(nn.Conv2d(*pair, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))
        for pair in [(1, first), (first, second)]
    ]
    hidden = nn.Linear((sizes["side"] // 4) ** 2 * second, sizes["hidden"])
    head = nn.Linear(sizes["hidden"], sizes["classes"])
    return [Apply(lambda x: x / 255), *stages, nn.Flatten(), hidden, nn.ReLU(), head]


def from_timm(sizes: Sizes) -> list[nn.Module]:
    import timm  # Here, because it takes seconds.

    return [timm.create_model(sizes["id"].removeprefix("timm/"))]


def gpt(sizes: Sizes) -> list[nn.Module]:
    width = sizes["width"]
    layers: list[nn.Module] = [TokensAndPositions(sizes["classes"], sizes)]
    for _ in range(sizes["depth"]):
        layers.append(Residual(nn.LayerNorm(width), Attention(sizes, True)))
        layers.append(Residual(nn.LayerNorm(width), *feed_forward(width, "tanh")))
    return [*layers, nn.LayerNorm(width), nn.Flatten(0, 1), nn.Linear(width, sizes["classes"])]


def bert(sizes: Sizes) -> list[nn.Module]:
    width = sizes["width"]
    layers: list[nn.Module] = [TokensAndPositions(sizes["words"], sizes), nn.LayerNorm(width)]
    for _ in range(sizes["depth"]):
        layers += [Residual(Attention(sizes, False)), nn.LayerNorm(width)]
        layers += [Residual(*feed_forward(width, "none")), nn.LayerNorm(width)]
    return [*layers, Apply(lambda x: x.mean(1)), nn.Linear(width, sizes["classes"])]


def llama_lora(sizes: Sizes) -> list[nn.Module]:
    width, words = sizes["width"], sizes["classes"]
    layers: list[nn.Module] = [nn.Embedding.from_pretrained(0.02 * torch.randn(words, width))]
    for _ in range(sizes["depth"]):
        layers.append(Residual(RmsNorm(width), LlamaAttention(sizes)))
        layers.append(Residual(RmsNorm(width), Gated(width, sizes["innerWidth"])))
    return [*layers, RmsNorm(width), nn.Flatten(0, 1), frozen(width, words)]


FAMILIES = {"mlp": mlp, "cnn": cnn, "timm": from_timm, "gpt": gpt, "bert": bert, "llamaLora": llama_lora}


def build(workload: Workload) -> tuple[nn.Module, Tensor, Tensor]:
    """Gives the network, and a batch of random inputs and targets."""
    torch.manual_seed(1)
    family, sizes, count = workload["family"], workload["sizes"], workload["batchSize"]
    if family == "mlp":
        x = torch.rand(count, sizes["inputs"])
    elif family == "cnn":
        x = 255 * torch.rand(count, 1, sizes["side"], sizes["side"])
    elif family == "timm":
        x = torch.rand(count, 3, sizes["side"], sizes["side"])
    else:
        x = torch.randint(sizes.get("words", sizes["classes"]), (count, sizes["length"]))
    targets = x.numel() if family in ("gpt", "llamaLora") else count
    return nn.Sequential(*FAMILIES[family](sizes)), x, torch.randint(sizes["classes"], (targets,))
