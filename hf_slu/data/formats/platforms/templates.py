"""Turning utterance templates into records, with a seeded and bounded sample of slot values."""

import random
import re
import string
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from ....core.records import check_text
from ...data_file import DroppedFieldReport
from ...entities import SLOT_TYPES
from ...schema.spans import join_chunks

SAMPLES_PER_TEMPLATE = 5
_SAMPLE_ID = re.compile(r"template-([0-9a-f]{8})-\d+")
# Model-written values for system entities, by language and slot type. Other languages get digits.
_TYPED_VALUES = {
    "en": {
        "number": "two|three|five|eight|twelve|twenty|forty five|one hundred|1|4|10|250",
        "ordinal": "first|second|third|fourth|fifth|tenth|twenty first|1st|2nd|3rd",
        "duration": "five minutes|ten seconds|an hour|half an hour|two days|three weeks|20 minutes",
        "date": "today|tomorrow|monday|next friday|this saturday|march third|the tenth of june",
        "time": "noon|seven thirty|six am|nine pm|five o'clock|half past eight|10:15",
    },
    "hi": {
        "number": "दो|तीन|पांच|आठ|बारह|बीस|पैंतालीस|एक सौ|1|4|10|250",
        "ordinal": "पहला|दूसरा|तीसरा|चौथा|पांचवां|दसवां|पहली|दूसरी|तीसरी",
        "duration": "पांच मिनट|दस सेकंड|एक घंटा|आधा घंटा|दो दिन|तीन हफ्ते|20 मिनट",
        "date": "आज|कल|परसों|सोमवार|अगले शुक्रवार|तीन मार्च|दस जून",
        "time": "सात बजे|साढ़े आठ बजे|सुबह छह बजे|रात नौ बजे|सवा पांच बजे|10:15",
    },
    "": {
        "number": "1|2|3|4|8|10|12|45|250",
        "ordinal": "1|2|3|4|5|10",
        "time": "6:00|7:30|10:15|12:00|18:45|21:00",
    },
}

# System entities that are digit sequences. They have no slot type, since a number loses leading zeros.
_DIGIT_COUNTS = {"AMAZON.FOUR_DIGIT_NUMBER": 4, "AMAZON.PhoneNumber": 10, "@sys.phone-number": 10}


class Placeholder(NamedTuple):
    label: str | None
    entity: str


# A placeholder, or literal text with its label.
TemplateItem = Placeholder | tuple[str, str | None]


@cache
def _load_common_words(language: str) -> list[str]:
    import wordfreq

    # The most frequent words are skipped, since templates consist of them.
    words = wordfreq.top_n_list(language if language in wordfreq.available_languages() else "en", 10_000)
    return [word for word in words[500:] if word[0].isalpha()]


class TemplateFiller:
    """Fills placeholders for utterances in `locale`. `values` maps each entity to its surface forms."""

    def __init__(
        self, locale: str | None, values: Mapping[str, Iterable[str]], report: DroppedFieldReport
    ) -> None:
        self._language, self._report = (locale or "en").partition("-")[0].lower(), report
        self._listed_values = values
        self._values: dict[str, list[str]] = {}

    def _sample_value(self, entity: str, rng: random.Random) -> str:
        if entity in _DIGIT_COUNTS:
            return "".join(rng.choices(string.digits, k=_DIGIT_COUNTS[entity]))
        if entity not in self._values:
            table, slot_type = (
                _TYPED_VALUES.get(self._language, _TYPED_VALUES[""]),
                SLOT_TYPES.get(entity, ""),
            )
            keys = ("date", "time") if slot_type == "datetime" else (slot_type,)
            typed_values = [value for key in keys if key in table for value in table[key].split("|")]
            self._values[entity] = [*self._listed_values.get(entity, ()), *typed_values]
        if self._values[entity]:
            return rng.choice(self._values[entity])
        self._report.add_repair(f"slots filled with random words, as {entity} lists no values")
        self._report.entities.uses_wordfreq = True
        return " ".join(rng.choices(_load_common_words(self._language), k=rng.randint(1, 3)))

    def fill_template(
        self, text: str, pattern: re.Pattern[str], parse_match: Callable[[re.Match[str]], TemplateItem]
    ) -> Iterator[dict[str, Any]]:
        """Yield the distinct samples of the template `text`, whose slots match `pattern`."""
        template: list[TemplateItem] = []
        position = 0
        for match in pattern.finditer(check_text(text)):
            template += (text[position : match.start()], None), parse_match(match)
            position = match.end()
        template.append((text[position:], None))
        has_placeholders = any(isinstance(item, Placeholder) for item in template)
        self._report.add_repair(f"templates filled up to {SAMPLES_PER_TEMPLATE} times each", has_placeholders)
        rng, samples, checksum = random.Random(text), {}, zlib.crc32(text.encode())
        for _ in range(SAMPLES_PER_TEMPLATE if has_placeholders else 1):
            text, slots = join_chunks(
                (self._sample_value(item.entity, rng), item.label) if isinstance(item, Placeholder) else item
                for item in template
            )
            samples[text] = slots
        for number, (text, slots) in enumerate(samples.items(), 1):
            record_id = f"template-{checksum:08x}-{number}" if has_placeholders else None
            yield {"id": record_id, "text": text, "slots": slots}


def group_by_template(text_hashes: Sequence[int], record_ids: Iterable[str | None]) -> list[int]:
    """Return `text_hashes` with one hash for all samples of a template, so that no split separates them.

    Args:
        text_hashes: The hash of each record's text. Records with equal hashes keep equal ones.
        record_ids: The `id` of each record.
    """
    parents: dict[int, int] = {}
    first_hashes: dict[str, int] = {}

    def find_root(text_hash: int) -> int:
        while (parent := parents.get(text_hash, text_hash)) != text_hash:
            text_hash = parent
        return text_hash

    for text_hash, record_id in zip(text_hashes, record_ids, strict=True):
        if match := _SAMPLE_ID.fullmatch(record_id or ""):
            parents[find_root(text_hash)] = find_root(first_hashes.setdefault(match[1], text_hash))
    return list(map(find_root, text_hashes) if parents else text_hashes)
