# SPDX-License-Identifier: Apache-2.0
"""A linear-chain CRF over BIO tags that decodes only valid sequences, with marginal probabilities."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torchcrf import CRF

# Finite, because -inf gives NaN gradients.
FORBIDDEN_SCORE = -1e4
# Keeps logarithms finite and products normal; subnormal numbers are slow on some CPUs.
_MIN_WEIGHT = 1e-20


class TransitionScores(NamedTuple):
    start: Tensor  # (tag_count,)
    end: Tensor  # (tag_count,)
    transitions: Tensor  # (tag_count, tag_count)


def _add_boundary_tag(emissions: Tensor, mask: Tensor) -> Tensor:
    """Return `emissions` with a last tag, the boundary. Padding is forced to it, so loops need no mask."""
    # emissions: (word_count, batch_size, tag_count); mask: (word_count, batch_size, 1)
    padding = functional.pad(emissions.new_full(emissions.shape[2:], FORBIDDEN_SCORE), (0, 1))
    return torch.where(mask, functional.pad(emissions, (0, 1), value=FORBIDDEN_SCORE), padding)


def _compute_weights(start: Tensor, end: Tensor, transitions: Tensor) -> Tensor:
    """Return the exponentials of `transitions`, with a last row and a last column for the boundary tag."""
    from_tags = torch.cat([transitions, end.unsqueeze(1)], 1)
    return torch.cat([from_tags, functional.pad(start, (0, 1)).unsqueeze(0)]).exp() + _MIN_WEIGHT


def _compute_marginals(emissions: Tensor, mask: Tensor, scores: TransitionScores) -> Tensor:
    """Return tag probabilities, (word_count, batch_size, tag_count + 1); the last is the boundary tag's."""
    emissions, weights = _add_boundary_tag(emissions, mask), _compute_weights(*scores)
    # Both directions share one loop, because an iteration's overhead exceeds its arithmetic.
    bidirectional = torch.stack([emissions, emissions.flip(0)], 1)
    weights = torch.stack([weights, weights.t()])
    history = [weights[:, -1:].log().expand_as(bidirectional[0])]
    for emission in bidirectional[:-1]:
        history.append(torch.matmul((history[-1] + emission).softmax(-1), weights).log())
    messages = torch.stack(history)
    return (messages[:, 0] + emissions + messages[:, 1].flip(0)).softmax(2)


class _LogPartition(torch.autograd.Function):
    """The log partition function, with half the arithmetic of a dense matrix, since I-x has two predecessors.

    The tags are in the order: every I-x, every B-x, O, the boundary. Autograd would compute a gradient of the
    weights at every word, where `backward` needs one product for all words.
    """

    @staticmethod
    def forward(ctx: Any, emissions: Tensor, entry_weights: Tensor, inside_weights: Tensor) -> Tensor:
        # emissions: (word_count, batch_size, tag_count + 1), which ends with padding.
        # entry_weights: (tag_count + 1, label_count + 2), from every tag to B-x, O and the boundary.
        # inside_weights: (2, label_count), from I-x and from B-x to I-x.
        previous = torch.zeros_like(emissions[0])
        previous[:, -1] = 1
        history = []
        for emission in emissions:
            inside = (previous[:, :-2].unflatten(1, inside_weights.shape) * inside_weights).sum(1)
            prior = torch.cat([inside + _MIN_WEIGHT, previous @ entry_weights], 1)
            scores = prior.log() + emission
            history.append((previous, prior, scores))
            previous = scores.softmax(1)
        filtered, priors, scores = map(torch.stack, zip(*history, strict=True))
        ctx.save_for_backward(filtered, priors, previous, entry_weights, inside_weights)
        return scores.logsumexp(2).sum(0)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        filtered, priors, last, entry_weights, inside_weights = ctx.saved_tensors
        label_count = inside_weights.size(1)
        # The gradient of the emissions is the marginals, which follow from those of the next word.
        history = [last]
        for index in range(len(priors) - 1, 0, -1):
            ratios = history[-1] / priors[index]
            messages = ratios[:, label_count:] @ entry_weights.t()
            messages[:, :-2] += (ratios[:, None, :label_count] * inside_weights).flatten(1)
            history.append(filtered[index] * messages)
        marginals = torch.stack(history[::-1])
        ratios, gradient = (marginals / priors).flatten(0, 1), gradient.unsqueeze(1)
        weighted = (filtered * gradient).flatten(0, 1)
        return (
            marginals * gradient,
            weighted.t() @ ratios[:, label_count:],
            (weighted[:, :-2].unflatten(1, inside_weights.shape) * ratios[:, None, :label_count]).sum(0),
        )


