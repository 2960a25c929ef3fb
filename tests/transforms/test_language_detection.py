import pytest

from hf_slu.transforms.lexicon.language_detection import detect_language


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Réveille-moi demain à sept heures", "fr"),
        ("pon una alarma para las siete", "es"),
        ("Wie wird das Wetter morgen?", "de"),
        ("Spotify पर गाना चलाओ", "hi-IN"),
        ("wake me up at seven", None),
        ("play la vie en rose by edith piaf", None),
        ("merci beaucoup", None),
        ("c. n. n.", None),
        ("12:30", None),
    ],
)
def test_detect_language(text, expected):
    assert detect_language(text, ["en", "es", "fr", "de", "hi-IN"]) == expected
