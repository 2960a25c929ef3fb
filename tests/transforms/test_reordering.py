import json
import os
import random
import re
import sys

import pytest
from datasets import ClassLabel, Dataset

import hf_slu
from hf_slu.cli import main
from hf_slu.languages import find_language
from hf_slu.transforms.reorder.parse import Token, apply_reordering_rules
from hf_slu.transforms.target_order import TargetOrder


def compute_slot_initial_fraction(records):
    starts = [record["slots"][0]["start"] for record in records if record["slots"]]
    return starts.count(0) / len(starts)


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("play [a:madonna]", "[a:madonna] play"),
        ("wake me at [a:six] on [b:monday] please", "[a:six] on [b:monday] please wake me at"),
        ("play “[a:Blue Train]” again", "“[a:Blue Train]” again play"),
        ("播放[a:周杰伦]的歌", "[a:周杰伦]的歌播放"),
        ("[a:jazz]  now ", "[a:jazz]  now "),
        ("cancel that", "cancel that"),
    ],
)
def test_reorder_by_slots(markup, expected, parse_markup):
    assert parse_markup(markup) | hf_slu.reorder_by_slots(parse_markup(markup)) == parse_markup(expected)


@pytest.mark.parametrize("method", ["slots", "learned", "substitution"])
@pytest.mark.parametrize("batch_size", [None, 1, 7])
def test_map_keeps_the_features(method, batch_size, sample):
    if method == "substitution":
        function = hf_slu.word_substitution({"the": ["el", "la"], "tomorrow": ["mañana"]})
    else:
        function = hf_slu.reordering(method, sample["hi"])
    rows = [{"text": "stop", "slots": [], "intent": 0}, {"text": "stop", "slots": None, "intent": 0}]
    for record in sample["en"][:30]:
        slots = [{"start": s["start"], "end": s["end"], "label": s["label"], "n": 1} for s in record["slots"]]
        rows.append({"text": record["text"], "slots": slots[::-1], "intent": 1})
    data = Dataset.from_list(rows).cast_column("intent", ClassLabel(names=["a", "b"]))
    mapped = data.map(function, batched=bool(batch_size), batch_size=batch_size, writer_batch_size=1)
    assert mapped.features == data.features
    assert mapped.to_list() == [row | function(row) for row in rows] != rows


def test_map_needs_only_text():
    data = Dataset.from_dict({"text": ["play jazz"]})
    assert data.map(hf_slu.reorder_by_slots, batched=True).to_list() == [{"text": "play jazz"}]


@pytest.mark.parametrize(
    ("markup", "tree", "expected"),
    [
        (
            "play [a:jazz] in the [b:kitchen]",
            "VERB/ROOT/0 NOUN/dobj/0 ADP/prep/0 DET/det/4 NOUN/pobj/2",
            "the [b:kitchen] in [a:jazz] play",
        ),
        (
            "show the weather in [a:new york]",
            "VERB/ROOT/0 DET/det/2 NOUN/dobj/0 ADP/prep/2 PROPN/compound/5 PROPN/pobj/3",
            "[a:new york] in the weather show",
        ),
        (
            "i will not be playing [a:golf] .",
            "PRON/nsubj/4 AUX/aux/4 PART/neg/4 AUX/aux/4 VERB/ROOT/4 NOUN/dobj/4 PUNCT/punct/4",
            "i [a:golf] not playing be will .",
        ),
        (
            "play [a:walking on sunshine]",
            "VERB/ROOT/0 VERB/xcomp/0 ADP/prep/1 NOUN/pobj/2",
            "[a:walking on sunshine] play",
        ),
        (
            "turn off lights and lock doors",
            "VERB/ROOT/0 ADP/prt/0 NOUN/dobj/0 CCONJ/cc/0 VERB/conj/0 NOUN/dobj/4",
            "lights off turn and doors lock",
        ),
    ],
)
def test_parse_rules(markup, tree, expected, parse_markup):
    record = parse_markup(markup)
    nodes = [node.split("/") for node in tree.split()]
    tokens = [
        Token(word.start(), part, relation, int(head))
        for word, (part, relation, head) in zip(re.finditer(r"\S+", record["text"]), nodes, strict=True)
    ]
    assert apply_reordering_rules(record, tokens) == parse_markup(expected)


