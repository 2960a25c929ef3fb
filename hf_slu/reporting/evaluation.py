"""Evaluating a model, or files of predictions, against labelled data."""

import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import tee
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.records import Prediction, Record, format_value, to_record
from ..data import (
    DEFAULT_OPTIONS,
    SUFFIXES,
    DataOptions,
    Source,
    get_format_suffix,
    locate_long_text_errors,
    open_data_file,
    read_lines,
    read_records,
)
from ..data.data_file import DataFile, DroppedFieldReport, Location
from ..data.formats.detection import detect_format
from ..data.formats.registry import FORMATS, build_row_parser
from ..data.schema.rows import RowParser
from ..data.sources.archives import is_archive
from ..scoring import Row, ScoringError, compare_rows, is_error_row
from .results import EvaluationResult

logger = logging.getLogger(__name__)


def evaluate_model(
    model: str | Path,
    data: Source,
    *,
    split: str | None = None,
    data_options: DataOptions = DEFAULT_OPTIONS,
    match: str = "value",
    keep_errors: bool = False,
    out_of_scope_intent: str | None = None,
    min_score: float | None = None,
    transcripts: str | None = None,
) -> list[EvaluationResult]:
    """Predict on labelled data, and score the predictions.

    Args:
        model: A model directory, a Hub id or an export.
        data: The references, in any readable format.
        split: The split of `data`; the test split by default.
        data_options: How to read `data`.
        match: "value" or "span", as for `hf_slu.scoring.score`.
        keep_errors: Whether the results keep their wrong rows, which the error report needs.
        out_of_scope_intent: The intent of references for which a null intent is correct. By default, the
            one in the model's config.
        min_score: The intent score below which the intent is null.
        transcripts: A file with an ASR transcript for each row of `data`, in order.

    Returns:
        The result on the reference texts, followed by the result on `transcripts` if they are passed.
    """
    from tqdm import tqdm

    from ..loading import load_predictor, read_config, resolve_model_directory

    if transcripts and match == "span":
        raise InputError("`transcripts` requires `match` to be value, because a transcript has other offsets")
    # Read eagerly, so that an invalid row is reported before the model runs.
    references = list(read_records(data, split, data_options, prefer="test", labelled=True))
    inputs = [references]
    if transcripts:
        inputs.append(read_transcripts(transcripts, data_options.encoding))
        if len(inputs[1]) != len(references):
            raise InputError(
                f"{transcripts} has {len(inputs[1]):,} transcripts, but {data} has {len(references):,} rows"
            )
    predictor = load_predictor(model)
    if out_of_scope_intent is None:
        out_of_scope_intent = read_config(resolve_model_directory(model)).get("out_of_scope_intent")
    # The top alternative is the intent that `min_score` hides, which the best threshold may accept.
    top_k = 1 if min_score else None
    systems = [(str(model), predictor.stream(records, min_score, top_k)) for records in inputs]
    with locate_long_text_errors([data, transcripts], data_options):
        progress = tqdm(references, unit=" utterances", leave=False, disable=None)
        return score_systems(progress, systems, match, keep_errors, out_of_scope_intent)


def score_files(
    references: Source,
    *predictions: str,
    split: str | None = None,
    data_options: DataOptions = DEFAULT_OPTIONS,
    match: str = "value",
    keep_errors: bool = False,
    out_of_scope_intent: str | None = None,
) -> list[EvaluationResult]:
    """Score files of predictions, without importing torch.

    Args:
        references: Labelled data, in any readable format.
        predictions: For each system, a file with one prediction for each reference, in order.
        split, data_options, match, keep_errors, out_of_scope_intent: As for `evaluate_model`.

    Returns:
        One result for each file of `predictions`.
    """
    records = read_records(references, split, data_options, prefer="test", labelled=True)
    systems = [(path, read_predictions(path)) for path in predictions]
    return score_systems(records, systems, match, keep_errors, out_of_scope_intent)


def score_systems(
    references: Iterable[Record],
    systems: Sequence[tuple[str, Iterable[Row]]],
    match: str,
    keep_errors: bool,
    out_of_scope_intent: str | None,
) -> list[EvaluationResult]:
    """Return a result for each (name, predictions) pair of `systems`, in one pass over `references`."""
    results = [EvaluationResult(name, match, keep_errors, out_of_scope_intent) for name, _ in systems]
    copies = tee(references, len(systems))
    streams = map(_add_rows, results, copies, (rows for _, rows in systems), strict=True)
    for _ in zip(*streams, strict=True):
        pass
    if out_of_scope_intent is not None and out_of_scope_intent not in results[0].group_counts("intent"):
        logger.warning("No reference has the out-of-scope intent %r.", out_of_scope_intent)
    return results


