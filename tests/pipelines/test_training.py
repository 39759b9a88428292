import random

import pytest

from kbqa.errors import InputError
from kbqa.pipelines import Pipeline

TOWNS = ["Aldby", "Brisk", "Corvale", "Dunmere", "Elmsted", "Farrow", "Glenholt", "Harwick", "Isling", "Jorvik"]
TRADES = ["Bakery", "Foundry", "Garage", "Mill"]
DRAWS = random.Random(0)
SHOPS = [
    {
        "name": f"{town} {trade}",
        "town": town,
        "staff": staff,
        "p7": DRAWS.choice("KLMN") * 3,
        "p9": f"Z{DRAWS.random():.4f}",
    }
    for town in TOWNS
    for trade, staff in zip(TRADES, map(DRAWS.randint, (2, 55, 200, 48), (45, 60, 400, 48)), strict=True)
]


def serious(town):
    return [f"{town} Foundry", f"{town} Garage"]


def example(question, answers):
    return {"question": question, "answers": list(answers)}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "shops.csv"
    path.write_text("\n".join(",".join(map(str, row)) for row in [SHOPS[0].keys(), *(s.values() for s in SHOPS)]))
    return path


@pytest.fixture(scope="module")
def trained(table, tmp_path_factory):
    examples = [example(f"who audits {shop['name']}", [shop["p7"]]) for shop in SHOPS[:14]]
    examples += [example(f"which serious shops are in {town}", serious(town)) for town in TOWNS[:6]]
    with Pipeline.from_graph(table, tmp_path_factory.mktemp("trained") / "shops") as qa:
        for shop in SHOPS[:4]:
            program = qa.ask(f"What is the p9 of {shop['name']}?", 0).program
            qa.workspace.catalog.add_feedback(f"door code for {shop['name']}", [shop["p9"]], True, None, program)
        yield qa, qa.train(examples)


def answer(qa, question):
    return [value.label for value in qa.ask(question, min_confidence=0).values]


def test_answers_alone_teach_an_opaque_relation(trained):
    qa, report = trained
    assert report.solved == report.examples == 24
    assert [answer(qa, f"who audits {shop['name']}") for shop in SHOPS[20:]] == [[shop["p7"]] for shop in SHOPS[20:]]
    assert qa.ask(f"who audits {SHOPS[-1]['name']}").status == "answered"


def test_feedback_teaches_too(trained):
    assert answer(trained[0], f"door code for {SHOPS[-1]['name']}") == [SHOPS[-1]["p9"]]


def test_a_vague_word_becomes_a_threshold(trained):
    qa, report = trained
    assert "50" in report.definitions["serious shops"]
    assert answer(qa, "which serious shops are in Jorvik") == serious("Jorvik")


def test_a_few_examples_leave_other_questions_alone(trained):
    assert answer(trained[0], "How many shops have more than 47 staff?") == ["30"]
    assert answer(trained[0], "What town is Farrow Mill in?") == ["Farrow"]


def test_training_survives_indexing_again_and_saving(trained, table, tmp_path):
    trained[0].save(tmp_path / "copy")
    changed = tmp_path / "shops.csv"
    changed.write_text(table.read_text() + "\nKeld Dairy,Keld,7,QQQ,Z1")
    with Pipeline.from_graph(changed, tmp_path / "copy") as qa:
        assert answer(qa, "who audits Keld Dairy") == ["QQQ"]
        assert any(iri.endswith("p7") for iri in qa.trained_relations)


def test_examples_that_fit_nothing_are_refused_and_change_nothing(shop):
    with pytest.raises(InputError, match="no program gives the answer"):
        shop.train([example("What is the revenue of Contoso?", ["a secret"])])
    assert shop.workspace.model_path("ranker") is None


def test_gold_sparql_stands_in_for_answers(shop):
    query = "SELECT ?x { <http://example.org/shop/c2> <http://example.org/shop/revenue> ?x }"
    assert shop.evaluate([{"question": "What is the revenue of Contoso?", "sparql": query}]).exact_match == 1
