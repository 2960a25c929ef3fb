"""Alexa interaction models."""

import re
from functools import partial
from typing import Any

from ....core.errors import InputError
from ...data_file import DataFile, DroppedFieldReport, Rows
from ..documents import get_field, get_list
from .templates import Placeholder, TemplateFiller, TemplateItem

# `{slot}`, or in older models `{literal text|slot}`.
_SLOT = re.compile(r"\{(?:([^{}|]*)\|)?\s*([^{}|\s]+)\s*\}")


def is_alexa(document: dict[str, Any]) -> bool:
    return "interactionModel" in document or "languageModel" in document


def is_model_head(head: str) -> bool:
    return re.search(r'"languageModel"\s*:', head) is not None


def _parse_slot(types: dict[str, str], report: DroppedFieldReport, match: re.Match[str]) -> TemplateItem:
    literal, label = match.groups()
    if label not in types:
        raise InputError(f'the slot {{{label}}} is not in the intent\'s "slots"')
    report.entities.entities_by_label[label].add(types[label])
    return (literal, label) if literal else Placeholder(label, types[label])


def read_alexa(file: DataFile, document: dict[str, Any], report: DroppedFieldReport) -> Rows:
    """Yield filled samples. The model does not state its locale, so that is taken from the file name."""
    model = get_field(document, "interactionModel", dict, document)
    language_model = get_field(model, "languageModel", dict)
    match = re.search(r"(?<![A-Za-z])[a-z]{2}[-_][A-Z]{2}(?![A-Za-z])", file.path.name)
    locale = match[0].replace("_", "-") if match else file.locale
    # The catalog also holds the values of the skill's other locales, which must not fill this one's samples.
    values: dict[str, list[str]] = {}
    for slot_type in get_list(language_model, "types"):
        entity = get_field(slot_type, "name", str)
        for entry in get_list(slot_type, "values"):
            canonical = get_field(get_field(entry, "name", dict), "value", str)
            synonyms = get_list(entry["name"], "synonyms", str)
            report.entities.add_value(entity, canonical, synonyms)
            values.setdefault(entity, []).extend(filter(str.strip, [canonical, *synonyms]))
        report.add("slot types whose values are in a catalog", "valueSupplier" in slot_type)
    report.add("dialog models", len(get_list(get_field(model, "dialog", dict, {}), "intents")))
    filler = TemplateFiller(locale, values, report)
    for intent in get_list(language_model, "intents"):
        name, slots = get_field(intent, "name", str), get_list(intent, "slots")
        types = {get_field(slot, "name", str): get_field(slot, "type", str, slot["name"]) for slot in slots}
        for slot in slots:
            report.add("samples that answer a slot prompt", len(get_list(slot, "samples", str)))
        for entity in types.values():
            if entity.startswith("AMAZON."):
                report.entities.add_system_entity(entity, entity)
        if not (samples := list(filter(str.strip, get_list(intent, "samples", str)))):
            report.empty_intents[name] = None
        for number, sample in enumerate(samples, 1):
            with file.locate_errors(location := f'sample {number} of "{name}"'):
                for row in filler.fill_template(sample, _SLOT, partial(_parse_slot, types, report)):
                    yield location, {**row, "intent": name, "locale": locale}
