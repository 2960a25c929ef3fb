"""Exports of bot platforms and annotation tools. The samples are model-written."""

import json
import shutil
from contextlib import suppress

import pytest

from hf_slu import InputError
from hf_slu.core.records import to_record
from hf_slu.data import DataReader, SlotDefinitions, read_records, read_slot_definitions

CITY_VALUES = {"Poona": "Pune", "Pune": "Pune"}
EXPECTED = [("to Pune", "go", [("city", "Pune")])]
SPAN = {"start": 3, "end": 7, "text": "Pune", "labels": ["city"]}
RESULTS = [
    {"type": "labels", "from_name": "ner", "value": SPAN},
    {"type": "choices", "from_name": "goal", "value": {"choices": ["go"]}},
]
DOCUMENTS = {
    "luis": {
        "luis_schema_version": "7.0.0",
        "culture": "en-us",
        "intents": [{"name": "go"}, {"name": "None"}],
        "entities": [
            {
                "name": "trip",
                "children": [{"name": "seats", "features": [{"modelName": "number", "isRequired": True}]}],
            }
        ],
        "closedLists": [{"name": "city", "subLists": [{"canonicalForm": "Pune", "list": ["Poona"]}]}],
        "prebuiltEntities": [{"name": "number"}, {"name": "email"}],
        "regex_entities": [
            {"name": "pin", "regexPattern": r"(?<pin>\d{6})"},
            {"name": "word", "regexPattern": r"\p{L}"},
        ],
        "patterns": [{"pattern": "to {city}", "intent": "go"}],
        "utterances": [
            {
                "text": "🚌 2 from poona to Pune",
                "intent": "go",
                "entities": [
                    {
                        "entity": "trip",
                        "startPos": 3,
                        "endPos": 3,
                        "children": [{"entity": "seats", "startPos": 3, "endPos": 3}],
                    },
                    {"entity": "city", "role": "to", "startPos": 19, "endPos": 22},
                ],
            }
        ],
    },
    "clu": {
        "metadata": {"language": "en-us"},
        "assets": {
            "intents": [{"category": "go"}],
            "entities": [
                {
                    "category": "city",
                    "list": {"sublists": [{"listKey": "Pune", "synonyms": [{"values": ["Poona"]}]}]},
                },
                {"category": "when", "prebuilts": [{"category": "DateTime"}]},
                {"category": "pin", "regex": {"expressions": [{"regexPattern": r"\d{6}"}]}},
            ],
            "utterances": [
                {
                    "text": "🚌 Pune",
                    "intent": "go",
                    "entities": [{"category": "city", "offset": 3, "length": 4}],
                },
                {"text": "चलो", "language": "hi", "intent": "go", "dataset": "Test"},
            ],
        },
    },
    "alexa": {
        "interactionModel": {
            "languageModel": {
                "intents": [
                    {"name": "AMAZON.StopIntent", "samples": []},
                    {
                        "name": "go",
                        "slots": [
                            {"name": "to", "type": "City"},
                            {"name": "seats", "type": "AMAZON.NUMBER"},
                            {"name": "who", "type": "AMAZON.Person"},
                        ],
                        "samples": ["go", "{seats} seats to {to} for {who}"],
                    },
                ],
                "types": [{"name": "City", "values": [{"name": {"value": "Pune", "synonyms": ["Poona"]}}]}],
            }
        }
    },
    "rasa": {
        "rasa_nlu_data": {
            "common_examples": [
                {"text": "to Pune", "intent": "go", "entities": [{"entity": "city", "start": 3, "end": 7}]}
            ],
            "entity_synonyms": [{"value": "Pune", "synonyms": ["Poona"]}],
            "regex_features": [{"name": "pin", "pattern": r"\d{6}"}, {"name": "go", "pattern": "to"}],
            "lookup_tables": [{"name": "city", "elements": ["Agra"]}],
        }
    },
    "label_studio": [
        {
            "id": 1,
            "data": {"body": "to Pune"},
            "annotations": [{"result": RESULTS, "ground_truth": True}, {"result": []}],
        },
        {
            "id": 2,
            "data": {"body": "skipped"},
            "annotations": [{"result": RESULTS[1:], "was_cancelled": True}],
        },
        {"id": 3, "data": {"body": "predicted"}, "annotations": [], "predictions": [{"result": RESULTS[1:]}]},
    ],
    "label_studio_min": [
        {"text": "to Pune", "ner": [SPAN], "sentiment": "go", "annotation_id": 1},
        {"text": "not annotated", "annotation_id": None},
    ],
    "doccano_relations": [
        {
            "text": "to Pune",
            "cats": ["go"],
            "entities": [{"id": 1, "label": "city", "start_offset": 3, "end_offset": 7}],
            "relations": [],
        }
    ],
    "doccano_old": [{"data": "to Pune", "cats": ["go"], "entities": [[3, 7, "city"]]}],
    "prodigy": [
        {
            "text": "to Pune",
            "tokens": [{"text": "to", "start": 0, "end": 2}],
            "spans": [
                {"start": 3, "end": 7, "token_start": 1, "label": "city"},
                {"start": 0, "end": 2, "label": "city", "answer": "reject"},
            ],
            "accept": ["go"],
            "answer": "accept",
        },
        {"text": "stay", "accept": ["go"], "answer": "reject"},
    ],
    "spacy": [["to Pune", {"entities": [[3, 7, "city"]], "cats": {"go": 1.0, "stay": 0.0}}], None],
    "top": [{"utterance": "to Pune", "semantic_parse": "[IN:go [SL:city [IN:find pune ] ] ]"}],
}
AGENT = {
    "agent.json": {"language": "en", "supportedLanguages": ["hi"]},
    "entities/city.json": {"name": "city"},
    "entities/city_entries_en.json": [{"value": "Pune", "synonyms": ["Poona"]}],
    "entities/pin.json": {"name": "pin", "isRegexp": True},
    "entities/pin_entries_en.json": [{"value": r"^\d{6}$"}],
    "intents/book_train.json": {"name": "book/train", "contexts": ["signed_in"]},
    "intents/book_train_usersays_en.json": [
        {
            "data": [
                {"text": "one", "meta": "@sys.ignore"},
                {"text": " to"},
                {"text": " Pune", "alias": "to", "meta": "@city"},
            ]
        },
        {"data": [{"text": "on @sys.date:day at @pin:pin"}], "isTemplate": True},
    ],
    "intents/book_train_usersays_hi.json": [{"data": [{"text": "चलो"}]}],
    "intents/off.json": {"name": "off", "priority": -1, "userSays": [{"data": [{"text": "off"}]}]},
    "intents/Fallback.json": {"name": "Fallback"},
}


