"""Domain, intent and slot models for the Hugging Face stack.

Importing the package registers its models, its pipeline and its metrics without importing torch. The public
names are listed in `__init__.pyi`, which type checkers read too, and each is imported on first access.
"""

import lazy_loader

from .integrations import (
    evaluate_registration,
    peft_registration,
    resource_packages,
    transformers_registration,
)

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

resource_packages.install_finder()
evaluate_registration.install_import_hook()
peft_registration.install_import_hook()
transformers_registration.install_import_hooks()
