"""Reading the records of a source, by split."""

# `inspect.signature` would otherwise evaluate the names that are imported only for the type checker.
from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import InputError
from ..core.records import Record
from ..file_utils import check_not_replaced
from .arrow import to_dataset
from .data_file import DEFAULT_OPTIONS, DataFile, DataOptions, DroppedFieldReport
from .formats import seq_files
from .formats.registry import FORMATS, build_row_parser, count_row_splits, read_file_records
from .formats.text_files import read_lines
from .schema.columns import METADATA_COLUMNS, describe_column
from .sources.resolution import Source, find_data_files, get_source_name
from .splits import normalize_split, sort_splits

if TYPE_CHECKING:
    from datasets import DatasetDict

logger = logging.getLogger(__name__)

# Only `convert` and `inspect` report these, which are metadata of MASSIVE, xSID and predictions.
_EXPECTED_DROPPED_FIELDS = {
    *map(describe_column, METADATA_COLUMNS),
    *('slot key "score"', 'slot key "canonical"', 'comment "slots"', 'comment "text-en"', 'comment "score"'),
}


class DataReader:
    """Resolves a source to files and splits, which can then be read any number of times.

    Args:
        source: A path, a Hub id, a built-in corpus or a `datasets` object.
        options: How to read `source`.

    Attributes:
        name: The name of the source in messages.
        splits: The split names; empty if the source has none.
    """

    def __init__(self, source: Source, options: DataOptions = DEFAULT_OPTIONS) -> None:
        self.name = get_source_name(source)
        self._files = [(file, count_row_splits(file)) for file in find_data_files(source, options)]
        # If any file has a split, the files without one are training data.
        has_splits = any(file.split or row_splits for file, row_splits in self._files)
        names = (name for file, row_splits in self._files for name in row_splits or [file.split or "train"])
        self.splits = sort_splits(names) if has_splits else []

    def choose_split(self, split: str | None, prefer: str) -> str | None:
        """Select the split to read.

        Args:
            split: The split that the user requested, if any.
            prefer: The default split for the caller's purpose.

        Returns:
            One of `splits`, or None if the source has no splits.
        """
        if not self.splits:
            if split:
                logger.warning("%s has no splits, so all of its rows are read", self.name)
            return None
        requested = normalize_split(split or prefer)
        if requested in self.splits:
            return requested
        if split is None and (len(self.splits) == 1 or (requested == "test" and "validation" in self.splits)):
            fallback = self.splits[0] if len(self.splits) == 1 else "validation"
            logger.warning("%s has no %s split, so its %s split is read", self.name, requested, fallback)
            return fallback
        raise InputError(f"{self.name} has no {requested} split; set `split` to {' or '.join(self.splits)}")

    def has_separate_validation(self, split: str | None) -> bool:
        """Return whether there is a validation split other than the training split `split`."""
        return "validation" in self.splits and split != "validation"

    def select_files(self, split: str | None) -> list[tuple[DataFile, str | None]]:
        """Return the files of `split`, each with the value that its split column must have, if it has one."""
        return [
            (file, split if row_splits else None)
            for file, row_splits in self._files
            if split is None or split in (row_splits or [file.split or "train"])
        ]

    def _get_relative_name(self, file: DataFile) -> str:
        """Return the name of `file` relative to the source, or in full if it is outside the source."""
        if not file.name.startswith(self.name):
            return file.name
        return file.name.removeprefix(self.name).lstrip("/") or Path(file.name).name

    def _log_row_counts(self, split: str | None, report: DroppedFieldReport) -> Iterator[Record]:
        """Log each split's files and row counts. This empty generator runs after the records are read."""
        if self.splits or self._files[0][0].name != self.name:
            for name in [split] if split else self.splits or ["train"]:
                counts = {
                    self._get_relative_name(file): row_splits[name]
                    if row_splits and not split
                    else report.row_counts[file.name]
                    for file, row_splits in self._files
                    if name in (row_splits or [file.split or "train"])
                }
                title = f"{self.name}, {name} split" if self.splits else self.name
                logger.info(f"{title}: {sum(counts.values()):,} row(s) from {report.format_counts(counts)}")
        yield from ()

    def iterate_split(
        self, split: str | None, report: DroppedFieldReport, labelled: bool = False
    ) -> Iterator[Record]:
        """Like `read_split`, but count the dropped fields in `report` and log no warning about them."""
        files = (read_file_records(*selected, labelled, report) for selected in self.select_files(split))
        records = chain.from_iterable(files)
        if (first := next(records, None)) is None:
            raise InputError(f"{self.name}: there are no rows")
        return chain([first], records, self._log_row_counts(split, report))

    def read_split(self, split: str | None, labelled: bool = False) -> Iterator[Record]:
        """Stream the records of a split, then log the dropped fields.

        Args:
            split: One of `splits`, or None for all records.
            labelled: Whether a row without an intent raises `InputError`.

        Returns:
            An iterator over validated records.
        """
        report = DroppedFieldReport()
        yield from self.iterate_split(split, report, labelled)
        for description in _EXPECTED_DROPPED_FIELDS:
            del report.counts[description]
        report.log_summary(f"{self.name}: not used")

    def iterate_texts(self, split: str | None) -> Iterator[str]:
        """Yield the text of every row of `split`, including blank lines and empty cells; ignore labels."""
        for file, row_split in self.select_files(split):
            parser = build_row_parser(file, report := DroppedFieldReport())
            lines = ((number, {"text": line.rstrip("\r\n")}) for number, line in read_lines(file))
            for location, row in lines if file.format == "text" else FORMATS[file.format].read(file, report):
                with file.locate_errors(location):
                    if row_split is None or parser.get_split(row) == row_split:
                        yield parser.parse_text(row, location)

    def check_output(self, output: str | Path) -> None:
        """Raise `InputError` if writing `output` would replace a file of this source."""
        # The data files may be temporary copies of a pipe or of an archive's members.
        names = ["/dev/stdin"] if self.name == "-" else [self.name, self.name.rpartition(":")[0]]
        paths = [Path(name).expanduser() for name in names]
        for file, _ in self._files:
            paths += map(file.path.with_name, seq_files.FILE_NAMES) if file.format == "seq" else [file.path]
            paths += file.path.parent.glob("*/*.json") if file.format == "dialogflow" else []
        for path in paths:
            check_not_replaced(path, self.name, output)

    def locate_error(self, text: str, cause: Exception) -> InputError | None:
        """Return `cause` with the file and location of the first row that has `text`, or None."""
        for file, _ in self._files:
            parser = build_row_parser(file, DroppedFieldReport())
            # A split that the caller did not read may have invalid rows.
            with suppress(InputError):
                for location, row in FORMATS[file.format].read(file, DroppedFieldReport()):
                    if (record := parser.parse_row(row, location)) and record["text"] == text:
                        return file.make_error(location, cause)
        return None


