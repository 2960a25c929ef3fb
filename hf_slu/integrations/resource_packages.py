"""Makes `hf_slu.dataset_scripts` and `hf_slu.metrics` importable from a checkout.

A wheel has these directories inside the package; a checkout has them at the repository root.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
# The parent directory of `dataset_scripts`, `metrics` and `model_cards`.
RESOURCES = _PACKAGE_DIRECTORY if (_PACKAGE_DIRECTORY / "metrics").is_dir() else _PACKAGE_DIRECTORY.parent


class _ResourcePackageFinder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in ("hf_slu.dataset_scripts", "hf_slu.metrics"):
            return PathFinder.find_spec(name, [str(RESOURCES)])
        return None


def install_finder() -> None:
    sys.meta_path.append(_ResourcePackageFinder())
