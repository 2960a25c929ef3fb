"""Training on a teacher's soft targets in addition to the hard labels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..core.heads import append_none_logit
from ..core.text_encoding import EncodedText
from ..training.trainer import SluCollator, SupervisedTrainer

_TEMPERATURE = 2.0


class StudentCollator(SluCollator):
    """Adds `soft_intents`, `soft_domains` and `soft_tags`. A missing target is all zeros and adds no loss."""

    def build_batch(
        self, records: Sequence[Mapping[str, Any]], encoded: Sequence[EncodedText]
    ) -> dict[str, Tensor]:
        batch = super().build_batch(records, encoded)
        tags = np.zeros((*batch["first_pieces"].shape, 1 + 2 * len(self.slot_ids)), dtype=np.float32)
        for row, (record, text) in enumerate(zip(records, encoded, strict=True)):
            teacher_indices = {start: index for index, start in enumerate(record.get("word_starts", ()))}
            for word_index in range(len(text.first_pieces) if teacher_indices else 0):
                if (index := teacher_indices.get(text.get_word_start(word_index))) is not None:
                    tags[row, word_index, record["word_tags"][index]] = record["word_tag_scores"][index]
        batch["soft_tags"] = torch.from_numpy(tags)
        for name, ids in (("intent", self.intent_ids), ("domain", self.domain_ids)):
            missing = [-np.inf] * (len(ids) + 1)
            logits = np.array([record.get(f"{name}_logits", missing) for record in records], np.float32)
            batch[f"soft_{name}s"] = (torch.from_numpy(logits) / _TEMPERATURE).softmax(1).nan_to_num()
        return batch


def _compute_soft_loss(logits: Tensor, targets: Tensor) -> Tensor:
    log_probabilities = (append_none_logit(logits) / _TEMPERATURE).log_softmax(1)
    return _TEMPERATURE**2 * functional.kl_div(log_probabilities, targets, reduction="sum")


class StudentTrainer(SupervisedTrainer):
    collator_class = StudentCollator

    def compute_loss(
        self, model: Any, inputs: dict[str, Tensor], return_outputs: bool = False, **kwargs: Any
    ) -> Any:
        intents, domains, tags = (inputs.pop(f"soft_{name}") for name in ("intents", "domains", "tags"))
        output = model(**inputs)
        soft_loss = (
            _compute_soft_loss(output.intent_logits, intents)
            + self.model.config.domain_loss_weight * _compute_soft_loss(output.domain_logits, domains)
            + functional.kl_div(output.slot_logits.log_softmax(2), tags, reduction="sum")
        )
        loss = output.loss + soft_loss / len(intents)
        return (loss, output) if return_outputs else loss
