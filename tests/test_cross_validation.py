import json
import statistics
from collections import Counter

import pytest
import yaml
from datasets import DatasetDict

import hf_slu
from hf_slu.cli import main
from hf_slu.core.records import to_record
from hf_slu.cross_validation import assign_folds
from hf_slu.data import read_records, to_dataset, write_records

NOUNS = ["one", "two", "red", "blue", "now", "later", "here", "there", "fast", "slow", "big", "small"]
RECORDS = [
    {"text": f"{verb} it {noun}", "intent": verb} for verb in ("play", "stop", "call") for noun in NOUNS
]


def test_assign_folds_stratifies_and_keeps_duplicates_together():
    records = [
        *RECORDS,
        {"text": "PLAY  it ｏne!", "intent": "play"},
        {"text": "stop it two", "intent": "call"},
    ]
    for seed in range(10):
        folds = assign_folds(records, 4, seed)
        assert sorted(index for fold in folds for index in fold) == list(range(len(records)))
        for fold in folds:
            assert (0 in fold, 13 in fold) == (36 in fold, 37 in fold)
            counts = Counter(records[index]["intent"] for index in fold)
            assert len(counts) == 3
            assert 3 <= min(counts.values()) <= max(counts.values()) <= 4
    assert assign_folds(records, 4, 0) == assign_folds(records, 4, 0) != assign_folds(records, 4, 1)


def test_assign_folds_keeps_samples_of_one_template_together(tmp_path):
    utterances = [f"{noun} [city]" for noun in NOUNS] + ["one [city](Agra)"]
    documents = [
        {"type": "intent", "name": "go", "utterances": utterances},
        {"type": "entity", "name": "city", "values": ["Agra", "Pune"]},
    ]
    (tmp_path / "bot.yaml").write_text(yaml.safe_dump_all(documents))
    records = list(read_records(tmp_path / "bot.yaml"))
    assert len(records) > 1.5 * len(NOUNS)
    nouns = [{records[index]["text"].split()[0] for index in fold} for fold in assign_folds(records, 3, 0)]
    assert sum(map(len, nouns)) == len(NOUNS)


def test_command_scores_out_of_fold_and_ranks_wrong_label_first(tmp_path, capsys, monkeypatch):
    rows = [*RECORDS, {"text": "play it <b>", "intent": "call"}, {"text": "hello", "intent": "greet"}]
    write_records([{"query": row["text"], "intent": row["intent"]} for row in rows], tmp_path / "rows.jsonl")
    train, trained_texts = hf_slu.train, Counter()

    def record_texts(train_data, **options):
        trained_texts.update(train_data["text"])
        return train(train_data=train_data, **options)

    monkeypatch.setattr(hf_slu, "train", record_texts)
    command = f"cross-validate --train_data {tmp_path}/rows.jsonl --columns text=query --folds 3 --json"
    model = "--architecture bilstm --embedding_size 16 --hidden_size 16 --max_steps 40 --learning_rate 0.02"
    gate = f"--report {tmp_path}/report.html --fail_under intent_accuracy=0.99"
    assert main(f"{command} {model} {gate}".split()) == 1
    output = capsys.readouterr()
    result = json.loads(output.out)
    assert "so their rows count as wrong: greet\n" in output.err
    assert trained_texts == {row["text"]: 2 for row in rows}
    assert 0.8 < result["intent_accuracy"] <= 36 / 38
    assert result["std"]["exact_match"] == statistics.stdev(fold["exact_match"] for fold in result["folds"])
    first = result["label_errors"][0]
    assert (first["row"], first["intent"], first["predicted_intent"]) == (37, "call", "play")
    assert "hello" not in [error["text"] for error in result["label_errors"]]
    assert "play it &lt;b&gt;" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "`folds`"),
        ({"folds": 1000}, "`folds`"),
        ({"output_dir": "x"}, "`output_dir`"),
        ({"match": "x"}, "`match`"),
        ({"min_score": 50}, "`min_score`"),
    ],
)
def test_cross_validate_rejects_invalid_options(english, options, message):
    with pytest.raises(hf_slu.InputError, match=message):
        hf_slu.cross_validate(english, **options)


