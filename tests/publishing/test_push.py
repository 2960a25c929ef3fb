import ast
import json
import re
import shutil
import socket
import subprocess
import sys

import pytest
from huggingface_hub import RepoCard, constants
from transformers import AutoModel, pipeline

import hf_slu
from hf_slu.cli import main

UTTERANCE = "wake me up at seven tomorrow"  # the one in the cards' get_snippets


@pytest.fixture(scope="module")
def language_model(english, tmp_path_factory):
    directory = tmp_path_factory.mktemp("pretrained") / "lm"
    hf_slu.pretrain_lm(train_data=english, output_dir=directory, embedding_size=8, hidden_size=8, max_steps=2)
    return directory


def run_push(*arguments):
    return main(["push", *map(str, arguments)])


def get_snippets(card):
    return re.findall(r"```python\n(.*?)```", card, re.DOTALL)


def assert_holds_only_a_model(repo, *secrets):
    assert {"config.json", "model.safetensors", "tokenizer.json", "modeling_slu.py"} <= set(repo.files)
    others = {name for name in repo.files if not name.endswith(".py")} - {"config.json", "model.safetensors"}
    assert others == {"README.md", "tokenizer.json", "tokenizer_config.json"}
    for secret in secrets:
        assert [name for name, content in repo.files.items() if str(secret).encode() in content] == []


