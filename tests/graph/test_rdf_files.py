import subprocess
import sys

import pytest
import rdflib
from pyoxigraph import RdfFormat, parse, serialize

from kbqa.errors import InputError, StoreError
from kbqa.graph.embedded import EmbeddedGraph
from kbqa.graph.exclusion import without_excluded
from kbqa.graph.in_memory import RdflibGraph
from kbqa.graph.sources import read_quads
from tests.fake_endpoint import fake_endpoint

TRIPLE = '<urn:x:a> <urn:x:p> "é" .\n'
XML = '<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:x="urn:x:">{}</r:RDF>'
USES_ENTITY = XML.format('<r:Description r:about="&e;a"><x:p>é</x:p></r:Description>')


def stored(*paths, **options):
    return sorted(map(str, EmbeddedGraph.from_quads(read_quads(paths, **options), None).quads()))


@pytest.mark.parametrize("suffix", ["ttl", "nt", "nq", "trig", "rdf", "jsonld"])
@pytest.mark.parametrize(("name", "start"), [("g.{}", b""), ("G.{}.gz", b"\xef\xbb\xbf")])
def test_every_format(write, suffix, name, start):
    content = serialize(parse(TRIPLE, RdfFormat.N_TRIPLES), format=RdfFormat.from_extension(suffix))
    path = write(name.format(suffix.upper() if start else suffix), start + content)
    assert stored(path) == [str(quad) for quad in read_quads(path)] == ['<urn:x:a> <urn:x:p> "é"']


@pytest.mark.parametrize("content", [TRIPLE, '<!DOCTYPE r:RDF [<!ENTITY e "urn:x:">]>' + USES_ENTITY])
def test_ontologies_in_either_syntax(write, content):
    assert stored(write("g.owl", content)) == ['<urn:x:a> <urn:x:p> "é"']


def test_files_keep_their_own_blank_nodes_and_base(write, tmp_path):
    paths = [write(name, "_:b <urn:x:p> <#it> .") for name in ("a b.ttl", "c.trig")]
    write("notes.txt", "Not a graph.")
    for quads in (list(read_quads(paths * 2)), list(read_quads(tmp_path))):
        assert len({quad.subject for quad in quads}) == len(quads) == 2
        assert {quad.object.value for quad in quads} == {f"{path.as_uri()}#it" for path in paths}


@pytest.mark.parametrize("directory", [None, "store"])
def test_slightly_invalid_iris_are_repaired(write, tmp_path, caplog, directory):
    path = write("g.ttl", "[] <urn:x:p> 1 .\n<http://e/a b> <urn:x:p> <http://e/5%|#x#y> .")
    quads = list(EmbeddedGraph.from_quads(read_quads(path), directory and tmp_path / directory).quads())
    assert len(quads) == 2
    assert "<http://e/a%20b> <urn:x:p> <http://e/5%25%7C#x%23y>" in map(str, quads)
    assert "line 2" in caplog.text


