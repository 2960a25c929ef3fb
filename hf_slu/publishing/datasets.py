"""Pushing records as a Parquet dataset."""

import re
from collections.abc import Mapping
from typing import Any, Unpack

from huggingface_hub import DatasetCardData
from markupsafe import Markup

from ..core.errors import InputError
from ..data import (
    DEFAULT_OPTIONS,
    DataOptions,
    DataReader,
    Source,
    get_corpus_credit,
    get_corpus_license,
    to_dataset,
)
from ..file_utils import create_temporary_directory
from ..reporting.cards import render_card
from .hub import CommitOptions, upload_files


def push_data(
    source: Source,
    repo_id: str,
    split: str | None = None,
    data_options: DataOptions = DEFAULT_OPTIONS,
    **push_options: Any,
) -> str:
    """Read data in any format and publish it, with the credit and licence of a built-in corpus.

    Args:
        source: A file, a directory, a Hub id or a built-in corpus.
        repo_id: The dataset repository, such as "org/name".
        split: The only split to publish. By default all splits are published.
        data_options: How to read `source`.
        push_options: Keyword arguments of `push_dataset`.

    Returns:
        The URL of the pull request or the repository.
    """
    reader = DataReader(source, data_options)
    names = [reader.choose_split(split, "train")] if split or not reader.splits else list(reader.splits)
    splits = {name or "train": to_dataset(reader.read_split(name)) for name in names}
    credit, license = get_corpus_credit(source), get_corpus_license(source)
    return push_dataset(splits, repo_id, credit=credit, license=license, **push_options)


def push_dataset(
    splits: Mapping[str, Any],
    repo_id: str,
    private: bool = True,
    token: str | None = None,
    credit: str | None = None,
    license: str | None = None,
    **commit_options: Unpack[CommitOptions],
) -> str:
    """Publish records as Parquet files, with a dataset card.

    Args:
        splits: A `DatasetDict` of records.
        repo_id: The dataset repository, such as "org/name".
        private: Whether a new repository is private.
        token: A Hub access token; by default, the logged-in user's.
        credit: A sentence of attribution for the card.
        license: The identifier of the data's licence, such as "cc-by-4.0".
        commit_options: `revision`, `create_pr`, `commit_message` and `commit_description`.

    Returns:
        The URL of the pull request or the repository.
    """
    for split in map(str, splits):
        # The Hub accepts any name, but `load_dataset` then rejects the whole repository.
        if not re.fullmatch(r"\w+(\.\w+)*", split) or split.lower() == "all":
            raise InputError(
                f'load_dataset cannot read a split named {split!r}: use letters, digits and "_", not "all"'
            )
    data_files = [{"split": str(split), "path": f"data/{split}.parquet"} for split in splits]
    metadata = DatasetCardData(
        license=license and license.lower(),
        tags=["hf-slu"],
        configs=[{"config_name": "default", "data_files": data_files}],
    )
    card = render_card(
        "dataset.md", metadata=Markup(metadata.to_yaml()), repo_id=repo_id, splits=splits, credit=credit
    )
    with create_temporary_directory() as directory:
        files = {file["path"]: directory / f"{index}.parquet" for index, file in enumerate(data_files)}
        for dataset, path in zip(splits.values(), files.values(), strict=True):
            dataset.to_parquet(path)
        return upload_files(files, card, repo_id, "dataset", private, token, **commit_options)
