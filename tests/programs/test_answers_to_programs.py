import re
from decimal import Decimal

import pytest

from kbqa.errors import ProgramError
from kbqa.programs import language as lang
from kbqa.programs.sparql import compile_program
from kbqa.programs.syntax import check_program


def labels(cells):
    return [cell and cell.label for cell in cells]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"Texas".follow(area)', ["695"]),
        ('"Texas".follow(governor/party)', ["Red"]),
        ('"Arkansas".follow(borders/^borders)', ["Oklahoma", "Arkansas"]),
        ("all(state).where(area = 181.1)", ["Oklahoma"]),
        ('all(state).where(founded = "the 19th century")', ["Texas"]),
        ('ALL(State).Where(governor/since > "March 2014" and has(capital))', ["Texas"]),
        ('all(city).where(state != "Texas")', ["Hope", "Tulsa"]),
        ("all(city).sum(population)", ["3300"]),
        ('"Hawaii".sum(area)', []),
        ("all(city).largest(population)", ["Austin", "Dallas"]),
        ("all(state).largest(area, 2)", ["Texas", "Oklahoma"]),
        ("all(state).smallest(count(^state))", ["Hawaii"]),
        ("all(state).minimum(founded)", ["December 29, 1845"]),
        ("all(state).ascending(area)", ["Arkansas", "Oklahoma", "Texas", "Hawaii"]),
        ("all(city).table(population)", ["900", "1,200", "1,200", "few"]),
        ('"Hawaii".follow(borders).exists()', ["false"]),
        ('difference("Tulsa".maximum(population), "Austin".maximum(population))', ["300"]),
    ],
)
def test_answers(run, text, expected):
    answer = run(text)
    assert labels(answer.values) == expected
    assert answer.table is None


def test_a_table_is_ordered_by_value_with_unreadable_cells_last(run):
    table = run("all(city).table(it, population, count(state/^borders)).descending(population)").table
    assert table.columns[:2] == ("city", "population")
    assert [labels(row) for row in table.rows] == [
        ["Austin", "1,200", "2"],
        ["Dallas", "1,200", "2"],
        ["Tulsa", "900", "0"],
        ["Hope", "few", "1"],
    ]


def test_steps_are_questions_with_their_own_queries(run, atlas):
    answer = run('"Texas".follow(^borders).largest(area)')
    assert [(step.question, labels(step.values)) for step in answer.steps] == [
        ("Which states border Texas?", ["Arkansas", "Oklahoma"]),
        ("Which of #1 has the largest area?", ["Oklahoma"]),
    ]
    assert [len(atlas.graph.query(step.sparql).rows) for step in answer.steps] == [2, 1]
    assert answer.reading == "Which of the states that border Texas has the largest area?"


@pytest.mark.parametrize(
    ("text", "questions"),
    [
        ("all(city).where(population > 1000..2000)", ["Which cities have a population of more than 2000?"]),
        ('all(state).where(founded < "the 1850s")', ["Which states were founded before 1850?"]),
        ("all(state).smallest(founded)", ["Which of the states was founded first?"]),
        ("all(state).largest(count(^state))", ["Which of the states has the most cities?"]),
        ('"Texas".follow(founded)', ["When was Texas founded?"]),
        ("all(state).follow(capital)", ["What are the capitals of the states?"]),
        ('"Texas".count(^borders)', ["How many states border Texas?"]),
        ('"Oklahoma".count(borders)', ["How many states does Oklahoma border?"]),
        ('"Tulsa".follow(state/area)', ["What is the state of Tulsa?", "What is the area of #1?"]),
        ('"Texas".sum(^borders/area)', ["What is the total area of the states that border Texas?"]),
        ('"Oklahoma".where(borders = "Texas").exists()', ["Does Oklahoma border Texas?"]),
        ('"Texas".follow(capital).and("Austin").exists()', ["What is the capital of Texas?", "Is Austin among #1?"]),
    ],
)
def test_wording(run, text, questions):
    assert [step.question for step in run(text).steps] == questions


def test_evidence_leaves_out_paths_that_miss_the_answer(run):
    facts = [labels(fact) for fact in run('"Texas".follow(^borders).largest(area)').evidence]
    assert facts == [["Oklahoma", "borders", "Texas"], ["Oklahoma", "area", "181.1"]]


def test_evidence_crosses_blank_nodes(run):
    first, second = run('"Texas".follow(governor/party)').evidence
    assert first.object.term.type == "bnode"
    assert (first.object, second.object.label) == (second.subject, "Red")


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("all(city).where(population > 5 and population < 1000)", 1),
        ('"Texas".follow(^state).average(population)', 0),
        ("all(state).smallest(founded)", 1),
        ("all(city).average(rating)", 1),
        ("all(state).largest(area)", 0),
    ],
)
def test_unreadable_values_are_counted(run, text, count):
    assert run(text).unreadable == count


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("all(state).sum(capital)", "step 2, all(state).sum(capital): sum needs numbers, not things"),
        ("all(state).follow(area).follow(capital)", "step 3, all(state).follow(area).follow(capital): numbers cannot"),
        ("all(state).where(capital > 5)", "no value to compare"),
        ("all(state).where(area = 9..2)", "the range ends before it starts"),
        ("all(state).largest(area, 0)", "at least one"),
        ("all(state).count().follow(area)", "column 20: the step .follow() needs a set"),
        ("all(state)\n.follow(capitol)", "line 2, column 9: the graph has no relation 'capitol'; did you mean capital"),
        ('"Narnia".count()', "nothing in the graph is named 'Narnia'"),
        ('all(state).where(founded < "01/02/2024")', "unambiguous date"),
        ('"Texas', "never closed"),
        ("", "the program ends"),
        ('"Red"@e-gb', "column 6: @e-gb is not a language tag"),
        ("(" * 500, "nests more than"),
        ("all(state)" + ".follow(borders)" * 500, "nests more than"),
        (" " * 100_001, "the limit is 100,000"),
    ],
    ids=range(15),
)
def test_faults_are_named(run, text, message):
    with pytest.raises(ProgramError, match=re.escape(message)):
        run(text)


def test_programs_built_in_python_are_held_to_their_types(atlas):
    states = lang.Instances("http://example.org/State")
    with pytest.raises(ProgramError, match="in the step Follow, source must be Set, not a Exists"):
        check_program(lang.Follow(lang.Exists(states), lang.Hop("http://example.org/area")), atlas.schema)
    injected = lang.Compare(lang.Measure(), "> 0) } #", lang.Number(Decimal(1)))
    with pytest.raises(ProgramError, match="comparison must be"):
        check_program(lang.Where(states, injected), atlas.schema)


def test_a_query_that_would_double_at_each_step_is_refused(atlas):
    program = lang.Instances("http://example.org/State")
    for _ in range(30):
        program = lang.Top(program, lang.Measure((lang.Hop("http://example.org/area"),)))
    with pytest.raises(ProgramError, match="too large"):
        compile_program(program, atlas.schema)
