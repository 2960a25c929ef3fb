"""Post-import hooks that defer importing wrapt, which imports asyncio and slows every command's start-up."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

_Hook = Callable[[ModuleType], object]


class _DeferredHookFinder:
    """Registers the hooks of a module with wrapt when that module is first looked up."""

    def __init__(self) -> None:
        self.pending_hooks: dict[str, list[_Hook]] = {}

    def register_hooks(self, module_name: str) -> None:
        import wrapt

        for hook in self.pending_hooks.pop(module_name, ()):
            wrapt.register_post_import_hook(hook, module_name)

    def find_spec(self, name: str, _path: object = None, _target: object = None) -> ModuleSpec | None:
        if name not in self.pending_hooks:
            return None
        self.register_hooks(name)
        # Search again, since wrapt's finder now precedes this one.
        return find_spec(name)


_finder = _DeferredHookFinder()


def register_post_import_hook(hook: _Hook, module_name: str) -> None:
    """Call `hook` with the module `module_name` after its import, or now if it is already imported."""
    _finder.pending_hooks.setdefault(module_name, []).append(hook)
    if module_name in sys.modules:
        _finder.register_hooks(module_name)
    elif _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
