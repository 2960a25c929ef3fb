"""Compares an export with its source model."""

import random
from collections.abc import Iterator, Sequence

import numpy as np
from tokenizers import Tokenizer

from ..core.errors import InputError
from ..core.predictor import Predictor, batch_by_length

# Quantization flips near ties, and most predictions of a barely trained model are near ties. So the limits
# apply to the differences in probability, not to the number of changed predictions.
_MAX_MEDIAN_DIFFERENCE = 0.1
_OUTLIER_DIFFERENCE = 0.25
_MAX_OUTLIER_FRACTION = 0.05
_EDGE_CASES = ("", " ", "?", "[SEP] </s> <pad>", "Wake me at 7:30, please!")


def generate_texts(tokenizer: Tokenizer, count: int = 200) -> list[str]:
    """Return a few edge cases and `count` texts of random tokens."""
    rng, ids = random.Random(0), range(tokenizer.get_vocab_size())
    return [*_EDGE_CASES, *(tokenizer.decode(rng.choices(ids, k=rng.randint(1, 12))) for _ in range(count))]


def verify_export(source: Predictor, export: Predictor, texts: Sequence[str]) -> float:
    """Return the fraction of `texts` with the same intent and tags from both predictors.

    Raises:
        InputError: The probabilities differ by more than quantization explains.
    """
    differences, agreement = compare_predictors(source, export, texts)
    # The negated comparisons count NaN as a failure.
    outlier_count = sum(not difference <= _OUTLIER_DIFFERENCE for difference in differences)
    median = np.median(differences)
    if outlier_count > _MAX_OUTLIER_FRACTION * len(texts) or not median <= _MAX_MEDIAN_DIFFERENCE:
        raise InputError(
            f"the export disagrees with its model, and was not written: probabilities differ by a median of "
            f"{median:.2f}, and by over {_OUTLIER_DIFFERENCE} on {outlier_count:,} of {len(texts):,} texts, "
            f"most on {texts[int(np.argmax(differences))][:60]!r}"
        )
    return agreement


def compare_predictors(
    source: Predictor, export: Predictor, texts: Sequence[str]
) -> tuple[Sequence[float], float]:
    """Return each text's largest difference in probability, and the fraction with equal predictions."""
    pairs = zip(_compute_outputs(source, texts), _compute_outputs(export, texts), strict=True)
    differences, matches = zip(*(_compare_outputs(*pair) for pair in pairs), strict=True)
    return differences, float(np.mean(matches))


def _compare_outputs(expected: Sequence[np.ndarray], actual: Sequence[np.ndarray]) -> tuple[float, bool]:
    """Return one text's largest difference in probability, and whether its intent and tags are equal."""
    intents, domains, tags, tag_scores = zip(expected, actual, strict=True)
    if len(tags[0]) != len(tags[1]):
        return 1.0, False
    is_same_tag = np.equal(*tags)
    # Where the tags differ, each backend gave the other's tag at most 1 - the probability of its own.
    tag_differences = np.where(is_same_tag, np.subtract(*tag_scores), (np.add(*tag_scores) - 1).clip(min=0))
    differences = np.concatenate([np.subtract(*intents), np.subtract(*domains), tag_differences])
    return abs(differences).max(), bool(np.equal(*np.argmax(intents, 1)) and is_same_tag.all())


def _compute_outputs(predictor: Predictor, texts: Sequence[str]) -> Iterator[Sequence[np.ndarray]]:
    """Return each text's row of the backend's outputs, without padding."""
    encoded, rows = predictor.text_encoder.encode(texts), {}
    for indices in batch_by_length(encoded, predictor.batch_tokens):
        outputs = predictor.backend(predictor.text_encoder.make_batch([encoded[index] for index in indices]))
        for index, intents, domains, tags, tag_scores in zip(indices, *outputs, strict=True):
            word_count = len(encoded[index].first_pieces)
            rows[index] = intents, domains, tags[:word_count], tag_scores[:word_count]
    return map(rows.__getitem__, range(len(texts)))
