import gzip
import json

import numpy as np
import pytest

from kbqa.datasets.labelled_spans import LabelledText, Span, read_labelled
from kbqa.errors import InputError
from kbqa.evaluation.spans import SpanScores, covered_share
from kbqa.text.zooming import layout
from kbqa.text.zooming.layout import Layout
from kbqa.text.zooming.markers import FIRST, UNMARKED
from kbqa.text.zooming.tokens import tokenize

GOOD = {"id": 7, "text": "Ab cd. Ef.", "spans": [{"label": "x", "start": 2, "end": 7.0}]}


def units(text, sentence_starts=None):
    """Its paragraphs, each a list of sentences."""
    found, paragraphs = Layout(text, sentence_starts), []
    sentences = found.characters(found.sentences[:-1], found.sentences[1:])
    for (start, end), opens in zip(sentences, found.opens_paragraph, strict=True):
        paragraphs += [[]] * bool(opens)
        paragraphs[-1].append(text[start:end])
    return paragraphs


def test_tokens_are_words_signs_and_ideographs():
    text = " Café's 12b, 天气😀"
    tokens = tokenize(text)
    assert [text[a:b] for a, b in zip(*tokens[:2], strict=True)] == ["Café", "'", "s", "12b", ",", "天", "气", "😀"]
    cafe, folded, year, other_year, anagram = tokenize("Café cafe 1999 2024 face").words
    assert cafe == folded != anagram and year == other_year


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mr. Li came\nhome. He left.\nThe end", [["Mr. Li came\nhome.", "He left."], ["The end"]]),
        ("One.\r\n\r\ntwo\r\nthree", [["One."], ["two\r\nthree"]]),
        ("Do: (a) this; and (b) that.", [["Do:"], ["(a) this; and"], ["(b) that."]]),
        ("iv. First\n2. Second. 3. Third", [["iv. First"], ["2. Second."], ["3. Third"]]),
        ("It is 3.5 m. Smith v. J. Doe won.", [["It is 3.5 m. Smith v. J. Doe won."]]),
        ("天晴。风大。 事项：一、买米；二、买茶。", [["天晴。", "风大。"], ["事项："], ["一、买米；"], ["二、买茶。"]]),
        ("Go on. " * 8, [["Go on."] * 4] * 2),
    ],
)
def test_sentences_and_paragraphs(text, expected):
    assert units(text) == expected


def test_given_sentences_are_kept_and_an_endless_one_is_cut():
    assert units("no stop here. Or there", [0, 8]) == [["no stop", "here. Or there"]]
    assert np.diff(Layout("word " * 900).sentences).tolist() == [300, 300, 300]


@pytest.mark.parametrize(
    ("markers", "expected"),
    [
        ("1. (a) (b) Plain 2. (a) 3.", [FIRST, FIRST, 1, UNMARKED, 0, FIRST, 4]),
        ("(g) (h) (i) (j)", [FIRST, 0, 1, 2]),
        ("(a) (i) (ii) (b)", [FIRST, FIRST, 1, 0]),
        ("九、 （一） 十、 （二） 十一、", [FIRST, FIRST, 0, 1, 2]),
        ("1. 1.1. 1.2. 2. 5.", [FIRST, FIRST, 1, 0, 3]),
    ],
)
def test_a_marker_follows_the_one_before_it_in_its_own_list(markers, expected):
    assert Layout("\n".join(f"{marker} Item" for marker in markers.split())).earlier.tolist() == expected


def test_an_oversized_document_is_refused(monkeypatch):
    monkeypatch.setattr(layout, "MAX_DOCUMENT_TOKENS", 3)
    with pytest.raises(InputError, match="4 tokens; the limit is 3"):
        Layout("a b c d")


@pytest.mark.parametrize("content", [json.dumps(GOOD) + "\r\n\r\n", json.dumps([GOOD]), json.dumps(GOOD, indent=1)])
def test_lines_and_lists_are_read_and_spans_are_trimmed(content, tmp_path):
    (tmp_path / "d.json.gz").write_bytes(gzip.compress(content.encode("utf-8-sig")))
    assert read_labelled(tmp_path / "d.json.gz") == [LabelledText("Ab cd. Ef.", [Span("x", 3, 6)], "7")]


def test_a_run_of_sentences_with_one_label_is_one_span(tmp_path):
    record = {"sentences": ["A b", "", "C", "D", "E"], "labels": ["x", "y", "x", None, "x"]}
    (tmp_path / "d.jsonl").write_text(json.dumps(record))
    (document,) = read_labelled(tmp_path / "d.jsonl")
    assert [document.text[span.start : span.end] for span in document.spans] == ["A b  C", "E"]
    assert units(document.text, document.sentence_starts) == [["A b", "C", "D", "E"]]


def spanning(*spans):
    return {"text": "Ab cd.", "spans": [dict(zip(("label", "start", "end"), span, strict=False)) for span in spans]}


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ("text", "is an object with"),
        ({"text": "Ab"}, "is an object with"),
        ({"text": " ", "spans": []}, "text is empty"),
        (spanning(("x", 0)), "a span is an object"),
        (spanning(("x", 0, 7)), "within the text's 6 characters"),
        (spanning(("x", 3, 3)), "end after it starts"),
        (spanning(("x", "0", 2)), "whole numbers"),
        (spanning((1, 0, 2)), "label must be a string"),
        (spanning(("x", 2, 3)), "only white space"),
        (spanning(("x", 0, 4), ("y", 3, 6)), "overlaps"),
        ({"sentences": ["A", "B"], "labels": ["x"]}, "2 sentences but 1 labels"),
        ({"sentences": [1], "labels": ["x"]}, "must be a string"),
    ],
)
def test_a_bad_document_is_named_with_its_place(record, message, tmp_path):
    path = tmp_path / "d.json"
    path.write_text(f"{json.dumps(GOOD)}\n{json.dumps(record)}")
    with pytest.raises(InputError, match=f"d.json, line 2: .*{message}"):
        read_labelled(path)
    path.write_text(json.dumps([GOOD, record]))
    with pytest.raises(InputError, match=f"d.json: document 2: .*{message}"):
        read_labelled(path)


def test_scores_by_exact_span_and_by_sentence():
    gold = [Span("a", 0, 20), Span("b", 20, 30)]
    predicted = [Span("a", 0, 12), Span("b", 20, 30, 0.5), Span("c", 30, 40)]
    scores = SpanScores()
    scores.add(gold, predicted, [(0, 10), (10, 20), (20, 30), (30, 40)])
    figures = scores.to_json()
    assert [figures[f"span_{name}"] for name in ("precision", "recall", "f1")] == pytest.approx([1 / 3, 1 / 2, 0.4])
    assert figures["sentence_macro_f1"] == pytest.approx((2 / 3 + 1 + 0) / 3)
    assert figures["sentence_micro_f1"] == pytest.approx(2 / 3)
    assert covered_share(Span("b", 15, 35), gold) == 0.5
