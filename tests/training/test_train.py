import json
import random
import shutil

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel, BertTokenizer, pipeline

import hf_slu
from hf_slu.core.records import make_slot
from hf_slu.data import read_records, write_records
from hf_slu.loading import load_model
from hf_slu.training.augmentation import generate_out_of_scope


@pytest.mark.parametrize("architecture", ["bert", "bilstm"])
def test_fitted_model_predicts_exact_slot_spans(architecture, tiny_settings, hard_texts, tmp_path):
    write_records(hard_texts, tmp_path / "texts.jsonl")
    settings = {"num_train_epochs": 80, "augment": False, **tiny_settings[architecture]}
    hf_slu.train(train_data=tmp_path / "texts.jsonl", output_dir=tmp_path / "model", **settings)
    predictions = pipeline("slu", model=str(tmp_path / "model"))(hard_texts)
    for record, prediction in zip(hard_texts, predictions, strict=True):
        assert [
            {key: slot[key] for key in ("label", "start", "end", "value")} for slot in prediction["slots"]
        ] == record["slots"]
        assert (prediction["intent"], prediction["domain"], prediction["domain_score"]) == (
            record["intent"],
            None,
            None,
        )


def test_slot_can_end_inside_pretrained_token(tiny_settings, tiny_encoder, tmp_path):
    encoder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "あすの", "##てんき", "あ"]
    vocabulary += [f"##{letter}" for letter in "すのてんき"]
    BertTokenizer({token: n for n, token in enumerate(vocabulary)}).save_pretrained(encoder)
    row = {"text": "あすのてんき", "intent": "weather", "slots": [make_slot("あすのてんき", "date", 0, 2)]}
    write_records([row], tmp_path / "rows.jsonl")
    settings = tiny_settings["bert"] | {"model_name_or_path": encoder, "head_learning_rate": 2e-2}
    hf_slu.train(train_data=tmp_path / "rows.jsonl", output_dir=tmp_path / "model", max_steps=60, **settings)
    hf_slu.export_model(tmp_path / "model", tmp_path / "export")
    for directory in ("model", "export"):
        predictor = hf_slu.load_predictor(tmp_path / directory)
        assert predictor.text_encoder.encode([row["text"]])[0].input_ids == [2, 5, 6, 3]
        assert [slot["value"] for slot in predictor.predict([row])[0]["slots"]] == ["あす"]


def test_pretrained_encoder_transfers_to_hindi(english, hindi, tmp_path):
    encoder = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    scores = hf_slu.train(
        train_data=english,
        test_data=hindi,
        model_name_or_path=encoder,
        output_dir=tmp_path,
        num_train_epochs=4,
    )
    assert scores[f"{english} held out"]["slot_f1"] > 0.5
    assert scores[f"{hindi} test"]["intent_accuracy"] > 0.7


def test_train_saves_best_checkpoint(train_options, english):
    # A huge constant learning rate makes the later checkpoints erratic.
    settings = {
        "max_steps": 60,
        "eval_steps": 10,
        "save_total_limit": 9,
        "learning_rate": 0.5,
        "lr_scheduler_type": "constant",
    }
    [scores] = hf_slu.train(**train_options | settings, eval_data=english).values()
    log = json.loads((train_options["output_dir"] / "checkpoint-60/trainer_state.json").read_text())[
        "log_history"
    ]
    records = list(read_records(english))
    measured = hf_slu.scoring.score(
        records, hf_slu.load_predictor(train_options["output_dir"]).predict(records), "span"
    )
    assert (
        scores["exact_match"]
        == measured["exact_match"]
        == max(entry.get("eval_exact_match", 0) for entry in log)
    )


def test_unseen_labels_count_as_errors(train_options, tmp_path):
    row = {
        "text": "feed the cat",
        "intent": "feed",
        "domain": "pets",
        "slots": [{"label": "pet", "start": 9, "end": 12}],
    }
    write_records([row], tmp_path / "new.jsonl")
    scores = hf_slu.train(**train_options, eval_data=tmp_path / "new.jsonl", test_data=tmp_path / "new.jsonl")
    assert [(actual["irer"], actual["slot_recall"]) for actual in scores.values()] == [(1, 0), (1, 0)]


