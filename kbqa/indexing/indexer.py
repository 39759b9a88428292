"""Learn what a source holds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from kbqa.errors import InputError
from kbqa.graph.protocol import Graph
from kbqa.graph.schema import Node, Schema
from kbqa.indexing.generations import Draft
from kbqa.indexing.harvest import Harvest
from kbqa.indexing.local import load_local
from kbqa.indexing.report import Report
from kbqa.indexing.settings import Settings
from kbqa.indexing.sources import URL


class Index(NamedTuple):
    graph: Graph
    schema: Schema
    nodes: list[Node]
    report: Report
    endpoint: dict[str, Any] | None = None  # how to reach the graph again, if it is not stored


def index_source(source: Any, draft: Draft) -> Index:
    """Index files, an endpoint or an rdflib graph. A temporary workspace keeps its graph in memory."""
    if url := _endpoint_url(source):
        return _index_endpoint(url, draft)
    if draft.settings.graphs:
        if list(draft.settings.graphs) != draft.previous.settings.get("graphs"):
            raise InputError("`graphs` picks named graphs of an endpoint; to leave one of a file's out, exclude it")
        draft.settings = replace(draft.settings, graphs=())
    graph, facts = load_local(source, draft.path / "graph" if draft.folder.durable else None, draft.settings)
    return _learn(graph, Harvest(facts, draft.settings.language), draft.settings)


def _endpoint_url(source: Any) -> str | None:
    sources = source if isinstance(source, list | tuple) else [source]
    urls = [each for each in sources if isinstance(each, str) and URL.match(each)]
    if urls and len(sources) > 1:
        raise InputError("name either one endpoint or any number of graph files")
    return urls[0] if urls else None


def _index_endpoint(url: str, draft: Draft) -> Index:
    from kbqa.indexing.endpoint_facts import fetch_endpoint

    fetched = fetch_endpoint(url, draft.settings, draft.pages)
    harvest = Harvest(fetched.facts, draft.settings.language)
    index = _learn(fetched.graph, harvest, draft.settings, [_SAMPLED] if fetched.sampled else [])
    has_same_as = index.schema.has_same_as or fetched.hidden.has_twins
    return index._replace(
        schema=replace(index.schema, hidden_classes=fetched.hidden.classes, has_same_as=has_same_as),
        endpoint={"url": url, "graphs": list(fetched.graph.graphs), "sampled": fetched.sampled},
    )


_SAMPLED = (
    "The endpoint is too large to read whole, so these counts come from a sample. Other names are looked up as "
    "questions come, and must be written in full."
)


def _learn(graph: Graph, harvest: Harvest, settings: Settings, notes: Sequence[str] = ()) -> Index:
    nodes = list(harvest.nodes())
    if settings.exclude:
        notes = [f"Excluded: {', '.join(settings.exclude)}", *notes]
    unnamed = harvest.unnamed_entities()
    report = Report.of(harvest.schema, nodes, harvest.fact_count, harvest.entity_count, unnamed, notes)
    return Index(graph, harvest.schema, nodes, report)
