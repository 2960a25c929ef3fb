"""The lexicon type and its file format."""

from pathlib import Path

from ...core.errors import InputError
from ..english import normalize_word

# Maps a lower-case source word to its translations, which are sampled uniformly.
Lexicon = dict[str, list[str]]


def read_lexicon(path: str | Path) -> Lexicon:
    """Read a bilingual lexicon.

    Args:
        path: A UTF-8 file with an English word and one translation on each line. The separator is a tab,
            or a space if the file has no tabs.

    Returns:
        A mapping from each lower-case English word to its translations.
    """
    content = Path(path).read_bytes()
    try:
        lines = content.decode("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        line_number = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line_number}: not UTF-8 text; save the file as UTF-8") from None
    lexicon: Lexicon = {}
    separator = "\t" if any("\t" in line.strip() for line in lines) else None
    for line_number, line in enumerate(lines, 1):
        if not line.strip() or line.startswith("#"):
            continue
        columns = [column.strip().strip('"') for column in line.strip().split(separator)]
        if len(columns) != 2 or not all(columns):
            raise InputError(
                f"{path}, line {line_number}: expected a word and its translation, separated by a "
                f"tab (or a space, if no entry has several words), but got {line.strip()!r}"
            )
        translations = lexicon.setdefault(normalize_word(columns[0]), [])
        if columns[1] not in translations:
            translations.append(columns[1])
    if not lexicon:
        raise InputError(f"{path}: the lexicon has no entries")
    is_reversed = [targets[0].isascii() and not source.isascii() for source, targets in lexicon.items()]
    if sum(is_reversed) > len(lexicon) / 2:
        raise InputError(f"{path}: the columns seem to be swapped: expected the English word first")
    return lexicon
