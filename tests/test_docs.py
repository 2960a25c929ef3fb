"""The manual's links, generated pages and tables. `publishing/test_manual_examples.py` runs its examples."""

import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LINK_PATTERN = re.compile(r'(?:\]\(|src=")([\w./-]+\.\w+|(?=#))#?([\w-]*)[)"]')


@pytest.fixture
def update_docs(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    return importlib.import_module("update_docs")


def test_generated_pages_and_tables_are_current(update_docs):
    assert [path.name for path in update_docs.render_stale_pages()] == [], "run `make docs`"


def test_fill_tables_replaces_only_marked_text(update_docs):
    page = "a\n<!-- table: x -->\nstale\n<!-- end -->\nb\n<!-- table: y -->\n<!-- end -->\n"
    assert update_docs.fill_tables({"page": page}, {"x": r"| \1 |"}) == {
        "page": "a\n<!-- table: x -->\n\n| \\1 |\n\n<!-- end -->\n"
        "b\n<!-- table: y -->\n\nNot measured.\n\n<!-- end -->\n"
    }


def test_fill_tables_raises_on_table_without_marker(update_docs):
    with pytest.raises(ValueError, match="tables: x"):
        update_docs.fill_tables({"page": "text"}, {"x": "| 1 |"})


def test_documentation_links_resolve():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target, anchor in LINK_PATTERN.findall(page.read_text("utf-8")):
            path = page.parent / (target or page.name)
            assert path.is_file(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", line).lower().replace(" ", "-") for line in headings]
                assert anchor in anchors, (page.name, target)
