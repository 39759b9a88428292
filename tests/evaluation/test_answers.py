import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kbqa import Answer, Question, Value
from kbqa.errors import InputError
from kbqa.evaluation.answers import evaluate, score_rows
from kbqa.evaluation.relations import relations_asked
from kbqa.graph.terms import Term
from kbqa.state import Example

EX = "http://example.org/"


def thing(name, label=None):
    return Value(Term(EX + name), label or name)


def literal(text):
    return Value(Term(text, "literal"), text)


@pytest.mark.parametrize(
    ("value", "written", "same"),
    [
        (thing("ada", "Ada Byron"), EX + "ada", True),
        (thing("ada", "Ada Byron"), f"<{EX}ada>", True),
        (thing("ada", "Ada Byron"), EX + "Ada", False),
        (thing("ada", "Ada Byron"), " ada  BYRON", True),
        (thing("ada", "Ada Byron"), "ada_byron", True),
        (thing("ada", "Ada Byron"), "Ada", False),
        (thing("novel", "1984"), "1984", True),
        (literal("266807"), "266807.0", True),
        (literal("2.5E6"), "2,500,000", True),
        (literal("33.333333333333333333"), "33.33333", True),
        (literal("33.4"), "33.3", False),
        (literal("10000001"), "10000000", False),
        (literal("12345678901234567891"), "12345678901234567890", False),
        (literal("1950-03-05T00:00:00Z"), "1950-03-05", True),
        (literal("1950-03-05T10:00:00Z"), "1950-03-05", False),
        (literal("1950-03-05"), "5 March 1950", True),
        (literal("2500000"), "2.5 million", True),
        (literal("1950-03-05"), "5/3/1950", True),
        (literal("1950-03-05"), "03/05/1950", True),
        (literal("1950-03-05"), "03/06/1950", False),
        (literal("true"), "Yes", True),
        (literal("false"), "yes", False),
        (literal("1e999"), "1e999", True),
        (literal("https://example.org/Home"), "https://example.org/Home", True),
        (None, "", True),
    ],
)
def test_a_written_answer_matches_by_iri_label_or_value(value, written, same):
    assert score_rows([(value,)], [[written]]).exact is same


def test_partial_answers_get_f1_and_hits_at_1_reads_the_first_row():
    gold = (("a",), ("b",), ("c",))
    assert score_rows([(thing("a"),), (thing("x"),)], gold) == (False, pytest.approx(0.4), True)
    assert score_rows([(thing("x"),), (thing("a"),)], gold) == (False, pytest.approx(0.4), False)


def test_namesakes_share_one_label_but_not_one_iri():
    parises = [(thing("paris-fr", "Paris"),), (thing("paris-tx", "Paris"),)]
    assert score_rows(parises, [["paris"]]).exact
    assert not score_rows(parises, [[EX + "paris-fr"]]).exact


def test_an_empty_answer_is_right_only_when_nothing_was_expected():
    assert score_rows([], []).exact
    assert not score_rows([], [["a"]]).exact
    assert not score_rows([(thing("a"),)], []).exact


def test_columns_move_together_and_all_are_needed():
    one, two, three, four = map(literal, "1234")
    assert not score_rows([(one, two), (four, three)], [["1", "2"], ["3", "4"]]).exact
    assert not score_rows([(one, two)], [["1"]]).exact


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.data(), st.lists(st.tuples(*[st.sampled_from(["a", "b", "1", "2.5"])] * 3), min_size=1, max_size=6))
def test_order_and_repeats_do_not_matter_but_an_extra_row_does(data, gold):
    order = data.draw(st.permutations(range(3)))
    rows = [tuple(literal(row[column]) for column in order) for row in data.draw(st.permutations(gold * 2))]
    assert score_rows(rows, gold) == (True, 1.0, True)
    distinct = len(set(gold))
    assert score_rows([*rows, (literal("z"),) * 3], gold) == (
        False,
        pytest.approx(2 * distinct / (2 * distinct + 1)),
        True,
    )


@pytest.fixture
def evaluation():
    def example(**known):
        return Example(Question("q"), (("a",),), **known)

    def guess(name, confidence):
        return Answer("q", values=[thing(name)], confidence=confidence, sparql="SELECT")

    cases = [
        (example(relation=EX + "born"), guess("a", 0.95)),
        (example(relation=EX + "died"), guess("x", 0.75)),
        (example(sparql=f"SELECT ?o {{ ?s <{EX}born> ?o }}"), guess("a", 0.35)),
        (example(subject=EX + "ada"), guess("x", 0.35)),
        (Example(Question("q"), ()), Answer("q", status="declined", stage="link")),
        (Example(Question("q")), guess("a", 1.0)),
    ]
    return evaluate(*zip(*cases, strict=True), 0.5, {EX + "born"})


def test_evaluation_figures(evaluation):
    figures = json.loads(json.dumps(evaluation.to_json()))
    assert (figures["questions"], figures["unscored"], figures["exact_match"]) == (5, 1, 0.4)
    assert (figures["precision"], figures["coverage"], figures["recall"]) == (0.5, 0.4, 0.5)
    assert figures["calibration_error"] == pytest.approx((0.05 + 0.75 + 0.3) / 4)
    assert figures["failures"] == {"link": 2, "rank": 1}
    assert (evaluation.seen, evaluation.unseen) == ((2, 1, 1, 1), (1, 0, 0, 0))
    assert evaluation.curve == [(0.95, 0.2, 1.0), (0.75, 0.4, 0.5), (0.35, 0.8, 0.5)]


def test_the_plot_is_saved_or_the_cause_is_named(evaluation, tmp_path):
    evaluation.plot(tmp_path / "curve.svg")
    assert "Accuracy against coverage, 5 questions" in (tmp_path / "curve.svg").read_text()
    with pytest.raises(InputError, match="cannot save the plot"):
        evaluation.plot(tmp_path / "missing" / "curve.svg")


def test_examples_without_answers_cannot_be_scored():
    with pytest.raises(InputError, match="no example has answers"):
        evaluate([Example(Question("q"))], [Answer("q")], 0.5)


def test_relations_are_read_from_paths_filters_and_escaped_names():
    sparql = rf"PREFIX : <{EX}> ASK {{ ?s a :C ; :a/^:b+ ?o ; :t\#c 1 FILTER NOT EXISTS {{ ?o :d ?x }} }}"
    assert relations_asked(Example(Question("q"), sparql=sparql)) == {EX + name for name in ["a", "b", "t#c", "d"]}
    assert not relations_asked(Example(Question("q"), sparql="SELECT ?o { ?s undeclared:p ?o }"))
