"""A teacher's outputs, computed once and cached on disk."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import batched
from typing import Any

import pyarrow as pa
import torch
from datasets import Dataset
from torch import Tensor

from ..core.errors import InputError
from ..core.heads import append_none_logit
from ..core.predictor import batch_by_length
from ..core.version import __version__
from ..data import get_record_features
from ..file_utils import get_cache_directory, write_atomically
from ..loading import load_model, move_to_accelerator, read_config, resolve_trained_model_directory
from ..training.corpus import iterate_records

logger = logging.getLogger(__name__)

_TOP_TAG_COUNT = 3
_CHUNK_SIZE = 2048
_LABEL_KEYS = ("intents", "domains", "slot_labels", "domains_of_intent", "possessive_labels")
_INHERITED_CONFIG_KEYS = (*_LABEL_KEYS, "labelled_languages", "track")
_SOFT_TARGET_COLUMNS = [
    ("intent_logits", pa.list_(pa.float32())),  # with the "none" class last
    ("domain_logits", pa.list_(pa.float32())),
    ("word_starts", pa.list_(pa.int32())),
    ("word_tags", pa.list_(pa.list_(pa.int32()))),  # the most probable tags of each word
    ("word_tag_scores", pa.list_(pa.list_(pa.float32()))),
]


class Teacher:
    """The trained model in `name_or_path`. It is loaded only if an output is not in the cache."""

    def __init__(self, name_or_path: str) -> None:
        self.directory = resolve_trained_model_directory(name_or_path)
        self.config = read_config(self.directory)
        digest = hashlib.sha256(__version__.encode())
        for pattern in ("config.json", "*.safetensors", "tokenizer.json"):
            for path in sorted(self.directory.glob(pattern)):
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha1").digest())
        self.digest = digest.hexdigest()

    def check_labels(self, labels: Mapping[str, Any]) -> None:
        """Raise if `labels`, from `label_config`, has an intent or a slot label that the teacher lacks."""
        for key in ("intents", "slot_labels"):
            if unknown := ", ".join(sorted(set(labels[key]) - set(self.config[key]))):
                raise InputError(f"the teacher does not know these {key.replace('_', ' ')}: {unknown}")

    def get_labels(self) -> dict[str, Any]:
        """Return the config values that a student inherits."""
        return {key: value for key, value in self.config.items() if key in _INHERITED_CONFIG_KEYS}

    def annotate_records(self, records: Dataset) -> Dataset:
        """Return `records` with soft targets. Records without an intent also get the teacher's labels."""
        digest = hashlib.sha256(self.digest.encode())
        for record in iterate_records(records):
            digest.update(repr(record).encode())
        path = get_cache_directory("teacher_outputs") / f"{digest.hexdigest()}.arrow"
        if not path.exists():
            schema, done_count = pa.schema([*get_record_features().arrow_schema, *_SOFT_TARGET_COLUMNS]), 0
            with write_atomically(path) as temp_path, pa.ipc.new_stream(str(temp_path), schema) as writer:
                for chunk in batched(iterate_records(records), _CHUNK_SIZE, strict=False):
                    writer.write_table(pa.Table.from_pylist(self._compute_outputs(chunk), schema))
                    done_count += len(chunk)
                    logger.info("The teacher has labelled %d of %d records.", done_count, len(records))
        return Dataset.from_file(str(path))

    @cached_property
    def _model_and_predictor(self) -> tuple[Any, Any]:
        model, tokenizer = load_model(self.directory)
        return model, move_to_accelerator(model).create_predictor(tokenizer)

    @torch.inference_mode()
    def _compute_outputs(self, records: Sequence[Any]) -> list[dict[str, Any]]:
        model, predictor = self._model_and_predictor
        config, crf, outputs = model.config, model.heads.crf, list(map(dict, records))
        encoded = predictor.text_encoder.encode([record["text"] for record in records])
        for indices in batch_by_length(encoded, predictor.batch_tokens):
            logits = model.compute_logits(predictor.text_encoder.make_batch([encoded[i] for i in indices]))
            best_tags, best_scores = map(Tensor.tolist, crf.decode_with_scores(logits.slot, logits.word_mask))
            marginals = crf.compute_marginals(logits.slot, logits.word_mask)
            scores, tags = marginals.topk(min(_TOP_TAG_COUNT, config.num_tags))
            intent_logits, domain_logits = append_none_logit(logits.intent), append_none_logit(logits.domain)
            for row, index in enumerate(indices):
                output, text = outputs[index], encoded[index]
                word_count = len(text.first_pieces)
                if output["intent"] is None:
                    # If the "none" class has the highest logit, the intent has only a soft target.
                    output["intent"] = [*config.intents, None][int(intent_logits[row].argmax())]
                    output["slots"] = predictor.decode_slots(text, best_tags[row], best_scores[row])
                output.update(
                    intent_logits=intent_logits[row].tolist(),
                    domain_logits=domain_logits[row].tolist(),
                    word_starts=list(map(text.get_word_start, range(word_count))),
                    word_tags=tags[row, :word_count].tolist(),
                    word_tag_scores=scores[row, :word_count].tolist(),
                )
        return outputs
