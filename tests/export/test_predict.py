"""An export's `predict.py`, without hf-slu."""

import json
import runpy
import shutil
import subprocess
import venv
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest

import hf_slu

REFERENCE_TIME = "2027-01-08T09:00:00"


@pytest.fixture(scope="module")
def run_script(tmp_path_factory):
    """Runs an export's script in an environment that has only onnxruntime, tokenizers and numpy."""
    environment = tmp_path_factory.mktemp("environment")
    venv.create(environment, symlinks=True)
    for name in ("onnxruntime", "tokenizers", "numpy"):
        package = Path(find_spec(name).origin).parent
        for path in (package, *package.parent.glob(f"{name}.libs")):
            (next(environment.glob("lib/*/site-packages")) / path.name).symlink_to(path)
    python = [environment / "bin" / "python", "-I"]
    for module_name in ("torch", "hf_slu"):
        assert subprocess.run([*python, "-c", f"import {module_name}"], capture_output=True).returncode

    def run_command(export, *arguments, stdin=b""):
        result = subprocess.run(
            [*python, export / "predict.py", *arguments], input=stdin, capture_output=True
        )
        return result.returncode, list(map(json.loads, result.stdout.splitlines())), result.stderr.decode()

    return run_command


@pytest.fixture(scope="module")
def typed_export(tmp_path_factory, bilstm_model):
    model = shutil.copytree(bilstm_model, tmp_path_factory.mktemp("typed") / "model")
    config = json.loads((model / "config.json").read_bytes())
    config |= {"slot_types": {"amount": "number"}, "slot_patterns": {"code": [r"zq\d+"]}}
    (model / "config.json").write_text(json.dumps(config))
    hf_slu.export_model(model, model.parent / "export")
    return model.parent / "export"


def load_standalone(export):
    return runpy.run_path(export / "predict.py")["load"]()


def test_script_matches_library(model_and_export, run_script, hard_texts):
    export, texts = model_and_export[1], [record["text"] for record in hard_texts]
    predictor = hf_slu.load_predictor(export)
    assert run_script(export, *texts) == (0, [predictor.predict([text])[0] for text in texts], "")


def test_script_passes_every_option(typed_export, run_script, tmp_path):
    predictor, text = hf_slu.load_predictor(typed_export), "play blorf zq12 tomorrow"
    label, intents = predictor.slot_labels[0], predictor.intents[-2:]
    slot_values = {label: {"Blorf!": ["blorf"]}}
    (tmp_path / "values.json").write_text(json.dumps(slot_values))
    slot_types = dict.fromkeys([*predictor.slot_labels[1:], "day"], "date")
    _, actual, _ = run_script(
        *(typed_export, text, "--intents", *intents, "--top_k", "2", "--min_score", "1"),
        *("--slot_values", tmp_path / "values.json", "--reference_time", REFERENCE_TIME),
        *("--slot_types", ",".join(f"{name}=date" for name in slot_types)),
    )
    options = {"slot_values": slot_values, "slot_types": slot_types, "reference_time": REFERENCE_TIME}
    assert actual == predictor.predict([text], min_score=1, top_k=2, intents=intents, **options)
    assert actual != predictor.predict([text], min_score=1, top_k=2, intents=intents)


def test_script_prints_one_line_per_input_line(bilstm_export, run_script):
    stdin = b"\xef\xbb\xbfplay jazz\r\n\n\xff\n" + b"a " * 6000 + "\nकल".encode()
    status, rows, _ = run_script(bilstm_export, stdin=stdin)
    assert status == 2
    assert ["error" in row for row in rows] == [False, False, True, True, False]
    assert [rows[index]["text"] for index in (0, 1, 4)] == ["play jazz", "", "कल"]


def test_script_reports_invalid_option_in_one_line(bilstm_export, run_script):
    status, rows, stderr = run_script(bilstm_export, "play jazz", "--intents", "missing")
    assert (status, rows, len(stderr.splitlines())) == (2, [], 1)
    assert "missing" in stderr


def test_script_runs_from_hub_cache_layout(compressed_export, run_script, tmp_path):
    (tmp_path / "blobs").mkdir()
    (tmp_path / "snapshot").mkdir()
    for index, path in enumerate(compressed_export.iterdir()):
        shutil.copy(path, tmp_path / "blobs" / str(index))
        (tmp_path / "snapshot" / path.name).symlink_to(f"../blobs/{index}")
    status, [prediction], _ = run_script(tmp_path / "snapshot", "play jazz")
    assert (status, prediction["text"]) == (0, "play jazz")


def test_value_grammar_is_exported_only_with_slot_types(bilstm_export, typed_export):
    # Both runtimes are loaded into one process.
    untyped, typed = load_standalone(bilstm_export), load_standalone(typed_export)
    with pytest.raises(ValueError, match="value grammar"):
        untyped.predict(["seven"], slot_types={"amount": "number"})
    slot_types = dict.fromkeys(typed.slot_labels, "number")
    assert [slot["canonical"] for slot in typed.predict(["seven"], slot_types=slot_types)[0]["slots"]] == [7]


def test_exported_code_has_license_notice(typed_export):
    archive = zipfile.Path(typed_export / "runtime.zip")
    for path in (typed_export / "predict.py", *archive.iterdir()):
        assert "SPDX-License-Identifier: Apache-2.0" in path.read_text(encoding="utf-8").splitlines()[0]
