"""The components of a supervised epoch, and the augmentation of each."""

import logging
import random
import string
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

from datasets import Dataset

from ..core.errors import InputError
from ..core.records import Record
from ..data import to_dataset
from ..languages import find_language, get_language_code, is_english
from ..transforms.clock_times import DAY_PARTS
from ..transforms.lexicon.induction import induce_lexicon
from ..transforms.lexicon.reading import Lexicon, read_lexicon
from ..transforms.lexicon.slot_values import induce_slot_lexicon
from ..transforms.lexicon.word_frequencies import has_word_list
from ..transforms.noisy_variants import create_noisy_variants
from ..transforms.reorder.methods import reordering
from ..transforms.segments import Segment, rewrite_segments
from ..transforms.slot_swap import SlotSwap
from ..transforms.surface import add_closing_mark, write_digits
from ..transforms.target_language import TargetLanguageVariants
from .arguments import AugmentationArguments
from .corpus import Corpus, iterate_records, sample_dataset
from .sampling import MixtureComponent, Transform

logger = logging.getLogger(__name__)

# A text of this many characters fits the 512 tokens of a typical encoder.
_MAX_AUGMENTED_LENGTH = 250
_MAX_RECORDS_FOR_STATISTICS = 200_000
# Target examples are repeated, with other slot values, up to this fraction of an epoch.
_TARGET_EXAMPLE_FRACTION = 0.08
_MAX_TARGET_EXAMPLE_REPEATS = 8
_LIST_VALUE_RATE = 0.3


class Augmenter:
    """Applies a sequence of (probability, transform) steps to a record."""

    def __init__(self, *steps: tuple[float, Transform]) -> None:
        self.steps = steps

    def __call__(self, record: Record, rng: random.Random) -> Record:
        augmented = record
        for probability, transform in self.steps:
            if rng.random() < probability:
                augmented = transform(augmented, rng)
        # Only the original texts are checked against the model's length limit before training.
        return augmented if len(augmented["text"]) <= _MAX_AUGMENTED_LENGTH else record


class _ListValueSwap:
    """Replaces slot values by surface forms from their label's list, which may occur in no record."""

    def __init__(self, slot_values: Mapping[str, Iterable[str]]) -> None:
        self.values = {
            label: [value.strip() for value in values if value.strip()]
            for label, values in slot_values.items()
        }

    def __call__(self, record: Record, rng: random.Random) -> Record:
        def sample_value(segment: Segment) -> str:
            values = self.values.get(segment.slot["label"]) if segment.slot else None
            return rng.choice(values) if values and rng.random() < _LIST_VALUE_RATE else segment.text

        return rewrite_segments(record, sample_value)


def generate_out_of_scope(record: Record, rng: random.Random) -> dict[str, Any]:
    """Return a synthetic out-of-scope example: random Latin letters, or random characters of `record`."""
    alphabet = rng.choice([string.ascii_lowercase, "".join(record["text"].split()) or string.ascii_lowercase])
    words = ("".join(rng.choices(alphabet, k=rng.randint(3, 8))) for _ in range(rng.randint(1, 4)))
    return {"text": " ".join(words), "is_gibberish": True}


def build_mixture(
    corpus: Corpus, arguments: AugmentationArguments, is_multilingual: bool
) -> list[MixtureComponent]:
    """Return the components of an epoch: train records, target examples and out-of-scope examples.

    Args:
        corpus: The data of the run.
        arguments: The augmentation options.
        is_multilingual: Whether the encoder was pretrained on the target languages.
    """
    train = reorder_records(corpus.train, corpus, arguments.reorder)
    sample, examples = sample_dataset(train, _MAX_RECORDS_FOR_STATISTICS), corpus.target_examples
    # Numbers are rewritten while they are in English, and punctuation is chosen for the final script.
    steps = _get_surface_steps(arguments)
    if arguments.target_language:
        has_target_text = examples or corpus.translations or corpus.unlabelled is not None
        if not (is_multilingual or arguments.lexicon or has_target_text):
            _check_word_lists(arguments.target_language, corpus.reader.locales["train"])
        corpus.reader.digest.update(repr(arguments.lexicon and read_lexicon(arguments.lexicon)).encode())
        steps.insert(1, (arguments.target_rate, _TargetLanguageTransform(arguments, sample, is_multilingual)))
    if arguments.augment and arguments.slot_swap_rate:
        steps.insert(0, (1.0, SlotSwap(chain(iterate_records(sample), examples), arguments.slot_swap_rate)))
        if slot_values := corpus.slot_definitions.slot_values:
            steps.insert(1, (1.0, _ListValueSwap(slot_values)))
    components = [MixtureComponent(train, len(train), Augmenter(*steps))]
    if examples:
        size = min(_MAX_TARGET_EXAMPLE_REPEATS * len(examples), round(_TARGET_EXAMPLE_FRACTION * len(train)))
        components.append(build_target_component(to_dataset(examples), max(len(examples), size), arguments))
    if arguments.augment and arguments.gibberish_rate:
        size = max(2, round(arguments.gibberish_rate * len(train)))
        components.append(MixtureComponent(sample, size, generate_out_of_scope))
    return components