@pytest.fixture
def write_document(save):
    return lambda key, name="a.json": save(name, json.dumps(DOCUMENTS[key]))


@pytest.mark.parametrize("key", sorted(DOCUMENTS.keys() - {"luis", "clu", "alexa"}))
def test_annotation_export_yields_accepted_rows(key, write_document, read):
    assert read(write_document(key)) == EXPECTED


def test_row_with_two_intents_raises(save, read):
    with pytest.raises(InputError, match="only one intent"):
        read(save("a.jsonl", '{"text": "a", "label": ["x", "y"]}'))


def test_doccano_label_ids_raise(save, read):
    row = {"text": "Pune", "annotations": [{"label": 7, "start_offset": 0, "end_offset": 4}]}
    with pytest.raises(InputError, match='a slot needs a "label"'):
        read(save("a.jsonl", json.dumps(row)))


def test_overlapping_entities_keep_the_shorter(save, read, caplog):
    entities = [
        {"entity": "trip", "startPos": 0, "endPos": 6},
        {"entity": "city", "startPos": 3, "endPos": 6},
    ]
    app = {
        "luis_schema_version": "3.0.0",
        "utterances": [{"text": "to Pune", "intent": "go", "entities": entities}],
    }
    assert read(save("a.json", json.dumps(app))) == EXPECTED
    assert "overlap a shorter one (1" in caplog.text


def test_headerless_top_file(save, read):
    assert read(save("a.tsv", "to Pune?\tto Pune ?\t[IN:go to [SL:city Pune ] ? ]\n")) == [
        ("to Pune?", *EXPECTED[0][1:])
    ]
    with pytest.raises(InputError, match="not a balanced logical form"):
        read(save("a.tsv", "to Pune\t[IN:go to [SL:city Pune ]\n"))


def test_luis_app(write_document, read, caplog):
    path = write_document("luis")
    assert read(path)[0][2] == [("seats", "2"), ("city", "poona"), ("city.to", "Pune")]
    assert read_slot_definitions(path) == SlotDefinitions(
        {"city": CITY_VALUES, "city.to": CITY_VALUES},
        {"pin": [r"(?P<pin>\d{6})"]},
        {"number": "number", "seats": "number"},
    )
    for message in (
        "patterns (1)",
        "no examples: None (1)",
        "builtin.email",
        '"word" that Python cannot compile',
    ):
        assert message in caplog.text


def test_clu_project(write_document, read):
    path = write_document("clu")
    assert read(path) == [("🚌 Pune", "go", [("city", "Pune")])]
    assert [record["locale"] for record in read_records(path, "test")] == ["hi"]
    assert read_slot_definitions(path) == SlotDefinitions(
        {"city": CITY_VALUES}, {"pin": [r"\d{6}"]}, {"when": "datetime"}
    )


