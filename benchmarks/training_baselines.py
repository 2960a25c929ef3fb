"""The standard training loops that `transformer_speed.py` compares hf-slu with."""

import tempfile
import time
from collections.abc import Callable
from typing import Any

import torch
import transformers
from torch.nn import functional
from torchcrf import CRF


class JointBaseline(torch.nn.Module):
    """JointBERT's design: linear heads on every token, pytorch-crf, and all weights trained."""

    def __init__(self, encoder: str, intents: int, tags: int) -> None:
        super().__init__()
        self.encoder = transformers.AutoModel.from_pretrained(encoder)
        hidden_size = self.encoder.config.hidden_size
        self.intent, self.slot = torch.nn.Linear(hidden_size, intents), torch.nn.Linear(hidden_size, tags)
        self.crf = CRF(tags, batch_first=True)

    def forward(self, input_ids: Any, attention_mask: Any, intents: Any, tags: Any) -> dict[str, Any]:
        output = self.encoder(input_ids, attention_mask=attention_mask)
        likelihood = self.crf(self.slot(output.last_hidden_state), tags, attention_mask.bool(), "mean")
        return {"loss": functional.cross_entropy(self.intent(output.pooler_output), intents) - likelihood}


def build_baseline_collator(encoder: str, **padding: Any) -> Callable[[list[str]], dict[str, Any]]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)

    def collate_batch(texts: list[str]) -> dict[str, Any]:
        batch = tokenizer(texts, return_tensors="pt", return_token_type_ids=False, **padding)
        # Label values do not affect the timing.
        return {
            **batch,
            "intents": torch.zeros(len(texts)).long(),
            "tags": torch.zeros_like(batch["input_ids"]),
        }

    return collate_batch


def measure_jointbert_throughput(model: JointBaseline, encoder: str, texts: list[str], steps: int) -> float:
    collate_batch = build_baseline_collator(encoder, padding="max_length", max_length=50, truncation=True)
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=5e-5)
    step_end_times = []
    for step in range(steps + 1):
        model(**collate_batch(texts[32 * step : 32 * (step + 1)]))["loss"].backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        model.zero_grad()
        step_end_times.append(time.perf_counter())
    return 32 * steps / (step_end_times[-1] - step_end_times[0])


def measure_trainer_throughput(model: JointBaseline, encoder: str, texts: list[str], steps: int) -> float:
    step_end_times = []

    class StepTimer(transformers.TrainerCallback):
        def on_step_end(self, *args: Any, **kwargs: Any) -> None:
            step_end_times.append(time.perf_counter())

    with tempfile.TemporaryDirectory() as directory:
        arguments = transformers.TrainingArguments(
            directory,
            max_steps=steps + 1,
            per_device_train_batch_size=32,
            save_strategy="no",
            remove_unused_columns=False,
            use_cpu=True,
        )
        collator = build_baseline_collator(encoder, padding=True)
        trainer = transformers.Trainer(
            model, arguments, collator, train_dataset=texts, callbacks=[StepTimer()]
        )
        trainer.remove_callback(transformers.ProgressCallback)
        trainer.train()
    return 32 * steps / (step_end_times[-1] - step_end_times[0])
