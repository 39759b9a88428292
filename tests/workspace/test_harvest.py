from itertools import product

import pytest
import rdflib
from hypothesis import given, settings
from hypothesis import strategies as st

from kbqa.errors import InputError
from kbqa.graph.terms import Term
from kbqa.indexing import vocabulary as v
from kbqa.indexing.facts import Facts
from kbqa.indexing.harvest import Harvest
from kbqa.indexing.iris import term_words
from kbqa.workspace import Workspace

EX = "http://ex.org/"


def relation(workspace, name):
    return workspace.schema.relations[workspace.schema.relation_index[EX + name]]


def names(items):
    return [getattr(item, "iri", item).removeprefix(EX) for item in items]


def node(workspace, name):
    return workspace.names.nodes([Term(EX + name)])[0]


THINGS, PROPERTIES, CLASSES = (st.sampled_from([EX + letter for letter in group]) for group in ("abcde", "pqrs", "ABC"))
STATEMENTS = st.one_of(
    st.tuples(THINGS, PROPERTIES, THINGS),
    st.tuples(THINGS, PROPERTIES, THINGS),
    st.tuples(THINGS, st.just(v.TYPE), CLASSES),
    st.tuples(THINGS, st.just(v.SAME_AS), THINGS),
    st.tuples(CLASSES, st.sampled_from([v.SUBCLASS, v.EQUIVALENT_CLASS]), CLASSES),
    st.tuples(PROPERTIES, st.sampled_from([v.SUBPROPERTY, v.INVERSE, v.EQUIVALENT_PROPERTY]), PROPERTIES),
    st.tuples(PROPERTIES, st.just(v.TYPE), st.just(v.SYMMETRIC)),
)


def consequences(fact, rule):
    (s, p, o), (left, how, right) = fact, rule
    for a, b in [(left, right)] + [(right, left)] * (how not in (v.SUBCLASS, v.SUBPROPERTY)):
        if how == v.SAME_AS:
            yield from [(b, p, o)] * (s == a) + [(s, p, b)] * (o == a)
        elif how in (v.SUBCLASS, v.EQUIVALENT_CLASS) and (p, o) == (v.TYPE, a):
            yield s, p, b
        elif how in (v.SUBPROPERTY, v.EQUIVALENT_PROPERTY) and p == a:
            yield s, b, o
        elif (how == v.INVERSE or b == v.SYMMETRIC) and p == a:
            yield o, b if how == v.INVERSE else p, s


@given(st.lists(STATEMENTS, max_size=14), st.randoms(use_true_random=False))
@settings(max_examples=150, deadline=None, derandomize=True)
def test_ports_and_overlap_agree_with_a_plain_reasoner(statements, random):
    facts = set(statements)
    while new := {found for pair in product(facts, repeat=2) for found in consequences(*pair)} - facts:
        facts |= new
    random.shuffle(statements)
    harvest = Harvest(Facts.of([map(Term, statement) for statement in statements]))
    schema, ports = harvest.schema, {}
    for s, p, o in facts:
        if p.startswith(EX):
            ports.setdefault(s, set()).add(schema.relation_port(p))
            ports.setdefault(o, set()).add(schema.relation_port(p, inverse=True))
        elif p == v.TYPE and o.startswith(EX):
            ports.setdefault(s, set()).add(schema.class_port(o))
    assert {node.term.value: set(node.ports) for node in harvest.nodes()} == ports
    distinct = {min([thing, *(o for s, p, o in facts if (s, p) == (thing, v.SAME_AS))]) for thing in ports}
    every_port = range(schema.overlap.shape[0])
    expected = [[sum({a, b} <= ports[thing] for thing in distinct) for b in every_port] for a in every_port]
    assert schema.overlap.toarray().tolist() == expected


def test_declared_relations_and_classes_need_no_facts_of_their_own(indexed):
    workspace = indexed("""
        :mother rdfs:subPropertyOf :parent . :parent rdfs:subPropertyOf :relative ; owl:inverseOf :child .
        :spouse a owl:SymmetricProperty . :unused a rdf:Property .
        :Queen rdfs:subClassOf :Person, [ a owl:Restriction ] . :Person rdfs:subClassOf owl:Thing .
        :ann a :Queen, owl:NamedIndividual ; :mother :bea ; :spouse :cy . :cy a :Person .
    """)
    assert names(workspace.schema.relations) == ["child", "mother", "parent", "relative", "spouse"]
    assert names(relation(workspace, "relative").subproperties) == ["mother", "parent"]
    assert names(relation(workspace, "child").inverses) == ["mother", "parent"]
    spouse = relation(workspace, "spouse")
    assert (names(spouse.inverses), spouse.triples, names(spouse.domain)) == (["spouse"], 2, ["Person", "Queen"])
    assert names(relation(workspace, "mother").domain) == ["Queen", "Person"]
    classes = [(cls.label, cls.instances, names(cls.subclasses)) for cls in workspace.schema.classes]
    assert classes == [("person", 2, ["Queen"]), ("queen", 1, [])]


def test_vocabulary_is_a_thing_only_where_facts_use_it_as_one(indexed):
    workspace = indexed("""
        <http://ex.org/onto> a owl:Ontology ; dct:creator :Someone .
        :Shape a sh:NodeShape ; sh:property [ sh:path :medium ; sh:in ( :Water ) ; :note "x" ] .
        :Water a owl:Class ; rdfs:label "water" ; :boilsAt 100 ; rdfs:subClassOf :Fluid .
        :Pipe rdfs:label "pipe" ; :status "stable" . :p1 a :Pipe ; :medium :Water .
        :harry a :Eagle . :Eagle a :Species ; :wingspan 2 .
    """)
    assert names(workspace.schema.relations) == ["boilsAt", "medium", "wingspan", v.LABELS[1]]
    assert names(workspace.schema.classes) == ["Eagle", "Pipe", "Species"]
    things = [
        name for name in ("onto", "Someone", "Shape", "Water", "Pipe", "medium", "Eagle") if node(workspace, name)
    ]
    assert things == ["Water", "Eagle"]


