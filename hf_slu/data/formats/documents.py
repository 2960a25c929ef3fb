"""Loading JSON and YAML documents within the size limits, and checking the types of their values."""

from typing import Any

import orjson
import yaml

from ...core.errors import InputError
from ...core.records import format_value
from ..data_file import DataFile, Location
from ..limits import MAX_JSON_CONTAINERS, MAX_JSON_LENGTH, MAX_YAML_DEPTH, MAX_YAML_LENGTH
from .text_files import read_document

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# The size that a node adds to its text, so that aliases of empty nodes count towards the limit.
_NODE_WEIGHT = 8
_TYPE_NAMES: dict[type, str] = {dict: "a mapping", list: "a list", str: "a string"}


def check_type(
    file: DataFile, value: Any, expected: type, name: str, location: Location | None = None
) -> Any:
    """Return `value`, or raise `InputError` if it is not of the `expected` type."""
    if not isinstance(value, expected):
        cause = f"{name} must be {_TYPE_NAMES[expected]}, not {format_value(value)}"
        raise file.make_error(getattr(value, "line", location), cause)
    return value


def get_field(mapping: Any, key: str, expected: type, default: Any = None) -> Any:
    """Return `mapping[key]`, which must be of the `expected` type. Without `default`, the key is required."""
    if not isinstance(mapping, dict):
        raise InputError(f'expected a mapping with "{key}", not {format_value(mapping)}')
    value = default if mapping.get(key) is None else mapping[key]
    if not isinstance(value, expected):
        raise InputError(f'"{key}" must be {_TYPE_NAMES[expected]}, not {format_value(value)}')
    return value


def get_list(mapping: Any, key: str, item_type: type = dict) -> list[Any]:
    """Return the optional list `mapping[key]`, whose items must be of `item_type`."""
    return [get_field({key: item}, key, item_type) for item in get_field(mapping, key, list, [])]


def format_json_error(error: orjson.JSONDecodeError) -> str:
    return f"invalid JSON at column {error.colno}: {error.msg}"


def load_json(file: DataFile) -> Any:
    text = read_document(file, MAX_JSON_LENGTH)
    # An empty list takes two characters in the file, and about thirty times as many bytes in memory.
    if text.count("[") + text.count("{") > MAX_JSON_CONTAINERS:
        cause = f"the file is over the limit of {MAX_JSON_CONTAINERS:,} opening brackets; use JSON Lines"
        raise file.make_error(None, cause)
    try:
        return orjson.loads(text) if text.strip() else []
    except orjson.JSONDecodeError as error:
        raise file.make_error(error.lineno, format_json_error(error)) from None


class YamlString(str):
    """A scalar, with the line where its content starts and its style (`|`, `>`, a quote or none)."""

    line: int
    style: str | None


def _check_yaml_limits(file: DataFile, source: str) -> None:
    """Check the parser events before any node is built, since building recurses and follows aliases."""
    size = aliased = 0
    sizes: dict[str | None, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    for event in yaml.parse(source, _LOADER):
        line = event.start_mark.line + 1 if event.start_mark else None
        tag = getattr(event, "tag", None) or ""
        if "python/" in tag:
            raise file.make_error(line, f"the YAML tag {tag!r} would execute code, so it is rejected")
        if isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) + _NODE_WEIGHT
            size += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            sizes.pop(event.anchor, None)
            open_nodes.append((event.anchor, size))
            size += _NODE_WEIGHT
            if len(open_nodes) > MAX_YAML_DEPTH:
                raise file.make_error(line, f"the nesting is over the limit of {MAX_YAML_DEPTH} levels")
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, size_before = open_nodes.pop()
            sizes[anchor] = size - size_before
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in sizes:
                raise file.make_error(line, f"the alias *{event.anchor} refers to no earlier, closed node")
            size += sizes[event.anchor]
            aliased += sizes[event.anchor]
            if aliased > MAX_YAML_LENGTH:
                raise file.make_error(line, f"aliases exceed the limit of {MAX_YAML_LENGTH:,} characters")


def _build_value(file: DataFile, node: yaml.Node, cache: dict[yaml.Node, Any]) -> Any:
    if node in cache:
        return cache[node]
    value: Any
    if isinstance(node, yaml.ScalarNode):
        value = YamlString(node.value)
        value.style = node.style
        value.line = node.start_mark.line + (2 if node.style in ("|", ">") else 1)
    elif isinstance(node, yaml.SequenceNode):
        value = [_build_value(file, item, cache) for item in node.value]
    else:
        value = {}
        for key_node, item in node.value:
            key, line = _build_value(file, key_node, cache), key_node.start_mark.line + 1
            if not isinstance(key, str):
                raise file.make_error(line, "a key must be a string")
            if key in value:
                raise file.make_error(line, f"the key {key!r} occurs twice")
            value[key] = _build_value(file, item, cache)
    cache[node] = value
    return value


def load_yaml(file: DataFile) -> list[Any]:
    """Return the documents as mappings, lists and strings. `yes` and `007` stay strings."""
    source = read_document(file, MAX_YAML_LENGTH)
    try:
        _check_yaml_limits(file, source)
        documents = [_build_value(file, node, {}) for node in yaml.compose_all(source, _LOADER)]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise file.make_error(line, f"invalid YAML: {error.problem}") from None
    except yaml.reader.ReaderError as error:
        line = source.count("\n", 0, max(source.find(chr(error.character)), 0)) + 1
        raise file.make_error(line, f"invalid YAML: {error.reason}") from None
    return [document for document in documents if document != ""]
