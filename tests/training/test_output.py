import resource
from contextlib import contextmanager

import pytest

import hf_slu
from hf_slu.training.output import OutputDirectory


@contextmanager
def limit_file_size(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_finished_model_is_replaced_only_on_overwrite(train_options):
    hf_slu.train(**train_options)
    weights, notes = (
        train_options["output_dir"] / "model.safetensors",
        train_options["output_dir"] / "notes.txt",
    )
    notes.write_text("mine")
    before = weights.read_bytes()
    with pytest.raises(hf_slu.InputError, match="finished model"):
        hf_slu.train(**train_options, seed=1)
    assert weights.read_bytes() == before
    hf_slu.train(**train_options, seed=1, overwrite_output_dir=True)
    assert weights.read_bytes() != before
    assert notes.read_text() == "mine"
    assert not list(train_options["output_dir"].glob("checkpoint-*"))


def test_train_rejects_directory_with_any_file_of_saved_model(train_options, trained_model):
    train_options["output_dir"].mkdir()
    for name in (path.name for path in trained_model.glob("*.py")):
        (train_options["output_dir"] / name).write_text("mine")
        with pytest.raises(hf_slu.InputError, match=f"already holds {name}"):
            hf_slu.train(**train_options)
        (train_options["output_dir"] / name).unlink()


@pytest.mark.parametrize("saving", [{}, {"save_strategy": "no"}], ids=["checkpoint", "model"])
def test_train_reports_full_disk_and_can_be_repeated(saving, english, tmp_path):
    settings = {"architecture": "bilstm", "train_data": english, "max_steps": 2, "output_dir": tmp_path}
    with limit_file_size(400_000), pytest.raises(OSError, match=r"cannot write to .* repeat the command"):
        hf_slu.train(**settings, **saving)
    assert not (tmp_path / "config.json").exists()
    hf_slu.train(**settings, **saving)
    assert (tmp_path / "config.json").exists()


@pytest.fixture
def interrupted_options(train_options, monkeypatch):
    """The options of a run that was interrupted after its last checkpoint."""
    with monkeypatch.context() as patch, pytest.raises(AttributeError):
        patch.delattr("hf_slu.training.output.OutputDirectory.save_model")
        hf_slu.train(**train_options)
    return train_options


def test_checkpoints_of_another_version_are_not_resumed(interrupted_options, monkeypatch):
    monkeypatch.setattr("hf_slu.training.run.__version__", "99")
    with pytest.raises(hf_slu.InputError, match="another version"):
        hf_slu.train(**interrupted_options)


@pytest.mark.parametrize("resume", [None, True, "checkpoint-3"])
def test_checkpoints_of_other_data_are_not_resumed(interrupted_options, resume, hindi):
    if resume == "checkpoint-3":
        resume = interrupted_options["output_dir"] / resume
    with pytest.raises(hf_slu.InputError, match=r"other (options or )?data"):
        hf_slu.train(**interrupted_options | {"train_data": hindi}, resume_from_checkpoint=resume)
    hf_slu.train(**interrupted_options, resume_from_checkpoint=resume)


def test_second_run_in_same_directory_is_rejected(train_options, monkeypatch):
    save_model = OutputDirectory.save_model

    def start_second_run(*args):
        monkeypatch.undo()
        with pytest.raises(hf_slu.InputError, match="another run is writing"):
            hf_slu.train(**train_options, overwrite_output_dir=True)
        save_model(*args)

    monkeypatch.setattr(OutputDirectory, "save_model", start_second_run)
    hf_slu.train(**train_options)
    assert not list(train_options["output_dir"].glob(".*"))
    assert (train_options["output_dir"] / "config.json").exists()


def test_rejected_run_leaves_no_directory(train_options):
    with pytest.raises(hf_slu.InputError, match=r"missing\.jsonl"):
        hf_slu.train(**train_options, test_data="missing.jsonl")
    assert not train_options["output_dir"].exists()
