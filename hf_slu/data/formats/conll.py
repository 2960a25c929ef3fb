"""CoNLL: a token a line, a blank line between utterances, and `# key = value` comments."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from ...core.errors import InputError
from ...core.records import MAX_TEXT_LENGTH, Record
from ..data_file import DataFile, DroppedFieldReport, Rows
from ..schema.tags import check_tag, is_tag
from .text_files import read_lines

_COMMENT = re.compile(r"#\s*+([\w.-]++)\s*+[=:](?!\s*O$)(.*)|#\s++([\w.-]++)\s*+[=:](.*)")
_FIELDS = {key: key for key in ("id", "locale", "text", "domain", "intent")} | {"sent_id": "id"}
_NO_VALUE = "_"


@dataclass
class _Sentence:
    line: int
    comments: dict[str, str] = field(default_factory=dict)
    rows: list[tuple[int, list[str]]] = field(default_factory=list)


@dataclass(frozen=True)
class _Layout:
    """Column indices, inferred from the first sentence. Some corpora put the intent on a last line."""

    column_count: int
    tokens: int
    tags: int
    intent: int | None
    has_intent_line: bool


def _split_cells(line: str, is_tag_last: bool = True) -> list[str]:
    if "\t" in line:
        return [cell.strip() for cell in line.split("\t")]
    cells = line.split()
    if is_tag_last and len(cells) > 2 and not is_tag(cells[-1]):
        # The label contains spaces: `New B-Drop Point`.
        for index in range(len(cells) - 2, 0, -1):
            if cells[index][1:2] == "-" and is_tag(cells[index]):
                return [*cells[:index], " ".join(cells[index:])]
    return cells


def is_conll(lines: list[str]) -> bool:
    rows = [_split_cells(line.strip()) for line in lines if not line.startswith("#")]
    # A row with more tags than CoNLL-2003's two holds a whole tag sequence.
    tags = [
        cells[-1] for cells in rows if len(cells) > 1 and is_tag(cells[-1]) and sum(map(is_tag, cells)) <= 2
    ]
    return "O" in tags and len(tags) > 0.6 * len(rows)


def _iterate_sentences(file: DataFile, report: DroppedFieldReport) -> Iterator[_Sentence]:
    sentence, is_tag_last = None, "tags" not in file.options.columns
    for number, raw in read_lines(file):
        line = raw.strip()
        comment = _COMMENT.fullmatch(line)
        cells = [] if comment else _split_cells(line, is_tag_last)
        is_row = bool(line) and not comment and (line[0] != "#" or (len(cells) > 1 and is_tag(cells[-1])))
        # Comments belong to the next tokens, unless an empty `text` comment marks an empty row.
        if sentence and (
            (sentence.rows and (comment or not line)) or (not line and sentence.comments.get("text") == "")
        ):
            yield sentence
            sentence = None
        if comment:
            key, value = (group for group in comment.groups() if group is not None)
            if (name := _FIELDS.get(key.lower())) is None:
                report.add(f'comment "{key}"')
                continue
            sentence = sentence or _Sentence(number)
            if name in sentence.comments:
                raise file.make_error(sentence.line, f'there are no tokens before the next "{key}" comment')
            sentence.comments[name] = value.strip()
        elif is_row and cells[0] != "-DOCSTART-":
            sentence = sentence or _Sentence(number)
            sentence.rows.append((number, cells))
            if len(sentence.rows) > MAX_TEXT_LENGTH:
                raise file.make_error(sentence.line, f"over the limit of {MAX_TEXT_LENGTH:,} tokens")
    if sentence:
        yield sentence


def _infer_layout(file: DataFile, sentence: _Sentence) -> _Layout:
    rows = [cells for _, cells in sentence.rows]
    has_intent_line = len(rows) > 1 and len(rows[-1]) == 1 and "intent" not in sentence.comments
    rows = rows[:-1] if has_intent_line else rows
    column_count = len(rows[0])
    is_numbered = column_count > 2 and rows[0][0] in ("0", "1") and all(cells[0].isdigit() for cells in rows)
    has_intent_column = is_numbered and column_count == 4 and len({tuple(cells[2:3]) for cells in rows}) == 1
    overrides = {
        name: int(position) - 1
        for name, position in file.options.columns.items()
        if str(position).isdecimal()
    }
    if column_count < 2 or not all(0 <= index < column_count for index in overrides.values()):
        raise file.make_error(sentence.rows[0][0], f"expected a token and a tag in {column_count} column(s)")
    intent = overrides.get("intent", 2 if has_intent_column else None)
    tokens, tags = overrides.get("tokens", int(is_numbered)), overrides.get("tags", column_count - 1)
    return _Layout(column_count, tokens, tags, intent, has_intent_line)


def _parse_sentence(file: DataFile, sentence: _Sentence, layout: _Layout) -> dict[str, Any]:
    rows, intent = sentence.rows, None
    if layout.has_intent_line and len(rows[-1][1]) == 1:
        rows, intent = rows[:-1], rows[-1][1][0]
    for number, cells in rows:
        try:
            if len(cells) != layout.column_count:
                raise InputError(f"expected {layout.column_count} columns, but found {len(cells)}")
            check_tag(cells[layout.tags])
        except InputError as error:
            raise file.make_error(number, error) from None
    if layout.intent is not None and rows and rows[0][1][layout.intent] != _NO_VALUE:
        intent = rows[0][1][layout.intent]
    tokens, tags = ([cells[index] for _, cells in rows] for index in (layout.tokens, layout.tags))
    return {"intent": intent, **sentence.comments, "tokens": tokens, "tags": tags}


def read_conll(file: DataFile, report: DroppedFieldReport) -> Rows:
    layout = None
    for sentence in _iterate_sentences(file, report):
        if sentence.rows:
            layout = layout or _infer_layout(file, sentence)
            yield sentence.line, _parse_sentence(file, sentence, layout)
        elif sentence.comments.get("text") == "":
            yield sentence.line, sentence.comments
        else:
            raise file.make_error(sentence.line, "the comments have no tokens after them")


def _to_single_line(value: str) -> str:
    return re.sub(r"[\t\r\n]", " ", value).strip()


def _tag_tokens(record: Record) -> Iterator[tuple[str, str]]:
    """Split at whitespace and at slot boundaries, so that a slot inside a word is preserved."""
    text, position = record["text"], 0
    for slot in record["slots"]:
        yield from ((token, "O") for token in text[position : slot["start"]].split())
        for index, token in enumerate(slot["value"].split()):
            yield token, f"{'I' if index else 'B'}-{_to_single_line(slot['label']) or _NO_VALUE}"
        position = slot["end"]
    yield from ((token, "O") for token in text[position:].split())


def write_conll(
    records: Iterable[Record], stream: BinaryIO, report: DroppedFieldReport, score_columns: Sequence[str]
) -> None:
    """Write xSID's columns: number, token, intent and BIO tag."""
    for record in records:
        fields = {key: value for key, value in record.items() if isinstance(value, str)}
        values = [*fields.values(), *(slot[key] for slot in record["slots"] for key in ("label", "value"))]  # type: ignore[literal-required]
        if any(_to_single_line(value) != value for value in values):
            report.add("line breaks, tabs and outer spaces, by rows that had them")
        intent = _to_single_line(record["intent"] or "") or _NO_VALUE
        lines = [f"# {key} = {_to_single_line(value)}" for key, value in fields.items()]
        lines += [f"# {name} = {record.get(name)}" for name in score_columns]
        lines += [f"{n}\t{token}\t{intent}\t{tag}" for n, (token, tag) in enumerate(_tag_tokens(record), 1)]
        stream.write(("\n".join(lines) + "\n\n").encode())
