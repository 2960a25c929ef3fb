import json
import random
import re
from pathlib import Path

import pytest

import hf_slu
from hf_slu.core.records import to_record
from hf_slu.transforms import english

OTHER_WORDS = ["play", "seven", "thirty", "am", "x,", "?", ".", "明日", "の", "सात", "'s", "💃", "first"]
WORDS = sorted(english.FUNCTION_WORDS) + OTHER_WORDS * 12
SEPARATORS = [" "] * 12 + ["", "", "  ", "\t", "\n", "-"]


def read_records(path):
    return [to_record(json.loads(line)) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def make_random_record(rng):
    """Slot boundaries are arbitrary, including inside a word."""
    text = "".join(rng.choice(SEPARATORS) + rng.choice(WORDS) for _ in range(rng.randrange(12))) + rng.choice(
        SEPARATORS
    )
    offsets = sorted(rng.choices(range(len(text) + 1), k=2 * rng.randrange(4)))
    slots = [
        {"label": rng.choice("abc"), "start": start, "end": end}
        for start, end in zip(offsets[::2], offsets[1::2], strict=True)
        if text[start:end].strip()
    ]
    return to_record({"text": text, "slots": slots, "intent": rng.choice("xy")})


@pytest.fixture(scope="session")
def sample():
    return {
        name: read_records(Path(hf_slu.__file__).parent / "sample" / f"{name}.jsonl") for name in ("en", "hi")
    }


@pytest.fixture(scope="session")
def natural_records(sample):
    return sample["en"] + sample["hi"] + read_records(Path(__file__).parents[1] / "cases" / "texts.jsonl")


@pytest.fixture(scope="session")
def records(natural_records):
    rng = random.Random(0)
    return natural_records + [to_record({"text": ""})] + [make_random_record(rng) for _ in range(800)]


@pytest.fixture
def parse_markup():
    """A function that converts "play [artist:madonna]" to a record."""

    def parse_markup(markup, **fields):
        text, slots = "", []
        for outside, label, value in re.findall(r"([^[]*)(?:\[(\w+):([^]]*)\])?", markup):
            text += outside
            if label:
                slots.append({"label": label, "start": len(text), "end": len(text) + len(value)})
            text += value
        return to_record({"text": text, "slots": slots, **fields})

    return parse_markup


@pytest.fixture
def sample_outputs(parse_markup):
    """A function that returns a random transform's distinct outputs over 200 seeds, as markup."""

    def format_markup(record):
        text = record["text"]
        for slot in reversed(record["slots"]):
            text = f"{text[: slot['start']]}[{slot['label']}:{slot['value']}]{text[slot['end'] :]}"
        return text

    def sample_outputs(transform, text, **fields):
        return {
            format_markup(transform(parse_markup(text, **fields), random.Random(seed))) for seed in range(200)
        }

    return sample_outputs
