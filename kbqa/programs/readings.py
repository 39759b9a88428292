"""What the search hands to the executor."""

from dataclasses import dataclass

from kbqa.graph.schema import Node
from kbqa.programs.language import Program


@dataclass(frozen=True)
class Reading:
    """One way to understand a question. An empty result is some evidence against it, so it has two confidences."""

    program: Program
    confidence: float
    confidence_if_empty: float
    namesakes: tuple[tuple[Node, ...], ...] = ()  # nodes that share a mention, where the question means just one
    unexplained: tuple[str, ...] = ()  # words that seem to matter and that the program does not account for
