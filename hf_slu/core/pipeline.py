# SPDX-License-Identifier: Apache-2.0
"""`pipeline("slu")`."""

from collections.abc import Iterator, Mapping
from typing import Any

from transformers import Pipeline

from .errors import InputError
from .predictor import Predictor

# `pipeline()` passes these on to the constructor, although they concern loading.
_LOADING_OPTIONS = ("local_files_only", "device_map", "cache_dir")


class SluPipeline(Pipeline):
    """Predicts domains, intents and slots: `pipeline("slu", model="out/hi")("play jazz")`.

    A text or record returns a prediction, a list returns a list, and an iterator returns an iterator.
    Keyword arguments, of the constructor or of a call, are the options of `Predictor.predict`, which include
    `batch_size`, `truncation` and `max_length`. `padding` is accepted and has no effect.
    """

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_feature_extractor = _load_video_processor = False

    def __init__(self, model: Any, *args: Any, **kwargs: Any) -> None:
        # No isinstance check: remote code has a separate copy of the class.
        if not hasattr(model, "create_predictor") and not hasattr(model, "predictor"):
            raise InputError(f"{model.name_or_path} is a {type(model).__name__}, not a trained hf-slu model")
        super().__init__(model, *args, **kwargs)
        if self._batch_size is not None:
            self._postprocess_params["batch_size"] = self._batch_size
        if hasattr(model, "create_predictor"):
            self.predictor = model.create_predictor(self.tokenizer)
        else:
            # The code stored in formats 1 and 2 has a predictor without the current options. Use its backend.
            backend, config = model.predictor(self.tokenizer).backend, model.config.to_dict()
            self.predictor = Predictor(
                self.tokenizer.backend_tokenizer, config, backend, supports_tag_bias=False
            )

    def __call__(self, inputs: Any, *, num_workers: int | None = None, **options: Any) -> Any:
        # `num_workers` has no effect: the predictor tokenizes in this process, and batches by length.
        options = self._postprocess_params | options
        options.pop("padding", None)
        if isinstance(inputs, str | Mapping):
            return self.predictor.predict([inputs], **options)[0]
        if isinstance(inputs, Iterator):
            return self.predictor.stream(inputs, **options)
        return self.predictor.predict(inputs, **options)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict, dict, dict]:
        return {}, {}, {name: value for name, value in options.items() if name not in _LOADING_OPTIONS}

    def preprocess(self, utterance: Any) -> Any:
        return utterance

    def _forward(self, utterance: Any) -> Any:
        return utterance

    def postprocess(self, utterance: Any, **options: Any) -> Any:
        return self(utterance, **options)

    def save_pretrained(self, save_directory: Any, **kwargs: Any) -> None:
        """Save the model, which saves this class's code too, and the tokenizer."""
        self.tokenizer.save_pretrained(save_directory)
        self.model.save_pretrained(save_directory, **kwargs)

    def push_to_hub(self, repo_id: str, **kwargs: Any) -> Any:
        """Push the model and this pipeline's tokenizer. The arguments are those of the model's method."""
        return self.model.push_to_hub(repo_id, tokenizer=self.tokenizer, **kwargs)
