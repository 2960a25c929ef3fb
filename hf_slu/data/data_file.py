"""The arguments of every format's reader: a `DataFile` and a `DroppedFieldReport`."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

from ..core.errors import InputError
from .entities import EntityCatalog

logger = logging.getLogger(__name__)

# A line number, or a description such as "row 3" in a format that has no lines.
Location = int | str
Rows = Iterator[tuple[Location, dict[str, Any]]]


class LocatedError(InputError):
    """An `InputError` whose message starts with the name of a file."""


class InvalidRow(dict[str, Any]):
    """The empty row that replaces an invalid one, or with an empty `cause` a blank line."""

    def __init__(self, cause: str = "") -> None:
        self.cause = cause


@dataclass(frozen=True)
class DataOptions:
    """Options for reading a source.

    Args:
        format: The file format. By default it is detected from each file's name and content.
        data_dir: The directory that holds built-in corpora. Defaults to `HF_SLU_DATA`.
        columns: Maps a record field to the column that holds it, as in `{"text": "query"}`.
        encoding: The encoding of text files. Defaults to UTF-8.
        yield_invalid_rows: Whether readers yield an `InvalidRow` instead of raising, for prediction.
    """

    format: str | None = None
    data_dir: str | Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    encoding: str | None = None
    yield_invalid_rows: bool = False


DEFAULT_OPTIONS = DataOptions()


def format_location(location: Location) -> str:
    return f"line {location}" if isinstance(location, int) else location


@dataclass(frozen=True)
class DataFile:
    """A file, or one split of a `datasets` object. Messages refer to it by `name`."""

    name: str
    path: Path = Path()
    format: str = ""
    options: DataOptions = DEFAULT_OPTIONS
    split: str | None = None
    locale: str | None = None
    dataset: Any = None
    stream: BinaryIO | None = None  # replaces `path`, and can be read only once
    root: Path | None = None  # the directory of the source, which this file may refer into

    def make_error(self, location: Location | None, cause: object) -> InputError:
        """Return an `InputError` that names this file, `location` and `cause`."""
        prefix = self.name if location is None else f"{self.name}, {format_location(location)}"
        return LocatedError(f"{prefix}: {cause}")

    def reject_row(self, location: Location, cause: object) -> InvalidRow:
        """Raise an error for the row at `location`, or with `yield_invalid_rows` return an `InvalidRow`."""
        if not self.options.yield_invalid_rows:
            raise self.make_error(location, cause) from None
        return InvalidRow(str(cause))

    @property
    def keeps_blank_lines(self) -> bool:
        return self.options.yield_invalid_rows and self.name == "standard input"

    def has_locale(self, locale: str) -> bool:
        """Return whether rows in `locale` are requested. `en` also requests `en-GB`."""
        return self.locale is None or f"{locale.lower()}-".startswith(f"{self.locale.lower()}-")

    @contextmanager
    def locate_errors(self, location: Location | None) -> Iterator[None]:
        """Prefix an `InputError` of the block with this file's name and `location`."""
        try:
            yield
        except LocatedError:
            raise
        except InputError as error:
            raise self.make_error(location, error) from None


@dataclass
class DroppedFieldReport:
    """Collects the input that the records do not hold or hold in a changed form, so that none is silent."""

    counts: Counter[str] = field(default_factory=Counter)
    repairs: Counter[str] = field(default_factory=Counter)
    first_locations: dict[str, str] = field(default_factory=dict)
    empty_intents: dict[str, None] = field(default_factory=dict)
    row_counts: dict[str, int] = field(default_factory=dict)  # by file name, of the last read
    row_count: int = 0
    slot_count: int = 0

    @cached_property
    def entities(self) -> EntityCatalog:
        return EntityCatalog(self.counts)

    def add(self, description: str, count: int = 1, location: Location | None = None) -> None:
        if count:
            self.counts[description] += count
            if location is not None:
                self.first_locations.setdefault(description, f", first at {format_location(location)}")

    def add_repair(self, description: str, count: int = 1, location: Location | None = None) -> None:
        self.repairs[description] += count
        if location is not None:
            self.first_locations.setdefault(description, f", first at {format_location(location)}")

    def format_counts(self, counts: Mapping[str, int]) -> str:
        return "; ".join(
            f"{key} ({count:,}{self.first_locations.get(key, '')})" for key, count in counts.items() if count
        )

    def log_summary(self, prefix: str, include_definitions: bool = False) -> None:
        """Log what was dropped, after `prefix`, and what was repaired."""
        empty_intents = {
            f"intents with no examples: {', '.join(self.empty_intents)}": len(self.empty_intents)
        }
        if dropped := self.format_counts({**self.counts, **empty_intents}):
            logger.warning("%s: %s", prefix, dropped)
        if repairs := self.format_counts(self.repairs):
            logger.warning("Adjusted: %s", repairs)
        if include_definitions and (definitions := self.format_counts(self.entities.count_definitions())):
            logger.warning("Not in the records; train on the source itself to use them: %s", definitions)
