"""Indexing real endpoints gives what indexing their files does."""

import pytest

from kbqa.catalog.name_keys import name_key
from kbqa.errors import InputError, StoreError, StoreTimeoutError
from kbqa.graph.endpoint import EndpointGraph
from kbqa.graph.terms import Term
from kbqa.indexing import endpoint_rows
from kbqa.workspace import Workspace

EX = "http://ex.org/"
STAFF = 1_100  # more than Virtuoso's row cap
GRAPH = """
@prefix : <http://ex.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix wikibase: <http://wikiba.se/ontology#> .
:public {
    :Spy rdfs:subClassOf :Agent . :bonus rdfs:subPropertyOf :pay . :worksIn owl:inverseOf :employs .
    :entityP19 wikibase:directClaim :P19 ; rdfs:label "place of birth"@en .
    :ulm a :Office ; rdfs:label "Bank of Ulm"@en, "Ulmer Bank"@de ; :code "DE-7" .
    :mata a :Spy ; rdfs:label "Mata Hari" ; :worksIn :ulm ; :cover "dancer" ; owl:sameAs :h21 . :h21 :grade 3 .
    :p0 :bonus [ :amount 500 ] ; :P19 :ulm .
    STAFF
}
:secret { :p1 :diagnosis "flu" . }
""".replace(
    "STAFF",
    "".join(
        f':p{n} a :Person ; rdfs:label "Émile {n}" ; :worksIn :ulm ; :desk [ :floor {n % 9} ] .\n' for n in range(STAFF)
    ),
)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    (path := tmp_path_factory.mktemp("graph") / "staff.trig").write_text(GRAPH, encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def oxigraph(start_oxigraph, file):
    return start_oxigraph(file)


@pytest.fixture(scope="module")
def virtuoso(start_virtuoso, file):
    return start_virtuoso(file)


@pytest.fixture(params=["oxigraph", "virtuoso"])
def url(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def too_large(monkeypatch):
    monkeypatch.setenv("KBQA_HARVEST_LIMIT", "100")
    monkeypatch.setattr("kbqa.indexing.endpoint_sample._FACTS_A_PREDICATE", 3)


def index_of(workspace):
    schema, terms = workspace.schema, [Term(EX + name) for name in ("ulm", "mata", "h21", "p0", "p1", "p1099")]
    return schema.relations, schema.classes, schema.overlap.toarray().tolist(), workspace.names.nodes(terms)


def linked(workspace, *phrases):
    found = workspace.names.named({name_key(phrase): phrase for phrase in phrases})
    return [named.node for phrase in phrases for named in found.get(name_key(phrase), [])]


def test_a_harvest_equals_the_file(url, file, tmp_path):
    Workspace.build([url], tmp_path / "w").close()
    with Workspace.open(tmp_path / "w") as workspace:
        assert index_of(workspace) == index_of(Workspace.build(file))
        assert workspace.graph.query(f"SELECT ?o {{ ?s <{EX}diagnosis> ?o }}").rows == [(Term("flu", "literal"),)]
        workspace.save(tmp_path / "copy")
    assert not (tmp_path / "w" / "harvest").exists()
    assert Workspace.open(tmp_path / "copy").graph.url == url


def test_exclusions_leave_the_index_as_they_leave_a_file(url, file):
    exclude = ["pay", "Agent", EX + "secret"]
    workspace = Workspace.build(url, exclude=exclude)
    assert index_of(workspace) == index_of(Workspace.build(file, exclude=exclude))
    assert (workspace.schema.hidden_classes, workspace.schema.has_same_as) == ((EX + "Agent", EX + "Spy"), True)
    assert workspace.graph.query(f"SELECT ?o {{ ?s <{EX}diagnosis> ?o }}").rows == []


def test_impossible_requests_are_refused(oxigraph, file):
    with pytest.raises(InputError, match="bonsu"):
        Workspace.build(oxigraph, exclude=["bonsu"])
    with pytest.raises(InputError, match="nothing to search"):
        Workspace.build(oxigraph, exclude=["public", "secret"])
    with pytest.raises(InputError, match="one endpoint"):
        Workspace.build([oxigraph, file])


def test_a_harvest_resumes_where_the_endpoint_died(virtuoso, file, tmp_path, monkeypatch):
    query, answered, dies = EndpointGraph.query, [], True

    def recorded(graph, sparql):
        if dies and "page_key" in sparql and any("page_key" in earlier for earlier in answered):
            raise StoreError("the endpoint died")
        answered.append(sparql)
        return query(graph, sparql)

    monkeypatch.setattr(EndpointGraph, "query", recorded)
    with pytest.raises(StoreError, match="died"):
        Workspace.build(virtuoso, tmp_path / "w")
    first_page, dies = answered[-1], False
    answered.clear()
    assert index_of(Workspace.build(virtuoso, tmp_path / "w")) == index_of(Workspace.build(file))
    assert first_page not in answered
    assert not [sparql for sparql in answered if sparql.startswith("SELECT DISTINCT") and "/code>" in sparql]


def test_blank_nodes_that_are_renamed_in_each_result_lose_no_path(oxigraph, monkeypatch):
    query = EndpointGraph.query

    def renaming(graph, sparql):
        result, labels = query(graph, sparql), {}

        def renamed(term):
            return Term(labels.setdefault(term, f"b{len(labels)}"), "bnode") if term.type == "bnode" else term

        return result._replace(rows=[tuple(map(renamed, row)) for row in result.rows])

    monkeypatch.setattr(EndpointGraph, "query", renaming)
    monkeypatch.setattr(endpoint_rows, "MAX_UNPAGED_ROWS", 2_000)
    schema = Workspace.build(oxigraph).schema
    for into, out in (("desk", "floor"), ("bonus", "amount")):
        assert schema.overlap[schema.relation_port(EX + into, inverse=True), schema.relation_port(EX + out)]


def test_a_large_endpoint_is_sampled_and_asked_for_names(url, file, too_large, tmp_path):
    Workspace.build(url, tmp_path / "w").close()
    workspace, whole = Workspace.open(tmp_path / "w"), Workspace.build(file)
    assert "sample" in str(workspace.report)
    assert workspace.report.facts < 300
    described = [[(r.iri, r.label, r.kind, r.inverses) for r in each.schema.relations] for each in (workspace, whole)]
    assert described[0] == described[1]
    assert (workspace.schema.overlap > 0).toarray().tolist() == (whole.schema.overlap > 0).toarray().tolist()

    phrases = ("émile 777", "bank of ulm", "de-7", "the", 'no" } one')
    assert [node[:3] for node in linked(workspace, *phrases)] == [node[:3] for node in linked(whole, *phrases)]
    terms = [Term(EX + "p888"), Term("3", "literal"), Term("b", "bnode")]
    assert workspace.names.labels(terms) == ["Émile 888", None, None]


def test_a_sampled_endpoint_keeps_its_exclusions(url, too_large):
    workspace = Workspace.build(url, exclude=[EX + "Agent", "code"])
    assert workspace.schema.hidden_classes == (EX + "Agent", EX + "Spy")
    assert linked(workspace, "Mata Hari", "dancer", "DE-7") == []
    assert workspace.names.labels([Term(EX + "mata"), Term(EX + "ulm")]) == [None, "Bank of Ulm"]


def test_a_sample_survives_queries_that_time_out(oxigraph, too_large, monkeypatch):
    run = EndpointGraph._send

    def slow(graph, sparql, dataset=None):
        if "DISTINCT ?x WHERE { ?s ?x ?o }" in sparql or f"?x ?p <{EX}ulm>" in sparql:
            raise StoreTimeoutError("too slow")
        return run(graph, sparql, dataset)

    monkeypatch.setattr(EndpointGraph, "_send", slow)
    assert {"works in", "place of birth"} <= {relation.label for relation in Workspace.build(oxigraph).schema.relations}
