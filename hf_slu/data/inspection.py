"""Label statistics and data quality checks."""

import string
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.records import Record
from ..scoring import normalize_text
from .data_file import DEFAULT_OPTIONS, DataOptions, DroppedFieldReport
from .reading import DataReader
from .sources.resolution import Source
from .splits import find_split_in_path

MIN_LABEL_COUNT = 5
_MAX_EXAMPLES = 5
LABEL_KINDS = ("domains", "intents", "slot_labels")
_OUTER_PUNCTUATION = string.punctuation + " ¿¡।॥。、؟"


def normalize_utterance(text: str) -> str:
    """Return the form that duplicates share: `normalize_text` of `text`, without outer punctuation."""
    return normalize_text(text).strip(_OUTER_PUNCTUATION)


@dataclass
class SplitStatistics:
    """The counts of one split. Texts are stored as hashes, so that millions of rows fit in memory."""

    is_train: bool
    row_count: int = 0
    unlabelled_count: int = 0
    labels: dict[str, Counter[str]] = field(default_factory=lambda: {kind: Counter() for kind in LABEL_KINDS})
    annotation_hashes: dict[int, int | None] = field(default_factory=dict)
    conflicts: Counter[str] = field(default_factory=Counter)
    in_train: Counter[str] = field(default_factory=Counter)
    duplicates: Counter[str] = field(default_factory=Counter)
    domain_intent_pairs: set[tuple[str | None, str | None]] = field(default_factory=set)
    word_cuts: Counter[str] = field(default_factory=Counter)

    def add(self, record: Record, training: Sequence[SplitStatistics]) -> None:
        from ..core.text_encoding import has_boundary_inside_word

        text, slots = record["text"], record["slots"]
        self.row_count += 1
        self.unlabelled_count += record["intent"] is None
        for kind, label in (("domains", record["domain"]), ("intents", record["intent"])):
            if label is not None:
                self.labels[kind][label] += 1
        for slot in slots:
            self.labels["slot_labels"][slot["label"]] += 1
            if has_boundary_inside_word(text, slot):
                self.word_cuts[f"{text[: slot['start']]}[{slot['value']}]{text[slot['end'] :]}"] += 1
        normalized = normalize_utterance(text)
        key, annotation = hash(normalized), None
        if record["intent"] is not None:
            values = [(slot["label"], normalize_text(slot["value"])) for slot in slots]
            annotation = hash((record["intent"], *values))
        self.domain_intent_pairs.add((record["domain"], record["intent"]))
        if key in self.annotation_hashes:
            self.duplicates[normalized] += 1
        if self.annotation_hashes.get(key) is None:
            self.annotation_hashes[key] = annotation
        earlier = [train.annotation_hashes[key] for train in training if key in train.annotation_hashes]
        if earlier and not self.is_train:
            self.in_train[text] += 1
        if annotation is not None and {self.annotation_hashes[key], *earlier} - {annotation, None}:
            self.conflicts[normalized] = 1


def _summarize_examples(examples: Counter[str]) -> dict[str, Any]:
    return {"count": examples.total(), "examples": [text for text, _ in examples.most_common(_MAX_EXAMPLES)]}


def find_similar_labels(labels: Iterable[str]) -> list[list[str]]:
    """Find labels that are probably one label, misspelled.

    Args:
        labels: Labels of one kind, such as intents. They may repeat.

    Returns:
        The sorted groups of labels that differ only in case, spacing, punctuation or Unicode form.
    """
    groups = defaultdict(list)
    for label in sorted(set(labels)):
        folded = unicodedata.normalize("NFKC", label).casefold()
        groups["".join(c for c in folded if unicodedata.category(c)[0] not in "PZC")].append(label)
    return [group for group in groups.values() if len(group) > 1]


def find_multi_domain_intents(pairs: Iterable[tuple[str | None, str | None]]) -> dict[str, list[str]]:
    """Find the intent names that occur in several domains, which a model treats as one intent.

    Args:
        pairs: The domain and the intent of each record. They may repeat, and either may be None.

    Returns:
        The sorted domains of each such intent.
    """
    domains = defaultdict(list)
    for domain, intent in sorted({(domain, intent) for domain, intent in pairs if domain and intent}):
        domains[intent].append(domain)
    return {intent: names for intent, names in domains.items() if len(names) > 1}


