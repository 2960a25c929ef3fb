# SPDX-License-Identifier: Apache-2.0
"""Collects the modules of `core` and `values` into one flat package, for saved models and exports."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

_CROSS_PACKAGE_IMPORT = re.compile(r"^( *from )(?:hf_slu\.values|\.\.core)(?=\.\w+ import)", re.MULTILINE)
_SIBLING_IMPORT = re.compile(r"^ *from \.(\w+) import", re.MULTILINE)


def collect_flat_sources(module_names: Iterable[str], exclude: Collection[str] = ()) -> dict[str, str]:
    """Collect modules and everything that they import from `core` and `values`.

    Args:
        module_names: The names of the entry modules, such as "predictor".
        exclude: The names of lazily imported modules to leave out.

    Returns:
        The source of each module by file name, with all of these imports rewritten as sibling imports.
    """
    directory = Path(__file__).parent
    sources: dict[str, str] = {}
    pending = list(module_names)
    while pending:
        name = pending.pop()
        if name in exclude or f"{name}.py" in sources:
            continue
        # In a copy that is already flat, every module is a sibling.
        path = directory / f"{name}.py"
        path = path if path.exists() else directory.parent / "values" / path.name
        sources[path.name] = _CROSS_PACKAGE_IMPORT.sub(r"\1", path.read_text("utf-8"))
        pending += _SIBLING_IMPORT.findall(sources[path.name])
    return dict(sorted(sources.items()))
