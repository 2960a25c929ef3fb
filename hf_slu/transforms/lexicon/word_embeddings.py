"""A multilingual encoder's embeddings of single words or tokens, cached on disk."""

import logging
from collections.abc import Callable, Sequence
from itertools import batched, chain, groupby
from pathlib import Path
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from ...core.revisions import split_revision
from ...file_utils import get_cache_directory, write_atomically

logger = logging.getLogger(__name__)

ENCODER = "sentence-transformers/LaBSE"
_BATCH_SIZE = 128


def get_word_embeddings(words: Sequence[str], language_code: str) -> np.ndarray:
    """Return unit vectors of shape (word_count, embedding_dim), computing those that are not cached."""
    path = get_cache_directory("word_vectors") / ENCODER.replace("/", "--") / f"{language_code}.npz"
    return get_cached_vectors(path, words, _embed_words)


def get_cached_vectors(
    path: Path, words: Sequence[str], compute_vectors: Callable[[list[str]], np.ndarray]
) -> np.ndarray:
    """Return a vector for each word from the cache file `path`, after adding the missing ones to it."""
    cached: dict[str, np.ndarray] = {}
    if path.exists():
        with np.load(path) as archive:
            cached = dict(zip(archive["words"].tolist(), archive["vectors"], strict=True))
    if missing := [word for word in dict.fromkeys(words) if word not in cached]:
        logger.info("Embedding %d words. Later runs read them from the cache.", len(missing))
        cached.update(zip(missing, compute_vectors(missing), strict=True))
        with write_atomically(path) as temporary_path:
            np.savez(temporary_path, words=np.array(list(cached)), vectors=np.stack(list(cached.values())))
    return np.stack([cached[word] for word in words]).astype(np.float32)


def load_encoder(name_or_path: str) -> Any:
    """Return a pretrained encoder on the best device."""
    import torch
    from transformers import AutoModel

    from ...loading import move_to_accelerator, wrap_loading_errors

    name, revision = split_revision(name_or_path)
    # Loading must not advance the global RNG, or a seeded run would depend on the state of the cache.
    with torch.random.fork_rng(devices=[]), wrap_loading_errors(name_or_path):
        torch.default_generator.manual_seed(0)
        encoder = AutoModel.from_pretrained(
            name,
            revision=revision,
            dtype="float32",
            use_safetensors=True,
            use_kernels=False,
            trust_remote_code=False,
        )
    return move_to_accelerator(encoder.eval())


def embed_sequences(encoder: Any, input_ids: Sequence[Sequence[int]]) -> np.ndarray:
    """Return the encoder's pooled output for each sequence of token ids, as a unit vector."""
    import torch

    embeddings = np.empty((len(input_ids), encoder.config.hidden_size), dtype=np.float16)
    lengths = [len(ids) for ids in input_ids]
    # A batch of one token count needs no padding.
    groups = groupby(sorted(range(len(input_ids)), key=lengths.__getitem__), lengths.__getitem__)
    batches = [list(batch) for _, group in groups for batch in batched(group, _BATCH_SIZE, strict=False)]
    compute_pooled = _create_pooling_function(encoder, input_ids)
    for indices in tqdm(batches, desc="Embedding", unit=" batches", leave=False, mininterval=2):
        with torch.inference_mode():
            pooled = compute_pooled(np.array([input_ids[index] for index in indices]))
        embeddings[indices] = torch.nn.functional.normalize(pooled, dim=-1).cpu().numpy()
    return embeddings


def _create_pooling_function(encoder: Any, input_ids: Sequence[Sequence[int]]) -> Callable[[np.ndarray], Any]:
    """Return a function from a batch of `input_ids` to the encoder's pooled outputs.

    On a CPU, BERT's layers run in int8, which takes half the time and keeps a cosine of over 0.99.
    """
    import onnxruntime
    import torch

    from ...export.transformer import build_first_state_graph, has_bert_layers

    def run_in_torch(batch: np.ndarray) -> Any:
        output = encoder(input_ids=torch.from_numpy(batch).to(encoder.device))
        return output.get("pooler_output", output.last_hidden_state[:, 0])

    if encoder.device.type != "cpu" or not has_bert_layers(encoder.config):
        return run_in_torch
    # RoBERTa derives positions from the padding token's id, which therefore keeps its index.
    token_ids = sorted({*range(encoder.config.pad_token_id + 1), *chain.from_iterable(input_ids)})
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(
        build_first_state_graph(encoder, token_ids), options, ["CPUExecutionProvider"]
    )

    def run_in_int8(batch: np.ndarray) -> Any:
        [states] = session.run(None, {"input_ids": np.searchsorted(token_ids, batch)})
        return encoder.pooler(torch.from_numpy(states))

    return run_in_int8


def _embed_words(words: list[str]) -> np.ndarray:
    from transformers import AutoTokenizer

    input_ids = AutoTokenizer.from_pretrained(ENCODER)(words, truncation=True)["input_ids"]
    return embed_sequences(load_encoder(ENCODER), input_ids)
