"""A cheaper backward pass for the CPU, where matrix products dominate training time.

Most tokens have tiny gradients. Sampling tokens in proportion to their gradient norm, and dividing by the
sampling probability, gives an unbiased estimate of the gradients for a fraction of the work.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


def compute_keep_probabilities(norms: Tensor, fraction: float) -> Tensor:
    """Return probabilities that are proportional to `norms`, capped at 1, with a mean near `fraction`."""
    expected_count = fraction * len(norms)
    probabilities = norms / norms.max().clamp(min=1e-30)
    for _ in range(4):
        probabilities = (probabilities * expected_count / probabilities.sum().clamp(min=1e-30)).clamp(max=1)
    return probabilities


class _SampledLinearFunction(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None, fraction: float) -> Tensor:
        if torch.is_autocast_enabled("cpu"):
            # Autocast's backward pass casts each weight gradient while it is transposed, which is slow.
            inputs, weight = (tensor.to(torch.get_autocast_dtype("cpu")) for tensor in (inputs, weight))
        context.save_for_backward(inputs, weight)
        context.fraction = fraction
        return functional.linear(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = context.saved_tensors
        needs_input, _, needs_bias, _ = context.needs_input_grad
        norms, fraction = torch.linalg.vector_norm(gradient.float(), dim=1), context.fraction
        probabilities = (
            compute_keep_probabilities(norms, fraction) if fraction < 1 else torch.ones_like(norms)
        )
        # A NaN probability keeps its row, so that divergence is detected.
        rows = (~(torch.rand_like(probabilities) >= probabilities)).nonzero().squeeze(1)
        scaled = gradient.index_select(0, rows).div_(probabilities[rows, None].to(gradient.dtype))
        input_gradient = (
            torch.zeros_like(inputs).index_copy_(0, rows, scaled @ weight) if needs_input else None
        )
        weight_gradient = scaled.t() @ inputs.index_select(0, rows)
        return input_gradient, weight_gradient, scaled.sum(0) if needs_bias else None, None


class SampledLinear(nn.Linear):
    """A layer with the parameters of `layer`, whose backward pass on a CPU uses `fraction` of the tokens."""

    def __init__(self, layer: nn.Linear, fraction: float) -> None:
        super().__init__(layer.in_features, layer.out_features, device="meta")
        self.weight, self.bias, self.fraction = layer.weight, layer.bias, fraction

    def forward(self, inputs: Tensor) -> Tensor:
        # On a GPU, sampling would cost more than it saves, so the gradients are exact.
        if self.training and inputs.is_cpu and (self.fraction < 1 or torch.is_autocast_enabled("cpu")):
            rows = _SampledLinearFunction.apply(inputs.flatten(0, -2), self.weight, self.bias, self.fraction)
            return rows.unflatten(0, inputs.shape[:-1])
        return super().forward(inputs)


def enable_gradient_sampling(encoder: nn.Module, fraction: float) -> None:
    """Replace each trainable linear layer of `encoder` with a `SampledLinear`."""
    for name, module in list(encoder.named_modules()):
        if type(module) is nn.Linear and module.weight.requires_grad:
            encoder.set_submodule(name, SampledLinear(module, fraction))
