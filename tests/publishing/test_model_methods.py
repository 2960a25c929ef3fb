"""`push_to_hub` and `from_pretrained` of the models, against the mock Hub."""

import shutil

import pytest
from transformers import AutoModel, pipeline

import hf_slu

REPO = "org/slu"
TEXTS = ["wake me up at seven tomorrow"]


def test_push_to_hub_makes_one_commit_with_tokenizer_code_and_stored_card(hub, bilstm_model):
    AutoModel.from_pretrained(bilstm_model).push_to_hub(REPO, commit_message="First", tags="voice")
    repo = hub.repos["model", REPO]
    assert (repo.commits, repo.private) == ([("main", "First")], True)
    assert {"model.safetensors", "tokenizer.json", "tokenization_slu.py", "pipeline.py"} <= repo.files.keys()
    card = repo.files["README.md"].decode()
    assert f'MODEL = "{REPO}"' in card and "- voice" in card
    assert "en.jsonl" in card


def test_push_to_hub_replaces_card_after_further_training(hub, bilstm_model):
    AutoModel.from_pretrained(bilstm_model).train().push_to_hub(REPO)
    card = hub.repos["model", REPO].files["README.md"].decode()
    assert f'MODEL = "{REPO}"' in card and "en.jsonl" not in card


@pytest.mark.parametrize(
    ("options", "revision"), [({"revision": "staging"}, "staging"), ({"create_pr": True}, "refs/pr/1")]
)
def test_revision_is_pushed_and_loaded_without_touching_main(
    hub, bert_model, bilstm_model, tmp_path, options, revision
):
    AutoModel.from_pretrained(bert_model).save_pretrained(tmp_path / "saved", push_to_hub=True, repo_id=REPO)
    repo = hub.repos["model", REPO]
    main_files = dict(repo.files)
    pipeline("slu", model=str(bilstm_model)).push_to_hub(REPO, commit_message="Try", **options)
    assert repo.files == main_files
    assert [message for _, message in repo.commits[1:]] == ["Try"]
    expected = hf_slu.load_predictor(bilstm_model).predict(TEXTS)
    pinned = AutoModel.from_pretrained(REPO, revision=revision, cache_dir=tmp_path / "other-cache")
    assert hf_slu.load_predictor(f"{REPO}@{revision}").predict(TEXTS) == expected
    assert pipeline("slu", model=REPO, revision=revision)(TEXTS) == expected
    hub.repos.clear()
    assert pinned.predict(TEXTS) == expected


def test_predict_uses_tokenizer_of_subfolder(bilstm_model):
    model = AutoModel.from_pretrained(bilstm_model.parent, subfolder=bilstm_model.name)
    assert model.predict(TEXTS) == hf_slu.load_predictor(bilstm_model).predict(TEXTS)


def test_push_to_hub_creates_nothing_on_invalid_input(hub, bilstm_model, tmp_path):
    model = AutoModel.from_pretrained(bilstm_model)
    with pytest.raises(TypeError, match="branch"):
        model.push_to_hub(REPO, branch="staging")
    directory = shutil.copytree(bilstm_model, tmp_path / "model")
    (directory / "README.md").write_text("---\nlicense: invalid\n---\n")
    with pytest.raises(ValueError, match="must be one of"):
        AutoModel.from_pretrained(directory).push_to_hub(REPO)
    assert not hub.repos
