"""Layers for trial.py that PyTorch has only in part. Images are channels-first."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional


class Gain(nn.Module):
    def __init__(self, shape: list[int]) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(shape))

    def forward(self, x: Tensor) -> Tensor:
        return x * self.weight


def contiguously(module: nn.Module) -> Callable[[Tensor], Tensor]:
    """Given one channels-last image, PyTorch 2.13's instance norm has a wrong gradient, and its group norm may crash.

    Flattening makes the gradient that comes back contiguous too.
    """
    return lambda x: module(x.contiguous()).flatten().view(x.shape)


def pick(images: Tensor, rows: np.ndarray, columns: np.ndarray) -> Tensor:
    return images.index_select(2, torch.from_numpy(rows)).index_select(3, torch.from_numpy(columns))


def closest_with_aligned_corners(source: int, size: int) -> np.ndarray:
    """TensorFlow's rule, which works in float32 and rounds halves up."""
    places = np.arange(size, dtype=np.float32) * (np.float32(source - 1) / np.float32(max(size - 1, 1)))
    return np.floor(places.astype(np.float64) + 0.5).astype(np.int64)


def resize(options: dict[str, Any], images: Tensor) -> Tensor:
    size = (options["height"], options["width"])
    aligned = options.get("alignCorners", False)
    if options.get("interpolation") != "nearest":
        return functional.interpolate(images, size, mode="bilinear", align_corners=aligned)
    if aligned:
        return pick(images, *map(closest_with_aligned_corners, images.shape[2:], size))
    return functional.interpolate(images, size, mode="nearest")


def pad(options: dict[str, Any], images: Tensor) -> Tensor:
    padding, mode = options["padding"], options.get("mode", "constant")
    down, across = [(padding, padding)] * 2 if isinstance(padding, int) else padding
    if mode != "symmetric":
        return functional.pad(images, [*across, *down], mode, options.get("value"))
    # NumPy says where each pixel comes from, and PyTorch carries the gradient back there.
    height, width = images.shape[2:]
    return pick(images, np.pad(np.arange(height), down, "symmetric"), np.pad(np.arange(width), across, "symmetric"))


def trim_same(module: nn.ConvTranspose2d, images: Tensor) -> Tensor:
    """TensorFlow's 'same': the gradient of a convolution that is padded so, whose input is `strides` times as large."""
    whole = functional.conv_transpose2d(images, module.weight, None, module.stride, dilation=module.dilation)
    amounts: list[int] = []
    for length, stride, reached in zip(images.shape[2:], module.stride, whole.shape[2:], strict=True):
        excess = reached - length * stride
        before = max(excess, 0) // 2
        amounts = [-before, before - excess, *amounts]
    trimmed = functional.pad(whole, amounts)
    return trimmed if module.bias is None else trimmed + module.bias[:, None, None]
