"""Trains and scores the systems of the device benchmark, once each."""

import importlib
import json
import re
import sys
from hashlib import sha256
from pathlib import Path

from accuracy import list_runs, run_command
from device_probe import load_system

import hf_slu
from hf_slu.data import read_records
from hf_slu.file_utils import write_atomically
from hf_slu.loading import is_export
from hf_slu.scoring import score

MBERT = "google-bert/bert-base-multilingual-cased"
SMALL_PEERS = {"spaCy textcat + ner": "spacy_pipeline", "Logistic regression + CRFsuite": "linear"}


def _compute_exact_match(predict, rows):
    return score(rows, predict([row["text"] for row in rows]), match="span")["exact_match"]


def _list_files(directory):
    return sorted(path for path in directory.rglob("*") if path.is_file() and path.suffix != ".pyc")


def _compute_fingerprint(directory):
    modification_times = [(path, path.stat().st_mtime_ns) for path in _list_files(directory)]
    return sha256(repr(modification_times).encode()).hexdigest()[:12]


def _train_small_peer(kind, data, work_dir):
    directory = work_dir / kind
    if not directory.exists():
        dev = list(read_records(data, "validation"))

        def score_on_dev(predict, setting):
            exact_match = _compute_exact_match(predict, dev)
            print(f"{kind}, {setting}: dev exact match {exact_match:.4f}", file=sys.stderr)
            return exact_match

        with write_atomically(directory) as temporary_path:
            importlib.import_module(f"peers.{kind}").train(
                list(read_records(data, "train")), score_on_dev, temporary_path
            )
    return directory


def _prepare_mbert(choice, data, work_dir):
    if choice not in ("train", "untrained"):
        return Path(choice)
    directory = work_dir / f"mbert-{choice}"
    if (directory / "config.json").exists():
        return directory
    if choice == "train":
        command = list_runs()["mbert-peer-seed1"]["command"].replace("massive:en-US", "$DATA")
        run_command(f"{command} --output_dir $MODEL", {"DATA": data, "MODEL": directory})
    else:
        labels = hf_slu.label_config(read_records(data, "train"))
        with write_atomically(directory) as temporary_path:
            for component in hf_slu.BertForJointIntentSlot.from_encoder(MBERT, **labels):
                component.save_pretrained(temporary_path)
    return directory


def _export_model(model, work_dir):
    directory = work_dir / f"mbert-int8-{_compute_fingerprint(model)}"
    if not directory.exists():
        hf_slu.export_model(model, directory)
    return directory


def prepare_systems(models, data, split, mbert_choice, work_dir):
    """Return each system's name, group, kind, directory, size and exact match."""
    work_dir = work_dir.resolve() / re.sub(r"\W+", "-", data)
    rows = list(read_records(data, split, labelled=True))

    def describe_system(name, group, directory, kind=None, scored=True):
        directory = Path(directory).resolve()
        kind = kind or ("export" if is_export(directory) else "torch")
        system = {"name": name, "group": group, "kind": kind, "directory": str(directory)}
        cached = work_dir / f"{split}-{_compute_fingerprint(directory)}.json"
        if not cached.exists():
            with write_atomically(cached) as temporary_path:
                temporary_path.write_text(
                    json.dumps(_compute_exact_match(load_system(system), rows) if scored else None)
                )
        size = sum(path.stat().st_size for path in _list_files(directory))
        return system | {"bytes": size, "exact_match": json.loads(cached.read_text())}

    systems = [describe_system(name, "ours", directory) for name, directory in models.items()]
    for name, kind in SMALL_PEERS.items():
        systems.append(describe_system(name, "small peer", _train_small_peer(kind, data, work_dir), kind))
    mbert, trained = _prepare_mbert(mbert_choice, data, work_dir).resolve(), mbert_choice != "untrained"
    for name, directory in {"mBERT, torch": mbert, "mBERT, int8": _export_model(mbert, work_dir)}.items():
        systems.append(describe_system(name, "mBERT", directory, scored=trained))
    return systems
