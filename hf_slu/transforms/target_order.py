"""Random reordering of English towards another language's word order, with no parser."""

import random
from dataclasses import dataclass, field

import regex

from ..core.records import Record
from ..languages import Language
from . import english
from .segments import Block, Segment, from_blocks, get_block_label, get_block_text, to_blocks

# Verb-final languages have free word order. Varying it also prevents slots, which usually end an English
# utterance, from always starting the reordered one.
_OBJECT_FIRST_RATE = 0.35
_SHUFFLE_RATE = 0.25
_QUESTION_WORD_FIRST_RATE = 0.25
_MODIFIER_LAST_RATE = 0.7

_FINAL_PUNCTUATION = regex.compile(r"[.?!\s]+$")
_LEADS_TO_VERB = english.AUXILIARIES | english.NEGATIONS | {"to"}
_OPENERS = english.INTERJECTIONS | english.SUBJECTS | english.CONTRACTED_SUBJECTS | english.CONJUNCTIONS
_CLAUSE_STARTS = english.QUESTION_WORDS | {"if", "whether", "because", "but", "then"}
_FOLLOWS_VERB = english.DETERMINERS | english.OBJECTS | {"it"}
_SLOT = ""


@dataclass
class _Phrase:
    preposition: list[Block] = field(default_factory=list)
    words: list[Block] = field(default_factory=list)
    verb: list[Block] = field(default_factory=list)


@dataclass
class _Clause:
    opening: list[Block] = field(default_factory=list)
    question: list[Block] = field(default_factory=list)
    # Outermost first, as in "can ... play".
    verbs: list[list[Block]] = field(default_factory=list)
    phrases: list[_Phrase] = field(default_factory=list)


def _get_word(block: Block) -> str:
    return _SLOT if get_block_label(block) else english.normalize_word(get_block_text(block)).strip(",")


def _is_open_class(word: str) -> bool:
    return word.isalpha() and word not in english.FUNCTION_WORDS


def _parse_clauses(blocks: list[Block]) -> list[_Clause]:
    words = [*map(_get_word, blocks), ".", "."]
    clauses, index = [], 0
    while index < len(blocks):
        clause = _Clause()
        index = _parse_verbs(blocks, words, index, clause)
        index = _parse_phrases(blocks, words, index, clause)
        clauses.append(clause)
    return clauses


def _parse_verbs(blocks: list[Block], words: list[str], index: int, clause: _Clause) -> int:
    """Consume the words before the object: "could you please turn on", "what is", "i want to hear"."""
    expects_verb = True
    while index < len(blocks):
        word, block = words[index], blocks[index]
        if word in english.QUESTION_WORDS and not clause.verbs and not clause.question:
            clause.question.append(block)
            expects_verb = False
            # "how many alarms", "what time is it"
            while _is_open_class(words[index + 1]) and "'" not in word and len(clause.question) < 3:
                index += 1
                clause.question.append(blocks[index])
        elif word in _OPENERS or word in english.OBJECTS:
            clause.opening.append(block)
            expects_verb = expects_verb and not (clause.verbs and word == "there")
        elif word in _LEADS_TO_VERB and (word != "to" or (clause.verbs and _is_open_class(words[index + 1]))):
            clause.verbs.append([block])
            expects_verb = word not in english.COPULAS
        elif expects_verb and _is_open_class(word):
            clause.verbs.append([block])
            expects_verb = False
        elif word in english.VERB_PARTICLES and clause.verbs and not expects_verb:
            clause.verbs[-1].append(block)
        else:
            break
        index += 1
    return index


