"""Reading text files, optionally compressed, and the plain text format."""

import bz2
import codecs
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from ..data_file import DataFile, DroppedFieldReport, Rows
from ..limits import MAX_LINE_LENGTH, MIB

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
DECOMPRESSION_ERRORS = (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile)
ENCODING_HINT = "save it as UTF-8, or set `encoding`, for example to utf-16 or cp1252"


def get_format_suffix(path: Path) -> str:
    """Return the suffix that names the format: `.csv` for both `a.CSV` and `a.csv.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


@contextmanager
def _open_text(
    file: DataFile, get_line_count: Callable[[], int] = int, errors: str = "strict"
) -> Iterator[TextIO]:
    encoding = file.options.encoding or "utf-8"
    opener = COMPRESSIONS.get(file.path.suffix.lower(), open)
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        binary = file.stream or opener(file.path, "rb")
        # On a live pipe, only a line feed ends a line, so that each line of the sender gets one answer.
        stream = io.TextIOWrapper(binary, codec, errors, newline="\n" if file.stream else "")
    except LookupError:
        raise file.make_error(None, f"there is no text encoding named {encoding!r}") from None
    with stream:
        try:
            yield stream
        except UnicodeError as error:
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            cause = f"the file is not {file.options.encoding or 'UTF-8'} text; {ENCODING_HINT}"
            raise file.make_error(get_line_count() + before.count(b"\n") + 1, cause) from None
        except (*DECOMPRESSION_ERRORS, OSError) as error:
            raise file.make_error(None, f"the file cannot be read: {error}") from None


def read_lines(file: DataFile) -> Iterator[tuple[int, str]]:
    """Yield each line's number and its text, including the line ending."""
    number, is_lenient = 0, file.options.yield_invalid_rows
    with _open_text(file, lambda: number, "surrogateescape" if is_lenient else "strict") as stream:
        read_line = partial(stream.readline, MAX_LINE_LENGTH + 1)
        for number, line in enumerate(iter(read_line, ""), 1):
            if len(line) > MAX_LINE_LENGTH:
                file.reject_row(number, f"the line is over the limit of {MAX_LINE_LENGTH:,} characters")
                # The rest of the line is discarded. Its start is still too long for any parser.
                rest = line
                while rest and rest[-1] not in "\r\n":
                    rest = read_line()
            yield number, line


def read_head(file: DataFile) -> str:
    """Return the first 64 KiB, for format detection. Invalid bytes are left for the reader to report."""
    with _open_text(file, errors="replace") as stream:
        return stream.read(2**16)


def read_document(file: DataFile, limit: int) -> str:
    """Return the whole text. It is read in chunks, because `read(limit)` would allocate `limit` bytes."""
    chunks: list[str] = []
    length = 0
    with _open_text(file, lambda: sum(chunk.count("\n") for chunk in chunks)) as stream:
        while chunk := stream.read(MIB):
            chunks.append(chunk)
            if (length := length + len(chunk)) > limit:
                cause = f"the file is over the limit of {limit:,} characters for its format"
                raise file.make_error(None, f"{cause}; split it, or use JSON Lines")
    return "".join(chunks)


def read_plain_text(file: DataFile, report: DroppedFieldReport) -> Rows:
    """Yield one utterance per line."""
    for number, line in read_lines(file):
        if not line.isspace() or file.keeps_blank_lines:
            yield number, {"text": line.rstrip("\r\n")}


def reject_unknown_format(file: DataFile, report: DroppedFieldReport) -> Rows:
    raise file.make_error(
        None,
        "the file looks structured (tags, columns or markup), but its format was not detected; set `format`, "
        "for example to csv or tsv for a table with a header, or to text for one utterance per line",
    )
