"""Writes the reference pages, and fills the manual's tables from the results in benchmarks/results.

A page shows the table NAME between the lines `<!-- table: NAME -->` and `<!-- end -->`.
"""

import importlib
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from reference import format_command_reference, format_python_reference

ROOT = Path(__file__).resolve().parents[1]
BENCHMARKS = ROOT / "benchmarks"
# Each is a module in benchmarks/ with `format_tables(results_directory)`, which maps names to Markdown.
TABLE_SOURCES = [
    "stored_tables",
    "accuracy_tables",
    "setfit_peer",
    "convert",
    "device_report",
    "scale",
    "serving",
    "snips",
    "sweep",
    "transformer_speed",
]
TABLE_PATTERN = re.compile(r"^(<!-- table: (\S+) -->\n).*?^(<!-- end -->)$", re.DOTALL | re.MULTILINE)


def collect_tables() -> dict[str, str]:
    """Return the tables of all sources by name."""
    sys.path.insert(0, str(BENCHMARKS))
    return {
        name: table
        for source in TABLE_SOURCES
        for name, table in importlib.import_module(source).format_tables(BENCHMARKS / "results").items()
    }


def fill_tables(pages: Mapping[Path, str], tables: Mapping[str, str]) -> dict[Path, str]:
    """Return `pages` with each marked table replaced. Raise `ValueError` if a table is on no page."""
    marked_names = {match[2] for text in pages.values() for match in TABLE_PATTERN.finditer(text)}
    if unused_names := sorted(tables.keys() - marked_names):
        raise ValueError(f"no page has a marker for these tables: {', '.join(unused_names)}")

    def format_block(match: re.Match[str]) -> str:
        return f"{match[1]}\n{tables.get(match[2], 'Not measured.').strip()}\n\n{match[3]}"

    return {path: TABLE_PATTERN.sub(format_block, text) for path, text in pages.items()}


def render_stale_pages() -> dict[Path, str]:
    """Return the new text of each page that is out of date."""
    pages = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
    rendered_pages = fill_tables(pages, collect_tables()) | {
        ROOT / "docs/commands.md": format_command_reference(),
        ROOT / "docs/api.md": format_python_reference(),
    }
    return {path: text for path, text in rendered_pages.items() if text != pages.get(path)}


if __name__ == "__main__":
    for page_path, page_text in render_stale_pages().items():
        page_path.write_text(page_text, "utf-8")
        print(f"Wrote {page_path.relative_to(ROOT)}")
