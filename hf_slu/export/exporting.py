"""`export_model`: writes a trained model as a verified export directory."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..core.errors import InputError
from ..core.modeling_bilstm import BiLSTMNNLU
from ..core.onnx_backend import load_export
from ..data import DEFAULT_OPTIONS, DataOptions, read_records
from ..file_utils import TEMPORARY_PREFIX, write_model_atomically
from ..languages import find_language
from ..loading import load_model, resolve_model_directory
from .card import render_export_card
from .contents import FILE_NAMES, build_export_files
from .graph import is_compressed
from .product_quantization import replace_embeddings
from .quantization import to_numpy
from .verification import compare_predictors, generate_texts, verify_export


class ExportReport(NamedTuple):
    size: int  # of the whole directory, in bytes
    checked_texts: int
    agreement: float  # the fraction of the checked texts with the same intent and tags as from the model


def export_model(
    model: str | Path,
    output_dir: str | Path,
    *,
    languages: str | Sequence[str] = (),
    check_data: str | Path | None = None,
    split: str | None = None,
    data_options: DataOptions = DEFAULT_OPTIONS,
    overwrite_output_dir: bool = False,
) -> ExportReport:
    """Write a model as int8 ONNX that runs without torch. Nothing is written unless the two agree.

    Args:
        model: A trained model's directory or Hub id.
        output_dir: The directory to write.
        languages: Language tags. A transformer's vocabulary is trimmed to their scripts.
        check_data: Utterances on which to compare the export with the model; by default synthetic texts.
        split: The split of `check_data`; by default its validation split.
        data_options: How to read `check_data`.
        overwrite_output_dir: Whether to replace an earlier export in `output_dir`.

    Returns:
        The export's size and its agreement with the model.
    """
    _check_output_directory(Path(output_dir), overwrite_output_dir)
    vocabulary_languages = list(map(find_language, [languages] if isinstance(languages, str) else languages))
    records = read_records(check_data, split, data_options, prefer="validation") if check_data else ()
    texts = [record["text"] for record in records]
    card_path = resolve_model_directory(model) / "README.md"
    source_model, tokenizer = load_model(card_path.parent)
    if languages and isinstance(source_model, BiLSTMNNLU):
        raise InputError("`languages` is for transformers: a BiLSTM's vocabulary is chosen in training")
    exported_model = source_model
    if is_compressed(source_model):
        exported_model = replace_embeddings(source_model, to_numpy(source_model.embeddings.weight))
    files = build_export_files(exported_model, tokenizer, vocabulary_languages)
    model_card = card_path.read_text("utf-8", "replace") if card_path.exists() else ""
    files["README.md"] = render_export_card(model_card, vocabulary_languages).encode()
    with write_model_atomically(Path(output_dir), FILE_NAMES) as directory:
        size = sum((directory / name).write_bytes(files.pop(name)) for name in list(files))
        export = load_export(directory)
        texts = texts or generate_texts(export.text_encoder.tokenizer)
        agreement = verify_export(exported_model.create_predictor(tokenizer), export, texts)
        # Product quantization is lossy by design, so it lowers the agreement but does not fail the export.
        if exported_model is not source_model:
            _, agreement = compare_predictors(source_model.create_predictor(tokenizer), export, texts)
    return ExportReport(size, len(texts), agreement)


def _check_output_directory(directory: Path, overwrite: bool) -> None:
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{directory} is a file, and an export is a directory")
    ignored_prefixes = TEMPORARY_PREFIX, "lost+found"
    names = {path.name for path in directory.glob("*") if not path.name.startswith(ignored_prefixes)}
    # The directory is deployed as a whole, so it may contain only an earlier export.
    if unexpected := names - {*FILE_NAMES, "__pycache__"}:
        raise InputError(f"{directory} contains {min(unexpected)}, which is not part of an export")
    if names and not overwrite:
        raise InputError(
            f"{directory} is not empty: choose another directory, or pass `overwrite_output_dir`"
        )
