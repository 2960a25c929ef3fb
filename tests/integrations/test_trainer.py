import inspect

from transformers import Trainer

from hf_slu.integrations.trainer import BaseTrainer


def test_overridden_private_methods_exist_in_transformers():
    overridden = [
        "_determine_best_metric",
        "_get_train_sampler",
        "_issue_warnings_after_load",
        "_save_checkpoint",
    ]
    private_names = {name for name in vars(BaseTrainer) if name.startswith("_") and not name.endswith("__")}
    assert private_names == {*overridden, "_get_trainable_weights"}
    assert all(callable(getattr(Trainer, name)) for name in overridden)
    assert "_internal_call" in inspect.signature(Trainer.save_model).parameters
