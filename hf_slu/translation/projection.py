"""Label projection: a trained model locates a source record's slots in its translation."""

import logging
from collections.abc import Iterable, Sequence
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional
from tqdm.auto import tqdm

from ..core.errors import InputError
from ..core.predictor import batch_by_length
from ..core.records import Record, Slot, make_slot
from ..core.text_encoding import OUTSIDE, EncodedText
from ..loading import load_model, move_to_accelerator
from .pair_check import find_best_offsets, find_shifted_pairs
from .span_search import score_spans, search_spans

logger = logging.getLogger(__name__)

# Training omits a record whose score is below this. On dev, such projections are mostly wrong.
MIN_SCORE = 0.5

_CHUNK_SIZE = 1024
_MIN_PROBABILITY = 1e-20
_ALIGNMENT_TEMPERATURE = 0.05
_MIN_ALIGNMENT_MASS = 1e-4
_MAX_UNKNOWN_FRACTION = 0.5


class ProjectedRecord(Record):
    """A translation with its source's labels. `score` is the confidence in its slots, from 0 to 1."""

    score: float


class _Features(NamedTuple):
    encoded: EncodedText
    word_states: np.ndarray  # (word_count, hidden_size); unit vectors
    log_odds: np.ndarray  # (word_count, tag_count); each tag's log marginal minus that of O


class LabelProjector:
    """Projects labels with a trained model that reads both the source and the target language.

    Args:
        model: A trained torch model. It is put in eval mode.
        tokenizer: Its tokenizer.
    """

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.predictor = model, model.create_predictor(tokenizer)
        self._unknown_id = tokenizer.unk_token_id
        self._label_ids = {label: index for index, label in enumerate(model.config.slot_labels)}

    @classmethod
    def from_pretrained(cls, model: str | Path) -> LabelProjector:
        """Load the model in a directory or on the Hub."""
        torch_model, tokenizer = load_model(model)
        return cls(move_to_accelerator(torch_model), tokenizer)

    def project_corpus(
        self, records: Iterable[Record], translations: Sequence[str], locale: str | None
    ) -> list[ProjectedRecord]:
        """Project each translated record, and check that the two sequences are aligned.

        Args:
            records: The labelled source records.
            translations: One text for each record. A record whose text is empty is skipped.
            locale: The locale of the results.

        Returns:
            The projected records in order. Those in a range of shifted pairs have a score of 0.
        """
        row_numbers = [number for number, text in enumerate(translations, 1) if text]
        if untranslated_count := len(translations) - len(row_numbers):
            logger.info("%d of %d records have no translation.", untranslated_count, len(translations))
        self._check_vocabulary([text for text in translations if text][:_CHUNK_SIZE])
        pairs = (pair for pair in zip(records, translations, strict=True) if pair[1])
        projected, offsets = [], []
        with tqdm(desc="Projecting labels", total=len(row_numbers), unit="record") as progress:
            for chunk in batched(pairs, _CHUNK_SIZE, strict=False):
                chunk_records, chunk_offsets = self.project_pairs(chunk, locale)
                projected += chunk_records
                offsets += chunk_offsets
                progress.update(len(chunk))
        for index in find_shifted_pairs(offsets, row_numbers):
            projected[index]["score"] = 0.0
        return projected

    def project_pairs(
        self, pairs: Sequence[tuple[Record, str]], locale: str | None
    ) -> tuple[list[ProjectedRecord], list[int]]:
        """Return the projection of each (source record, translation) pair, and `find_best_offsets`."""
        labels = {slot["label"] for record, _ in pairs for slot in record["slots"]}
        if unknown := ", ".join(sorted(labels - self._label_ids.keys())):
            raise InputError(f"the model that projects labels does not know these slot labels: {unknown}")
        sources = self._compute_features([record["text"] for record, _ in pairs])
        targets = self._compute_features([text for _, text in pairs])
        projected: list[ProjectedRecord] = []
        for (record, text), source, target in zip(pairs, sources, targets, strict=True):
            slots, score = self._project_slots(record["slots"], source, target)
            projected.append({**record, "locale": locale, "text": text, "slots": slots, "score": score})
        sentence_states = [
            np.stack([item.word_states.sum(0) for item in side]) for side in (sources, targets)
        ]
        return projected, find_best_offsets(*sentence_states)

    def _check_vocabulary(self, texts: Sequence[str]) -> None:
        encoded = self.predictor.text_encoder.encode(texts)
        unknown_count = sum(text.input_ids.count(self._unknown_id) for text in encoded)
        word_count = sum(len(text.spans) for text in encoded)
        if unknown_count > _MAX_UNKNOWN_FRACTION * word_count:
            raise InputError(
                f"the model that projects labels cannot read the translations: a sample of {word_count:,} "
                f"words has {unknown_count:,} unknown tokens. Use a model with a multilingual encoder"
            )

    @torch.inference_mode()
    def _compute_features(self, texts: Sequence[str]) -> list[_Features]:
        text_encoder, heads = self.predictor.text_encoder, self.model.heads
        encoded, features = text_encoder.encode(texts), {}
        for indices in batch_by_length(encoded, self.predictor.batch_tokens):
            output = self.model.encode_batch(text_encoder.make_batch([encoded[index] for index in indices]))
            logits = heads(*output)
            marginals = heads.crf.compute_marginals(logits.slot, logits.word_mask)
            log_marginals = marginals.clamp(min=_MIN_PROBABILITY).log().cpu().numpy()
            states = functional.normalize(output.states.float(), dim=2).cpu().numpy()
            if output.first_pieces is not None:
                states = np.take_along_axis(states, output.first_pieces.cpu().numpy()[:, :, None], axis=1)
            for row, index in enumerate(indices):
                word_count = len(encoded[index].spans)
                word_states, scores = states[row, :word_count], log_marginals[row, :word_count]
                features[index] = _Features(encoded[index], word_states, scores - scores[:, [OUTSIDE]])
        return [features[index] for index in range(len(texts))]

    def _project_slots(
        self, slots: list[Slot], source: _Features, target: _Features
    ) -> tuple[list[Slot], float]:
        if not (source.encoded.spans and target.encoded.spans):
            return [], 0.0
        # (target word, source word): a distribution over the source words that each target word translates.
        alignment = np.exp(target.word_states @ source.word_states.T / _ALIGNMENT_TEMPERATURE)
        alignment /= alignment.sum(1, keepdims=True)
        label_ids, span_scores = [self._label_ids[slot["label"]] for slot in slots], []
        for slot, label_id in zip(slots, label_ids, strict=True):
            in_slot = [start < slot["end"] and slot["start"] < end for start, end in source.encoded.spans]
            mass = alignment[:, in_slot].sum(1).clip(_MIN_ALIGNMENT_MASS, 1 - _MIN_ALIGNMENT_MASS)
            alignment_odds = np.log(mass / (1 - mass))
            begin, inside = target.log_odds[:, 2 * label_id + 1], target.log_odds[:, 2 * label_id + 2]
            span_scores.append(score_spans(begin + alignment_odds, inside + alignment_odds))
        spans, score = search_spans(label_ids, span_scores)
        tags = [OUTSIDE] * len(target.log_odds)
        for start, end, label_id in spans:
            tags[start:end] = [2 * label_id + 1, *[2 * label_id + 2] * (end - start - 1)]
        decoded = self.predictor.decode_slots(target.encoded, tags, [score] * len(tags))
        text = target.encoded.text
        return [make_slot(text, slot["label"], slot["start"], slot["end"]) for slot in decoded], round(
            score, 4
        )
