"""Writes a Llama as GGUF with llama.cpp's Python package. Its converter is not among what conda-forge ships."""

import json
from pathlib import Path
from typing import Any

import gguf
import torch
from exchange import serve
from safetensors.torch import load_file


def pairs_side_by_side(weight: torch.Tensor, heads: int) -> torch.Tensor:
    first, second = weight.unflatten(0, (heads, -1)).chunk(2, dim=1)
    return torch.stack([first, second], dim=2).flatten(0, 2)


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path, splitting: str) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    special = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = {**tokenizer["model"]["vocab"], **special}
    tokens = sorted(ids, key=ids.__getitem__)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitting)
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def main(request: dict[str, Any]) -> None:
    folder = Path(request["folder"])
    config = json.loads((folder / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(request["path"], "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])
    add_vocabulary(writer, folder, request["splitting"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weight in load_file(folder / "model.safetensors").items():
        layer = name.split(".")[-2]
        arranged = pairs_side_by_side(weight, heads[layer]) if layer in heads else weight
        writer.add_tensor(names.get_name(name, (".weight",)), arranged.float().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


serve(main)
