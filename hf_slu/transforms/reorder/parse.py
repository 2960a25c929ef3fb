"""Reorders English to verb-final order by rules over a dependency parse."""

import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from ...core.errors import InputError
from ...core.records import Record
from ..mapping import MapFunction
from ..segments import Block, get_block_text, permute_blocks, to_blocks

_MODEL_VARIABLE = "HF_SLU_SPACY_MODEL"
_DEFAULT_MODEL = "en_core_web_sm"

# The rank of a dependent among its siblings. Ties keep their English order.
_OPENING, _PHRASE, _BEFORE, _PARTICLE, _NEGATION, _HEAD, _AUXILIARY, _AFTER = range(8)
_RELATION_RANKS = {
    **dict.fromkeys(("intj", "mark", "nsubj", "nsubjpass", "csubj", "expl"), _OPENING),
    **dict.fromkeys(("prep", "agent", "dative", "npadvmod", "advcl", "relcl", "acl"), _PHRASE),
    "prt": _PARTICLE,
    "neg": _NEGATION,
    **dict.fromkeys(("aux", "auxpass"), _AUXILIARY),
}
_PERIPHERAL_RELATIONS = ("cc", "conj", "punct", "parataxis")
_HEAD_FINAL_TAGS = ("VERB", "AUX", "ADP")


class Token(NamedTuple):
    """A token of a dependency parse, with spaCy's English labels. A root's `head` is its index."""

    start: int
    part_of_speech: str
    relation: str
    head: int


def apply_reordering_rules(record: Record, tokens: Sequence[Token]) -> Record:
    """Return `record` in head-final order. `tokens` is the dependency parse of its text."""
    blocks = to_blocks(record)
    block_indices = _map_tokens_to_blocks(record["text"], blocks, tokens)
    # A block's shallowest token represents it in the tree, so no parse can split a slot.
    head_tokens: dict[int, Token] = {}
    for index in sorted(range(len(tokens)), key=lambda index: _compute_depth(tokens, index)):
        head_tokens.setdefault(block_indices[index], tokens[index])
    dependents: dict[int, list[int]] = defaultdict(list)
    roots: list[int] = []
    for block in range(len(blocks)):
        head = block_indices[head_tokens[block].head] if block in head_tokens else block
        (roots if head == block else dependents[head]).append(block)

    order: list[int] = []
    pending = [(root, True) for root in reversed(roots)]
    while pending:
        block, expand = pending.pop()
        if expand and block in dependents:
            siblings = _sort_dependents(block, dependents[block], head_tokens)
            pending += [(member, member != block) for member in reversed(siblings)]
        else:
            order.append(block)
    return permute_blocks(record, blocks, order)


def _map_tokens_to_blocks(text: str, blocks: Sequence[Block], tokens: Sequence[Token]) -> list[int]:
    starts, position = [], 0
    for block in map(get_block_text, blocks):
        starts.append(text.index(block, position))
        position = starts[-1] + len(block)
    return [max(bisect_right(starts, token.start) - 1, 0) for token in tokens]


def _compute_depth(tokens: Sequence[Token], index: int) -> int:
    depth = 0
    while tokens[index].head != index:
        index, depth = tokens[index].head, depth + 1
    return depth


def _sort_dependents(head: int, dependents: list[int], head_tokens: dict[int, Token]) -> list[int]:
    is_head_final = (
        head_tokens[head].part_of_speech in _HEAD_FINAL_TAGS or head_tokens[head].relation == "prep"
    )

    def get_sort_key(block: int) -> tuple[int, int]:
        relation = head_tokens[block].relation
        if block == head:
            return _HEAD, block
        if relation in _PERIPHERAL_RELATIONS:
            return _OPENING if block < head else _AFTER, block
        rank = _RELATION_RANKS.get(relation, _BEFORE if is_head_final or block < head else _AFTER)
        # "will be playing" becomes "playing be will".
        return rank, -block if rank == _AUXILIARY else block

    return sorted([head, *dependents], key=get_sort_key)


def load_parser() -> Any:
    """Return the spaCy pipeline that `HF_SLU_SPACY_MODEL` names, or the default one."""
    return _load_spacy_model(os.environ.get(_MODEL_VARIABLE) or _DEFAULT_MODEL)


@cache
def _load_spacy_model(model: str) -> Any:
    try:
        import spacy
    except ImportError:
        raise InputError("reordering by parse needs spaCy: pip install spacy (the `parse` extra)") from None
    try:
        parser = spacy.load(model, exclude=["ner", "lemmatizer"])
    except OSError:
        raise InputError(
            f"reordering by parse needs spaCy's English model, and {model!r} was not found: run "
            f"`python -m spacy download {_DEFAULT_MODEL}`, or set {_MODEL_VARIABLE} to the model's directory"
        ) from None
    if "parser" not in parser.pipe_names:
        raise InputError(f"the spaCy model {model!r} has no dependency parser")
    return parser


def _parse_and_reorder(records: Sequence[Record]) -> Iterator[Record]:
    parses = load_parser().pipe(record["text"] for record in records)
    for record, parse in zip(records, parses, strict=True):
        yield apply_reordering_rules(
            record, [Token(word.idx, word.pos_, word.dep_, word.head.i) for word in parse]
        )


reorder_by_parse = MapFunction(_parse_and_reorder)
