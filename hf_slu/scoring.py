"""Every metric of domain, intent and slot predictions.

A metric Space carries a copy of this file, so it imports only the standard library.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import zip_longest
from typing import Any, NamedTuple

Row = Mapping[str, Any]
SlotKey = tuple[Any, ...]  # starts with the label
Scores = dict[str, float | None]

# The `min_score` at which training and cross-validation score a model that has an out-of-scope intent.
OUT_OF_SCOPE_MIN_SCORE = 0.5

# Soft hyphens, direction marks, word joiners and byte-order marks, which the models' tokenizers remove.
_INVISIBLE = re.compile(r"[\u00ad\u061c\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")


class ScoringError(ValueError):
    """References and predictions that cannot be compared."""


class Counts(NamedTuple):
    """The counts that the metrics are computed from, for one utterance or summed over many."""

    utterances: int = 0
    reference_domains: int = 0
    predicted_domains: int = 0
    wrong_domains: int = 0
    wrong_intents: int = 0
    wrong_utterances: int = 0
    exact_matches: int = 0
    reference_slots: int = 0
    predicted_slots: int = 0
    correct_slots: int = 0
    slot_errors: int = 0


_create_counts = lru_cache(maxsize=1024)(Counts)


def score(
    references: Iterable[Row],
    predictions: Iterable[Row],
    match: str = "value",
    out_of_scope_intent: str | None = None,
) -> Scores:
    """Score predictions against references, in constant memory.

    Args:
        references: Records with "intent", and optionally "text", "domain" and "slots".
        predictions: One record for each reference, in the same order.
        match: "value" compares slots by label and value, and "span" by label, start and end.
        out_of_scope_intent: The intent of references for which a null intent is correct.

    Returns:
        Each metric as a fraction, or None where its denominator is zero. If no prediction has a domain,
        "dcer" is None and "irer" ignores domains.

    >>> slot = {"label": "genre", "start": 5, "end": 9}
    >>> reference = {"text": "play jazz", "intent": "play", "slots": [slot]}
    >>> score([reference], [{**reference, "intent": "stop"}])["semer"]
    0.5
    """
    rows = compare_rows(references, predictions, match, out_of_scope_intent)
    total = sum_counts(counts for _, _, counts in rows)
    return compute_scores(total if total.predicted_domains else remove_domains(total))


def remove_domains(counts: Counts) -> Counts:
    """Return the counts as if no reference had a domain."""
    wrong_utterances = counts.utterances - counts.exact_matches
    return counts._replace(reference_domains=0, wrong_domains=0, wrong_utterances=wrong_utterances)


def is_error_row(prediction: Row) -> bool:
    """Return whether a row reports a failure, and is not a prediction with an extra column named "error"."""
    return (
        prediction.get("error") is not None
        and prediction.get("intent") is None
        and prediction.get("intent_score") is None
    )


@lru_cache(maxsize=4096)
def normalize_text(text: str) -> str:
    """Return `text` with case, Unicode form, digit script and whitespace folded, as a model reads it.

    >>> normalize_text(" Ｊazz  ७ ")
    'jazz 7'
    """
    if not text.isascii():
        text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).replace("\u200b", " ")
        text = re.sub(r"\d", lambda digit: str(int(digit[0])), text)
    return " ".join(text.casefold().split())


def get_ratios(counts: Counts) -> dict[str, tuple[int, int]]:
    """Return the numerator and the denominator of each metric."""
    return {
        "exact_match": (counts.exact_matches, counts.utterances),
        "intent_accuracy": (counts.utterances - counts.wrong_intents, counts.utterances),
        "slot_f1": (2 * counts.correct_slots, counts.reference_slots + counts.predicted_slots),
        "slot_precision": (counts.correct_slots, counts.predicted_slots),
        "slot_recall": (counts.correct_slots, counts.reference_slots),
        "semer": (counts.slot_errors + counts.wrong_intents, counts.reference_slots + counts.utterances),
        "ser": (counts.slot_errors, counts.reference_slots),
        "irer": (counts.wrong_utterances, counts.utterances),
        "icer": (counts.wrong_intents, counts.utterances),
        "dcer": (counts.wrong_domains, counts.reference_domains),
    }


def compute_scores(counts: Counts) -> Scores:
    """Return each metric as a fraction, or None where its denominator is zero."""
    return {key: count / total if total else None for key, (count, total) in get_ratios(counts).items()}


def sum_counts(row_counts: Iterable[Counts]) -> Counts:
    """Return the sum of each field."""
    # There are only a few dozen distinct values, so a histogram is faster than adding row by row.
    weighted = ([frequency * count for count in counts] for counts, frequency in Counter(row_counts).items())
    return Counts(*map(sum, zip(*weighted, strict=True)))


def compare_rows(
    references: Iterable[Row],
    predictions: Iterable[Row],
    match: str = "value",
    out_of_scope_intent: str | None = None,
) -> Iterator[tuple[Row, Row, Counts]]:
    """Yield each reference, its prediction and their counts. The arguments are those of `score`.

    Raises:
        ScoringError: The lengths differ, or a row is malformed.
    """
    check_match(match)
    sentinel: Any = object()
    pairs = zip_longest(references, predictions, fillvalue=sentinel)
    for row_number, (reference, prediction) in enumerate(pairs, 1):
        if reference is sentinel or prediction is sentinel:
            shorter, longer = row_number - 1, row_number + sum(1 for _ in pairs)
            lengths = (shorter, longer) if reference is sentinel else (longer, shorter)
            raise ScoringError(f"there are {lengths[0]:,} references but {lengths[1]:,} predictions")
        expected = _parse_row(reference, match, "reference", row_number)
        predicted = _parse_row(prediction, match, "prediction", row_number)
        if out_of_scope_intent is not None and expected[1] == out_of_scope_intent:
            # An out-of-scope utterance has no domain. The label itself is as correct as a null intent.
            expected = None, out_of_scope_intent if predicted[1] else None, expected[2]
        yield reference, prediction, _count_errors(expected, predicted)


def check_match(match: str, error_class: type[ValueError] = ScoringError) -> None:
    """Raise `error_class` unless `match` is a key of `SLOT_KEYS`."""
    if match not in SLOT_KEYS:
        raise error_class(f'`match` must be "value" or "span", not {match!r}')


def _get_value_key(row: Row, slot: Row) -> SlotKey:
    value = slot.get("value")
    if value is None:
        _, start, end = _get_span_key(row, slot)
        if end > len(row["text"]):
            raise ValueError(f"a slot ends at {end} in a text of {len(row['text'])} characters")
        value = row["text"][start:end]
    return slot["label"], normalize_text(value)


def _get_span_key(row: Row, slot: Row) -> SlotKey:
    start, end = slot["start"], slot["end"]
    if not 0 <= start < end:
        raise ValueError(f"a slot spans {start} to {end}")
    return slot["label"], start, end


# For each value of `match`, the key that is equal for matching slots.
SLOT_KEYS: dict[str, Callable[[Row, Row], SlotKey]] = {"value": _get_value_key, "span": _get_span_key}

_Labels = tuple[Any, Any, list[SlotKey]]  # domain, intent, slots


def _parse_row(row: Row, match: str, role: str, row_number: int) -> _Labels:
    try:
        if "error" in row and role == "prediction" and is_error_row(row):
            return None, object(), []  # an intent that equals no reference's
        if "intent" not in row and "text" not in row:
            raise KeyError("intent")
        slots = [SLOT_KEYS[match](row, slot) for slot in row.get("slots") or ()]
        return row.get("domain") or None, row.get("intent"), slots
    except KeyError as error:
        raise ScoringError(f'{role} {row_number} lacks "{error.args[0]}": {row!r}') from None
    except (AttributeError, TypeError):
        raise ScoringError(
            f'{role} {row_number} must be a record with "intent" and a list of "slots", each with '
            f'"label", "start", "end" and "value", but is {row!r}'
        ) from None
    except ValueError as error:
        raise ScoringError(f"{role} {row_number}: {error}") from None


def _count_errors(reference: _Labels, prediction: _Labels) -> Counts:
    domain, intent, slots = reference
    predicted_domain, predicted_intent, predicted_slots = prediction
    is_wrong_domain = domain is not None and domain != predicted_domain
    is_wrong_intent = intent != predicted_intent
    correct_slots, slot_errors = len(slots), 0
    if slots != predicted_slots:
        correct_slots -= len(subtract_multiset(slots, predicted_slots))
        # A reference slot that is not correct is a substitution or a deletion. Surplus labels are insertions.
        insertions = subtract_multiset([key[0] for key in predicted_slots], [key[0] for key in slots])
        slot_errors = len(slots) - correct_slots + len(insertions)
    is_exact_match = not is_wrong_intent and not slot_errors
    # Positional arguments and a cache take a fraction of the time of keyword arguments.
    return _create_counts(
        1,  # utterances
        domain is not None,  # reference_domains
        predicted_domain is not None,  # predicted_domains
        is_wrong_domain,  # wrong_domains
        is_wrong_intent,  # wrong_intents
        is_wrong_domain or not is_exact_match,  # wrong_utterances
        is_exact_match,  # exact_matches
        len(slots),  # reference_slots
        len(predicted_slots),  # predicted_slots
        correct_slots,  # correct_slots
        slot_errors,  # slot_errors
    )


def subtract_multiset(first: Iterable[Any], second: Iterable[Any]) -> list[Any]:
    """Return the multiset difference `first` - `second`. On a few items this is faster than `Counter`."""
    difference = list(first)
    for item in second:
        if item in difference:
            difference.remove(item)
    return difference
