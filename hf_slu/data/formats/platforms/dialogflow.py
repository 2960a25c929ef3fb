"""Dialogflow ES agents: `agent.json`, next to the directories `intents` and `entities`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ...data_file import DataFile, DroppedFieldReport, Rows
from ...schema.spans import join_chunks
from ..documents import get_field, get_list, load_json
from .templates import Placeholder, TemplateFiller

AGENT_FILE = "agent.json"
# `@entity:parameter`, in a template phrase or an entry of a composite entity.
_REFERENCE = re.compile(r"(?<!\S)(@\w(?:[\w.-]*\w)?)(?::(\w(?:[\w-]*\w)?))?")


def is_agent_file(path: Path) -> bool:
    return path.name == AGENT_FILE and path.is_file() and path.with_name("intents").is_dir()


def is_phrase_file(path: Path) -> bool:
    return path.parent.name == "intents" and path.match("*_usersays_*.json")


def is_agent_member(path: Path, agent_path: Path) -> bool:
    """Return whether `path` belongs to the export whose `agent.json` is at `agent_path`."""
    names = AGENT_FILE, "package.json", "intents", "entities"
    return any(path.is_relative_to(agent_path.with_name(name)) for name in names)


def _iterate_definitions(
    agent: DataFile, directory: str, infix: str, inline_key: str, language: str
) -> Iterator[tuple[DataFile, Any, dict[str, list[Any]]]]:
    """Yield each `NAME.json` with its content and, by language, the items of `NAME_infix_LANGUAGE.json`."""
    definitions: dict[str, tuple[DataFile, Any]] = {}
    items: defaultdict[str, dict[str, list[Any]]] = defaultdict(dict)
    for path in sorted(agent.path.with_name(directory).glob("[!.]*.json")):
        file = replace(agent, name=str(Path(agent.name).with_name(directory) / path.name), path=path)
        content = load_json(file)
        if isinstance(content, list) and (match := re.fullmatch(rf"(.+)_{infix}_([\w-]+)", path.stem)):
            items[match[1]][match[2]] = content
            # Without its definition, an intent or entity is named after its file.
            definitions.setdefault(match[1], (file, {"name": match[1]}))
        else:
            definitions[path.stem] = file, content
    for stem, (file, content) in definitions.items():
        # Older exports have the items of their one language inline.
        with file.locate_errors(None):
            by_language = items[stem] or {language: get_list(content, inline_key)}
        yield file, content, {key: value for key, value in by_language.items() if agent.has_locale(key)}


def _read_entity(entity: Any, entries: list[Any], report: DroppedFieldReport) -> None:
    name = "@" + get_field(entity, "name", str)
    for entry in entries:
        value = get_field(entry, "value", str)
        if entity.get("isRegexp"):
            # Dialogflow matches an entry against a slot's text, and a slot pattern searches the utterance.
            report.entities.add_pattern(name, re.sub(r"^\^|(?<!\\)\$$", "", value))
        elif _REFERENCE.search(value):
            report.add("entries of composite entities")
        else:
            report.entities.add_value(name, value, get_list(entry, "synonyms", str))


def _register_parameter(entity: str, parameter: str | None, report: DroppedFieldReport) -> str | None:
    if entity == "@sys.ignore" or not (entity or parameter):
        return None
    label = parameter or entity.removeprefix("@").removeprefix("sys.")
    report.entities.add_entity_use(label, entity, "@sys.")
    return label


def _parse_reference(report: DroppedFieldReport, match: re.Match[str]) -> Placeholder:
    return Placeholder(_register_parameter(match[1], match[2], report), match[1])


def _parse_phrase(phrase: Any, filler: TemplateFiller, report: DroppedFieldReport) -> list[dict[str, Any]]:
    chunks = []
    for chunk in get_list(phrase, "data"):
        label = _register_parameter(
            get_field(chunk, "meta", str, ""), get_field(chunk, "alias", str, ""), report
        )
        chunks.append((get_field(chunk, "text", str, ""), label))
    text, slots = join_chunks(chunks)
    if phrase.get("isTemplate") and _REFERENCE.search(text):
        return list(filler.fill_template(text, _REFERENCE, partial(_parse_reference, report)))
    report.add("empty training phrases", not text.strip())
    return [{"text": text, "slots": slots}] if text.strip() else []


def read_dialogflow(agent: DataFile, report: DroppedFieldReport) -> Rows:
    """Yield the training phrases of the agent whose `agent.json` is `agent`, with languages as locales."""
    with agent.locate_errors(None):
        settings = load_json(agent)
        language = get_field(settings, "language", str, "en")
    if "defaultLanguageCode" in settings:
        raise agent.make_error(None, "this is a Dialogflow CX agent, and only Dialogflow ES is supported")
    for file, entity, entries in _iterate_definitions(agent, "entities", "entries", "entries", language):
        with file.locate_errors(None):
            _read_entity(entity, [entry for items in entries.values() for entry in items], report)
    fillers: dict[str, TemplateFiller] = {}
    for file, intent, phrases in _iterate_definitions(agent, "intents", "usersays", "userSays", language):
        with file.locate_errors(None):
            name, responses = get_field(intent, "name", str), get_list(intent, "responses")
            report.add("contexts", len(get_field(intent, "contexts", list, [])))
            report.add("contexts", sum(len(get_list(response, "affectedContexts")) for response in responses))
            report.add("events", len(get_field(intent, "events", list, [])))
            report.add("responses", len(responses))
        if intent.get("priority") == -1:
            report.add('intents with the priority "Ignore"')
            continue
        if not any(phrases.values()):
            report.empty_intents[name] = None
        for locale, items in phrases.items():
            filler = fillers.setdefault(locale, TemplateFiller(locale, report.entities.values, report))
            for number, phrase in enumerate(items, 1):
                with agent.locate_errors(location := f'phrase {number} of "{name}" ({locale})'):
                    for row in _parse_phrase(phrase, filler, report):
                        yield location, {**row, "intent": name, "locale": locale}
    used = {entity for entities in report.entities.entities_by_label.values() for entity in entities}
    report.add(
        "entities that no phrase uses", len({*report.entities.values, *report.entities.patterns} - used)
    )
