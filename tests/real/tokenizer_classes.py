"""The ids that AutoTokenizer gives, for tests/real/tokenizer-classes.test.js."""

from typing import Any

import transformers
from exchange import serve


def main(request: dict[str, Any]) -> list[list[list[int]]]:
    tokenizers = [transformers.AutoTokenizer.from_pretrained(folder) for folder in request["folders"]]
    return [tokenizer(request["texts"])["input_ids"] for tokenizer in tokenizers]


serve(main)
