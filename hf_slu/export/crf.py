"""CRF decoding as graph nodes. Sequences are time-major.

An extra last tag, the boundary, precedes and follows each row and labels its padding, so loops need no mask.
"""

import numpy as np

from ..core.crf import FORBIDDEN_SCORE, BioCRF
from .builder import FLOAT, INT64, GraphBuilder, Value
from .quantization import add_dequantized_weight, to_numpy

# Keeps the probabilities of a word from all being zero.
_MIN_TRANSITION_WEIGHT = 1e-20


def _add_transitions(graph: GraphBuilder, crf: BioCRF) -> Value:
    """Return the transition scores with the boundary tag and BIO's constraints, (from tag, to tag)."""
    start, end = to_numpy(crf.start_transitions), to_numpy(crf.end_transitions)
    scores = graph.Concat(add_dequantized_weight(graph, to_numpy(crf.transitions)), end[:, None], axis=1)
    scores = graph.Concat(scores, np.pad(start, (0, 1))[None], axis=0)
    tags = graph.Range(0, crf.num_tags + 1, 1)
    # Tags are numbered O, B-x, I-x, B-y, I-y..., and I-x can follow only B-x or I-x.
    is_inside = graph.And(tags > 0, graph.Equal(graph.Mod(tags, 2), 0))
    label_ids = (tags + 1) / 2
    is_same_label = graph.Equal(graph.Unsqueeze(label_ids, [1]), label_ids)
    return graph.Where(graph.And(is_inside, graph.Not(is_same_label)), FORBIDDEN_SCORE, scores)


def _add_marginals(graph: GraphBuilder, emissions: Value, mask: Value, transitions: Value) -> Value:
    """Return each tag's probability, by the forward-backward algorithm on normalized probabilities."""
    mask = graph.Cast(mask, to=FLOAT)
    likelihoods = graph.Concat(graph.Softmax(emissions) * mask, graph.Sub(1.0, mask), axis=2)
    # One loop runs both directions, along axis 1, because each iteration has a fixed cost.
    weights = graph.Unsqueeze(graph.Max(graph.Exp(transitions), _MIN_TRANSITION_WEIGHT), [0])
    weights = graph.Concat(weights, graph.Transpose(weights, perm=[0, 2, 1]), axis=0)
    reverse = [-1], [-(2**31)], [0], [-1]
    forward = graph.Unsqueeze(likelihoods, [1])
    both = graph.Concat(forward, graph.Slice(forward, *reverse), axis=1)
    boundary = graph.Pad([np.float32(1)], graph.Pad(graph.Shape(transitions, end=1) - 1, [0, 1]))

    def update_probabilities(previous: Value, likelihood: Value) -> tuple[Value, Value]:
        prior = previous @ weights
        return graph.LpNormalization(prior * likelihood, p=1), prior

    initial = graph.Expand(boundary, graph.Shape(both, start=1))
    body = graph.build_subgraph(update_probabilities, [(FLOAT, 3)] * 2, [(FLOAT, 3)] * 2)
    _, priors = graph.Scan(initial, both, body=body, num_scan_inputs=1, output_count=2)
    backward = graph.Slice(graph.Gather(priors, 1, axis=1), *reverse)
    return graph.LpNormalization(graph.Gather(priors, 0, axis=1) * likelihoods * backward, p=1)


def _add_viterbi(graph: GraphBuilder, emissions: Value, transitions: Value) -> Value:
    """Return the best tag sequences, (word_count, batch_size)."""

    def update_scores(scores: Value, emission: Value) -> tuple[Value, Value]:
        scores += emission
        return graph.ReduceMax(graph.Unsqueeze(scores, [2]) + transitions, [1], keepdims=0), scores

    # Recomputing the backpointer of one tag is much cheaper than storing an argmax for every tag.
    def find_previous_tag(next_tag: Value, scores: Value) -> tuple[Value, Value]:
        tag = graph.ArgMax(scores + graph.Gather(graph.Transpose(transitions), next_tag), axis=1, keepdims=0)
        return tag, graph.Identity(tag)

    initial = graph.Expand(graph.Gather(transitions, -1), graph.Shape(emissions, start=1))
    body = graph.build_subgraph(update_scores, [(FLOAT, 2)] * 2, [(FLOAT, 2)] * 2)
    _, scores = graph.Scan(initial, emissions, body=body, num_scan_inputs=1, output_count=2)
    return graph.Scan(
        graph.Expand(-1, graph.Shape(emissions, start=1, end=2)),
        scores,
        body=graph.build_subgraph(find_previous_tag, [(INT64, 1), (FLOAT, 2)], [(INT64, 1)] * 2),
        num_scan_inputs=1,
        scan_input_directions=[1],
        scan_output_directions=[1],
        output_count=2,
    )[1]


def add_crf_decoding(graph: GraphBuilder, crf: BioCRF, emissions: Value, mask: Value) -> tuple[Value, Value]:
    """Return the Viterbi tags and their marginal probabilities, each (word_count, batch_size)."""
    transitions = _add_transitions(graph, crf)
    mask = graph.Unsqueeze(mask, [2])
    marginals = _add_marginals(graph, emissions, mask, transitions)
    tags = graph.ArgMax(marginals, axis=2, keepdims=0)
    # The path of the most probable tags has a probability of at least 1 - sum(errors), and any other path at
    # most max(errors). Only the rows where that does not decide the best path need a search.
    errors = graph.Sub(1.0, graph.ReduceMax(marginals, [2], keepdims=0))
    is_ambiguous = graph.ReduceSum(errors, [0], keepdims=0) + graph.ReduceMax(errors, [0], keepdims=0) > 0.99
    rows = graph.NonZero(is_ambiguous)

    def search_rows() -> list[Value]:
        row_mask, scores = (graph.Compress(value, is_ambiguous, axis=1) for value in (mask, emissions))
        padding_scores = graph.Pad(graph.Expand(FORBIDDEN_SCORE, [crf.num_tags]), [0, 1])
        scores = graph.Where(row_mask, graph.Pad(scores, [0, 1], FORBIDDEN_SCORE, [2]), padding_scores)
        best = _add_viterbi(graph, scores, transitions)
        return [graph.ScatterElements(tags, graph.Expand(rows, graph.Shape(best)), best, axis=1)]

    tags = graph.If(
        graph.Size(rows) > 0,
        then_branch=graph.build_subgraph(search_rows, [], [(INT64, 2)]),
        else_branch=graph.build_subgraph(lambda: [graph.Identity(tags)], [], [(INT64, 2)]),
    )
    return tags, graph.Squeeze(graph.GatherElements(marginals, graph.Unsqueeze(tags, [2]), axis=2), [2])
