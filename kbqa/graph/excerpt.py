"""A small copy, in memory, of the facts around some nodes of a remote store."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pyoxigraph import BlankNode, Literal, NamedNode, Quad

from kbqa.errors import InputError, StoreError
from kbqa.graph.conversion import XSD_STRING
from kbqa.graph.embedded import EmbeddedGraph
from kbqa.graph.paging import Cursor, count_solutions, pages
from kbqa.graph.protocol import Graph, Result
from kbqa.graph.terms import Term
from kbqa.graph.vocabulary import XSD
from kbqa.graph.writer import write_iri, write_term

MAX_EXCERPT_FACTS = 200_000
_NODES_A_QUERY = 250
_QUERIES_AT_ONCE = 64
_PRESENT = "urn:kbqa:present"
_SHORT_YEAR = re.compile(r"^-(?=[0-9]{3}\b)")  # how Virtuoso writes the years before the common era


class Lookup(NamedTuple):
    """A predicate's facts at some subjects or, if `inverse`, objects. With no `nodes`, all of its facts."""

    predicate: str
    inverse: bool
    nodes: Collection[Term] | None


class ExcerptTooLargeError(StoreError):
    """More facts are needed than an excerpt may hold."""


class Excerpt:
    """Asks Virtuoso for single triple patterns only, and for each fact once."""

    def __init__(self, source: Graph) -> None:
        self._source = source
        self._facts: set[tuple[Term, str, Term]] = set()
        self._ends: dict[tuple[str, bool], dict[Term, list[Term]]] = {}
        self._asked: dict[tuple[str, bool], set[Term]] = {}
        self._whole: set[str] = set()

    def fetch(self, lookups: Iterable[Lookup]) -> None:
        wanted = list(dict.fromkeys(self._patterns(lookups)))
        for start in range(0, len(wanted), _QUERIES_AT_ONCE):
            some = wanted[start : start + _QUERIES_AT_ONCE]
            queries = [f"SELECT ?s ?o WHERE {{ {pattern} }} LIMIT {MAX_EXCERPT_FACTS + 1}" for _, pattern in some]
            for (predicate, pattern), result in zip(some, self._source.query_many(queries), strict=True):
                if result.complete is False:
                    self._add_in_pages(predicate, pattern)
                else:
                    self._add(predicate, result.rows)

    def ends(self, lookup: Lookup) -> set[Term]:
        """The other ends of the facts that were fetched for it."""
        ends = self._ends.get((lookup.predicate, lookup.inverse), {})
        return {end for node in (ends if lookup.nodes is None else lookup.nodes) for end in ends.get(node, ())}

    def query_many(self, queries: Sequence[str]) -> list[Result]:
        # A path of length zero matches only nodes that are in the graph, so those without facts need one.
        asked = {node for nodes in self._asked.values() for node in nodes if node.type != "literal"}
        facts = [*self._facts, *((node, _PRESENT, node) for node in asked)]
        nodes = {term: _to_node(term) for subject, _, object_ in facts for term in (subject, object_)}
        blanks = {Term(node.value, "bnode"): term for term, node in nodes.items() if isinstance(node, BlankNode)}
        graph = EmbeddedGraph.from_quads((Quad(nodes[s], NamedNode(p), nodes[o]) for s, p, o in facts), None)
        return [
            result._replace(rows=[tuple([term and blanks.get(term, term) for term in row]) for row in result.rows])
            for result in graph.query_many(queries)
        ]

    def _patterns(self, lookups: Iterable[Lookup]) -> Iterator[tuple[str, str]]:
        named: dict[tuple[str, bool], list[str]] = {}
        for predicate, inverse, nodes in lookups:
            if predicate in self._whole:
                continue
            asked = self._asked.setdefault((predicate, inverse), set())
            new = [node for node in nodes or () if node not in asked and (inverse or node.type != "literal")]
            asked.update(new)
            if nodes is None or (names := _names(new)) is None:
                self._whole.add(predicate)
                yield predicate, f"?s {write_iri(predicate)} ?o"
            else:
                named.setdefault((predicate, inverse), []).extend(names)
        for (predicate, inverse), names in named.items():
            for start in range(0, 0 if predicate in self._whole else len(names), _NODES_A_QUERY):
                values = " ".join(names[start : start + _NODES_A_QUERY])
                yield predicate, f"VALUES {'?o' if inverse else '?s'} {{ {values} }} ?s {write_iri(predicate)} ?o"

    def _add_in_pages(self, predicate: str, pattern: str) -> None:
        total = count_solutions(self._source, ["s", "o"], pattern)
        _check_size(total)
        for page in pages(self._source, ["s", "o"], pattern, after=Cursor("", 0, total)):
            self._add(predicate, page.rows)

    def _add(self, predicate: str, rows: Iterable[tuple[Term | None, ...]]) -> None:
        forward, back = (self._ends.setdefault((predicate, inverse), {}) for inverse in (False, True))
        for subject, object_ in rows:
            if subject and object_ and (subject, predicate, object_) not in self._facts:
                self._facts.add((subject, predicate, object_))
                forward.setdefault(subject, []).append(object_)
                back.setdefault(object_, []).append(subject)
        _check_size(len(self._facts))


def _check_size(facts: int) -> None:
    if facts > MAX_EXCERPT_FACTS:
        raise ExcerptTooLargeError(
            "Virtuoso cannot run this kind of query reliably, and working it out here would take more than "
            f"{MAX_EXCERPT_FACTS:,} facts. Ask about fewer things, or index a dump of the graph"
        )


def _names(nodes: list[Term]) -> list[str] | None:
    """How to ask for the nodes, or None if one has no sure spelling, as with numbers and dates."""
    if any(node.datatype for node in nodes):
        return None
    with suppress(InputError):
        # Virtuoso takes a blank node's label as its IRI, and keeps text apart from the same text typed xsd:string.
        names = [write_iri(node.value) if node.type == "bnode" else write_term(node) for node in nodes]
        return sorted([*names, *(f"{name}^^<{XSD_STRING}>" for name in names if name.endswith('"'))])
    return None


def _to_node(term: Term) -> Any:
    if term.type == "literal":
        text = _SHORT_YEAR.sub("-0", term.value) if _is_date(term) else term.value
        return Literal(text, datatype=NamedNode(term.datatype) if term.datatype else None, language=term.language)
    if term.type == "uri":
        with suppress(ValueError):  # one that is no valid IRI is passed through like a blank node
            return NamedNode(term.value)
    return BlankNode(f"x{term.value.encode().hex()}")


def _is_date(literal: Term) -> bool:
    return (literal.datatype or "").startswith((XSD + "date", XSD + "gYear"))
