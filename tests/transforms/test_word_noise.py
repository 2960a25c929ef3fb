import random

import numpy as np

from hf_slu.core.records import to_record
from hf_slu.languages import find_language
from hf_slu.transforms.lexicon import neighbors
from hf_slu.transforms.noisy_variants import create_noisy_variants
from hf_slu.transforms.word_noise import WordNoise

RECORD = to_record({"text": "play smooth jazz now", "slots": [{"label": "genre", "start": 5, "end": 16}]})


def sample_records(transform):
    return [to_record(transform(RECORD, random.Random(seed))) for seed in range(100)]


def test_noise_inserts_words_outside_slots_only():
    [record, *_] = sample_records(WordNoise({}, 1.0, ["X"]))
    assert record["text"] == "play X smooth jazz X now X"
    assert [slot["value"] for slot in record["slots"]] == ["smooth jazz"]


def test_noise_replaces_words_inside_slots():
    records = sample_records(WordNoise({"jazz": ["blues"]}, 0.3, []))
    assert {record["slots"][0]["value"] for record in records} == {"smooth jazz", "smooth blues"}


def test_noisy_variants_insert_frequent_target_words():
    def collect_words(noise_rate):
        records = sample_records(create_noisy_variants("hi", {}, noise_rate))
        return {word for record in records for word in record["text"].split()}

    assert "और" in collect_words(0.3) - collect_words(0.0)


def test_neighbors_are_nearest_other_words(monkeypatch):
    def get_embeddings(words, language_code):
        angles = np.array([int(word) / 10 for word in words])
        return np.column_stack([np.cos(angles), np.sin(angles)])

    words = list(map(str, range(20)))
    monkeypatch.setattr(neighbors, "get_word_embeddings", get_embeddings)
    monkeypatch.setattr(neighbors, "_ROWS_PER_CHUNK", 7)
    assert neighbors.find_neighbors(words, "hi")["10"] == ["6", "7", "8", "9", "11", "12", "13", "14"]
    monkeypatch.setattr(neighbors, "list_native_words", lambda language, count: words)
    assert "3" in neighbors.find_approximate_translations(["3", "15"], find_language("hi"))["3"]
