import pytest


@pytest.fixture
def train_options(english, tiny_settings, tmp_path):
    return {
        "train_data": english,
        "output_dir": tmp_path / "model",
        "max_steps": 3,
        **tiny_settings["bilstm"],
    }
