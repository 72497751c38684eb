"""Reads Fashion-MNIST's IDX files."""

import gzip
from pathlib import Path

import numpy as np


def read_share(folder: Path, split: str, share: int, shares: int) -> tuple[np.ndarray, np.ndarray]:
    """Gives the images, from 0 to 1, and the labels of one of `shares` equal parts of "train" or "t10k"."""

    def read(name: str, header_bytes: int) -> np.ndarray:
        content = gzip.decompress((folder / f"{split}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes)

    images, labels = read("images-idx3", 16).reshape(-1, 784), read("labels-idx1", 8)
    own = slice(len(labels) * share // shares, len(labels) * (share + 1) // shares)
    return images[own].astype(np.float32) / 255, labels[own]
