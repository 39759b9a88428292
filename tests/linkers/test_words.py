import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kbqa.words import WORD, fold, identifier_words, split_words, stem


@pytest.mark.parametrize(
    ("text", "folded"),
    [
        ("Skłodowska", "sklodowska"),
        ("RÖNTGEN", "rontgen"),
        ("Straße", "strasse"),
        ("“ＡＢ’１”", '"ab\'1"'),
        ("が", "が"),
    ],
)
def test_fold(text, folded):
    assert fold(text) == folded


@pytest.mark.parametrize(
    ("identifier", "words"),
    [
        ("birthCity", "birth city"),
        ("BIRTH_CITY", "birth city"),
        ("HTTPServer", "http server"),
        ("userIDs", "user ids"),
        ("line2", "line 2"),
        ("CO2Level", "co2 level"),
        ("größteStadt", "größte stadt"),
    ],
)
def test_identifier_words(identifier, words):
    assert identifier_words(identifier) == words


@pytest.mark.parametrize(
    "forms", ["city cities", "movie movies", "manage managed managing", "star starring", "win won"]
)
def test_forms_share_a_stem(forms):
    assert len({stem(word) for word in forms.split()}) == 1


@pytest.mark.parametrize(("one", "other"), [("news", "new"), ("king", "k"), ("speed", "spe"), ("boss", "bos")])
def test_other_words_keep_their_endings(one, other):
    assert stem(one) != stem(other)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("AT&T's", "at and t s"),
        ("OPPO手机", "oppo 手 机"),
        ("Jose\u0301_Rizal", "jose rizal"),
        ("नई दिल्ली", "नई दिल्ली"),
    ],
)
def test_split_words(text, words):
    assert split_words(text) == words.split()


@settings(derandomize=True, max_examples=300)
@given(st.text())
def test_every_word_has_a_place_in_the_text(text):
    assert len(split_words(text)) == len(WORD.findall(text))
