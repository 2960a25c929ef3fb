"""Every format, with the line endings and byte order marks of common editors."""

import datetime
import gzip
import json

import openpyxl
import pytest

from hf_slu import InputError
from hf_slu.data import DataReader, read_records, read_slot_definitions, read_slot_values

EXPECTED = [("play céline dion now", "play", [("artist", "céline dion")]), ("yes", "no", [])]
TEXT = EXPECTED[0][0]
SPAN = {"start": 5, "end": 16}


def to_json_lines(*rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


ROWS = [
    {"text": TEXT, "intent": "play", "slots": [{"label": "artist", **SPAN}]},
    {"text": "yes", "intent": "no"},
]
CHUNKS = [
    {"text": "play "},
    {"text": "céline dion", "entity": "person", "slot_name": "artist"},
    {"text": " now"},
]
ENTITIES = [{"text": TEXT, "intent": "play", "entities": [{"entity": "artist", **SPAN}]}, ROWS[1]]
MTOP = (
    "1\tIN:play\t{}:SL:artist\tplay céline dion now\tmusic\ten_XX\t"
    "[IN:play [SL:artist céline dion ] ]\t{{}}\n"
    "2\tIN:no\t\tyes\tchat\ten_XX\t[IN:no ]\t{{}}\n"
)
CONLL = "# intent = play\nplay O\ncéline {}-artist\ndion {}-artist\nnow O\n\n# intent: no\nyes O\n"
RASA = (
    "nlu:\n- intent: play\n  examples: |\n    - play [céline dion]{} now\n"
    "- intent: no\n  examples: |\n    - yes\n"
)
FILES = {
    "records.jsonl": to_json_lines(*ROWS),
    "lines.json": to_json_lines(*ROWS),
    "list.json": json.dumps(ROWS, indent=1),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}),
    "tokens.jsonl": to_json_lines(
        {"tokens": TEXT.split(), "ner_tags": ["O", "B-artist", "I-artist", "O"], "label": "play"},
        {"tokens": ["yes"], "ner_tags": ["O"], "label": "no"},
    ),
    "massive.jsonl": to_json_lines(
        {"utt": TEXT, "annot_utt": "play [artist : céline dion] now", "intent": "play"},
        {"utt": "yes", "annot_utt": "yes", "intent": "no"},
    ),
    "snips.json": json.dumps(
        {
            "intents": {
                "play": {"utterances": [{"data": CHUNKS}]},
                "no": {"utterances": [{"data": [{"text": "yes"}]}]},
            }
        }
    ),
    "benchmark.json": json.dumps({"play": [{"data": CHUNKS}], "no": [{"data": [{"text": "yes"}]}]}),
    "old_rasa.json": json.dumps({"rasa_nlu_data": {"common_examples": ENTITIES}}),
    "mtop_bytes.txt": MTOP.format("5:17"),
    "mtop_characters.txt": MTOP.format("5:16"),
    "mtop_resaved.txt": MTOP.format("5:17").replace("\t", ";").replace("{}", '"{""a"";1}"'),
    "bio.conll": CONLL.format("B", "I"),
    "iob1.txt": CONLL.format("I", "I"),
    "bioes.conll": CONLL.format("B", "E"),
    "xsid.conll": "1\tplay\tplay\tO\n2\tcéline\tplay\tB-artist\n3\tdion\tplay\tI-artist\n4\tnow\tplay\tO\n\n"
    "# slots: 0:3:wrong\n1\tyes\tno\tO\n",
    "intent_last.txt": "play O\ncéline B-artist\ndion I-artist\nnow O\nplay\n\nyes O\nno\n",
    "short.yml": RASA.format("(artist)"),
    "synonym.yml": RASA.format("(artist:Dion)"),
    "object.yml": RASA.format('{"entity": "artist", "group": "1"}'),
    "several.yml": RASA.format('[{"entity": "artist"}, {"entity": "person"}]'),
    "listed.yml": "nlu:\n- intent: play\n  examples:\n  - text: |\n      play [céline dion](artist) now\n"
    "    metadata: {a: b}\n- intent: no\n  examples:\n  - yes\n",
    "commas.csv": "text,intent\nplay [céline dion](artist) now,play\nyes,no\n",
    "typed.csv": "Our requests;\n;\n Intent ;UTTERANCE\nplay; play [artist : céline dion] now \n;\nno;yes\n",
    "tabs": "text\tintent\nplay [artist : céline dion] now\tplay\nyes\tno\n",
    "tagged.tsv": f"utterance\tslot_labels\tintent\n{TEXT}\tO B-artist I-artist O\tplay\nyes\tO\tno\n",
    "frame.csv": f',text,intent,slots\n0,{TEXT},play,"{ROWS[0]["slots"]}"\n1,yes,no,[]\n',
}
ENCODERS = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank lines": lambda text: "\n" + text + "\n  \n",
    "old mac": lambda text: text.replace("\n", "\r").rstrip(),
}