def _check_labels(statistics: SplitStatistics, train_labels: Mapping[str, Counter[str]]) -> dict[str, Any]:
    similar = Counter(
        " / ".join(group)
        for kind, labels in statistics.labels.items()
        for group in find_similar_labels([*labels, *train_labels[kind]])
        if not labels.keys().isdisjoint(group)
    )
    intents = find_multi_domain_intents(statistics.domain_intent_pairs)
    shared = Counter(f"{intent}: {', '.join(domains)}" for intent, domains in intents.items())
    return {
        "labels_that_look_alike": _summarize_examples(similar),
        "intents_in_several_domains": _summarize_examples(shared),
    }


def _inspect_splits(splits: Iterable[tuple[str, bool, Iterable[Record]]]) -> dict[str, dict[str, Any]]:
    """Return the findings for each (name, is_train, records)."""
    statistics_by_split: dict[str, SplitStatistics] = {}
    training: list[SplitStatistics] = []
    for name, is_train, records in sorted(splits, key=lambda split: not split[1]):
        statistics = statistics_by_split[name] = SplitStatistics(is_train)
        for record in records:
            statistics.add(record, training)
        if is_train:
            training.append(statistics)
    train_labels = {
        kind: sum((statistics.labels[kind] for statistics in training), Counter[str]())
        for kind in LABEL_KINDS
    }

    def select_labels(statistics: SplitStatistics, counts_in_train: range) -> dict[str, dict[str, int]]:
        return {
            kind: {
                label: count
                for label, count in reversed(statistics.labels[kind].most_common())
                if train_labels[kind][label] in counts_in_train
            }
            for kind in LABEL_KINDS
        }

    return {
        name: {
            "rows": statistics.row_count,
            "unlabelled_rows": statistics.unlabelled_count,
            "slots": statistics.labels["slot_labels"].total(),
            **{kind: dict(statistics.labels[kind].most_common()) for kind in LABEL_KINDS},
            "rare_labels": select_labels(statistics, range(1, MIN_LABEL_COUNT if statistics.is_train else 0)),
            "labels_missing_from_train": select_labels(statistics, range(1 if training else 0)),
            **_check_labels(statistics, train_labels),
            "duplicate_texts": _summarize_examples(statistics.duplicates),
            "texts_with_two_labellings": _summarize_examples(statistics.conflicts),
            "texts_in_train": _summarize_examples(statistics.in_train),
            "slots_that_cut_a_word": _summarize_examples(statistics.word_cuts),
        }
        for name, statistics in statistics_by_split.items()
    }


def inspect_data(
    sources: Iterable[Source], split: str | None = None, options: DataOptions = DEFAULT_OPTIONS
) -> dict[str, dict[str, Any]]:
    """Count the rows and labels of each split, and check them against the training data.

    Args:
        sources: The data. Among sources without splits, the one named train, or else the first, is the
            training data.
        split: The only split to inspect. Defaults to all splits.
        options: How to read `sources`.

    Returns:
        The findings by split name, as `hf-slu inspect --json` prints them.
    """
    readers = [DataReader(source, options) for source in sources]
    roles = {reader: find_split_in_path(Path(reader.name).name) for reader in readers}
    if not any("train" in (reader.splits or [str(roles[reader])]) for reader in readers):
        roles |= dict.fromkeys([reader for reader in readers if not roles[reader]][:1], "train")
    report, splits = DroppedFieldReport(), []
    for reader in readers:
        names: Sequence[str | None] = reader.splits
        if split or not names:
            names = [reader.choose_split(split, "train")]
        for name in names:
            title = reader.name if name is None else f"{reader.name} {name}" if len(readers) > 1 else name
            splits.append((title, (name or roles[reader]) == "train", reader.iterate_split(name, report)))
    findings = _inspect_splits(splits)
    report.log_summary("Not part of the records", include_definitions=True)
    return findings
