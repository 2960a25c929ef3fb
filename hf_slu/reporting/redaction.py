"""Redaction of local paths and access tokens from names and command lines."""

import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

# A slash or a backslash in the values of these options is not a path separator.
_TEXT_OPTIONS = {"--slot_patterns", "--slot_types", "--columns", "--domains", "--out_of_scope_intent"}


def is_hub_id(name: str) -> bool:
    """Return whether `name` is `owner/repo`, and not a relative path of the same shape."""
    owner = re.fullmatch(r"(\w[\w.-]*)/[\w.-]+", name, re.ASCII)
    return owner is not None and not Path(owner[1]).exists()


def redact_name(name: str) -> str:
    """Return a Hub id or a corpus name unchanged, and only the last component of a path.

    >>> redact_name("/home/asha/data/train.jsonl"), redact_name("massive:en-US")
    ('train.jsonl', 'massive:en-US')
    """
    name = " ".join(name.split())
    if is_hub_id(name) or not re.search(r"[/\\]", name):
        return name
    # Windows paths split at both kinds of slash.
    return PureWindowsPath(name).name or "."


def redact_arguments(arguments: Sequence[str]) -> list[str]:
    """Return a command line with `DIR` for directory options, `TOKEN` for tokens, and no other path."""
    redacted, option = [], ""
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        if argument.startswith("--"):
            option, equals, value = argument.partition("=")
            redacted.append(redact_name(option) + equals + (value and _redact_value(option, value)))
        else:
            redacted.append(argument if option in _TEXT_OPTIONS else _redact_value(previous, argument))
    return redacted


def _redact_value(option: str, value: str) -> str:
    # Options can be abbreviated, so a token is also detected by its format.
    if re.fullmatch(r"--[\w-]*token", option) or re.fullmatch(r"hf_[A-Za-z0-9]{20,}", value):
        return "TOKEN"
    return "DIR" if re.fullmatch(r"--(?!overwrite)[\w-]*dir", option) else redact_name(value)
