import pytest
import torch

from hf_slu.initialization.sampled_gradients import compute_keep_probabilities, enable_gradient_sampling


def make_encoder():
    return torch.nn.Sequential(torch.nn.Linear(4, 3))


def test_sampled_gradients_are_unbiased():
    torch.manual_seed(0)
    encoder, inputs = make_encoder(), torch.randn(5, 8, 4, requires_grad=True)
    output_gradient = torch.randn(5, 8, 3) * torch.rand(5, 8, 1)

    def compute_gradients():
        return torch.autograd.grad(
            encoder(inputs), [inputs, encoder[0].bias, encoder[0].weight], output_gradient
        )

    exact = compute_gradients()
    enable_gradient_sampling(encoder, 0.5)
    for samples, expected in zip(
        zip(*(compute_gradients() for _ in range(2000)), strict=True), exact, strict=True
    ):
        assert (samples[0] - expected).norm() > 0.1 * expected.norm()
        assert (torch.stack(samples).mean(0) - expected).norm() < 0.05 * expected.norm()


def test_fraction_1_gives_exact_gradients_in_bf16():
    torch.manual_seed(0)
    encoder, inputs = make_encoder(), torch.randn(5, 8, 4, requires_grad=True)
    output_gradient = torch.randn(5, 8, 3).bfloat16()

    def compute_gradients():
        with torch.autocast("cpu", torch.bfloat16):
            outputs = encoder(inputs)
        return torch.autograd.grad(outputs, [inputs, encoder[0].bias, encoder[0].weight], output_gradient)

    exact = compute_gradients()
    enable_gradient_sampling(encoder, 1)
    torch.testing.assert_close(compute_gradients(), exact, rtol=0.01, atol=0.01)


def test_nan_gradient_propagates():
    encoder = make_encoder()
    enable_gradient_sampling(encoder, 0.5)
    encoder(torch.ones(8, 4)).backward(torch.ones(8, 3).index_fill(0, torch.tensor([2]), torch.nan))
    assert encoder[0].weight.grad.isnan().all()


def test_output_supports_mutation():
    encoder = make_encoder()
    enable_gradient_sampling(encoder, 0.999)
    encoder(torch.ones(1, 1, 4)).transpose(0, 1).mul_(2).sum().backward()
    assert encoder[0].bias.grad.tolist() == pytest.approx([2, 2, 2], abs=0.01)


def test_keep_probabilities_are_1_for_large_and_0_for_zero_norms():
    probabilities = compute_keep_probabilities(torch.tensor([100.0, *[1.0] * 8, 0.0]), 0.5)
    assert probabilities.tolist() == pytest.approx([1, *[0.5] * 8, 0], abs=0.05)
    assert compute_keep_probabilities(torch.zeros(3), 0.5).tolist() == [0, 0, 0]
