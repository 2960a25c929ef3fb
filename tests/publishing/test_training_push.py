import pytest
from transformers import TrainingArguments

import hf_slu
from hf_slu.loading import load_model


@pytest.mark.parametrize(
    ("options", "revision"),
    [({"hub_revision": "staging"}, "staging"), ({"hub_create_pr": True}, "refs/pr/1")],
)
def test_train_pushes_one_commit_to_requested_revision(
    hub, options, revision, english, tiny_settings, tmp_path
):
    options = options | {"push_to_hub": True, "hub_model_id": "org/bot", "hub_commit_message": "Retrain"}
    hf_slu.train(english, tmp_path / "model", max_steps=1, **tiny_settings["bilstm"], **options)
    repository = hub.repos["model", "org/bot"]
    assert repository.commits == [(revision, "Retrain")]
    assert "model.safetensors" in repository.get_files(revision).keys() - repository.files.keys()


def test_trainer_pushes_only_model_to_private_branch(hub, bilstm_model, tmp_path):
    model, tokenizer = load_model(bilstm_model)
    args = TrainingArguments(tmp_path / "out", hub_model_id="org/bot", hub_revision="staging", use_cpu=True)
    trainer = hf_slu.SluTrainer(model, args, processing_class=tokenizer)
    (tmp_path / "out/rows.json").write_text("[]")
    trainer.push_to_hub("Retrain")
    repository = hub.repos["model", "org/bot"]
    assert (repository.private, repository.commits) == (True, [("staging", "Retrain")])
    files = repository.get_files("staging").keys()
    assert {"model.safetensors", "tokenizer.json", "README.md"} <= files and "rows.json" not in files
