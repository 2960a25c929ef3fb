"""Measures every feature and interface as a process, start-up included, on a small input and a large one.

MODEL is a BiLSTM trained on MASSIVE English, and EXPORT is its export. A full run is stored.
"""

import argparse
import http.client
import json
import re
import shlex
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from processes import HOST, measure_process, start_server, write_input
from result_files import append_provenance, load_result, save_result

from hf_slu.reporting.tables import format_markdown_table

SMALL_ROW_COUNT = 20

_READ_ROWS = "import json, hf_slu; rows = list(map(json.loads, open('<rows.jsonl>'))); "
_ONE_EPOCH = "--num_train_epochs 1 --output_dir {output}"
_TRAIN_BILSTM = f"train --architecture bilstm {_ONE_EPOCH} --train_data"


class Case(NamedTuple):
    """`command` is an `hf-slu` command line, or Python code. `<NAME>` in it is a file of `write_input`."""

    large_row_count: int
    command: str
    is_python: bool = False


CASES = {
    **{
        f"`convert` from {name}": Case(30_000, f"convert <{file_name}> {{output}}.jsonl")
        for name, file_name in {
            "JSON Lines": "rows.jsonl",
            "JSON": "rows.json",
            "CSV": "rows.csv",
            "xlsx": "rows.xlsx",
            "Parquet": "rows.parquet",
            "CoNLL": "rows.conll",
            "`seq` files": "seq",
            "TOP": "top.tsv",
            "Rasa YAML": "nlu.yml",
            "a Dialogflow archive": "agent.zip",
        }.items()
    },
    **{
        f"`convert` to {name}": Case(30_000, f"convert <rows.jsonl> {{output}}.{name.lower()}")
        for name in ("CSV", "Parquet", "CoNLL")
    },
    "`inspect`": Case(30_000, "inspect <rows.jsonl>"),
    "`reorder --method slots`": Case(30_000, "reorder <rows.jsonl> {output}.jsonl --method slots"),
    "`reorder --method learned`": Case(
        10_000, "reorder <rows.jsonl> {output}.jsonl --method learned --target_examples <rows.csv>"
    ),
    "`score`": Case(30_000, "score <rows.jsonl> <rows.jsonl>"),
    "`score`, two systems": Case(30_000, "score <rows.jsonl> <rows.jsonl> <many_labels.jsonl>"),
    "`evaluate --report`, export": Case(10_000, "evaluate {export} <rows.jsonl> --report {output}.html"),
    "`predict`, export": Case(10_000, "predict {export} --input <rows.jsonl>"),
    "`predict --slot_types`, export": Case(
        10_000, "predict {export} --input <rows.jsonl> --slot_types date=datetime,time=datetime,amount=number"
    ),
    "`predict --slot_values`, export, ten values a row": Case(
        10_000, "predict {export} --input <rows.jsonl> --slot_values <slot_values.json>"
    ),
    "`serve`, export, one client": Case(3000, "serve {export} <texts.txt>"),
    "`predict`, model": Case(10_000, "predict {model} --input <rows.jsonl>"),
    "`export --check_data`": Case(10_000, "export {model} {output} --check_data <rows.jsonl>"),
    "`translate --translations`, onto the source texts": Case(
        3000,
        "translate {model} <labelled.jsonl> {output} --target_language en --translations <labelled.jsonl>",
    ),
    "`train`, BiLSTM, one epoch": Case(5000, f"{_TRAIN_BILSTM} <rows.jsonl>"),
    "`train`, BiLSTM, one epoch, 500 slot labels": Case(5000, f"{_TRAIN_BILSTM} <many_labels.jsonl>"),
    "`train`, transformer, one epoch": Case(
        1000, f"train --model_name_or_path {{encoder}} {_ONE_EPOCH} --train_data <rows.jsonl>"
    ),
    "`distill`, one epoch": Case(
        3000,
        f"distill --teacher {{model}} --embedding_init random {_ONE_EPOCH} --train_data <labelled.jsonl>",
    ),
    "`pretrain-lm`, one epoch": Case(5000, f"pretrain-lm {_ONE_EPOCH} --train_data <texts.txt>"),
    "`cross-validate`, BiLSTM, three folds of one epoch": Case(
        2000, "cross-validate --architecture bilstm --folds 3 --num_train_epochs 1 --train_data <rows.jsonl>"
    ),
    "`load_predictor`, export": Case(
        10_000, _READ_ROWS + "hf_slu.load_predictor('{export}').predict(rows)", True
    ),
    "`pipeline`": Case(
        10_000, _READ_ROWS + "import transformers; transformers.pipeline('slu', '{model}')(rows)", True
    ),
    "`resolve_value`, once a slot": Case(
        10_000,
        _READ_ROWS + "[hf_slu.resolve_value(s['value'], 'datetime') for row in rows for s in row['slots']]",
        True,
    ),
    "`load_data` and `map`": Case(
        30_000, "import hf_slu; hf_slu.load_data('<rows.jsonl>').map(hf_slu.reorder_by_slots)", True
    ),
    "`evaluate.load`": Case(
        30_000,
        _READ_ROWS + "import evaluate; evaluate.load('semer').compute(predictions=rows, references=rows)",
        True,
    ),
}


