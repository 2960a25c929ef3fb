"""Rasa's NLU training data in YAML, Markdown and JSON, and the Duckling dimensions of its configuration."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from ....core.errors import InputError
from ....core.records import check_text, format_value
from ...data_file import DataFile, DroppedFieldReport, Rows
from ...entities import SLOT_TYPES
from ...limits import MAX_YAML_LENGTH
from ...schema.markup import parse_markup
from ...schema.spans import parse_spans, remove_overlaps
from ..documents import check_type, get_field, get_list, load_yaml
from ..text_files import read_document, read_lines

_KINDS = ("intent", "synonym", "regex", "lookup")
_HEADING = re.compile(rf"^[ \t]*##[ \t]*({'|'.join(_KINDS)})[ \t]*:(.*)", re.MULTILINE)
_DUCKLING_DIMENSIONS = [name.removeprefix("duckling/") for name in SLOT_TYPES if name.startswith("duckling/")]


def has_nlu_key(text: str) -> bool:
    return re.search(r"""^["']?nlu["']?\s*:""", text, re.MULTILINE) is not None


def has_duckling(text: str) -> bool:
    return re.search(r"^[^#\n]*\bname:.*Duckling", text, re.MULTILINE) is not None


def is_rasa_markdown(text: str) -> bool:
    return _HEADING.search(text) is not None


def _read_section(
    file: DataFile, kind: str, name: str, examples: Iterable[tuple[int, str]], report: DroppedFieldReport
) -> Rows:
    """Yield the rows of an intent, or add a synonym, regex or lookup table to `report.entities`."""
    catalog, number = report.entities, None
    for number, example in examples:
        if kind == "intent":
            try:
                text, slots = parse_markup(example, "rasa", report, number)
            except InputError as error:
                raise file.make_error(number, error) from None
            yield number, {"text": text, "intent": name, "slots": slots}
        elif kind == "synonym":
            catalog.shared_synonyms[name].append(example)
        elif kind == "regex":
            catalog.add_pattern(catalog.add_label(name), example)
        else:
            catalog.add_value(catalog.add_label(name), example)
    if kind == "intent" and number is None:
        report.empty_intents[name] = None


def _add_tagged_dimensions(report: DroppedFieldReport) -> None:
    """Type each tagged entity that has the name of a Duckling dimension and no values of its own."""
    catalog = report.entities
    for entity in {entity for entities in catalog.entities_by_label.values() for entity in entities}:
        if entity in _DUCKLING_DIMENSIONS and not catalog.values[entity]:
            catalog.add_system_entity(entity, f"duckling/{entity}")


def _read_lookup_file(file: DataFile, name: str, report: DroppedFieldReport) -> Iterator[tuple[int, str]]:
    """Yield the entries of the lookup file `name`, which must be inside the directory of the source."""
    root, parts = (file.root or file.path.parent).resolve(), PurePosixPath(name.replace("\\", "/")).parts
    # `name` is relative to the project, and `root` may be the project or a directory below it.
    for path in (root.joinpath(*parts[index:]) for index in range(len(parts))):
        if path.is_file() and path.resolve().is_relative_to(root):
            for number, line in read_lines(replace(file, name=name, path=path)):
                yield from ((number, entry.strip()) for entry in line.split(",") if entry.strip())
            return
    report.add(f"lookup file {format_value(name)}, which is not in the source")


def _make_list_item_error(file: DataFile, line: int, example: str) -> InputError:
    return file.make_error(line, f'the example {format_value(example)} does not start with "- "')


def _iterate_examples(
    file: DataFile, examples: Any, line: int, report: DroppedFieldReport
) -> Iterator[tuple[int, str]]:
    if not isinstance(examples, str):
        for example in check_type(file, examples, list, '"examples"', line):
            if isinstance(example, dict):
                report.add("metadata", len(example.keys() - {"text"}))
                example = example.get("text")
            text = check_type(file, example, str, "an example (write `examples: |` above them)", line)
            yield text.line, text.strip()
        return
    first_line, style = examples.line, examples.style  # type: ignore[attr-defined]
    if style == ">":
        raise file.make_error(first_line - 1, "`examples: >` joins the lines; write `examples: |`")
    for index, example in enumerate(examples.split("\n")):
        number, example = first_line + index * (style == "|"), example.strip()
        if example.startswith("-") and len(example) > 1:
            yield number, example[1:].strip()
        elif example not in ("", "-") and not example.startswith("#"):
            raise _make_list_item_error(file, number, example)


def _read_block(file: DataFile, block: dict[Any, Any], report: DroppedFieldReport) -> Rows:
    line = next((key.line for key in block), 1)
    kinds = [kind for kind in _KINDS if kind in block]
    if len(kinds) != 1:
        raise file.make_error(line, f'each item of "nlu" needs exactly one of {", ".join(_KINDS)}')
    kind = kinds[0]
    name = str(check_type(file, block[kind], str, f'"{kind}"', line)).strip()
    if not name or "examples" not in block:
        raise file.make_error(line, f'the {kind} needs a name and "examples"')
    for key in block:
        report.add(str(key), key not in (kind, "examples"))
    return _read_section(file, kind, name, _iterate_examples(file, block["examples"], line, report), report)


def _read_pipeline(config: dict[str, Any], report: DroppedFieldReport) -> None:
    for component in get_list(config, "pipeline"):
        if "Duckling" in get_field(component, "name", str, ""):
            dimensions = (
                get_list(component, "dimensions", str)
                if isinstance(component.get("dimensions"), list)
                else _DUCKLING_DIMENSIONS
            )
            for dimension in map(str, dimensions):
                report.entities.add_system_entity(
                    report.entities.add_label(dimension), f"duckling/{dimension}"
                )


def read_rasa_yaml(file: DataFile, report: DroppedFieldReport) -> Rows:
    documents = load_yaml(file)
    if documents and not any(
        isinstance(item, dict) and item.keys() & {"nlu", "pipeline"} for item in documents
    ):
        raise file.make_error(None, 'there is no "nlu" key, so this is not Rasa training data')
    for document in documents:
        if "nlu" not in check_type(file, document, dict, "the document") and "pipeline" in document:
            with file.locate_errors(None):
                _read_pipeline(document, report)
            continue
        for key, value in document.items():
            if key == "nlu":
                for block in check_type(file, value or [], list, '"nlu"', key.line):
                    check_type(file, block, dict, 'an item of "nlu"', key.line)
                    yield from _read_block(file, block, report)
            elif key != "version":
                report.add(str(key), 1 if isinstance(value, str) else len(value))
    _add_tagged_dimensions(report)


def _iterate_list_items(
    file: DataFile, kind: str, lines: list[tuple[int, str]], report: DroppedFieldReport
) -> Iterator[tuple[int, str]]:
    for number, line in lines:
        if line[0] in "-*+":
            yield from [(number, line[1:].strip())] * (len(line) > 1)
        elif kind == "lookup":
            yield from _read_lookup_file(file, line, report)
        else:
            raise _make_list_item_error(file, number, line)


def read_rasa_markdown(file: DataFile, report: DroppedFieldReport) -> Rows:
    text = re.sub(r"\r\n?", "\n", read_document(file, MAX_YAML_LENGTH))
    # Comments are replaced by their line breaks, which preserves the line numbers.
    text = re.sub(r"(?s)<!--(?:(?!<!--).)*?-->", lambda comment: "\n" * comment[0].count("\n"), text)
    sections: list[tuple[str, str, list[tuple[int, str]]]] = [("", "", [])]
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if heading := _HEADING.match(line):
            sections.append((heading[1], heading[2].strip(), []))
        elif re.match(r"##[^#]", line):
            raise file.make_error(
                number, f"the heading {format_value(line)} is not one of {', '.join(_KINDS)}"
            )
        elif line and line[0] != "#":
            sections[-1][2].append((number, line))
    report.add("lines above the first heading", len(sections[0][2]))
    for kind, name, lines in sections[1:]:
        yield from _read_section(file, kind, name, _iterate_list_items(file, kind, lines, report), report)
    _add_tagged_dimensions(report)


def read_rasa_json(file: DataFile, document: dict[str, Any], report: DroppedFieldReport) -> Rows:
    """Yield the rows of the JSON format that Rasa used before YAML."""
    data, catalog = get_field(document, "rasa_nlu_data", dict), report.entities
    for entry in get_list(data, "entity_synonyms"):
        catalog.shared_synonyms[get_field(entry, "value", str)] += get_list(entry, "synonyms", str)
    for entry in get_list(data, "regex_features"):
        catalog.add_pattern(
            catalog.add_label(get_field(entry, "name", str)), get_field(entry, "pattern", str)
        )
    for entry in get_list(data, "lookup_tables"):
        name, path = catalog.add_label(get_field(entry, "name", str)), entry.get("elements")
        entries = (
            _read_lookup_file(file, path, report)
            if isinstance(path, str)
            else enumerate(get_list(entry, "elements", str))
        )
        for _, value in entries:
            catalog.add_value(name, value)
    for key in sorted(
        data.keys() - {"entity_synonyms", "regex_features", "lookup_tables", "common_examples"}
    ):
        report.add(key, len(get_field(data, key, list)))
    for number, example in enumerate(get_list(data, "common_examples"), 1):
        with file.locate_errors(location := f"item {number}"):
            slots = parse_spans(
                check_text(example.get("text")), get_list(example, "entities"), report, location
            )
        row = {key: value for key, value in example.items() if key != "entities"}
        yield location, {"slots": remove_overlaps(slots, report, location), **row}
    _add_tagged_dimensions(report)
