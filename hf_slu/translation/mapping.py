"""Label projection as a `Dataset.map` function."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..core.dataset_map import map_rows
from ..core.errors import InputError
from ..core.records import check_text, to_record
from ..core.version import __version__
from ..loading import resolve_trained_model_directory
from .projection import LabelProjector


@lru_cache(maxsize=1)
def _load_projector(directory: Path, model_version: tuple[Any, ...]) -> LabelProjector:
    return LabelProjector.from_pretrained(directory)


@dataclass(frozen=True)
class ProjectionFunction:
    """The result of `label_projection`. It references its model by path, so its fingerprint is cheap."""

    directory: Path
    model_version: tuple[Any, ...]  # Changes when the model is overwritten, to invalidate caches.
    locale: str
    column: str

    def __call__(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        if self.column not in inputs:
            raise InputError(f"`column` is {self.column!r}, but the columns are {', '.join(inputs)}")
        return map_rows(inputs, ("text", "slots", self.column), self._project_rows)

    def _project_rows(self, rows: list[dict[str, Any]]) -> dict[str, list[Any]]:
        pairs = [(to_record(row), check_text(row[self.column] or "").strip()) for row in rows]
        projector = _load_projector(self.directory, self.model_version)
        records: Any = projector.project_pairs(pairs, self.locale)[0]
        return {key: [record[key] for record in records] for key in ("locale", "text", "slots", "score")}


def label_projection(
    model: str | Path, target_language: str, column: str = "translation"
) -> ProjectionFunction:
    """Build a `Dataset.map` function that replaces each labelled row by its labelled translation.

    Args:
        model: The directory or Hub id of a trained model that reads both languages.
        target_language: The `locale` of the results.
        column: The column that holds each row's translation.

    Returns:
        A function of a row or a batch. It sets `text`, `slots` and `locale`, and adds `score`, the
        confidence in the slots from 0 to 1. A row without a translation gets an empty text and a score of 0.
    """
    directory = resolve_trained_model_directory(model).resolve()
    model_version = (__version__, (directory / "config.json").stat().st_mtime_ns)
    return ProjectionFunction(directory, model_version, target_language, column)
