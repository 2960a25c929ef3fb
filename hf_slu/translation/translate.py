"""The translation flow, from labelled records to a file of labelled translations."""

import logging
from pathlib import Path

from ..core.errors import InputError
from ..data import (
    DEFAULT_OPTIONS,
    DataOptions,
    Source,
    locate_long_text_errors,
    read_records,
    write_records,
)
from ..data.writing import resolve_output_format
from ..languages import find_language
from .files import read_translations

logger = logging.getLogger(__name__)


def translate(
    model: str | Path,
    data: Source,
    output: str | Path,
    target_language: str,
    *,
    translations: Source | None = None,
    translation_model: str | Path | None = None,
    output_format: str | None = None,
    split: str | None = None,
    options: DataOptions = DEFAULT_OPTIONS,
) -> None:
    """Write the translation of each record, with projected labels and a `score` from 0 to 1.

    Records with a low score are written too, so that they can be corrected.

    Args:
        model: The directory or Hub id of a trained model that reads both languages.
        data: The labelled source records.
        output: A file, or `-` for standard output.
        target_language: The tag of the translations' language, which becomes their `locale`.
        translations: A text line or a record for each row of `data`. A blank one is skipped.
        translation_model: A Marian, M2M100, NLLB or T5 model to use instead of `translations`.
        output_format: One of the formats of `write_records`. By default, that of `output`'s suffix.
        split: The split of `data`, and of `translations` if it has several. The default is train.
        options: How to read `data`.
    """
    if (translations is None) == (translation_model is None):
        raise InputError("provide exactly one of `translations` and `translation_model`")
    find_language(target_language)
    resolve_output_format(output, output_format)
    records = list(read_records(data, split, options, labelled=True, output=output))
    texts = []
    if translations is not None:
        texts = read_translations(translations, len(records), options, split, output)

    # These modules import torch, so the inputs are validated first.
    from .machine_translation import translate_records
    from .projection import MIN_SCORE, LabelProjector

    projector = LabelProjector.from_pretrained(model)
    if translation_model is not None:
        texts = translate_records(records, translation_model, target_language)
    with locate_long_text_errors([data], options):
        projected = projector.project_corpus(records, texts, target_language)
    write_records(projected, output, output_format, score_columns=("score",))
    doubtful_count = sum(record["score"] < MIN_SCORE for record in projected)
    logger.info("Wrote %d records; %d have a score below %g.", len(projected), doubtful_count, MIN_SCORE)
