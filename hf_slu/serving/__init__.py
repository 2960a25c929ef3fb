"""Prediction for files, pipes and HTTP clients. Only `app` needs the `serve` extra."""

DEFAULT_MAX_BODY_SIZE = 1_000_000
DEFAULT_MAX_QUEUE_LENGTH = 1024
