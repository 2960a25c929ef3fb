"""The texts that a language model trains on, in batches that hold each language equally."""

import random
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np
from datasets import Dataset

from ..core.errors import InputError
from ..data import DataReader
from ..reporting.redaction import redact_name
from ..training.arguments import RunArguments
from ..training.corpus import CorpusReader, make_unique_name, split_holdout
from ..training.sampling import MixtureComponent, MixtureDataset, MixtureSampler

_HOLDOUT_FRACTION, _MAX_HOLDOUT_SIZE = 0.05, 2000


def load_languages(
    arguments: RunArguments, reader: CorpusReader
) -> tuple[dict[str, Dataset], dict[str, Dataset]]:
    """Return the train texts and the validation texts, each by language name.

    Validation texts come from `eval_data`, else from the source's validation split, else are held out.
    """
    if len(arguments.eval_data) not in (0, len(arguments.train_data)):
        raise InputError(
            f"`eval_data` needs one DATA for each of the {len(arguments.train_data)} in `train_data`, "
            f"and has {len(arguments.eval_data)}"
        )
    train_sets: dict[str, Dataset] = {}
    validation_sets = {}
    for train_source, eval_source in zip_longest(arguments.train_data, arguments.eval_data):
        source = DataReader(train_source, reader.options)
        split = source.choose_split(arguments.split, "train")
        train = reader.read_split(source, split, "train", labelled=False)
        name = make_unique_name(train[0]["locale"] or redact_name(source.name), train_sets)
        if eval_source is not None or source.has_separate_validation(split):
            source = source if eval_source is None else DataReader(eval_source, reader.options)
            split = source.choose_split(None, "validation")
            validation = reader.read_split(source, split, "validation", labelled=False)
        else:
            holdout_size = min(_MAX_HOLDOUT_SIZE, max(1, round(_HOLDOUT_FRACTION * len(train))))
            train, validation = split_holdout(train, holdout_size)
            if not len(validation):
                raise InputError(
                    f"{source.name} has too few distinct texts to hold any out: provide `eval_data`"
                )
        train_sets[name], validation_sets[name] = train, validation
    return train_sets, validation_sets


def _set_language(language_id: int, record: Mapping[str, Any], rng: random.Random) -> dict[str, Any]:
    return {"text": record["text"], "language_id": language_id}


def build_balanced_mixture(datasets: Sequence[Dataset], seed: int) -> MixtureDataset:
    """Return a mixture whose epoch covers the largest language once, and repeats the others to match."""
    size = max(map(len, datasets))
    components = [
        MixtureComponent(texts, size, partial(_set_language, i)) for i, texts in enumerate(datasets)
    ]
    return MixtureDataset(components, seed)


class BalancedSampler(MixtureSampler):
    """Interleaves the languages of a balanced mixture, so that each batch holds them equally."""

    def group_keys(self, keys: np.ndarray, batch_size: int, rng: np.random.Generator) -> np.ndarray:
        keys_by_language = rng.permuted(keys.reshape(len(self.dataset.components), -1), axis=1)
        sorted_keys = [self.dataset.sort_by_length(row, batch_size) for row in keys_by_language]
        return np.column_stack(sorted_keys).ravel()
