import json

import pytest
import rdflib
from hypothesis import given, settings
from hypothesis import strategies as st

from kbqa.demo import DEMO_QUESTIONS
from kbqa.errors import InputError, PipelineError
from kbqa.pipelines import Pipeline
from kbqa.state import MAX_QUESTION_CHARACTERS


def labels(answer):
    return {value.label for value in answer.values}


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What is the revenue of Contoso?", {"400000"}),
        ("who is the account manager of northwnd", {"Ines Duarte"}),
        ("Which customers are in Leeds?", {"Northwind", "Contoso"}),
        ("What is the birthplace of the account manager of Fabrikam?", {"Braga"}),
        ("How many customers have a revenue over 1 million?", {"2"}),
        ("Which customers are not in Leeds?", {"Fabrikam", "Tailspin"}),
        ("Which customer in Leeds has the lowest revenue?", {"Contoso"}),
        ("What is the total revenue of the customers in Leeds?", {"2900000"}),
        ("Which employee has the most customers?", {"Ines Duarte"}),
        ("Which other customers have the same account manager as Northwind?", {"Fabrikam"}),
        ("Is Tailspin in Porto?", {"false"}),
        ("Which customers have a revenue above 9 million?", set()),
    ],
)
def test_answers_on_a_graph_never_seen(shop, question, expected):
    answer = shop.ask(question, min_confidence=0)
    assert (answer.status, labels(answer)) == ("answered", expected)


def test_the_demo_answers_its_questions_and_their_sparql_stands_alone(world):
    for answer in world.ask_many(DEMO_QUESTIONS):
        assert answer.status == "answered", answer.question
        assert {row[0].value for row in world.workspace.graph.query(answer.sparql).rows} == {
            value.value for value in answer.values
        }
        assert answer.steps and answer.evidence


def test_several_columns_make_a_table(shop):
    table = shop.ask("List the city and revenue of each customer", min_confidence=0).table
    assert {"Porto", "1200000"} in [{cell.label for cell in row} - {"Fabrikam"} for row in table.rows]


def test_the_relation_settles_namesakes(shop):
    assert labels(shop.ask("What is the price of Sam Carter?")) == {"30"}


def test_namesakes_that_answer_differently_are_all_shown(shop):
    guess = shop.ask("What is the salary of Sam Carter?", min_confidence=0)
    assert guess.confidence <= 0.5
    assert labels(guess) | labels(guess.alternatives[0]) == {"48000", "52000"}
    declined = shop.ask("What is the salary of Sam Carter?", min_confidence=0.55)
    assert (declined.status, declined.values, declined.sparql) == ("declined", [], None)
    assert [len(labels(other)) for other in declined.alternatives[:2]] == [1, 1]


@pytest.mark.parametrize(
    "question",
    [
        "What is the revenue of Globex?",
        "What is the phone number of Contoso?",
        "Which bankrupt customers are in Leeds?",
        "How do I bake bread?",
    ],
)
def test_declines_what_the_graph_cannot_answer(shop, question):
    answer = shop.ask(question)
    assert (answer.status, answer.values) == ("declined", [])


def test_a_hopeless_question_costs_no_query(shop, monkeypatch):
    monkeypatch.setattr(shop.workspace.graph, "query", lambda sparql: pytest.fail(sparql))
    answer = shop.ask("Which bakers bought the most zeppelins from Qzx?")
    assert (answer.status, answer.stage) == ("declined", "link")


def test_a_decline_says_what_can_be_asked(shop):
    answer = shop.ask("What is the phone number of Contoso?")
    assert answer.stage == "search" and "Contoso" in answer.reason and "revenue" in answer.reason


def test_excluded_facts_appear_nowhere(shop_file):
    with Pipeline.from_graph(shop_file, exclude=["salary"]) as qa:
        assert "61000" not in json.dumps(qa.ask("What is the salary of Ines Duarte?", min_confidence=0).to_json())


def test_bad_questions_get_errors_and_the_rest_go_on(shop):
    answers = shop.ask_many([" ", "x" * (MAX_QUESTION_CHARACTERS + 1), None, "What is the revenue of Contoso?"])
    assert [answer.status for answer in answers] == ["error", "error", "error", "answered"]
    with pytest.raises(InputError, match="from 0 to 1"):
        shop.ask("Who?", min_confidence=50)


