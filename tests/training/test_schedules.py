import json

import pytest

import hf_slu
from hf_slu.training.defaults import get_noam_defaults


@pytest.mark.parametrize(
    ("options", "step_count", "expected"),
    [({}, 8100, (1000, 1.141e-4)), ({}, 300, (60, 5e-5)), ({"warmup_steps": 4000}, 300, (4000, 5.705e-5))],
)
def test_noam_warmup_fits_run_unless_provided(options, step_count, expected):
    defaults = get_noam_defaults({"noam_factor": 0.1, **options}, 768, step_count)
    assert (defaults["warmup_steps"], defaults["learning_rate"]) == pytest.approx(expected, rel=1e-3)


def test_train_stops_early_without_improvement(english, tiny_encoder, tmp_path):
    options = {
        "preset": "paper-mbert",
        "model_name_or_path": tiny_encoder,
        "head_size": 8,
        "learning_rate": 0,
    }
    hf_slu.train(english, tmp_path, **options, max_steps=50, save_steps=1, early_stopping_patience=2)
    states = [json.loads(path.read_text()) for path in tmp_path.glob("checkpoint-*/trainer_state.json")]
    assert max(state["global_step"] for state in states) == 3
