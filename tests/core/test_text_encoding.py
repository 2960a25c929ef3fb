import random
import unicodedata

import pytest
import regex
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from hf_slu import InputError
from hf_slu.core.records import make_slot
from hf_slu.core.text_encoding import (
    TextEncoder,
    add_word_pre_tokenizer,
    has_boundary_inside_word,
    iterate_tag_spans,
    split_words,
)
from hf_slu.data import DataOptions, read_records
from hf_slu.initialization.tokenizer import train_tokenizer


def build_pretrained_tokenizer(kind, texts):
    special = {
        "special_tokens": ["[UNK]", "[CLS]", "[SEP]", "</s>"],
        "vocab_size": 400,
        "show_progress": False,
    }
    if kind == "wordpiece":
        tokenizer, trainer = Tokenizer(models.WordPiece()), trainers.WordPieceTrainer(**special)
        tokenizer.normalizer, tokenizer.pre_tokenizer = (
            normalizers.BertNormalizer(),
            pre_tokenizers.BertPreTokenizer(),
        )
    elif kind == "unigram":
        tokenizer, trainer = (
            Tokenizer(models.Unigram()),
            trainers.UnigramTrainer(unk_token="[UNK]", **special),
        )
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    else:
        trainer = trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **special)
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(), decoders.ByteLevel()
    tokenizer.train_from_iterator(texts, trainer)
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    return add_word_pre_tokenizer(tokenizer, pretrained=True)


@pytest.fixture(scope="module", params=["wordpiece", "unigram", "bytes", "subwords", "words"])
def encoder(request, hard_texts):
    texts = [record["text"] for record in hard_texts]
    if request.param in ("subwords", "words"):
        return TextEncoder(train_tokenizer(texts * 2, request.param).backend_tokenizer, 500)
    return TextEncoder(build_pretrained_tokenizer(request.param, texts), 500)


def round_trip_slots(encoder, record):
    labels = sorted({slot["label"] for slot in record["slots"]})
    [encoded] = encoder.encode([record["text"]])
    tags = encoded.encode_tags(record["slots"], {label: index for index, label in enumerate(labels)})
    return [
        make_slot(record["text"], labels[label], encoded.get_word_start(first), encoded.get_word_end(last))
        for label, first, last in iterate_tag_spans(tags)
    ]


def test_hard_slots_round_trip_through_tags(encoder, hard_texts):
    for record in hard_texts:
        assert round_trip_slots(encoder, record) == record["slots"], record["id"]


def test_random_slots_round_trip_through_tags(encoder):
    words = [
        "e\u0301te\u0301",
        "\u095bरा",
        "क्\u200d",
        "İz",
        "ＡＢ",
        "7",
        "६",
        "'",
        "札",
        "の",
        "札幌の",
        "ｶﾞｷﾞ",
        "น้ำ",
        "ที่",
        "💃",
        "\u1112\u1161\u11ab",
        "ß",
    ]
    rng = random.Random(0)
    for _ in range(300):
        text, slots = rng.choice(["", " "]), []
        for word in rng.choices(words, k=rng.randint(1, 6)):
            text += word
            if rng.random() < 0.5:
                slots.append(make_slot(text, rng.choice("ab"), len(text) - len(word), len(text)))
            text += rng.choice([" ", "  ", "\t", "\n", "\u00a0", ",", " - "])
        assert round_trip_slots(encoder, {"text": text, "slots": slots}) == slots, ascii(text)


def test_encode_folds_case_and_digit_script(encoder):
    first, second = encoder.encode(["PLAY Jazz ६:३० ΟΔΟΣ", "play jazz 6:30 οδος"])
    assert first.input_ids == second.input_ids


@pytest.mark.parametrize("character", "\ufeff\u200b\u200e\u202a\u00ad", ids=ascii)
def test_encode_ignores_invisible_characters(encoder, character):
    text = f"{character}play {character}jazz{character} कल{character}"
    marked, clean = encoder.encode([text, "play jazz कल"])
    assert (marked.input_ids, marked.first_pieces) == (clean.input_ids, clean.first_pieces)
    assert [text[start:end].replace(character, "") for start, end in marked.spans] == ["play", "jazz", "कल"]


def test_zero_width_space_splits_words_and_soft_hyphen_does_not(encoder):
    marked, clean = encoder.encode(["play\u200bja\u00adzz", "play jazz"])
    assert (marked.input_ids, marked.first_pieces) == (clean.input_ids, clean.first_pieces)


def test_special_token_in_text_is_encoded_as_text(encoder):
    [encoded] = encoder.encode(["[SEP] </s>"])
    assert encoded.input_ids[-1] not in encoded.input_ids[:-1]


def test_slot_boundary_inside_word_expands_to_word(encoder):
    text = "play jazzy songs"
    slot = make_slot(text, "genre", 5, 9)
    assert has_boundary_inside_word(text, slot)
    assert round_trip_slots(encoder, {"text": text, "slots": [slot]})[0]["value"] == "jazzy"


def test_encode_rejects_text_over_token_limit(encoder):
    with pytest.raises(InputError, match="limit is 500"):
        encoder.encode(["play " * 600])


def test_encode_rejects_lone_surrogate(encoder):
    with pytest.raises(InputError, match="not valid Unicode"):
        encoder.encode(["play", "jazz \ud83d"])


