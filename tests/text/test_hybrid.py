import pytest
import rdflib

from kbqa.answer import Fact, Sentence
from kbqa.pipelines import Pipeline
from kbqa.text.clauses import Mention, clauses_in, mentions_in, relation_key

GRAPH = """
@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:berlin a :Office ; rdfs:label "Berlin office" ; :manager :ada .
:lisbon a :Office ; rdfs:label "Lisbon office" ; :manager :alan .
:ada a :Employee ; rdfs:label "Ada Byron" ; :salary 91000 .
:alan a :Employee ; rdfs:label "Alan Turing" ; :salary 72000 .
:grace a :Employee ; rdfs:label "Grace Hopper" ; :salary 88000 .
:leeds a :City ; rdfs:label "Leeds" ; :population 812000 .
:porto a :City ; rdfs:label "Porto" ; :population 232000 .
"""
NOTES = """# People

## Ada Byron
Ada Byron was born in Leeds. She plays the cello in her spare time. Ada Byron is mentored by Mary Somerville.

## Alan Turing
Alan Turing was born in Porto. Alan Turing is mentored by Grace Hopper.

## Grace Hopper
Grace Hopper was not born in Leeds.

# Parking
Bicycles may be left in the basement.
"""


@pytest.fixture(scope="module")
def qa(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hybrid")
    (folder / "company.ttl").write_text(GRAPH)
    (folder / "notes.md").write_text(NOTES)
    with Pipeline.from_graph(folder) as built:
        built.save(folder / "saved")
    with Pipeline.load(folder / "saved") as pipeline:
        yield pipeline


def said(answer):
    return [value.label for value in answer.values]


def test_the_graph_answers_what_it_can(qa):
    answer = qa.ask("What is the salary of the manager of the Berlin office?")
    assert (said(answer), answer.complete, answer.reasoner) == (["91000"], True, None)


def test_a_text_answer_is_linked_back_and_the_program_goes_on(qa):
    answer = qa.ask("What is the population of the city where Alan Turing was born?")
    assert said(answer) == ["232000"]
    text_step, graph_step = answer.steps
    assert (text_step.values[0].value, text_step.sparql) == ("http://example.org/porto", None)
    assert [str(row[0]) for row in rdflib.Graph().parse(data=GRAPH).query(graph_step.sparql)] == ["232000"]
    assert [type(each) for each in answer.evidence] == [Sentence, Fact]
    assert answer.complete is None


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Where was the manager of the Berlin office born?", ["Leeds"]),
        ("Who was born in Leeds?", ["Ada Byron"]),
        ("What is the salary of the employee mentored by Mary Somerville?", ["91000"]),
        ("What instrument does the manager of the Berlin office play?", ["cello"]),
        ("Where may bicycles be left?", ["the basement"]),
    ],
)
def test_questions_that_need_the_text(qa, question, expected):
    assert [label.removeprefix("in ").removeprefix("the ") for label in said(qa.ask(question))] == [
        label.removeprefix("the ") for label in expected
    ]


def test_a_name_that_only_the_text_has_is_given_as_text(qa):
    (value,) = qa.ask("Who mentors the manager of the Berlin office?").values
    assert value.to_json() == {"value": "Mary Somerville", "label": "Mary Somerville", "type": "literal"}


@pytest.mark.parametrize("question", ["Where was Grace Hopper born?", "Who founded the Lisbon office?"])
def test_what_neither_source_says_is_declined(qa, question):
    assert qa.ask(question).status == "declined"


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Red River was directed by Howard Hawks.", [("Red River", "direct", "Howard Hawks")]),
        ("Howard Hawks directed Red River.", [("Red River", "direct", "Howard Hawks")]),
        ("The director of Red River is Howard Hawks.", [("Red River", "direct", "Howard Hawks")]),
        ("Howard Hawks is the director of Red River.", [("Red River", "direct", "Howard Hawks")]),
        ("It stars John Wayne and Joanne Dru.", [("Topic", "star", "John Wayne"), ("Topic", "star", "Joanne Dru")]),
        ("Acme Ltd has 40 desks.", [("Acme Ltd", "desk", "40")]),
        ("Red River was not directed by John Ford.", []),
    ],
)
def test_wordings_of_a_statement(sentence, expected):
    clauses = clauses_in(sentence, mentions_in(sentence, []), Mention(0, 0, "Topic"))
    assert [(each.subject.text, relation_key(each.label), each.object.text) for each in clauses] == expected
