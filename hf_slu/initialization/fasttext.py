"""Initializing embeddings from fastText vectors, read from a `.vec` file or trained on the user's text."""

import hashlib
import logging
import math
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch

from ..core.errors import InputError
from ..data import read_records
from ..data.formats.text_files import COMPRESSIONS, DECOMPRESSION_ERRORS
from ..file_utils import get_cache_directory, write_atomically
from ..training.arguments import BiLstmArguments
from .composed_embeddings import apply_pca
from .tokenizer import DEFAULT_VOCAB_SIZES, list_surface_forms, tokenize_in_batches

logger = logging.getLogger(__name__)

# Training is deterministic only on a single thread.
_SETTINGS = {"model": "skipgram", "lr": 0.025, "minCount": 1, "t": 1e-3, "bucket": 200_000, "thread": 1}
# fastText's default of five epochs suits millions of tokens. A small corpus needs more.
_TRAINING_TOKENS, _MIN_EPOCHS, _MAX_EPOCHS = 2_000_000, 5, 30


def iterate_fasttext_vocabulary(arguments: BiLstmArguments) -> Iterator[str]:
    """Yield texts with the words that have a vector, which the vocabulary should contain too."""
    yield from _iterate_training_texts(arguments)
    if arguments.fasttext_vectors and arguments.tokenizer == "words":
        entries = islice(
            _iterate_vec_file(arguments.fasttext_vectors),
            arguments.vocab_size or DEFAULT_VOCAB_SIZES["words"],
        )
        # A word must occur twice to enter the vocabulary.
        yield from (f"{word} {word}" for _, word, _ in entries)


def initialize_from_fasttext(
    embeddings: torch.Tensor, arguments: BiLstmArguments, tokenizer: Any, texts: list[str]
) -> None:
    """Copy vectors into `embeddings`. Tokens without a vector, and any extra dimensions, stay random."""
    surface_forms, embedding_dim = list_surface_forms(tokenizer), embeddings.size(1)
    path = arguments.fasttext_vectors or _train_vectors(
        _iterate_training_texts(arguments) if arguments.fasttext_data else texts, tokenizer, embedding_dim
    )
    vectors_by_word = _read_vectors(path, set(surface_forms), tokenizer)
    token_ids = [token_id for token_id, word in enumerate(surface_forms) if word in vectors_by_word]
    logger.info("%d of %d tokens have a fastText vector.", len(token_ids), len(surface_forms))
    vectors = torch.from_numpy(np.stack([vectors_by_word[surface_forms[token_id]] for token_id in token_ids]))
    if vectors.size(1) > embedding_dim:
        vectors = apply_pca(vectors, embedding_dim)
    embeddings[token_ids, : vectors.size(1)] = vectors


def _iterate_training_texts(arguments: BiLstmArguments) -> Iterator[str]:
    return (record["text"] for source in arguments.fasttext_data for record in read_records(source))


@contextmanager
def _open_vec_file(path: Path) -> Iterator[BinaryIO]:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file")
    try:
        with COMPRESSIONS.get(path.suffix.lower(), open)(path, "rb") as stream:
            yield stream
    except DECOMPRESSION_ERRORS as error:
        raise InputError(f"{path} cannot be read: {error}") from None


def _iterate_vec_file(path: str | Path) -> Iterator[tuple[int, str, list[bytes]]]:
    """Yield the line number, the word and the unparsed components of each vector."""
    with _open_vec_file(Path(path)) as lines:
        header = lines.readline(100).split()
        if len(header) != 2 or not all(number.isdigit() and int(number) for number in header):
            raise InputError(f"{path}, line 1: a .vec file starts with its word count and vector size")
        word_count, vector_size = map(int, header)
        line_number = 1
        for line_number, line in enumerate(lines, 2):
            word, *components = line.rstrip().split(b" ")
            if len(components) != vector_size:
                raise InputError(f"{path}, line {line_number}: expected a word and {vector_size} numbers")
            yield line_number, word.decode(errors="replace"), components
    if line_number - 1 < word_count:
        raise InputError(
            f"{path}, line {line_number}: the file ends after {line_number - 1} of its {word_count} words"
        )


def _read_vectors(path: str | Path, words: Collection[str], tokenizer: Any) -> dict[str, np.ndarray]:
    """Return the vectors of `words`. Of entries that normalize to one word, the first is used."""
    vectors = {}
    for line_number, surface_form, components in _iterate_vec_file(path):
        word = tokenizer.backend_tokenizer.normalizer.normalize_str(surface_form)
        if word in words and word not in vectors:
            try:
                vectors[word] = np.asarray_chkfinite(components, dtype=np.float32)
            except ValueError:
                raise InputError(
                    f"{path}, line {line_number}: the vector holds a non-numeric value"
                ) from None
    if not vectors:
        raise InputError(f"{path} has a vector for no word of the model's vocabulary")
    return vectors


def _train_vectors(texts: Iterable[str], tokenizer: Any, vector_size: int) -> Path:
    """Return a cached `.vec` file with vectors for the tokens of `texts`."""
    words, token_count = list_surface_forms(tokenizer), 0
    digest = hashlib.sha256(repr([_SETTINGS, vector_size]).encode())
    with tempfile.NamedTemporaryFile() as corpus_file:
        for batch in tokenize_in_batches(texts, tokenizer):
            lines = "".join(
                " ".join(words[i] for i in input_ids[1:-1]) + "\n" for input_ids in batch
            ).encode()
            corpus_file.write(lines)
            digest.update(lines)
            token_count += sum(map(len, batch))
        corpus_file.flush()
        path = get_cache_directory("fasttext") / f"{digest.hexdigest()[:32]}.vec"
        if not path.exists():
            epoch_count = min(max(math.ceil(_TRAINING_TOKENS / token_count), _MIN_EPOCHS), _MAX_EPOCHS)
            _run_fasttext(corpus_file.name, path, vector_size, epoch_count)
    return path


def _run_fasttext(corpus_path: str, output_path: Path, vector_size: int, epoch_count: int) -> None:
    try:
        import fasttext
    except ImportError:
        raise InputError(
            "training fastText vectors needs the fasttext extra: pip install fasttext-community"
        ) from None
    logger.info("Training fastText vectors.")
    model = fasttext.train_unsupervised(
        corpus_path, dim=vector_size, epoch=epoch_count, verbose=0, **_SETTINGS
    )
    words, matrix = model.get_words(), model.get_input_matrix()
    with write_atomically(output_path) as temporary_path, temporary_path.open("w", encoding="utf-8") as file:
        print(len(words), vector_size, file=file)
        for word in words:
            # `model[word]` is normalized to unit length, which is a worse initialization.
            print(word, *matrix[model.get_subwords(word)[1]].mean(0), file=file)
