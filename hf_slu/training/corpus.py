"""The records of a training run by role, and the labels that they contain."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset, concatenate_datasets

from ..core.errors import InputError
from ..core.possessives import skip_possessive, strip_possessive
from ..core.records import Record
from ..core.text_encoding import TextEncoder, has_boundary_inside_word
from ..data import (
    DataOptions,
    DataReader,
    SlotDefinitions,
    Source,
    filter_dataset,
    find_multi_domain_intents,
    find_similar_labels,
    get_corpus_credit,
    merge_slot_values,
    read_slot_definitions,
    read_slot_values,
    to_dataset,
)
from ..reporting.cards import DataSource
from ..transforms.lexicon.language_detection import detect_language
from .arguments import DataArguments
from .holdout import find_trained_groups, format_bucket_bitmap, hash_groups, hash_texts, select_holdout

logger = logging.getLogger(__name__)

TRAIN_ROWS = "train rows"  # the name of the validation set if no records are held out
_ROW_INDEX = "row_index"
_MAX_HOLDOUT_SIZE = 5000
# Up to this many train records, the held-out ones are trained on in a last stage.
_MAX_SIZE_FOR_REFIT = 3000
# A continued run holds out up to half of the new texts, until the trained ones fill most hash buckets.
_MAX_CONTINUED_SIZE_FOR_REFIT = 20_000


def iterate_records(dataset: Dataset) -> Iterator[Record]:
    for table in dataset.with_format("arrow").iter(batch_size=4096):
        yield from table.to_pylist()


def iterate_texts(dataset: Dataset) -> Iterator[str]:
    return (record["text"] for record in iterate_records(dataset.select_columns("text")))


def get_column(dataset: Dataset, name: str) -> pa.ChunkedArray:
    return dataset.with_format("arrow").select_columns(name)[:][name]


def sample_dataset(dataset: Dataset, row_count: int) -> Dataset:
    """Return at most `row_count` rows, the same for every seed. A smaller sample is a subset of a larger."""
    if len(dataset) <= row_count:
        return dataset
    return filter_dataset(dataset, np.random.default_rng(0).permutation(len(dataset)).argsort() < row_count)


def split_holdout(dataset: Dataset, holdout_size: int) -> tuple[Dataset, Dataset]:
    """Return the train rows and about `holdout_size` held-out rows, which have no text in common."""
    hashes = hash_texts(iterate_texts(dataset))
    is_held_out = np.isin(hashes, select_holdout([iterate_records(dataset)], [hashes], [holdout_size]))
    return filter_dataset(dataset, ~is_held_out), filter_dataset(dataset, is_held_out)


def make_unique_name(name: str, existing: Collection[str]) -> str:
    return make_unique_name(f"{name} again", existing) if name in existing else name


@dataclass
class CorpusReader:
    """Reads data sets, and records their provenance for the model card and the run fingerprint."""

    options: DataOptions
    domains: Sequence[str] = ()
    target_languages: Sequence[str] = ()  # a record without a locale gets the one that its text is in
    sources: list[DataSource] = field(default_factory=list)
    locales: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # by role
    digest: Any = field(default_factory=hashlib.sha256)  # of every record that can affect the weights
    train_row_mask: bytearray = field(default_factory=bytearray)  # 1 for each train row that is in `domains`

    def read_split(
        self, source: DataReader, split: str | None, role: str, labelled: bool = True, max_size: int = 0
    ) -> Dataset:
        """Return a sample of at most `max_size` records of a split. Unless `labelled`, labels are dropped."""
        dataset = to_dataset(self._iterate_records(source, split, role, labelled))
        if role == "train":
            # The row's index in all train data pairs it with its translation, whichever rows are dropped.
            dataset = dataset.add_column(_ROW_INDEX, np.flatnonzero(self.train_row_mask)[-len(dataset) :])
        dataset = sample_dataset(dataset, max_size or len(dataset))
        self.sources.append(DataSource(source.name, role, len(dataset), get_corpus_credit(source.name)))
        return dataset

    def read_sources(self, sources: Iterable[Source], role: str, labelled: bool = True) -> dict[str, Dataset]:
        """Return each source's records for `role`, named for the split that they actually come from."""
        datasets: dict[str, Dataset] = {}
        for source in sources:
            reader = DataReader(source, self.options)
            if role == "validation" and len(reader.splits) > 1 and role not in reader.splits:
                raise InputError(f"`eval_data` {reader.name} has no validation split: name a single file")
            split = reader.choose_split(None, role if role in ("validation", "test") else "train")
            name = make_unique_name(f"{reader.name} {split or role}", datasets)
            datasets[name] = self.read_split(reader, split, role, labelled)
        return datasets

    def _iterate_records(
        self, source: DataReader, split: str | None, role: str, labelled: bool
    ) -> Iterator[Record]:
        is_empty = True
        for record in source.read_split(split, labelled):
            is_selected = not (labelled and self.domains) or record["domain"] in self.domains
            if role == "train":
                self.train_row_mask.append(is_selected)
            if not is_selected:
                continue
            if not labelled:
                record = {**record, "id": None, "domain": None, "intent": None, "slots": []}
            if self.target_languages and not record["locale"]:
                record = {**record, "locale": detect_language(record["text"], self.target_languages)}
            if role != "test":
                self.digest.update(repr(record).encode())
            if record["locale"]:
                self.locales[role].add(record["locale"])
            is_empty = False
            yield record
        if is_empty:
            raise InputError(f"{source.name} has no record in the domains {', '.join(self.domains)}")


