"""Gives PEFT the defaults for these models that it has for BERT's classifiers."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from ..core.version import BERT, BILSTM
from .import_hooks import register_post_import_hook


def _inject_adapter(wrapped: Callable[..., Any], tuner: Any, args: tuple[Any, ...], kwargs: Any) -> Any:
    """Train and save the heads with a new adapter. PEFT does so only for heads named as in stock models."""
    arguments = dict(zip(("model", "adapter_name"), args, strict=False)) | kwargs
    config = tuner.peft_config[arguments["adapter_name"]]
    model_type = getattr(getattr(arguments["model"], "config", None), "model_type", None)
    if model_type in (BERT, BILSTM) and hasattr(config, "modules_to_save") and not config.inference_mode:
        config.modules_to_save = list(dict.fromkeys([*(config.modules_to_save or []), "heads"]))
    return wrapped(*args, **kwargs)


def _register_models(peft: ModuleType) -> None:
    """Patch PEFT. Remove the wrapper when a model can declare its own `modules_to_save`."""
    peft.utils.TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING[BERT] = ["query", "value"]
    import wrapt

    wrapt.wrap_function_wrapper("peft.tuners.tuners_utils", "BaseTuner.inject_adapter", _inject_adapter)


def install_import_hook() -> None:
    register_post_import_hook(_register_models, "peft")
