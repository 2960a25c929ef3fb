import itertools

import pytest
import torch
from torchcrf import CRF

from hf_slu.core.crf import BioCRF

TAG_COUNT = 5
LENGTHS = [4, 1, 3]


def is_valid_path(path):
    return all(
        tag == 0 or tag % 2 or previous in (tag, tag - 1) for previous, tag in itertools.pairwise((0, *path))
    )


@pytest.fixture(params=range(3))
def case(request):
    torch.manual_seed(request.param)
    crf = BioCRF(TAG_COUNT)
    for parameter in crf.parameters():
        torch.nn.init.normal_(parameter)
    return crf, 3 * torch.randn(len(LENGTHS), 4, TAG_COUNT), torch.arange(4) < torch.tensor(LENGTHS)[:, None]


@torch.no_grad()
def score_all_paths(crf, emissions):
    paths = [
        path for path in itertools.product(range(TAG_COUNT), repeat=len(emissions)) if is_valid_path(path)
    ]
    scores = [
        crf.start_transitions[path[0]]
        + sum(emissions[word, tag] for word, tag in enumerate(path))
        + sum(crf.transitions[step] for step in itertools.pairwise(path))
        + crf.end_transitions[path[-1]]
        for path in paths
    ]
    return paths, torch.stack(scores).log_softmax(0)


def test_crf_matches_brute_force(case):
    crf, emissions, mask = case
    decoded, marginals = crf.decode(emissions, mask), crf.compute_marginals(emissions, mask)
    likelihoods = crf(emissions, crf.decode_with_scores(emissions, mask)[0] * mask, mask, reduction="none")
    for row, length in enumerate(LENGTHS):
        paths, log_probabilities = score_all_paths(crf, emissions[row, :length])
        assert decoded[row] == list(paths[log_probabilities.argmax()])
        assert likelihoods[row].item() == pytest.approx(log_probabilities.max().item(), abs=1e-4)
        one_hot_paths = torch.nn.functional.one_hot(torch.tensor(paths), TAG_COUNT).float()
        expected = torch.einsum("p,pwt->wt", log_probabilities.exp(), one_hot_paths)
        torch.testing.assert_close(marginals[row, :length], expected, atol=1e-5, rtol=0)


def test_crf_matches_parent_class_with_same_constraints(case):
    crf, emissions, mask = case
    parent = CRF(TAG_COUNT, batch_first=True)
    parent.load_state_dict(dict(zip(parent.state_dict(), crf.get_constrained_scores(), strict=True)))
    tags = torch.tensor([[1, 2, 0, 3], [3, 0, 0, 0], [0, 3, 4, 0]])
    emissions.requires_grad_()
    row_weights = torch.tensor([1.0, 0.5, -2.0])
    actual, expected = (model(emissions, tags, mask, "none") @ row_weights for model in (crf, parent))
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(
        torch.autograd.grad(actual, [emissions, *crf.parameters()]),
        torch.autograd.grad(expected, [emissions, *parent.parameters()]),
    )
    assert crf.decode(emissions, mask) == parent.decode(emissions, mask)


@pytest.mark.parametrize(("tag_count", "scale"), [(1, 1.0), (TAG_COUNT, 1000.0)])
def test_gradients_are_finite_without_labels_and_for_extreme_emissions(tag_count, scale):
    torch.manual_seed(0)
    crf, emissions = BioCRF(tag_count), (scale * torch.randn(8, 30, tag_count)).requires_grad_()
    likelihood = crf(emissions, torch.zeros(8, 30, dtype=torch.long))
    gradients = torch.autograd.grad(likelihood, [emissions, *crf.parameters()])
    assert all(tensor.isfinite().all() for tensor in (likelihood, *gradients))


def test_decode_returns_valid_bio_for_extreme_inside_emissions():
    emissions = torch.zeros(1, 3, TAG_COUNT)
    emissions[:, :, 2] = 500
    crf, mask = BioCRF(TAG_COUNT), torch.ones(1, 3, dtype=torch.bool)
    assert crf.decode(emissions) == [[1, 2, 2]]
    assert crf.compute_marginals(emissions, mask).isfinite().all()


def test_crf_rejects_non_contiguous_mask_and_negative_tags():
    crf, emissions = BioCRF(TAG_COUNT), torch.zeros(1, 3, TAG_COUNT)
    with pytest.raises(ValueError, match="right-padded"):
        crf.decode(emissions, torch.tensor([[True, False, True]]))
    with pytest.raises(ValueError, match="negative"):
        crf(emissions, torch.tensor([[0, -100, 0]]))


@pytest.mark.parametrize("scale", [1, 10])
def test_decode_with_scores_matches_full_viterbi_search(scale):
    torch.manual_seed(0)
    crf, emissions = BioCRF(7), scale * torch.randn(2000, 5, 7)
    torch.nn.init.normal_(crf.transitions, std=2)
    mask = torch.arange(5) < torch.randint(1, 6, (2000, 1))
    tags, scores = crf.decode_with_scores(emissions, mask)
    expected = torch.tensor(list(itertools.chain(*crf.decode(emissions, mask))))
    assert tags[mask].equal(expected)
    marginals = crf.compute_marginals(emissions, mask)[mask]
    torch.testing.assert_close(scores[mask], marginals.gather(1, expected[:, None])[:, 0])
