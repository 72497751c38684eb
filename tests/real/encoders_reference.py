"""The outputs and first gradients of Transformers' encoders, with a head that the caller gives."""

from typing import Any

import torch
import transformers
from exchange import serve
from PIL import Image
from torch.nn import functional
from transformers.core_model_loading import revert_weight_conversion


def gradients_of(
    model: transformers.PreTrainedModel, features: torch.Tensor, case: dict[str, Any]
) -> dict[str, torch.Tensor]:
    """Every `stride`-th value of the large ones, by the names that the hub's files have."""
    head = {name: weight.requires_grad_() for name, weight in case["head"].items()}
    logits = functional.linear(features, head["classifier.weight"], head["classifier.bias"])
    functional.cross_entropy(logits, torch.tensor(case["y"])).backward()
    body = {name: weight.grad for name, weight in model.named_parameters() if weight.grad is not None}
    gradients = revert_weight_conversion(model, body) | {name: weight.grad for name, weight in head.items()}
    return {name: each.flatten()[:: case["stride"] if each.numel() > 4096 else 1] for name, each in gradients.items()}


def classify(model: transformers.PreTrainedModel, inputs: Any, case: dict[str, Any]) -> dict[str, Any]:
    seen: list[torch.Tensor] = []
    model.classifier.register_forward_pre_hook(lambda _, arguments: seen.append(arguments[0]))
    logits = model(**inputs).logits
    return {"logits": logits, "features": seen[0], "gradients": gradients_of(model, seen[0], case)}


def tokenize(case: dict[str, Any]) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(case["folder"])
    options = {"padding": True, "truncation": True, "max_length": case["maxLength"], "return_tensors": "pt"}
    return tokenizer(case["inputs"], **options)


def sentences(case: dict[str, Any]) -> dict[str, Any]:
    model = transformers.AutoModel.from_pretrained(case["folder"])
    inputs = tokenize(case)
    mask = inputs["attention_mask"][..., None]
    features = functional.normalize((model(**inputs).last_hidden_state * mask).sum(1) / mask.sum(1))
    return {"features": features, "gradients": gradients_of(model, features, case)}


def texts(case: dict[str, Any]) -> dict[str, Any]:
    model = transformers.AutoModelForSequenceClassification.from_pretrained(case["folder"])
    inputs = tokenize(case)
    return classify(model, {name: inputs[name] for name in ("input_ids", "attention_mask")}, case)


def photos(case: dict[str, Any]) -> dict[str, Any]:
    model = transformers.AutoModelForImageClassification.from_pretrained(case["folder"])
    processor = transformers.AutoImageProcessor.from_pretrained(case["folder"], backend="pil")
    images = [Image.fromarray(pixels.numpy()) for pixels in case["inputs"]]
    return classify(model, processor(images, return_tensors="pt"), case)


def main(cases: list[dict[str, Any]]) -> list[dict[str, Any]]:
    kinds = {"sentences": sentences, "texts": texts, "photos": photos}
    return [kinds[case["kind"]](case) for case in cases]


serve(main)
