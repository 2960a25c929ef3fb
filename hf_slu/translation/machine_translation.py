"""Translates English texts with a sequence-to-sequence model, and caches the translations on disk."""

import logging
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import batched
from pathlib import Path
from typing import Any

import regex
import torch
from filelock import FileLock
from tqdm.auto import tqdm
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

from ..core.errors import InputError
from ..core.records import Record
from ..core.revisions import split_revision
from ..file_utils import get_cache_directory
from ..languages import is_english
from ..loading import compute_cache_key, move_to_accelerator, wrap_loading_errors
from ..transforms.english import AUXILIARIES, QUESTION_WORDS, normalize_word
from .language_codes import LanguageSettings, configure_languages

logger = logging.getLogger(__name__)

_BATCH_SIZE = 32
_MAX_SOURCE_TOKENS = 160
_SENTENCE_PUNCTUATION = regex.compile(r"^[¿¡]|[\s\p{Sentence_Terminal}]+$")


def translate_records(records: Iterable[Record], translation_model: str | Path, target_tag: str) -> list[str]:
    """Translate the texts of English records. An interrupted call resumes after its last complete batch.

    Args:
        records: The source records. One without a `locale` counts as English.
        translation_model: The directory or Hub id of a Marian, M2M100, NLLB or T5 model.
        target_tag: The target language.

    Returns:
        One translation for each record. It is empty if the record is not English, has over 160 tokens, or
        makes the model generate without stopping.
    """
    sources = [record["text"].strip() if is_english(record["locale"]) else "" for record in records]
    texts = list(map(_format_as_sentence, sources))
    if not any(texts):
        raise InputError("`translation_model` translates English records, and the data has none")
    name, revision = split_revision(translation_model)
    options = {"revision": revision, "trust_remote_code": False}
    with wrap_loading_errors(translation_model):
        config = AutoConfig.from_pretrained(name, **options)
        tokenizer = AutoTokenizer.from_pretrained(name, **options)
    settings = configure_languages(config, tokenizer, target_tag)
    path = get_cache_directory("translations") / f"{compute_cache_key(translation_model, *settings)}.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    # With the lock, the processes of a distributed run translate each text once.
    with FileLock(path.with_suffix(".lock")), closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE IF NOT EXISTS translations (source TEXT PRIMARY KEY, target TEXT)")
        cached = {"": "", **dict(database.execute("SELECT source, target FROM translations"))}
        if missing := sorted(set(texts) - cached.keys(), key=lambda text: (-len(text), text)):
            # A seeded run must not depend on whether the cache was complete.
            with torch.random.fork_rng(devices=[]), wrap_loading_errors(translation_model):
                model = AutoModelForSeq2SeqLM.from_pretrained(name, use_kernels=False, **options)
                move_to_accelerator(model)
            total = len(set(texts) - {""})
            with tqdm(desc="Translating", total=total, initial=total - len(missing), unit="text") as progress:
                for batch in batched(missing, _BATCH_SIZE, strict=False):
                    outputs = dict.fromkeys(batch, "") | _translate_batch(model, tokenizer, settings, batch)
                    with database:
                        database.executemany("INSERT INTO translations VALUES (?, ?)", outputs.items())
                    cached |= outputs
                    progress.update(len(batch))
    return [
        _SENTENCE_PUNCTUATION.sub("", cached[text]) if source[-1:].isalnum() else cached[text]
        for source, text in zip(sources, texts, strict=True)
    ]


def _format_as_sentence(text: str) -> str:
    """Capitalize and punctuate `text`. Translation models are trained on sentences, and loop on fragments."""
    if text[-1:].isalnum():
        text += "?" if normalize_word(text.split()[0]) in QUESTION_WORDS | AUXILIARIES else "."
    return text[:1].upper() + text[1:]


def _translate_batch(
    model: Any, tokenizer: Any, settings: LanguageSettings, texts: Sequence[str]
) -> dict[str, str]:
    """Return the complete translations of `texts`, by source text."""
    all_ids = tokenizer([settings.prefix + text for text in texts], verbose=False)["input_ids"]
    input_ids = {
        text: ids for text, ids in zip(texts, all_ids, strict=True) if len(ids) <= _MAX_SOURCE_TOKENS
    }
    if not input_ids:
        return {}
    inputs = tokenizer.pad({"input_ids": list(input_ids.values())}, return_tensors="pt").to(model.device)
    outputs = model.generate(
        **inputs,
        do_sample=False,
        max_length=3 * inputs["input_ids"].size(1) + 16,
        forced_bos_token_id=settings.forced_bos_token_id,
        # A forced end token would make a truncated output look complete.
        forced_eos_token_id=None,
    )
    # Position 0 is the decoder's start token, which for M2M100 and NLLB is also the end token.
    is_complete = (outputs[:, 1:] == tokenizer.eos_token_id).any(1).tolist()
    # A language code is not always registered as a special token, so it is removed by position.
    start = 1 if settings.forced_bos_token_id is None else 2
    decoded = tokenizer.batch_decode(outputs[:, start:], skip_special_tokens=True)
    return {
        text: " ".join(translation.split())
        for text, translation, keep in zip(input_ids, decoded, is_complete, strict=True)
        if keep
    }
