"""Which relations an example asks about, to score those seen in training apart from the others."""

import logging
from collections.abc import Iterator

from kbqa.state import Example

_NOT_ASKED = {"http://www.w3.org/1999/02/22-rdf-syntax-ns#type", "http://www.w3.org/2000/01/rdf-schema#label"}


def relations_asked(example: Example) -> frozenset[str]:
    """The example's relation, or the predicates of its SPARQL. Empty if it has neither, or non-standard SPARQL."""
    if example.relation:
        return frozenset([example.relation])
    return frozenset(_predicates(example.sparql)) - _NOT_ASKED if example.sparql else frozenset()


def _predicates(sparql: str) -> list[str]:
    from rdflib.plugins.sparql import algebra, prepareQuery

    complaints = logging.getLogger("rdflib.term")  # it warns of every escape in a prefixed name
    was_disabled, complaints.disabled = complaints.disabled, True
    try:
        query = prepareQuery(sparql)
    except Exception:  # rdflib reports an undeclared prefix with a bare Exception
        return []
    finally:
        complaints.disabled = was_disabled
    found: list[str] = []

    def visit(node: object) -> None:
        if getattr(node, "name", None) in ("BGP", "TriplesBlock"):
            for triples in node["triples"]:  # type: ignore[index]
                found.extend(iri for path in triples[1::3] for iri in _iris(path))

    algebra.traverse(query.algebra, visitPre=visit)
    return found


def _iris(path: object) -> Iterator[str]:
    from rdflib import URIRef, paths

    if isinstance(path, URIRef):
        yield str(path).replace("\\", "")  # rdflib keeps the escapes of prefixed names
    elif isinstance(path, paths.SequencePath | paths.AlternativePath):
        for part in path.args:
            yield from _iris(part)
    elif isinstance(path, paths.InvPath):
        yield from _iris(path.arg)
    elif isinstance(path, paths.MulPath):
        yield from _iris(path.path)
