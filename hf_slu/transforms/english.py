"""English closed word classes, and word tokenization."""

import regex

WORD = regex.compile(r"\w+(?:['’]\w+)*")


def _to_word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARTICLES = _to_word_set("a an the")
DETERMINERS = ARTICLES | _to_word_set(
    "my your his her its our their this that these those some any all every each another no"
)
PREPOSITIONS = _to_word_set(
    "about above across after against along among around at before behind below beside between by during "
    "for from in inside into near of on onto outside per regarding since through till to toward towards "
    "under until via with within without"
)
# Unlike "from", "to" or "before", these carry little meaning, so any particle may replace them.
LOOSE_PREPOSITIONS = _to_word_set("about at by for in of with")
VERB_PARTICLES = _to_word_set("up down off on out back away over")
SUBJECTS = _to_word_set("i you he she it we they there")
OBJECTS = _to_word_set("me us him them")
CONTRACTED_SUBJECTS = _to_word_set("i'm i'd i'll i've you're we're we'd we'll it's there's let's")
COPULAS = _to_word_set("am is are was were be been isn't aren't wasn't weren't")
AUXILIARIES = COPULAS | _to_word_set(
    "do does did have has had can could will would shall should may might must "
    "don't doesn't didn't haven't hasn't can't cannot couldn't won't wouldn't shouldn't"
)
NEGATIONS = _to_word_set("not never")
QUESTION_WORDS = _to_word_set(
    "what which who whom whose when where why how what's who's when's where's how's whats"
)
CONJUNCTIONS = _to_word_set("and or but then if whether because so while")
INTERJECTIONS = _to_word_set("please kindly hey hi hello ok okay just also")

FUNCTION_WORDS = frozenset().union(
    DETERMINERS,
    PREPOSITIONS,
    VERB_PARTICLES,
    SUBJECTS,
    OBJECTS,
    CONTRACTED_SUBJECTS,
    AUXILIARIES,
    NEGATIONS,
    QUESTION_WORDS,
    CONJUNCTIONS,
    INTERJECTIONS,
)


def normalize_word(word: str) -> str:
    """Return the key of `word` in word lists and lexicons."""
    return word.lower().replace("’", "'")
