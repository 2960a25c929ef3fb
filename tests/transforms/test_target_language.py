import numpy as np
import pytest

from hf_slu import InputError, induce_lexicon, read_lexicon
from hf_slu.languages import find_language, list_languages
from hf_slu.transforms.clock_times import write_clock_word
from hf_slu.transforms.lexicon import word_embeddings
from hf_slu.transforms.lexicon.cldr import build_cldr_lexicon
from hf_slu.transforms.lexicon.induction import find_best_matches
from hf_slu.transforms.lexicon.slot_values import induce_slot_lexicon
from hf_slu.transforms.lexicon.word_frequencies import find_foreign_words, get_zipf_frequencies, has_word_list
from hf_slu.transforms.romanization import romanize_lexicon, sample_romanizations
from hf_slu.transforms.substitution import WordSubstitution
from hf_slu.transforms.target_language import TargetLanguageVariants

MASSIVE_LOCALES = """
af-ZA am-ET ar-SA az-AZ bn-BD ca-ES cy-GB da-DK de-DE el-GR en-US es-ES fa-IR fi-FI fr-FR he-IL hi-IN hu-HU
hy-AM id-ID is-IS it-IT ja-JP jv-ID ka-GE km-KH kn-IN ko-KR lv-LV ml-IN mn-MN ms-MY my-MM nb-NO nl-NL pl-PL
pt-PT ro-RO ru-RU sl-SL sq-AL sv-SE sw-KE ta-IN te-IN th-TH tl-PH tr-TR ur-PK vi-VN zh-CN zh-TW
"""


@pytest.mark.parametrize("tag", MASSIVE_LOCALES.split())
def test_particles_match_language_script(tag):
    language = find_language(tag)
    assert language.code == tag[:2]
    assert all(map(language.matches_script, " ".join(language.particles + language.endings).split()))


def test_find_language_normalizes_tags():
    assert find_language("hi") == find_language("HI_in") == find_language("hi-Deva-IN")
    assert find_language("hi-Latn").romanized
    assert not find_language("es-Latn").romanized


@pytest.mark.parametrize("tag", ["", "hindi", "xx", "hi-Cyrl", "ja-Latn"])
def test_variants_raise_on_unsupported_tag(tag):
    with pytest.raises(InputError, match=tag or "''"):
        TargetLanguageVariants(tag, {})


@pytest.mark.parametrize(
    "content", ["Play चलाओ\nplay  बजाओ\n\nplay चलाओ\n", '\ufeff# note\r\nplay\tचलाओ\t\r\nplay \t "बजाओ"']
)
def test_read_lexicon(content, tmp_path):
    (tmp_path / "lexicon").write_bytes(content.encode())
    assert read_lexicon(tmp_path / "lexicon") == {"play": ["चलाओ", "बजाओ"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a b\nplay\n", "line 2: expected a word and its translation"),
        (b"a b\nplay pon 0.9\n", "line 2: expected"),
        (b"a b\nday d\xeda\n", "line 2: not UTF-8"),
        (b"\n", "no entries"),
        ("कल tomorrow".encode(), "swapped"),
    ],
)
def test_read_lexicon_raises_on_invalid_file(content, message, tmp_path):
    (tmp_path / "lexicon").write_bytes(content)
    with pytest.raises(InputError, match=f"lexicon.*{message}"):
        read_lexicon(tmp_path / "lexicon")


def test_substitution_replaces_whole_words_at_its_rates(sample_outputs):
    lexicon = {"play": ["बजा दो"], "it": ["यह"]}
    markup = "Play [a:it] items, it's [b:play]"
    assert sample_outputs(WordSubstitution(lexicon, 1), markup) == {"बजा दो [a:यह] items, it's [b:बजा दो]"}
    assert sample_outputs(WordSubstitution(lexicon, 1, slot_rate=0), markup) == {
        markup.replace("Play", "बजा दो")
    }