def _run_viterbi(emissions: Tensor, mask: Tensor, start: Tensor, end: Tensor, transitions: Tensor) -> Tensor:
    """Return the best tags, (word_count, batch_size). Padding repeats a sequence's last tag."""
    scores = start + emissions[0]
    history = [scores]
    for index in range(1, emissions.size(0)):
        best_scores = (scores.unsqueeze(2) + transitions).amax(1)
        scores = torch.where(mask[index], best_scores + emissions[index], scores)
        history.append(scores)
    # Recomputing one backpointer per step is much cheaper than an argmax for every tag in the loop above.
    incoming = transitions.t()
    tag = (scores + end).argmax(1)
    path = [tag]
    for index in range(emissions.size(0) - 1, 0, -1):
        tag = torch.where(mask[index].squeeze(1), (history[index - 1] + incoming[tag]).argmax(1), tag)
        path.append(tag)
    return torch.stack(path).flip(0)


def _find_best_tags(
    marginals: Tensor, emissions: Tensor, mask: Tensor, start: Tensor, end: Tensor, transitions: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the Viterbi tags and their marginals, running the search only on ambiguous sequences."""
    probabilities, tags = marginals.max(2)
    # The path of per-word argmax tags has a probability of at least 1 - sum(errors), and any other path
    # at most max(errors).
    errors = 1.0 - probabilities
    is_ambiguous = errors.sum(0) + errors.amax(0) > 0.99
    if bool(is_ambiguous.any()):
        rows = is_ambiguous.nonzero().squeeze(1)
        paths = _run_viterbi(
            emissions.index_select(1, rows), mask.index_select(1, rows), start, end, transitions
        )
        tags = tags.scatter(1, rows.expand_as(paths), paths)
        probabilities = marginals.gather(2, tags.unsqueeze(2)).squeeze(2)
    return tags, probabilities


def is_inside_tag(tag: Tensor) -> Tensor:
    """Return a mask of the tag ids that are I-x."""
    return (tag > 0) & (tag % 2 == 0)


def _is_forbidden(previous: Tensor, tag: Tensor) -> Tensor:
    """Return a mask of the transitions from `previous` to `tag` that BIO forbids."""
    return is_inside_tag(tag) & (previous != tag) & (previous != tag - 1)


class BioCRF(CRF):
    """pytorch-crf's CRF, batch first, for tags numbered O, B-x, I-x, B-y, I-y and so on.

    I-x can follow only B-x or I-x, in both the loss and decoding. Masks must be right-padded.

    Args:
        num_tags: 1 + 2 * the number of slot labels.
    """

    def __init__(self, num_tags: int) -> None:
        super().__init__(num_tags, batch_first=True)

    def reset_parameters(self) -> None:
        for parameter in self.parameters():
            torch.nn.init.zeros_(parameter)

    def get_constrained_scores(self) -> TransitionScores:
        """Return the start, end and transition scores, with the transitions that BIO forbids masked."""
        tag = torch.arange(self.num_tags, device=self.transitions.device)
        return TransitionScores(
            self.start_transitions.float().masked_fill(is_inside_tag(tag), FORBIDDEN_SCORE),
            self.end_transitions.float(),
            self.transitions.float().masked_fill(_is_forbidden(tag[:, None], tag), FORBIDDEN_SCORE),
        )

    def _validate(self, emissions: Tensor, tags: Tensor | None = None, mask: Tensor | None = None) -> None:
        super()._validate(emissions, tags, mask)
        if mask is not None and (mask[:, 1:].bool() & ~mask[:, :-1].bool()).any():
            raise ValueError("`mask` must be right-padded, but has a 0 before a 1")
        if tags is not None and (tags < 0).any():
            raise ValueError(f"`tags` must not be negative, got {int(tags.min())}")

    def _compute_score(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        # The parent class passes time-major tensors to this method and the next two.
        last_tags = tags.gather(0, mask.sum(0, keepdim=True) - 1)[0]
        emission_scores = emissions.gather(2, tags.unsqueeze(2)).squeeze(2)
        # index_select accumulates its gradient deterministically; advanced indexing does not.
        steps = self.transitions.flatten().index_select(0, (tags[:-1] * self.num_tags + tags[1:]).flatten())
        steps = (
            steps.float().view_as(tags[1:]).masked_fill(_is_forbidden(tags[:-1], tags[1:]), FORBIDDEN_SCORE)
        )
        return (
            self.start_transitions.float()[tags[0]].masked_fill(is_inside_tag(tags[0]), FORBIDDEN_SCORE)
            + (emission_scores * mask).sum(0)
            + (steps * mask[1:]).sum(0)
            + self.end_transitions.float()[last_tags]
        )

    def _compute_normalizer(self, emissions: Tensor, mask: Tensor) -> Tensor:
        # One extra padding position ends every sequence on the boundary tag.
        emissions = functional.pad(emissions, (0, 0, 0, 0, 0, 1))
        mask = functional.pad(mask.bool(), (0, 0, 0, 1)).unsqueeze(2)
        tags = torch.arange(self.num_tags + 1, device=emissions.device)
        order = torch.cat([tags[2:-1:2], tags[1:-1:2], tags[:1], tags[-1:]])
        entry_tags, transitions = order[self.num_tags // 2 : -1], self.transitions.float()
        entry_weights = _compute_weights(
            self.start_transitions.float().index_select(0, entry_tags),
            self.end_transitions.float(),
            transitions.index_select(1, entry_tags),
        )
        inside_scores = torch.stack([transitions.diagonal()[2::2], transitions.diagonal(1)[1::2]])
        return _LogPartition.apply(
            _add_boundary_tag(emissions, mask).index_select(2, order),
            entry_weights.index_select(0, order),
            inside_scores.exp(),
        )

    def _viterbi_decode(self, emissions: Tensor, mask: Tensor) -> list[list[int]]:
        tags = _run_viterbi(emissions, mask.bool().unsqueeze(2), *self.get_constrained_scores())
        return [row[:length] for row, length in zip(tags.t().tolist(), mask.sum(0).tolist(), strict=True)]

    def compute_log_likelihood(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """Return `forward(..., reduction="none")` without its validation, which would wait for a GPU."""
        emissions, tags, mask = emissions.transpose(0, 1), tags.t(), mask.t()
        return self._compute_score(emissions, tags, mask) - self._compute_normalizer(emissions, mask)

    def compute_marginals(self, emissions: Tensor, mask: Tensor) -> Tensor:
        """Compute the marginal probability of each tag at each word.

        Args:
            emissions: (batch_size, word_count, tag_count).
            mask: (batch_size, word_count), boolean; False marks padding.

        Returns:
            Probabilities with the shape of `emissions`.
        """
        scores = self.get_constrained_scores()
        marginals = _compute_marginals(emissions.transpose(0, 1), mask.t().unsqueeze(2), scores)
        return marginals[:, :, :-1].transpose(0, 1)

    def decode_with_scores(self, emissions: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Decode the best tag sequences. The arguments are those of `compute_marginals`.

        Returns:
            The tags and their marginal probabilities, each (batch_size, word_count) and undefined at padding.
        """
        emissions, mask = emissions.transpose(0, 1), mask.t().unsqueeze(2)
        scores = self.get_constrained_scores()
        marginals = _compute_marginals(emissions, mask, scores)
        tags, probabilities = _find_best_tags(marginals, emissions, mask, *scores)
        return tags.t(), probabilities.t()
