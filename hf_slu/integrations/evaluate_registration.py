"""Lets `evaluate.load` find this package's metrics by their bare names."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from ..core.version import __version__
from .import_hooks import register_post_import_hook

METRICS = ("semer", "irer")


def register_metrics(loading: ModuleType) -> None:
    """Patch the name lookup of `evaluate.loading`. Remove this when evaluate has a registry.

    Unpatched, it requests a bare name from the Hub and runs the code of any Space with that name.
    """

    def find_module(wrapped: Callable[..., Any], _instance: None, args: tuple[Any, ...], kwargs: Any) -> Any:
        if args and args[0] in METRICS:
            return loading.ImportableModule(f"hf_slu.metrics.{args[0]}.{args[0]}", __version__)
        return wrapped(*args, **kwargs)

    import wrapt

    wrapt.wrap_function_wrapper(loading, "evaluation_module_factory", find_module)


def install_import_hook() -> None:
    register_post_import_hook(register_metrics, "evaluate.loading")
