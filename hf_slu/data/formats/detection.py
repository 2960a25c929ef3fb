"""Detecting a file's format from its name and its first lines."""

import re
from contextlib import suppress
from dataclasses import replace

import orjson

from ...core.errors import InputError
from ..data_file import DataFile
from ..schema.columns import RECORD_SCHEMA
from ..schema.markup import has_markup
from . import conll, csv_files, mtop, seq_files
from .platforms import dialogflow, rasa, snips
from .registry import FORMATS
from .tables import HEADER_SEARCH_ROWS, is_positional
from .text_files import ENCODING_HINT, get_format_suffix, read_head

_JSON_NAMES = ("jsonl", "json", "records", "massive", "snips")
FORMAT_NAMES = sorted({*FORMATS, *_JSON_NAMES} - {"dataset", "unknown"})
SUFFIXES = {
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".yml", ".yaml"), "rasa"),
    **dict.fromkeys((".conll", ".bio", ".iob"), "conll"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    **{f".{name}": name for name in ("json", "parquet", "csv", "tsv")},
    ".md": "rasa_markdown",
    ".txt": "text",
}
_UNSUPPORTED_SUFFIXES = {
    **dict.fromkeys((".pkl", ".pickle", ".pt", ".npy"), "pickles can run code, so they are never loaded"),
    **dict.fromkeys((".xls", ".ods", ".numbers"), "unsupported spreadsheet; save it as xlsx or CSV"),
    ".lu": "LUIS apps are read from their JSON export, not from .lu files",
    ".spacy": "DocBin files are not supported; save the data as JSON pairs of a text and its entities",
}
_STRUCTURED_SUFFIXES = [
    ".xml",
    ".html",
    ".htm",
    ".toml",
    ".ini",
    ".rtf",
    ".pdf",
    ".py",
    ".js",
    ".chatito",
    ".chatette",
    ".conllu",
    ".ann",
    ".srt",
    ".vtt",
]
_SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx"}
_JSON_START = re.compile(r'\s*(?:(?:\[\s*)?\{\s*"|\[\s*(?:\[\s*)?"(?:[^"\\\n]|\\.)*"\s*,)')
# One such line identifies a structured file: XML, tagged words, fastText labels or TOP brackets.
_STRUCTURED_LINE = re.compile(
    r"^\s*<\?xml|^\s*<!DOCTYPE|"
    r"\w[:/|](?:O\s+\S+[:/|]O\b|[BI]-\w+\s+\S+[:/|][OI]\b)|[:/|]\S+ <=> |__label__|\[IN:"
)
# A file is structured if most of its lines match one of these.
_STRUCTURED_MAJORITIES = tuple(
    map(
        re.compile,
        (
            r"\S\t+\S",
            r"[^\d\s][,;|][^\s,;|]+$",
            r"^\s*(?:#+ |[-*] |[\w.-]+:\s*$|[a-z_]+ ?[:=] )",
            r"^\s*(?:</?\w+[^<>]*>|[{}\]]|[\[(]\s*[\[({]*['\"]|\w+ = \[)",
            r"\s(?:O|[BI]-\S+)(?:$|\s+(?:O|[BI]-\S+)\s)",
        ),
    )
)


def _detect_json_format(lines: list[str], is_named_jsonl: bool) -> str:
    if len(lines) > 1:
        with suppress(orjson.JSONDecodeError):
            orjson.loads(lines[0])
            return "jsonl"
    first = lines[0].strip() if lines else ""
    return "jsonl" if is_named_jsonl and first != "{" and not first.startswith("[") else "json"


def _is_structured(lines: list[str]) -> bool:
    counts = [
        sum(bool(pattern.search(line.rstrip())) for line in lines) for pattern in _STRUCTURED_MAJORITIES
    ]
    most = max(*counts, sum(map(has_markup, lines)))
    return any(map(_STRUCTURED_LINE.search, lines)) or (most > 1 and most > 0.6 * len(lines))


def _detect_table(file: DataFile, lines: list[str]) -> str | None:
    """Detect a table in a file that is not named as one. Its header must be the first line."""
    field_count, _, delimiter = csv_files.locate_header(file, lines[:1])
    if not field_count or delimiter not in lines[0] or is_positional(file.options.columns):
        return None
    # With only one known column, the first line may be data: a token such as "message" and its tag.
    if field_count == 1 and (conll.is_conll(lines) or mtop.is_mtop(lines) or mtop.is_top(lines)):
        return None
    if delimiter != "\t":
        # Utterances have no tabs, but they may have commas, which a space usually follows.
        if f"{delimiter} " in lines[0]:
            header = RECORD_SCHEMA.match_columns(lines[0].split(delimiter), file.options.columns)
            return "unknown" if "intent" in header and all(delimiter in line for line in lines) else None
        if sum(delimiter in line for line in lines) <= 0.6 * len(lines):
            return None
    # A line of a `.txt` file is a header only with an explicit `format`.
    return "unknown" if get_format_suffix(file.path) == ".txt" else "csv"


def _detect_format_name(file: DataFile) -> str:
    requested, suffix = file.options.format, get_format_suffix(file.path)
    if requested is not None and requested not in _JSON_NAMES:
        if requested not in FORMAT_NAMES:
            raise InputError(f"`format` {requested!r} is not one of {', '.join(FORMAT_NAMES)}")
        return requested
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise file.make_error(None, _UNSUPPORTED_SUFFIXES[suffix])
    if file.path.name == seq_files.TOKENS:
        return "seq"
    if dialogflow.is_agent_file(file.path):
        return "dialogflow"
    by_name = requested or SUFFIXES.get(suffix, "text")
    with file.path.open("rb") as stream:
        by_signature = _SIGNATURES.get(stream.read(4))
    if by_signature or by_name in _SIGNATURES.values():
        return by_signature or by_name
    head = read_head(file).replace("\r", "\n")
    lines = [line for line in head.split("\n") if line.strip()][:HEADER_SEARCH_ROWS]
    if head.count("\0") > len(head) / 20:
        raise file.make_error(1, f"the file is not {file.options.encoding or 'UTF-8'} text; {ENCODING_HINT}")
    if by_name in ("rasa", "text", "snips") and snips.is_snips_yaml(head):
        return "snips_yaml"
    if by_name in _JSON_NAMES or (by_name != "rasa" and _JSON_START.match(head)):
        return _detect_json_format(lines, is_named_jsonl=by_name in ("jsonl", "records", "massive"))
    if by_name == "text" and rasa.has_nlu_key(head):
        return "rasa"
    if by_name in ("rasa_markdown", "text") and rasa.is_rasa_markdown(head):
        return "rasa_markdown"
    if lines and (by_name == "rasa_markdown" or suffix in _STRUCTURED_SUFFIXES):
        return "unknown"
    if by_name in ("rasa", "conll") or not lines:
        return by_name
    if by_name != "text" and csv_files.locate_header(file, lines)[0]:
        return by_name
    if by_name == "text" and (table_format := _detect_table(file, lines)):
        return table_format
    for name, matches in (("mtop", mtop.is_mtop), ("top", mtop.is_top), ("conll", conll.is_conll)):
        if matches(lines):
            return name
    return "unknown" if by_name == "text" and _is_structured([line[:1000] for line in lines]) else by_name


def detect_format(file: DataFile) -> DataFile:
    """Return a copy of `file` with its `format` set. Reading the format "unknown" raises an error."""
    return replace(file, format=_detect_format_name(file))