def test_paper_preset_builds_published_model(train_options, tiny_encoder):
    provided = {key: train_options[key] for key in ("train_data", "output_dir", "max_steps")}
    hf_slu.train(
        **provided,
        preset="paper-mbert",
        warmup_steps=1000,
        model_name_or_path=tiny_encoder,
        slot_dropout=0.3,
        save_steps=3,
    )
    heads = AutoModel.from_pretrained(train_options["output_dir"]).heads
    assert [type(layer).__name__ for layer in heads.intent].count("GELU") == 2
    assert (heads.intent[1].out_features, heads.intent[0].p, heads.slot[0].p) == (768, 0.5, 0.3)
    assert (heads.domain, heads.config.pooling) == (None, "max")
    log = json.loads((train_options["output_dir"] / "checkpoint-3/trainer_state.json").read_text())[
        "log_history"
    ]
    rates = {entry["step"]: entry["learning_rate"] for entry in log if "learning_rate" in entry}
    assert rates[3] == pytest.approx(0.1 * 48**-0.5 * 2 * 1000**-1.5)


def test_train_saves_canonical_values(bilstm_model, train_options, tmp_path):
    [slot, *_] = hf_slu.load_predictor(bilstm_model).predict(["wake me up at seven tomorrow"])[0]["slots"]
    assert slot["canonical"] is None
    (tmp_path / "values.json").write_text(json.dumps({slot["label"]: {"Canon": [slot["value"]]}}))
    settings = {"model_name_or_path": bilstm_model, "slot_values": tmp_path / "values.json", "max_steps": 1}
    hf_slu.train(train_options["train_data"], train_options["output_dir"], **settings)
    [prediction] = hf_slu.load_predictor(train_options["output_dir"]).predict(
        ["WAKE ME UP AT SEVEN TOMORROW"]
    )
    assert prediction["slots"][0]["canonical"] == "Canon"


def test_self_training_ignores_labels_of_unlabelled_data(train_options, hindi, tmp_path):
    write_records(({"text": record["text"]} for record in read_records(hindi)), tmp_path / "bare.jsonl")
    weights = []
    for source in (hindi, tmp_path / "bare.jsonl", None):
        hf_slu.train(**train_options, unlabelled_data=source, overwrite_output_dir=True)
        weights.append((train_options["output_dir"] / "model.safetensors").read_bytes())
    assert weights[0] == weights[1] != weights[2]


def test_synthetic_out_of_scope_texts_score_low(bilstm_model):
    rng = random.Random(0)
    actual = hf_slu.load_predictor(bilstm_model).predict(
        generate_out_of_scope({"text": ""}, rng) for _ in range(100)
    )
    assert sum(prediction["intent_score"] > 0.5 for prediction in actual) < 25


def test_train_rejects_long_test_text_before_training(english, tiny_settings, tmp_path):
    write_records([{"text": "play " * 200, "intent": "play"}], tmp_path / "long.jsonl")
    with pytest.raises(hf_slu.InputError, match=r"long.jsonl, line 1: .* limit is 126"):
        hf_slu.train(
            train_data=english,
            test_data=tmp_path / "long.jsonl",
            output_dir=tmp_path / "out",
            **tiny_settings["bert"],
        )
    assert not list(tmp_path.glob("out/*"))


def test_train_learns_target_language_from_lexicon(tiny_settings, english, tmp_path):
    words = {word for record in read_records(english) for word in record["text"].split() if word.isalpha()}
    foreign = str.maketrans("abcdefghijklmnopqrstuvwxyz", "कखगघचछजझटठडढणतथदधनपफबभमयरल")
    (tmp_path / "lexicon.txt").write_text(
        "".join(f"{word} {word.translate(foreign)}\n" for word in sorted(words)), encoding="utf-8"
    )
    translated = [
        {"text": row["text"].translate(foreign), "intent": row["intent"]} for row in read_records(english)
    ]
    write_records(translated, tmp_path / "foreign.jsonl")
    settings = {
        "target_language": "hi",
        "lexicon": tmp_path / "lexicon.txt",
        "test_data": tmp_path / "foreign.jsonl",
    }
    scores = hf_slu.train(
        train_data=english,
        output_dir=tmp_path / "out",
        num_train_epochs=12,
        target_rate=0.9,
        **settings,
        **tiny_settings["bilstm"],
    )
    assert scores[f"{tmp_path / 'foreign.jsonl'} test"]["intent_accuracy"] > 0.4  # chance is 0.1
    assert "zero-shot" in (tmp_path / "out/README.md").read_text()


