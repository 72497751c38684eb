"""Tunes a model on instructions with PEFT, as wasmtrain does by default, and gives its held-out loss."""

from typing import Any

import peft
import torch
from exchange import serve
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoTokenizer

IGNORED = -100
BATCH = 2


def encode(tokenizer: Any, record: dict[str, str]) -> tuple[torch.Tensor, torch.Tensor]:
    """A newline follows the token that ends the reply, and is left out."""
    asked = [{"role": "user", "content": "\n\n".join(filter(None, [record["instruction"], record["input"]]))}]
    prompt = tokenizer.apply_chat_template(asked, add_generation_prompt=True)["input_ids"]
    ids = tokenizer.apply_chat_template([*asked, {"role": "assistant", "content": record["output"]}])["input_ids"][:-1]
    return torch.tensor(ids), torch.tensor([IGNORED] * len(prompt) + ids[len(prompt) :])


def losses(model: Any, samples: list[tuple[torch.Tensor, torch.Tensor]]) -> torch.Tensor:
    ids = pad_sequence([ids for ids, _ in samples], batch_first=True)
    labels = pad_sequence([labels for _, labels in samples], batch_first=True, padding_value=IGNORED)[:, 1:]
    counts = labels != IGNORED
    hidden = model.model.model(ids[:, :-1]).last_hidden_state
    return torch.nn.functional.cross_entropy(model.lm_head(hidden[counts]), labels[counts], reduction="none")


def main(request: dict[str, Any]) -> float:
    torch.manual_seed(1)
    tokenizer = AutoTokenizer.from_pretrained(request["folder"])
    base = AutoModelForCausalLM.from_pretrained(request["folder"], dtype=torch.float32)
    model = peft.get_peft_model(base, peft.LoraConfig(r=8, lora_alpha=16, target_modules=["q_proj", "v_proj"]))
    train, test = ([encode(tokenizer, record) for record in request[part]] for part in ("train", "test"))
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.Adam(weights, lr=5e-4)
    for first in range(0, len(train), BATCH):
        optimizer.zero_grad()
        losses(model, train[first : first + BATCH]).mean().backward()
        torch.nn.utils.clip_grad_norm_(weights, 1)
        optimizer.step()
    with torch.no_grad():
        return torch.cat([losses(model, [sample]) for sample in test]).mean().item()


serve(main)
