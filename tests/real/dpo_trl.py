"""The losses of TRL's first steps of DPO, from a given adapter."""

from typing import Any

import datasets
import peft
import torch
import trl
from exchange import serve
from transformers import AutoModelForCausalLM, AutoTokenizer


def main(request: dict[str, Any]) -> list[float]:
    tokenizer = AutoTokenizer.from_pretrained(request["folder"])

    def rendered(pair: dict[str, str]) -> dict[str, str]:
        """Given messages, TRL would also learn the newline after a reply's end token."""
        asked = [{"role": "user", "content": pair["prompt"]}]
        return {**pair, "prompt": tokenizer.apply_chat_template(asked, add_generation_prompt=True, tokenize=False)}

    base = AutoModelForCausalLM.from_pretrained(request["folder"], dtype=torch.float32)
    settings = trl.DPOConfig(
        output_dir=request["adapter"],
        beta=request["beta"],
        learning_rate=request["learningRate"],
        lr_scheduler_type="constant",
        per_device_train_batch_size=2,
        train_sampling_strategy="sequential",
        num_train_epochs=1,
        logging_steps=1,
        bf16=False,
        use_cpu=True,
        gradient_checkpointing=False,
        save_strategy="no",
        report_to="none",
    )
    trainer = trl.DPOTrainer(
        peft.PeftModel.from_pretrained(base, request["adapter"], is_trainable=True),
        args=settings,
        train_dataset=datasets.Dataset.from_list([rendered(pair) for pair in request["pairs"]]),
        processing_class=tokenizer,
    )
    trainer.train()
    return [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]


serve(main)
