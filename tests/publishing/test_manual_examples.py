"""Runs the manual's examples and the demo on the sample data, a tiny encoder and this directory's mock Hub.

Each page runs in a directory that has the files which the examples name. A local directory takes precedence
over a Hub id, so the tiny encoder substitutes for the real ones.
"""

import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest
import wordfreq
from fastapi.testclient import TestClient

import hf_slu
from hf_slu.cli import build_parser, main
from hf_slu.data import read_records, write_records

ROOT = Path(__file__).parents[2]
CODE_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if page.name != "results.md" and re.search(r"```(bash|python)", page.read_text("utf-8"))
]
ENCODERS = ["LaBSE", "paraphrase-multilingual-MiniLM-L12-v2"]
STEP_COUNT = 2
SPACY_MODEL = os.environ.get("HF_SLU_SPACY_MODEL", "")
# These need a download, a browser or hours, so their options are only parsed.
PARSE_ONLY = re.compile(r"hf-slu (app|study) |--translation_model")
OTHER_PROGRAMS = {"accelerate", "done", "echo", "for", "make", "npm", "pip", "taskset"}


def write_massive_locale(records, locale):
    lines = []
    splits = {"train": records, "dev": records[:10], "test": records[10:20]}
    for split, record in ((split, record) for split, rows in splits.items() for record in rows):
        annotated = record["text"]
        for slot in reversed(record["slots"]):
            annotated = (
                f"{annotated[: slot['start']]}[{slot['label']} : {slot['value']}]{annotated[slot['end'] :]}"
            )
        row = {"id": record["id"], "locale": locale, "partition": split}
        row |= {"scenario": record["domain"], "intent": record["intent"]}
        lines.append(json.dumps(row | {"utt": record["text"], "annot_utt": annotated}))
    Path(f"corpora/massive/1.1/data/{locale}.jsonl").write_text("\n".join(lines))


@pytest.fixture
def example_files(hub, tiny_encoder, english, hindi, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_SLU_DATA", "corpora")
    monkeypatch.setenv("HF_SLU_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_SLU_SPACY_MODEL", SPACY_MODEL)
    for directory in ("sentence-transformers", "corpora/massive/1.1/data", "hf_slu"):
        Path(directory).mkdir(parents=True)
    for name in ENCODERS:
        Path("sentence-transformers", name).symlink_to(tiny_encoder)
    Path("hf_slu/sample").symlink_to(english.parent)
    records, hindi_records = list(read_records(english))[:80], list(read_records(hindi))
    write_massive_locale(records, "en-US")
    write_massive_locale(hindi_records, "hi-IN")
    for name in ("utterances", "new-intent", "test", "log"):
        write_records(records, f"{name}.csv")
    for name in ("en", "old", "new", "labelled-es"):
        write_records(records, f"{name}.jsonl")
    write_records(hindi_records, "hindi_examples.jsonl")
    # The tiny encoder reads no language, so each text is its own translation.
    for name in ("hi", "hindi", "es", "fr"):
        Path(f"{name}.txt").write_text("".join(f"{record['text']}\n" for record in records))
    Path("queries.csv").write_text("Query,Topic\nplay jazz,play_music\n")
    Path("traffic.csv").write_text("text,intent\nplay jazz,play_music\nwho won,NO_NODES_DETECTED\n")
    shutil.make_archive("agent", "zip", ROOT / "tests/cases/inputs/rasa-markdown-project")
    get_frequencies = wordfreq.get_frequency_dict
    monkeypatch.setattr(
        wordfreq, "get_frequency_dict", lambda *names: dict(islice(get_frequencies(*names).items(), 300))
    )
    monkeypatch.setattr(hf_slu, "train", functools.partial(hf_slu.train, max_steps=STEP_COUNT))


@pytest.fixture
def run_shell(monkeypatch, capsys):
    """Return a function that runs the commands in shell source, and returns the last one's output."""
    clients = []
    monkeypatch.setattr("hf_slu.serving.app.run_server", lambda app, *_: clients.append(TestClient(app)))

    def run_command(words):
        match words:
            case ["hf-slu", command, *arguments] if PARSE_ONLY.search(shlex.join(words)):
                assert build_parser(command).parse_known_args(arguments)[1] == []
            case ["hf-slu", command, *arguments]:
                is_training = command in ("train", "distill", "pretrain-lm", "cross-validate")
                status = main([command, *arguments, *[f"--max_steps={STEP_COUNT}"] * is_training])
                assert status == 0, words
            case ["tail", "-f", _, "|", *command]:
                monkeypatch.setattr(sys, "stdin", Path("hi.txt").open())  # noqa: SIM115
                with sys.stdin:
                    run_command(command)
            case ["python", script, *arguments] if script.endswith("/predict.py"):
                print(subprocess.check_output([sys.executable, script, *arguments], text=True))
            case ["curl", url, "--json", body]:
                with clients[-1] as client:
                    client.post(url, json=json.loads(body)).raise_for_status()
            case _:
                assert words[0] in OTHER_PROGRAMS or words[:3] == ["python", "-m", "spacy"], words

    def run_source(source):
        for line in source.replace("\\\n", " ").splitlines():
            if words := shlex.split(line, comments=True):
                capsys.readouterr()
                run_command(words)
        return capsys.readouterr().out

    return run_source


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_examples_run(page, example_files, run_shell, bert_model):
    text = re.sub(r"num_train_epochs=\d+", f"max_steps={STEP_COUNT}", page.read_text("utf-8"))
    if not SPACY_MODEL:
        text = text.replace("map(hf_slu.reorder_by_parse", "map(hf_slu.reorder_by_slots")
    if "--output_dir out/model" not in text:
        shutil.copytree(bert_model, "out/model")
    if "out/export" in text and "hf-slu export" not in text:
        shutil.copytree(ROOT / "tests/export/format_3/bilstm", "out/export")
    namespace = {}
    for language, source in CODE_BLOCK.findall(text):
        if language == "bash":
            run_shell(source)
        elif language == "python":
            exec(source, namespace)
        elif language == "csv":
            Path("example.csv").write_text(source, "utf-8")
            if source.startswith("text,"):
                assert all(record["slots"] for record in read_records("example.csv"))
        elif source.startswith("# args.yaml"):
            Path("args.yaml").write_text(source, "utf-8")


def test_demo_commands_run(example_files, run_shell):
    command = ["make", "--dry-run", "--silent", "--directory", ROOT, "--assume-old", "install", "demo"]
    source = subprocess.check_output(command, text=True).replace(".venv/bin/", "")
    assert json.loads(run_shell(source))["text"] == "कल सुबह सात बजे का अलार्म लगाओ"
