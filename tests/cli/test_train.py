import json

import pytest
import yaml

from hf_slu.cli import main
from hf_slu.cli.training_options import expand_arguments


def run_command(capsys, *arguments):
    code = main(list(map(str, arguments)))
    return code, *capsys.readouterr()


def test_train_accepts_both_option_styles_and_prints_only_scores(capsys, english, hindi, tmp_path):
    code, out, err = run_command(
        capsys, "train", "--train-data", english, "--test_data", hindi, f"--output-dir={tmp_path}",
        "--architecture", "bilstm", "--hidden-size", 8, "--max-steps", 2,
    )  # fmt: skip
    assert code == 0
    assert out.splitlines()[1].startswith("Exact match")
    assert "Training" in err
    assert json.loads((tmp_path / "config.json").read_text())["hidden_size"] == 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--epochs", "3"], "unrecognized arguments: --epochs"),
        (["--learning_rate", "fast"], "invalid float"),
        (["--slot_swap_rate", "2"], "between 0 and 1"),
        (["--per_device_train_batch_size", "0"], "at least 1"),
        (["--preset", "paper-mbert"], "--architecture bert"),
        (["--domains", "gardening"], "no record in the domains gardening"),
        (["--target_language", "xx"], "xx"),
        (["--eval_data", "missing.jsonl"], "missing.jsonl"),
        (["--metric_for_best_model", "bleu"], "must be one of"),
        (["--seed", "-1"], "--seed"),
        (["--slot_types", "time"], "--slot_types takes LABEL=VALUE"),
        (["--slot_types", "time=clock"], "clock"),
        (["--slot_patterns", "time=("], "time"),
        (["--out_of_scope_intent", "other"], "--out_of_scope_intent is 'other'"),
        (["--frozen_layers", "2"], "is for --architecture bert"),
        (["--lexicon", "words.txt"], "needs --target_language"),
        (["--activation_checkpointing"], "is for transformers"),
        (["--report_to", "wandb"], "not installed"),
        (["--optim", "adamw_8bit"], "bitsandbytes"),
        (["--target_rate", "1"], "needs --target_language"),
        (["--augment", "false", "--digit_rate", "0.5"], "--digit_rate needs --augment"),
        (["--head_size", "64"], "--head_size needs --head_layers"),
        (["--noam_factor", "1"], "is for --architecture bert"),
        (["--holdout", "nan"], "between 0 and"),
        (["--num_train_epochs", "-1"], "at least 0"),
        (["--reorder", "learned"], "target_examples"),
    ],
)
def test_train_exits_2_on_invalid_option(capsys, english, tmp_path, options, message):
    code, out, err = run_command(
        capsys,
        "train",
        "--train_data",
        english,
        "--output_dir",
        tmp_path,
        "--architecture",
        "bilstm",
        "--max_steps=1",
        *options,
    )
    assert (code, out) == (2, "")
    assert message in err
    assert not list(tmp_path.iterdir())


def test_train_reports_file_and_line_of_invalid_row(capsys, tmp_path):
    (tmp_path / "rows.jsonl").write_text('{"text": "stop", "intent": "stop"}\n{"text": "go"}\n')
    code, _, err = run_command(
        capsys, "train", "--train_data", tmp_path / "rows.jsonl", "--output_dir", tmp_path / "out"
    )
    assert code == 2
    assert "rows.jsonl, line 2" in err


@pytest.mark.parametrize("command", ["train", "distill", "pretrain-lm"])
def test_help_does_not_import_torch(command, run_python):
    source = "import sys; sys.modules['torch'] = None; from hf_slu.cli import main; main(sys.argv[1:])"
    assert "--train_data" in run_python(source, command, "--help").stdout


@pytest.mark.parametrize("suffix", ["json", "yaml"])
def test_train_reads_argument_file_and_later_options_override_it(suffix, capsys, english, hindi, tmp_path):
    options = {"train_data": [str(hindi)], "output-dir": str(tmp_path / "model"), "architecture": "bilstm"}
    options |= {"hidden_size": 8, "max_steps": 1, "augment": False, "holdout": None}
    options |= {"slot_types": {"time": "time"}, "slot_patterns": {"code": ["[a-z]{2,3}=\\d+", "#\\d+"]}}
    path = tmp_path / f"arguments.{suffix}"
    path.write_text(json.dumps(options) if suffix == "json" else yaml.safe_dump(options))
    assert run_command(capsys, "train", path, "--train-data", english)[0] == 0
    config = json.loads((tmp_path / "model/config.json").read_text())
    assert config["labelled_languages"] == ["en"]
    assert (
        config.items()
        >= {key: options[key] for key in ("hidden_size", "slot_types", "slot_patterns")}.items()
    )


@pytest.mark.parametrize(
    ("content", "message"), [("{", "cannot be parsed"), ("[1]", "must map option names")]
)
def test_train_rejects_invalid_argument_file(content, message, capsys, tmp_path):
    (tmp_path / "arguments.json").write_text(content)
    code, _, error = run_command(capsys, "train", tmp_path / "arguments.json")
    assert (code, message in error) == (2, True)


def test_argument_file_reads_no_as_string(tmp_path):
    path = tmp_path / "arguments.yaml"
    path.write_text("save_strategy: no\ntarget_language: [no]\naccelerator_config: {even_batches: false}\n")
    assert expand_arguments([str(path)]) == [
        *("--save_strategy", "no", "--target_language", "no"),
        *("--accelerator_config", '{"even_batches": false}'),
    ]
