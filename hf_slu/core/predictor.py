# SPDX-License-Identifier: Apache-2.0
"""Utterances -> batches -> a backend -> predictions. Every interface uses this implementation."""

import difflib
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice, pairwise
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Tokenizer

# Absolute imports, which `source_bundle` rewrites: transformers follows only relative imports of siblings.
from hf_slu.values.decoding import (
    add_matched_slots,
    add_tag_bias,
    check_slot_types,
    fill_listed_value,
    find_weighted_matches,
    resolve_typed_slots,
)
from hf_slu.values.lists import SlotValueIndex, SlotValues, ValueMatch, get_index, group_synonyms
from hf_slu.values.patterns import compile_patterns

from .errors import InputError
from .possessives import skip_possessive
from .records import PredictedSlot, Prediction, Record, format_value, parse_reference_time, to_record
from .text_encoding import EncodedText, TextEncoder, iterate_tag_spans

Utterance = str | Mapping[str, Any]
# Maps `TextEncoder.make_batch` to intent scores (batch, intents), domain scores (batch, domains),
# tags (batch, words) and their scores (batch, words). The batch may also hold "tag_bias", of shape
# (batch, words, tags), which the backend adds to the slot logits before it decodes.
Backend = Callable[[dict[str, np.ndarray]], Sequence[np.ndarray]]

_SORT_WINDOW_SIZE = 2048


class PredictionOptions(NamedTuple):
    """The validated options of one utterance, from `Predictor.create_options`."""

    min_score: float = 0.0
    top_k: int | None = None
    intent_ids: list[int] | None = None
    indexes: tuple[SlotValueIndex, ...] = ()  # highest precedence first
    slot_types: Mapping[str, str] = {}
    reference_time: datetime | None = None
    truncation: bool = False
    max_length: int | None = None


class _Example(NamedTuple):
    position: int
    record: Record
    encoded: EncodedText
    options: PredictionOptions
    token_counts: list[int]  # for each word; empty without lists and patterns
    matches: list[tuple[ValueMatch, float]]


def normalize_surface_form(value: str) -> str:
    """Return `value` with its case, whitespace and Unicode form normalized."""
    return " ".join(unicodedata.normalize("NFKC", value).casefold().split())


def batch_by_length(
    encoded: Sequence[EncodedText], batch_tokens: int, by_words: bool = False
) -> Iterator[list[int]]:
    """Yield indices of texts of similar length, in batches of about `batch_tokens` tokens with padding."""
    batch: list[int] = []
    lengths, max_length = [len(text.first_pieces if by_words else text.input_ids) for text in encoded], 0
    for row in sorted(range(len(encoded)), key=lengths.__getitem__):
        token_count = len(encoded[row].input_ids)
        if batch and (len(batch) + 1) * max(max_length, token_count) > batch_tokens:
            yield batch
            batch, max_length = [], 0
        batch.append(row)
        max_length = max(max_length, token_count)
    if batch:
        yield batch


