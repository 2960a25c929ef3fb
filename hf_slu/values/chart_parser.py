# SPDX-License-Identifier: Apache-2.0
"""A bottom-up chart parser for context-free rules with semantic actions."""

from collections.abc import Callable, Iterable
from itertools import product
from typing import Any, NamedTuple

from .tokenization import Chart

# No expression is longer, which keeps parsing linear in the length of the text.
MAX_EXPRESSION_TOKENS = 24
# Repetitions such as "half a dozen half a dozen ..." have exponentially many readings. A token with more
# partial matches than this starts no expression.
MAX_MATCHES_PER_TOKEN = 200


class Rule(NamedTuple):
    """A production.

    Attributes:
        symbol: The symbol that the rule produces.
        pattern: Symbols separated by spaces. `a|b` matches either, and a trailing `?` makes one optional.
        action: Takes the values of the matched symbols that have one. Returns the value of `symbol`, or
            None to reject the match. The default passes a single value through.
        cost: Added to the costs of the matched symbols. Of two readings, the one with the lower cost wins.
    """

    symbol: str
    pattern: str
    action: Callable[..., Any] | None = None
    cost: int = 0


class TrieNode(NamedTuple):
    """The rules whose pattern ends here, and the continuations of the others."""

    children: dict[str, "TrieNode"]
    rules: list[Rule]


def compile_rules(rules: Iterable[Rule]) -> TrieNode:
    """Return a trie of the patterns of `rules`, so that common prefixes are matched once."""
    root = TrieNode({}, [])
    for rule in rules:
        choices = [item.replace("?", "|").split("|") for item in rule.pattern.split()]
        for symbols in product(*choices):
            node = root
            for symbol in filter(None, symbols):
                node = node.children.setdefault(symbol, TrieNode({}, []))
            node.rules.append(rule)
    return root


def fill_chart(chart: Chart, grammar: TrieNode) -> None:
    """Add to `chart` every edge that `grammar` derives.

    Tokens are visited from right to left, so all edges that can continue a match already exist.
    """
    first_nodes = grammar.children
    for start in range(len(chart) - 2, -1, -1):
        edges = chart[start]
        if not edges:
            continue
        max_end = start + MAX_EXPRESSION_TOKENS
        agenda: list[tuple[TrieNode, int, tuple[Any, ...], int]] = [
            (first_nodes[symbol], end, () if value is None else (value,), cost)
            for symbol, symbol_edges in edges.items()
            if symbol in first_nodes
            for end, value, cost in symbol_edges
        ]
        for match_count, ((children, rules), end, values, cost) in enumerate(agenda):
            if match_count == MAX_MATCHES_PER_TOKEN:
                edges.clear()
                break
            for symbol, _, action, rule_cost in rules:
                value = action(*values) if action else values[0]
                if value is None:
                    continue
                edge = (end, value, cost + rule_cost)
                symbol_edges = edges.setdefault(symbol, [])
                if edge not in symbol_edges:
                    symbol_edges.append(edge)
                    if symbol in first_nodes:
                        agenda.append((first_nodes[symbol], end, (value,), edge[2]))
            if children and end < max_end:
                for symbol, symbol_edges in chart[end].items():
                    if symbol in children:
                        for next_end, value, next_cost in symbol_edges:
                            next_values = values if value is None else (*values, value)
                            agenda.append((children[symbol], next_end, next_values, cost + next_cost))