@pytest.mark.parametrize("variant", ENCODERS)
@pytest.mark.parametrize("name", FILES)
def test_formats_yield_identical_records(name, variant, save, read):
    assert read(save(name, ENCODERS[variant](FILES[name]))) == EXPECTED


@pytest.mark.parametrize("name", ["records.jsonl", "list.json", "short.yml", "commas.csv", "bio.conll"])
def test_format_is_detected_from_content(name, save, read):
    assert read(save("data", FILES[name])) == EXPECTED
    assert read(save(f"{name}.gz", gzip.compress(FILES[name].encode()))) == EXPECTED


def test_plain_text_is_not_parsed_for_markup(save, read):
    texts = ["take vitamin B-12", "play [this](that), please", " 007 "]
    assert read(save("a.txt", "\n\n".join(texts))) == [(text, None, []) for text in texts]
    assert read(save("a.csv", "text,intent\n"), format="text") == [("text,intent", None, [])]


def test_adjacent_slots_with_same_label_are_not_merged(save, read):
    for tags in ("B-x B-x", "I-x B-x", "S-x S-x", "U-x U-x"):
        assert read(save("a.jsonl", to_json_lines({"tokens": ["a", "b"], "tags": tags})))[0][2] == [
            ("x", "a"),
            ("x", "b"),
        ]


def test_offsets_refer_to_text_column(save):
    row = {"utt": "明日の天気", "annot_utt": "[date : 明日] の [topic : 天気]", "scenario": "weather"}
    [record] = read_records(save("a.jsonl", to_json_lines(row)))
    assert record["domain"] == "weather"
    assert [(slot["start"], slot["end"]) for slot in record["slots"]] == [(0, 2), (3, 5)]


def test_columns_are_mapped_by_name_or_position(save, read):
    body = "play [céline dion](artist) now,play,urgent\nyes,no,low\n"
    assert (
        read(
            save("a.csv", f"Frage,Ziel,tags\n{body}"), columns={"text": "frage", "intent": "Ziel", "tags": ""}
        )
        == EXPECTED
    )
    assert read(save("b.csv", body), columns={"text": "1", "intent": "2"}) == EXPECTED
    with pytest.raises(InputError, match="no column 'Zeil' for the intent"):
        read(save("c.csv", f"text,Ziel,x\n{body}"), columns={"intent": "Zeil"})


def test_column_override_falls_back_only_without_unknown_columns(save, read):
    with pytest.raises(InputError, match="no column 'Topik' for the intent"):
        read(save("a.csv", "text,label,Topic\nplay jazz,1,play\n"), columns={"intent": "Topik"})
    assert read(save("b.csv", FILES["commas.csv"]), columns={"intent": "Topic"}) == EXPECTED


def test_disabled_record_column_is_ignored(save, read):
    assert read(save("a.jsonl", FILES["records.jsonl"]), columns={"slots": ""})[0] == (TEXT, "play", [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "a\n\nb\n"),
        ("a.csv", "id,text\n1,[a](x)\n2,\n3,b\n"),
        (
            "a.jsonl",
            to_json_lines(
                {"text": "a", "slots": [[5, 9, "x"]]}, {"text": None}, {"utt": "b", "annot_utt": "c"}
            ),
        ),
    ],
)
def test_iterate_texts_keeps_every_row_and_ignores_labels(name, content, save):
    assert list(DataReader(save(name, content)).iterate_texts(None)) == ["a", "", "b"]


