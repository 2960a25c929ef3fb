"""Projection onto reordered English, which the tiny English models can read and whose labels are known."""

import json

import pytest

import hf_slu
from hf_slu.cli import main
from hf_slu.core.records import to_record
from hf_slu.data import WRITERS, read_records
from hf_slu.transforms.reorder.slots import move_leading_words
from hf_slu.translation.projection import MIN_SCORE, LabelProjector


@pytest.fixture(scope="module")
def sources(english):
    return list(read_records(english))[::4]


@pytest.fixture(scope="module")
def targets(sources):
    return [move_leading_words(record) for record in sources]


@pytest.fixture
def arguments(bilstm_model, sources, targets, tmp_path):
    """The arguments of `hf-slu translate` other than OUTPUT. The first row is not translated."""
    hf_slu.data.write_records(sources, tmp_path / "en.jsonl")
    (tmp_path / "fr.txt").write_text("\n" + "".join(f"{record['text']}\n" for record in targets[1:]))
    options = ["--target_language=fr", f"--translations={tmp_path / 'fr.txt'}"]
    return ["translate", *options, str(bilstm_model), str(tmp_path / "en.jsonl")]


def count_matches(records, expected_records):
    return sum(one["slots"] == other["slots"] for one, other in zip(records, expected_records, strict=True))


def test_projection_is_more_accurate_than_prediction(trained_model, sources, targets, caplog):
    projector, texts = LabelProjector.from_pretrained(trained_model), [record["text"] for record in targets]
    projected = projector.project_corpus(sources, texts, "fr")
    assert [(record["id"], record["intent"]) for record in projected] == [
        (r["id"], r["intent"]) for r in sources
    ]
    predicted = [to_record(prediction) for prediction in projector.predictor.predict(texts)]
    assert count_matches(projected, targets) > max(count_matches(predicted, targets), 0.8 * len(targets))
    assert "shifted" not in caplog.text


def test_projection_omits_slot_that_translation_drops(bilstm_model, sources):
    records = [record for record in sources if len(record["slots"]) == 1 and record["slots"][0]["start"] > 8]
    pairs = [(record, record["text"][: record["slots"][0]["start"]]) for record in records]
    projected, _ = LabelProjector.from_pretrained(bilstm_model).project_pairs(pairs, "fr")
    assert sum(not record["slots"] for record in projected) > 0.5 * len(records) > 5


def test_projection_scores_shifted_pairs_zero(bilstm_model, sources, caplog):
    texts = [record["text"] for record in sources]
    texts.insert(60, texts.pop(20))
    projected = LabelProjector.from_pretrained(bilstm_model).project_corpus(sources, texts, "fr")
    assert "look shifted between rows 21 and 6" in caplog.text
    assert all(record["score"] == 0 for record in projected[20:60])
    assert any(record["score"] >= MIN_SCORE for record in projected[:20])


def test_projection_gives_valid_records_for_hard_texts(bert_model, hard_texts, sources):
    texts = ["", "\u200b", *(record["text"] for record in hard_texts if len(record["text"]) < 100)]
    source = max(sources, key=lambda record: len(record["slots"]))
    projected, _ = LabelProjector.from_pretrained(bert_model).project_pairs(
        [(source, t) for t in texts], "fr"
    )
    assert projected[0]["score"] == projected[1]["score"] == 0
    for record in projected:
        assert to_record(record)["slots"] == record["slots"]
        assert 0 <= record["score"] <= 1


def test_projection_raises_if_model_cannot_read_script(bilstm_model, sources):
    with pytest.raises(hf_slu.InputError, match="cannot read the translations"):
        LabelProjector.from_pretrained(bilstm_model).project_corpus(sources[:1], ["गाना बजाओ"], "hi")


def test_projection_raises_on_unknown_slot_label(bilstm_model):
    source = to_record({"text": "go", "slots": [{"label": "zzz", "start": 0, "end": 2}]})
    with pytest.raises(hf_slu.InputError, match="slot labels: zzz"):
        LabelProjector.from_pretrained(bilstm_model).project_corpus([source], ["go"], "fr")


@pytest.mark.parametrize("batched", [False, True])
def test_label_projection_maps_dataset(batched, bilstm_model, sources, targets):
    dataset = hf_slu.data.to_dataset(sources[:20])
    translations = [None, *(record["text"] for record in targets[1:20])]
    mapped = dataset.add_column("translation", translations).map(
        hf_slu.label_projection(bilstm_model, "fr"), batched=batched, remove_columns="translation"
    )
    assert mapped.remove_columns("score").features == dataset.features
    assert (mapped[0]["text"], mapped[0]["score"], mapped[1]["locale"]) == ("", 0, "fr")
    assert count_matches(mapped.to_list()[1:], targets[1:20]) > 14


@pytest.mark.parametrize("suffix", WRITERS)
def test_translate_command_writes_every_format_with_scores(suffix, arguments, targets, tmp_path):
    output = tmp_path / f"output.{suffix}"
    assert main([*arguments, str(output)]) == 0
    records = list(read_records(output))
    assert {record["locale"] for record in records} == {"fr"}
    assert count_matches(records, targets[1:]) > 0.8 * len(targets)
    assert b"score" in output.read_bytes()


def test_translate_command_filters_nothing_and_writes_to_stdout(arguments, targets, capfdbinary):
    assert main([*arguments, "-"]) == 0
    rows = [json.loads(line) for line in capfdbinary.readouterr().out.splitlines()]
    assert [row["text"] for row in rows] == [record["text"] for record in targets[1:]]
    assert len({row["score"] for row in rows}) > 10


@pytest.mark.parametrize("name", ["en.jsonl", "fr.txt"])
def test_translate_command_does_not_overwrite_its_inputs(name, arguments, tmp_path):
    content = (tmp_path / name).read_bytes()
    assert main([*arguments, str(tmp_path / name)]) == 2
    assert (tmp_path / name).read_bytes() == content
