"""IRER as an `evaluate` module."""

from hf_slu.metric_base import RecordMetric


class Irer(RecordMetric):
    """Interpretation error rate: the fraction of utterances with a wrong domain, intent or slot."""

    keys = ("irer", "icer", "dcer", "intent_accuracy", "exact_match")