def test_blank_nodes_and_text_join_relations_but_numbers_do_not(indexed):
    schema = indexed("""
        :a :address [ :city "Ulm" ] ; :age 7 ; :built "1990" . :b :twin "Ulm" ; :floors 7 ; :sold "1990" .
    """).schema

    def meet(into, other, inverse=True):
        return schema.overlap[schema.relation_port(EX + into, True), schema.relation_port(EX + other, inverse)]

    assert [meet("address", "city", False), meet("city", "twin"), meet("age", "age"), meet("built", "built")] == [1] * 4
    assert [meet("age", "floors"), meet("built", "sold")] == [0, 0]
    assert [r.unnamed_objects for r in schema.relations if r.iri.endswith(("address", "city"))] == [1, 0]


def test_same_things_are_linked_once_under_all_their_names(indexed):
    workspace = indexed(':usa rdfs:label "USA" ; :capital :dc ; owl:sameAs :Q30 . :Q30 rdfs:label "America"@de .')
    assert workspace.schema.has_same_as
    found = workspace.names.named({"usa": "USA", "america": "America"})
    assert [named.node.term.value for matches in found.values() for named in matches] == [EX + "usa"] * 2
    assert node(workspace, "Q30").label == "USA"
    assert not indexed(":usa :capital :dc ; owl:sameAs :Q30 .").schema.has_same_as


@pytest.mark.parametrize(
    ("predicate", "objects", "kind", "years"),
    [
        ("p", '"12", "1,200.5", "null", "n/a", "?"', "number", False),
        ("p", '"1942-10-21"^^xsd:dateTimes, "-0044-03-15"', "date", False),
        ("p", '"August 8, 1986", "21/10/1942"', "date", False),
        ("p", '"1984"^^xsd:gYear', "date", True),
        ("founded", '1984, "2001"', "number", True),
        ("year", "1066, 1215", "number", True),
        ("weight", "1984, 3504", "number", False),
        ("id", "1984, 2001", "number", False),
        ("p", 'true, "False"', "boolean", False),
        ("p", '"Apollo 11", "Blade Runner 2049", "300"', "text", False),
        ("p", '"unknown"', "text", False),
        ("p", ':b, [], "Ulm"', "node", False),
    ],
)
def test_kinds_are_judged_by_value(indexed, predicate, objects, kind, years):
    found = relation(indexed(f":a :{predicate} {objects} ."), predicate)
    assert (found.kind, found.years) == (kind, years)


@pytest.mark.parametrize(
    ("iri", "label", "context"),
    [
        ("http://rdf.freebase.com/ns/people.person.place_of_birth", "place of birth", "people person"),
        ("http://ex.org/db/cars_data#ref-id", "id", "cars data"),
        ("http://ex.org/relation/__people__person__gender", "gender", "people person"),
        ("http://ex.org/r/%2Fpeople%2Fperson%2Fgender", "gender", "people person"),
        ("http://www.w3.org/2004/02/skos/core#inScheme", "in scheme", ""),
        ("http://ex.org#birthCity", "birth city", ""),
        ("http://ex.org/%E4%BD%9C%E8%80%85", "作者", ""),
        ("urn:example:hasPart", "has part", ""),
    ],
)
def test_words_come_from_an_iri(iri, label, context):
    assert term_words(iri) == (label, context)


def test_declared_words_beat_the_iri(indexed):
    statements = """
        :a :P19 :b ; :dob 1 ; :x 2 . :x rdfs:label "floorArea" .
        :entityP19 wikibase:directClaim :P19 ; rdfs:label "place of birth"@en, "Geburtsort"@de ;
            skos:altLabel "born in"@en ; schema:description "where it began"@en .
        :dob rdfs:label "date of birth" ; rdfs:comment "A\\n day." .
    """
    found = [(r.label, r.aliases, r.comment) for r in indexed(statements).schema.relations]
    assert found == [
        ("place of birth", ("born in",), "where it began"),
        ("date of birth", ("dob",), "A day."),
        ("floor area", ("x",), ""),
    ]
    assert relation(indexed(statements, language="de"), "P19").label == "Geburtsort"


def test_every_local_store_gives_the_same_index(company, tmp_path):
    built = [Workspace.build(company), Workspace.build(rdflib.Graph().parse(company))]
    with Workspace.build(company, tmp_path / "w") as on_disk:
        for other in built:
            assert (other.schema.relations, other.report) == (on_disk.schema.relations, on_disk.report)
            assert (other.schema.overlap != on_disk.schema.overlap).nnz == 0


def test_values_are_spelt_as_the_store_returns_them(indexed):
    workspace = indexed(':a :orderId "0042"^^xsd:int, 42, "7.0"^^xsd:double .')
    stored = [row[0] for row in workspace.graph.query("SELECT ?o { ?s ?p ?o } ORDER BY ?o").rows]
    assert workspace.names.labels(stored) == ["7", "42"]
    assert relation(workspace, "orderId").triples == 2


def test_a_long_sequence_adds_few_relations(indexed):
    workspace = indexed(":list " + " ; ".join(f"rdf:_{place} :m{place}" for place in range(1, 6_000)) + " .")
    assert len(workspace.schema.relations) == 99


def test_a_thing_with_too_many_relations_is_named(indexed):
    with pytest.raises(InputError, match=r"http://ex.org/wide has 5,001 different relations"):
        indexed(":wide " + " ; ".join(f":p{number} {number}" for number in range(5_001)) + " .")
