"""Defines and runs a study. A study is resumable, and several processes can share its directory."""

import hashlib
import json
import logging
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

import hf_slu

from ..core.errors import InputError
from ..file_utils import write_atomically
from .results import Panel, Results, read_result, write_plot, write_result

logger = logging.getLogger(__name__)


class Artifact(NamedTuple):
    """An input that several runs share and that is built once, such as a language model."""

    name: str
    option: str  # The `train` parameter that receives its path.
    build: Callable[..., Any]  # Takes that path and `settings`, and may return scores.
    settings: Mapping[str, Any]
    overrides: Mapping[str, Any] = {}  # `train` parameters that the artifact determines, set to None.


@dataclass(frozen=True)
class Run:
    """One call of `train`. Runs that differ only in `seed` share a `condition`."""

    condition: str
    seed: int
    settings: Mapping[str, Any]
    artifact: Artifact | None = None

    @property
    def name(self) -> str:
        return f"{self.condition}-seed{self.seed}"

    def to_dict(self) -> dict[str, Any]:
        """Return everything that determines the result, without local paths."""
        artifact = {self.artifact.option: self.artifact.settings} if self.artifact else {}
        return {**self.settings, **artifact, "seed": self.seed}


class Study(NamedTuple):
    """Runs in order of priority, and the functions that report their results."""

    runs: Sequence[Run]
    format_tables: Callable[[Results], str]
    build_panels: Callable[[Results], list[Panel]]


def select_runs(runs: Sequence[Run], patterns: Sequence[str]) -> list[Run]:
    """Return the runs whose names start with a glob pattern, in the order of `patterns`."""
    selected: dict[str, Run] = {}
    for pattern in patterns or ["*"]:
        if not (matches := {run.name: run for run in runs if fnmatchcase(run.name, f"{pattern}*")}):
            raise InputError(f"`only` {pattern} matches no run name; `list` shows the names")
        selected |= matches
    return list(selected.values())


class Runner:
    """Trains a study's runs and reports their results.

    Args:
        study: The study.
        output_dir: Receives the results. Its `work` subdirectory holds weights while a run requires them.
        data_dir: The directory of the built-in corpora.
    """

    def __init__(self, study: Study, output_dir: str | Path, data_dir: str | None = None) -> None:
        self.study, self.directory, self.data_dir = study, Path(output_dir), data_dir
        self.work_directory = self.directory / "work"
        if self.directory.is_file():
            raise InputError(f"`output_dir` {output_dir} is a file, not a directory")

    def is_done(self, run: Run) -> bool:
        """Return whether `run` has a result file."""
        return self._get_result_path(run).exists()

    def run(self, runs: Sequence[Run]) -> None:
        """Train those of `runs` that have no result."""
        for run in runs:
            self._check_settings(run)
        self.work_directory.mkdir(parents=True, exist_ok=True)
        (self.work_directory / ".gitignore").write_text("*\n")
        # The first pass skips locked runs. The second waits for them, in case their process is killed.
        for timeout in (0, -1):
            for run in runs:
                with suppress(Timeout), FileLock(self.work_directory / f"{run.name}.lock", timeout):
                    if not self.is_done(run):
                        self._train(run, timeout)

    def write_report(self) -> str:
        """Write `tables.md` and `plot.png` from the available results, and return the tables."""
        results = Results(self.directory, {})
        for run in self.study.runs:
            results.by_condition.setdefault(run.condition, []).append(read_result(self._get_result_path(run)))
        with write_atomically(self.directory / "tables.md") as temporary_path:
            temporary_path.write_text(tables := self.study.format_tables(results), encoding="utf-8")
        write_plot(self.study.build_panels(results), self.directory / "plot.png")
        return tables

    def _get_result_path(self, item: Run | Artifact) -> Path:
        return self.directory / f"{item.name}.json"

    def _check_settings(self, run: Run) -> None:
        if result := read_result(path := self._get_result_path(run)):
            stored, expected = result["settings"], json.loads(json.dumps(run.to_dict()))
            if changed := sorted(key for key in stored | expected if stored.get(key) != expected.get(key)):
                raise InputError(
                    f"{path} was produced with a different {', '.join(changed)}: "
                    "delete it, or use another `output_dir`"
                )

    def _train(self, run: Run, timeout: float) -> None:
        options = {**run.settings, "seed": run.seed, "data_dir": self.data_dir}
        if artifact := run.artifact:
            options |= {artifact.option: self._build_artifact(artifact, timeout), **artifact.overrides}
        logger.info("Run %s", run.name)
        model_directory = self.work_directory / run.name
        scores = hf_slu.train(**options, output_dir=model_directory, overwrite_output_dir=True)
        write_result(self._get_result_path(run), run.to_dict(), scores)
        shutil.rmtree(model_directory)
        if artifact and all(self.is_done(other) for other in self.study.runs if other.artifact == artifact):
            shutil.rmtree(options[artifact.option].parent, ignore_errors=True)

    def _build_artifact(self, artifact: Artifact, timeout: float) -> Path:
        digest = hashlib.sha256(json.dumps(artifact.settings, sort_keys=True).encode()).hexdigest()
        path = self.work_directory / f"{artifact.name}-{digest[:8]}" / artifact.name
        marker = path.with_name("complete")
        with FileLock(self.work_directory / f"{artifact.name}.lock", timeout):
            if not marker.exists():
                logger.info("Building %s", artifact.name)
                if scores := artifact.build(path, data_dir=self.data_dir, **artifact.settings):
                    write_result(self._get_result_path(artifact), artifact.settings, scores)
                marker.touch()
        return path