def test_substitution_prefers_longest_match(sample_outputs):
    lexicon = {"wake up": ["जागो"], "up": ["ऊपर"], "new york": ["न्यूयॉर्क"]}
    markup = "wake up, up in [a:New York] new [b:york]"
    assert sample_outputs(WordSubstitution(lexicon, 1), markup) == {"जागो, ऊपर in [a:न्यूयॉर्क] new [b:york]"}


def test_variant_rates_are_independent(sample_outputs):
    def sample_variants(*rates):
        return sample_outputs(TargetLanguageVariants("hi", {"play": ["चलाओ"]}, *rates), "play the [a:song]")

    assert sample_variants(0, 0, 0) == {"play the [a:song]"}
    assert sample_variants(1, 0, 0) == {"the [a:song] play"}
    assert sample_variants(0, 1, 0) == {"चलाओ [a:song]"}
    assert "play the [a:song] को करो" in sample_variants(0, 0, 1)


def test_japanese_is_written_without_spaces(sample_outputs):
    variants = TargetLanguageVariants("ja", {"play": ["再生"], "new": ["新"], "song": ["曲"]}, 1, 1, 0)
    assert sample_outputs(variants, "play [a:new song]") == {"[a:新曲]再生"}


def test_find_best_matches_prefers_frequent_words_and_rejects_distant_ones():
    cosines = np.array([[0.95, 0.9, 0.3], [0.4, 0.5, 0.7]])
    assert find_best_matches(cosines, np.array([6.0, 5.0]), np.array([6.0, 6.0, 5.0])) == [[0], []]
    assert find_best_matches(cosines, np.array([6.0, 5.0]), np.array([4.0, 6.0, 5.0])) == [[1], []]


def test_find_foreign_words_detects_related_language():
    assert find_foreign_words(find_language("uk"), ["время", "час", "на"]) == {"время"}


def test_cldr_lexicon_has_full_calendar_names_for_every_word_list():
    lexicons = {
        language.code: build_cldr_lexicon(language, get_zipf_frequencies(language))
        for language in filter(has_word_list, list_languages())
    }
    assert all({"monday", "december", "tomorrow"} <= lexicon.keys() for lexicon in lexicons.values())
    assert (lexicons["pt"]["monday"], lexicons["hi"]["march"]) == (["segunda-feira"], ["मार्च"])


def test_induction_embeds_each_word_once(monkeypatch, tmp_path):
    embedded = []
    embeddings = {"water": 0, "पानी": 0, "house": 1, "घर": 1}

    def embed_words(words):
        embedded.extend(words)
        return np.array(
            [np.eye(2)[embeddings[word]] if word in embeddings else np.zeros(2) for word in words]
        )

    monkeypatch.setenv("HF_SLU_CACHE", str(tmp_path))
    monkeypatch.setattr(word_embeddings, "_embed_words", embed_words)
    expected = {"water": ["पानी"], "tomorrow": ["कल"], "seven": ["सात"]}
    assert induce_lexicon(["Water the zzyzx tomorrow", "seven"], "hi", list_size=500) == expected
    embedded.clear()
    assert induce_lexicon(["house", "qwfp"], "hi-Latn", list_size=500) == {"house": ["घर"]}
    assert embedded == ["qwfp"]


def test_induce_slot_lexicon_translates_phrases_and_substitutes_names(monkeypatch, tmp_path):
    today, night, name, water, other = np.eye(5)
    embeddings = {"आज": today, "रात": night, "tonight": today + night, "आज रात": today + night}
    embeddings |= {"राम": name, "john": name + other, "water": water, "पानी": water}

    def embed_words(texts):
        vectors = np.array([embeddings.get(text.lower(), -other) for text in texts])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    monkeypatch.setenv("HF_SLU_CACHE", str(tmp_path))
    monkeypatch.setattr(word_embeddings, "_embed_words", embed_words)
    lexicon = induce_slot_lexicon(["Tonight", "tonight", "John", "water", "water"], "hi", {"water": ["पानी"]})
    assert (lexicon.keys(), lexicon["tonight"], lexicon["john"][0]) == (
        {"tonight", "john"},
        ["आज रात"],
        "राम",
    )
    assert induce_slot_lexicon([], "hi", {}) == {}


