"""Reads a translations file, which has one row for each source record."""

from pathlib import Path

from ..core.errors import InputError
from ..data import DataOptions, DataReader, Source


def read_translations(
    source: Source,
    expected_count: int,
    options: DataOptions,
    split: str | None = None,
    output: str | Path | None = None,
) -> list[str]:
    """Read one translation for each source record.

    Args:
        source: A text file with a translation on each line, or records whose labels are ignored.
        expected_count: The number of source records.
        options: The options of the source data. Only `data_dir` and `encoding` apply.
        split: The split to read if `source` has several. The default is the train split.
        output: The path that the caller will write, which must not be a file of `source`.

    Returns:
        The translations in order, with an empty string for a blank line or text.

    Raises:
        InputError: If the row count is not `expected_count`, or every row is blank.
    """
    reader = DataReader(source, DataOptions(data_dir=options.data_dir, encoding=options.encoding))
    if output is not None:
        reader.check_output(output)
    split = reader.choose_split(split, "train") if len(reader.splits) > 1 else None
    texts = [text.strip() for text in reader.iterate_texts(split)]
    if len(texts) != expected_count:
        raise InputError(
            f"`translations` {reader.name} has {len(texts):,} rows, but the data has {expected_count:,}: "
            "expected one for each row, in order, and a blank one where a row is not translated"
        )
    if not any(texts):
        raise InputError(f"`translations` {reader.name} has only blank rows")
    return texts