def test_train_accepts_dataset_objects(train_options, english):
    data = hf_slu.load_data(english)["train"].map(hf_slu.reorder_by_slots)
    assert list(hf_slu.train(**train_options | {"train_data": data})) == ["the data set held out"]
    assert "--train_data DATA" in (train_options["output_dir"] / "README.md").read_text()


def test_scores_are_named_by_split(train_options, english, tmp_path):
    for split in ("train", "valid"):
        write_records(read_records(english), tmp_path / "data" / f"{split}.jsonl")
    scores = hf_slu.train(
        **train_options | {"train_data": tmp_path / "data"}, split="valid", test_data=tmp_path / "data"
    )
    assert list(scores) == [f"{tmp_path / 'data'} held out", f"{tmp_path / 'data'} validation"]


@pytest.mark.parametrize(("rate", "message"), [(float("inf"), "diverged"), (-1.0, "`learning_rate` must be")])
def test_train_saves_no_model_on_invalid_learning_rate(train_options, rate, message):
    with pytest.raises(hf_slu.InputError, match=message):
        hf_slu.train(**train_options | {"learning_rate": rate})
    assert not (train_options["output_dir"] / "config.json").exists()


def test_possessive_suffix_is_added_by_rule(tiny_settings, tmp_path):
    texts = {
        "play today's news": ("date", 5, 12),
        "call Mum’s phone": ("person", 5, 8),
        "news for today": ("date", 9, 14),
    }
    rows = [{"text": text, "intent": "do", "slots": [make_slot(text, *slot)]} for text, slot in texts.items()]
    write_records(rows * 2, tmp_path / "rows.jsonl")
    settings = {"augment": False, "max_steps": 60, **tiny_settings["bilstm"]}
    hf_slu.train(train_data=tmp_path / "rows.jsonl", output_dir=tmp_path / "model", **settings)
    model, tokenizer = load_model(tmp_path / "model")
    assert hf_slu.SluCollator(tokenizer, model.config)(rows[:1])["tag_ids"].tolist() == [[0, 1, 0, 0, 0]]
    hf_slu.export_model(tmp_path / "model", tmp_path / "export")
    for directory in ("model", "export"):
        actual = hf_slu.load_predictor(tmp_path / directory).predict(rows)
        assert [row["slots"][0]["value"] for row in actual] == ["today's", "Mum", "today"]


def test_bilstm_trains_in_bf16_on_any_cpu(english, tiny_settings, tmp_path):
    settings = tiny_settings["bilstm"] | {"bf16": True, "use_cpu": True, "num_train_epochs": 10}
    [scores] = hf_slu.train(train_data=english, output_dir=tmp_path, **settings).values()
    assert scores["intent_accuracy"] > 0.4


def test_track_reflects_all_target_language_data(english, hindi, tiny_settings, tmp_path):
    (tmp_path / "lexicon.txt").write_text("play चलाओ\n", encoding="utf-8")
    shared = {
        "train_data": english,
        "target_language": "hi",
        "lexicon": tmp_path / "lexicon.txt",
        "max_steps": 1,
    }
    runs = {
        "zero-shot": {},
        "unlabelled": {"unlabelled_data": hindi},
        "few-shot": {"eval_data": hindi},
        "supervised": {"train_data": [english, hindi]},
    }
    for expected, settings in runs.items():
        hf_slu.train(**tiny_settings["bilstm"] | shared | settings, output_dir=tmp_path / expected)
        assert read_track(tmp_path / expected) == expected
    hf_slu.train(**shared, model_name_or_path=tmp_path / "supervised", output_dir=tmp_path / "later")
    assert read_track(tmp_path / "later") == "supervised"


