"""A study's results, stored as one JSON file for each run, and their tables and plot."""

import json
import logging
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import InputError
from ..file_utils import write_atomically
from ..reporting.tables import format_markdown_table

logger = logging.getLogger(__name__)

MISSING = "missing"


def write_result(path: Path, settings: Mapping[str, Any], scores: Any) -> None:
    """Write a run's result file."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(json.dumps({"settings": settings, "scores": scores}, indent=1) + "\n")


def read_result(path: Path) -> dict[str, Any] | None:
    """Return the `settings` and `scores` in a result file, or None if it does not exist."""
    try:
        result = json.loads(path.read_bytes())
        return {key: result[key] for key in ("settings", "scores")}
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a valid result ({error}): delete it to repeat the run") from None


@dataclass
class Results:
    """The results in `directory`. Each condition has one item for each seed, None if that run is missing."""

    directory: Path
    by_condition: dict[str, list[dict[str, Any] | None]]

    def get_values(self, condition: str, data: str, metric: str) -> list[float]:
        """Return a metric on the test split of `data`, in per cent, for each finished seed."""
        values = (run["scores"][f"{data} test"][metric] for run in self.by_condition[condition] if run)
        return [100 * value for value in values if value is not None]

    def compute_change(self, condition: str, baseline: str, data: str, metric: str) -> float | None:
        """Return the relative change of the mean from `baseline` to `condition`, in per cent."""
        new, old = (self.get_values(name, data, metric) for name in (condition, baseline))
        return 100 * (statistics.mean(new) / statistics.mean(old) - 1) if new and any(old) else None

    def format_cells(self, condition: str, data: str, metrics: Sequence[str]) -> list[str]:
        """Return the number of finished seeds, then each metric's mean and standard deviation."""
        runs = self.by_condition[condition]
        cells = [f"{sum(map(bool, runs))} of {len(runs)}"]
        for metric in metrics:
            values = self.get_values(condition, data, metric)
            deviation = f" ± {statistics.stdev(values):.1f}" if len(values) > 1 else ""
            cells.append(f"{statistics.mean(values):.1f}{deviation}" if values else MISSING)
        return cells


def format_change(change: float | None, default: str = MISSING) -> str:
    """Format a relative change with its sign, or return `default` for None."""
    return default if change is None else f"{change:+.1f}"


def format_section(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown heading and table."""
    return f"### {title}\n\n{format_markdown_table(header, rows)}\n"


class Panel(NamedTuple):
    """A subplot. Each series has a list of per-seed values for each tick."""

    title: str
    x_label: str
    y_label: str
    ticks: Sequence[str]
    series: Mapping[str, Sequence[list[float]]]


def write_plot(panels: Sequence[Panel], path: Path) -> None:
    """Plot the mean and standard deviation of each series."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        logger.warning("The plot requires matplotlib: pip install matplotlib")
        return
    figure = Figure(figsize=(5 * len(panels), 3.8), layout="constrained")
    all_axes = figure.subplots(1, len(panels), squeeze=False, sharey=True)[0]
    for axes, (title, x_label, y_label, ticks, series) in zip(all_axes, panels, strict=True):
        for index, (name, columns) in enumerate(series.items()):
            # A horizontal offset keeps equal values from overlapping.
            offset = 0.1 * (index - (len(series) - 1) / 2)
            if points := [
                (x + offset, statistics.mean(values), statistics.stdev(values) if values[1:] else 0)
                for x, values in enumerate(columns)
                if values
            ]:
                style = f"C{index}{'os^Dv'[index]}"
                axes.errorbar(*zip(*points, strict=True), fmt=style, markersize=5, capsize=3, label=name)
                axes.legend(frameon=False)
        axes.set(title=title, xlabel=x_label, ylabel=y_label, xlim=(-0.5, len(ticks) - 0.5))
        axes.set_xticks(range(len(ticks)), ticks)
        axes.grid(axis="y", alpha=0.3)
    with write_atomically(path) as temporary_path:
        figure.savefig(temporary_path, dpi=110)
