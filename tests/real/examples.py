"""Runs blocks of the manual, and calls what they define."""

from typing import Any

import peft
import torch
from exchange import serve
from transformers import BertConfig, BertForSequenceClassification


def tiny_classifier(labels: int) -> BertForSequenceClassification:
    sizes = {"vocab_size": 8, "hidden_size": 12, "intermediate_size": 12, "num_hidden_layers": 1}
    return BertForSequenceClassification(BertConfig(**sizes, num_labels=labels))


def main(request: dict[str, Any]) -> list[int]:
    defined: dict[str, Any] = {}
    for block in request["blocks"]:
        exec(block, defined)  # noqa: S102
    defined["export"](torch.nn.Linear(2, 2).eval(), torch.ones(2, 2), f"{request['base']}/model.onnx")
    tiny_classifier(2).save_pretrained(request["base"])
    peft.get_peft_model(tiny_classifier(3), peft.LoraConfig(task_type="SEQ_CLS")).save_pretrained(request["adapter"])
    model = defined["load_classifier"](request["base"], request["adapter"], 3)
    return list(model(input_ids=torch.tensor([[1, 2]])).logits.shape)


serve(main)
