"""Resolves a language tag to the properties in `languages.toml`."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import langcodes
import regex

from .core.errors import InputError

_CODE_ALIASES = {"fil": "tl", "no": "nb"}
# ISO 15924 codes that name a combination or a variant of Unicode scripts.
_UNICODE_SCRIPTS = {"Jpan": ("Han", "Hiragana", "Katakana"), "Kore": ("Hangul",), "Hans": ("Han",)}


@dataclass(frozen=True)
class Language:
    """An entry of `languages.toml`, which documents the fields. `romanized` comes from a `-Latn` tag."""

    code: str
    name: str
    script: str
    word_list: str
    romanized: bool = False
    verb_last: bool = False
    postpositions: bool = False
    phrases_first: bool = False
    modifiers_last: bool = False
    no_articles: bool = False
    particles: Sequence[str] = ()
    endings: Sequence[str] = ()
    relative_days: Sequence[str] = ()
    clock: str | None = None

    def matches_script(self, word: str) -> bool:
        """Return whether `word` consists only of letters of `script`."""
        return bool(_compile_word_pattern(self.script).fullmatch(word))

    def find_words(self, text: str) -> list[str]:
        """Return the runs of letters of `script` in `text`."""
        return _compile_word_pattern(self.script).findall(text)


@cache
def _compile_word_pattern(script: str) -> regex.Pattern[str]:
    letters = "".join(rf"\p{{scx={name}}}" for name in _UNICODE_SCRIPTS.get(script, (script,)))
    return regex.compile(rf"(?=\p{{L}})[[{letters}]&&[\p{{L}}\p{{M}}]]+", regex.V1)


@cache
def _load_languages() -> dict[str, Language]:
    languages = {}
    for code, entry in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).items():
        fields: dict[str, Any] = dict.fromkeys(entry.pop("traits", ()), True) | {"word_list": code}
        fields |= {key: tuple(value) if isinstance(value, list) else value for key, value in entry.items()}
        languages[code] = Language(code, **fields)
    return languages


def get_language_code(tag: str) -> str:
    """Return the primary subtag: `hi` for `hi-IN`. Accepts any string, since `locale` is free text."""
    return tag.replace("_", "-").split("-")[0].lower()


def is_english(locale: str | None) -> bool:
    """Return whether a record with this `locale` counts as English. One without a locale does."""
    return get_language_code(locale or "en") in ("en", "eng", "english")


def list_languages() -> list[Language]:
    """Return every language in `languages.toml`."""
    return list(_load_languages().values())


@cache
def find_language(tag: str) -> Language:
    """Look up a language.

    Args:
        tag: A BCP 47 tag such as `hi`, `hi-IN` or `hi-Latn`. The region is ignored.

    Returns:
        The language, with `romanized` set if `tag` specifies Latin script in place of the usual one.
    """
    languages = _load_languages()
    parsed = langcodes.Language.get(tag) if langcodes.tag_is_valid(tag) else langcodes.Language.make()
    language = languages.get(_CODE_ALIASES.get(code := parsed.language or "", code))
    if language is None:
        raise InputError(
            f"unknown language tag {tag!r}: expected a tag such as hi, hi-IN or hi-Latn, "
            f"for one of {', '.join(languages)}"
        )
    script = (parsed.script or language.script).replace("Hant", "Hans")
    if script not in (language.script, "Latn"):
        raise InputError(f"language tag {tag!r}: expected the script {language.script}, not {script}")
    return replace(language, romanized=script != language.script)