@pytest.mark.parametrize("kind", ["wordpiece", "unigram", "bytes"])
@pytest.mark.parametrize("text", ["ライトをけして", "ปิดไฟที่ห้อง"])
def test_unspaced_letters_are_words_that_share_pretrained_tokens(kind, text):
    texts = [start + text[:3] + end for start in ("", "x ") for end in ("", text[3:], text[4:], text[5:])]
    tokenizer = build_pretrained_tokenizer(kind, texts * 5)
    [encoded] = TextEncoder(tokenizer, 500).encode([text])
    assert encoded.spans == split_words(text)
    assert len(set(encoded.first_pieces)) < len(encoded.spans)
    offsets = tokenizer.encode(text).offsets
    for (start, _), token in zip(encoded.spans, encoded.first_pieces, strict=True):
        assert offsets[token][0] <= start < offsets[token][1]


def test_long_run_or_unknown_letter_does_not_make_run_unknown():
    tokenizer = build_pretrained_tokenizer("wordpiece", ["あいう いうあ うあい"] * 5)
    for text, unknown in (("あいう" * 60, 0), ("あいゑうあ", 1), ("ゑあいう", 1)):
        [encoded] = TextEncoder(tokenizer, 500).encode([text])
        assert encoded.input_ids.count(0) == unknown
        assert len(encoded.input_ids) > 3


def test_split_words_separates_letters_digits_and_punctuation():
    text = "सुबह 6:45am's 札幌"
    assert [text[start:end] for start, end in split_words(text)] == [
        "सुबह",
        "6",
        ":",
        "45",
        "am",
        "'",
        "s",
        "札",
        "幌",
    ]


@pytest.mark.parametrize("locale", ["en-US", "hi-IN", "es-ES", "fr-FR", "ta-IN", "ja-JP"])
def test_massive_slots_round_trip_through_tags(real_data, hard_texts, locale):
    encoder = TextEncoder(
        build_pretrained_tokenizer("wordpiece", [record["text"] for record in hard_texts]), 500
    )
    for split in ("train", "validation", "test"):
        for record in read_records(f"massive:{locale}", split, DataOptions(data_dir=real_data)):
            if record["slots"]:
                assert round_trip_slots(encoder, record) == record["slots"], record


def test_word_starts_match_tokenizer_offsets(encoder, hard_texts):
    for encoded in encoder.encode([record["text"] for record in hard_texts]):
        expected = encoder.tokenizer.encode(encoded.text)
        assert encoded.input_ids == expected.ids
        for (start, end), first in zip(encoded.spans, encoded.first_pieces, strict=True):
            assert expected.offsets[first][0] < end and start <= expected.offsets[first][1]
        assert {expected.word_ids[first] for first in encoded.first_pieces} == set(expected.word_ids) - {None}


def test_unigram_unknown_token_covers_consecutive_unknown_letters():
    tokenizer = build_pretrained_tokenizer("unigram", ["あいう いうあ うあい"] * 5)
    [encoded] = TextEncoder(tokenizer, 500).encode(["あゑゐゑうゐい"])
    unknown = [encoded.input_ids[first] == 0 for first in encoded.first_pieces]
    assert unknown == [False, True, True, True, False, True, False]


def test_added_token_is_one_word(hard_texts):
    tokenizer = build_pretrained_tokenizer("wordpiece", [record["text"] for record in hard_texts])
    tokenizer.add_tokens(["new york", "r2d2"])
    [encoded] = TextEncoder(tokenizer, 500).encode(["call R2D2, New York now"])
    words = [encoded.text[start:end] for start, end in encoded.spans]
    assert words == ["call", "R2D2", ",", "New York", "now"]
    tokens = [tokenizer.id_to_token(encoded.input_ids[first]) for first in encoded.first_pieces]
    assert tokens[1:4] == ["r2d2", ",", "new york"]


def test_truncation_matches_tokenizer(encoder):
    text = "play jazz, 札幌の " * 300
    [encoded] = encoder.encode([text], truncation=True)
    encoder.tokenizer.enable_truncation(500)
    assert encoded.input_ids == encoder.tokenizer.encode(text).ids
    assert len(encoded.spans) == len(encoded.first_pieces) and encoded.first_pieces[-1] < 499


@pytest.mark.parametrize(
    "text",
    ["play songs by 👨🏻‍🚒 taylor swift", "🇮🇳🇯🇵🇫 a", "1️⃣2️⃣", "น้ำ ខ្មែរ", "🏴󠁧󠁢󠁳󠁣󠁴󠁿x 🙂‍↔️", "ｶﾞｷ 7\u0301a"],
    ids=ascii,
)
def test_slot_offsets_are_grapheme_cluster_boundaries(encoder, text):
    [encoded] = encoder.encode([text])
    clusters = [match.span() for match in regex.finditer(r"\X", text)]
    for word, (start, end) in enumerate(encoded.spans):
        assert encoded.get_word_start(word) == max(left for left, _ in clusters if left <= start)
        assert encoded.get_word_end(word) == min(right for _, right in clusters if right >= end)


def test_split_words_matches_word_pre_tokenizer():
    pre_tokenizer = add_word_pre_tokenizer(Tokenizer(models.WordLevel())).pre_tokenizer
    # The two Unicode databases can be of different versions, so only long-established characters count.
    characters = [
        character
        for character in map(chr, range(0x20, 0x20100))
        if unicodedata.ucd_3_2_0.category(character) not in ("Cn", "Cs", "Co")
    ]
    for start in range(0, len(characters), 100):
        text = "".join(f"a{character}0{character} " for character in characters[start : start + 100])
        assert split_words(text) == [span for _, span in pre_tokenizer.pre_tokenize_str(text)]