def _add_rows(
    result: EvaluationResult, references: Iterable[Row], predictions: Iterable[Row]
) -> Iterator[None]:
    """Add one row to `result` per iteration. At the end, report what would make its scores misleading."""
    error_rows, mismatched_rows = [], []
    reference_hashes, prediction_hashes = set(), []  # of the texts in `mismatched_rows`
    rows = compare_rows(references, predictions, result.match, result.out_of_scope_intent)
    try:
        for row_number, (reference, prediction, counts) in enumerate(rows, 1):
            result.add_row(reference, prediction, counts)
            if result.outcomes[-1].is_error:
                error_rows.append(row_number)
            elif reference["text"] != prediction["text"]:
                mismatched_rows.append(row_number)
                reference_hashes.add(hash(reference["text"]))
                prediction_hashes.append(hash(prediction["text"]))
            yield
    except ScoringError as error:
        raise InputError(f"{result.name}: {error}") from None
    # An ASR transcript differs from its reference too, but seldom equals another one.
    if 2 * (moved_count := sum(map(reference_hashes.__contains__, prediction_hashes))) > len(mismatched_rows):
        raise InputError(
            f"{result.name}: {moved_count:,} rows have the text of another reference, and the first that "
            f"differs is row {mismatched_rows[0]}. Rows are paired by position, so they must be in one order"
        )
    result.finalize_domains()
    if error_rows:
        logger.warning(
            "%s: %s rows have an error instead of a prediction and count as wrong, first row %s.",
            result.name,
            f"{len(error_rows):,}",
            error_rows[0],
        )
    if mismatched_rows:
        logger.warning(
            "Rows are paired by position, and %s of them differ in text, first row %s.%s",
            f"{len(mismatched_rows):,}",
            mismatched_rows[0],
            " Spans in different texts rarely agree: match by value." if result.match == "span" else "",
        )


def read_predictions(source: str) -> Iterator[Row]:
    """Return a file's predictions as records. JSON, CSV and TSV also keep scores and error rows."""
    path = Path(source)
    if source == "-" or SUFFIXES.get(get_format_suffix(path)) == "jsonl":
        return _read_scored_predictions(replace(open_data_file(source, DEFAULT_OPTIONS), format="jsonl"))
    if (path.is_file() or path.is_fifo()) and not is_archive(path):
        file = detect_format(open_data_file(source, DEFAULT_OPTIONS))
        if file.format == "text" or FORMATS[file.format].has_columns:
            location, first_row = next(iter(FORMATS[file.format].read(file, DroppedFieldReport())), (0, None))
            if first_row is not None:
                has_scores = first_row.keys() & {"intent_score", "error"}
                if has_scores and file.format in ("jsonl", "json", "csv", "tsv"):
                    return _read_scored_predictions(file)
                # Without an intent column, every prediction would count as a null intent.
                with file.locate_errors(location):
                    _parse_prediction(build_row_parser(file, DroppedFieldReport()), first_row, location)
    return read_records(source, prefer="test")


def _read_scored_predictions(file: DataFile) -> Iterator[Row]:
    parser = build_row_parser(file, DroppedFieldReport())
    for location, row in FORMATS[file.format].read(file, DroppedFieldReport()):
        try:
            yield _parse_prediction(parser, row, location)
        except InputError as error:
            raise file.make_error(location, error) from None


def _parse_json_cell(cell: Any) -> Any:
    """Return the value of a cell, which in CSV is a JSON string. An invalid string is returned unchanged."""
    if isinstance(cell, str):
        with suppress(ValueError):
            return json.loads(cell) if cell else None
    return cell


def _parse_prediction(parser: RowParser, row: dict[str, Any], location: Location) -> Row:
    if row.get("error") and is_error_row({key: None if cell == "" else cell for key, cell in row.items()}):
        return {**to_record({"text": ""}), "error": str(row["error"])}
    # The output of `predict` bypasses the parser, which could read one of its extra columns as an annotation.
    is_native = row.keys() >= Prediction.__required_keys__ and type(row["slots"]) is list
    prediction: Any = (not is_native and parser.parse_row(row, location)) or to_record(row)
    if "intent" not in row and prediction["intent"] is None and "intent" not in parser.get_layout(row).fields:
        raise InputError(f'the prediction has no "intent"; found {", ".join(map(format_value, row))}')
    prediction["intent_score"] = score = _parse_json_cell(row.get("intent_score"))
    if score is not None and not (isinstance(score, (float, int)) and 0 <= score <= 1):
        raise InputError(f'"intent_score" must be a number from 0 to 1, not {score!r}')
    match _parse_json_cell(row.get("alternatives")):
        case [{"intent": str()} as top_alternative, *_]:
            prediction["alternatives"] = [top_alternative]
    return prediction


def read_transcripts(source: str, encoding: str | None = None) -> list[Record]:
    """Return the records of a transcripts file. In a .txt file, an empty line is an empty transcript."""
    options = DataOptions(encoding=encoding)
    if get_format_suffix(Path(source)) != ".txt":
        return list(read_records(source, options=options, prefer="test"))
    file, transcripts = open_data_file(source, options), []
    for line_number, line in read_lines(file):
        with file.locate_errors(line_number):
            transcripts.append(to_record({"text": line.rstrip("\r\n")}))
    return transcripts
