"""Calibration, which makes an intent's score estimate the probability that it is correct.

Two numbers are fitted on validation records: the temperature, and the logit of the "none" class. Validation
data rarely has out-of-scope records, so they are simulated: without the logit of its labelled intent, a
record looks like a query that is close to the model's domain and has no intent in it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..core.records import Record
from ..initialization.prototypes import compute_pooled_states

_TEMPERATURES = torch.logspace(-0.6, 0.6, 49)
_NONE_LOGITS = torch.linspace(-4, 12, 65)
# The simulated out-of-scope records weigh as much as this many real ones, up to this fraction of all.
# They matter most for small data, which covers little of the traffic that a model will get.
_OUT_OF_SCOPE_WEIGHT, _MAX_OUT_OF_SCOPE_FRACTION = 30, 0.3
# The standard deviations of Gaussian priors, which keep a fit on a few records close to no change.
_LOG_TEMPERATURE_PRIOR, _NONE_LOGIT_PRIOR = 0.5, 4.0


class Calibration(NamedTuple):
    temperature: float = 1.0
    none_logit: float = 0.0


def fit_calibration(logits: Tensor, labels: Tensor) -> Calibration:
    """Return the maximum a posteriori calibration of the top intent's score.

    Args:
        logits: (record_count, intent_count), for records that the model was not trained on.
        labels: (record_count,); the index of each record's intent, or -1 if it is out of scope.
    """
    is_correct, record_count = logits.argmax(1) == labels, len(labels)
    # Platt's target: n correct predictions are no evidence for a probability above (n + 1) / (n + 2).
    targets = is_correct * (is_correct.sum() + 1) / (is_correct.sum() + 2)
    out_of_scope_fraction = min(_MAX_OUT_OF_SCOPE_FRACTION, _OUT_OF_SCOPE_WEIGHT / record_count)
    weights = torch.full([record_count], 1 - out_of_scope_fraction)
    if logits.size(1) > 1:
        is_labelled_intent = torch.arange(logits.size(1)) == labels[:, None]
        logits = torch.cat([logits, logits.masked_fill(is_labelled_intent, -torch.inf)])
        targets, weights = torch.cat([targets, torch.zeros(record_count)]), torch.cat([weights, 1 - weights])
    losses = []
    for temperature in _TEMPERATURES:
        scaled = logits / temperature
        # (none_logit_count, record_count)
        normalizers = torch.logaddexp(scaled.logsumexp(1), _NONE_LOGITS[:, None] / temperature)
        scores = (scaled.amax(1) - normalizers).exp().clamp(1e-6, 1 - 1e-6)
        log_likelihood = (targets * scores.log() + (1 - targets) * (-scores).log1p()) @ weights
        prior = (temperature.log() / _LOG_TEMPERATURE_PRIOR) ** 2 + (_NONE_LOGITS / _NONE_LOGIT_PRIOR) ** 2
        losses.append(prior / 2 - log_likelihood)
    temperature_index, logit_index = divmod(int(torch.stack(losses).argmin()), len(_NONE_LOGITS))
    return Calibration(round(float(_TEMPERATURES[temperature_index]), 3), float(_NONE_LOGITS[logit_index]))


def compute_intent_logits(model: Any, tokenizer: Any, records: Sequence[Record]) -> tuple[Tensor, Tensor]:
    """Return the arguments of `fit_calibration` for `records`."""
    head, intent_ids = model.heads.intent, model.config.label2id
    states = compute_pooled_states(model, tokenizer, [record["text"] for record in records])
    with torch.no_grad():
        logits = head(states.to(head[-1].weight)).float().cpu()
    return logits, torch.tensor([intent_ids.get(record["intent"], -1) for record in records])


def apply_calibration(model: Any, calibration: Calibration) -> None:
    """Store `calibration` in the model. The "none" logit is always 0, so the intent logits shift instead."""
    model.config.temperature = calibration.temperature
    model.heads.intent[-1].bias.data -= calibration.none_logit
