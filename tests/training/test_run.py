"""A run that is killed and resumed, that loses its standard error, or that has two ranks."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import hf_slu
from hf_slu.training.arguments import format_options

ROOT = Path(__file__).parents[2]


def load_weights(directory):
    return load_file(directory / "model.safetensors")


@pytest.mark.parametrize("architecture", ["bert", "bilstm"])
def test_killed_run_resumes_to_identical_weights(architecture, tiny_settings, english, tmp_path):
    settings = {"train_data": english, "max_steps": 70, "eval_steps": 7, **tiny_settings[architecture]}
    hf_slu.train(**settings, output_dir=tmp_path / "uninterrupted")
    directory = tmp_path / "killed"
    command = [
        sys.executable,
        "-m",
        "hf_slu",
        "train",
        *format_options({**settings, "output_dir": directory}),
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        # The directory appears before its files, so the kill lands in the middle of a save.
        while process.poll() is None and not (directory / "checkpoint-28").exists():
            time.sleep(0.001)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    with pytest.raises(hf_slu.InputError, match="no config"):
        hf_slu.load_predictor(directory)
    with pytest.raises(hf_slu.InputError, match="other options"):
        hf_slu.train(**settings, output_dir=directory, seed=1)
    resumed = subprocess.run(command, capture_output=True, text=True)
    assert "Resuming" in resumed.stderr, resumed.stderr
    torch.testing.assert_close(
        load_weights(directory), load_weights(tmp_path / "uninterrupted"), atol=0, rtol=0
    )


def test_dataloader_workers_need_no_main_guard(tiny_settings, english, tmp_path):
    settings = {"train_data": str(english), "max_steps": 2, **tiny_settings["bilstm"]}
    hf_slu.train(**settings, output_dir=tmp_path / "main_process")
    settings |= {"output_dir": "workers", "dataloader_num_workers": 1}
    (tmp_path / "script.py").write_text(f"import hf_slu\nhf_slu.train(**{settings!r})\n")
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True)
    torch.testing.assert_close(load_weights(tmp_path / "workers"), load_weights(tmp_path / "main_process"))


@pytest.mark.parametrize(
    ("architecture", "intent_head"), [("bert", "classifier"), ("bert", "prototypes"), ("bilstm", None)]
)
def test_two_ranks_match_one_with_double_batch_size(
    architecture, intent_head, tiny_settings, english, hindi, tmp_path
):
    """Only shared gradients can give these weights, and only scoring each row once these scores."""
    settings = {
        "train_data": english,
        "eval_data": hindi,
        "test_data": english,
        "max_steps": 4,
        "optim": "sgd",
        "use_cpu": True,
    }
    settings |= tiny_settings[architecture] | {
        "intent_dropout": 0,
        "slot_dropout": 0,
        "bf16": False,
    }
    settings |= (
        {"gradient_share": 1, "intent_head": intent_head}
        if intent_head
        else {"dropout": 0, "piece_dropout": 0}
    )
    if architecture == "bert":
        from transformers import AutoModel, AutoTokenizer

        encoder, settings["model_name_or_path"] = settings["model_name_or_path"], tmp_path / "encoder"
        AutoModel.from_pretrained(encoder, hidden_dropout_prob=0).save_pretrained(tmp_path / "encoder")
        AutoTokenizer.from_pretrained(encoder).save_pretrained(tmp_path / "encoder")
    scores = hf_slu.train(**settings, output_dir=tmp_path / "one", per_device_train_batch_size=16)
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    launch = f"--multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 --main_process_port {port}".split()
    options = format_options({**settings, "output_dir": tmp_path / "two", "per_device_train_batch_size": 8})
    result = subprocess.run(
        [sys.executable, "-m", "accelerate.commands.launch", *launch, ROOT / "run_slu.py", *options],
        capture_output=True,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"},
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("Exact match") == 1
    # Prototypes are unit vectors times the logit scale, which also scales their rounding errors.
    tolerance = 5e-5 if intent_head == "prototypes" else 1e-5
    torch.testing.assert_close(
        load_weights(tmp_path / "two"), load_weights(tmp_path / "one"), atol=tolerance, rtol=0
    )
    assert json.loads((tmp_path / "two/scores.json").read_text()) == scores


@pytest.mark.parametrize("state", ["missing", "broken pipe"])
def test_train_survives_closed_stderr(state, train_options, monkeypatch):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    with os.fdopen(write_descriptor, "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", None if state == "missing" else stream)
        hf_slu.train(**train_options)
    assert (train_options["output_dir"] / "config.json").exists()
