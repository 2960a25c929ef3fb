"""Converting a source to another file format."""

import logging
import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

from ..file_utils import write_atomically
from .data_file import DEFAULT_OPTIONS, DataOptions, DroppedFieldReport
from .reading import DataReader
from .sources.resolution import Source
from .writing import resolve_output_format, write_records

logger = logging.getLogger(__name__)


def convert_data(
    source: Source,
    output: str | Path,
    format: str | None = None,
    split: str | None = None,
    options: DataOptions = DEFAULT_OPTIONS,
) -> None:
    """Write the records of `source` atomically, and log their counts and the dropped fields.

    Args:
        source: A path, a Hub id, a built-in corpus or a `datasets` object.
        output: A file, `-` for standard output, or a directory, which gets one file per split.
        format: The output format. Defaults to that of `output`'s suffix, else JSON Lines.
        split: The split to convert. Defaults to all splits.
        options: How to read `source`.
    """
    is_directory = str(output).endswith(("/", os.sep)) or Path(output).is_dir()
    format = resolve_output_format("-" if is_directory else output, format)
    reader, report = DataReader(source, options), DroppedFieldReport()
    split = reader.choose_split(split, "train") if split else None

    if is_directory:
        # The files are moved into the directory only after the last one is written.
        with ExitStack() as stack:
            names: Sequence[str | None] = [split] if split or not reader.splits else reader.splits
            for name in names:
                stem = name or Path(reader.name).resolve().name.partition(".")[0]
                path = Path(output, f"{quote(stem, safe='')}.{format}")
                reader.check_output(path)
                logger.info("Writing %s", path)
                write_records(
                    reader.iterate_split(name, report), stack.enter_context(write_atomically(path)), format
                )
    else:
        reader.check_output(output)
        write_records(reader.iterate_split(split, report), output, format)
        if split is None and len(reader.splits) > 1:
            logger.warning(
                f"The {len(reader.splits)} splits ({', '.join(reader.splits)}) are written together, without "
                "their names. Select one with `split`, or end the output path with / for a file per split."
            )
    report.log_summary("Not kept", include_definitions=True)
    logger.info(f"Wrote {report.row_count:,} rows with {report.slot_count:,} slots to {output}")
