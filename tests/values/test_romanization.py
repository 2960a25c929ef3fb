"""Comparison of Devanagari and Latin spellings."""

import pytest

from hf_slu.values.romanization import count_vowel_differences, parse_pronunciation

EQUAL_PAIRS = """राहुल:rahul आशा:asha प्रिया:priya लक्ष्मी:laxmi लक्ष्मी:lakshmi दीपक:deepak मेहता:mehta फ़रहान:farhan
सिंह:singh शाह:shah ऐश्वर्या:aishwarya विजय:vijay कृष्णा:krishna मम्मी:mummy पूजा:pooja चोपड़ा:chopra मुंबई:mumbai
दिल्ली:delhi लखनऊ:lucknow जॉन:john माइक:mike लाइट:light किचन:kitchen वॉशिंगटन:washington"""
DIFFERENT_PAIRS = "राहुल:rahil आशा:usha राम:rima कमल:komal मोहन:mona अजय:jay अमित:met जून:john रवि:reva"


def is_same_word(pair):
    devanagari, latin = map(parse_pronunciation, pair.split(":"))
    return (
        devanagari.consonants == latin.consonants and count_vowel_differences(devanagari, latin) is not None
    )


@pytest.mark.parametrize("pair", EQUAL_PAIRS.split())
def test_transliterations_of_one_word_match(pair):
    assert is_same_word(pair)


@pytest.mark.parametrize("pair", DIFFERENT_PAIRS.split())
def test_similar_words_do_not_match(pair):
    assert not is_same_word(pair)