def _parse_phrases(blocks: list[Block], words: list[str], index: int, clause: _Clause) -> int:
    """Split the rest of the clause before each preposition, and before a slot that follows a noun."""
    phrase = _Phrase()
    clause.phrases.append(phrase)
    for position in range(index, len(blocks)):
        word, block, following = words[position], blocks[position], words[position + 1]
        and_verb = word == "and" and _is_open_class(following) and words[position + 2] in _FOLLOWS_VERB
        if word in _CLAUSE_STARTS or and_verb:
            return position
        if word in english.VERB_PARTICLES and clause.verbs and (word != "on" or following == "."):
            clause.verbs[-1].append(block)
            continue
        starts_phrase = word in english.PREPOSITIONS or (
            word == _SLOT and (_is_open_class(words[position - 1]) or _starts_with_preposition(block))
        )
        if starts_phrase and phrase.words:
            phrase = _Phrase()
            clause.phrases.append(phrase)
        if word in english.PREPOSITIONS:
            phrase.preposition.append(block)
        elif words[position - 1] == "to" and _is_open_class(word) and following != ".":
            phrase.verb.append(block)
        else:
            phrase.words.append(block)
    return len(blocks)


def _starts_with_preposition(block: Block) -> bool:
    words = block[0].text.lower().split()
    if len(block) > 1 or len(words) < 2:
        return False
    return words[0] in english.PREPOSITIONS and words[1] not in english.AUXILIARIES


def _reorder_within_slot(block: Block) -> Block:
    """Postpose a slot's prepositions: "for monday at six" becomes "monday for six at"."""
    if not _starts_with_preposition(block):
        return block
    words: list[str] = []
    pending: list[str] = []
    for word in block[0].text.split():
        if word.lower() in english.PREPOSITIONS:
            words += pending
            pending = [word]
        else:
            words.append(word)
    return (Segment(" ".join(words + pending), block[0].slot),)


class TargetOrder:
    """Reorders an English record towards a language's word order, chunking it by closed-class words.

    Args:
        language: The target language, from `hf_slu.languages.find_language`.
    """

    def __init__(self, language: Language) -> None:
        self.language = language

    def __call__(self, record: Record, rng: random.Random) -> Record:
        last_slot_end = record["slots"][-1]["end"] if record["slots"] else 0
        punctuation = _FINAL_PUNCTUATION.search(record["text"], last_slot_end)
        body: Record = {**record, "text": record["text"][: punctuation.start() if punctuation else None]}
        blocks = to_blocks(body)
        language = self.language
        if language.modifiers_last:
            _move_modifiers_last(blocks, rng)
        if language.verb_last or language.postpositions or language.phrases_first:
            blocks = [
                block for clause in _parse_clauses(blocks) for block in self._reorder_clause(clause, rng)
            ]
        result = from_blocks(body, blocks)
        return {**result, "text": result["text"] + punctuation[0]} if punctuation else result

    def _reorder_clause(self, clause: _Clause, rng: random.Random) -> list[Block]:
        language = self.language
        first, *others = [self._reorder_phrase(phrase) for phrase in clause.phrases]
        if not language.verb_last:
            verbs = [block for verb in clause.verbs for block in verb]
            before = others if language.phrases_first else []
            after = [] if language.phrases_first else others
            constituents = [clause.opening, *before, clause.question, verbs, first, *after]
        else:
            phrases = [*reversed(others), first] if language.phrases_first else [first, *others]
            sample = rng.random()
            if sample < _OBJECT_FIRST_RATE:
                phrases = [first, *others]
            elif sample < _OBJECT_FIRST_RATE + _SHUFFLE_RATE:
                rng.shuffle(phrases)
            phrases.insert(0 if rng.random() < _QUESTION_WORD_FIRST_RATE else len(phrases), clause.question)
            constituents = [clause.opening, *phrases, *(verb[::-1] for verb in reversed(clause.verbs))]
        return [block for constituent in constituents for block in constituent]

    def _reorder_phrase(self, phrase: _Phrase) -> list[Block]:
        words = phrase.words + phrase.verb if self.language.verb_last else phrase.verb + phrase.words
        if not self.language.postpositions:
            return phrase.preposition + words
        return [_reorder_within_slot(block) for block in words] + phrase.preposition


def _move_modifiers_last(blocks: list[Block], rng: random.Random) -> None:
    """Swap a slot with the noun that it precedes: "jazz music" becomes "music jazz"."""
    words = [*map(_get_word, blocks)]
    for index in range(1, len(blocks) - 1):
        if words[index] == _SLOT and _is_open_class(words[index + 1]) and rng.random() < _MODIFIER_LAST_RATE:
            blocks[index], blocks[index + 1] = blocks[index + 1], blocks[index]