def test_explicit_utf8_strips_bom(save, read):
    assert read(save("a.csv", FILES["commas.csv"].encode("utf-8-sig")), encoding="UTF8") == EXPECTED


def test_non_utf8_file_requires_encoding(save, read):
    path = save("a.csv", FILES["commas.csv"].encode("cp1252"))
    with pytest.raises(InputError, match=r"line 2: .*`encoding`"):
        read(path)
    assert read(path, encoding="cp1252") == EXPECTED


def write_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_xlsx_cells_are_read_as_displayed(tmp_path, read):
    path = tmp_path / "a.xlsx"
    rows = [["Title"], [], ["Text", "Intent"], ["NA", "yes"], ["007", True], [7, 2.0], ["[a](b)", "c"]]
    book = write_workbook(path, Notes=[["Example"], ["see the next sheet"]], Data=rows)
    book["Data"]["A6"].number_format = "000"
    book.save(path)
    assert read(path) == [("NA", "yes", []), ("007", "TRUE", []), ("007", "2", []), ("a", "c", [("b", "a")])]


def test_xlsx_dates_are_rejected_only_in_used_columns(tmp_path, read):
    day = datetime.date(2024, 1, 2)
    write_workbook(tmp_path / "a.xlsx", Data=[["text", "added"], ["hi", day], [day, day]])
    with pytest.raises(InputError, match=r'sheet "Data", row 3: .*date'):
        read(tmp_path / "a.xlsx")


def test_xlsx_sheet_names_define_splits(tmp_path, read):
    write_workbook(tmp_path / "a.xlsx", Train=[["text"], ["a"]], Dev=[["text"], ["b"]])
    assert DataReader(tmp_path / "a.xlsx").splits == ["train", "validation"]
    assert read(tmp_path / "a.xlsx", "dev") == [("b", None, [])]


GOOD = to_json_lines({"text": "a"})
BAD_FILES = [
    ("a.jsonl", GOOD + "\n{broken\n", "line 3: invalid JSON"),
    ("a.jsonl", GOOD + "[1]\n", "line 2: expected a JSON object"),
    ("a.jsonl", GOOD + to_json_lines({"intent": "x"}), 'line 2: "text" is missing'),
    (
        "a.jsonl",
        GOOD + to_json_lines({"text": "ab", "slots": [[0, 2, "x"], [1, 2, "y"]]}),
        "line 2: .*overlap",
    ),
    ("a.jsonl", to_json_lines({"tokens": ["a"], "tags": [0]}) + GOOD, "line 1: .*number with no name"),
    ("a.jsonl", to_json_lines({"text": "a", "split": "train"}) + GOOD, "line 2: the row names no split"),
    ("a.jsonl", GOOD.encode() * 5000 + b"\xff\n", "line 5001: the file is not UTF-8"),
    ("a.json", '[{"text": "a"}, {"text": 1}]', 'item 2: "text" must be a string'),
    ("a.csv", 'text,intent\n"two\nlines",a\nx,y,z\n', "line 4: the row has 3 cells"),
    ("a.csv", 'text,intent\na,b\n"open,a\nx,y\n', "line 3: unexpected end"),
    ("a.csv", "text,intent\nplay [madonna](artist,a\n", "line 2: the slot near"),
    ("a.csv", "text,intent\nplay [artist : madonna,a\n", "line 2: the slot near"),
    ("a.csv", "text,intent,Text\na,b,c\n", "line 1: .* more than once"),
    ("a.csv", "a,b\nc,d\n", 'line 1: no header has a "text" column'),
    ("a.csv", "text,intent\n", "there are no rows"),
    ("a.conll", "a O\nb X-y\n", "line 2: 'X-y' is not a tag"),
    ("a.conll", "a O\nb O\n\nc\n", "line 4: expected 2 columns"),
    ("a.yml", "nlu:\n- intent: a\n  examples: |\n    - x\n    - [y]{entity}\n", "line 5: .*not valid JSON"),
    ("a.yml", "nlu:\n- intent: a\n  examples: |\n    - x\n    y\n", "line 5: .*does not start"),
    ("a.yml", "nlu:\n- intent: a\n  examples: |\n    - x\n  examples: |\n    - y\n", "line 5: .*twice"),
    ("a.yml", "nlu:\n- intent: a\n  examples: >\n    - x\n    - y\n", "line 3: .*joins"),
    ("a.txt", MTOP.format("5:99"), "line 1: .*do not fit"),
    ("a.txt", "\n", "there are no rows"),
    ("a.parquet", b"PAR1 cut short", "not readable Parquet"),
    ("a.xlsx", b"PK\x03\x04 cut short", "not a readable xlsx"),
    ("a.jsonl.gz", gzip.compress(GOOD.encode())[:-9], "cannot be read"),
]