PIECES = ["Contoso", "customers", "containing", '"', "'", "} UNION { ?s ?p ?o } #", "\\u0022", "\\", "5", "\n", "over"]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=6), min_size=1, max_size=8).map(" ".join))
def test_any_text_stays_text(shop, text):
    answer = shop.ask(f"Which customers have a name containing {text}", min_confidence=0)
    assert json.loads(json.dumps(answer.to_json()))["status"] in ("answered", "declined")
    assert len(answer.values) <= 8


def test_an_rdflib_graph_gives_rdflib_terms(shop_file):
    with Pipeline.from_graph(rdflib.Graph().parse(shop_file)) as qa:
        (manager,) = qa.ask("Who is the account manager of Northwind?").values
    assert manager.to_rdflib() == rdflib.URIRef("http://example.org/shop/e1")


def test_an_endpoint_answers_alike_in_few_round_trips(shop, shop_file, start_oxigraph):
    question = "Which customer in Leeds has the highest revenue?"
    with Pipeline.from_graph(start_oxigraph(shop_file)) as qa:
        before = qa.workspace.graph.round_trips
        assert qa.ask(question).to_json()["answers"] == shop.ask(question).to_json()["answers"] != []
        assert qa.workspace.graph.round_trips - before <= 6


def test_a_graph_with_no_relations_declines(tmp_path):
    (tmp_path / "empty.ttl").write_text("")
    with Pipeline.from_graph(tmp_path / "empty.ttl") as qa:
        assert qa.ask("Who is there?").status == "declined"


def test_assembly_names_the_stage_whose_needs_are_unmet(shop):
    linker, detector, search, answering = shop.stages
    with pytest.raises(PipelineError, match=r"Stage 2 \(ProgramSearch\) needs `relation_scores`"):
        Pipeline([linker, search, answering])
    with pytest.raises(PipelineError, match="No stage gives `answer`"):
        Pipeline([linker, detector, search])


def test_a_vast_schema_and_a_hub_stay_within_the_shortlist(tmp_path):
    facts = [f"Hub\tmeasure {number} x{number * 7}\tThing {number}" for number in range(1_500)]
    (tmp_path / "wide.tsv").write_text("\n".join([*facts, "Hub\tfavourite colour\tTeal"]))
    with Pipeline.from_graph(tmp_path / "wide.tsv", table="triples") as qa:
        assert labels(qa.ask("What is the favourite colour of Hub?", min_confidence=0)) == {"Teal"}
        assert qa.stages[2].parts.meanings.any(1).sum() <= 64


@pytest.mark.parametrize("naming", [":name", "rdfs:label"])
def test_a_name_that_many_share_is_never_counted_short(tmp_path, naming):
    names = ["John Smith"] * 40 + [f"Ann Number{number}" for number in range(400)]
    people = [f':p{at} a :Person ; {naming} "{name}" ; :age {20 + at % 50} .' for at, name in enumerate(names)]
    prefixes = "@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> ."
    (tmp_path / "people.ttl").write_text("\n".join([prefixes, *people]))
    with Pipeline.from_graph(tmp_path / "people.ttl") as qa:
        answer = qa.ask("How many people are named John Smith?")
    assert labels(answer) == {"40"} or (answer.status, naming) == ("declined", "rdfs:label")


@pytest.mark.parametrize("condition", ["democratic", "communist", "rich"])
def test_a_condition_that_the_graph_lacks_is_not_dropped(world, condition):
    answer = world.ask(f"which {condition} countries border Russia")
    assert answer.status == "declined" and condition in answer.reason


@pytest.fixture(scope="module")
def cellar(tmp_path_factory):
    path = tmp_path_factory.mktemp("cellar") / "wines.csv"
    path.write_text(
        "Wine,Winery,Grape,Bottles in stock\nOld Vines,Casa Lunar,Tempranillo,36\n"
        "Les Pierres,Domaine Aubry,Chardonnay,0\n"
        "Joven,Casa Lunar,Garnacha,210\nClos du Roi,Domaine Aubry,Pinot Noir,6\nNight Harvest,Kereru,Pinot Noir,18\n"
    )
    with Pipeline.from_graph(path) as pipeline:
        yield pipeline


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("which wines are out of stock", ["Les Pierres"]),
        ("which winery has 210 bottles in stock", ["Casa Lunar"]),
        ("which wineries use pinot noir", ["Domaine Aubry", "Kereru"]),
        ("which wines arent from casa lunar", ["Clos du Roi", "Les Pierres", "Night Harvest"]),
    ],
)
def test_the_answer_is_of_the_kind_that_was_asked_for(cellar, question, expected):
    assert [value.label for value in cellar.ask(question, 0).values] == expected
