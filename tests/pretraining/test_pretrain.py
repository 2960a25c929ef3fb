import json
import math
import os
import socket
import subprocess
import sys
from collections import Counter

import pytest
import torch
from datasets import Dataset
from safetensors.torch import load_file
from transformers import AutoModel, AutoTokenizer

import hf_slu
from hf_slu.cli import main
from hf_slu.pretraining import pretrain
from hf_slu.pretraining.data import BalancedSampler, build_balanced_mixture
from hf_slu.pretraining.trainer import LanguageModelTrainer
from hf_slu.training.arguments import LanguageModelArguments, format_options


def assert_same_weights(first, second, atol):
    weights = [load_file(directory / "model.safetensors") for directory in (first, second)]
    torch.testing.assert_close(*weights, atol=atol, rtol=0)


def test_batches_hold_each_language_equally():
    languages = [
        Dataset.from_dict({"text": [f"{size} {'x' * n}" for n in range(size)]}) for size in (50, 7, 20)
    ]
    rows = build_balanced_mixture(languages, seed=0)
    epoch = [rows[key] for key in BalancedSampler(rows, lambda: 1, 6)]
    for start in range(0, len(epoch), 6):
        assert Counter(row["language_id"] for row in epoch[start : start + 6]) == {0: 2, 1: 2, 2: 2}
    assert len({row["text"] for row in epoch}) == 77


def test_encoder_vocabulary_has_tokens_of_each_language(
    tiny_encoder, english, read_texts, tmp_path, monkeypatch
):
    monkeypatch.setenv("HF_SLU_CACHE", str(tmp_path))
    monkeypatch.setattr(pretrain, "TOKENS_PER_LANGUAGE", 150)
    texts = {"en": read_texts(english) * 5, "hi": ["कल का अलार्म"]}
    train_sets = {name: Dataset.from_dict({"text": column}) for name, column in texts.items()}
    arguments = LanguageModelArguments(embedding_init="encoder", embedding_model=str(tiny_encoder))
    _, tokenizer = pretrain.build_language_model(arguments, train_sets, [])
    assert len(tokenizer) == 300
    assert tokenizer.tokenize("कल का अलार्म") == ["कल", "का", "अलार्म"]


def test_command_prints_held_out_perplexity(tmp_path, capsys, lm_settings):
    (tmp_path / "up.txt").write_text("".join(f"one two three four {n}\n" for n in range(40)))
    (tmp_path / "down.txt").write_text("".join(f"four three two one {n}\n" for n in range(40, 48)))
    data = [tmp_path / "up.txt", tmp_path / "down.txt"]
    settings = {"train_data": data, "output_dir": tmp_path / "lm", "max_steps": 40, **lm_settings}
    settings |= {"num_hidden_layers": 1, "learning_rate": 0.05, "eval_steps": 40}
    assert main(["pretrain-lm", *format_options(settings)]) == 0
    printed = dict(line.split() for line in capsys.readouterr().out.splitlines()[1:])
    assert printed.keys() == {"up.txt", "down.txt"}
    assert all(float(perplexity) < 1.5 for perplexity in printed.values())
    card = (tmp_path / "lm/README.md").read_text()
    assert "perplexity" in card and "40 rows" in card and str(tmp_path) not in card


def test_interrupted_run_resumes_to_identical_weights(tmp_path, english, lm_settings, monkeypatch):
    settings = {"train_data": english, "max_steps": 12, "eval_steps": 4, "softmax_samples": 20, **lm_settings}
    hf_slu.pretrain_lm(**settings, output_dir=tmp_path / "uninterrupted")
    steps, training_step = [], LanguageModelTrainer.training_step

    def interrupt_once(trainer, *args):
        steps.append(trainer.state.global_step)
        if len(steps) == 7:
            raise KeyboardInterrupt
        return training_step(trainer, *args)

    monkeypatch.setattr(LanguageModelTrainer, "training_step", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        hf_slu.pretrain_lm(**settings, output_dir=tmp_path / "resumed")
    hf_slu.pretrain_lm(**settings, output_dir=tmp_path / "resumed")
    assert steps[7] == 4
    assert_same_weights(tmp_path / "resumed", tmp_path / "uninterrupted", atol=0)


def test_two_ranks_match_one_and_score_each_row_once(tmp_path, lm_settings):
    held_out = ["a", "b c b", "f e d c b a", "x a", "d d"]
    (tmp_path / "held.txt").write_text("\n".join(held_out))
    # The loss is a mean over tokens, so only texts of one length weigh the same on one rank and on two.
    (tmp_path / "train.txt").write_text("".join(f"{a} {b} {a}\n" for a in "abcdef" for b in "abcdef"))
    settings = {"train_data": tmp_path / "train.txt", "eval_data": tmp_path / "held.txt", **lm_settings}
    settings |= {"max_steps": 4, "optim": "sgd", "learning_rate": 1.0, "dropout": 0, "use_cpu": True}
    hf_slu.pretrain_lm(**settings, output_dir=tmp_path / "one", per_device_train_batch_size=8)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = ["--main_process_ip", "127.0.0.1", "--main_process_port", str(server.getsockname()[1])]
    launch = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--multi_gpu",
        "--num_processes",
        "2",
        *address,
    ]
    settings |= {"output_dir": tmp_path / "two", "per_device_train_batch_size": 4}
    result = subprocess.run(
        [*launch, "-m", "hf_slu", "pretrain-lm", *format_options(settings)],
        capture_output=True,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"},
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("perplexity") == 1
    assert_same_weights(tmp_path / "two", tmp_path / "one", atol=1e-5)
    batch = AutoTokenizer.from_pretrained(tmp_path / "two")(held_out, padding=True, return_tensors="pt")
    expected = math.exp(AutoModel.from_pretrained(tmp_path / "two")(**batch).loss.item())
    (scores,) = json.loads((tmp_path / "two/scores.json").read_text()).values()
    assert scores["perplexity"] == pytest.approx(expected, rel=1e-5)


def test_model_loads_as_remote_code(shared_lm, tmp_path):
    script = (
        "import sys, torch; sys.modules['hf_slu'] = None; from transformers import AutoModel;"
        "model = AutoModel.from_pretrained(sys.argv[1], trust_remote_code=True);"
        "print(model(torch.tensor([[2, 9, 3]]), language_ids=torch.tensor([1])).loss.item())"
    )
    environment = os.environ | {"HF_MODULES_CACHE": str(tmp_path)}
    printed = subprocess.check_output(
        [sys.executable, "-c", script, shared_lm], cwd=tmp_path, env=environment
    )
    local = AutoModel.from_pretrained(shared_lm)(torch.tensor([[2, 9, 3]]), language_ids=torch.tensor([1]))
    assert float(printed) == pytest.approx(local.loss.item())


def test_pretrain_lm_rejects_invalid_input(tmp_path, english, hindi, shared_lm):
    (tmp_path / "one.txt").write_text("hello\n")
    for settings, message in [
        ({"train_data": tmp_path / "one.txt"}, "one.txt has too few distinct texts"),
        ({"train_data": [english, hindi], "eval_data": hindi}, "one DATA for each of the 2"),
        ({"train_data": english, "output_dir": shared_lm}, "already holds a finished model"),
        ({"train_data": english, "pooling": "max"}, "no option `pooling`"),
    ]:
        with pytest.raises(hf_slu.InputError, match=message):
            hf_slu.pretrain_lm(**{"output_dir": tmp_path / "lm", **settings})
