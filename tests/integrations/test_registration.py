from importlib.util import find_spec

import pytest

import hf_slu


@pytest.mark.parametrize(
    "imports",
    [
        "import hf_slu; assert 'torch' not in sys.modules; from transformers import pipeline",
        "from transformers import pipeline; import hf_slu",
        "import hf_slu.core.pipeline; from transformers import pipeline",
    ],
)
def test_registration_in_any_import_order(imports, bilstm_model, run_python):
    result = run_python(
        f"import sys; {imports}; print(pipeline('slu', sys.argv[1])('jazz')['text'])", bilstm_model
    )
    assert result.stdout == "jazz\n", result.stderr
    assert "warn" not in result.stderr.lower() and "already registered" not in result.stderr


def test_only_documented_directories_resolve_as_subpackages():
    assert all(find_spec(f"hf_slu.{name}") for name in ("dataset_scripts", "metrics.semer.semer"))
    assert not any(find_spec(f"hf_slu.{name}") for name in ("tests", "docs", "benchmarks", "run_slu"))


def test_every_public_name_resolves():
    assert all(getattr(hf_slu, name) for name in hf_slu.__all__)


def test_score_command_does_not_import_asyncio(run_python):
    result = run_python("import sys, hf_slu.cli.score; print('asyncio' in sys.modules)")
    assert result.stdout == "False\n", result.stderr
