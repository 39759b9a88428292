"""Says why a question was declined, and what could be asked instead."""

from collections.abc import Sequence

from kbqa.graph.schema import Node, Schema
from kbqa.pipelines.stages import likely_mention
from kbqa.programs.readings import Reading
from kbqa.state import State

_MOST_LISTED = 12


def explain_decline(state: State, best: Reading | None, namesakes: Sequence[Node], schema: Schema) -> tuple[str, str]:
    """The stage that came up empty, and the reason in words."""
    if namesakes:
        return "link", f"Several things fit the name “{namesakes[0].label}”. Say which, or see the alternatives."
    unexplained = " ".join(best.unexplained) if best else ""
    if not likely_mention(state.links):
        cause = f"nothing in the graph matches “{unexplained}”" if unexplained else "no reading of it is sure enough"
        topics = [cls.label for cls in sorted(schema.classes, key=lambda cls: -cls.instances)]
        topics = topics or [relation.label for relation in sorted(schema.relations, key=lambda part: -part.triples)]
        return (
            "link",
            f"Linking found no known name in the question, and {cause}.{_listing('The graph covers', topics)}",
        )
    node = state.links[0].node
    ports = sorted((port for port in node.ports if port < 2 * len(schema.relations)), key=lambda port: port & 1)
    relations = [schema.relations[port // 2] for port in ports]
    topics = [relation.label for relation in relations if relation.naming != "label"]
    cause = f"nothing that fits “{unexplained}”" if unexplained else "no reading of the question that is sure enough"
    return "search", f"The search found {cause}.{_listing(f'About {node.label}, you can ask for', topics)}"


def _listing(opening: str, topics: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(topics))
    more = f" and {len(distinct) - _MOST_LISTED} more" if len(distinct) > _MOST_LISTED else ""
    return f" {opening}: {', '.join(distinct[:_MOST_LISTED])}{more}." if distinct else ""
