"""The tab-separated files of MTOP and TOP, which have no header."""

import csv
import re
import unicodedata

from ...core.errors import InputError
from ...core.records import Slot, check_text, format_value, make_slot
from ..data_file import DataFile, DroppedFieldReport, Rows
from ..schema.logical_forms import Chunk, is_logical_form, report_nested_nodes, split_logical_form
from ..schema.spans import decode_offsets
from ..schema.tags import remove_whitespace
from .text_files import read_lines

_INTENT_CELL = re.compile(r'([\t,;])"?IN:\w+"?\1')
_SPAN = re.compile(r"(\d{1,9}):(\d{1,9}):(?:SL:)?(.+)")


def is_mtop(lines: list[str]) -> bool:
    return any(_INTENT_CELL.search(line) and "[IN:" in line for line in lines)


def is_top(lines: list[str]) -> bool:
    return all(is_logical_form(line.rstrip().rpartition("\t")[2]) for line in lines[:2])


def read_top(file: DataFile, report: DroppedFieldReport) -> Rows:
    """Yield TOP's rows, whose columns are the text, the tokens and the logical form, or only the last."""
    for number, line in read_lines(file):
        if not line.isspace():
            *cells, logical_form = line.strip().split("\t")
            yield number, {"text": cells[0] if cells else None, "semantic_parse": logical_form}


def _split_cells(line: str) -> list[str]:
    """Split a line. The original has tabs and no quoting; a spreadsheet quotes the last cell."""
    intent = _INTENT_CELL.search(line)
    if intent and line.endswith('"') and len(line) < csv.field_size_limit():
        return next(csv.reader([line], delimiter=intent[1]))
    return line.split("\t")


def _normalize_text(text: str) -> str:
    return remove_whitespace(unicodedata.normalize("NFKD", text)).casefold()


def _matches_parse(slot: Slot, chunks: list[Chunk]) -> bool:
    value = _normalize_text(slot["value"])
    return any(
        all(_normalize_text(word) in value for word in words)
        if nested_nodes
        else _normalize_text("".join(words)) == value
        for label, words, nested_nodes in chunks
        if label == slot["label"]
    )


def _decode_offsets(text: str, spans: list[tuple[str, int, int]]) -> list[list[Slot]]:
    """Return the slots for UTF-8 byte offsets and for character offsets, omitting an invalid reading."""
    decoded = [(label, decode_offsets(text, start, end, "utf-8")) for label, start, end in spans]
    slots = [make_slot(text, label, *offsets) for label, offsets in decoded if offsets]
    candidates = [slots] if len(slots) == len(spans) else []
    if not text.isascii() and all(end <= len(text) for _, _, end in spans):
        candidates.append([make_slot(text, *span) for span in spans])
    return candidates


def _parse_line(line: str, number: int, report: DroppedFieldReport) -> dict[str, object]:
    """Parse MTOP's columns: id, intent, slots, text, domain, locale, logical form and tokens."""
    cells = _split_cells(line.rstrip())
    if len(cells) not in (7, 8):
        raise InputError(f"an MTOP row has 8 columns, but this one has {len(cells)}")
    identifier, intent, span_list, text, domain, locale, logical_form = cells[:7]
    spans = []
    for span in filter(None, span_list.strip().split(",")):
        if not (match := _SPAN.fullmatch(span)):
            raise InputError(f"{format_value(span)} is not a slot such as 5:12:SL:ARTIST")
        spans.append((match[3], int(match[1]), int(match[2])))
    if len(spans) > len(check_text(text)) or not (candidates := _decode_offsets(text, spans)):
        raise InputError(f"the slots {format_value(span_list)} do not fit the text {format_value(text)}")
    _, chunks, _ = split_logical_form(logical_form)
    report_nested_nodes(chunks, report)
    mismatches = [sum(not _matches_parse(slot, chunks) for slot in slots) for slots in candidates]
    report.add("logical forms that disagree with a slot's offsets, which are used", min(mismatches), number)
    return {
        "id": identifier.strip(),
        "locale": locale.strip().removesuffix("_XX").replace("_", "-"),
        "text": text,
        "domain": domain.strip(),
        "intent": intent.strip().removeprefix("IN:"),
        "slots": candidates[mismatches.index(min(mismatches))],
    }


def read_mtop(file: DataFile, report: DroppedFieldReport) -> Rows:
    for number, line in read_lines(file):
        if not line.isspace():
            with file.locate_errors(number):
                row = _parse_line(line, number, report)
            yield number, row
