"""Matching column names to record fields."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from ...core.errors import InputError
from ...core.records import format_value

# Columns that MASSIVE and prediction files have in addition to the record fields.
METADATA_COLUMNS = ("worker_id", "slot_method", "judgments", "intent_score", "domain_score", "score")


@lru_cache(maxsize=1024)
def _normalize_name(name: object) -> str:
    return re.sub(r"[\s_-]+", "", str(name)).casefold()


def describe_column(column: str) -> str:
    """Return the key of an unused column in a `DroppedFieldReport`."""
    return f'column "{column}"'


@dataclass(frozen=True)
class Schema:
    """The fields of a table.

    Args:
        aliases: Maps each field to its space-separated column names, in order of precedence.
        required: A row must have at least one of these fields.
    """

    aliases: Mapping[str, str]
    required: tuple[str, ...]

    @cached_property
    def _normalized_aliases(self) -> dict[str, list[str]]:
        return {field: [*map(_normalize_name, names.split())] for field, names in self.aliases.items()}

    def match_columns(self, columns: Iterable[str], overrides: Mapping[str, str]) -> dict[str, str]:
        """Map fields to `columns`, ignoring case and spacing. An override of "" disables its field."""
        available: dict[str, str] = {}
        for column in columns:
            key = _normalize_name(column)
            if column in self.aliases or column in overrides.values() or key not in available:
                available[key] = column
        requested = {field: _normalize_name(name) for field, name in overrides.items()}
        fields = {field: available[key] for field, key in requested.items() if key and key in available}
        available = {key: column for key, column in available.items() if column not in fields.values()}
        for field, aliases in self._normalized_aliases.items():
            key = next(filter(available.__contains__, aliases), "")
            if key and requested.get(field) != "":
                fields.setdefault(field, available[key])
        return fields

    def has_required_field(self, fields: Mapping[str, str]) -> bool:
        return any(field in fields for field in self.required)

    def require_columns(self, columns: Iterable[str], overrides: Mapping[str, str]) -> dict[str, str]:
        """Return `match_columns`, or raise `InputError` if a required or overridden column is missing."""
        columns = list(columns)
        fields = self.match_columns(columns, overrides)
        actual = ", ".join(map(format_value, columns[:20])) or "nothing"
        known = [*METADATA_COLUMNS, *fields.values(), *" ".join(self.aliases.values()).split(), ""]
        # `overrides` applies to every file of a run. A file that lacks the requested column falls back to
        # an alias, unless it has an unknown column, which the user may have meant.
        has_unknown = not {*map(_normalize_name, known)}.issuperset(map(_normalize_name, columns))
        for field, name in overrides.items():
            is_fallback = field in fields and _normalize_name(fields[field]) != _normalize_name(name)
            if name and (field not in fields or (has_unknown and is_fallback)):
                raise InputError(f"there is no column {name!r} for the {field}; found {actual}")
        if not self.has_required_field(fields):
            field = self.required[0]
            raise InputError(f'"{field}" is missing; found {actual}. Set `columns` to {field}=NAME')
        return fields


RECORD_SCHEMA = Schema(
    {
        "id": "id",
        "locale": "locale language lang",
        "text": "text utterance utt sentence query request example phrase question transcript message "
        "texts utterances sentences queries requests examples phrases questions cs_query en_query",
        "domain": "domain scenario_str scenario",
        "intent": "intent_str intent intent_name intent_label intents label_text label category cats accept",
        "slots": "slots entities spans",
        "annotated": "annotated annot_utt annotated_text annotated_utterance sentence_annotation",
        "tokens": "tokens words",
        "tags": "tags slot_tags slot_labels bio_tags bio ner_tags labels",
        "parse": "cs_parse en_parse semantic_parse seqlogical",
        "split": "split partition",
    },
    required=("text", "annotated", "tokens", "parse"),
)


def check_column_overrides(overrides: Mapping[str, str]) -> None:
    for field in overrides:
        if field not in RECORD_SCHEMA.aliases:
            fields = ", ".join(RECORD_SCHEMA.aliases)
            raise InputError(f"`columns` takes FIELD=COLUMN pairs, and {field!r} is not one of {fields}")
