"""Selects the language pair of a sequence-to-sequence model, in its family's convention."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import langcodes

from ..core.errors import InputError
from ..languages import find_language

# Multilingual Marian (">>fra<<") and MADLAD ("<2fr>") models read the target from the start of the input.
_PREFIX_TOKEN = re.compile(r">>(\w+)<<|<2([a-z]{2,3}(?:_\w+)?)>")
_T5_TASK = "translation_en_to_"
_NLLB_TOKEN = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}")
# langcodes' distance between regional variants of a language is below this, and between languages above.
_MAX_TAG_DISTANCE = 9


class LanguageSettings(NamedTuple):
    """What makes a model translate into the target language."""

    prefix: str = ""  # Prepended to each source text.
    forced_bos_token_id: int | None = None  # The first generated token.


def _select_code(tag: str, codes: Mapping[str, str]) -> str:
    """Return the value in `codes` whose key, a language tag, matches `tag`."""
    # NLLB names Korean by its Hangul subset, and CLDR by the mixed script.
    tags = {
        langcodes.standardize_tag(code.replace("_Hang", "_Kore"), macro=True): value
        for code, value in codes.items()
        if langcodes.tag_is_valid(code)
    }
    match = langcodes.closest_supported_match(langcodes.standardize_tag(tag), list(tags), _MAX_TAG_DISTANCE)
    if match is None:
        supported = ", ".join(codes) if len(codes) <= 20 else f"{len(codes)} other languages"
        raise InputError(f"`translation_model` does not support {tag}; it supports {supported}")
    return tags[match]


def configure_languages(config: Any, tokenizer: Any, target_tag: str) -> LanguageSettings:
    """Set the source language of `tokenizer` to English, and return the settings for the target language.

    Args:
        config: The config of a Marian, M2M100, NLLB or T5 model.
        tokenizer: Its tokenizer.
        target_tag: A BCP 47 tag.

    Raises:
        InputError: If the model is of another family, or declares its languages and lacks this pair.
    """
    if config.model_type not in ("marian", "m2m_100", "nllb-moe", "t5", "mt5", "umt5"):
        raise InputError(
            f"`translation_model` must be a Marian, M2M100, NLLB or T5 model, not {config.model_type}"
        )
    vocabulary = tokenizer.get_vocab()
    if hasattr(tokenizer, "lang_code_to_id"):
        tokenizer.src_lang = "en"
        codes = {code: code for code in tokenizer.lang_code_to_id}
        return LanguageSettings(forced_bos_token_id=tokenizer.get_lang_id(_select_code(target_tag, codes)))
    if "eng_Latn" in vocabulary:
        tokenizer.src_lang = "eng_Latn"
        codes = {token: token for token in vocabulary if _NLLB_TOKEN.fullmatch(token)}
        return LanguageSettings(forced_bos_token_id=vocabulary[_select_code(target_tag, codes)])
    if codes := {
        match[1] or match[2]: match[0] for match in filter(None, map(_PREFIX_TOKEN.fullmatch, vocabulary))
    }:
        return LanguageSettings(f"{_select_code(target_tag, codes)} ")
    if config.model_type == "marian":
        # A bilingual model's tokenizer may name its pair. Names of language groups are not tags.
        for expected, actual in (("en", tokenizer.source_lang), (target_tag, tokenizer.target_lang)):
            if actual and len(actual) == 2:
                _select_code(expected, {actual: actual})
        return LanguageSettings()
    tasks = getattr(config, "task_specific_params", None) or {}
    prefixes = {
        name.removeprefix(_T5_TASK): task["prefix"]
        for name, task in tasks.items()
        if name.startswith(_T5_TASK)
    }
    if prefixes:
        return LanguageSettings(_select_code(target_tag, prefixes))
    return LanguageSettings(f"translate English to {find_language(target_tag).name}: ")
