"""Responses in the format of Rasa's `POST /model/parse`."""

import re
from http import HTTPStatus
from typing import Any

import orjson

from ..core.records import PredictedSlot, Prediction
from ..core.version import __version__

# Rasa's default `ranking_length`.
RANKING_LENGTH = 10
FALLBACK_INTENT = "nlu_fallback"

_BUTTON_PAYLOAD = re.compile(
    r"/(?P<intent>[^\s{@]+)(?:@(?P<confidence>\d+(?:\.\d+)?))?\s*(?P<entities>\{.*\})?", re.DOTALL
)


def _format_entity(slot: PredictedSlot) -> dict[str, Any]:
    entity, _, role = slot["label"].partition(".")
    return {
        "entity": entity,
        "start": slot["start"],
        "end": slot["end"],
        "value": slot["value"] if slot["canonical"] is None else slot["canonical"],
        "confidence": slot["score"],
        "confidence_entity": slot["score"],
        "extractor": "hf-slu",
        **({"role": role} if role else {}),
    }


def format_parse_result(prediction: Prediction) -> dict[str, Any]:
    """Return Rasa's `ParseResult` for a prediction that has `alternatives`."""
    ranking = [{"name": item["intent"], "confidence": item["score"]} for item in prediction["alternatives"]]
    if prediction["intent"] is None:
        ranking.insert(0, {"name": FALLBACK_INTENT, "confidence": 1 - prediction["intent_score"]})
    entities = [_format_entity(slot) for slot in prediction["slots"]]
    return {"text": prediction["text"], "intent": ranking[0], "entities": entities, "intent_ranking": ranking}


def parse_button_payload(text: str) -> dict[str, Any] | None:
    """Return the `ParseResult` of a message such as `/inform{"city": "Pune"}`, or None for other text.

    Rasa sends these to its NLU endpoint like any other message.
    """
    if not (match := _BUTTON_PAYLOAD.fullmatch(text.rstrip())):
        return None
    try:
        values = orjson.loads(match["entities"] or "{}")
    except orjson.JSONDecodeError:
        return None
    intent = {"name": match["intent"], "confidence": min(1.0, float(match["confidence"] or 1))}
    entities = [
        {"entity": entity, "start": match.start("entities"), "end": match.end("entities"), "value": item}
        for entity, value in values.items()
        for item in (value if isinstance(value, list) else [value])
    ]
    return {"text": text, "intent": intent, "entities": entities, "intent_ranking": [intent]}


def format_error(status_code: int, message: str) -> dict[str, Any]:
    """Return Rasa's `Error` object."""
    reason = HTTPStatus(status_code).phrase.replace(" ", "")
    return {
        "version": __version__,
        "status": "failure",
        "reason": reason,
        "message": message,
        "code": status_code,
    }
