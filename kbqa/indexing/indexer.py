"""Store a source's graph and learn what it holds."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from kbqa.graph.conversion import to_term
from kbqa.graph.embedded import EmbeddedGraph
from kbqa.graph.exclusion import without_excluded
from kbqa.graph.protocol import Graph
from kbqa.graph.schema import Node, Schema
from kbqa.indexing.facts import Facts
from kbqa.indexing.generations import Draft
from kbqa.indexing.harvest import Harvest
from kbqa.indexing.report import Report
from kbqa.indexing.settings import Settings

if TYPE_CHECKING:
    from kbqa.graph.in_memory import RdflibGraph


class Index(NamedTuple):
    graph: Graph
    schema: Schema
    nodes: list[Node]
    report: Report
    endpoint: dict[str, Any] | None = None  # how to reach the graph again, if it is not stored


def index_source(source: Any, draft: Draft) -> Index:
    """Index files, an endpoint or an rdflib graph. A temporary workspace keeps its graph in memory."""
    settings = draft.settings
    graph = _load(source, draft.path / "graph" if draft.folder.durable else None, settings)
    triples = map(attrgetter("subject", "predicate", "object"), graph.quads())
    return learn(graph, Harvest(Facts.collect(triples, to_term), settings.language), settings)


def learn(graph: Graph, harvest: Harvest, settings: Settings, notes: Sequence[str] = ()) -> Index:
    nodes = list(harvest.nodes())
    if settings.exclude:
        notes = [f"Excluded: {', '.join(settings.exclude)}", *notes]
    unnamed = harvest.unnamed_entities()
    report = Report.of(harvest.schema, nodes, harvest.fact_count, harvest.entity_count, unnamed, notes)
    return Index(graph, harvest.schema, nodes, report)


def _load(source: Any, store: Path | None, settings: Settings) -> EmbeddedGraph | RdflibGraph:
    rdflib = sys.modules.get("rdflib")  # whoever passes its graphs has imported it
    if not (rdflib and isinstance(source, rdflib.Graph)):
        return EmbeddedGraph.load(source, store, settings.table, settings.exclude)
    from kbqa.graph.in_memory import RdflibGraph

    graph = RdflibGraph(source)
    if settings.exclude:
        return EmbeddedGraph.from_quads(without_excluded(graph.named_quads(), settings.exclude), store)
    return graph if store is None else EmbeddedGraph.from_quads(graph.quads(), store)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Indexing makes millions of tuples and no cycles, and the collector would walk them again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
