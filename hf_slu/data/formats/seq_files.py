"""Parallel `seq.in`, `seq.out` and `label` files, the usual layout of SNIPS and ATIS."""

import logging
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from ...core.errors import InputError
from ..data_file import DataFile, DroppedFieldReport, Rows
from ..schema.tags import join_tagged_tokens
from .text_files import read_lines

logger = logging.getLogger(__name__)

TOKENS, TAGS, INTENTS = FILE_NAMES = ("seq.in", "seq.out", "label")


def read_seq_files(file: DataFile, report: DroppedFieldReport) -> Rows:
    """Read the `seq.in` file `file` together with its sibling files."""
    paths = {TOKENS: file.path} | {name: file.path.with_name(name) for name in (TAGS, INTENTS)}
    siblings = {
        name: replace(file, name=str(Path(file.name).with_name(path.name)), path=path)
        for name, path in paths.items()
        if path.exists()
    }
    if len(siblings) == 2:
        logger.warning("%s has no sibling file %s", file.name, (paths.keys() - siblings.keys()).pop())
    # Blank lines are skipped per file, so a missing line results in different line counts.
    columns = [
        (entry for entry in read_lines(sibling) if not entry[1].isspace()) for sibling in siblings.values()
    ]
    for count, entries in enumerate(zip_longest(*columns)):
        lines = dict(zip(siblings, entries, strict=True))
        if None in entries:
            shorter = next(name for name, entry in lines.items() if entry is None)
            longer, entry = next((name, entry) for name, entry in lines.items() if entry)
            raise siblings[longer].make_error(entry[0], f"{shorter} has no line for it after {count:,} rows")
        number, tokens = lines[TOKENS][0], lines[TOKENS][1].split()
        tags = lines[TAGS][1].split() if TAGS in lines else ["O"] * len(tokens)
        try:
            text, slots = join_tagged_tokens(tokens, tags)
        except InputError as error:
            raise siblings[TAGS].make_error(lines[TAGS][0], error) from None
        intent = lines[INTENTS][1].strip() if INTENTS in lines else None
        yield number, {"text": text, "intent": intent, "slots": slots}