def test_alexa_skill(write_document, save, tmp_path, caplog):
    path = write_document("alexa", "skill/interactionModels/custom/en-IN.json")
    save("skill/interactionModels/custom/de-DE.json", path.read_text().replace("Pune", "Bonn"))
    save("skill/skill.json", '{"manifest": {}}')
    first, *filled = read_records(path)
    assert (first["text"], first["locale"], len(filled)) == ("go", "en-IN", 5)
    assert all([slot["label"] for slot in record["slots"]] == ["seats", "to", "who"] for record in filled)
    assert {record["slots"][1]["value"] for record in filled} <= CITY_VALUES.keys()
    assert list(read_records(tmp_path / "skill"))[6:] == [first, *filled]
    assert read_slot_definitions(path) == SlotDefinitions(
        {"to": CITY_VALUES}, {}, {"seats": "number"}, uses_wordfreq=True
    )
    assert "AMAZON.StopIntent (1)" in caplog.text
    assert "random words, as AMAZON.Person lists no values (5)" in caplog.text


@pytest.mark.parametrize("is_zipped", [False, True])
def test_dialogflow_agent(is_zipped, save, tmp_path, read, caplog):
    for name, content in AGENT.items():
        save(f"bot/{name}", json.dumps(content))
    source = shutil.make_archive(tmp_path / "bot", "zip", tmp_path, "bot") if is_zipped else tmp_path / "bot"
    first, *filled, last = read(source)
    assert DataReader(source).splits == []
    assert first == ("one to Pune", "book/train", [("to", "Pune")])
    assert [[label for label, _ in row[2]] for row in filled] == [["day", "pin"]] * 5
    assert [(record["text"], record["locale"]) for record in read_records(f"{source}:hi")] == [
        (last[0], "hi")
    ]
    assert read_slot_definitions(source) == SlotDefinitions(
        {"to": CITY_VALUES}, {"pin": [r"\d{6}"]}, {"day": "date"}, uses_wordfreq=True
    )
    for message in ("contexts (1)", '"Ignore" (1)', "no examples: Fallback (1)"):
        assert message in caplog.text


def test_rasa_json_definitions(write_document):
    expected = SlotDefinitions({"city": {"Agra": "Agra", **CITY_VALUES}}, {"pin": [r"\d{6}"]})
    assert read_slot_definitions(write_document("rasa")) == expected


def test_rasa_project_definitions(save, tmp_path, read, caplog):
    save("private.txt", "secret")
    save("bot/config.yml", "pipeline:\n- name: DucklingEntityExtractor\n  dimensions: [time, email]\n")
    save("bot/data/cities.txt", "Agra\n")
    save("bot/data/knowledge.json", '{"hotels": []}')
    save("bot/data/stories.md", "## happy path\n* go\n")
    save(
        "bot/data/nlu.md",
        '## intent:go\n* [5](amount-of-money) to [Pune]{"entity": "city", "role": "to", "group": "1"} '
        "by [bus](mode)\n"
        "<!--\n- a comment\n-->\n## synonym:Pune\n- Poona\n## lookup:city\ndata/cities.txt\n../private.txt\n",
    )
    cities = {"Agra": "Agra"}
    expected = SlotDefinitions(
        {"city": cities, "city.to": cities | CITY_VALUES},
        {},
        {"amount-of-money": "number", "time": "datetime"},
    )
    assert read_slot_definitions(tmp_path / "bot") == read_slot_definitions(tmp_path / "bot/data") == expected
    assert len(read(tmp_path / "bot")) == 1
    for message in ("entity groups (1)", "'../private.txt', which is not in the source", "duckling/email"):
        assert message in caplog.text


def test_snips_yaml_fills_slots_from_another_file(save, tmp_path, read):
    slots = "slots:\n- {name: to, entity: city}\n"
    save("bot/a.yaml", f"type: intent\nname: go\n{slots}utterances:\n- to [to] on [day:snips/date](monday)\n")
    save("bot/b.yaml", "type: entity\nname: city\nvalues:\n- [Pune, Poona]\n")
    assert {row[0] for row in read(tmp_path / "bot")} == {"to Pune on monday", "to Poona on monday"}
    assert read_slot_definitions(tmp_path / "bot") == SlotDefinitions(
        {"to": CITY_VALUES}, {}, {"day": "date"}
    )


def generate_mutations(value):
    yield from (None, 1, "x", [], [1], ["x"], [[]], {}, [{}])
    if isinstance(value, dict):
        yield from ({**value, key: new} for key in value for new in generate_mutations(value[key]))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from ([*value[:index], new, *value[index + 1 :]] for new in generate_mutations(item))


