import html
import re
from dataclasses import replace

import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

from hf_slu.reporting.cards import REMOTE_CODE_PACKAGES, DataSource, ModelCardData, render_model_card
from hf_slu.reporting.redaction import redact_arguments

CARD_DATA = ModelCardData(
    architecture="bert",
    base_model="org/encoder",
    languages=["en-US", "hi", "hi-Latn"],
    intents=["play_music"],
    slots=["genre"],
    data=[DataSource("massive:en-US", rows=11_514, credit="By its makers.")],
    track="zero-shot",
    scores={"massive:hi-IN": {"exact_match": 0.4567, "dcer": None}},
    command=["hf-slu", "train", "--train_data", "massive:en-US"],
)


def test_card_contains_card_data():
    card = ModelCard(render_model_card("slu-hi", CARD_DATA))
    assert (card.data.language, card.data.base_model) == (["en", "hi"], "org/encoder")
    [result] = card.data.eval_results
    assert (result.dataset_name, result.metric_type, result.metric_value) == (
        "massive:hi-IN",
        "exact_match",
        0.4567,
    )
    for expected in ["`hi-Latn`", "`play_music`", "11,514 rows", "By its makers.", "zero-shot", "| 45.67 |"]:
        assert expected in card.text
    assert "\nhf-slu train --train_data massive:en-US\n" in card.text


def test_card_redacts_local_paths(tmp_path):
    data, encoder = str(tmp_path / "rows.jsonl"), str(tmp_path / "encoder")
    card_data = replace(
        CARD_DATA, base_model=encoder, data=[DataSource(data)], scores={data: {"semer": 0}}, command=[data]
    )
    card = render_model_card("slu", card_data)
    assert tmp_path.name not in card
    assert "`rows.jsonl`" in card
    assert ModelCard(card).data.base_model is None


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (
            "--train_data /home/asha/a.csv ../b.csv ~/c.csv local/d.csv",
            "--train_data a.csv b.csv c.csv d.csv",
        ),
        (r"--train_data=C:\Users\asha\a.csv", "--train_data=a.csv"),
        ("--overwrite_output_dir True", "--overwrite_output_dir True"),
        ("--output_dir out/hi --data-dir=/home/asha", "--output_dir DIR --data-dir=DIR"),
        ("--model_name_or_path org/encoder --seed 1", "--model_name_or_path org/encoder --seed 1"),
        ("--hub_token secret --hub-token=secret", "--hub_token TOKEN --hub-token=TOKEN"),
        (f"--hub_tok hf_{'x' * 34}", "--hub_tok TOKEN"),
        (r"--slot_patterns a=\d+ b=\w/\d --lexicon /x/y", r"--slot_patterns a=\d+ b=\w/\d --lexicon y"),
    ],
)
def test_redact_arguments_removes_paths_and_tokens(command, expected, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "local").mkdir()
    assert redact_arguments(command.split()) == expected.split()


@pytest.mark.parametrize(
    "name", ["<img src=x>", "![a](b) *c* &amp;", "`a` | <b>", "a\n```\n# b\n---\n", "समय"]
)
def test_card_escapes_names(name):
    def render_html(name):
        names = {
            "intents": [name],
            "data": [DataSource(name)],
            "scores": {name: {"semer": 0}},
            "command": [name],
        }
        card = ModelCard(render_model_card(name, replace(CARD_DATA, **names)))
        assert card.data.model_name == name
        return MarkdownIt("commonmark").enable("table").render(card.text)

    page = render_html(name)
    assert re.findall(r"<\w+", page) == re.findall(r"<\w+", render_html("plain"))
    assert name in map(html.unescape, re.findall(r"<code>(.*?)</code>", page, re.DOTALL))


def test_card_names_requirements_translator_and_wordfreq():
    data = [DataSource("org/marian", "machine translations"), DataSource("massive:hi-IN", "translations")]
    card = render_model_card("slu", replace(CARD_DATA, track="translations", data=data, uses_wordfreq=True))
    assert "**Translated by:** the model `org/marian`" in card
    assert "**Translated by:** the authors of `massive:hi-IN`" in card
    assert "CC BY-SA 4.0" in card
    assert "wordfreq" not in render_model_card("slu", CARD_DATA)
    [requirements] = re.findall(r"pip install (.*)", card)
    assert re.findall(r"'([\w-]+)[<>]", requirements) == sorted(REMOTE_CODE_PACKAGES)
