import pytest

from kbqa.catalog.name_keys import name_key
from kbqa.graph.terms import Term

EX = "http://ex.org/"


def label(workspace, name="a"):
    return workspace.names.labels([Term(EX + name)])[0]


def linked(workspace, text):
    found = workspace.names.named({name_key(text): text}).get(name_key(text), [])
    return sorted(named.node.term.value.removeprefix(EX) for named in found)


def naming(workspace):
    return [relation.label for relation in workspace.schema.relations if relation.naming == "name"]


CHAIN = ['"asked"@de', '"regional"@de-CH', '"everywhere"@mul', '"untagged"', '"english"@en', '"other"@fr']


@pytest.mark.parametrize("start", range(len(CHAIN)))
def test_the_shown_label_falls_back_by_language_and_all_of_them_link(indexed, start):
    workspace = indexed(f':a rdfs:label {", ".join(CHAIN[start:])} ; skos:altLabel "alias"@de .', language="de")
    assert label(workspace) == CHAIN[start].split('"')[1]
    assert linked(workspace, "other") == linked(workspace, "alias") == ["a"]


@pytest.mark.parametrize(
    "statements",
    [
        *(f':a {name} "Ada Byron" .' for name in ("skos:prefLabel", "schema:name", "foaf:name", "dct:title")),
        ':a xl:prefLabel :l . :l xl:literalForm "Ada Byron" .',
        ':styled rdfs:subPropertyOf rdfs:label . :a :styled "Ada Byron" .',
        ':a foaf:givenName "Ada" ; foaf:familyName "Byron" .',
        ':a a :Person ; :title "Countess" ; :first_name "Ada" ; :last_name "Byron" .',
        ':a a :Person ; :motherName "Anne" ; :personName "Ada Byron" .',
        ':a :姓名 "Ada Byron" .',
        ':a :aka "Ada Byron" .',
    ],
)
def test_names_are_found(indexed, statements):
    workspace = indexed(statements)
    assert label(workspace) == "Ada Byron"
    assert "a" in linked(workspace, "ada byron")
    assert label(workspace, "l") is None


def test_each_class_gets_its_best_name_property(indexed):
    workspace = indexed("""
        :c1 a :Countries ; :country "Peru" ; :capitalName "Lima" . :c2 a :Countries ; :country "Chad" .
        :b1 a :Book ; :title "Emma" ; :country "Peru" ; :publisherName "Murray" .
        :e1 a :Episode ; :heading "Pilot" ; :channel "One" ; :city "Ulm" .
        :e2 a :Episode ; :heading "End" ; :channel "One" .
        :o1 a :Order ; :email "a@ex.org" ; :city "Ulm" .
    """)
    assert naming(workspace) == ["country", "heading", "title"]
    assert [label(workspace, name) for name in ("c1", "b1", "e2", "o1")] == ["Peru", "Emma", "End", "o1"]
    assert linked(workspace, "Peru") == ["Peru", "c1"]


def test_labelled_things_are_not_named_after_their_attributes(indexed):
    workspace = indexed(':a a :Person ; rdfs:label "Ada" ; :title "Engineer" ; :managerName "Bob" .')
    assert naming(workspace) == []
    assert linked(workspace, "Engineer") == ["Engineer"]
    assert linked(workspace, "Ada") == ["a"]


@pytest.mark.parametrize(
    ("ending", "shown", "links"),
    [
        ("Marie_Sk%C5%82odowska_Curie", "Marie Skłodowska Curie", True),
        ("NewYork", "New York", True),
        ("A320", "A320", True),
        ("order/1042", "order 1042", True),
        ("cars/id=7.0", "cars 7", False),
        ("m.0abc12", "m.0abc12", False),
        ("3f2504e0-4f89-11d3-9a0c-0305e82c3301", "3f2504e0-4f89-11d3-9a0c-0305e82c3301", False),
    ],
)
def test_an_iri_is_the_name_of_last_resort(indexed, ending, shown, links):
    workspace = indexed(f"<{EX}{ending}> :size 3 .")
    assert (label(workspace, ending), linked(workspace, shown)) == (shown, [ending] * links)


def test_pages_about_a_thing_are_not_its_namesakes(indexed):
    workspace = indexed(':a rdfs:label "Rome" ; skos:exactMatch :Rome ; foaf:page <http://ex.org/wiki/Rome> .')
    assert linked(workspace, "Rome") == ["a"]


def test_values_that_a_question_could_quote_are_linked(indexed):
    workspace = indexed(f"""
        :a :city "Ulm" ; :order "00417" ; :invoiceId 5512 ; :weight 77 ; :note "{"long " * 40}" ;
           :author [ schema:name "Ada" ] .
    """)
    texts = ("Ulm", "00417", "5512", "Ada", "77", "long " * 40)
    assert [linked(workspace, text) for text in texts] == [["Ulm"], ["00417"], ["5512"], ["Ada"], [], []]
    (ulm,) = workspace.names.nodes([Term("Ulm", "literal")])
    assert ulm.ports == (workspace.schema.relation_port(EX + "city", inverse=True),)
