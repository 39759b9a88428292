import json
from pathlib import Path

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from kbqa.answer import Answer, Sentence, Trace, Value
from kbqa.datasets.examples import read_examples
from kbqa.errors import InputError
from kbqa.evaluation.hotpotqa import answer_match, metrics
from kbqa.pipelines import Pipeline
from kbqa.state import Example, Passage, Question
from kbqa.text import cogqa
from kbqa.text.cogqa.wording import find_name
from kbqa.text.passages import Paragraph, windows

HANDBOOK = Path(__file__).with_name("handbook")
TWO_HOPS = "At which university did the leader of Project Wren study?"
TOWNS = ["Arden", "Brill", "Corve", "Dunmow", "Esk", "Frome", "Goole", "Hythe", "Ilkley", "Jarrow"]


@pytest.fixture(scope="module")
def qa(tmp_path_factory):
    # Enough other paragraphs that the collection has to be searched.
    filler = tmp_path_factory.mktemp("more") / "towns.jsonl"
    towns = [f"{side} {town}" for side in ("Upper", "Lower") for town in TOWNS]
    lines = [
        {"title": town, "text": f"{town} is a town. Its university opened in {1900 + n}."}
        for n, town in enumerate(towns)
    ]
    filler.write_text("\n".join(map(json.dumps, lines)))
    with Pipeline.from_text([HANDBOOK, filler]) as pipeline:
        yield pipeline


def said(answer):
    return [value.label for value in answer.values]


def test_two_hops_give_the_answer_its_sentences_and_its_graph(qa):
    answer = qa.ask(TWO_HOPS)
    assert (said(answer), answer.reasoner, answer.sparql) == (["McGill University"], "cogqa", None)
    assert {("Project Wren (Projects)", 1), ("Dana Whitlock", 1)} <= {each[:2] for each in answer.evidence}
    assert [said(step) for step in answer.steps] == [["Dana Whitlock"], ["McGill University"]]
    graph = answer.to_json()["graph"]
    edges = {(graph["nodes"][e["from"]]["label"], graph["nodes"][e["to"]]["label"]): e["clue"] for e in graph["edges"]}
    assert "led by Dana Whitlock" in edges["Project Wren (Projects)", "Dana Whitlock"]
    assert ("Dana Whitlock", "McGill University") in edges


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Who leads Project Lynx?", "Samir Qureshi"),
        ("Who was born first, Samir Qureshi or Dana Whitlock?", "Dana Whitlock"),
        ("Who is younger, Samir Qureshi or Dana Whitlock?", "Samir Qureshi"),
        ("Are Samir Qureshi and Dana Whitlock of the same nationality?", "no"),
    ],
)
def test_single_hops_and_comparisons(qa, question, expected):
    assert said(qa.ask(question, 0, reasoner="cogqa")) == [expected]


def test_without_support_it_declines(qa):
    questions = ["What is the budget of Project Wren?", "Who leads Project Heron?", "Is Project Lynx late?", "Zxqv?"]
    answers = qa.ask_many(questions)
    assert [(answer.status, answer.values, answer.evidence) for answer in answers] == [("declined", [], [])] * 4


def test_a_batch_answers_as_single_questions_do(qa):
    questions = [TWO_HOPS, "When did the university of Lower Esk open?", "Who leads Project Lynx?"]
    assert list(map(said, qa.ask_many(questions, 0))) == [said(qa.ask(question, 0)) for question in questions]


def test_a_sentence_longer_than_the_window_is_read_to_its_end(qa):
    text = "the depot stores " + "nuts and bolts and " * 150 + "its manager is Ingrid Halvorsen"
    answer = qa.ask("Who is the manager of the depot?", 0, passages=[text], reasoner="cogqa")
    assert said(answer) == ["Ingrid Halvorsen"]


def test_bad_questions_get_their_own_error(qa):
    questions = [Question("Who?", reasoner="mac"), Question("Who?", reasoner="oracle"), "Who leads Project Lynx?"]
    answers = qa.ask_many(questions)
    assert [answer.status for answer in answers] == ["error", "error", "answered"]
    assert "needs an image" in answers[0].reason
    assert "no text" in Pipeline().ask("Who leads it?").reason


