"""LUIS apps and Azure conversational language understanding (CLU) projects."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from ....core.errors import InputError
from ....core.records import Slot, check_text, make_slot
from ....core.segmentation import split_words
from ...data_file import DataFile, DroppedFieldReport, Rows
from ...schema.spans import parse_spans, remove_overlaps
from ..documents import get_field, get_list

_DROPPED_LUIS_KEYS = {
    "patterns": "patterns",
    "patternAnyEntities": "Pattern.any entities",
    "phraselists": "phrase lists",
    "model_features": "phrase lists",
    "regex_features": "regex features",
}


def is_luis(document: dict[str, Any]) -> bool:
    return "luis_schema_version" in document or {"culture", "utterances"} <= document.keys()


def is_clu(document: dict[str, Any]) -> bool:
    return isinstance(document.get("assets"), dict) and "metadata" in document


def is_clu_utterance(item: Any) -> bool:
    """Return whether `item` belongs to a CLU utterance file, which is a list without a project."""
    has_split = type(item) is dict and item.get("dataset") in ("Train", "Test")
    return has_split and item.keys() <= {"text", "dataset", "intent", "language", "entities"}


class _ListMatcher:
    """Tags the values of list entities. Exports do not label them, as the services match them by text."""

    def __init__(self, entities: Iterable[str], report: DroppedFieldReport) -> None:
        self._labels: dict[tuple[str, ...], str] = {}
        for entity in entities:
            for value in report.entities.values[entity]:
                self._labels.setdefault(tuple(value[i:j].casefold() for i, j in split_words(value)), entity)
        self._lengths = sorted(set(map(len, self._labels)) - {0}, reverse=True)

    def find_slots(self, text: str, slots: list[Slot]) -> list[Slot]:
        """Return the matches that overlap none of `slots`, with longer matches taking precedence."""
        spans = split_words(text) if self._labels else []
        words, matches = tuple(text[start:end].casefold() for start, end in spans), list[Slot]()
        for length in self._lengths:
            for index in range(len(words) - length + 1):
                if label := self._labels.get(words[index : index + length]):
                    start, end = spans[index][0], spans[index + length - 1][1]
                    if not any(start < slot["end"] and slot["start"] < end for slot in (*slots, *matches)):
                        matches.append(make_slot(text, label, start, end))
        return matches


def read_utterances(
    file: DataFile, assets: Any, report: DroppedFieldReport, locale: Any = None, lists: Iterable[str] = ()
) -> Rows:
    """Yield the "utterances" of `assets`, with the values of the entities `lists` tagged."""
    utterances, matcher = get_list(assets, "utterances"), _ListMatcher(lists, report)
    splits = [get_field(utterance, "dataset", str, "").lower() or "train" for utterance in utterances]
    has_splits = len(set(splits)) > 1
    used_intents = {str(utterance.get("intent")) for utterance in utterances}
    for intent in get_list(assets, "intents"):
        if (name := str(intent.get("name") or intent.get("category"))) not in used_intents:
            report.empty_intents[name] = None
    for number, (utterance, split) in enumerate(zip(utterances, splits, strict=True), 1):
        with file.locate_errors(location := f"utterance {number}"):
            text = check_text(utterance.get("text"))
            slots = parse_spans(text, get_list(utterance, "entities"), report, location)
        slots = remove_overlaps(slots, report, location)
        matches = matcher.find_slots(text, slots)
        report.add_repair("slots added by matching list entities", len(matches))
        row = {"locale": utterance.get("language") or locale, "text": text, "intent": utterance.get("intent")}
        yield location, {**row, "slots": slots + matches, **({"split": split} if has_splits else {})}


def _iterate_entity_tree(entities: list[Any]) -> Iterator[tuple[Any, tuple[str, ...]]]:
    """Yield each LUIS entity definition or span, including descendants, with the names on its path."""
    stack: list[tuple[Any, tuple[str, ...]]] = [(entity, ()) for entity in entities]
    while stack:
        entity, parent_path = stack.pop()
        path = (*parent_path, str(entity.get("name") or entity.get("entity")))
        yield entity, path
        children = get_field(entity, "children", list, [])
        stack += [(child, path) for child in children if isinstance(child, dict)]


def _normalize_luis_spans(app: dict[str, Any], labels: dict[tuple[str, ...], str]) -> None:
    """Rename the spans of `app` by `labels`, and order each composite entity after its parts."""
    composites = [entity.get("name") for entity in get_list(app, "composites")]
    for utterance in get_list(app, "utterances"):
        # Of two entities on the same span, the first is kept.
        spans = sorted(get_list(utterance, "entities"), key=lambda span: span.get("entity") in composites)
        utterance["entities"] = spans
        for span, path in _iterate_entity_tree(spans):
            if path in labels:
                span["entity"] = labels[path]


def read_luis(file: DataFile, app: dict[str, Any], report: DroppedFieldReport) -> Rows:
    if str(app.get("luis_schema_version")).startswith("1."):
        raise InputError("LUIS schema 1 counts offsets in tokens; only schema 2 and later are supported")
    catalog, lists = report.entities, []
    for key, description in _DROPPED_LUIS_KEYS.items():
        report.add(description, len(get_list(app, key)))
    for entity in get_list(app, "closedLists"):
        lists.append(name := catalog.add_label(get_field(entity, "name", str)))
        for entry in get_list(entity, "subLists"):
            catalog.add_value(name, get_field(entry, "canonicalForm", str), get_list(entry, "list", str))
    for entity in get_list(app, "regex_entities"):
        catalog.add_pattern(
            catalog.add_label(get_field(entity, "name", str)), get_field(entity, "regexPattern", str)
        )
    prebuilt_names = [get_field(entity, "name", str) for entity in get_list(app, "prebuiltEntities")]
    for name in prebuilt_names + get_list(app, "bing_entities", str):
        catalog.add_system_entity(catalog.add_label(name), f"builtin.{name}")
    entities = list(_iterate_entity_tree(get_list(app, "entities")))
    # Subentities of different parents may share a name, as in `From.City` and `To.City`.
    name_counts = Counter(path[-1] for _, path in entities)
    labels = {path: ".".join(path) if name_counts[path[-1]] > 1 else path[-1] for _, path in entities}
    _normalize_luis_spans(app, labels)
    # A machine-learned entity inherits the definition of the entity that it requires as a feature.
    for entity, path in entities:
        required = [item.get("modelName") for item in get_list(entity, "features") if item.get("isRequired")]
        for base in filter(None, [entity.get("instanceOf"), *required]):
            catalog.entities_by_label[labels[path]].add(str(base))
    return read_utterances(file, app, report, app.get("culture"), lists)


def read_clu(file: DataFile, project: dict[str, Any], report: DroppedFieldReport) -> Rows:
    assets, catalog, lists = project["assets"], report.entities, []
    spans = (span for utterance in get_list(assets, "utterances") for span in get_list(utterance, "entities"))
    learned = {str(span.get("category")) for span in spans}
    for entity in get_list(assets, "entities"):
        name = catalog.add_label(get_field(entity, "category", str))
        for entry in get_list(get_field(entity, "list", dict, {}), "sublists"):
            synonyms = [
                value for item in get_list(entry, "synonyms") for value in get_list(item, "values", str)
            ]
            catalog.add_value(name, get_field(entry, "listKey", str), synonyms)
        for expression in get_list(get_field(entity, "regex", dict, {}), "expressions"):
            catalog.add_pattern(name, get_field(expression, "regexPattern", str))
        for prebuilt in get_list(entity, "prebuilts"):
            catalog.add_system_entity(name, get_field(prebuilt, "category", str))
        if name not in learned:
            lists.append(name)
    return read_utterances(file, assets, report, get_field(project, "metadata", dict).get("language"), lists)