@contextmanager
def locate_long_text_errors(sources: Iterable[Source | None], options: DataOptions) -> Iterator[None]:
    """Add the file and line to a `TextTooLongError` of the block. Records do not store their location.

    Args:
        sources: The sources to search for the text. None and pipes, which cannot be reread, are skipped.
        options: How to read `sources`.
    """
    from ..core.text_encoding import TextTooLongError

    try:
        yield
    except TextTooLongError as error:
        for source in sources:
            is_pipe = isinstance(source, str | Path) and (str(source) == "-" or Path(source).is_fifo())
            if source is None or is_pipe:
                continue
            if located_error := DataReader(source, options).locate_error(error.args[0], error):
                raise located_error from None
        raise


def read_records(
    source: Source,
    split: str | None = None,
    options: DataOptions = DEFAULT_OPTIONS,
    *,
    prefer: str = "train",
    labelled: bool = False,
    output: str | Path | None = None,
) -> Iterator[Record]:
    """Stream the records of one split of a source.

    Args:
        source: A path, a Hub id, a built-in corpus or a `datasets` object.
        split: The split to read, if the source has splits.
        options: How to read `source`.
        prefer: The split to read if `split` is None.
        labelled: Whether a row without an intent raises `InputError`.
        output: The path that the caller will write, which must not be a file of `source`.

    Returns:
        An iterator over validated records.
    """
    reader = DataReader(source, options)
    if output is not None:
        reader.check_output(output)
    return reader.read_split(reader.choose_split(split, prefer), labelled)


def load_data(
    source: Source,
    *,
    format: str | None = None,
    data_dir: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> DatasetDict:
    """Load every split of a source.

    Args:
        source: A path, a Hub id, a built-in corpus such as `"massive:en-US"`, or a `datasets` object.
        format: The file format. By default it is detected from each file's name and content.
        data_dir: The directory that holds built-in corpora. Defaults to `HF_SLU_DATA`.
        columns: Maps a record field to the column that holds it, as in `{"text": "query"}`.
        encoding: The encoding of text files. Defaults to UTF-8.

    Returns:
        A `DatasetDict` of records. A source without splits has the single key `"train"`.
    """
    from datasets import DatasetDict

    reader = DataReader(source, DataOptions(format, data_dir, columns or {}, encoding))
    return DatasetDict({split: to_dataset(reader.read_split(split)) for split in reader.splits or ["train"]})
