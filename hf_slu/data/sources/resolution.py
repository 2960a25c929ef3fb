"""Resolving a source (a file, directory, archive, built-in corpus or `datasets` object) to data files."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.errors import InputError
from ...core.records import format_value
from ..data_file import DataFile, DataOptions
from ..formats import seq_files
from ..formats.detection import SUFFIXES, detect_format
from ..formats.text_files import get_format_suffix
from ..schema.columns import check_column_overrides
from ..splits import get_split_rank, normalize_split
from .archives import is_archive
from .corpora import CORPORA, find_corpus, find_corpus_files
from .directories import find_directory_files
from .temporary_files import copy_pipe, get_extracted_directory

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict

type Source = str | Path | Dataset | DatasetDict

_HUB_ID = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@([^:@]+))?(?::([^@]+))?(?:@([^:@]+))?")


def get_source_name(source: Source) -> str:
    return str(source) if isinstance(source, str | Path) else "the data set"


def open_data_file(path: str | Path, options: DataOptions) -> DataFile:
    """Return a `DataFile` without a format for the file, pipe or `-` at `path`, to be read with `options`."""
    local_path = Path(path).expanduser()
    if str(path) != "-" and (local_path.is_dir() or not local_path.exists()):
        raise InputError(
            f"{path} {'is a directory, not a file' if local_path.is_dir() else 'does not exist'}"
        )
    name = "standard input" if str(path) == "-" else str(path)
    return DataFile(name, local_path if local_path.is_file() else copy_pipe(local_path), options=options)


def _wrap_datasets(data: Any, name: str, options: DataOptions) -> list[DataFile]:
    from datasets import Dataset

    if isinstance(data, Dataset):
        return [DataFile(name, format="dataset", options=options, dataset=data)]
    if not isinstance(data, Mapping) or not data or not all(isinstance(d, Dataset) for d in data.values()):
        raise InputError(f"data must be a path, a name, a Dataset or a DatasetDict, not {format_value(data)}")
    files = [
        DataFile(f"{name} ({split})", Path(), "dataset", options, normalize_split(split), dataset=rows)
        for split, rows in data.items()
    ]
    return sorted(files, key=lambda file: get_split_rank(file.split))


def _load_from_hub(
    repository: str, config: str | None, revision: str | None, options: DataOptions
) -> list[DataFile]:
    import datasets

    try:
        data = datasets.load_dataset(repository, config, revision=revision)
    except Exception as error:  # The errors of `load_dataset` share no narrower base class.
        cause = f"it is not a file or a directory, and loading it from the Hub failed: {error}"
        raise InputError(f"{repository}: {cause}") from None
    return _wrap_datasets(data, repository, options)


def _find_container_files(path: Path, name: str, locale: str | None, options: DataOptions) -> list[DataFile]:
    directory = path if path.is_dir() else get_extracted_directory(path)
    if (directory / "dataset_dict.json").exists() or (directory / "state.json").exists():
        from datasets import load_from_disk

        try:
            return _wrap_datasets(load_from_disk(str(directory)), name, options)
        except (ValueError, KeyError) as error:
            raise InputError(f"{name} is not a readable saved data set: {error}") from None
    return find_directory_files(directory, name, locale, options)


def find_data_files(source: Source, options: DataOptions) -> list[DataFile]:
    check_column_overrides(options.columns)
    if not isinstance(source, str | Path):
        return _wrap_datasets(source, get_source_name(source), options)
    name, path = str(source), Path(source).expanduser()
    if not name:
        raise InputError("the name of the data is empty")
    if corpus := find_corpus(source):
        return find_corpus_files(corpus, name.partition(":")[2], options.data_dir)
    if path.is_dir() or (path.is_file() and is_archive(path)):
        return _find_container_files(path, name, None, options)
    if path.name in seq_files.FILE_NAMES[1:] and path.with_name(seq_files.TOKENS).exists():
        return find_data_files(path.with_name(seq_files.TOKENS), options)
    if path.exists() or name == "-":
        return [detect_format(open_data_file(name, options))]
    container, _, locale = name.rpartition(":")
    container_path = Path(container).expanduser()
    if container and (container_path.is_dir() or (container_path.is_file() and is_archive(container_path))):
        return _find_container_files(container_path, container, locale, options)
    looks_local = get_format_suffix(path) in SUFFIXES or is_archive(path) or path.parent.is_dir()
    if not looks_local and isinstance(source, str) and (hub_id := _HUB_ID.fullmatch(name)):
        return _load_from_hub(hub_id[1], hub_id[3], hub_id[2] or hub_id[4], options)
    others = "" if path.suffix else f", and is not a built-in corpus ({', '.join(CORPORA)})"
    raise InputError(f"{name} does not exist{others}")
