"""A small GPT in PyTorch, trained from given weights on given batches."""

from typing import Any

import torch
from exchange import serve
from torch.nn import functional


def forward(weights: dict[str, torch.Tensor], ids: torch.Tensor, heads: int, blocks: int) -> torch.Tensor:
    def dense(x: torch.Tensor, name: str) -> torch.Tensor:
        return functional.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def norm(x: torch.Tensor, name: str) -> torch.Tensor:
        return functional.layer_norm(x, x.shape[-1:], weights[f"{name}.weight"], weights[f"{name}.bias"])

    def attend(x: torch.Tensor, name: str) -> torch.Tensor:
        query, key, value = (
            dense(x, f"{name}.{part}_proj").unflatten(-1, (heads, -1)).transpose(1, 2) for part in "qkv"
        )
        mixed = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        return dense(mixed.transpose(1, 2).flatten(2), f"{name}.out_proj")

    x = weights["tokens.weight"][ids] + weights["positions.weight"]
    for block in range(blocks):
        x = x + attend(norm(x, f"{block}.norm1"), f"{block}.attention")
        normed = norm(x, f"{block}.norm2")
        x = x + dense(functional.silu(dense(normed, f"{block}.gate")) * dense(normed, f"{block}.up"), f"{block}.down")
    return norm(x, "norm") @ weights["tokens.weight"].T


def main(request: dict[str, Any]) -> list[float]:
    weights = {name: weight.requires_grad_() for name, weight in request["weights"].items()}
    optimizer = torch.optim.AdamW(weights.values(), lr=request["learningRate"])
    losses = []
    for x, y in zip(*(request[name].long().split(request["batchSize"]) for name in "xy"), strict=True):
        optimizer.zero_grad()
        logits = forward(weights, x, request["heads"], request["blocks"])
        loss = functional.cross_entropy(logits.flatten(0, 1), y.flatten())
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


serve(main)
