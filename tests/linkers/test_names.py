import pytest

from kbqa.catalog.names import MAX_NAMESAKES, NameIndex, copy_names, delete_names, write_names
from kbqa.errors import WorkspaceError
from kbqa.graph.schema import Name, Node
from kbqa.graph.terms import Term


def test_labels_keep_order_and_tell_terms_apart(index_of, entity):
    nameless = Node(Term("urn:twin"), "Twin", (), 1)
    names = index_of([entity("Ada"), nameless])
    terms = [Term("urn:twin"), Term("urn:none"), Term("urn:Ada", "literal"), Term("urn:Ada")]
    assert names.labels(terms) == ["Twin", None, None, "Ada"]
    assert names.named({"twin": "Twin"}) == {}


def test_labels_of_more_terms_than_one_query_takes(index_of, entity):
    nodes = [entity(f"Item {number}") for number in range(2_500)]
    assert index_of(nodes).labels([node.term for node in nodes]) == [node.label for node in nodes]


def test_a_text_value_comes_back_unchanged(index_of):
    text = 'O\'Hara\0 "%s" {set}'
    node = Node(Term(text, "literal", None, "en"), text, (3, 5), 2, (Name(text, "value"),))
    assert index_of([node]).nodes([node.term]) == [node._replace(names=())]


def test_completion_gives_the_exact_name_then_prominent_ones_then_later_words(index_of, entity):
    nodes = [entity("Cur"), entity("Curaçao", degree=9), entity("Curitiba", degree=5), entity("Marie Curie", degree=20)]
    names = index_of([*nodes, entity("Oslo")])
    assert [node.label for node in names.complete("CUR", 10)] == [node.label for node in nodes]
    assert [node.label for node in names.complete("marie c", 10)] == ["Marie Curie"]
    assert len(names.complete("cur", 2)) == 2
    assert names.complete("%", 5) == names.complete("", 5) == names.complete("7", 5) == []


def test_a_namesake_of_another_kind_survives_a_crowd(index_of, entity):
    songs = [entity("Paris", iri=f"urn:song{number}", degree=10) for number in range(100)]
    found = index_of([*songs, entity("Paris", iri="urn:town", ports=(7,))]).named({"paris": "Paris"})["paris"]
    assert len(found) == MAX_NAMESAKES
    assert found[-1].node.term == Term("urn:town")


def test_generations_are_separate_and_can_be_copied(new_engine, entity):
    engine, other, ada = new_engine(), new_engine(), [Term("urn:Ada")]
    write_names(engine, "old", [entity("Ada")])
    write_names(engine, "new", [entity("Grace")])
    copy_names(engine, other, "old", "copy")
    delete_names(engine, "old")
    assert NameIndex(engine, "new").labels([*ada, Term("urn:Grace")]) == [None, "Grace"]
    assert NameIndex(other, "copy").containing(["ada"]) == {"ada": ["ada"]}
    assert NameIndex(other, "copy").labels(ada) == ["Ada"]
    with pytest.raises(WorkspaceError, match="kbqa index"):
        NameIndex(engine, "old").labels(ada)