def test_pushed_repositories_load_without_hf_slu(
    hub, bert_model, bilstm_model, language_model, english, tmp_path
):
    """One new process, with an empty cache, runs the snippet of each pushed card."""
    assert (
        run_push("model", bert_model, "org/mbert-slu-hi") == run_push("model", bilstm_model, "org/small") == 0
    )
    assert run_push("metric", "semer", "org/slu-semer") == run_push("metric", "metrics/irer", "org/irer") == 0
    assert run_push("dataset", english, "org/utterances") == 0
    assert run_push("model", language_model, "org/lm") == 0
    reordered = hf_slu.load_data(english)["train"].map(hf_slu.reorder_by_slots)
    reordered.push_to_hub("org/reordered")
    cards = [repo.files["README.md"].decode() for repo in hub.repos.values()][:5]
    code = [
        "import sys, datasets; sys.modules['hf_slu'] = None; datasets.config.USE_PARQUET_EXPORT = False",
        *(get_snippets(card)[-1] for card in cards),
        "from transformers import AutoModel",
        "print(repr(type(AutoModel.from_pretrained('org/lm', trust_remote_code=True)).__name__))",
        "print(splits['train'].to_list())",
        "print(datasets.load_dataset('org/reordered')['train'].to_list())",
    ]
    result = subprocess.run(
        [sys.executable, "-c", "\n".join(code)], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    *predictions, semer, irer, lm_class, rows, reordered_rows = map(
        ast.literal_eval, result.stdout.splitlines()
    )
    for [prediction], directory in zip(predictions, [bert_model, bilstm_model], strict=True):
        [local] = hf_slu.load_predictor(directory).predict([UTTERANCE])
        assert prediction["intent"] == local["intent"]
        assert prediction["intent_score"] == pytest.approx(local["intent_score"], abs=1e-4)
    assert (semer["semer"], irer["irer"]) == (0.5, 1)
    assert lm_class == "LstmLanguageModel"
    assert rows == hf_slu.load_data(english)["train"].to_list()
    assert reordered_rows == reordered.to_list() != rows


def test_model_card_snippet_runs(trained_model, monkeypatch, capsys):
    monkeypatch.chdir(trained_model.parent)
    exec(get_snippets((trained_model / "README.md").read_text(encoding="utf-8"))[0], {})
    assert ast.literal_eval(capsys.readouterr().out)["text"] == UTTERANCE


def test_language_model_card_snippet_runs(language_model, monkeypatch, capsys):
    monkeypatch.chdir(language_model.parent)
    exec(get_snippets((language_model / "README.md").read_text(encoding="utf-8"))[0], {})
    assert capsys.readouterr().out.startswith("LstmLanguageModel(")


def test_pushed_export_is_complete_and_evaluates_without_torch(hub, bilstm_model, english, tmp_path):
    assert main(["export", str(bilstm_model), str(tmp_path / "export")]) == 0
    assert run_push("model", tmp_path / "export", "org/export") == 0
    assert set(hub.repos["model", "org/export"].files) == {
        file.name for file in (tmp_path / "export").iterdir()
    }
    config = (tmp_path / "export" / "config.json").read_bytes()
    assert hub.repos["model", "org/export"].files["config.json"] == config
    arguments = ["evaluate", "org/export", str(english), "--json", "--report", "report.html"]
    code = f"import sys, hf_slu.cli; sys.exit(hf_slu.cli.main({arguments}) or 'torch' in sys.modules)"
    result = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["intent_accuracy"] > 0.3


def test_push_model_uploads_only_model_files(hub, bert_model, english, tmp_path, tiny_encoder, capsys):
    directory = shutil.copytree(bert_model, tmp_path / "model")
    shutil.copytree(bert_model, directory / "checkpoint-5")
    for name in ["train.jsonl", "rows.json", "notes.txt", "predict.py", "training_args.bin", ".env"]:
        (directory / name).write_text("private content")
    config = json.loads((directory / "config.json").read_bytes())
    config["encoder_config"]["_name_or_path"] = str(tiny_encoder)
    (directory / "config.json").write_text(json.dumps(config))
    assert run_push("model", directory, "org/model") == 0
    output = capsys.readouterr()
    assert output.out == f"{hub.url}/org/model\n"
    assert "notes.txt" in output.err
    assert_holds_only_a_model(
        hub.repos["model", "org/model"], "private content", tmp_path.parent, english.parent
    )


def test_push_model_lists_code_from_auto_map_and_imports(hub, tmp_path):
    """A model that another version saved has other module names than today's."""
    files = {
        "config.json": json.dumps({"auto_map": {"AutoModel": "modeling_old.Model"}}),
        "tokenizer_config.json": json.dumps({"auto_map": {"AutoTokenizer": [None, "tokenization_old.Fast"]}}),
        "model.safetensors": "weights",
        "modeling_old.py": "from .words import split",
        "words.py": "from .capitals import fold",
        "capitals.py": "",
        "tokenization_old.py": "",
    }
    (tmp_path / "model").mkdir()
    for name, content in {**files, "pipeline.py": "private content"}.items():
        (tmp_path / "model" / name).write_text(content)
    assert run_push("model", tmp_path / "model", "org/old") == 0
    assert set(hub.repos["model", "org/old"].files) == {*files, "README.md"}


@pytest.mark.parametrize("options", [[], ["--public"]])
def test_repositories_are_private_by_default(hub, bilstm_model, english, options):
    for kind, source in [("model", bilstm_model), ("dataset", english), ("metric", "irer")]:
        assert run_push(kind, source, "org/name", *options) == 0
    assert [repo.private for repo in hub.repos.values()] == [not options] * 3


@pytest.mark.parametrize("private", [None, False])
def test_push_to_hub_on_a_model_and_a_pipeline(hub, bert_model, private, tmp_path):
    AutoModel.from_pretrained(bert_model).push_to_hub("org/model", private=private)
    pipeline("slu", model=bert_model).push_to_hub("org/pipeline", private=private)
    for (_, name), repo in hub.repos.items():
        assert repo.private == (private is None)
        assert_holds_only_a_model(repo, tmp_path.parent)
        assert pipeline("slu", model=name)(UTTERANCE) == pipeline("slu", model=bert_model)(UTTERANCE)
    assert len(hub.repos) == 2


@pytest.mark.parametrize("options", [[], ["--hub_private_repo", "false"]])
def test_training_pushes_the_finished_model(hub, english, tmp_path, options):
    data = ["--train_data", str(english), "--output_dir", str(tmp_path / "small")]
    model = ["--architecture", "bilstm", "--hidden_size", "8", "--max_steps", "2", "--save_steps", "1"]
    pushing = ["--push_to_hub", "--hub_model_id", "org/small", "--hub_token", "my-secret"]
    assert main(["train", *data, *model, *pushing, *options]) == 0
    repo = hub.repos["model", "org/small"]
    assert repo.private == (not options)
    assert_holds_only_a_model(repo, "my-secret", tmp_path, english.parent)


def test_pushed_corpus_has_splits_and_credit(hub, tmp_path):
    rows = [
        {
            "id": "1",
            "locale": "en-US",
            "partition": part,
            "scenario": "s",
            "intent": "i",
            "utt": "go",
            "annot_utt": "go",
        }
        for part in ["train", "dev", "test"]
    ]
    corpus = tmp_path / "massive" / "1.1" / "data" / "en-US.jsonl"
    corpus.parent.mkdir(parents=True)
    corpus.write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert run_push("dataset", "massive:en-US", "org/massive", "--data_dir", tmp_path) == 0
    files = hub.repos["dataset", "org/massive"].files
    assert set(files) == {"README.md", "data/train.parquet", "data/validation.parquet", "data/test.parquet"}
    assert b"CC BY 4.0" in files["README.md"]
    assert RepoCard(files["README.md"].decode()).data.license == "cc-by-4.0"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["model", ".", "org/name"], "is not a model"),
        (["dataset", "absent.jsonl", "org/name"], "absent.jsonl"),
        (["metric", "bleu", "org/name"], "one of semer, irer"),
        (["metric", "semer", "org/scoring"], "choose another name"),
        (["metric", "semer", "org/no spaces"], "org/no spaces"),
    ],
)
def test_invalid_arguments_exit_2_and_create_nothing(hub, arguments, message, capsys):
    assert run_push(*arguments) == 2
    assert message in capsys.readouterr().err
    assert not hub.repos


