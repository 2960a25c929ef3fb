"""Registers the models and the pipeline with transformers, whichever package is imported first."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from .import_hooks import register_post_import_hook

# Every command imports these, and they never import transformers. A hook on one would import wrapt.
_UNHOOKED_MODULES = ("errors", "records", "segmentation", "version")
# Any of these can be the first to import transformers.
_CORE_MODULES = [
    f"hf_slu.core.{path.stem}"
    for path in Path(__file__).parents[1].glob("core/[a-z]*.py")
    if path.stem not in _UNHOOKED_MODULES
]
_PIPELINE_MODULE = "hf_slu.core.pipeline"


def _is_initializing(name: str) -> bool:
    return getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False)


@contextmanager
def _disable_garbage_collection() -> Iterator[None]:
    """Importing torch and transformers allocates many objects and frees few, so collections are wasted."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_disable_garbage_collection()
def _register_models(imported: ModuleType) -> None:
    if "transformers" not in sys.modules:
        return
    # A module that is still initializing would make the imports below circular. Its own hook runs later.
    if any(_is_initializing(name) for name in _CORE_MODULES if name != imported.__name__):
        return
    from transformers import AutoConfig, AutoModel, AutoTokenizer

    from ..core.modeling_bert import BertForJointIntentSlot
    from ..core.modeling_bilstm import BiLSTMNNLU
    from ..core.modeling_lm import LstmLanguageModel
    from ..core.tokenization_slu import SluTokenizer

    for model in (BertForJointIntentSlot, BiLSTMNNLU, LstmLanguageModel):
        AutoConfig.register(model.config_class.model_type, model.config_class, exist_ok=True)
        AutoModel.register(model.config_class, model, exist_ok=True)
        AutoTokenizer.register(model.config_class, SluTokenizer, exist_ok=True)


def _register_pipeline(imported: ModuleType) -> None:
    if imported.__name__ != _PIPELINE_MODULE and _is_initializing(_PIPELINE_MODULE):
        return
    from transformers import AutoModel
    from transformers.pipelines import PIPELINE_REGISTRY

    from ..core.pipeline import SluPipeline

    # The import above runs this hook too, and registering twice prints a warning.
    if PIPELINE_REGISTRY.supported_tasks.get("slu", {}).get("impl") is not SluPipeline:
        PIPELINE_REGISTRY.register_pipeline("slu", SluPipeline, pt_model=AutoModel, type="text")


def install_import_hooks() -> None:
    for name in ("transformers", *_CORE_MODULES):
        register_post_import_hook(_register_models, name)
    for name in ("transformers.pipelines", _PIPELINE_MODULE):
        register_post_import_hook(_register_pipeline, name)


def suppress_transformers_logging() -> None:
    """Keep transformers' warnings and progress bars out of a command's output, without importing it."""

    def disable_logging(transformers: ModuleType) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()

    register_post_import_hook(disable_logging, "transformers")