def _check_word_lists(tags: Iterable[str], train_locales: Iterable[str]) -> None:
    """Raise for a target language that neither a word list nor the train records give any words of."""
    train_codes = set(map(get_language_code, train_locales))
    for language in map(find_language, tags):
        if not has_word_list(language) and language.code not in train_codes:
            raise InputError(
                f"there is no word list for {language.name}, so the model could not read it: provide "
                "`lexicon`, `unlabelled_data` or `translations`"
            )


def build_target_component(
    dataset: Dataset, size: int, arguments: AugmentationArguments, slot_swap_rate: float = 0.3
) -> MixtureComponent:
    """Return a component of target-language records, which swap slot values only among themselves."""
    steps = [(1.0, SlotSwap(iterate_records(dataset), slot_swap_rate))] if arguments.augment else []
    return MixtureComponent(dataset, size, Augmenter(*steps, *_get_surface_steps(arguments)))


def _get_surface_steps(arguments: AugmentationArguments) -> list[tuple[float, Transform]]:
    if not arguments.augment:
        return []
    return [(arguments.digit_rate, write_digits), (arguments.closing_mark_rate, add_closing_mark)]


def reorder_records(dataset: Dataset, corpus: Corpus, method: str | None) -> Dataset:
    """Return `dataset` reordered by `method`, which may learn from the target examples of `corpus`."""
    if method in (None, "none"):
        return dataset
    return dataset.map(reordering(method, corpus.target_examples or None), batched=True)


def _build_lexicon(tag: str, records: list[Record], is_multilingual: bool) -> Lexicon:
    language = find_language(tag)
    if not has_word_list(language):
        logger.warning(
            "There is no word list for %s, so no word is translated: provide a lexicon.", language.name
        )
        return {}
    lexicon = induce_lexicon(chain((record["text"] for record in records), *DAY_PARTS.values()), tag)
    # Nearest-neighbor substitutes need multilingual embeddings, and romanized text keeps English names.
    if is_multilingual and not language.romanized:
        slot_values = (slot["value"] for record in records for slot in record["slots"])
        lexicon |= induce_slot_lexicon(slot_values, tag, lexicon)
    return lexicon


class _TargetLanguageTransform:
    """Adapts an English record to one of the target languages, and returns other records unchanged."""

    def __init__(self, arguments: AugmentationArguments, train: Dataset, is_multilingual: bool) -> None:
        records = [record for record in iterate_records(train) if is_english(record["locale"])]
        if not records:
            raise InputError("`target_language` needs English train records, and `train_data` has none")
        rates: dict[str, Any] = {"substitution_rate": arguments.substitution_rate}
        if arguments.reorder:
            # The method in `reorder` replaces the language's default reordering.
            rates["reorder_rate"] = 0.0
        self.transforms = []
        for tag in arguments.target_language:
            if find_language(tag).code != "en":
                path = arguments.lexicon
                lexicon = (
                    read_lexicon(path)
                    if path
                    else _build_lexicon(tag, records, is_multilingual or arguments.noise_rate > 0)
                )
                if arguments.noise_rate:
                    # A user's lexicon, or a language without a word list, needs no word embeddings.
                    texts = [record["text"] for record in records if lexicon and not path]
                    variants = create_noisy_variants(tag, lexicon, arguments.noise_rate, texts, **rates)
                else:
                    variants = TargetLanguageVariants(tag, lexicon, **rates)
                self.transforms.append(variants)

    def __call__(self, record: Record, rng: random.Random) -> Record:
        is_adapted = self.transforms and is_english(record["locale"])
        return rng.choice(self.transforms)(record, rng) if is_adapted else record