def test_training_on_answers_alone_is_saved_and_used(tmp_path):
    facts = {"Who leads Project Wren?": "Dana Whitlock", "Who leads Project Lynx?": "Samir Qureshi"}
    facts |= {"What did Dana Whitlock study?": "physics", TWO_HOPS: "McGill University", "Who owns it?": "Nobody Here"}
    examples = [{"question": question, "answers": [answer]} for question, answer in facts.items()]
    with Pipeline.from_text(HANDBOOK, tmp_path / "w") as qa:
        before = qa.ask(TWO_HOPS, 0, reasoner="cogqa").confidence
        with pytest.raises(InputError, match="at least 4"):
            qa.train(examples[3:], reasoner="cogqa")
        assert "4 examples; 1 had an answer that is not in their text" in qa.train(examples, reasoner="cogqa", epochs=1)
    with Pipeline.load(tmp_path / "w") as qa:
        assert qa.ask(TWO_HOPS, 0, reasoner="cogqa").confidence != before
        assert qa.evaluate(examples[:4], reasoner="cogqa").metrics["answer_f1"] == 1


def test_official_files_are_read_with_their_sentences(tmp_path):
    record = {"_id": "a", "question": "Who?", "answer": "Ada", "supporting_facts": [["T", 1]]}
    (tmp_path / "dev.json").write_text(json.dumps([record | {"context": [["T", ["One.", " Ada did."]]]}]))
    (example,) = read_examples(tmp_path / "dev.json")
    assert example.question.passages == (Passage("T", "One. Ada did.", ("One.", " Ada did.")),)
    (tmp_path / "dev.json").write_text(json.dumps([record | {"context": [["T", [1]]]}]))
    with pytest.raises(InputError, match=r"dev\.json: question 1"):
        read_examples(tmp_path / "dev.json")


def test_metrics_follow_the_official_script():
    assert answer_match("The Eiffel Tower!", "eiffel tower") == (True, 1, 1)
    assert answer_match("yes it is", "yes").f1 == 0
    example = Example(Question("?"), (("Ada Byron",),), notes={"supporting_facts": [["A", 0], ["B", 2]]})
    answer = Answer("?", values=[Value.of_text("Byron")], explanation=Trace(lambda: ([], [Sentence("A", 0, "")])))
    figures = metrics([example], [answer])
    assert figures["answer_f1"] == figures["support_f1"] == pytest.approx(2 / 3)
    assert figures["joint_f1"] == pytest.approx(0.4)


def test_a_title_is_found_without_a_hyperlink():
    text = "It was staged by Lord Byron's friends at the Royal Court."
    assert [text[a:b] for a, b in find_name(Paragraph("Royal Court Theatre (London)", ()), text)] == ["Royal Court"]
    assert find_name(Paragraph("The Court of the Crimson King", ()), text) == []


@settings(derandomize=True, max_examples=200)
@given(st.integers(1, 3_000), st.integers(1, 512))
def test_windows_cover_every_token(length, room):
    cut = windows(length, room)
    assert set().union(*cut) == set(range(length))
    assert max(map(len, cut)) <= room


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_agrees_with_the_cpu(qa, monkeypatch):
    answers = []
    for device in ("cpu", "cuda"):
        monkeypatch.setenv("KBQA_DEVICE", device)
        answers += cogqa.load().answer([Question(TWO_HOPS)], qa.reasoning.collection)
    assert said(answers[0]) == said(answers[1])
    assert answers[0].confidence == pytest.approx(answers[1].confidence, abs=0.05)


def test_a_count_is_given_only_where_all_was_read_and_nothing_passed_over(qa):
    books = "Ada wrote a book on bees in 1990. She moved to Leeds. In 1995 Ada wrote a book on ants."
    assert said(qa.ask("How many books did Ada write?", passages=books)) == ["2"]
    goals = "Smith kicked a 20-yard field goal. Then Jones ran for a touchdown. Smith added a 45-yard field goal."
    assert said(qa.ask("How many field goals did Smith kick?", passages=goals)) in ([], ["2"])
    assert [qa.ask(f"How many {things} are there?").status for things in ("towns", "offices")] == ["declined"] * 2
