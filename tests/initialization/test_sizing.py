from types import SimpleNamespace

import pytest

from hf_slu.initialization import sizing


@pytest.fixture(autouse=True)
def linear_export_size(monkeypatch):
    """An export takes 100 kB, 30 bytes per token and 1 kB per hidden unit."""
    monkeypatch.setattr(sizing, "BiLSTMNNLU", lambda config: SimpleNamespace(config=config))
    monkeypatch.setattr(
        sizing,
        "compute_export_size",
        lambda model, tokenizer: 100_000 + 30 * len(tokenizer) + 1000 * model.config.hidden_size,
    )


@pytest.mark.parametrize(
    ("max_bytes", "provided", "expected_sizes"),
    [
        (1_000_000, {}, (19_428, 96, 256)),
        # The first vocabulary leaves room for 20 units, and the embedding size is 72.
        (500_000, {}, (9259, 72, 120)),
        (500_000, {"hidden_size": 20}, (12_592, 72, 20)),
        # No vocabulary leaves room for 36 units, so the widest LSTM is chosen.
        (130_000, {}, (433, 36, 16)),
    ],
)
def test_vocabulary_shrinks_before_lstm_is_narrower_than_embeddings(max_bytes, provided, expected_sizes):
    config = sizing.build_largest_model(max_bytes, {"intents": ["play"], **provided}, range)[0].config
    assert (config.vocab_size, config.embedding_size, config.hidden_size) == expected_sizes