class Predictor:
    """A thread-safe predictor over a torch or ONNX backend.

    Args:
        tokenizer: The model's tokenizer.
        config: The contents of the model's `config.json`.
        backend: The function that runs the model on a batch.
        batch_tokens: The maximum number of tokens in a batch, padding included.
        supports_tag_bias: Whether `backend` reads "tag_bias". Exports before format 3 do not.
    """

    def __init__(
        self,
        tokenizer: Tokenizer,
        config: Mapping[str, Any],
        backend: Backend,
        batch_tokens: int = 1024,
        supports_tag_bias: bool = True,
    ) -> None:
        self.text_encoder = TextEncoder(tokenizer, config["max_pieces"], config["pad_token_id"])
        self.backend, self.batch_tokens, self._supports_tag_bias = backend, batch_tokens, supports_tag_bias
        self._reads_words: bool = config.get("reads_words", False)
        self.intents: list[str] = config["intents"]
        self.domains: list[str] = config["domains"]
        self.slot_labels: list[str] = config["slot_labels"]
        self._intent_ids = {intent: index for index, intent in enumerate(self.intents)}
        self._label_ids = {label: index for index, label in enumerate(self.slot_labels)}
        self._possessive_labels = set(config.get("possessive_labels", ()))
        domains_of_intent = config["domains_of_intent"] or dict.fromkeys(self.intents, self.domains)
        self._domain_ids_by_intent = [
            [
                index
                for index, domain in enumerate(self.domains)
                if domain in domains_of_intent.get(intent, ())
            ]
            for intent in self.intents
        ]

        self._patterns = compile_patterns(config.get("slot_patterns", {}))
        self._patterned_labels = {label for label, _ in self._patterns}
        self._canonical = {
            label: {normalize_surface_form(surface_form): value for surface_form, value in table.items()}
            for label, table in config["slot_values"].items()
        }
        stored_lists = (
            group_synonyms(config["slot_values"]) if config.get("slot_values_steer_decoding") else {}
        )
        # Labels that the training data never tagged, but that have a pattern or a stored list.
        self._untagged_labels = {*self._patterned_labels, *stored_lists} - {*self.slot_labels}
        self._default_options = self.create_options(
            PredictionOptions(indexes=(get_index(stored_lists),) if stored_lists else ()),
            slot_types=config.get("slot_types") or None,
        )

    def predict(
        self,
        utterances: Iterable[Utterance],
        min_score: float | None = None,
        top_k: int | None = None,
        *,
        intents: Iterable[str] | None = None,
        slot_values: SlotValues | SlotValueIndex | None = None,
        slot_types: Mapping[str, str] | None = None,
        reference_time: datetime | str | None = None,
        truncation: bool = False,
        max_length: int | None = None,
        batch_size: int | None = None,
        return_errors: bool = False,
    ) -> list[Prediction]:
        """Predict the domain, intent and slots of each utterance.

        Args:
            utterances: Texts or records.
            min_score: The intent is None when its score is below this threshold. A text without words is
                below any positive threshold.
            top_k: The number of highest-scoring intents to list in `alternatives`.
            intents: The intents that may be predicted. Their scores are not renormalized.
            slot_values: Maps slot labels to lists of values, or to canonical values and their synonyms.
                Decoding favors these values, and a slot that matches one gets it as `canonical`.
            slot_types: Maps slot labels to a number, ordinal, duration, date, time or datetime. The resolved
                value is the slot's `canonical`. A label that the model does not tag is found by rule.
            reference_time: The time that "tomorrow" is relative to, as a `datetime` or in ISO 8601.
                Defaults to the current local time.
            truncation: Read only the start of a text that has more tokens than the model's limit.
            max_length: Read at most this many tokens, including special tokens. It implies `truncation`.
            batch_size: The maximum number of utterances in a batch. By default only tokens are limited.
            return_errors: Return `{"id", "text", "error"}` for an invalid utterance, instead of raising.

        Returns:
            One prediction per utterance, in input order.
        """
        options = self.create_options(
            min_score=min_score,
            top_k=top_k,
            intents=intents,
            slot_values=slot_values,
            slot_types=slot_types,
            reference_time=reference_time,
            truncation=truncation,
            max_length=max_length,
        )
        return list(self._generate_predictions(utterances, options, batch_size, return_errors))

    def stream(
        self,
        utterances: Iterable[Utterance],
        min_score: float | None = None,
        top_k: int | None = None,
        *,
        batch_size: int | None = None,
        return_errors: bool = False,
        **options: Any,
    ) -> Iterator[Prediction]:
        """Return an iterator over the results of `predict`, which uses constant memory."""
        validated = self.create_options(min_score=min_score, top_k=top_k, **options)
        return self._generate_predictions(utterances, validated, batch_size, return_errors)

    def create_options(
        self,
        defaults: PredictionOptions | None = None,
        *,
        min_score: float | None = None,
        top_k: int | None = None,
        intents: Iterable[str] | None = None,
        slot_values: SlotValues | SlotValueIndex | None = None,
        slot_types: Mapping[str, str] | None = None,
        reference_time: datetime | str | None = None,
        truncation: bool = False,
        max_length: int | None = None,
    ) -> PredictionOptions:
        """Validate the options of `predict`.

        Args:
            defaults: An earlier result of this method, by default the model's stored options.
                `slot_values` and `slot_types` extend it, and the other options override it.

        Returns:
            The options for `predict_each`.
        """
        options = defaults or self._default_options
        if min_score is not None:
            check_min_score(min_score)
            options = options._replace(min_score=min_score)
        if top_k is not None:
            _check_positive_integer(top_k, "top_k")
            options = options._replace(top_k=top_k)
        if intents is not None:
            names = list(intents) if isinstance(intents, Iterable) and not isinstance(intents, str) else []
            if not names:
                raise InputError(
                    f"`intents` must be a non-empty list of intents, not {format_value(intents)}"
                )
            _check_names(names, self._intent_ids, "`intents`: the model has no intent")
            options = options._replace(intent_ids=sorted({self._intent_ids[name] for name in names}))
        if slot_values is not None and (index := get_index(slot_values)).value_counts:
            if not self._supports_tag_bias:
                raise InputError("`slot_values` needs an export of format 3 or later: export the model again")
            labels = [*self.slot_labels, *self._untagged_labels]
            _check_names(index.value_counts, labels, "`slot_values`: the model has no slot label")
            options = options._replace(indexes=(index, *options.indexes))
        if slot_types is not None and slot_types != {}:
            check_slot_types(slot_types)
            options = options._replace(slot_types={**options.slot_types, **slot_types})
        if reference_time is not None:
            options = options._replace(reference_time=parse_reference_time(reference_time))
        if max_length is not None:
            if type(max_length) is not int or max_length <= self.text_encoder.special_token_count:
                raise InputError(
                    f"`max_length` must be an integer greater than {self.text_encoder.special_token_count}, "
                    f"not {format_value(max_length)}"
                )
            return options._replace(truncation=True, max_length=max_length)
        return options._replace(truncation=True) if truncation else options

    def predict_each(
        self,
        utterances: Sequence[Utterance],
        options: Sequence[PredictionOptions],
        batch_size: int | None = None,
    ) -> list[Prediction | InputError]:
        """Predict utterances that each have their own options, in shared batches.

        Args:
            utterances: Texts or records.
            options: One result of `create_options` per utterance.
            batch_size: As in `predict`.

        Returns:
            For each utterance, its prediction, or the error that makes it invalid.
        """
        results: list[Any] = [None] * len(utterances)
        examples = []
        for position, (utterance, utterance_options) in enumerate(zip(utterances, options, strict=True)):
            try:
                examples.append(self._create_example(position, utterance, utterance_options))
            except InputError as error:
                results[position] = error
        encoded = [example.encoded for example in examples]
        for rows in batch_by_length(encoded, self.batch_tokens, self._reads_words):
            step = batch_size or len(rows)
            for start in range(0, len(rows), step):
                batch = [examples[row] for row in rows[start : start + step]]
                for example, prediction in zip(batch, self._predict_batch(batch), strict=True):
                    results[example.position] = prediction
        return results

    def _generate_predictions(
        self,
        utterances: Iterable[Utterance],
        options: PredictionOptions,
        batch_size: int | None,
        return_errors: bool,
    ) -> Iterator[Any]:
        if isinstance(utterances, str | Mapping):
            raise InputError("expected a list of utterances, but got a single one")
        if batch_size is not None:
            _check_positive_integer(batch_size, "batch_size")
        iterator = iter(utterances)
        while chunk := list(islice(iterator, _SORT_WINDOW_SIZE)):
            results = self.predict_each(chunk, [options] * len(chunk), batch_size)
            for utterance, result in zip(chunk, results, strict=True):
                if not isinstance(result, InputError):
                    yield result
                elif return_errors:
                    yield format_error_row(utterance, str(result))
                else:
                    raise result

    def _create_example(self, position: int, utterance: Utterance, options: PredictionOptions) -> _Example:
        record = _to_unlabelled_record(utterance)
        encoded = self.text_encoder.encode_text(record["text"], options.truncation, options.max_length)
        token_counts, matches = [], []
        if (options.indexes or self._patterns) and (starts := encoded.first_pieces):
            end = starts[0] + len(encoded.input_ids) - self.text_encoder.special_token_count
            token_counts = [following - start for start, following in pairwise([*starts, end])]
            matches = find_weighted_matches(encoded, token_counts, options.indexes, self._patterns)
        return _Example(position, record, encoded, options, token_counts, matches)

    def _run_backend(self, examples: list[_Example]) -> Sequence[np.ndarray]:
        batch = self.text_encoder.make_batch([example.encoded for example in examples])
        if any(example.matches for example in examples):
            shape = (*batch["first_pieces"].shape, 1 + 2 * len(self.slot_labels))
            batch["tag_bias"] = np.zeros(shape, np.float32)
            for tag_bias, example in zip(batch["tag_bias"], examples, strict=True):
                add_tag_bias(tag_bias, example.encoded, example.matches, self._label_ids)
        return self.backend(batch)

    def _predict_batch(self, examples: list[_Example]) -> Iterator[Prediction]:
        intent_scores, domain_scores, tags, tag_scores = self._run_backend(examples)
        best_intents, all_tags, all_scores = (
            intent_scores.argmax(1).tolist(),
            tags.tolist(),
            tag_scores.tolist(),
        )
        for row, example in enumerate(examples):
            record, options = example.record, example.options
            ranking = [best_intents[row]]
            if options.top_k or options.intent_ids:
                intent_ids = options.intent_ids or range(len(self.intents))
                ranking = sorted(intent_ids, key=intent_scores[row].tolist().__getitem__, reverse=True)
            intent_score = intent_scores.item(row, ranking[0])
            # The domain is the best of those that training saw with the intent.
            domain, domain_score = None, None
            for domain_id in self._domain_ids_by_intent[ranking[0]]:
                score = domain_scores.item(row, domain_id)
                if domain_score is None or score > domain_score:
                    domain, domain_score = self.domains[domain_id], score
            slots = self.decode_slots(example.encoded, all_tags[row], all_scores[row])
            if example.token_counts or options.slot_types:
                self._apply_rules(slots, example)
            # Models are not trained on empty texts, so such a text's score says nothing.
            is_confident = (intent_score if example.encoded.first_pieces else 0) >= options.min_score
            prediction: Prediction = {
                "id": record["id"],
                "locale": record["locale"],
                "text": record["text"],
                "domain": domain,
                "intent": self.intents[ranking[0]] if is_confident else None,
                "slots": slots,
                "intent_score": intent_score,
                "domain_score": domain_score,
            }
            if options.top_k:
                prediction["alternatives"] = [
                    {"intent": self.intents[intent_id], "score": intent_scores.item(row, intent_id)}
                    for intent_id in ranking[: options.top_k]
                ]
            yield prediction

    def _apply_rules(self, slots: list[PredictedSlot], example: _Example) -> None:
        """Add the slots of labels that the model does not tag, and fill in canonical values."""
        _, record, encoded, options, token_counts, _ = example
        if self._untagged_labels:
            add_matched_slots(
                slots, encoded, token_counts, options.indexes, self._patterns, self._untagged_labels
            )
        for slot in slots:
            fill_listed_value(slot, encoded, token_counts, options.indexes)
        if slot_types := options.slot_types:
            rule_labels = [
                label
                for label in slot_types
                if label not in self._label_ids and label not in self._patterned_labels
            ]
            resolve_typed_slots(
                slots, encoded.text, slot_types, rule_labels, record["locale"], options.reference_time
            )

    def decode_slots(self, encoded: EncodedText, tags: list[int], scores: list[float]) -> list[PredictedSlot]:
        """Return the slots that one text's tags and tag scores stand for."""
        slots: list[PredictedSlot] = []
        for label_id, first, last in iterate_tag_spans(tags[: len(encoded.first_pieces)]):
            # One character can become several words ("½"), and belongs to the first slot among them.
            start, end = (
                max(encoded.get_word_start(first), slots[-1]["end"] if slots else 0),
                encoded.get_word_end(last),
            )
            if start < end:
                label = self.slot_labels[label_id]
                if label in self._possessive_labels and not any(tags[last + 1 : last + 3]):
                    end = skip_possessive(encoded.text, end)
                value, surface_forms = encoded.text[start:end], self._canonical.get(label)
                slots.append(
                    {
                        "label": label,
                        "start": start,
                        "end": end,
                        "value": value,
                        "score": min(scores[first : last + 1]),
                        "canonical": surface_forms.get(normalize_surface_form(value))
                        if surface_forms
                        else None,
                    }
                )
        return slots


