"""What Transformers makes of a language model: logits, greedy text, a conversation's loss, and gradients."""

import re
from typing import Any

import torch
from exchange import serve
from transformers import AutoModelForCausalLM, AutoTokenizer

IGNORED = -100
# Of a table's gradient. They hold the commonest tokens, and span several chunks of the vocabulary.
ROWS = 4096


def greedy(model: Any, tokenizer: Any, ids: list[int]) -> dict[str, Any]:
    new = model.generate(torch.tensor([ids]), max_new_tokens=30, do_sample=False)[0, len(ids) :]
    return {"count": len(new), "text": tokenizer.decode(new, skip_special_tokens=True)}


def converse(model: Any, tokenizer: Any, messages: list[dict[str, str]]) -> dict[str, Any]:
    """The last message is the reply, and a newline follows the token that ends it."""
    prompt = tokenizer.apply_chat_template(messages[:-1], add_generation_prompt=True)["input_ids"]
    ids = tokenizer.apply_chat_template(messages)["input_ids"]
    labels = [IGNORED] * len(prompt) + ids[len(prompt) : -1] + [IGNORED]
    loss = model(torch.tensor([ids]), labels=torch.tensor([labels])).loss
    return {"loss": loss.item(), **greedy(model, tokenizer, prompt)}


def main(request: dict[str, Any]) -> dict[str, Any]:
    model = AutoModelForCausalLM.from_pretrained(request["folder"], dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(request["folder"])
    tokenizer.pad_token = tokenizer.eos_token
    batch = tokenizer(request["texts"], padding=True, return_tensors="pt")
    for name, weight in model.named_parameters():
        weight.requires_grad = re.search(request["watched"], name) is not None
    output = model(**batch, labels=batch.input_ids.masked_fill(batch.attention_mask == 0, IGNORED))
    output.loss.backward()

    ids = tokenizer(request["texts"]).input_ids
    with torch.no_grad():
        return {
            "ids": ids,
            "logits": output.logits[:1, : len(ids[0])],
            "loss": output.loss.item(),
            "gradients": {
                name: weight.grad[:ROWS] for name, weight in model.named_parameters() if weight.requires_grad
            },
            "greedy": greedy(model, tokenizer, ids[0]),
            "chat": converse(model, tokenizer, request["messages"]) if tokenizer.chat_template else None,
        }


serve(main)
