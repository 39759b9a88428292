import pytest

from kbqa.datasets import drop
from kbqa.errors import InputError

BLANK = {"number": "", "spans": [], "date": {"day": "", "month": "", "year": ""}}


def document(**pair):
    return {"p1": {"passage": "Ada left in May 1900.", "qa_pairs": [{"question": "When?", "query_id": 7, **pair}]}}


@pytest.mark.parametrize(
    ("answer", "rows"),
    [
        ({**BLANK, "number": "3"}, (("3",),)),
        ({**BLANK, "number": 0}, (("0",),)),
        ({**BLANK, "spans": ["Ada", "Ben"]}, (("Ada",), ("Ben",))),
        ({**BLANK, "date": {"day": "", "month": "May", "year": "1900"}}, (("May 1900",),)),
        (BLANK, None),
    ],
)
def test_each_kind_of_answer_is_read(answer, rows):
    (example,) = drop.examples(document(answer=answer), "drop.json")
    assert (example.answers, example.question.id) == (rows, "7")
    assert example.question.passages[0].text == "Ada left in May 1900."


def test_validated_answers_are_accepted_unless_blank():
    (example,) = drop.examples(document(answer={"number": "3"}, validated_answers=[BLANK, {"number": "2"}]), "x")
    assert drop.accepted_answers(example) == [("3",), ("2",)]


def test_the_format_is_told_from_others():
    assert drop.fits(document())
    assert not any(map(drop.fits, [[], {"questions": []}, "qa_pairs", {"a": "qa_pairs"}]))


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (document(answer="3"), "passage p1, question 1: an answer must be an object"),
        (document(answer={"spans": "Ada"}), "question 1: an answer's `spans` must be a list"),
        (document(validated_answers=[3]), "question 1: an answer must be an object"),
        (document(question=" "), "question 1: `question` is missing"),
        ({"p1": {"qa_pairs": []}}, "passage p1: `passage` is missing"),
        ({**document(), "p2": None}, "passage p2: expected an object"),
    ],
)
def test_a_fault_is_named_with_its_place(broken, message):
    with pytest.raises(InputError, match=f"drop.json: .*{message}"):
        drop.examples(broken, "drop.json")