def test_unreachable_hub_exits_2(hub, monkeypatch, capsys):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{not_listening.getsockname()[1]}")
        assert run_push("metric", "semer", "org/semer") == 2
    assert "could not push org/semer" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "revision", "url_suffix"),
    [
        ([], "main", ""),
        (["--revision", "staging/v2"], "staging/v2", "/tree/staging%2Fv2"),
        (["--create_pr"], "refs/pr/1", "/discussions/1"),
    ],
)
def test_push_makes_one_commit_on_requested_revision(
    hub, bilstm_model, english, capsys, options, revision, url_suffix
):
    for kind, source in [("model", bilstm_model), ("dataset", english), ("metric", "irer")]:
        assert run_push(kind, source, "org/name", "--commit_message", "Week 2", *options) == 0
        assert capsys.readouterr().out.endswith(f"/org/name{url_suffix}\n")
    for repo in hub.repos.values():
        assert repo.commits == [(revision, "Week 2")]
        assert b'"org/name"' in repo.get_files(revision)["README.md"]
        assert bool(repo.files) == (revision == "main")


def test_push_updates_existing_branch_and_pull_request(hub):
    for options in [{"revision": "staging"}] * 2 + [{"create_pr": True}, {"revision": "refs/pr/1"}]:
        hf_slu.publishing.push_metric("irer", "org/irer", **options)
    revisions = [revision for revision, _ in hub.repos["space", "org/irer"].commits]
    assert revisions == ["staging", "staging", "refs/pr/1", "refs/pr/1"]


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        (b"license: invalid", "must be one of"),
        (b"tags: [a", "is invalid"),
        (b"- a", "is invalid"),
        (b"\xff", "UTF-8"),
    ],
)
def test_invalid_card_exits_2_and_creates_nothing(hub, bilstm_model, tmp_path, capsys, metadata, message):
    directory = shutil.copytree(bilstm_model, tmp_path / "model")
    (directory / "README.md").write_bytes(b"---\n" + metadata + b"\n---\n")
    assert run_push("model", directory, "org/name") == 2
    assert message in capsys.readouterr().err
    assert not hub.repos


def test_model_without_card_gets_card_from_config(hub, bilstm_model, tmp_path):
    directory = shutil.copytree(bilstm_model, tmp_path / "model", ignore=shutil.ignore_patterns("README.md"))
    hf_slu.publishing.push_model(directory, "org/name")
    card = hub.repos["model", "org/name"].files["README.md"].decode()
    assert 'MODEL = "org/name"' in card
    assert "`set_alarm`" in card


@pytest.mark.parametrize("split", ["test-hard", "a/b", "all"])
def test_unloadable_split_name_is_rejected(hub, english, split):
    with pytest.raises(hf_slu.InputError, match=split):
        hf_slu.publishing.push_dataset({split: hf_slu.load_data(english)["train"]}, "org/name")
    assert not hub.repos


def test_metric_space_files_have_license_notice(hub):
    hf_slu.publishing.push_metric("semer", "org/semer")
    files = hub.repos["space", "org/semer"].files
    assert [name for name, content in files.items() if b"Apache-2.0" not in content] == []
    assert RepoCard(files["README.md"].decode()).data.app_file in files
