import json

import pytest

import hf_slu
from hf_slu.data import read_records, write_records
from hf_slu.training import transfer
from hf_slu.training.corpus import iterate_records
from hf_slu.training.trainer import SluTrainer
from hf_slu.translation import machine_translation


def translate_text(text):
    return f"{text} merci"


@pytest.fixture
def options(english, tmp_path):
    """Options for two train files, with ids that tell the rows apart, and their translations."""
    records = [{**record, "id": str(index)} for index, record in enumerate(read_records(english))]
    write_records(records[:100], tmp_path / "first.jsonl")
    write_records(records[100:], tmp_path / "second.jsonl")
    lines = [
        "" if index % 10 == 0 else translate_text(record["text"]) for index, record in enumerate(records)
    ]
    (tmp_path / "fr.txt").write_text("\n".join(lines) + "\n")
    (tmp_path / "lexicon.txt").write_text("thanks merci\n")
    return {
        "train_data": [tmp_path / "first.jsonl", tmp_path / "second.jsonl"],
        "output_dir": tmp_path / "model",
        "translations": tmp_path / "fr.txt",
        "target_language": "fr",
        "lexicon": tmp_path / "lexicon.txt",
        "max_steps": 2,
        "holdout": 0.1,
    }


@pytest.fixture
def stages(monkeypatch):
    """The records of each training stage, by locale and id, and its validation records."""
    stages, train = [], SluTrainer.train

    def record_stage(trainer, **keywords):
        records = [
            record for item in trainer.train_dataset.components for record in iterate_records(item.dataset)
        ]
        stages.append(
            {
                "source": {record["id"]: record for record in records if record["locale"] != "fr"},
                "target": {record["id"]: record for record in records if record["locale"] == "fr"},
                "arguments": trainer.args,
                "validation": {row["id"] for data in trainer.eval_dataset.values() for row in data},
            }
        )
        return train(trainer, **keywords)

    monkeypatch.setattr(SluTrainer, "train", record_stage)
    return stages


def check_translated_stage(stage):
    assert stage["target"]
    assert stage["validation"]
    assert stage["validation"].isdisjoint(stage["target"])
    for key, record in stage["target"].items():
        source = stage["source"][key]
        assert (record["text"], record["intent"]) == (translate_text(source["text"]), source["intent"])


@pytest.mark.parametrize("architecture", ["bert", "bilstm"])
def test_train_pairs_translations_after_sampling_and_holdout(architecture, options, tiny_settings, stages):
    domains = sorted({record["domain"] for record in read_records(options["train_data"][1])})[1:]
    options |= {"domains": domains, "max_train_samples": 80, "holdout": 0.2}
    hf_slu.train(**options, **tiny_settings[architecture])
    assert not stages[0]["target"]
    check_translated_stage(stages[1])
    assert all(int(key) % 10 for key in stages[1]["target"])
    assert json.loads((options["output_dir"] / "config.json").read_text())["track"] == "translations"
    assert "fr.txt" in (options["output_dir"] / "README.md").read_text()


@pytest.mark.parametrize(("provided", "expected"), [({}, True), ({"average_weights": False}, False)])
def test_translation_stage_keeps_learning_rate_and_averages_weights(
    provided, expected, options, tiny_settings, stages
):
    hf_slu.train(**options, **tiny_settings["bilstm"], **provided)
    first, second = (stage["arguments"] for stage in stages[:2])
    assert second.learning_rate == first.learning_rate
    assert second.average_weights is expected


def test_train_leaves_out_low_scores(options, tiny_settings, stages, monkeypatch, caplog):
    monkeypatch.setattr(transfer, "MIN_SCORE", 1.5)
    hf_slu.train(**options, **tiny_settings["bilstm"])
    assert len(stages) == 1
    assert "below 1.5 and are left out" in caplog.text


def test_distill_trains_on_machine_translations(options, bert_model, stages, monkeypatch, tmp_path):
    def translate_records(records, name, tag):
        assert (name, tag) == ("org/en-fr", "fr")
        return [translate_text(record["text"]) for record in records]

    monkeypatch.setenv("HF_SLU_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(machine_translation, "translate_records", translate_records)
    options |= {
        "translations": None,
        "translation_model": "org/en-fr",
        "synthetic_rows": 0,
        "embedding_init": "random",
        "hidden_size": 16,
    }
    hf_slu.distill(bert_model, **options)
    check_translated_stage(stages[0])
    assert "org/en-fr" in (options["output_dir"] / "README.md").read_text()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"translation_model": "a/b"}, "not both"),
        ({"target_language": ["fr", "de"]}, "one `target_language`"),
        ({"target_language": None, "lexicon": None}, "bilstm model needs `target_language`"),
        ({"translations": None, "translation_model": "a/b", "target_language": "en"}, "other than English"),
    ],
)
def test_train_raises_on_invalid_translation_options(overrides, message, options):
    with pytest.raises(hf_slu.InputError, match=message):
        hf_slu.train(**options | overrides, architecture="bilstm")