def test_variants_replace_loose_prepositions(sample_outputs):
    outputs = sample_outputs(TargetLanguageVariants("hi", {}, 0, 0, 1), "songs by [a:adele]")
    assert {text.split()[1] for text in outputs} >= {"का", "को", "से"}


def test_variants_keep_directional_prepositions(sample_outputs):
    outputs = sample_outputs(TargetLanguageVariants("hi", {}, 0, 0, 1), "turn on from [a:here] to [b:there]")
    assert all({"on", "from", "to"} <= set(text.split()) for text in outputs)


@pytest.mark.parametrize("hour", ["7:30:00", "7,30", "7 30", "7", "seven oh five", "six forty-five"])
def test_write_clock_word_inserts_day_part_before_hour(hour):
    result = write_clock_word({"text": f"march 5 {hour} PM", "slots": []}, "बजे", {"p": "शाम"})
    assert result["text"] == f"march 5 शाम {hour} बजे"


def test_variants_insert_day_part_inside_slot(sample_outputs):
    lexicon = {"morning": ["सुबह"], "night": ["रात"]}
    outputs = sample_outputs(TargetLanguageVariants("hi", lexicon, 0, 1, 0), "[t:six thirty am] or 9pm")
    assert outputs == {"[t:सुबह six thirty बजे] or रात 9 बजे", "[t:six thirty बजे] or 9 बजे"}


def test_induce_lexicon_raises_without_word_list():
    with pytest.raises(InputError, match="no word list for Khmer"):
        induce_lexicon(["play"], "km")


@pytest.mark.parametrize(
    ("word", "expected_subset"),
    [
        ("है", {"hai", "he"}),
        ("में", {"mein", "me"}),
        ("नहीं", {"nahi", "nahin", "nhi"}),
        ("समझना", {"samajhna"}),
        ("सोमवार", {"somvar", "somwaar"}),
        ("पहले", {"pahle", "pehle"}),
        ("मित्र", {"mitra"}),
        ("के लिए", {"ke liye", "ke lie"}),
    ],
)
def test_sample_romanizations_covers_common_forms(word, expected_subset):
    assert expected_subset <= set(sample_romanizations(word, find_language("hi-Latn"), 200))


def test_romanize_lexicon_is_code_mixed():
    source = {"calendar": ["कैलेंडर"], "day": ["दिन"], "from": ["से"]}
    lexicon = romanize_lexicon(source, find_language("hi-Latn"))
    assert set(lexicon["calendar"]) == {"calendar"}
    assert set(lexicon["day"]) == {"day", "din"}
    assert set(lexicon["from"]) == {"se"}


@pytest.mark.parametrize("lexicon", [{}, {"yes": ["हाँ", "जी"], "no": ["कोई"]}])
@pytest.mark.parametrize(("text", "expected"), [("Yes", "haan"), ("no", "nahi"), ("okay", "theek hai")])
def test_romanized_hindi_has_conversational_words(lexicon, text, expected, sample_outputs):
    assert expected in sample_outputs(TargetLanguageVariants("hi-Latn", lexicon), text)
    assert expected not in sample_outputs(TargetLanguageVariants("hi", lexicon), text)


def test_romanized_variants_are_ascii(sample_outputs):
    variants = TargetLanguageVariants("hi-Latn", {"tomorrow": ["कल"]}, 1, 1, 1)
    texts = sample_outputs(variants, "rain [d:tomorrow]")
    assert all(map(str.isascii, texts))
    assert any(text.startswith("[d:kal] ko rain") for text in texts)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("at five pm", "at five बजे"),
        ("7:30am, or Six Thirty p. m. today", "7:30 बजे, or Six Thirty बजे today"),
        ("ten o'clock pm.", "ten बजे."),
        ("which city am i in, and which one am i", "which city am i in, and which one am i"),
        ("i am the one amy called at 5 a month ago", "i am the one amy called at 5 a month ago"),
    ],
)
def test_write_clock_word_matches_only_hours(text, expected):
    assert write_clock_word({"text": text, "slots": []}, "बजे", {})["text"] == expected
