"""Predicts the rows of a file or a pipe. An invalid row gets an error row and does not stop the others."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import InputError
from ..core.predictor import Predictor, format_error_row
from ..core.records import Record
from ..data import InputRow, merge_extra_columns, read_slot_values, write_predictions
from ..values.lists import SlotValues, group_synonyms


class PredictionSummary(NamedTuple):
    row_count: int
    error_count: int
    first_error: str | None


def read_slot_value_lists(path: str | Path) -> SlotValues:
    """Read a file of slot values in the form that `Predictor.predict` takes."""
    return group_synonyms(read_slot_values(path))


def create_text_rows(texts: Iterable[str]) -> list[InputRow]:
    """Return an input row for each text. The predictor validates the texts."""
    return [
        InputRow(
            f"text {number}", Record(id=None, locale=None, text=text, domain=None, intent=None, slots=[])
        )
        for number, text in enumerate(texts, 1)
    ]


def predict_to_file(
    predictor: Predictor, batches: Iterable[Sequence[InputRow]], output: str | Path = "-", **options: Any
) -> PredictionSummary:
    """Write one row per input row, in order and with the input's other columns.

    Args:
        predictor: The model.
        batches: The result of `hf_slu.data.read_input_batches`. Output is flushed after each batch.
        output: A JSON Lines, CSV or TSV file, or "-" for standard output.
        **options: Options of `Predictor.predict`.

    Returns:
        The numbers of rows and of error rows, and the first error message.
    """
    validated = predictor.create_options(**options)
    row_count, error_count, first_error = 0, 0, None

    def generate_rows() -> Iterator[Mapping[str, Any]]:
        nonlocal row_count, error_count, first_error
        for batch in batches:
            records = [row.record for row in batch if row.record is not None]
            results = iter(predictor.predict_each(records, [validated] * len(records)))
            for row in batch:
                result: Any = None if row.record is None else next(results)
                if result is None or isinstance(result, InputError):
                    message = row.error or f"{row.location}: {result}"
                    result = format_error_row(row.record, message)
                    error_count, first_error = error_count + 1, first_error or message
                yield merge_extra_columns(row, result)
            row_count += len(batch)
            sys.stdout.flush()

    write_predictions(generate_rows(), output)
    return PredictionSummary(row_count, error_count, first_error)
