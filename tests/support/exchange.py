"""The other half of python.js. A reference script ends in `serve(main)`."""

import json
import sys
from collections.abc import Callable
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file

# The types that JavaScript has arrays for. Others are converted.
KEPT_TYPES = (torch.float32, torch.float64, torch.int32, torch.uint8)


def read_request(path: str) -> Any:
    with safe_open(path, framework="pt") as file:

        def revive(fields: dict[str, Any]) -> Any:
            return file.get_tensor(fields["$tensor"]).clone() if "$tensor" in fields else fields

        return json.loads(file.metadata()["json"], object_hook=revive)


def write_answer(path: str, answer: Any) -> None:
    tensors: dict[str, torch.Tensor] = {}

    def set_aside(tensor: torch.Tensor) -> dict[str, str]:
        if tensor.dtype not in KEPT_TYPES:
            tensor = tensor.float() if tensor.is_floating_point() else tensor.int()
        key = str(len(tensors))
        tensors[key] = tensor.detach().clone(memory_format=torch.contiguous_format)
        return {"$tensor": key}

    text = json.dumps(answer, default=set_aside, allow_nan=False)
    save_file(tensors, path, metadata={"json": text})


def serve(main: Callable[[Any], Any]) -> None:
    """Calls `main` with the request, and hands back what it returns."""
    request_path, answer_path = sys.argv[1:]
    write_answer(answer_path, main(read_request(request_path)))
