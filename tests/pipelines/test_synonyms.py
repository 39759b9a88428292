import pytest

from kbqa.errors import InputError
from kbqa.pipelines import Pipeline
from kbqa.pipelines.indexing import index
from kbqa.pipelines.synonyms import read_synonyms


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("words.txt", "# ours\n\ntakings, turnover = revenue\n"),
        ("words.txt", '\ufeff“takings” means revenue\r\n"turnover": revenue\r\n'),
        ("words.txt", "takings\trevenue\nturnover -> revenue"),
        ("words.csv", "Our words\n\nPhrase;Meaning\ntakings;revenue\n;\nturnover;revenue\n"),
        ("words.csv", "Note,Term,Synonyms\nours,revenue,takings\n,revenue,turnover\n"),
        ("words.txt", "Term\tSynonym\r\nrevenue\ttakings\r\nrevenue\tturnover\r\n"),
        ("words.md", "#Ours\n- takings → revenue  # British\n- turnover: revenue\n"),
        ("words.json", '{"takings": "revenue", "turnover": "revenue"}'),
    ],
)
def test_reads_synonyms_as_people_write_them(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert [entry[:2] for entry in read_synonyms(tmp_path / name)] == [("takings", "revenue"), ("turnover", "revenue")]


def test_a_line_without_a_meaning_is_named(tmp_path):
    (tmp_path / "words.txt").write_text("takings = revenue\nturnover\n")
    with pytest.raises(InputError, match=r"words.txt, line 2"):
        read_synonyms(tmp_path / "words.txt")


def test_phrases_stand_for_relations_entities_and_sets(shop_file, tmp_path):
    words = tmp_path / "words.txt"
    words.write_text("zorp = revenue\nBig N = Northwind\nkey account = a customer with revenue over a million\n")
    index(shop_file, tmp_path / "shop", synonyms=words).close()
    with Pipeline.load(tmp_path / "shop") as qa:
        questions = [
            "What is the zorp of Big N?",
            "How many key accounts are there?",
            "Which key accounts are in Leeds?",
        ]
        assert [list(map(str, answer.values)) for answer in qa.ask_many(questions)] == [
            ["2500000"],
            ["2"],
            ["Northwind"],
        ]


def test_an_unreadable_definition_leaves_the_workspace_as_it_was(shop_file, tmp_path):
    index(shop_file, tmp_path / "shop").close()
    (tmp_path / "words.txt").write_text("\nwhale = a gambler who wagers fortunes\n")
    with pytest.raises(InputError, match=r"words.txt, line 2"):
        index(shop_file, tmp_path / "shop", synonyms=tmp_path / "words.txt")
    with Pipeline.load(tmp_path / "shop") as qa:
        assert qa.workspace.settings.synonyms is None
