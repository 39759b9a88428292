"""Sample an endpoint that is too large to read: some facts of each predicate, and all about some of their ends."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, count, zip_longest

from kbqa.errors import InputError, StoreTimeoutError
from kbqa.graph.protocol import Graph, Result
from kbqa.graph.remote.transport import QueryRefusedError
from kbqa.graph.terms import Term
from kbqa.graph.vocabulary import OWL, RDF, RDFS
from kbqa.graph.writer import write_iri, write_string, write_term
from kbqa.indexing import vocabulary as v
from kbqa.indexing.settings import Settings

MAX_SAMPLED_PREDICATES = 20_000
MAX_SAMPLED_CLASSES = 5_000
MAX_SAMPLED_NODES = 10_000
MAX_FACTS_SCANNED = 100_000  # of one node, in one direction
_FACTS_A_PREDICATE = 30
_HIERARCHY_LEVELS = 12
_QUERIES_AT_ONCE = 64
_FAILURES_IN_A_ROW = 3

Triple = tuple[Term, Term, Term]

_DESCRIBING = (
    *(v.TYPE, v.SUBCLASS, v.SUBPROPERTY, v.EQUIVALENT_CLASS, v.EQUIVALENT_PROPERTY, v.INVERSE),
    *(*v.LABELS, *v.ALIASES, *v.COMMENTS),
)
_PROPERTY_CLASSES = (RDF + "Property", OWL + "ObjectProperty", OWL + "DatatypeProperty")
_scopes = count()


def is_writable(term: Term) -> bool:
    try:
        write_term(term)
    except InputError:
        return False
    return True


def one_of(variable: str, iris: Iterable[str]) -> str:
    return f"VALUES ?{variable} {{ {' '.join(map(write_iri, iris))} }}"


def readable_languages(language: str) -> list[str]:
    """The tags to ask for, where a name may come in hundreds of languages."""
    tag = language.lower().replace("_", "-")
    return list(dict.fromkeys([tag, tag.partition("-")[0], "mul", "", "en"]))


def description_query(term: Term, predicates: Iterable[str], language: str) -> str:
    """The term's predicates and objects, of those predicates, in a language that the workspace shows."""
    tags = ", ".join(map(write_string, readable_languages(language)))
    return (
        f"SELECT ?p ?o WHERE {{ {one_of('p', predicates)} {write_term(term)} ?p ?o "
        f"FILTER(!isLiteral(?o) || LCASE(LANG(?o)) IN ({tags})) }} LIMIT 200"
    )


def neighbours_query(term: Term, incoming: bool) -> str:
    """Each predicate at the term, with one of its other ends and their number."""
    pattern = f"?x ?p {write_term(term)}" if incoming else f"{write_term(term)} ?p ?x"
    return (
        f"SELECT ?p (SAMPLE(?x) AS ?end) (COUNT(*) AS ?n) "
        f"WHERE {{ {{ SELECT ?p ?x WHERE {{ {pattern} }} LIMIT {MAX_FACTS_SCANNED} }} }} GROUP BY ?p"
    )


def sample_triples(graph: Graph, settings: Settings) -> list[Triple]:
    # An exclusion can only be checked against what the sample holds.
    excluded = [term for entry in settings.exclude if is_writable(term := Term(entry.strip("<> ")))]
    predicates = _nameable([*excluded, *_predicates(graph)])[:MAX_SAMPLED_PREDICATES]
    classes = _nameable([*excluded, *_listed(graph, "?s a ?x", MAX_SAMPLED_CLASSES)])
    of_predicates = _select(
        graph, [f"SELECT ?s ?o WHERE {{ ?s {write_term(p)} ?o }} LIMIT {_FACTS_A_PREDICATE}" for p in predicates]
    )
    groups = [[(s, p, o) for s, o in rows] for p, rows in zip(predicates, of_predicates, strict=True)]
    of_classes = _select(graph, [f"SELECT ?s WHERE {{ ?s a {write_term(cls)} }} LIMIT 5" for cls in classes])
    groups += [[(s, Term(v.TYPE), cls) for (s,) in rows] for cls, rows in zip(classes, of_classes, strict=True)]
    # Each group gives its first ends before any gives its second.
    triples = [triple for triple in chain.from_iterable(zip_longest(*groups)) if triple]
    nodes = _nameable(end for s, p, o in triples for end in ([s] if p.value == v.TYPE else [s, o]))[:MAX_SAMPLED_NODES]
    triples += _around(graph, nodes)
    triples += _described(graph, nodes, settings.language)
    triples += _through_blanks(graph, _nameable(p for _, p, o in triples if o.type == "bnode"))
    return triples + list(_vocabulary(graph, triples, excluded, settings.language))


