"""Store files or an rdflib graph, and number their facts on the way in.

Reading the facts back from a store on disk would take longer than loading them did.
"""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path
from typing import Any

from pyoxigraph import Quad

from kbqa.graph.conversion import to_term
from kbqa.graph.embedded import EmbeddedGraph
from kbqa.graph.exclusion import without_excluded
from kbqa.graph.protocol import Graph
from kbqa.graph.sources import read_quads
from kbqa.graph.writer import write_term
from kbqa.indexing.facts import Facts, Numbering
from kbqa.indexing.settings import Settings

_BATCH = 4_096
_triple = attrgetter("subject", "predicate", "object")


def load_local(source: Any, store: Path | None, settings: Settings) -> tuple[Graph, Facts]:
    """Without a `store` folder, files are held in memory and an rdflib graph is queried where it is."""
    rdflib = sys.modules.get("rdflib")  # whoever passes its graphs has imported it
    if not (rdflib and isinstance(source, rdflib.Graph)):
        return _stored(read_quads(source, settings.table, settings.exclude), store)
    from kbqa.graph.in_memory import RdflibGraph

    graph = RdflibGraph(source)
    if settings.exclude:
        return _stored(without_excluded(graph.named_quads(), settings.exclude), store)
    if store:
        return _stored(graph.quads(), store)
    numbering = Numbering()
    numbering.add(map(_triple, graph.quads()))
    terms, flat = numbering.finish()
    return graph, Facts.numbered(_converted(terms), flat)


def _stored(quads: Iterable[Quad], store: Path | None) -> tuple[Graph, Facts]:
    numbering, remaining = Numbering(), iter(quads)

    def batches() -> Iterator[list[Quad]]:
        while batch := list(islice(remaining, _BATCH)):
            numbering.add(map(_triple, batch))
            yield batch

    graph = EmbeddedGraph.from_quads(chain.from_iterable(batches()), store)
    terms, flat = numbering.finish()
    # The store rewrites typed literals ("01"^^xsd:int becomes 1), and the index must spell them as its answers will.
    typed = [place for place, term in enumerate(_converted(terms)) if term.datatype]
    for start in range(0, len(typed), _BATCH):
        places = typed[start : start + _BATCH]
        rows = " ".join(f"({place} {write_term(terms[place])})" for place in places)
        for place, term in graph.query(f"SELECT ?place ?term {{ VALUES (?place ?term) {{ {rows} }} }}").rows:
            if place:
                terms[int(place.value)] = term
    return graph, Facts.numbered(terms, flat)


def _converted(terms: list[Any]) -> list[Any]:
    """In place, so that a large graph's terms are never held twice."""
    for place, term in enumerate(terms):
        terms[place] = to_term(term)
    return terms
