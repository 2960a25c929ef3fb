import json
import os
import subprocess
import sys
from pathlib import Path

import datasets
import evaluate
import pytest

import hf_slu
from hf_slu.scoring import score

WORKED_CASES = list(
    map(json.loads, (Path(__file__).parents[0] / "cases/metric.jsonl").read_bytes().splitlines())
)
FIVES = {"text": "5 times 5", "intent": "multiply", "slots": [{"label": "number", "start": 0, "end": 1}]}
OTHER_FIVE = {**FIVES, "slots": [{"label": "number", "start": 8, "end": 9}]}


@pytest.fixture
def semer(tmp_path):
    return evaluate.load("semer", cache_dir=str(tmp_path))


@pytest.mark.parametrize("worked_case", WORKED_CASES, ids=lambda case: case["name"])
def test_combined_metrics_return_every_score(worked_case, semer, tmp_path):
    rows = {side: worked_case[side] for side in ("references", "predictions")}
    scores = evaluate.combine([semer, evaluate.load("irer", cache_dir=str(tmp_path))]).compute(**rows)
    assert scores == score(**rows)


def test_compute_forwards_match(semer):
    assert semer.compute(predictions=[OTHER_FIVE], references=[FIVES])["semer"] == 0
    assert semer.compute(predictions=[OTHER_FIVE], references=[FIVES], match="span")["semer"] == 0.5


@pytest.mark.parametrize("row_format", [None, "numpy"])
def test_compute_accepts_dataset_and_pipeline_output(semer, row_format):
    references = datasets.Dataset.from_list([FIVES, {**FIVES, "slots": []}]).with_format(row_format)
    slot = {"label": "number", "start": 0, "end": 1, "value": "5", "score": 0.9, "canonical": None}
    predictions = [{**FIVES, "slots": [slot], "domain": None, "intent_score": 0.7}, {"intent": None}]
    assert semer.compute(predictions=predictions, references=references)["semer"] == 1 / 3


def test_add_and_add_batch_accumulate(semer):
    semer.add(prediction={"intent": "stop"}, reference=FIVES)
    semer.add_batch(predictions=[FIVES], references=[FIVES])
    assert semer.compute()["semer"] == 0.5


def test_compute_rejects_invalid_rows_and_recovers(semer):
    with pytest.raises(ValueError, match="prediction 2"):
        semer.compute(predictions=[FIVES, "multiply"], references=[FIVES, FIVES])
    with pytest.raises(ValueError, match="2 references but 1 predictions"):
        semer.compute(predictions=[FIVES], references=[FIVES, FIVES])
    assert semer.compute(predictions=[FIVES], references=[FIVES])["semer"] == 0


def test_metric_loads_by_path(tmp_path, monkeypatch):
    monkeypatch.setattr(evaluate.config, "HF_MODULES_CACHE", tmp_path)
    irer = evaluate.load(str(hf_slu.RESOURCES / "metrics" / "irer"), cache_dir=str(tmp_path))
    assert irer.compute(predictions=[{**FIVES, "intent": "add"}], references=[FIVES])["irer"] == 1


def run_with_unwritable_cache(code, directory):
    (directory / "file").touch()  # not even root can create a directory under a file
    cache = {"HF_MODULES_CACHE": str(directory / "file" / "modules"), "HF_EVALUATE_OFFLINE": "1"}
    return subprocess.check_output(
        [sys.executable, "-c", code], cwd=directory, env=os.environ | cache, text=True
    )


def test_importing_the_package_loads_neither_torch_nor_evaluate(tmp_path):
    code = "import sys, hf_slu; print({'torch', 'evaluate'} & set(sys.modules))"
    assert run_with_unwritable_cache(code, tmp_path) == "set()\n"


def test_bare_names_load_offline_when_evaluate_was_imported_first(tmp_path):
    rows = "predictions=[{'intent': 'a'}], references=[{'intent': 'b'}]"
    code = f"from evaluate import load; import hf_slu; print(load('semer', cache_dir='.').compute({rows}))"
    assert "'semer': 1.0" in run_with_unwritable_cache(code, tmp_path)


def test_combined_metrics_accept_add(semer, tmp_path):
    combined = evaluate.combine([semer, evaluate.load("irer", cache_dir=str(tmp_path))])
    combined.add(prediction={"error": "too long"}, reference=FIVES)
    combined.add(predictions=FIVES, references=FIVES)
    scores = combined.compute()
    assert (scores["semer"], scores["irer"]) == (0.5, 0.5)
