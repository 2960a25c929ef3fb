import json
import threading
from dataclasses import replace

import pytest
from filelock import FileLock

import hf_slu
from hf_slu.studies.runner import Artifact, Run, Runner, Study, select_runs


def build_study(runs):
    return Study(runs, lambda results: "", lambda results: [])


@pytest.fixture
def trained_names(monkeypatch):
    """The names of the runs that have been trained. A run with `fail` is interrupted."""
    names = []

    def train(output_dir, fail=False, **settings):
        output_dir.mkdir(exist_ok=True)
        if fail:
            raise KeyboardInterrupt
        names.append(output_dir.name)
        return {"test": {"irer": 0.5}}

    monkeypatch.setattr("hf_slu.train", train)
    return names


def test_runner_resumes_without_repeating_runs_or_artifacts(tmp_path, trained_names):
    built_paths = []

    def build_artifact(path, data_dir):
        built_paths.append(path)
        path.mkdir(parents=True)

    artifact = Artifact("lm", "model_name_or_path", build_artifact, {})
    runs = [Run("a", seed, {}, artifact) for seed in (1, 2)]
    interrupted = [runs[0], replace(runs[1], settings={"fail": True})]
    with pytest.raises(KeyboardInterrupt):
        Runner(build_study(interrupted), tmp_path).run(interrupted)
    assert [path.name for path in tmp_path.glob("*.json")] == ["a-seed1.json"]
    Runner(build_study(runs), tmp_path).run(runs)
    assert trained_names == ["a-seed1", "a-seed2"]
    assert len(built_paths) == 1
    assert not any(path.is_dir() for path in (tmp_path / "work").iterdir())


def test_runner_defers_locked_run(tmp_path, trained_names):
    runs = [Run("a", 1, {}), Run("b", 1, {})]
    worker = threading.Thread(target=Runner(build_study(runs), tmp_path).run, args=[runs])
    with FileLock(tmp_path / "work/a-seed1.lock"):
        worker.start()
        while worker.is_alive() and not trained_names:
            worker.join(0.01)
        assert trained_names == ["b-seed1"]
    worker.join()
    assert trained_names == ["b-seed1", "a-seed1"]


def test_runner_raises_on_mismatched_or_corrupt_result(tmp_path, trained_names):
    runs = [Run("a", 1, {"max_steps": 1})]
    runner = Runner(build_study(runs), tmp_path)
    runner.run(runs)
    with pytest.raises(hf_slu.InputError, match=r"a-seed1\.json was produced with a different max_steps"):
        runner.run([Run("a", 1, {"max_steps": 2})])
    (tmp_path / "a-seed1.json").write_text("{")
    with pytest.raises(hf_slu.InputError, match=r"a-seed1\.json is not a valid result"):
        runner.run(runs)


def test_select_runs_follows_pattern_order():
    runs = [Run(condition, seed, {}) for condition in ("a", "b") for seed in (1, 2)]
    assert [run.name for run in select_runs(runs, ["*seed2", "a"])] == ["a-seed2", "b-seed2", "a-seed1"]
    with pytest.raises(hf_slu.InputError, match="`only` c"):
        select_runs(runs, ["c"])


def test_runner_leaves_no_weights_or_local_paths(tmp_path, english, monkeypatch):
    monkeypatch.chdir(english.parent)
    settings = {"train_data": english.name, "max_steps": 2, "embedding_size": 8, "hidden_size": 8}
    artifact = Artifact(
        "lm",
        "model_name_or_path",
        lambda path, **options: hf_slu.pretrain_lm(output_dir=path, **options),
        settings,
    )
    runs = [Run("pretrained", 1, {**settings, "test_data": english.name}, artifact)]
    Runner(build_study(runs), tmp_path).run(runs)
    result = (tmp_path / "pretrained-seed1.json").read_text()
    assert json.loads(result)["scores"]["en.jsonl test"]["irer"] > 0
    assert str(tmp_path) not in result
    assert "perplexity" in (tmp_path / "lm.json").read_text()
    assert not list(tmp_path.rglob("*.safetensors"))
