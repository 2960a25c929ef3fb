"""Classification of slot errors."""

from itertools import product
from typing import NamedTuple

from ..core.records import Slot
from ..scoring import SLOT_KEYS, Row

SLOT_ERROR_KINDS = {
    "boundary": "the correct label on an overlapping span",
    "label": "another label on the same or an overlapping span",
    "missed": "a reference slot with no prediction",
    "spurious": "a predicted slot with no reference",
    "misheard": "the correct label, with another value in a transcript",
}


class SlotError(NamedTuple):
    """A key of `SLOT_ERROR_KINDS`, and the slots that it concerns."""

    kind: str
    reference: Slot | None
    prediction: Slot | None


def classify_slot_errors(reference: Row, prediction: Row, match: str) -> list[SlotError]:
    """Return a row's slot errors. Slots that are not correct are paired greedily, least severe kind first."""
    expected, predicted = list(reference["slots"]), list(prediction["slots"])
    get_key = SLOT_KEYS[match]

    def classify_pair(slot: Slot, other: Slot) -> str | None:
        has_same_label = slot["label"] == other["label"]
        if get_key(reference, slot) == get_key(prediction, other):
            return "correct"
        if reference["text"] != prediction["text"]:
            # Offsets into different texts cannot be compared.
            return "misheard" if has_same_label else "label" if slot["value"] == other["value"] else None
        has_overlap = slot["start"] < other["end"] and other["start"] < slot["end"]
        return None if not has_overlap else "boundary" if has_same_label else "label"

    errors = []
    for kind, slot, other in product(("correct", "boundary", "label", "misheard"), expected, predicted):
        if classify_pair(slot, other) == kind and slot in expected and other in predicted:
            expected.remove(slot)
            predicted.remove(other)
            if kind != "correct":
                errors.append(SlotError(kind, slot, other))
    errors += [SlotError("missed", slot, None) for slot in expected]
    return errors + [SlotError("spurious", None, slot) for slot in predicted]
