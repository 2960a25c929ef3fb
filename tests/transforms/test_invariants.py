"""Invariants of every transform, on natural, edge-case and random records."""

import copy
import pickle
import random
import re
import subprocess
import sys
from collections import Counter

import pytest

from hf_slu.core.records import to_record
from hf_slu.languages import find_language, list_languages
from hf_slu.transforms.reorder.learned import LearnedOrder
from hf_slu.transforms.reorder.parse import Token, apply_reordering_rules
from hf_slu.transforms.reorder.slots import move_leading_words
from hf_slu.transforms.slot_swap import SlotSwap
from hf_slu.transforms.substitution import WordSubstitution
from hf_slu.transforms.surface import add_closing_mark, write_digits
from hf_slu.transforms.target_language import TargetLanguageVariants
from hf_slu.transforms.target_order import TargetOrder

LEXICON = {"play": ["चलाओ", "बजा दो"], "seven": ["सात"], "in": ["में"], "tomorrow": ["明日"]}
RELATIONS = ["nsubj", "dobj", "prep", "pobj", "aux", "neg", "prt", "conj", "punct", "det"]


def reorder_by_random_parse(record, rng):
    starts = [word.start() for word in re.finditer(r"\w+|\S", record["text"])]
    order = rng.sample(range(len(starts)), len(starts))
    heads = {token: rng.choice(order[: rank + 1]) for rank, token in enumerate(order)}
    tokens = [
        Token(start, rng.choice(["VERB", "NOUN", "ADP"]), rng.choice(RELATIONS), heads[index])
        for index, start in enumerate(starts)
    ]
    return apply_reordering_rules(record, tokens)


def build_reordering(name, sample):
    if name == "slots":
        return lambda record, rng: move_leading_words(record)
    if name.startswith("learned"):
        learned = LearnedOrder(sample[name[-2:]])
        return lambda record, rng: learned(record)
    return reorder_by_random_parse if name == "parse" else TargetOrder(find_language(name))


def build_augmentation(name, records):
    return {
        "swap": lambda: SlotSwap(records),
        "marks": lambda: add_closing_mark,
        "digits": lambda: write_digits,
        "substitution": lambda: WordSubstitution(LEXICON),
    }.get(name, lambda: TargetLanguageVariants(name, LEXICON))()


def apply_checked(transform, record, rng):
    before = copy.deepcopy(record)
    result = transform(record, rng)
    assert record == before
    assert to_record(result) == result
    assert {**result, "text": "", "slots": []} == {**record, "text": "", "slots": []}
    assert Counter(slot["label"] for slot in result["slots"]) == Counter(s["label"] for s in record["slots"])
    return result


@pytest.mark.parametrize("name", ["slots", "parse", "learned-hi", "learned-en", "hi", "es", "zh", "fa", "fi"])
def test_reorderings_keep_every_word_and_slot(name, records, sample):
    transform, rng, reordered_count = build_reordering(name, sample), random.Random(0), 0
    # Only an order with postpositions may move a word within its slot.
    value = (lambda text: sorted(text.split())) if name in ("hi", "fi") else str
    for record in records:
        result = apply_checked(transform, record, rng)
        assert Counter("".join(result["text"].split())) == Counter("".join(record["text"].split()))
        if record["text"].isascii():
            assert Counter(re.findall(r"\w+", result["text"])) == Counter(re.findall(r"\w+", record["text"]))
        slots = [sorted((s["label"], value(s["value"])) for s in each["slots"]) for each in (record, result)]
        assert slots[0] == slots[1]
        reordered_count += result["text"].split() != record["text"].split()
    assert reordered_count > 30


@pytest.mark.parametrize("name", ["swap", "marks", "digits", "substitution", "hi", "hi-Latn", "ja", "es"])
def test_augmentations_keep_slots_and_survive_pickling(name, records):
    transform = build_augmentation(name, records)
    first, second = random.Random(0), random.Random(0)
    unpickled = pickle.loads(pickle.dumps(transform))
    results = [apply_checked(transform, record, first) for record in records]
    assert results == [unpickled(record, second) for record in records]
    assert sum(result != record for result, record in zip(results, records, strict=True)) > 100


def test_add_closing_mark_preserves_slot_values(records):
    rng = random.Random(0)
    for record in records:
        values = [slot["value"] for slot in add_closing_mark(record, rng)["slots"]]
        assert values == [slot["value"] for slot in record["slots"]]


def test_variants_are_valid_for_every_language(sample):
    rng = random.Random(0)
    for language in list_languages():
        variants = TargetLanguageVariants(language.code, LEXICON, 1, 1, 1)
        for record in sample["en"][:10]:
            apply_checked(variants, record, rng)


def test_importing_loads_no_torch_or_spacy():
    code = (
        "import sys, hf_slu, hf_slu.transforms.target_language, hf_slu.transforms.surface;"
        "hf_slu.reordering, hf_slu.induce_lexicon; sys.exit(bool({'torch', 'spacy'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
