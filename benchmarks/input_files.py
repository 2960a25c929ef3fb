"""Writes benchmark inputs of any size, in each family of formats.

python benchmarks/input_files.py DATA ROW_COUNT PATH
"""

import json
import random
import string
import sys
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path

from openpyxl import Workbook

from hf_slu.core.records import Record
from hf_slu.data import read_records, write_records

SLOT_LABEL_COUNT = 500


def _repeat_records(data: str, row_count: int) -> Iterator[Record]:
    """Yield `row_count` of the train records of `data`, shuffled, and repeated if there are too few."""
    records = list(read_records(data))
    random.Random(0).shuffle(records)
    return ({**record, "id": str(index)} for index, record in enumerate(islice(cycle(records), row_count)))


def _split_segments(record: Record) -> Iterator[tuple[str, str | None]]:
    """Yield each part of the text with its slot label, or None."""
    offset = 0
    for slot in record["slots"]:
        yield from ((record["text"][offset : slot["start"]], None), (slot["value"], slot["label"]))
        offset = slot["end"]
    yield record["text"][offset:], None


def _format_markup(record: Record, template: str) -> str:
    return "".join(
        template.format(text=text, label=label) if label else text for text, label in _split_segments(record)
    )


def _group_by_intent(records: Iterable[Record]) -> Iterable[tuple[str, list[Record]]]:
    groups = defaultdict(list)
    for record in records:
        groups[record["intent"]].append(record)
    return groups.items()


def _write_lines(lines: Iterable[str], path: Path) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")


def _write_rasa(records: Iterable[Record], path: Path) -> None:
    lines = ['version: "3.1"', "nlu:"]
    for intent, group in _group_by_intent(records):
        lines += [f"- intent: {intent}", "  examples: |"]
        lines += [f"    - {_format_markup(record, '[{text}]({label})')}" for record in group]
    _write_lines(lines, path)


def _write_top(records: Iterable[Record], path: Path) -> None:
    template = " [SL:{label} {text} ] "
    _write_lines((f"{r['text']}\t[IN:{r['intent']} {_format_markup(r, template)} ]" for r in records), path)


def _write_dialogflow(records: Iterable[Record], path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("agent.json", json.dumps({"language": "en"}))
        for intent, group in _group_by_intent(records):
            phrases = [
                {"data": [{"text": text, "alias": label} for text, label in _split_segments(record)]}
                for record in group
            ]
            archive.writestr(f"intents/{intent}_usersays_en.json", json.dumps(phrases))


def _write_xlsx(records: Iterable[Record], path: Path) -> None:
    sheet = (workbook := Workbook(write_only=True)).create_sheet()
    sheet.append(["text", "intent"])
    for record in records:
        sheet.append([_format_markup(record, "[{text}]({label})"), record["intent"]])
    workbook.save(path)


def _write_seq_files(records: Iterable[Record], path: Path) -> None:
    rows = []
    for record in records:
        pairs = [
            (word, f"{'I' if index else 'B'}-{label}" if label else "O")
            for text, label in _split_segments(record)
            for index, word in enumerate(text.split())
        ]
        rows.append([*map(" ".join, zip(*pairs, strict=True)), record["intent"]])
    path.mkdir()
    for name, lines in zip(("seq.in", "seq.out", "label"), zip(*rows, strict=True), strict=True):
        _write_lines(lines, path / name)


def _write_many_labels(records: Iterable[Record], path: Path) -> None:
    labels = cycle(f"label_{index}" for index in range(SLOT_LABEL_COUNT))
    write_records(
        ({**record, "slots": [{**s, "label": next(labels)} for s in record["slots"]]} for record in records),
        path,
    )


def _write_texts(records: Iterable[Record], path: Path) -> None:
    _write_lines((record["text"] for record in records), path)


def _write_slot_values(records: Iterable[Record], path: Path) -> None:
    """Write ten random names for each record, as values of the slot label `person`."""
    rng = random.Random(0)
    names = ["".join(rng.choices(string.ascii_lowercase, k=8)) for _ in records for _ in range(10)]
    path.write_text(json.dumps({"person": names}))


# By file name. Any other file is written by `write_records`, in the format of its suffix.
_WRITERS: dict[str, Callable[[Iterable[Record], Path], None]] = {
    "nlu.yml": _write_rasa,
    "top.tsv": _write_top,
    "agent.zip": _write_dialogflow,
    "rows.xlsx": _write_xlsx,
    "seq": _write_seq_files,
    "many_labels.jsonl": _write_many_labels,
    "texts.txt": _write_texts,
    "slot_values.json": _write_slot_values,
}


if __name__ == "__main__":
    output_path = Path(sys.argv[3])
    _WRITERS.get(output_path.name, write_records)(_repeat_records(sys.argv[1], int(sys.argv[2])), output_path)