def _predicates(graph: Graph) -> list[Term]:
    return _listed(graph, "?s ?x ?o", MAX_SAMPLED_PREDICATES) or [
        *_listed(graph, f"?s {write_iri(v.DIRECT_CLAIM)} ?x", MAX_SAMPLED_PREDICATES),
        *_listed(graph, f"{one_of('c', _PROPERTY_CLASSES)} ?x a ?c", MAX_SAMPLED_PREDICATES),
        *_listed(graph, f"{{ SELECT ?x WHERE {{ ?s ?x ?o }} LIMIT {MAX_FACTS_SCANNED} }}", MAX_SAMPLED_PREDICATES),
        Term(RDFS + "label"),
    ]


def _listed(graph: Graph, pattern: str, limit: int) -> list[Term]:
    """As many values of ?x as the endpoint gives before it gives up."""
    found: dict[Term, None] = {}
    with suppress(QueryRefusedError, StoreTimeoutError):
        while (known := len(found)) < limit:
            rows = graph.query(f"SELECT DISTINCT ?x WHERE {{ {pattern} }} LIMIT {limit - known} OFFSET {known}").rows
            found.update((x, None) for (x,) in rows if x)
            if len(found) == known:
                break
    return list(found)


def _around(graph: Graph, nodes: Sequence[Term]) -> list[Triple]:
    outgoing, incoming = (_select(graph, [neighbours_query(node, way) for node in nodes]) for way in (False, True))
    return [
        *((node, p, end) for node, rows in zip(nodes, outgoing, strict=True) for p, end, _ in rows),
        *((end, p, node) for node, rows in zip(nodes, incoming, strict=True) for p, end, _ in rows),
    ]


def _described(graph: Graph, terms: Sequence[Term], language: str) -> list[Triple]:
    results = _select(graph, [description_query(term, _DESCRIBING, language) for term in terms])
    return [(term, p, o) for term, rows in zip(terms, results, strict=True) for p, o in rows]


def _through_blanks(graph: Graph, predicates: Sequence[Term]) -> list[Triple]:
    """A blank node cannot be asked about later, so it is crossed within one query."""
    query = "SELECT ?s ?b ?q ?o WHERE {{ ?s {} ?b . ?b ?q ?o FILTER(isBlank(?b)) }} LIMIT 100"
    results = _select(graph, [query.format(write_term(p)) for p in predicates])
    crossings = ((p, row) for p, rows in zip(predicates, results, strict=True) for row in rows)
    return [triple for p, (s, b, q, o) in crossings for triple in ((s, p, b), (b, q, o))]


def _vocabulary(graph: Graph, triples: list[Triple], excluded: list[Term], language: str) -> Iterator[Triple]:
    """What the graph says of the sample's predicates and classes, and of those above them."""
    predicates = _nameable(p for _, p, _ in triples)
    towards = one_of("p", [v.DIRECT_CLAIM, v.INVERSE, v.EQUIVALENT_PROPERTY, v.EQUIVALENT_CLASS])
    terms = _nameable([*excluded, *predicates, *(o for _, p, o in triples if p.value == v.TYPE)])
    seen = set(terms)
    for _ in range(_HIERARCHY_LEVELS):
        results = _select(
            graph, [f"SELECT ?s ?p WHERE {{ {towards} ?s ?p {write_term(term)} }} LIMIT 20" for term in terms]
        )
        found = [(s, p, term) for term, rows in zip(terms, results, strict=True) for s, p in rows]
        found += _described(graph, terms, language)
        yield from found
        terms = [term for term in _nameable(end for s, _, o in found for end in (s, o)) if term not in seen]
        seen.update(terms)


def _nameable(terms: Iterable[Term]) -> list[Term]:
    return [term for term in dict.fromkeys(terms) if term.type == "uri" and is_writable(term)]


def _answers(graph: Graph, queries: list[str]) -> Iterator[Result]:
    """A sample can do without the odd query that is too hard for the endpoint."""
    failures = 0
    for start in range(0, len(queries), _QUERIES_AT_ONCE):
        some = queries[start : start + _QUERIES_AT_ONCE]
        try:
            yield from graph.query_many(some)
        except (QueryRefusedError, StoreTimeoutError):
            for query in some:
                try:
                    yield graph.query(query)
                    failures = 0
                except (QueryRefusedError, StoreTimeoutError):
                    if (failures := failures + 1) == _FAILURES_IN_A_ROW:
                        raise
                    yield Result((), [], False)


def _select(graph: Graph, queries: list[str]) -> list[list[tuple[Term, ...]]]:
    """Each query's whole rows. Blank nodes are renamed, as their labels mean nothing outside their result."""
    results = []
    for result in _answers(graph, queries):
        scope, rows = next(_scopes), (row for row in result.rows if None not in row)
        results.append(
            [tuple(Term(f"{scope}.{t.value}", "bnode") if t.type == "bnode" else t for t in row if t) for row in rows]
        )
    return results
