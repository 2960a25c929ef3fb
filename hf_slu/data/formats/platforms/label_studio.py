"""Label Studio's full JSON export. Its JSON-MIN and CSV exports are ordinary rows."""

from typing import Any

from ....core.errors import InputError
from ....core.records import check_text
from ...data_file import DataFile, DroppedFieldReport, Location
from ...schema.columns import RECORD_SCHEMA
from ...schema.spans import parse_spans, remove_overlaps
from ..documents import get_field, get_list


def is_task(item: dict[str, Any]) -> bool:
    return isinstance(item.get("data"), dict) and ("annotations" in item or "completions" in item)


def _select_intent(choices: dict[str, Any], file: DataFile, report: DroppedFieldReport) -> dict[str, Any]:
    """Return the intent and domain columns. Controls match by name, but a single one is the intent."""
    fields = RECORD_SCHEMA.match_columns(choices, file.options.columns)
    names = {field: fields[field] for field in ("intent", "domain") if field in fields}
    others = [name for name in choices if name not in names.values()]
    if "intent" not in names and others:
        if len(others) > 1:
            raise InputError(f"any of the controls {others} may be the intent; set `columns` to intent=NAME")
        names["intent"] = others.pop()
    for name in others:
        report.add(f'control "{name}"')
    return {file.options.columns.get(field) or field: choices[name] for field, name in names.items()}


def parse_task(
    file: DataFile, task: dict[str, Any], report: DroppedFieldReport, location: Location
) -> dict[str, Any] | None:
    """Return the row of a task's ground truth or else last annotation, or None if it has no annotation."""
    submitted = get_list(task, "annotations") + get_list(task, "completions")
    annotations = [item for item in submitted if not (item.get("was_cancelled") or item.get("skipped"))]
    if not annotations:
        report.add("tasks that were skipped or not annotated", location=location)
        return None
    report.add("further annotations of a task", len(annotations) - 1, location)
    annotation = max(reversed(annotations), key=lambda item: bool(item.get("ground_truth")))
    data, spans, choices = dict(task["data"]), [], {}
    for result in get_list(annotation, "result"):
        value, control = get_field(result, "value", dict, {}), str(result.get("from_name"))
        if "labels" in value and "start" in value:
            spans.append(value)
        elif "choices" in value and "start" not in value:
            choices[control] = value["choices"]
        elif "taxonomy" in value and "start" not in value:
            choices[control] = ["/".join(map(str, path)) for path in get_list(value, "taxonomy", list)]
        else:
            report.add(f'results of type "{result.get("type")}"')
    fields = RECORD_SCHEMA.match_columns(data, file.options.columns)
    text_key = fields.get("text") or (next(iter(data)) if len(data) == 1 else None)
    if text_key is None:
        RECORD_SCHEMA.require_columns(data, file.options.columns)
    text = check_text(data.pop(text_key, None))
    labels = _select_intent(choices, file, report)
    # The imported data may have a label, which the annotation replaces.
    for field in ("intent", "slots"):
        if field in fields and (field == "slots" or labels):
            del data[fields[field]]
    slots = remove_overlaps(parse_spans(text, spans, report, location), report, location)
    return {
        "id": task.get("id"),
        **data,
        file.options.columns.get("text") or "text": text,
        **labels,
        "slots": slots,
    }
