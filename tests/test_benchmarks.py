"""The benchmarks are too slow to run here, but their imports of the project's own modules must resolve."""

import importlib
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
# The packages of the `benchmark` and `speech` extras that `dev` lacks.
OPTIONAL_PACKAGES = {"dateparser", "piper", "scipy"}


@pytest.mark.parametrize("name", sorted(path.stem for path in BENCHMARKS.glob("*.py")))
def test_benchmark_imports_resolve(name, monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    try:
        module = importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name not in OPTIONAL_PACKAGES:
            raise
        pytest.skip(f"{error.name} is not installed")
    assert Path(module.__file__).parent == BENCHMARKS
