"""The workspace, its nodes and its schema as JSON, for people and agents who want to know what can be asked."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from kbqa.answer import Value
from kbqa.graph.schema import Class, Node, Relation, Schema
from kbqa.reasoners import REASONERS
from kbqa.text.collection import Collection
from kbqa.words import WORD, fold, stem
from kbqa.workspace import Workspace

MAX_DESCRIBED = 100  # relations or classes
MAX_TITLES = 24


def describe_workspace(workspace: Workspace) -> dict[str, Any]:
    report = workspace.report
    return {
        "has_graph": workspace.has_graph,
        **{name: getattr(report, name) for name in ("facts", "entities", "examples", "documents", "paragraphs")},
        "classes": dict(report.classes[:MAX_DESCRIBED]),
        "relations": dict(report.relations[:MAX_DESCRIBED]),
        "titles": _titles(workspace.documents_path) if workspace.documents_path else [],
        "trained": [name for name in REASONERS if workspace.model_path(name)],
    }


def classes_of(node: Node, schema: Schema) -> list[Class]:
    """The most specific first."""
    first = 2 * len(schema.relations)
    return sorted((schema.classes[port - first] for port in node.ports if port >= first), key=lambda c: c.instances)


def describe_node(node: Node, schema: Schema) -> dict[str, Any]:
    def relations(inverse: bool) -> list[dict[str, str]]:
        ports = (port for port in node.ports if port < 2 * len(schema.relations) and port % 2 == inverse)
        return [_named(schema.relations[port // 2]) for port in ports][:MAX_DESCRIBED]

    return {
        **Value(node.term, node.label).to_json(),
        "facts": node.degree,
        "classes": [_named(cls) for cls in classes_of(node, schema)],
        "outgoing": relations(inverse=False),
        "incoming": relations(inverse=True),
    }


def describe_schema(schema: Schema, about: str = "") -> dict[str, Any]:
    """The commonest classes and relations or, given some words, those that mention most of them."""
    labels = {cls.iri: cls.label for cls in schema.classes}
    wanted = _stems(about)

    def ends(iris: tuple[str, ...]) -> list[str]:
        return [labels.get(iri, iri) for iri in iris[:3]]

    def chosen(described: list[dict[str, Any]], size: str) -> list[dict[str, Any]]:
        fits = [len(wanted & _stems(str(list(each.values())))) if wanted else 1 for each in described]
        ranked = sorted(zip(fits, described, strict=True), key=lambda pair: (-pair[0], -pair[1][size]))
        return [each for fit, each in ranked if fit]

    classes = chosen([{**_commented(cls), "instances": cls.instances} for cls in schema.classes], "instances")
    relations = chosen(
        [
            {**_commented(r), "from": ends(r.domain), "to": ends(r.range), "holds": r.kind, "facts": r.triples}
            for r in schema.relations
        ],
        "facts",
    )
    return {
        "classes": classes[:MAX_DESCRIBED],
        "relations": relations[:MAX_DESCRIBED],
        "left_out": len(classes[MAX_DESCRIBED:]) + len(relations[MAX_DESCRIBED:]),
    }


@lru_cache(maxsize=1)  # a generation's folder never changes
def _titles(folder: Path) -> list[str]:
    """From evenly spaced paragraphs."""
    paragraphs = Collection.open(folder).paragraphs
    spaced = range(0, len(paragraphs), -(-len(paragraphs) // MAX_TITLES))
    return list(dict.fromkeys(paragraphs[number].name for number in spaced))


def _named(part: Relation | Class) -> dict[str, str]:
    return {"iri": part.iri, "label": part.label}


def _commented(part: Relation | Class) -> dict[str, str]:
    return _named(part) | ({"comment": part.comment[:300]} if part.comment else {})


def _stems(text: str) -> set[str]:
    return {stem(word) for word in WORD.findall(fold(text))}