def _to_unlabelled_record(utterance: Utterance) -> Record:
    if isinstance(utterance, str):
        return to_record({"text": utterance})
    if not isinstance(utterance, Mapping):
        raise InputError(f"an utterance must be a text or a record, not {utterance!r}")
    return to_record({key: utterance.get(key) for key in ("id", "locale", "text")})


def format_error_row(utterance: Any, message: str) -> dict[str, str | None]:
    """Return the output row of an invalid utterance, with its id and text where they can be written."""
    fields = utterance if isinstance(utterance, Mapping) else {"text": utterance}
    row = {key: fields.get(key) for key in ("id", "text")} | {"error": message}
    return {
        key: str(value).encode(errors="replace").decode() if isinstance(value, str | int) else None
        for key, value in row.items()
    }


def check_min_score(min_score: float) -> None:
    if not isinstance(min_score, Real) or not 0 <= min_score <= 1:
        raise InputError(f"`min_score` must be between 0 and 1, not {format_value(min_score)}")


def _check_positive_integer(value: Any, name: str) -> None:
    if not isinstance(value, Integral) or value < 1:
        raise InputError(f"`{name}` must be at least 1 and an integer, not {format_value(value)}")


def _check_names(names: Iterable[Any], known_names: Collection[str], message: str) -> None:
    for name in names:
        if not isinstance(name, str) or name not in known_names:
            suggestions = difflib.get_close_matches(str(name)[:100], known_names, n=1)
            hint = f"; did you mean {suggestions[0]!r}?" if suggestions else ""
            raise InputError(f"{message} {format_value(name)}{hint}")
