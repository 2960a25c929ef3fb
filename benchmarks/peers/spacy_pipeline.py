"""spaCy's text classifier and entity recognizer, on one shared CNN."""

import random

import spacy
from spacy.training import Example
from spacy.util import minibatch

EPOCHS = 16
_LISTENER = {"@architectures": "spacy.Tok2VecListener.v1", "width": 96}
# The default of 262,144 buckets would make the model 60 MB, for a vocabulary of some thousand words.
_BAG_OF_WORDS = {
    "@architectures": "spacy.TextCatBOW.v3",
    "exclusive_classes": True,
    "length": 16384,
    "ngram_size": 1,
    "no_output_layer": False,
}


def _build_example(nlp, row, intents):
    reference = nlp.make_doc(row["text"])
    spans = (
        reference.char_span(s["start"], s["end"], s["label"], alignment_mode="expand") for s in row["slots"]
    )
    reference.ents = spacy.util.filter_spans(spans)
    reference.cats = {intent: float(intent == row["intent"]) for intent in intents}
    return Example(nlp.make_doc(row["text"]), reference)


def train(rows, score_on_dev, directory):
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank((rows[0]["locale"] or "xx").split("-")[0])
    nlp.add_pipe("tok2vec")
    nlp.add_pipe("textcat", config={"model": {"tok2vec": _LISTENER, "linear_model": _BAG_OF_WORDS}})
    nlp.add_pipe("ner", config={"model": {"tok2vec": _LISTENER}})
    intents = sorted({row["intent"] for row in rows})
    examples = [_build_example(nlp, row, intents) for row in rows]
    optimizer = nlp.initialize(lambda: examples)
    best = -1.0
    for epoch in range(EPOCHS):
        optimizer.learn_rate = 2e-3 * (1 - epoch / EPOCHS)
        random.shuffle(examples)
        for batch in minibatch(examples, 64):
            nlp.update(batch, sgd=optimizer, drop=0.15)
        if (score := score_on_dev(_build_predictor(nlp), f"epoch {epoch + 1}")) > best:
            best = score
            nlp.to_disk(directory)


def _build_predictor(nlp):
    def predict(texts):
        documents = [nlp(texts[0])] if len(texts) == 1 else nlp.pipe(texts, batch_size=256)
        return [
            {
                "text": text,
                "intent": max(document.cats, key=document.cats.get),
                "slots": [
                    {"label": e.label_, "start": e.start_char, "end": e.end_char} for e in document.ents
                ],
            }
            for text, document in zip(texts, documents, strict=True)
        ]

    return predict


def load_predictor(directory):
    return _build_predictor(spacy.load(directory))
