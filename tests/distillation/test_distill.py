import json
import random
from types import SimpleNamespace

import pytest

import hf_slu
from hf_slu.cli import main
from hf_slu.core.records import to_record
from hf_slu.data import read_records, to_dataset, write_records
from hf_slu.distillation.data import add_soft_targets, apply_transform
from hf_slu.distillation.teacher import Teacher
from hf_slu.initialization.sizing import parse_size
from hf_slu.scoring import score
from hf_slu.training.arguments import AugmentationArguments


@pytest.fixture(autouse=True)
def temporary_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_SLU_CACHE", str(tmp_path / "cache"))


def test_student_fits_max_size_and_learns_from_teacher(bert_model, tiny_encoder, english, tmp_path):
    records = list(read_records(english))
    write_records([row for row in records if row["intent"] == records[0]["intent"]], tmp_path / "one.jsonl")
    options = ["--train_data", tmp_path / "one.jsonl", "--unlabelled_data", english, "--max_size", "150kB"]
    options += ["--embedding_model", tiny_encoder]
    options += ["--output_dir", tmp_path / "student", "--num_train_epochs", 8, "--learning_rate", 0.02]
    assert main(["distill", "--teacher", str(bert_model), *map(str, options)]) == 0
    hf_slu.export_model(tmp_path / "student", tmp_path / "export")
    assert 100_000 < sum(file.stat().st_size for file in (tmp_path / "export").rglob("*")) <= 150_000
    teacher_predictions, student_predictions = (
        hf_slu.load_predictor(model).predict(records) for model in (bert_model, tmp_path / "export")
    )
    # The labelled rows alone would give one intent in ten.
    assert score(teacher_predictions, student_predictions)["intent_accuracy"] > 0.6


def test_vocabulary_shrinks_for_fixed_layer_sizes(bilstm_model, english, hindi, tmp_path):
    sizes = {"embedding_size": 128, "hidden_size": 8}
    provided = {"teacher": bilstm_model, "train_data": english, "unlabelled_data": hindi, "max_steps": 1}
    hf_slu.distill(
        **provided, **sizes, tokenizer="subwords", max_size="90kB", output_dir=tmp_path / "student"
    )
    config = json.loads((tmp_path / "student/config.json").read_bytes())
    assert config.items() >= sizes.items()
    assert config["vocab_size"] < 700


def test_unlabelled_records_use_slot_swap_rate(bilstm_model, english):
    corpus = SimpleNamespace(unlabelled=to_dataset(read_records(english)))
    augmentation = AugmentationArguments(slot_swap_rate=0, digit_rate=0, closing_mark_rate=0)
    run = SimpleNamespace(corpus=corpus, augmentation=augmentation)
    [(dataset, _, transform)] = add_soft_targets([], run, Teacher(bilstm_model), synthetic_count=0)
    assert any(dataset["slots"])
    assert [transform(row, random.Random(n))["text"] for n, row in enumerate(dataset)] == list(
        dataset["text"]
    )


def test_teacher_outputs_are_cached(bert_model, english, monkeypatch):
    records = [{**record, "intent": None} for record in read_records(english)][:20]
    first = Teacher(bert_model).annotate_records(to_dataset(records))
    expected = hf_slu.load_predictor(bert_model).predict(records)
    assert score(expected, first, "span")["exact_match"] == 1
    monkeypatch.delattr(Teacher, "_compute_outputs")
    assert Teacher(bert_model).annotate_records(to_dataset(records)).to_list() == first.to_list()
    with pytest.raises(AttributeError):
        Teacher(bert_model).annotate_records(to_dataset(records[1:]))


def test_record_that_teacher_rejects_gets_no_hard_intent(bilstm_model):
    teacher = Teacher(bilstm_model)
    teacher._model_and_predictor[0].heads.intent[-1].bias.data -= 100
    (row,) = teacher.annotate_records(to_dataset([to_record({"text": "an unrelated request"})]))
    assert row["intent"] is None
    assert max(row["intent_logits"]) == row["intent_logits"][-1]


def test_word_targets_are_dropped_when_words_move():
    row = {"text": "play jazz", "word_starts": [0, 5], "intent_logits": [1.0]}
    for text, starts in (("play jazz?", [0, 5]), ("jazz play", []), ("play jazzy", [])):
        varied = apply_transform(lambda record, rng, text=text: {"text": text}, row, random.Random(0))
        assert varied == {**row, "text": text, "word_starts": starts}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_size": "20kB"}, "smallest model"),
        ({"max_size": "small"}, "like 1MB"),
        ({"teacher": "/no/such"}, "/no/such"),
    ],
)
def test_distill_rejects_invalid_options(bilstm_model, english, tmp_path, settings, message):
    with pytest.raises(hf_slu.InputError, match=message):
        hf_slu.distill(
            **{"teacher": bilstm_model, "embedding_init": "random"} | settings,
            train_data=english,
            output_dir=tmp_path / "out",
        )


def test_distill_rejects_labels_unknown_to_teacher(bilstm_model, tmp_path):
    (tmp_path / "new.jsonl").write_text(json.dumps({"text": "feed the cat", "intent": "feed"}))
    with pytest.raises(hf_slu.InputError, match="does not know these intents: feed"):
        hf_slu.distill(teacher=bilstm_model, train_data=tmp_path / "new.jsonl", output_dir=tmp_path / "out")


def test_parse_size():
    assert [parse_size(size) for size in ("1MB", "0.5 mb", "64KiB", 1234)] == [10**6, 500_000, 65_536, 1234]
