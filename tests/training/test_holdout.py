import json

import numpy as np
import pytest

import hf_slu
from hf_slu.core.records import to_record
from hf_slu.data import DataOptions, read_records, to_dataset
from hf_slu.training import augmentation
from hf_slu.training.arguments import DataArguments
from hf_slu.training.corpus import load_corpus
from hf_slu.training.holdout import hash_texts, parse_bucket_bitmap
from hf_slu.training.trainer import SupervisedTrainer


def load_texts(*text_lists, bitmap=None, **options):
    """Return the corpus of one source per list, its train texts and its validation texts."""
    sources = [to_dataset(to_record({"text": text, "intent": "a"}) for text in texts) for texts in text_lists]
    buckets = None if bitmap is None else parse_bucket_bitmap(bitmap)
    corpus = load_corpus(DataArguments(train_data=sources, **options), DataOptions(), buckets)
    return (
        corpus,
        list(corpus.train["text"]),
        [text for rows in corpus.validation.values() for text in rows["text"]],
    )


def make_texts(start, stop):
    return [f"play song {number}" for number in range(start, stop)]


def test_duplicates_stay_on_one_side_across_sources():
    texts = make_texts(0, 100)
    _, train, held_out = load_texts([*texts, *map(str.upper, texts)], [f" {text}?" for text in texts[:60]])
    assert 40 <= len(held_out) <= 90
    assert not set(hash_texts(train)) & set(hash_texts(held_out))


def test_frequent_text_is_not_held_out():
    for number in range(8):
        _, _, held_out = load_texts([*make_texts(0, 4), *[f"yes {number}"] * 8])
        assert 0 < len(held_out) == len(set(held_out))


@pytest.mark.parametrize("options", [{}, {"holdout": 0.1}], ids=["refit", "fixed"])
def test_continued_run_holds_out_only_untrained_texts(options):
    first, trained, first_held_out = load_texts(make_texts(0, 300), **options)
    if first.refit_records:
        trained += first_held_out
    second, second_trained, held_out = load_texts(
        make_texts(0, 400), bitmap=first.trained_text_buckets, holdout=0.1
    )
    assert len(held_out) >= 30
    assert not set(held_out) & set(trained)
    _, _, held_out = load_texts(make_texts(0, 500), bitmap=second.trained_text_buckets)
    assert not set(held_out) & {*trained, *second_trained}


def test_model_without_bitmap_gets_no_holdout():
    corpus, train, _ = load_texts(make_texts(0, 100), bitmap="")
    assert (list(corpus.validation), len(train)) == (["train rows"], 100)


def test_bitmap_of_one_text_matches_half_of_all_guesses():
    corpus, _, _ = load_texts(["my pin is 1234"])
    is_marked = parse_bucket_bitmap(corpus.trained_text_buckets)
    assert np.mean(is_marked) == 0.5


def test_train_does_not_validate_on_texts_of_starting_model(bilstm_model, english, tmp_path):
    scores = hf_slu.train(english, tmp_path, model_name_or_path=bilstm_model, max_steps=1)
    assert list(scores) == ["train rows"]


def test_saved_model_of_small_data_has_learned_held_out_records(tiny_settings, tmp_path):
    # Only memorization can predict these labels.
    words = [f"{first}{second}{first}{second}" for first in "bcdfgh" for second in "aeiou"]
    records = [
        to_record({"text": f"{word} {word}", "intent": str(index % 7)}) for index, word in enumerate(words)
    ]
    dataset = to_dataset(records)
    options = tiny_settings["bilstm"] | {"max_steps": 100, "augment": False, "dropout": 0, "piece_dropout": 0}
    held_out, test = hf_slu.train(dataset, tmp_path, test_data=dataset, **options).values()
    assert held_out["intent_accuracy"] < 0.7
    assert test["intent_accuracy"] == 1


def test_samples_of_one_template_stay_on_one_side():
    rows = [
        {"id": f"template-{index:08x}-{number}", "text": f"verb{index} {number}", "intent": "a"}
        for index in range(40)
        for number in range(5)
    ]
    corpus = load_corpus(DataArguments(train_data=[to_dataset(map(to_record, rows))]), DataOptions())
    [held_out] = corpus.validation.values()
    assert len(held_out) == 40
    assert {text.split()[0] for text in held_out["text"]}.isdisjoint(
        text.split()[0] for text in corpus.train["text"]
    )


def test_synonyms_of_held_out_rows_are_hidden_until_they_are_scored(tiny_settings, tmp_path, monkeypatch):
    examples = "".join(f"    - pay [name{index}](payee:Person{index})\n" for index in range(20))
    (tmp_path / "nlu.yml").write_text(f"nlu:\n- intent: pay\n  examples: |\n{examples}")
    predict_records, swapped_values, known_counts = SupervisedTrainer.predict_records, [], []

    def record_known_values(trainer, records):
        table = trainer.model.config.slot_values["payee"]
        known_counts.append(sum(record["slots"][0]["value"] in table for record in records))
        return predict_records(trainer, records)

    def record_swapped_values(slot_values):
        swapped_values.extend(slot_values["payee"])
        return value_swap(slot_values)

    value_swap = augmentation._ListValueSwap
    monkeypatch.setattr(augmentation, "_ListValueSwap", record_swapped_values)
    monkeypatch.setattr(SupervisedTrainer, "predict_records", record_known_values)
    hf_slu.train(tmp_path / "nlu.yml", tmp_path / "model", max_steps=2, **tiny_settings["bilstm"])
    assert set(known_counts) == {0}
    assert len(swapped_values) == 2 * 16
    assert len(json.loads((tmp_path / "model/config.json").read_bytes())["slot_values"]["payee"]) == 2 * 20


def test_continued_run_holds_out_no_template_with_trained_sample():
    def load_templates(numbers, buckets=None):
        rows = [
            {"id": f"template-{index:08x}-{number}", "text": f"verb{index} {number}", "intent": "a"}
            for index in range(40)
            for number in numbers
        ]
        rows += [{"text": text, "intent": "a"} for text in make_texts(0, 10 * len(numbers))]
        arguments = DataArguments(train_data=[to_dataset(map(to_record, rows))])
        return load_corpus(arguments, DataOptions(), buckets)

    # A new slot value changes some of each template's samples.
    buckets = parse_bucket_bitmap(load_templates([1]).trained_text_buckets)
    held_out = load_templates([0, 1], buckets).refit_records["text"]
    assert {text.split()[0] for text in held_out} == {"play"}


def test_continued_run_on_larger_data_trains_on_every_new_text():
    first, _, _ = load_texts(make_texts(0, 2900))
    second, trained, _ = load_texts(make_texts(0, 3100), bitmap=first.trained_text_buckets)
    trained += second.refit_records["text"] if second.refit_records else []
    assert len(set(trained)) == 3100


def test_held_out_stage_ignores_scheduler_keywords_of_first_stage(english, tiny_settings, tmp_path):
    options = {"lr_scheduler_type": "cosine_with_min_lr", "lr_scheduler_kwargs": {"min_lr_rate": 0.1}}
    dataset = to_dataset(list(read_records(english))[:60])
    [name] = hf_slu.train(dataset, tmp_path, max_steps=4, **options, **tiny_settings["bilstm"])
    assert name.endswith("held out")
    assert (tmp_path / "model.safetensors").exists()
