"""Logistic regression on word and character n-grams for the intent, and CRFsuite for the slots."""

import re

import joblib
import numpy as np
import pycrfsuite
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union

_WORD = re.compile(r"\S+")


def _extract_features(words, intent):
    padded = ["<s>", "<s>", *(word[0].lower() for word in words), "</s>", "</s>"]
    features = []
    for position in range(len(words)):
        far_before, before, word, after, far_after = padded[position : position + 5]
        features.append(
            [
                *(f"word={word}", f"prefix={word[:3]}", f"suffix={word[-3:]}", f"digits={word.isdigit()}"),
                *(f"-2={far_before}", f"-1={before}", f"+1={after}", f"+2={far_after}"),
                *(f"left={before}|{word}", f"right={word}|{after}"),
                *(f"intent={intent}", f"intent,word={intent}|{word}", f"intent,-1={intent}|{before}"),
            ]
        )
    return features


def _encode_tags(words, slots):
    tags = ["O"] * len(words)
    for slot in slots:
        inside = [
            i for i, word in enumerate(words) if word.start() < slot["end"] and word.end() > slot["start"]
        ]
        for position in inside:
            tags[position] = f"{'B' if position == inside[0] else 'I'}-{slot['label']}"
    return tags


def _decode_slots(words, tags):
    slots = []
    for word, before, tag in zip(words, ["O", *tags], tags, strict=False):
        if tag[0] == "I" and before[2:] == tag[2:]:
            slots[-1]["end"] = word.end()
        elif tag != "O":
            slots.append({"label": tag[2:], "start": word.start(), "end": word.end()})
    return slots


def train(rows, score_on_dev, directory):
    directory.mkdir()
    trainer = pycrfsuite.Trainer(verbose=False)
    trainer.set_params({"c1": 0.03, "c2": 0.02, "max_iterations": 80, "feature.possible_transitions": True})
    for row in rows:
        words = list(_WORD.finditer(row["text"]))
        trainer.append(_extract_features(words, row["intent"]), _encode_tags(words, row["slots"]))
    trainer.train(str(directory / "slots.crfsuite"))

    best = -1.0
    for alpha in (0.1, 0.025):
        counts = {"sublinear_tf": True, "dtype": np.float32}
        classifier = make_pipeline(
            make_union(
                TfidfVectorizer(token_pattern=_WORD.pattern, ngram_range=(1, 2), **counts),
                TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), min_df=2, **counts),
            ),
            LogisticRegression(alpha=alpha, max_iter=200),
        ).fit([row["text"] for row in rows], [row["intent"] for row in rows])
        if (score := score_on_dev(_build_predictor(classifier, directory), f"alpha={alpha}")) > best:
            best = score
            joblib.dump(classifier, directory / "intents.joblib")


def _build_predictor(classifier, directory):
    tagger = pycrfsuite.Tagger()
    tagger.open(str(directory / "slots.crfsuite"))
    # The pipeline's overhead exceeds the computation for one utterance, so its steps are called directly.
    regression = classifier[-1]
    vectorizers = [vectorizer for _, vectorizer in classifier[0].transformer_list]
    weights = np.split(np.ascontiguousarray(regression.coef_.T), [len(vectorizers[0].vocabulary_)])

    def predict(texts):
        scores = sum(
            vectorizer.transform(texts) @ weight
            for vectorizer, weight in zip(vectorizers, weights, strict=True)
        )
        intents = regression.classes_[(scores + regression.intercept_).argmax(1)].tolist()
        predictions = []
        for text, intent in zip(texts, intents, strict=True):
            words = list(_WORD.finditer(text))
            slots = _decode_slots(words, tagger.tag(_extract_features(words, intent)))
            predictions.append({"text": text, "intent": intent, "slots": slots})
        return predictions

    return predict


def load_predictor(directory):
    return _build_predictor(joblib.load(directory / "intents.joblib"), directory)