def test_folds_keep_source_slot_definitions_and_score_out_of_scope(tmp_path, monkeypatch):
    (tmp_path / "nlu.yml").write_text(
        "nlu:\n"
        "- intent: pay\n  examples: |\n    - pay [Asha](payee)\n    - pay [Ravi](payee) [A12](code)\n"
        "    - pay [Appu](payee:Apurva)\n"
        "- intent: stop\n  examples: |\n    - stop\n    - stop it\n"
        "- intent: oos\n  examples: |\n    - hello\n    - bananas\n"
        "- lookup: payee\n  examples: |\n    - Meena\n"
        "- regex: code\n  examples: |\n    - A[0-9]+\n"
    )
    load_predictor, configs = hf_slu.load_predictor, []

    def record_config(directory):
        configs.append(json.loads((directory / "config.json").read_bytes()))
        return load_predictor(directory)

    monkeypatch.setattr(hf_slu, "load_predictor", record_config)
    options = {"architecture": "bilstm", "hidden_size": 8, "max_steps": 2, "slot_patterns": "code=B[0-9]"}
    result = hf_slu.cross_validate(tmp_path / "nlu.yml", 2, out_of_scope_intent="oos", **options)
    assert [config["slot_patterns"] for config in configs] == [{"code": ["A[0-9]+", "B[0-9]"]}] * 2
    assert all("Meena" in config["slot_values"]["payee"] for config in configs)
    # Only the fold that trains on the row with "Appu" knows that synonym.
    assert sorted(config["slot_values"]["payee"].get("Appu", "") for config in configs) == ["", "Apurva"]
    assert result.standard_deviations["out_of_scope_recall"] is not None


def test_cross_validate_rejects_model_that_was_trained_on_all_rows(bilstm_model, english):
    with pytest.raises(hf_slu.InputError, match="`model_name_or_path` may have been trained on"):
        hf_slu.cross_validate(english, 2, model_name_or_path=bilstm_model)


def test_cross_validate_scores_only_rows_that_are_new_to_starting_model(bilstm_model, english, tmp_path):
    old_rows = list(read_records(english))
    new_rows = [{**row, "text": f"{row['text']} then", "slots": []} for row in old_rows[::2]]
    write_records([*old_rows, *new_rows], tmp_path / "rows.jsonl")
    result = hf_slu.cross_validate(tmp_path / "rows.jsonl", 2, model_name_or_path=bilstm_model, max_steps=1)
    row_numbers = result.pooled.row_numbers
    assert len(row_numbers) == len(result.pooled.outcomes) > len(new_rows) / 4
    assert min(row_numbers) > len(old_rows)
    assert [outcome.intent for outcome in result.pooled.outcomes] == [
        new_rows[number - len(old_rows) - 1]["intent"] for number in row_numbers
    ]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (RECORDS[::12], {}, "each intent of `train_data` has all of its rows in one fold"),
        (
            [*RECORDS, {"text": "hello", "intent": "oos"}, {"text": "Hello!", "intent": "oos"}],
            {"out_of_scope_intent": "oos"},
            "`out_of_scope_intent` is 'oos', which needs at least 2 distinct texts",
        ),
    ],
)
def test_cross_validate_rejects_intents_that_no_fold_can_learn(rows, options, message, monkeypatch):
    monkeypatch.setattr(hf_slu, "train", None)
    with pytest.raises(hf_slu.InputError, match=message):
        hf_slu.cross_validate(to_dataset(map(to_record, rows)), 3, **options)


@pytest.mark.parametrize(("options", "expected_recall"), [({}, 1), ({"min_score": 0}, 0)])
def test_cross_validate_applies_threshold_for_out_of_scope_intent(options, expected_recall, tiny_settings):
    options = tiny_settings["bilstm"] | {"max_steps": 60, "out_of_scope_intent": "call", **options}
    scores = hf_slu.cross_validate(to_dataset(map(to_record, RECORDS)), 2, **options).pooled.scores
    assert scores["out_of_scope_recall"] == expected_recall
    assert scores["in_scope_accuracy"] > 0.8


@pytest.mark.parametrize(
    ("row_count", "has_validation_split", "options", "expected_head"),
    [
        (300, False, {}, "classifier"),
        (220, False, {}, "prototypes"),  # `train` holds out 44 records
        (220, True, {}, "classifier"),
        (300, False, {"intent_head": "prototypes"}, "prototypes"),
    ],
)
def test_folds_use_intent_head_that_train_selects_for_all_rows(
    row_count, has_validation_split, options, expected_head, tiny_encoder, tmp_path, monkeypatch
):
    intents = ["play", "stop"] * (row_count // 2)
    rows = [{"text": f"{intent} {index}", "intent": intent} for index, intent in enumerate(intents)]
    data = DatasetDict(train=to_dataset(map(to_record, rows)))
    if has_validation_split:
        data["validation"] = to_dataset(map(to_record, RECORDS[:24]))
    load_predictor, heads = hf_slu.load_predictor, []

    def record_head(directory):
        heads.append(json.loads((directory / "config.json").read_bytes())["intent_head"])
        return load_predictor(directory)

    monkeypatch.setattr(hf_slu, "load_predictor", record_head)
    options = {"model_name_or_path": tiny_encoder, "num_train_epochs": 0, **options}
    hf_slu.cross_validate(data, 2, **options)
    hf_slu.train(data, tmp_path / "model", **options)
    record_head(tmp_path / "model")
    assert heads == [expected_head] * 3
