"""Publishing models, datasets and metrics on the Hub. New repositories are private by default."""

from .datasets import push_data, push_dataset
from .metrics import push_metric
from .models import push_model

__all__ = ["push_data", "push_dataset", "push_metric", "push_model"]
