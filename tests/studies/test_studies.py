from pathlib import Path

import pytest

from hf_slu.cli import main
from hf_slu.reporting.tables import METRIC_NAMES
from hf_slu.studies import lm_seeding, reordering
from hf_slu.studies.results import read_result, write_result
from hf_slu.training.train import parse_train_options

ROOT = Path(__file__).parents[2]


def write_results(directory, condition, values):
    for seed, value in enumerate(values, 1):
        scores = {
            f"massive:{locale} test": dict.fromkeys(METRIC_NAMES, value)
            for locale in ("es-ES", "hi-IN", "en-US")
        }
        write_result(directory / f"{condition}-seed{seed}.json", {"num_train_epochs": 4}, scores)


def render_tables(name, directory, capsys, *options):
    assert main(["study", name, "--output_dir", str(directory), "--tables_only", *options]) == 0
    return capsys.readouterr().out


def test_lm_tables_show_deviation_change_and_missing_runs(tmp_path, capsys):
    write_results(tmp_path, "500-random-es", [0.4, 0.5, 0.6])
    write_results(tmp_path, "500-monolingual-es", [0.4])
    output = render_tables("lm-seeding", tmp_path, capsys)
    assert "| Random | 500 | 3 of 3 | 50.0 ± 10.0 |" in output
    assert "| Monolingual LM | 500 | 1 of 3 | 40.0 | 40.0 | 40.0 | 40.0 | -20.0 | -3.9 |" in output
    assert f"| Shared LM | 500 | 0 of 3 |{' missing |' * 5} -10.8 |" in output
    assert (tmp_path / "tables.md").read_text(encoding="utf-8") == output
    pytest.importorskip("matplotlib")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_reordering_tables_average_the_domains_changes(tmp_path, capsys):
    for condition, value in {"iot-none": 0.5, "iot-slots": 0.4, "news-none": 0.1, "news-slots": 0.11}.items():
        write_results(tmp_path, f"mbert-{condition}", [value])
    output = render_tables("reordering", tmp_path, capsys, "--domains", "iot", "news", "play")
    assert "mBERT (4 epochs): one model per domain" in output
    assert "| iot | 50.0 (1 of 1) | 40.0 (1 of 1) | missing (0 of 1) | -20.0 | missing | -13.5 (" in output
    assert "| Slots, SemER | 2 of 3 | -5.0 | -13.3 |" in output


@pytest.mark.parametrize("study", [lm_seeding.build_study, reordering.build_study])
def test_runs_have_valid_options_and_unique_names(study, monkeypatch):
    # Reading a model's type would query the Hub.
    monkeypatch.setattr("hf_slu.initialization.architectures.read_model_type", lambda name: "bert")
    runs = study([1, 2]).runs
    assert len({run.name for run in runs}) == len(runs)
    for run in runs:
        parse_train_options({**run.settings, "output_dir": "unused"})


@pytest.mark.parametrize("name", ["lm-seeding", "reordering"])
def test_stored_results_match_run_settings(name):
    seeds = [1, 2, 3]
    studies = [
        lm_seeding.build_study(seeds),
        *(reordering.build_study(seeds, paper_epochs=n) for n in (1, 50)),
    ]
    runs = [(run.name, run.to_dict()) for study in studies for run in study.runs]
    paths = list((ROOT / "benchmarks/results" / name).glob("*-seed*.json"))
    assert paths
    assert [path.name for path in paths if (path.stem, read_result(path)["settings"]) not in runs] == []


def test_per_domain_mbert_runs_stop_early_on_english_dev(tmp_path, capsys):
    [run] = [run for run in reordering.build_study([1]).runs if run.condition == "mbert-alarm-none"]
    assert (run.settings["eval_data"], run.settings["early_stopping_patience"]) == ("massive:en-US", 6)
    scores = {"massive:hi-IN test": dict.fromkeys(METRIC_NAMES, 0.5)}
    write_result(tmp_path / f"{run.name}.json", run.to_dict(), scores)
    assert "mBERT (early stopping): one model per domain" in render_tables("reordering", tmp_path, capsys)


def test_study_rejects_option_of_other_study(tmp_path, capsys):
    assert main(["study", "lm-seeding", "--output_dir", str(tmp_path), "--domains", "iot"]) == 2
    assert "--domains is an option of the reordering study" in capsys.readouterr().err
