"""Fine-tunes a small model with TRL on a file from `export_runs`, and checks what it trains on.

    python manage.py evals
    python manage.py export_runs runs.jsonl --report REPORT.json
    python benchmarks/fine_tune.py runs.jsonl

It needs `pip install trl`, and nothing of Counterfoil. It fails unless the tokens that the
trainer learns are exactly those of the messages that have a 1 in `loss_mask`.
"""

import argparse
import json
import sys
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import Any

from datasets import Dataset
from transformers import AutoTokenizer
from trl import SFTConfig, SFTTrainer

IGNORED = -100
# SmolLM2's own template drops tool calls. This one has the same special tokens, and keeps them.
TEMPLATE = files("trl") / "chat_templates/qwen3_instruct_2507_training.jinja"
OPENING = "<|im_start|>assistant\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=5)
    options = parser.parse_args()
    with options.export.open(encoding="utf-8") as file:
        runs = [json.loads(line) for line in file]
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    tokenizer.chat_template = TEMPLATE.read_text()

    with tempfile.TemporaryDirectory() as folder:
        trainer = SFTTrainer(
            options.model,
            SFTConfig(
                folder,
                assistant_only_loss=True,
                completion_only_loss=True,
                max_length=None,
                max_steps=options.steps,
                per_device_train_batch_size=1,
                learning_rate=1e-4,
                logging_steps=1,
                save_strategy="no",
                use_cpu=True,
                bf16=False,
            ),
            train_dataset=Dataset.from_list(
                list(map(as_completion, runs)), on_mixed_types="use_json"
            ),
            processing_class=tokenizer,
        )
        learned = total = 0
        for run, row in zip(runs, trainer.train_dataset, strict=True):
            labels = trainer.data_collator([row])["labels"][0].tolist()
            if labels != our_labels(run, tokenizer):
                sys.exit(f"The trainer's loss mask differs from ours in run {run['id']}.")
            learned += sum(label != IGNORED for label in labels)
            total += len(labels)
        print(
            f"The masks are equal in {len(runs)} runs: {learned:,} of {total:,} tokens are learned."
        )
        trainer.train()
    losses = [f"{entry['loss']:.2f}" for entry in trainer.state.log_history if "loss" in entry]
    print("The loss at each step:", ", ".join(losses))


def as_completion(run: dict[str, Any]) -> dict[str, Any]:
    """Puts the earlier replies of a conversation in the prompt, where they are not learned."""
    first = run["loss_mask"].index(1)
    return {
        "prompt": run["messages"][:first],
        "completion": run["messages"][first:],
        "tools": json.dumps(run["tools"]),
    }


def our_labels(run: dict[str, Any], tokenizer: Any) -> list[int]:
    """The labels that `loss_mask` asks for, found without the template's generation markers."""

    def text(count: int | None) -> str:
        messages = run["messages"][:count]
        return tokenizer.apply_chat_template(messages, tools=run["tools"], tokenize=False)

    spans = [
        range(len(text(position)) + len(OPENING), len(text(position + 1)))
        for position, is_learned in enumerate(run["loss_mask"])
        if is_learned
    ]
    tokens = tokenizer(text(None), add_special_tokens=False, return_offsets_mapping=True)
    return [
        token if any(end - 1 in span for span in spans) else IGNORED
        for token, (_, end) in zip(tokens["input_ids"], tokens["offset_mapping"], strict=True)
    ]


if __name__ == "__main__":
    main()
