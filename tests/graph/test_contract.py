"""What every store promises."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import rdflib

from kbqa.errors import StoreError
from kbqa.graph.embedded import EmbeddedGraph
from kbqa.graph.endpoint import EndpointGraph
from kbqa.graph.in_memory import RdflibGraph
from kbqa.graph.paging import Cursor, pages
from kbqa.graph.sources import read_quads
from kbqa.graph.terms import Term
from kbqa.graph.vocabulary import XSD
from kbqa.graph.writer import write_string
from tests.servers import VIRTUOSO_ROW_CAP

AWKWARD = 'Zoë 中 "} DROP ALL #\t\\u0041\n'
ITEMS = VIRTUOSO_ROW_CAP + 100
DATA = f"""@prefix : <urn:x:> .
:people {{
  :ada :knows :bob ; :name "Ada", "Ada"@en-GB, "Ada"@de ; :age 36 ; :born "1815-12-10"^^<{XSD}date> .
  :bob :note {write_string(AWKWARD)} ; :owns [ :part [] ], [ :part [] ], [ :part [] ] .
}}
:copy {{ :ada :knows :bob . :bob :knows :cy . {" ".join(f":i{n} :rank {n} ." for n in range(ITEMS))} }}
"""


@pytest.fixture(scope="module", params=["disk", "memory", "rdflib", "oxigraph", "virtuoso"])
def graph(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("contract") / "data.trig"
    path.write_text(DATA, encoding="utf-8")
    if request.param in ("disk", "memory"):
        return EmbeddedGraph.from_quads(read_quads(path), path.parent / "store" if request.param == "disk" else None)
    if request.param == "rdflib":
        dataset = rdflib.Dataset()
        dataset.parse(path)
        return RdflibGraph(dataset)
    return EndpointGraph(request.getfixturevalue(f"start_{request.param}")(path))


def values(result):
    return sorted(row[0].value for row in result.rows)


def test_terms_come_back_alike(graph):
    assert {row[0] for row in graph.query("SELECT ?o { <urn:x:ada> ?p ?o }").rows} == {
        Term("urn:x:bob"),
        Term("Ada", "literal"),
        Term("Ada", "literal", language="en-gb"),
        Term("Ada", "literal", language="de"),
        Term("36", "literal", XSD + "integer"),
        Term("1815-12-10", "literal", XSD + "date"),
    }


def test_columns_keep_their_order_and_unbound_cells(graph):
    result = graph.query("SELECT ?z ?a { <urn:x:bob> <urn:x:knows> ?z OPTIONAL { ?z <urn:x:age> ?a } }")
    assert result == (("z", "a"), [(Term("urn:x:cy"), None)], True)


@pytest.mark.parametrize(("other", "answer"), [("bob", "true"), ("cy", "false")])
def test_ask(graph, other, answer):
    result = graph.query(f"ASK {{ <urn:x:ada> <urn:x:knows> <urn:x:{other}> }}")
    assert (result.rows, result.complete) == ([(Term(answer, "literal", XSD + "boolean"),)], True)


def test_paths_cross_named_graphs(graph):
    assert values(graph.query("SELECT DISTINCT ?o { <urn:x:ada> <urn:x:knows>+ ?o }")) == ["urn:x:bob", "urn:x:cy"]


def test_only_the_users_facts_are_there(graph):
    assert all(iri.startswith("urn:x:") for iri in values(graph.query("SELECT DISTINCT ?p { ?s ?p ?o }")))


def test_written_text_finds_itself(graph):
    assert values(graph.query(f"SELECT ?s {{ ?s <urn:x:note> {write_string(AWKWARD)} }}")) == ["urn:x:bob"]


def test_a_result_is_whole_or_says_that_it_is_not(graph):
    result = graph.query("SELECT ?s { ?s <urn:x:rank> ?n }")
    assert result.complete is (len(result.rows) == ITEMS)
    assert graph.query(f"SELECT ?s {{ ?s <urn:x:rank> ?n }} LIMIT {VIRTUOSO_ROW_CAP}").complete


def test_many_queries_give_what_each_gives(graph):
    small = [
        "SELECT DISTINCT ?x WHERE { <urn:x:ada> ?p ?x }",
        "SELECT (COUNT(DISTINCT ?s) AS ?x) ?p WHERE { ?s ?p <urn:x:bob> } GROUP BY ?p",
        "SELECT (COUNT(?s) AS ?x) WHERE { ?s <urn:x:none> ?o }",
        "SELECT ?x WHERE { ?x <urn:x:none> ?o }",
        "SELECT ?x WHERE { ?x <urn:x:rank> ?n } ORDER BY DESC(?n) LIMIT 1",
        "ASK { ?s <urn:x:age> 36 }",
        "PREFIX : <urn:x:> SELECT ?x { :ada :age ?x }",
    ]
    for queries in (small, [*small, "SELECT ?s { ?s <urn:x:rank> ?n }"], []):
        for together, alone in zip(graph.query_many(queries), map(graph.query, queries), strict=True):
            assert (together.columns, together.complete) == (alone.columns, alone.complete)
            assert sorted(together.rows, key=str) == sorted(alone.rows, key=str)


def test_pages_pass_the_row_cap_and_resume(graph):
    first = next(pages(graph, ["s", "n"], "?s <urn:x:rank> ?n", page_rows=50))
    rest = pages(graph, ["s", "n"], "?s <urn:x:rank> ?n", Cursor(*first.cursor))
    rows = first.rows + [row for page in rest for row in page.rows]
    assert sorted(int(rank.value) for _, rank in rows) == list(range(ITEMS))


@pytest.mark.parametrize("predicate", ["name", "part"])
def test_pages_keep_rows_that_share_a_key(graph, predicate):
    rows = [row for page in pages(graph, ["s", "o"], f"?s <urn:x:{predicate}> ?o", page_rows=2) for row in page.rows]
    assert len(rows) == len(set(rows)) == 3


def test_threads_get_their_own_answers(graph):
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(graph.query, [f"SELECT ?n {{ <urn:x:i{n}> <urn:x:rank> ?n }}" for n in range(32)])
    assert [values(result) for result in results] == [[str(n)] for n in range(32)]


@pytest.mark.parametrize("sparql", ["SELECT ?x { broken", "DELETE WHERE { ?s ?p ?o }", "CONSTRUCT WHERE { ?s ?p ?o }"])
def test_anything_but_select_and_ask_is_refused(graph, sparql):
    with pytest.raises(StoreError):
        graph.query(sparql)
    assert graph.query("SELECT ?s { ?s <urn:x:age> 36 }").rows
