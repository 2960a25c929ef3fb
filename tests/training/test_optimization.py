from types import SimpleNamespace

import pytest
import torch

from hf_slu.training.optimization import AdamWithMuon, WeightAveragingCallback, orthogonalize_matrix


@pytest.mark.parametrize("shape", [(40, 10), (10, 40)])
def test_orthogonalize_matrix_keeps_singular_vectors(shape):
    torch.manual_seed(0)
    matrix = 50 * torch.randn(shape)
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    lengths = left.T @ orthogonalize_matrix(matrix) @ right.T
    torch.testing.assert_close(lengths, lengths.diag().diag(), atol=1e-3, rtol=0)
    assert 0.6 < lengths.diag().min() <= lengths.diag().max() < 1.3


def test_muon_and_adamw_update_only_their_groups():
    matrix, vector = torch.nn.Parameter(torch.zeros(4, 4)), torch.nn.Parameter(torch.zeros(4))
    optimizer = AdamWithMuon([{"params": [matrix], "muon": True}, {"params": [vector]}], lr=1.0)
    matrix.grad, vector.grad = torch.eye(4) + 1, torch.ones(4)
    expected = -0.4 * orthogonalize_matrix(matrix.grad)
    optimizer.step()
    torch.testing.assert_close((matrix.data, vector.data), (expected, -torch.ones(4)))


@pytest.mark.parametrize(("steps", "mean"), [(1, 1), (4, 3.5), (9, 7), (1000, 752.5)])
def test_weight_average_covers_second_half_across_resumes(steps, mean):
    weight = torch.nn.Parameter(torch.zeros(1))
    optimizer = torch.optim.AdamW([weight], lr=0)
    for step in range(1, steps + 1):
        weight.data.fill_(step)
        weight.grad = torch.ones(1)
        optimizer.step()
        WeightAveragingCallback().on_step_end(
            None, SimpleNamespace(global_step=step, max_steps=steps), None, optimizer
        )
        stored, optimizer = optimizer.state_dict(), torch.optim.AdamW([weight], lr=0)
        optimizer.load_state_dict(stored)
    assert weight.item() == pytest.approx(mean, rel=1e-4)