@pytest.mark.skipif(not os.environ.get("HF_SLU_SPACY_MODEL"), reason="HF_SLU_SPACY_MODEL is not set")
def test_reorder_by_parse_with_spacy_model(parse_markup, natural_records):
    record = parse_markup("show the weather in [a:new york]")
    assert record | hf_slu.reorder_by_parse(record) == parse_markup("[a:new york] in the weather show")
    mapped = Dataset.from_list(natural_records).map(hf_slu.reorder_by_parse, batched=True)
    for before, after in zip(natural_records, mapped, strict=True):
        values = [after["text"][slot["start"] : slot["end"]] for slot in after["slots"]]
        assert sorted(values) == sorted(slot["value"] for slot in before["slots"])


def test_parse_reordering_raises_without_parser(monkeypatch, tmp_path):
    monkeypatch.setenv("HF_SLU_SPACY_MODEL", str(tmp_path / "absent"))
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "spacy", None)
        with pytest.raises(hf_slu.InputError, match="pip install spacy"):
            hf_slu.reordering("parse")
    pytest.importorskip("spacy")
    with pytest.raises(hf_slu.InputError, match=r"absent.* was not found"):
        hf_slu.reordering("parse")


def test_learned_order_follows_its_examples(parse_markup):
    record = parse_markup("wake me at [time:six] on [date:monday]")
    verb_last = hf_slu.reordering("learned", [parse_markup("[date:कल] [time:छह बजे] जगाओ")])
    assert record | verb_last(record) == parse_markup("[date:monday] on [time:six] at wake me")
    verb_first = hf_slu.reordering("learned", [parse_markup("despiértame [date:mañana] [time:temprano]")])
    assert record | verb_first(record) == parse_markup("wake me on [date:monday] at [time:six]")


def test_learned_order_matches_target_distribution(sample):
    reordered = hf_slu.reordering("learned", sample["hi"]).transform_batch(sample["en"])
    assert compute_slot_initial_fraction(reordered) == pytest.approx(
        compute_slot_initial_fraction(sample["hi"]), abs=0.15
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["learned"], "requires `target_examples`"),
        (["learned", [{"text": "no slots"}]], "both slots and other words"),
        (["random"], "slots, parse, learned"),
    ],
)
def test_reordering_raises_on_invalid_arguments(arguments, message):
    with pytest.raises(hf_slu.InputError, match=message):
        hf_slu.reordering(*arguments)


@pytest.mark.parametrize(
    ("tag", "markup", "expected"),
    [
        ("hi", "set an alarm for [t:six].", {"[t:six] for an alarm set.", "an alarm [t:six] for set."}),
        ("hi", "wake up [t:for monday at six]", {"[t:monday for six at] up wake"}),
        ("hi", "can you turn off the [d:fan]", {"you the [d:fan] off turn can"}),
        ("hi", "what is the time", {"the time what is", "what the time is"}),
        ("fa", "go to [p:tehran]", {"to [p:tehran] go"}),
        ("zh", "play music in [r:here]", {"in [r:here] play music"}),
        ("es", "play [g:jazz] music", {"play [g:jazz] music", "play music [g:jazz]"}),
    ],
)
def test_target_order(tag, markup, expected, sample_outputs):
    assert sample_outputs(TargetOrder(find_language(tag)), markup) == expected


def test_verb_final_order_varies_slot_position(sample):
    order, rng = TargetOrder(find_language("hi")), random.Random(0)
    assert 0.2 < compute_slot_initial_fraction([order(record, rng) for record in sample["en"]]) < 0.6


def test_reorder_command(tmp_path, parse_markup, capfd):
    data, examples, output = (tmp_path / f"{name}.jsonl" for name in ("data", "examples", "output"))
    data.write_text((json.dumps(parse_markup("play [a:madonna]", intent="play")) + "\n") * 1001)
    examples.write_text(json.dumps(parse_markup("[a:ग़ज़ल] सुनाओ", intent="play")))
    for options in (["slots"], ["learned", "--target_examples", str(examples)]):
        assert main(["reorder", str(data), str(output), "--method", *options]) == 0
        rows = [json.loads(line) for line in output.read_text().splitlines()]
        assert rows == [parse_markup("[a:madonna] play", intent="play")] * 1001
        output.unlink()
    assert main(["reorder", str(data), str(output), "--method", "learned"]) == 2
    assert "--target_examples" in capfd.readouterr().err
    assert not output.exists()


def test_reorder_command_does_not_overwrite_its_input(tmp_path, parse_markup):
    data = tmp_path / "data.jsonl"
    data.write_text(content := json.dumps(parse_markup("play [a:madonna]", intent="play")))
    assert main(["reorder", str(data), str(data), "--method", "slots"]) == 2
    assert data.read_text() == content
