"""Makes models and adapters with Transformers and PEFT, and loads those that were exported."""

from typing import Any

import peft
import timm
import torch
import transformers
from exchange import serve


def load(case: dict[str, Any], folder: str, labels: int | None = None) -> torch.nn.Module:
    """With `labels` the model gets a new head, as it must for an adapter that brings one."""
    if case["kind"] == "timm":
        return timm.create_model(f"local-dir:{folder}", pretrained=True, **({"num_classes": labels} if labels else {}))
    head = {"num_labels": labels, "ignore_mismatched_sizes": True} if labels else {}
    return getattr(transformers, case["kind"]).from_pretrained(folder, **head)


def logits_of(case: dict[str, Any], model: Any) -> torch.Tensor:
    x = case["x"].permute(0, 3, 1, 2) if case["x"].is_floating_point() else case["x"].long()
    with torch.no_grad():
        if case["kind"] == "timm":
            return model.eval()(x)
        if case.get("isPooled"):
            rows = model.eval().bert(x).last_hidden_state
            return model.classifier(torch.nn.functional.normalize(rows.mean(1)))
        return model.eval()(x).logits


def make(case: dict[str, Any]) -> torch.Tensor:
    torch.manual_seed(1)
    if "config" in case:
        config = transformers.AutoConfig.for_model(**case["config"], initializer_range=0.2)
        model = getattr(transformers, case["kind"]).from_config(config)
        for weight in model.parameters():
            weight.data += 0.1 * torch.randn_like(weight)  # so that no bias is zero
        model.save_pretrained(case["base"])
    model = peft.get_peft_model(load(case, case["base"]), peft.LoraConfig(**case["lora"]))
    for weight in model.parameters():
        if weight.requires_grad:
            weight.data += 0.02 * torch.randn_like(weight)
    model.save_pretrained(case["theirs"])
    return logits_of(case, model)


def check(case: dict[str, Any]) -> dict[str, torch.Tensor]:
    adapted = peft.PeftModel.from_pretrained(load(case, case["base"], case.get("labels")), case["adapter"])
    return {"adapted": logits_of(case, adapted), "whole": logits_of(case, load(case, case["whole"]))}


serve(lambda request: [{"make": make, "check": check}[request["step"]](case) for case in request["cases"]])