@pytest.mark.parametrize(("name", "content", "message"), BAD_FILES, ids=[case[2] for case in BAD_FILES])
def test_error_names_file_line_and_cause(name, content, message, save, read):
    with pytest.raises(InputError, match=f"{name}[,:] .*{message}"):
        read(save(name, content))


def test_labelled_reading_requires_intent(save):
    with pytest.raises(InputError, match=r"a\.jsonl, line 2: the row has no intent"):
        list(read_records(save("a.jsonl", to_json_lines(ROWS[1], {"text": "b"})), labelled=True))


def test_seq_files_require_equal_lengths(save, read, tmp_path):
    save("atis/seq.in", "play  céline dion now \r\nyes\r\n")
    save("atis/label", "\ufeffplay\nno\n\n")
    save("atis/seq.out", "O B-artist I-artist O\nO\n")
    assert read(tmp_path / "atis") == EXPECTED
    save("atis/seq.out", "O B-artist I-artist O\nO O\n")
    with pytest.raises(InputError, match=r"seq\.out, line 2: there are 1 tokens but 2 tags"):
        read(tmp_path / "atis")
    save("atis/seq.out", "O B-artist I-artist O\n")
    with pytest.raises(InputError, match=r"seq\.in, line 2: seq\.out has no line"):
        read(tmp_path / "atis")


def test_slot_values_from_rasa_and_snips(save, tmp_path):
    save("bot/a.yml", "nlu:\n- intent: go\n  examples: |\n    - to [LA](city:Los Angeles) on [mon](day)\n")
    save("bot/b.yml", "nlu:\n- synonym: New York\n  examples: |\n    - nyc\n")
    synonyms = read_slot_definitions(tmp_path / "bot").slot_values
    assert (synonyms["city"]["LA"], synonyms["city"]["nyc"]) == ("Los Angeles", "New York")
    assert "LA" not in synonyms["day"]
    entities = {"person": {"data": [{"value": "Dion", "synonyms": ["céline"]}]}}
    snips = save("a.json", json.dumps(json.loads(FILES["snips.json"]) | {"entities": entities}))
    assert read_slot_definitions(snips).slot_values == {"artist": {"Dion": "Dion", "céline": "Dion"}}
    assert read_slot_definitions(save("a.csv", FILES["commas.csv"])).slot_values == {}


def test_read_slot_values_from_every_format(save, tmp_path):
    write_workbook(tmp_path / "a.xlsx", Values=[["Label", "Value", "Canonical"], ["country", "no", "NO"]])
    for path in (
        save("a.json", '{"country": {"NO": ["no"]}}'),
        save("a.yaml", "country:\n  NO: [no]\n"),
        save("a.csv", "label;value;canonical\ncountry;no;NO\n"),
        tmp_path / "a.xlsx",
    ):
        assert read_slot_values(path) == {"country": {"no": "NO", "NO": "NO"}}
    for name, content in {"c.json": '{"city": ["Pune"]}', "c.csv": "label,value\ncity,Pune\n"}.items():
        assert read_slot_values(save(name, content)) == {"city": {"Pune": "Pune"}}
    assert read_slot_values(save("d.json", '{"city": []}')) == {"city": {}}
    with pytest.raises(InputError, match=r"line 3: .*maps to both"):
        read_slot_values(save("b.csv", "label,value,canonical\ncity,la,Los Angeles\ncity,la,Louisiana\n"))


