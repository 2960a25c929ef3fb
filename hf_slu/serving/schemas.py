"""The request bodies of the server. The predictor validates the option values."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class RequestOptions(BaseModel):
    model_config = ConfigDict(strict=True)

    locale: str | None = Field(None, description="The language of dates and numbers, such as hi-IN.")
    min_score: float | None = Field(None, description="Below this score the intent is null.")
    top_k: int | None = Field(None, description="The number of intents to list in `alternatives`.")
    intents: list[str] | None = Field(None, description="The intents that may be predicted.")
    slot_values: dict[str, list[str] | dict[str, list[str] | None]] | None = Field(
        None, description="For each slot label, a list of values, or canonical values and their synonyms."
    )
    slot_types: dict[str, str] | None = Field(
        None, description="For each slot label: number, ordinal, duration, date, time or datetime."
    )
    reference_time: str | None = Field(None, description="The ISO 8601 time that dates are relative to.")

    def get_prediction_options(self) -> dict[str, Any]:
        """Return the provided keyword arguments of `Predictor.create_options`."""
        return {name: getattr(self, name) for name in self.model_fields_set - {"text", "texts", "locale"}}


class PredictRequest(RequestOptions):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"text": "play some jazz"}]})

    text: str | None = Field(None, description="One utterance. The response is a prediction.")
    texts: list[str] | None = Field(None, description="Several utterances. The response is a list.")

    @model_validator(mode="after")
    def check_texts(self) -> Self:
        if (self.text is None) == (self.texts is None):
            raise ValueError('expected exactly one of "text" and "texts"')
        return self


class ParseRequest(RequestOptions):
    """Rasa's request. Its `token` and `message_id` are accepted and ignored."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "play some jazz"}]})

    text: str
