"""Makes small random decoders with Transformers, with their families' tokenizers, and says what they give."""

import json
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from exchange import serve
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

SPECIAL = ["<unk>", "<s>", "</s>", "<turn>"]
WORDS = 640
TEMPLATE = (
    "{% for m in messages %}{{ '<turn>' + m.role + '\n' + m.content + '</s>' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<turn>assistant\n' }}{% endif %}"
)
PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|DIGITS| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def byte_pairs(splitting: str, text: str) -> Tokenizer:
    def by_pattern(digits: str) -> list[Any]:
        split = pre_tokenizers.Split(Regex(PATTERN.replace("DIGITS", digits)), "isolated")
        return [split, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)]

    plain = pre_tokenizers.ByteLevel(add_prefix_space=False)
    steps = {
        "gpt-2": [plain],
        "smollm": [pre_tokenizers.Digits(individual_digits=True), plain],
        "qwen2": by_pattern(r"\p{N}"),
        "llama-bpe": by_pattern(r"\p{N}{1,3}"),
    }
    tokenizer = Tokenizer(models.BPE(ignore_merges=splitting == "llama-bpe"))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps[splitting])
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=WORDS, special_tokens=SPECIAL, initial_alphabet=alphabet)
    tokenizer.train_from_iterator([text], trainer)
    return tokenizer


def sentence_pieces(adds_space: bool, text: str) -> Tokenizer:
    """As in a converted SentencePiece model, any two pieces that make a third are a merge."""
    learner = Tokenizer(models.BPE())
    learner.pre_tokenizer = pre_tokenizers.Metaspace()
    learner.train_from_iterator([text], trainers.BpeTrainer(vocab_size=WORDS - 256 - len(SPECIAL)))
    pieces = list(json.loads(learner.to_str())["model"]["vocab"])
    vocab = {token: id for id, token in enumerate([*SPECIAL, *(f"<0x{byte:02X}>" for byte in range(256)), *pieces])}
    splits = [(piece[:cut], piece[cut:]) for piece in pieces for cut in range(1, len(piece))]
    merges = [pair for pair in splits if pair[0] in vocab and pair[1] in vocab]
    tokenizer = Tokenizer(models.BPE(vocab, merges, unk_token="<unk>", byte_fallback=True, fuse_unk=True))
    spaces = [normalizers.Replace(" ", "▁")]
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), *spaces] if adds_space else spaces)
    strip = [decoders.Strip(" ", 1, 0)] if adds_space else []
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), *strip]
    )
    tokenizer.add_special_tokens(SPECIAL)
    return tokenizer


def save_tokenizer(case: dict[str, Any], text: str) -> Tokenizer:
    kind = case["tokenizer"]
    tokenizer = sentence_pieces(kind == "llama-2", text) if kind in ("llama-2", "gemma") else byte_pairs(kind, text)
    if kind in ("llama-2", "gemma", "llama-bpe"):
        tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    tokenizer.save(f"{case['folder']}/tokenizer.json")
    config = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "chat_template": TEMPLATE}
    config["tokenizer_class"] = {"gemma": "GemmaTokenizer"}.get(kind, "PreTrainedTokenizerFast")
    Path(case["folder"], "tokenizer_config.json").write_text(json.dumps(config))
    return tokenizer


def make(case: dict[str, Any], request: dict[str, Any]) -> dict[str, Any]:
    torch.manual_seed(1)
    tokenizer = save_tokenizer(case, request["text"])
    config = transformers.AutoConfig.for_model(**case["config"], bos_token_id=1, eos_token_id=2, pad_token_id=None)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    for weight in model.parameters():
        weight.data += (0.1 if weight.dim() == 1 else 0.5 / weight.shape[1] ** 0.5) * torch.randn_like(weight)
    model.save_pretrained(case["folder"])

    model = peft.get_peft_model(model, peft.LoraConfig(r=4, lora_alpha=8, target_modules="all-linear")).eval()
    adapter = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    for weight in adapter.values():
        weight.data += 0.05 * torch.randn_like(weight)
    model.save_pretrained(case["adapter"])
    ids = torch.tensor([tokenizer.encode(request["sample"]).ids])
    output = model(ids, labels=ids)
    output.loss.backward()
    return {
        "ids": ids[0].tolist(),
        "logits": output.logits,
        "loss": output.loss.item(),
        "gradients": {
            name.removeprefix("base_model.model.").replace(".default", ""): weight.grad
            for name, weight in adapter.items()
        },
    }


serve(lambda request: [make(case, request) for case in request["cases"]])