def measure_server(arguments: list[str], texts_path: str) -> tuple[float, float]:
    """Return the CPU seconds and the megabytes of a server that has answered a request for each line."""
    with start_server(arguments) as (process, port):
        connection = http.client.HTTPConnection(HOST, port)
        for text in Path(texts_path).read_text("utf-8").splitlines():
            connection.request("POST", "/predict", json.dumps({"text": text}).encode())
            if "intent" not in json.load(connection.getresponse()):
                raise SystemExit(f"the server did not predict {text!r}")
        return sum(process.cpu_times()[:2]), process.memory_info().rss / 1e6


def measure_case(case: Case, row_count: int, args: argparse.Namespace, directory: Path) -> dict[str, Any]:
    def prepare_input(match: re.Match[str]) -> str:
        path = directory / str(row_count) / match[1]
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            # A model that teaches or projects labels must know them.
            write_input(args.model_data if match[1] == "labelled.jsonl" else args.data, row_count, path)
        return str(path)

    words = ["-c", case.command] if case.is_python else ["-m", "hf_slu", *shlex.split(case.command)]
    with tempfile.TemporaryDirectory() as output_directory:
        fields = vars(args) | {"output": f"{output_directory}/output"}
        arguments = [re.sub("<(.+?)>", prepare_input, word.format_map(fields)) for word in words]
        if "serve" in words:
            seconds, megabytes = measure_server(arguments[:-1], arguments[-1])
        else:
            seconds, megabytes = measure_process(*arguments)
    return {"rows": row_count, "cpu_seconds": round(seconds, 2), "peak_memory_mb": round(megabytes)}


def format_tables(directory: Path) -> dict[str, str]:
    if not (result := load_result(directory, "sweep")):
        return {}
    header = (
        "Interface",
        f"CPU seconds, {SMALL_ROW_COUNT} rows",
        "Large input, rows",
        "CPU seconds",
        "Peak MB",
    )
    rows = [
        (
            *(name, f"{small['cpu_seconds']:.1f}", f"{large['rows']:,}"),
            *(f"{large['cpu_seconds']:.1f}", f"{large['peak_memory_mb']:,}"),
        )
        for name, (small, large) in result["cases"].items()
    ]
    return {"sweep": append_provenance(format_markdown_table(header, rows), result)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("export", metavar="EXPORT")
    parser.add_argument("--data", default="snips", help="the source of the inputs, which MODEL never saw")
    parser.add_argument("--model_data", default="massive:en-US", help="data with the labels of MODEL")
    parser.add_argument("--encoder", default="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    parser.add_argument("--only", nargs="+", help="substrings of the names of the cases to run")
    parser.add_argument("--scale", type=float, default=1, help="a factor on the size of the large inputs")
    args = parser.parse_args()
    results = {}
    with tempfile.TemporaryDirectory() as directory:
        for name, case in CASES.items():
            if not args.only or any(word in name for word in args.only):
                row_counts = SMALL_ROW_COUNT, round(args.scale * case.large_row_count)
                results[name] = [measure_case(case, count, args, Path(directory)) for count in row_counts]
                print(name, *results[name], flush=True)
    if not args.only:
        save_result("sweep", {"cases": results})


if __name__ == "__main__":
    main()