@dataclass
class Corpus:
    """The data of a supervised run. `validation` and `test` are keyed by the name in the score table."""

    train: Dataset
    validation: dict[str, Dataset]
    test: dict[str, Dataset]
    target_examples: list[Record]
    unlabelled: Dataset | None
    slot_definitions: SlotDefinitions
    reader: CorpusReader
    # With the synonyms that only held-out rows define, which `slot_definitions` lacks
    all_slot_values: dict[str, dict[str, str]] = field(default_factory=dict)
    out_of_scope_intent: str | None = None
    train_row_indices: Any = ()  # of each record of `train`, among all rows of the train data
    translations: Sequence[str] = ()  # of each record of `train`; empty where there is none
    refit_records: Dataset | None = None  # held-out records that a last stage trains on
    trained_text_buckets: str | None = None  # see holdout.py

    def count_in_scope_records(self) -> int:
        """Return the number of train records whose intent is not `out_of_scope_intent`."""
        if self.out_of_scope_intent is None:
            return len(self.train)
        intents = get_column(self.train, "intent").to_pylist()
        return len(intents) - intents.count(self.out_of_scope_intent)

    def collect_labels(self) -> dict[str, Any]:
        """Return the `label_config` of the labelled train records."""
        return label_config(
            chain(iterate_records(self.train), self.target_examples), self.out_of_scope_intent
        )

    def check_lengths(self, encoder: TextEncoder) -> None:
        """Raise for a text that is too long for the model before training, rather than hours into it."""
        for dataset in (self.train, self.unlabelled, *self.validation.values(), *self.test.values()):
            if dataset is not None:
                texts = get_column(dataset, "text")
                long_texts = texts.filter(pc.greater(pc.binary_length(texts), encoder.max_pieces // 3))
                encoder.encode(long_texts.to_pylist())
        encoder.encode([record["text"] for record in self.target_examples])
        encoder.encode([text for text in self.translations if len(text.encode()) > encoder.max_pieces // 3])


def load_corpus(
    arguments: DataArguments,
    options: DataOptions,
    trained_buckets: np.ndarray | None = None,
    target_languages: Sequence[str] = (),
) -> Corpus:
    """Read all data of a supervised run, and hold out validation records where it provides none.

    Args:
        arguments: The data options.
        options: How to read the sources.
        trained_buckets: The text buckets of the model that the run continues from; see holdout.py.
        target_languages: The tags in `target_language`.
    """
    reader = CorpusReader(options, arguments.domains, target_languages)
    validation, train_sources = reader.read_sources(arguments.eval_data, "validation"), []
    train_readers = [DataReader(source, options) for source in arguments.train_data]
    for source in train_readers:
        split = source.choose_split(arguments.split, "train")
        dataset = reader.read_split(source, split, "train", max_size=arguments.max_train_samples or 0)
        holdout_size = 0 if arguments.eval_data else _get_holdout_size(len(dataset), arguments.holdout)
        if not arguments.eval_data and arguments.holdout is None and source.has_separate_validation(split):
            name, holdout_size = make_unique_name(f"{source.name} validation", validation), 0
            validation[name] = reader.read_split(source, "validation", "validation")
        train_sources.append(_TrainSource(source.name, dataset, holdout_size))
    examples = reader.read_sources(filter(None, [arguments.target_examples]), "target examples")
    unlabelled = list(reader.read_sources(arguments.unlabelled_data, "unlabelled", labelled=False).values())
    all_definitions = _read_slot_definitions(train_readers, arguments)
    corpus = Corpus(
        train=concatenate_datasets([source.dataset for source in train_sources]),
        validation=validation,
        test=reader.read_sources(arguments.test_data, "test"),
        target_examples=[record for dataset in examples.values() for record in iterate_records(dataset)],
        unlabelled=concatenate_datasets(unlabelled) if unlabelled else None,
        slot_definitions=_merge_slot_definitions(all_definitions),
        reader=reader,
    )
    max_refit_size = _MAX_SIZE_FOR_REFIT if trained_buckets is None else _MAX_CONTINUED_SIZE_FOR_REFIT
    may_refit = arguments.holdout is None and len(corpus.train) <= max_refit_size
    _hold_out_records(corpus, train_sources, trained_buckets, may_refit)
    corpus.all_slot_values = corpus.slot_definitions.slot_values
    corpus.slot_definitions.slot_values = merge_slot_values(all_definitions, iterate_records(corpus.train))
    corpus.train_row_indices = corpus.train.with_format("numpy", [_ROW_INDEX])[:][_ROW_INDEX]
    corpus.train = corpus.train.remove_columns(_ROW_INDEX)
    if not validation:
        logger.warning("No records can be held out, so the scores are on train records: provide eval_data.")
        validation[TRAIN_ROWS] = sample_dataset(corpus.train, _MAX_HOLDOUT_SIZE)
    return corpus


class _TrainSource(NamedTuple):
    name: str
    dataset: Dataset
    holdout_size: int


def _get_holdout_size(row_count: int, fraction: float | None) -> int:
    if fraction is not None:
        return round(fraction * row_count)
    # A tenth of the rows, but of small data up to a fifth, so that calibration has enough records.
    return min(_MAX_HOLDOUT_SIZE, max(round(row_count / 10), min(row_count // 5, 100)))


def _hold_out_records(
    corpus: Corpus, sources: list[_TrainSource], trained_buckets: np.ndarray | None, may_refit: bool
) -> None:
    """Move the held-out records from `corpus.train` to `corpus.validation`, and set the related fields."""
    hashes = [hash_texts(iterate_texts(source.dataset)) for source in sources]
    example_hashes = hash_texts(record["text"] for record in corpus.target_examples)
    train_hashes, held_out_sets = np.concatenate(hashes), []
    # The samples of one template are selected together, as the copies of one text are.
    record_ids = get_column(corpus.train, "id").to_pylist()
    all_hashes = np.concatenate([train_hashes, example_hashes])
    group_hashes = hash_groups(all_hashes, record_ids + [None] * len(example_hashes))
    selected_groups = select_holdout(
        [*(iterate_records(source.dataset) for source in sources), corpus.target_examples],
        np.split(group_hashes, np.cumsum(list(map(len, hashes)))),
        [*(source.holdout_size for source in sources), 0],
        find_trained_groups(all_hashes, group_hashes, trained_buckets),
    )
    selected = all_hashes[np.isin(group_hashes, selected_groups)]
    _warn_of_overlap(corpus.validation, train_hashes)
    for source, row_hashes in zip(sources, hashes, strict=True):
        if (is_held_out := np.isin(row_hashes, selected)).any():
            held_out_sets.append(filter_dataset(source.dataset, is_held_out).remove_columns(_ROW_INDEX))
            corpus.validation[make_unique_name(f"{source.name} held out", corpus.validation)] = held_out_sets[
                -1
            ]
    if held_out_sets:
        is_trained = ~np.isin(train_hashes, selected)
        corpus.train = filter_dataset(corpus.train, is_trained)
        if corpus.unlabelled is not None:
            is_unseen = ~np.isin(hash_texts(iterate_texts(corpus.unlabelled)), selected)
            corpus.unlabelled = filter_dataset(corpus.unlabelled, is_unseen) if is_unseen.any() else None
        if may_refit:
            corpus.refit_records = concatenate_datasets(held_out_sets)
        else:
            train_hashes = train_hashes[is_trained]
    trained_hashes = np.concatenate([train_hashes, example_hashes])
    corpus.trained_text_buckets = format_bucket_bitmap(trained_hashes, selected, trained_buckets)


def _warn_of_overlap(validation: dict[str, Dataset], train_hashes: np.ndarray) -> None:
    for name, dataset in validation.items():
        # Frequent short utterances occur in any two samples of traffic.
        if (fraction := np.isin(hash_texts(iterate_texts(dataset)), train_hashes).mean()) > 0.1:
            logger.warning(
                "%.0f%% of %s is also train data, which inflates its scores.", 100 * fraction, name
            )


def _read_slot_definitions(readers: list[DataReader], arguments: DataArguments) -> list[SlotDefinitions]:
    """Return the definitions of each train source, followed by those in `arguments`."""
    all_definitions = [read_slot_definitions(reader) for reader in readers]
    slot_values = read_slot_values(arguments.slot_values) if arguments.slot_values else {}
    all_definitions.append(
        SlotDefinitions(slot_values, arguments.parse_slot_patterns(), arguments.parse_slot_types())
    )
    return all_definitions


def _merge_slot_definitions(all_definitions: list[SlotDefinitions]) -> SlotDefinitions:
    merged = SlotDefinitions(merge_slot_values(all_definitions))
    for definitions in all_definitions:
        merged.uses_wordfreq |= definitions.uses_wordfreq
        merged.slot_types |= definitions.slot_types
        for label, patterns in definitions.slot_patterns.items():
            merged.slot_patterns[label] = list(
                dict.fromkeys([*merged.slot_patterns.get(label, ()), *patterns])
            )
    return merged


def label_config(records: Iterable[Record], out_of_scope_intent: str | None = None) -> dict[str, Any]:
    """Collect the labels of records, as in `from_encoder(name, **label_config(data["train"]))`.

    Args:
        records: Labelled records, such as a split from `load_data`.
        out_of_scope_intent: An intent that stands for the "none" class, and so is not one of `intents`.

    Returns:
        The config keywords `intents`, `domains`, `slot_labels`, `possessive_labels`,
        `domains_of_intent` and `out_of_scope_intent`.
    """
    intent_domain_pairs, slot_labels, partial_word_slots = set(), set(), []
    includes_possessive, excludes_possessive = set(), set()
    for record in records:
        if record["intent"] != out_of_scope_intent or not out_of_scope_intent:
            intent_domain_pairs.add((record["intent"], record.get("domain")))
        text = record["text"]
        for slot in record["slots"]:
            slot_labels.add(slot["label"])
            if strip_possessive(text, slot) is not slot:
                includes_possessive.add(slot["label"])
            elif skip_possessive(text, slot["end"]) > slot["end"]:
                excludes_possessive.add(slot["label"])
            neighbors = text[slot["start"] - 1 : slot["start"]] + text[slot["end"] : slot["end"] + 1]
            if neighbors.strip() and has_boundary_inside_word(text, slot):
                partial_word_slots.append((slot["value"], text))
    if partial_word_slots:
        logger.warning(
            "%d slots start or end inside a word and are learned as whole words, such as %r in %r.",
            len(partial_word_slots),
            *partial_word_slots[0],
        )
    domains_of_intent = defaultdict(list)
    for intent, domain in sorted(filter(all, intent_domain_pairs)):
        domains_of_intent[intent].append(domain)
    labels: dict[str, Any] = {
        "intents": sorted({intent for intent, _ in intent_domain_pairs if intent}),
        "domains": sorted({domain for _, domain in intent_domain_pairs if domain}),
        "slot_labels": sorted(slot_labels),
        "possessive_labels": sorted(includes_possessive - excludes_possessive),
        "domains_of_intent": dict(domains_of_intent),
        "out_of_scope_intent": out_of_scope_intent,
    }
    for kind in ("intents", "domains", "slot_labels"):
        for group in find_similar_labels(labels[kind]):
            logger.warning("These %s look alike, and are learned as different labels: %s", kind, group)
    for intent, domains in find_multi_domain_intents(pair[::-1] for pair in intent_domain_pairs).items():
        logger.warning(
            "The intent %r occurs in several domains, and is learned as one: %s", intent, ", ".join(domains)
        )
    return labels