@pytest.mark.parametrize(("tag", "text"), [("hi", "गाना चलाओ"), ("es", "pon una cancion nueva")])
def test_record_without_locale_counts_as_target_language(tag, text, english, tiny_settings, tmp_path):
    (tmp_path / "lexicon.txt").write_text("play चलाओ\n", encoding="utf-8")
    (tmp_path / "target.csv").write_text(f"text,intent\n{text},play_music\n", encoding="utf-8")
    options = {"target_language": tag, "lexicon": tmp_path / "lexicon.txt", "max_steps": 1}
    hf_slu.train([english, tmp_path / "target.csv"], tmp_path / "model", **tiny_settings["bilstm"], **options)
    assert read_track(tmp_path / "model") == "supervised"


def read_track(directory):
    return json.loads((directory / "config.json").read_text())["track"]


def test_train_saves_weight_average_instead_of_best_checkpoint(english, tiny_settings, tmp_path):
    (tmp_path / "lexicon.txt").write_text("play चलाओ\n", encoding="utf-8")
    options = tiny_settings["bert"] | {"target_language": "hi", "lexicon": tmp_path / "lexicon.txt"}
    options |= {
        "max_steps": 4,
        "save_steps": 1,
        "save_total_limit": 4,
        "holdout": 0.1,
        "intent_head": "classifier",
        "lr_scheduler_type": "constant",
    }
    # This metric improves with training, so its reverse selects an early checkpoint.
    options |= {"metric_for_best_model": "ser", "greater_is_better": True}
    for name, overrides in {"averaged": {}, "plain": {"average_weights": False}}.items():
        hf_slu.train(english, tmp_path / name, **options, **overrides)
    assert (
        json.loads((tmp_path / "averaged/checkpoint-4/trainer_state.json").read_text())["best_global_step"]
        < 4
    )
    third, fourth = (load_file(tmp_path / f"plain/checkpoint-{step}/model.safetensors") for step in (3, 4))
    saved = load_file(tmp_path / "averaged/model.safetensors")
    # Calibration shifts the bias of the intent logits.
    for name in third.keys() - {"heads.intent.4.bias"}:
        torch.testing.assert_close(saved[name], (third[name] + fourth[name]) / 2)


def test_out_of_scope_intent_teaches_none_class(english, tiny_settings, tmp_path):
    records, directory = list(read_records(english)), tmp_path / "model"
    name = records[0]["intent"]
    options = tiny_settings["bert"] | {"max_steps": 140, "head_learning_rate": 1e-2, "augment": False}
    [scores] = hf_slu.train(
        english, directory, eval_data=english, out_of_scope_intent=name, **options
    ).values()
    predictor = hf_slu.load_predictor(directory)
    assert name not in predictor.intents
    predictions = predictor.predict([row for row in records if row["intent"] == name], min_score=0.5)
    assert sum(prediction["intent"] is None for prediction in predictions) > 0.8 * len(predictions)
    assert scores == hf_slu.scoring.score(records, predictor.predict(records, min_score=0.5), "span", name)
    assert scores["intent_accuracy"] > 0.8
    hf_slu.train(english, tmp_path / "next", model_name_or_path=directory, max_steps=1)
    assert hf_slu.load_predictor(tmp_path / "next").intents == predictor.intents


def test_bilstm_rejects_target_language_without_any_words(english, tiny_settings, tmp_path):
    with pytest.raises(hf_slu.InputError, match="no word list for Khmer"):
        hf_slu.train(english, tmp_path, target_language="km", **tiny_settings["bilstm"])


def test_track_is_unlabelled_after_language_model(english, shared_lm, tmp_path):
    (tmp_path / "lexicon.txt").write_text("play चलाओ\n", encoding="utf-8")
    options = {"target_language": "hi", "lexicon": tmp_path / "lexicon.txt", "max_steps": 1}
    hf_slu.train(english, tmp_path / "model", model_name_or_path=shared_lm, **options)
    assert read_track(tmp_path / "model") == "unlabelled"


def test_continuing_requires_out_of_scope_records(english, tiny_settings, tmp_path):
    (tmp_path / "other.csv").write_text("text,intent\nwho are you,other\nsing to me,other\n")
    options = tiny_settings["bilstm"] | {"out_of_scope_intent": "other", "max_steps": 1}
    hf_slu.train([english, tmp_path / "other.csv"], tmp_path / "first", **options)
    with pytest.raises(hf_slu.InputError, match="out-of-scope intent 'other'"):
        hf_slu.train(english, tmp_path / "second", model_name_or_path=tmp_path / "first")