LAUGHS = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.ttl", TRIPLE + "<urn:x:a> x:p 1 .", "line 2: .*prefix"),
        ("g.nt", TRIPLE + '<urn:x:a> <urn:x:p> "open', "line 2"),
        ("g.nq", TRIPLE.encode() + TRIPLE.encode("latin-1"), "line 2"),
        ("g.ttl", TRIPLE + "<urn:x:a> <urn:x:p> <urn:x:b .\n<urn:x:c> .", "line 2"),
        ("g.ttl", "<urn:x:a b> <urn:x:p> 1 .\n\noops", "line 3"),
        ("g.ttl.GZ", TRIPLE, "Not a gzipped file"),
        ("g.ttl", TRIPLE.encode("utf-16"), "line 1: .*save the file as UTF-8"),
        ("g.ttl", "<!DOCTYPE html>\n<html><title>g.ttl</title></html>", "is a web page"),
        ("g.xml", "<people><person/></people>", "other XML"),
        ("g.xlsx", "", "unknown format"),
        ("g.rdf", XML.format("\n<x:a>"), "line 2: not valid XML"),
        ("g.rdf", XML.format("<x:a><x:p>" * 999), "nested more than"),
        ("g.rdf", '<!DOCTYPE r [<!ENTITY e SYSTEM "other.txt">]>' + USES_ENTITY, "never read"),
        ("g.rdf", f"<!DOCTYPE r [{LAUGHS}]>" + XML.format(""), "expands to more"),
        ("g.rdf", f"<!DOCTYPE r [<!-- {LAUGHS} -->]>" + XML.format(""), "expands to more"),
        ("g.jsonld", '{\n"@id": }', "line 2: not valid JSON"),
        ("g.jsonld", '{"urn:x:p":' * 500 + "1" + "}" * 500, "nested"),
        ("g.jsonld", '{"@id": "urn:x:a b", "urn:x:p": 1}', "not an IRI"),
        ("g.ttl", "<a> <p> " + "<<( <a> <p> " * 50_000 + "1" + ")>>" * 50_000 + ".", "nested more than"),
        ("g.json", '[{"name": "Ada"}]', "not JSON-LD"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_file_is_named_with_its_line_and_cause(write, name, content, message):
    path = write(name, content)
    with pytest.raises(InputError, match=message) as raised:
        stored(path)
    assert raised.value.path == path


@pytest.mark.parametrize("gap", ["", "\n", " # note.\n", " # )>> <<(\r", "\n\n  # note\n", " " * 9_000], ids=range(6))
def test_only_real_nesting_of_triple_terms_is_refused(write, gap):
    def nested(depth):
        return "<a> <p> " + f"<<( <a> <p> {gap}" * depth + '")>> #"' + f"{gap})>>" * depth + ". "

    assert len(list(read_quads(write("shallow.ttl", nested(3) * 150)))) == 150
    with pytest.raises(InputError, match="nested more than 128"):
        stored(write("deep.ttl", nested(200)))


def test_a_remote_context_is_not_fetched(write):
    with fake_endpoint("") as server, pytest.raises(InputError, match="never fetched"):
        stored(write("g.jsonld", f'{{"@context": ["{server.url}"], "name": "Ada"}}'))
    assert not server.requests


def test_a_store_is_shared_between_processes_and_never_overwritten(write, tmp_path):
    graph = EmbeddedGraph.from_quads(
        read_quads(write("g.nq", TRIPLE + TRIPLE.replace(".", "<urn:x:g> ."))), tmp_path / "store"
    )
    scan = "import sys, kbqa.graph.embedded as e; print(*e.EmbeddedGraph.open(sys.argv[1]).quads())"
    assert b"urn:x:a" in subprocess.check_output([sys.executable, "-c", scan, tmp_path / "store"])
    assert len(list(graph.quads())) == 1
    with pytest.raises(StoreError, match="not empty"):
        EmbeddedGraph.from_quads([], tmp_path / "store")
    with pytest.raises(StoreError, match="cannot open"):
        EmbeddedGraph.open(tmp_path / "missing")


COMPANY = """@prefix : <urn:x:> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
:ada :name "Ada" ; :baseSalary [ :amount [ :euros "secret-pay" ] ] ; :bonus "secret-pay" ; :treats :p1 .
:bonus rdfs:subPropertyOf :baseSalary . :baseSalary rdfs:label "wage" ; owl:inverseOf :paidTo .
:secret-pay :paidTo :ada . [] rdf:predicate :baseSalary ; rdf:object "secret-pay" .
:ada :baseSalary "secret-pay" {| :source "secret-pay" |} .
:p1 a :Inpatient ; :name "secret-patient" ; owl:sameAs :p2 . :Inpatient rdfs:subClassOf :Patient .
:p2 :name "secret-patient" .
:hr { :ada :review "secret-review" ; :name "Ada" }
"""


@pytest.mark.parametrize(
    ("entry", "secret"),
    [("base salary", "pay"), ("<urn:x:baseSalary>", "pay"), ("Wage", "pay"), ("Patient", "patient"), ("hr", "review")],
)
def test_what_is_excluded_is_not_stored(write, entry, secret):
    facts = "\n".join(stored(write("g.trig", COMPANY), exclude=[entry]))
    assert [kind for kind in ("pay", "patient", "review") if f"secret-{kind}" not in facts] == [secret]
    assert '"Ada"' in facts
    assert ("urn:x:treats" in facts) is (secret != "patient")


def test_a_misspelt_exclusion_is_an_error(write):
    with pytest.raises(InputError, match="did you mean urn:x:baseSalary"):
        stored(write("g.trig", COMPANY), exclude=["baseSalery"])


def test_an_rdflib_dataset_is_read_as_one_graph_and_left_as_it_was():
    dataset = rdflib.Dataset()
    dataset.parse(data=f"{TRIPLE} <urn:x:g> {{ {TRIPLE} <urn:x:b> <urn:x:p> 1 }}", format="trig")
    before, graph = set(dataset.quads()), RdflibGraph(dataset)
    assert len(graph.query("SELECT ?s { ?s ?p ?o }").rows) == len(list(graph.quads())) == 2
    assert [quad.subject.value for quad in without_excluded(graph.named_quads(), ["g"])] == ["urn:x:a"]
    assert set(dataset.quads()) == before and not dataset.default_union
