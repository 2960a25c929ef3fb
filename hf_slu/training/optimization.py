"""Parameter groups, the Muon optimizer and weight averaging."""

import re
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn
from transformers import TrainerCallback

from ..core.errors import InputError

_MUON_MOMENTUM = 0.9
_NEWTON_SCHULZ_ITERATIONS = 4
# Scales a Muon update to about the size of an AdamW update, so that both share one learning rate.
_MUON_UPDATE_SCALE = 0.2
_MAX_AVERAGED_STEPS = 60


def group_parameters(model: nn.Module, args: Any) -> list[dict[str, Any]]:
    """Return the optimizer's parameter groups, for `SluTrainingArguments` or stock `TrainingArguments`."""
    use_muon, groups = getattr(args, "muon", False), defaultdict(list)
    if use_muon and not hasattr(model, "lstm"):
        raise InputError("`muon` is for `architecture` bilstm")
    for name, weight in model.named_parameters():
        learning_rate, weight_decay = None, args.weight_decay if weight.dim() > 1 else 0.0
        if re.search(r"\bheads\.(.*\.)?(crf|tags_of_intent)\.", name):
            # These are tables of logits, which must change by whole units.
            learning_rate, weight_decay = getattr(args, "crf_learning_rate", None), 0.0
        elif re.search(r"\bheads\.", name):
            learning_rate = getattr(args, "head_learning_rate", None)
        if weight.requires_grad:
            is_muon = use_muon and name.startswith("lstm.") and weight.dim() == 2
            groups[learning_rate or args.learning_rate, weight_decay, is_muon].append(weight)
    return [
        {"params": weights, "lr": learning_rate, "weight_decay": weight_decay, "muon": is_muon}
        for (learning_rate, weight_decay, is_muon), weights in groups.items()
    ]


def orthogonalize_matrix(matrix: Tensor) -> Tensor:
    """Return `matrix` with its singular values moved close to 1, by Newton-Schulz iteration."""
    if matrix.size(0) > matrix.size(1):
        return orthogonalize_matrix(matrix.t()).t()
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(_NEWTON_SCHULZ_ITERATIONS):
        gram = matrix @ matrix.t()
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


class AdamWithMuon(torch.optim.AdamW):
    """AdamW, except that groups with `"muon": True` take Muon steps (Jordan et al., 2024).

    `torch.optim.Muon` computes in bf16, which is very slow on a CPU without native support.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"] if group.get("muon") else ():
                if weight.grad is None:
                    continue
                state = self.state[weight]
                if not state:
                    # AdamW expects a step count in any state that it loads.
                    state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
                momentum = state["momentum"].lerp_(weight.grad, 1 - _MUON_MOMENTUM)
                update = orthogonalize_matrix(weight.grad.lerp(momentum, _MUON_MOMENTUM))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update, alpha=group["lr"] * _MUON_UPDATE_SCALE * max(weight.shape) ** 0.5)
                # AdamW skips a parameter that has no gradient.
                weight.grad = None
        return super().step(closure)


class WeightAveragingCallback(TrainerCallback):
    """Ends training on the mean weights of its second half, which transfer better to other languages.

    The running mean is stored in the optimizer's state, so a resumed run continues it.
    """

    @torch.no_grad()
    def on_step_end(self, args: Any, state: Any, control: Any, optimizer: Any = None, **kwargs: Any) -> None:
        stride = state.max_steps // (2 * _MAX_AVERAGED_STEPS) + 1
        averaged_steps = range(state.max_steps, state.max_steps // 2, -stride)
        if state.global_step not in averaged_steps:
            return
        sample_count = len(averaged_steps) - averaged_steps.index(state.global_step)
        for weight, weight_state in optimizer.state.items():
            if "average" not in weight_state:
                weight_state["average"] = weight.detach().clone()
            weight_state["average"].lerp_(weight, 1 / sample_count)
            if state.global_step == state.max_steps:
                weight.copy_(weight_state["average"])
