"""A user's own rdflib graph as a store."""

import threading
from collections.abc import Iterator, Sequence
from typing import Any

import pyoxigraph
import rdflib
from rdflib.graph import ConjunctiveGraph
from rdflib.plugins.sparql import prepareQuery

from kbqa.errors import InputError, StoreError
from kbqa.graph.conversion import XSD_STRING, boolean_result
from kbqa.graph.protocol import Result
from kbqa.graph.rdf_files import repair_iri
from kbqa.graph.terms import Term

_PARSING = threading.Lock()  # rdflib's SPARQL parser keeps its state in module globals


class RdflibGraph:
    """Queries the graph where it is and never writes to it. A Dataset is read as the union of its graphs."""

    def __init__(self, graph: rdflib.Graph) -> None:
        self._source = graph
        self._union = _Union(graph) if isinstance(graph, ConjunctiveGraph) else graph

    def query(self, sparql: str) -> Result:
        try:
            with _PARSING:
                prepared = prepareQuery(sparql)
            # Evaluating a FROM clause would fetch its IRI.
            if prepared.algebra.name not in ("SelectQuery", "AskQuery") or prepared.algebra.datasetClause:
                raise ValueError("only SELECT and ASK queries without FROM can be run")
            result = self._union.query(prepared)
            if result.type == "ASK":
                return boolean_result(bool(result.askAnswer))
            variables = result.vars or []
            rows = [tuple([_to_term(binding.get(name)) for name in variables]) for binding in result.bindings]
        except Exception as error:  # rdflib raises bare Exceptions
            raise StoreError(f"rdflib could not run a query: {error}") from error
        return Result(tuple(map(str, variables)), rows, True)

    def query_many(self, queries: Sequence[str]) -> list[Result]:
        return [self.query(sparql) for sparql in queries]

    def quads(self) -> Iterator[pyoxigraph.Quad]:
        """Every fact once, in the default graph."""
        return map(_to_quad, self._union.triples((None, None, None)))

    def named_quads(self) -> Iterator[pyoxigraph.Quad]:
        """Every fact in each graph that states it, so that named graphs can be excluded."""
        if not isinstance(self._source, ConjunctiveGraph):
            return self.quads()
        graphs = self._source.store.contexts()
        return (_to_quad((*triple, graph.identifier)) for graph in graphs for triple in graph)

    def close(self) -> None:
        """Leaves the graph open, since it is the caller's."""


class _Union(rdflib.Graph):
    """All graphs of a dataset as one, without changing the dataset's own `default_union`."""

    def __init__(self, dataset: rdflib.Graph) -> None:
        super().__init__(bind_namespaces="none")
        self._dataset = dataset

    def triples(self, triple: Any) -> Any:
        subject, predicate, value = triple
        if isinstance(predicate, rdflib.paths.Path):
            return ((start, predicate, end) for start, end in predicate.eval(self, subject, value))
        return (found for found, _ in self._dataset.store.triples(triple, None))


def _to_term(node: Any) -> Term | None:
    if isinstance(node, rdflib.Literal):
        datatype = node.datatype and str(node.datatype)
        language = node.language and node.language.lower()
        return Term(str(node), "literal", None if datatype == XSD_STRING else datatype, language)
    return None if node is None else Term(str(node), "bnode" if isinstance(node, rdflib.BNode) else "uri")


def _to_quad(nodes: tuple[Any, ...]) -> pyoxigraph.Quad:
    try:
        return pyoxigraph.Quad(*map(_to_oxigraph, nodes))
    except (ValueError, TypeError) as error:
        raise InputError(f"the rdflib graph holds a triple that is not valid RDF ({error}): {nodes}") from None


def _to_oxigraph(node: Any) -> Any:
    if isinstance(node, rdflib.Literal):
        datatype = repair_iri(str(node.datatype)) if node.datatype else None
        return pyoxigraph.Literal(str(node), language=node.language, datatype=datatype)
    if not isinstance(node, rdflib.BNode):
        return repair_iri(str(node))
    try:
        return pyoxigraph.BlankNode(str(node))
    except ValueError:  # rdflib allows any text as an identifier
        return pyoxigraph.BlankNode("x" + node.encode().hex())
