"""Translations of days, months and numbers from Unicode CLDR. Encoders confuse these with each other."""

from collections.abc import Mapping

from babel import Locale

from ...languages import Language, find_language
from ..numbers import format_number_as_words
from .reading import Lexicon

# Excludes "one", which is also a pronoun.
_NUMBERS = (*range(2, 20), *range(20, 100, 10))


def _list_calendar_names(language: Language, zipf: Mapping[str, float]) -> list[str]:
    """Return the weekdays, months and relative days, preferring the inflection that `zipf` contains."""
    locale = Locale.parse(language.word_list)
    forms = [
        [names[context]["wide"][index].lower() for context in ("stand-alone", "format")]
        for names in (locale.days, locale.months)
        for index in sorted(names["format"]["wide"])
    ]
    return [*(max(name_forms, key=zipf.__contains__) for name_forms in forms), *language.relative_days]


def build_cldr_lexicon(language: Language, zipf: Mapping[str, float]) -> Lexicon:
    """Return the entries for number words and calendar names. `zipf` is the frequency list of `language`."""
    pairs = [
        (format_number_as_words(value, "en"), format_number_as_words(value, language.word_list))
        for value in _NUMBERS
    ]
    sources = _list_calendar_names(find_language("en"), {})
    pairs += zip(sources, _list_calendar_names(language, zipf), strict=False)
    return {source: [target] for source, target in pairs if source and target}
