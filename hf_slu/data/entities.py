"""A bot's entity definitions, and their translation to slot values, patterns and types."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ..core.records import Record

logger = logging.getLogger(__name__)

_SYSTEM_ENTITIES = {
    "number": """
        @sys.number @sys.number-integer @sys.cardinal @sys.unit-currency AMAZON.NUMBER builtin.number
        builtin.money Quantity.Number Quantity.Currency snips/number snips/amountOfMoney
        duckling/number duckling/amount-of-money""",
    "ordinal": """
        @sys.ordinal AMAZON.Ordinal builtin.ordinal builtin.ordinalV2 Quantity.Ordinal snips/ordinal
        duckling/ordinal""",
    "duration": "@sys.duration AMAZON.DURATION snips/duration duckling/duration",
    "date": "@sys.date AMAZON.DATE snips/date",
    "time": "@sys.time AMAZON.TIME snips/time",
    "datetime": "@sys.date-time builtin.datetime builtin.datetimeV2 DateTime snips/datetime duckling/time",
}
SLOT_TYPES = {name: slot_type for slot_type, names in _SYSTEM_ENTITIES.items() for name in names.split()}


@dataclass
class SlotDefinitions:
    """A source's definitions of its slot labels. A label may be tagged in no row.

    Attributes:
        slot_values: `{label: {surface_form: canonical}}`. A lookup value maps to itself.
        slot_patterns: `{label: [regular_expression]}`.
        slot_types: `{label: type}`, where the type is number, ordinal, duration, date, time or datetime.
        uses_wordfreq: Whether templates were filled with words from wordfreq, whose data is CC BY-SA.
        annotated_values: `{label: {surface_form}}`; the keys of `slot_values` that only rows define.
    """

    slot_values: dict[str, dict[str, str]] = field(default_factory=dict)
    slot_patterns: dict[str, list[str]] = field(default_factory=dict)
    slot_types: dict[str, str] = field(default_factory=dict)
    uses_wordfreq: bool = False
    annotated_values: dict[str, set[str]] = field(default_factory=dict, compare=False, repr=False)


def merge_slot_values(
    all_definitions: Sequence[SlotDefinitions], records: Iterable[Record] | None = None
) -> dict[str, dict[str, str]]:
    """Return the union of the definitions' `slot_values`, in which later definitions take precedence.

    Args:
        all_definitions: The definitions of each source.
        records: The train records, if others are held out. A synonym that only rows define is then kept only
            if one of these has it, since it would reveal a held-out row's slot to the model.
    """
    hidden = {
        (label, surface_form)
        for definitions in all_definitions
        for label, surface_forms in definitions.annotated_values.items()
        for surface_form in surface_forms
    }
    if records is None:
        hidden.clear()
    elif hidden:
        hidden -= {(slot["label"], slot["value"]) for record in records for slot in record["slots"]}
    merged: dict[str, dict[str, str]] = {}
    for definitions in all_definitions:
        for label, table in definitions.slot_values.items():
            annotated = definitions.annotated_values.get(label, ())
            visible = {form for form in table if form not in annotated or (label, form) not in hidden}
            visible |= {table[form] for form in visible}
            merged.setdefault(label, {}).update((form, table[form]) for form in table if form in visible)
    return merged


class EntityCatalog:
    """Collects entity definitions, and the labels that use each entity, across the files of a source.

    Args:
        dropped: The counter for definitions that have no equivalent.
    """

    def __init__(self, dropped: Counter[str]) -> None:
        self._dropped = dropped
        self.values: defaultdict[str, dict[str, str]] = defaultdict(dict)
        # The surface forms in `values` that are defined outside of the rows, by entity.
        self._listed_values: defaultdict[str, set[str]] = defaultdict(set)
        self.patterns: defaultdict[str, list[str]] = defaultdict(list)
        self.types: defaultdict[str, set[str]] = defaultdict(set)
        self.uses_wordfreq = False
        self.entities_by_label: defaultdict[str, set[str]] = defaultdict(set)
        # Rasa's synonym blocks, which name no entity: canonical value -> surface forms.
        self.shared_synonyms: defaultdict[str, list[str]] = defaultdict(list)

    def add_label(self, entity: str, role: str | None = None) -> str:
        """Return the slot label for `entity` in `role`, and record that it uses that entity."""
        label = f"{entity}.{role}" if role else entity
        self.entities_by_label[label].add(entity)
        return label

    def add_value(
        self, entity: str, canonical: str, synonyms: Iterable[str] = (), is_annotation: bool = False
    ) -> None:
        """Define a value and its synonyms. `is_annotation` means that the definition is inside a row."""
        table, canonical, synonyms = self.values[entity], canonical.strip(), [*map(str.strip, synonyms)]
        if not is_annotation:
            self._listed_values[entity].update((canonical, *synonyms))
        for synonym in filter(None, synonyms if canonical else ()):
            if table.get(synonym, synonym) in (synonym, canonical):
                table[synonym] = canonical
            else:
                self._dropped["further canonical values of one surface form"] += 1
        if canonical:
            table.setdefault(canonical, canonical)

    def add_pattern(self, entity: str, pattern: str) -> None:
        # .NET and RE2 write a named group as `(?<name>`.
        pattern = re.sub(r"(?<!\\)\(\?<(?=\w+>)", "(?P<", pattern)
        try:
            re.compile(pattern)
        except re.error, OverflowError, RecursionError:
            self._dropped[f'regexes of "{entity}" that Python cannot compile'] += 1
        else:
            self.patterns[entity].append(pattern)

    def add_system_entity(self, entity: str, system_name: str) -> None:
        """Give `entity` the slot type of the platform's built-in entity `system_name`."""
        if system_name in SLOT_TYPES:
            self.types[entity].add(SLOT_TYPES[system_name])
        else:
            self._dropped[f"system entity {system_name}, which has no slot type"] += 1

    def add_entity_use(self, label: str, entity: str, system_prefix: str) -> None:
        """Record that `label` uses `entity`, which is a system entity if it starts with `system_prefix`."""
        if entity.startswith(system_prefix) and entity not in self.entities_by_label[label]:
            self.add_system_entity(entity, entity)
        self.entities_by_label[label].add(entity)

    def count_definitions(self) -> dict[str, int]:
        tables = (*self.values.values(), *self.shared_synonyms.values())
        return {
            "slot values": sum(map(len, tables)),
            "slot patterns": sum(map(len, self.patterns.values())),
            "slot types": len(self.types),
        }

    def build_definitions(self, tagged_values: Mapping[str, Collection[str]]) -> SlotDefinitions:
        """Resolve entities to labels. `tagged_values` maps each tagged label to its case-folded values."""
        definitions = SlotDefinitions(uses_wordfreq=self.uses_wordfreq)
        for label, entity_set in sorted(self.entities_by_label.items()):
            entities = sorted(entity_set)
            if values := {key: value for name in entities for key, value in self.values[name].items()}:
                definitions.slot_values[label] = values
                definitions.annotated_values[label] = set(values).difference(
                    *(self._listed_values[name] for name in entities),
                    self.shared_synonyms,
                    *self.shared_synonyms.values(),
                )
            if patterns := [pattern for name in entities for pattern in self.patterns[name]]:
                definitions.slot_patterns[label] = list(dict.fromkeys(patterns))
            types = sorted({slot_type for name in entities for slot_type in self.types.get(name, ())})
            if len(types) == 1:
                definitions.slot_types[label] = types[0]
            elif types:
                logger.warning(
                    "The slot label %r gets no type, as it is used for %s", label, " and ".join(types)
                )
        known_values = {
            label: {*tagged_values.get(label, ()), *map(str.casefold, definitions.slot_values.get(label, ()))}
            for label in sorted({*tagged_values, *definitions.slot_values})
        }
        # Training substitutes a label's values into its rows, so a synonym block goes only to the labels that
        # have one of its forms, if any label has.
        for canonical, synonyms in self.shared_synonyms.items():
            forms = {form.casefold() for form in (canonical, *synonyms)}
            labels = [label for label, values in known_values.items() if not forms.isdisjoint(values)]
            for label in labels or [label for label in known_values if label not in definitions.slot_types]:
                table = definitions.slot_values.setdefault(label, {})
                table.setdefault(canonical, canonical)
                table |= {
                    synonym: canonical for synonym in synonyms if table.get(synonym, synonym) == synonym
                }
        return definitions
