"""The teacher-labelled examples that a student trains on."""

import random
from collections.abc import Iterator
from functools import partial
from itertools import batched
from typing import Any

import numpy as np
from datasets import Dataset

from ..core.records import Record, to_record
from ..data import filter_dataset, to_dataset
from ..training.augmentation import Augmenter, build_target_component, generate_out_of_scope
from ..training.corpus import iterate_texts
from ..training.sampling import MixtureComponent, MixtureDataset, Transform
from ..training.supervised import SupervisedRun
from .teacher import Teacher


def add_soft_targets(
    components: list[MixtureComponent], run: SupervisedRun, teacher: Teacher, synthetic_count: int | None
) -> list[MixtureComponent]:
    """Return `components` with the teacher's outputs, plus components of unlabelled and synthetic records."""
    labelled, out_of_scope, arguments = [], [], run.augmentation
    for component in components:
        if component.transform is generate_out_of_scope:
            out_of_scope.append(component)
        else:
            dataset = teacher.annotate_records(component.dataset)
            labelled.append(component._replace(dataset=dataset))
    if run.corpus.unlabelled is not None:
        dataset = teacher.annotate_records(run.corpus.unlabelled)
        labelled.append(build_target_component(dataset, len(dataset), arguments, arguments.slot_swap_rate))
    if arguments.augment and (records := _sample_synthetic_records(labelled, synthetic_count)):
        # An epoch uses half of them, because it also augments the real records.
        labelled.append(MixtureComponent(teacher.annotate_records(records), len(records) // 2, Augmenter()))
    wrapped = [item._replace(transform=partial(apply_transform, item.transform)) for item in labelled]
    return [*wrapped, *out_of_scope]


def apply_transform(transform: Transform, example: dict[str, Any], rng: random.Random) -> dict[str, Any]:
    """Transform a teacher-labelled example. Its word-level targets are dropped if its words move."""
    transformed, text = example | transform(example, rng), example["text"]
    new_text = transformed["text"]
    keeps_words = new_text == text or (new_text[:-1] == text and not new_text[-1].isalnum())
    return transformed if keeps_words else transformed | {"word_starts": []}


def _sample_synthetic_records(components: list[MixtureComponent], count: int | None) -> Dataset:
    """Return up to `count` augmented records that differ from the real ones and from each other."""
    # The seed is fixed, so that students of any seed share the teacher's cached outputs.
    dataset = MixtureDataset(components, seed=0)
    count = len(dataset) // 2 if count is None else count
    records = to_dataset(_generate_new_records(dataset, count))
    mask = np.zeros(len(records), bool)
    mask[:: max(1, len(records) // max(1, count))][:count] = True
    return filter_dataset(records, mask)


def _generate_new_records(dataset: MixtureDataset, min_count: int) -> Iterator[Record]:
    """Yield the examples with a new text from whole epochs, until there are `min_count` or few are new."""
    seen_texts = {text for component in dataset.components for text in iterate_texts(component.dataset)}
    target_count, epoch_size = len(seen_texts) + min_count, len(dataset)
    for epoch in range(4 * min_count // epoch_size + 2):
        if len(seen_texts) >= target_count:
            break
        for keys in batched(range(epoch * epoch_size, (epoch + 1) * epoch_size), 1000, strict=False):
            for example in dataset.__getitems__(keys):
                if example["text"] not in seen_texts:
                    seen_texts.add(example["text"])
                    yield to_record(example)
