"""Opens a model file with Python's safetensors, and writes it again with its weights in other types."""

from typing import Any

import safetensors.torch
import torch
from exchange import serve


def rewrite(request: dict[str, Any]) -> dict[str, Any]:
    weights = safetensors.torch.load_file(request["path"])
    with safetensors.safe_open(request["path"], framework="pt") as file:
        metadata = file.metadata()
    rounded = {}
    for dtype in request["dtypes"]:
        rounded[dtype] = {name: weight.to(getattr(torch, dtype)) for name, weight in weights.items()}
        safetensors.torch.save_file(rounded[dtype], f"{request['path']}.{dtype}", metadata)
    return {"weights": weights, "rounded": rounded}


serve(rewrite)