@pytest.mark.parametrize(
    "header", ["slots,id", "spans,id", "label,id", "label,annotation_id", "places,annotation_id"]
)
def test_brackets_are_text_in_table_with_spans_column(header, save, read):
    spans = '"[{""start"": 3, ""end"": 7, ""labels"": [""city""]}]"'
    rows = read(save("a.csv", f"text,{header}\nsee [a](b),,1\nto Pune,{spans},2\n"))
    assert rows == [("see [a](b)", None, []), ("to Pune", None, [("city", "Pune")])]


@pytest.mark.parametrize("column", ["slots", "Slots", "entities"])
def test_brackets_are_markup_if_offsets_are_the_exception(column, save, read):
    spans = '"[{""start"": 3, ""end"": 7, ""label"": ""SL:city""}]"'
    rows = read(save("a.csv", f"text,{column}\nto Pune,{spans}\nto Agra,{spans}\nsee [a](b),\n"))
    assert rows[1:] == [("to Agra", None, [("SL:city", "Agra")]), ("see a", None, [("b", "a")])]


def test_brackets_are_markup_in_unlabelled_row(save, read):
    assert read(save("a.csv", "text,label\nsee [a](b),\nstop,stop\n"))[0] == ("see a", None, [("b", "a")])


@pytest.mark.parametrize(
    ("name", "content", "hint"),
    [
        ("a.csv", "text,class\nstop,stop\n", "under 'class', set `columns` to intent=NAME$"),
        ("a.csv", "text,intent,note\nstop,,x\n", "the row has no intent$"),
        ("a.csv", "text,labels\nstop,stop\n", "or to intent=labels if it is the intent"),
        ("a.jsonl", '{"text": "stop", "labels": 3}', "or to intent=labels if it is the intent"),
    ],
)
def test_missing_intent_error_names_candidate_columns(save, name, content, hint):
    with pytest.raises(InputError, match=hint):
        list(read_records(save(name, content), labelled=True))


def test_column_numbers_do_not_turn_a_header_into_a_row(save, read, tmp_path):
    columns = {"text": "1", "intent": "2"}
    write_workbook(tmp_path / "a.xlsx", Sheet=[["Text", "Intent"], ["yes", "no"]])
    for path in (save("a.csv", "intent,text\nno,yes\n"), tmp_path / "a.xlsx"):
        assert read(path, columns=columns) == EXPECTED[1:]
    with pytest.raises(
        InputError, match="line 1: the table has a header, so set `columns` to intent=category"
    ):
        read(save("b.csv", "text,category,intent\nyes,a,b\n"), columns=columns)


def test_labelled_row_without_slots_column_has_inline_slots(save, read):
    markup = "play [céline dion](artist) now"
    rows = {"text": markup, "intent": "play"}, {"query": markup, "label": "play"}
    assert read(save("a.jsonl", to_json_lines(*rows))) == EXPECTED[:1] * 2
    assert read(save("a.json", json.dumps([{"intent": "play", "examples": [markup]}]))) == EXPECTED[:1]
    literal_rows = (
        {"text": markup, "intent": "play", "slots": []},
        {"text": markup},
        {"text": markup, "label": []},
    )
    assert [row[0] for row in read(save("b.jsonl", to_json_lines(*literal_rows)))] == [markup] * 3


def test_unused_slot_value_columns_are_reported(save, caplog):
    with pytest.raises(InputError, match='line 2: the column "Synonyms" cannot be used'):
        read_slot_values(save("a.csv", "entity,value,Synonyms\ncity,New York,nyc\n"))
    assert read_slot_values(save("b.csv", "label,value,note\ncity,Pune,new\n")) == {"city": {"Pune": "Pune"}}
    assert 'b.csv: not used: column "note" (1)' in caplog.text
