"""The interface of an architecture module, and the choice of one from a call's options."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

from ..core.errors import InputError
from ..training.arguments import get_field_names
from ..training.defaults import PRESETS
from . import bert, bilstm
from .checkpoint import read_model_type


class Architecture(Protocol):
    """A module that defines a model family. To add one, list it in `ARCHITECTURES`."""

    NAME: str
    ARGUMENTS: Any  # the dataclass of its options
    MODEL_TYPES: tuple[str, ...]  # of the saved models that only this architecture can start from
    IS_MULTILINGUAL: bool  # whether its encoder is pretrained on other languages
    REFERENCE_EPOCHS: int  # see `scale_epochs`

    def get_defaults(self, provided: Mapping[str, Any], model_type: str | None) -> dict[str, Any]:
        """Return the default options, given the provided ones and the type of `model_name_or_path`."""

    def build_model(
        self,
        arguments: Any,
        labels: dict[str, Any],
        texts: Iterable[str],
        language_tags: Sequence[str],
        record_count: int,
    ) -> tuple[Any, Any]:
        """Return the initial model and its tokenizer. `texts` and `language_tags` are for a vocabulary."""

    def get_training_defaults(
        self, options: Mapping[str, Any], model: Any, record_count: int, epoch_size: int
    ) -> dict[str, Any]:
        """Return the default training arguments that depend on the model or on the amount of data."""

    def finalize_model(self, model: Any) -> None:
        """Replace the modules that exist only for training, before the model is scored and saved."""


ARCHITECTURES: dict[str, Architecture] = {bert.NAME: bert, bilstm.NAME: bilstm}


def select_architecture(provided: Mapping[str, Any]) -> tuple[Architecture, str | None]:
    """Return the architecture that the options name or imply, and the type of `model_name_or_path`."""
    start, preset = provided.get("model_name_or_path"), provided.get("preset", "")
    model_type = read_model_type(start) if start else None
    owners = {owned: family.NAME for family in ARCHITECTURES.values() for owned in family.MODEL_TYPES}
    constraints = {
        "": provided.get("architecture"),
        f"{start}, a {model_type} model,": owners.get(model_type or ""),
        "fastText initialization": bilstm.NAME if bilstm.uses_fasttext(provided) else None,
        f"`preset` {preset}": PRESETS.get(preset, {}).get("architecture"),
    }
    name = next(filter(None, constraints.values()), bert.NAME)
    if name not in ARCHITECTURES:
        raise InputError(f"`architecture` must be one of {', '.join(ARCHITECTURES)}, not {name!r}")
    for reason, required in constraints.items():
        if required not in (None, name):
            raise InputError(f"{reason} is for `architecture` {required}, not {name}")
    foreign_options = provided.keys() - get_field_names(ARCHITECTURES[name].ARGUMENTS)
    for other in ARCHITECTURES.values():
        if rejected := sorted(foreign_options & get_field_names(other.ARGUMENTS)):
            raise InputError(f"`{rejected[0]}` is for `architecture` {other.NAME}")
    return ARCHITECTURES[name], model_type
