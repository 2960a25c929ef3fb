"""The `Trainer` for a language model."""

import math
from collections.abc import Mapping, Sequence
from itertools import batched
from typing import Any

import numpy as np
import torch
from accelerate.utils import gather_object, send_to_device
from datasets import Dataset

from ..core.configuration_slu import SluConfig
from ..core.modeling_lm import PAD_ID
from ..core.text_encoding import TextEncoder
from ..integrations.trainer import BaseTrainer, Evaluation
from ..training.corpus import iterate_texts
from .data import BalancedSampler


class LanguageModelCollator:
    def __init__(self, tokenizer: Any) -> None:
        self.text_encoder = TextEncoder(tokenizer.backend_tokenizer, SluConfig.max_pieces, PAD_ID)

    def __call__(self, examples: Sequence[Mapping[str, Any]]) -> dict[str, torch.Tensor]:
        encoded = self.text_encoder.encode([example["text"] for example in examples])
        arrays = self.text_encoder.make_batch(encoded)
        batch = {name: torch.from_numpy(arrays[name]) for name in ("input_ids", "attention_mask")}
        return batch | {"language_ids": torch.tensor([example["language_id"] for example in examples])}


class LanguageModelTrainer(BaseTrainer):
    """Trains on a balanced mixture. `eval_dataset` has a `Dataset` per language, in the model's order."""

    def create_train_sampler(self) -> BalancedSampler:
        batch_size = self.args.train_batch_size * self.args.world_size
        return BalancedSampler(self.train_dataset, lambda: int(self.state.epoch or 0), batch_size)

    def score_datasets(self, datasets: Mapping[str, Dataset]) -> Evaluation:
        """Return each language's perplexity, and their geometric mean."""
        self.model.eval()
        losses = {name: self._compute_mean_loss(datasets[name], index) for index, name in enumerate(datasets)}
        return Evaluation(
            {"perplexity": math.exp(sum(losses.values()) / len(losses))},
            {name: {"perplexity": math.exp(loss)} for name, loss in losses.items()},
        )

    @torch.no_grad()
    def _compute_mean_loss(self, dataset: Dataset, language_id: int) -> float:
        shard = sorted(iterate_texts(dataset), key=len)[self.args.process_index :: self.args.world_size]
        totals = np.zeros(2)
        for texts in batched(shard, 64, strict=False):
            batch = self.data_collator([{"text": text, "language_id": language_id} for text in texts])
            token_count = batch["attention_mask"][:, 1:].sum().item()
            loss = self.model(**send_to_device(batch, self.args.device)).loss.item()
            totals += loss * token_count, token_count
        total_loss, total_token_count = np.sum(gather_object([totals]), axis=0)
        return float(total_loss / total_token_count)
