"""The values of GGUF files as Python's `gguf` unpacks them, and PyTorch's loss and LoRA gradients over those."""

from typing import Any

import gguf
import peft
import torch
from exchange import serve
from transformers import AutoModelForCausalLM


def halves_apart(weight: torch.Tensor, heads: int) -> torch.Tensor:
    rows = weight.unflatten(0, (heads, -1))
    return torch.cat([rows[:, 0::2], rows[:, 1::2]], dim=1).flatten(0, 1)


def read(path: str, request: dict[str, Any]) -> dict[str, Any]:
    model = AutoModelForCausalLM.from_pretrained(request["folder"], dtype=torch.float32)
    heads = {"q_proj": model.config.num_attention_heads, "k_proj": model.config.num_key_value_heads}
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, model.config.num_hidden_layers)
    tensors = {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}
    for name, weight in model.named_parameters():
        tensor = tensors[names.get_name(name, (".weight",))]
        values = torch.tensor(gguf.dequantize(tensor.data, tensor.tensor_type))
        layer = name.split(".")[-2]
        weight.data = halves_apart(values, heads[layer]) if layer in heads else values
    weights = dict(model.state_dict())

    model = peft.PeftModel.from_pretrained(model, request["adapter"], is_trainable=True)
    ids = torch.tensor([request["ids"]])
    loss = model(ids, labels=ids).loss
    loss.backward()
    return {
        "types": {name: tensor.tensor_type.name for name, tensor in tensors.items()},
        "weights": weights,
        "loss": loss.item(),
        "gradients": {
            name.removeprefix("base_model.model.").replace(".default", ""): weight.grad
            for name, weight in model.named_parameters()
            if weight.requires_grad
        },
    }


serve(lambda request: {name: read(path, request) for name, path in request["paths"].items()})
