"""Split names, and the rule that derives splits from the names of files, directories and sheets."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePath
from typing import NamedTuple

from ..core.errors import InputError

SPLITS = ("train", "validation", "test")
_ALIASES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "validate", "valid", "val", "dev", "devel", "eval"), "validation"),
    **dict.fromkeys(("evaluation", "development"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_FILLER_WORDS = ("data", "dataset", "set", "split", "examples")
_COMPOUND = re.compile(rf"({'|'.join(_ALIASES)})(?:{'|'.join(_FILLER_WORDS)})")


class SplitName(NamedTuple):
    """The split that a path names, and the path's other words."""

    split: str | None
    other_words: tuple[str, ...]
    is_exact: bool  # whether one component of the path consists of the split word alone


def normalize_split(name: object) -> str:
    alias = str(name).strip().lower()
    return _ALIASES.get(alias, alias)


def _split_name(name: str) -> list[str]:
    """Return the lowercase words and numbers of `name`, which may be in camel case."""
    words = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return [match[1] if (match := _COMPOUND.fullmatch(word)) else word for word in words]


def parse_split_name(components: Sequence[str]) -> SplitName:
    """Find the split word in the components of a path, innermost first and an exact name before others."""
    names = [[word for word in _split_name(name) if word not in _FILLER_WORDS] for name in components]
    words = [word for name in names for word in name]
    exact = [name[0] for name in names if len(name) == 1 and name[0] in _ALIASES]
    split_word = (exact or [word for word in words if word in _ALIASES] or [""])[-1]
    return SplitName(
        _ALIASES.get(split_word), tuple(word for word in words if word != split_word), bool(exact)
    )


def find_split_in_path(path: str) -> str | None:
    """Return the split that a path such as `en.valid.conll` or `train/seq.in` names."""
    return parse_split_name(PurePath(path).parts).split


def has_split_word(name: str, split: str | None) -> bool:
    return any(_ALIASES.get(word) == split for word in _split_name(name))


def assign_splits[T](names: dict[T, SplitName], get_title: Callable[[T], str] = str) -> dict[T, str | None]:
    """Apply the split rule to the files of a directory or the sheets of a workbook.

    Args:
        names: The parsed name of each file or sheet.
        get_title: Returns the name of a key of `names` in messages.

    Returns:
        The split of each item to read, or None if it has none. Items to skip are omitted.
    """
    named = {item: name for item, name in names.items() if name.split}
    exact_splits = {name.split for name in named.values() if name.is_exact}
    has_pair = len({name[:2] for name in names.values()}) > len({name.other_words for name in names.values()})
    if named and len(named) < len(names) and not exact_splits and not has_pair:
        item, name = next(iter(named.items()))
        raise InputError(
            f"it is ambiguous whether {get_title(item)} is the {name.split} split; rename it to "
            f"{name.split!r} if it is, or else to a name without that word"
        )
    # `train_1` next to `train` is a subset or a copy, and `all` next to `train` may hold the test rows.
    has_train = any(name.split == "train" for name in named.values())
    return {
        item: name.split
        for item, name in names.items()
        if (name.is_exact or name.split not in exact_splits) and (name.split or not has_train)
    }


def get_split_rank(split: str | None) -> int:
    return SPLITS.index(split) if split in SPLITS else len(SPLITS)


def sort_splits(splits: Iterable[str]) -> list[str]:
    """Return the distinct `splits`, with train, validation and test first."""
    return sorted(dict.fromkeys(splits), key=get_split_rank)
