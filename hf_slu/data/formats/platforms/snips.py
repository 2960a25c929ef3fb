"""Snips data sets in JSON and YAML, and the files of the Snips benchmark."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from ...data_file import DataFile, DroppedFieldReport, Rows
from ...schema.spans import join_chunks
from ..documents import get_field, get_list, load_yaml
from ..text_files import read_head
from .templates import Placeholder, TemplateFiller, TemplateItem

# `[slot:entity](text)`, where the entity and the text are optional.
_SLOT = re.compile(r"\[([^\[\]:]+)(?::([^\[\]]+))?\](?:\(([^()]*)\))?")


def is_snips(document: dict[str, Any]) -> bool:
    if isinstance(intents := document.get("intents"), dict):
        return all(isinstance(body, dict) for body in intents.values())
    firsts = [value[0] if isinstance(value, list) and value else None for value in document.values()]
    return bool(firsts) and all(isinstance(first, dict) and first.keys() == {"data"} for first in firsts)


def is_snips_yaml(text: str) -> bool:
    return re.search(r"""^type:\s*["']?(intent|entity)\b""", text, re.MULTILINE) is not None


def _register_slot(label: str, entity: str, report: DroppedFieldReport) -> None:
    report.entities.add_entity_use(label, entity, "snips/")


def _add_values(name: str, entity: Any, entries: list[list[str]], report: DroppedFieldReport) -> None:
    """Add an entity whose `entries` each hold a value and then its synonyms."""
    uses_synonyms = str(entity.get("use_synonyms", True)).lower() not in ("false", "no")
    for canonical, *synonyms in filter(None, entries):
        report.entities.add_value(name, canonical, synonyms if uses_synonyms else ())
        report.add("synonyms of entities with use_synonyms off", len(synonyms) * (not uses_synonyms))


def read_snips_json(file: DataFile, document: dict[str, Any], report: DroppedFieldReport) -> Rows:
    is_dataset = isinstance(document.get("intents"), dict)
    locale = document.get("language") if is_dataset else None
    for name, entity in get_field(document if is_dataset else {}, "entities", dict, {}).items():
        entries = [
            [get_field(item, "value", str), *get_list(item, "synonyms", str)]
            for item in get_list(entity, "data")
        ]
        _add_values(name, entity, entries, report)
    for intent, body in (document["intents"] if is_dataset else document).items():
        if not (examples := get_list(body, "utterances") if is_dataset else body):
            report.empty_intents[intent] = None
        for number, example in enumerate(examples, 1):
            chunks = []
            with file.locate_errors(location := f'utterance {number} of "{intent}"'):
                for chunk in get_field(example, "data", list):
                    entity = get_field(chunk, "entity", str, "")
                    if label := get_field(chunk, "slot_name", str, "") or entity:
                        _register_slot(label, entity, report)
                    chunks.append((get_field(chunk, "text", str), label))
            text, slots = join_chunks(chunks)
            yield location, {"locale": locale, "text": text, "intent": intent, "slots": slots}


def _iterate_documents(file: DataFile, document_type: str) -> Iterator[dict[str, Any]]:
    for document in load_yaml(file):
        if get_field(document, "type", str) not in ("intent", "entity"):
            raise file.make_error(document["type"].line, '"type" must be intent or entity')
        if document["type"] == document_type:
            yield document


def _read_yaml_entities(file: DataFile, report: DroppedFieldReport) -> None:
    for entity in _iterate_documents(file, "entity"):
        lists = [item if isinstance(item, list) else [item] for item in get_field(entity, "values", list, [])]
        entries = [get_list({"values": items}, "values", str) for items in lists]
        _add_values(str(get_field(entity, "name", str)), entity, entries, report)


def _parse_slot(entities: dict[str, str], report: DroppedFieldReport, match: re.Match[str]) -> TemplateItem:
    label, text = match[1].strip(), match[3]
    # An entity that one utterance names holds for the whole intent. It defaults to the slot's name.
    entity = entities.setdefault(label, label)
    _register_slot(label, entity, report)
    return (text, label) if text else Placeholder(label, entity)


def read_snips_yaml(file: DataFile, report: DroppedFieldReport) -> Rows:
    with file.locate_errors(None):
        _read_yaml_entities(file, report)
        intents = list(_iterate_documents(file, "intent"))
        filler, has_all_entities = (
            TemplateFiller(file.locale, report.entities.values, report),
            file.root is None,
        )
        for intent in intents:
            name, utterances = str(get_field(intent, "name", str)), get_list(intent, "utterances", str)
            slots = [slot for utterance in utterances for slot in _SLOT.findall(utterance)]
            entities = {label.strip(): entity.strip() for label, entity, _ in slots if entity}
            entities |= {
                get_field(slot, "name", str): get_field(slot, "entity", str)
                for slot in get_list(intent, "slots")
            }
            if file.root and not has_all_entities and not all(text for _, _, text in slots):
                # A slot without a text is filled from its entity, which another file may define.
                for path in sorted([*file.root.rglob("[!.]*.yml"), *file.root.rglob("[!.]*.yaml")]):
                    if is_snips_yaml(read_head(other := replace(file, name=path.name, path=path))):
                        _read_yaml_entities(other, report)
                has_all_entities = True
            if not utterances:
                report.empty_intents[name] = None
            for utterance in utterances:
                for row in filler.fill_template(
                    utterance.strip(), _SLOT, partial(_parse_slot, entities, report)
                ):
                    yield utterance.line, {**row, "intent": name}
