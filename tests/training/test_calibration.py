import pytest
import torch

from hf_slu.training.calibration import fit_calibration


def sample_logits(count, scale, generator):
    """Return logits that are `scale` times the calibrated ones, and labels."""
    labels = torch.randint(10, [count], generator=generator)
    evidence = 2.5 * torch.eye(10)[labels] + torch.randn(count, 10, generator=generator)
    return scale * 2.5 * evidence, labels


def compute_top_scores(logits, calibration):
    logits = torch.nn.functional.pad(logits, (0, 1), value=calibration.none_logit)
    return (logits / calibration.temperature).softmax(1)[:, :-1].amax(1)


@pytest.mark.parametrize(("count", "min_ratio"), [(30, 0.7), (1000, 0.95)])
@pytest.mark.parametrize("scale", [0.4, 3])
def test_mean_score_tracks_accuracy_at_every_size(count, min_ratio, scale):
    generator = torch.Generator().manual_seed(0)
    calibration = fit_calibration(*sample_logits(count, scale, generator))
    logits, labels = sample_logits(5000, scale, generator)
    accuracy = (logits.argmax(1) == labels).float().mean().item()
    # On small data, up to 30% of the probability is reserved for out-of-scope utterances.
    assert min_ratio < compute_top_scores(logits, calibration).mean().item() / accuracy < 1.05


def test_validation_without_errors_still_lowers_out_of_scope_scores():
    labels = torch.arange(30) % 3
    logits = torch.tensor([9.0, 4, 0])[(torch.arange(3) - labels[:, None]) % 3]
    in_scope, out_of_scope = compute_top_scores(
        torch.tensor([[9.0, 4, 0], [4, 0, 0]]), fit_calibration(logits, labels)
    )
    assert in_scope > 0.85 and out_of_scope < 0.5