@pytest.mark.parametrize("name", [*DOCUMENTS, *AGENT])
def test_wrong_value_type_yields_valid_records_or_input_error(name, save, tmp_path):
    for agent_name, content in AGENT.items():
        save(f"bot/{agent_name}", json.dumps(content))
    for document in generate_mutations({**DOCUMENTS, **AGENT}[name]):
        path = save(f"bot/{name}" if name in AGENT else "a.json", json.dumps(document))
        with suppress(InputError):
            assert all(
                to_record(record) == record
                for record in read_records(tmp_path / "bot" if name in AGENT else path)
            )


def make_luis_span(entity, start, end, *children):
    return {"entity": entity, "startPos": start, "endPos": end, "children": children}


def test_luis_subentities_with_one_name_keep_their_parents(save, read):
    required_list = {"modelName": "cities", "isRequired": True}
    spans = [
        make_luis_span("From", 0, 3, make_luis_span("City", 0, 3)),
        make_luis_span("To", 5, 10, make_luis_span("City", 8, 10)),
    ]
    app = {
        "luis_schema_version": "7.0.0",
        "entities": [
            {"name": "From", "children": [{"name": "City", "features": [required_list]}]},
            {"name": "To", "children": [{"name": "City"}]},
        ],
        "closedLists": [{"name": "cities", "subLists": [{"canonicalForm": "Pune", "list": ["Poona"]}]}],
        "utterances": [{"text": "Pune to Goa", "intent": "go", "entities": spans}],
    }
    path = save("app.json", json.dumps(app))
    assert read(path) == [("Pune to Goa", "go", [("From.City", "Pune"), ("To.City", "Goa")])]
    assert read_slot_definitions(path).slot_values == {"From.City": CITY_VALUES, "cities": CITY_VALUES}


def test_luis_composite_does_not_replace_its_only_part(save, read):
    spans = [make_luis_span("trip", 3, 6), make_luis_span("city", 3, 6)]
    app = {
        "luis_schema_version": "3.2.0",
        "composites": [{"name": "trip", "children": ["city"]}],
        "utterances": [{"text": "to Pune", "intent": "go", "entities": spans}],
    }
    assert read(save("app.json", json.dumps(app))) == EXPECTED


def test_clu_entity_with_conflicting_prebuilts_has_no_type(save, caplog):
    entity = {"category": "when", "prebuilts": [{"category": "Quantity.Number"}, {"category": "DateTime"}]}
    project = {"metadata": {}, "assets": {"entities": [entity], "utterances": [{"text": "a", "intent": "b"}]}}
    assert read_slot_definitions(save("project.json", json.dumps(project))).slot_types == {}
    assert "datetime and number" in caplog.text


def test_alexa_digit_slot_gets_digits_and_empty_sample_is_skipped(save, read):
    slots = [{"name": "pin", "type": "AMAZON.FOUR_DIGIT_NUMBER"}]
    model = {"languageModel": {"intents": [{"name": "unlock", "slots": slots, "samples": ["{pin}", ""]}]}}
    rows = read(save("en-US.json", json.dumps(model)))
    assert [(len(text), text.isdecimal()) for text, _, _ in rows] == [(4, True)] * 5


@pytest.mark.parametrize("control", ["label", "entities", "cities"])
def test_label_studio_min_keeps_the_spans_of_every_control(control, save, read):
    time_span = {"start": 8, "end": 11, "text": "now", "labels": ["time"]}
    row = {"text": "to Pune now", "intent": "go", control: [SPAN], "times": [time_span], "annotation_id": 1}
    assert read(save("a.json", json.dumps([row])))[0][2] == [("city", "Pune"), ("time", "now")]


def test_rasa_project_is_detected_next_to_a_readme(save, read, tmp_path):
    save("export/README.md", "# Bot\n")
    save("export/bot/domain.yml", "intents: []\n")
    save("export/bot/data/test_drive.yml", "nlu:\n- intent: go\n  examples: |\n    - to [Pune](city)\n")
    save("export/bot/tests/nlu.yml", "nlu:\n- intent: go\n  examples: |\n    - held out\n")
    assert DataReader(tmp_path / "export").splits == []
    assert read(tmp_path / "export") == EXPECTED


def test_dialogflow_directory_without_agent_file_names_the_cause(save, tmp_path, read):
    save("bot/intents/go_usersays_en.json", '[{"data": [{"text": "go"}]}]')
    with pytest.raises(InputError, match=r"Dialogflow agent, but agent\.json is missing"):
        read(tmp_path / "bot")
    save("bot/agent.json", '{"language": "en"}')
    assert read(tmp_path / "bot") == [("go", "go", [])]
