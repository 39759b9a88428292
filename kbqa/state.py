"""What stages pass along, and what a stage is."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    import numpy as np

    from kbqa.answer import Answer
    from kbqa.graph.schema import Node
    from kbqa.programs.language import Program
    from kbqa.programs.readings import Reading

MAX_QUESTION_CHARACTERS = 1_000


class Passage(NamedTuple):
    """A paragraph or a whole document. Without `sentences`, kbqa finds them."""

    title: str
    text: str
    sentences: tuple[str, ...] | None = None  # which, joined, are the text


@dataclass(frozen=True)
class Question:
    """One that brings passages, an image or a scene is answered from that alone."""

    text: str
    id: str | None = None
    passages: tuple[Passage, ...] = ()
    image: Path | bytes | None = field(default=None, repr=False)  # a file, or its content
    scene: Mapping[str, Any] | None = field(default=None, repr=False, hash=False)  # in CLEVR's or GQA's JSON
    reasoner: str | None = None  # None leaves the choice to the pipeline

    @property
    def has_context(self) -> bool:
        return bool(self.passages) or self.image is not None or self.scene is not None


@dataclass(frozen=True)
class Example:
    """A question with whatever is known of its answer."""

    question: Question
    answers: tuple[tuple[str, ...], ...] | None = None  # rows of IRIs, labels or literal values
    sparql: str | None = None
    program: Program | str | None = None
    subject: str | None = None  # for a single fact, the IRIs of its subject and relation
    relation: str | None = None
    # What else a public format says of it, such as HotpotQA's `supporting_facts`, under that format's names.
    notes: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)


class Link(NamedTuple):
    """One guess that `question[start:end]` names a node. Links may overlap: the search chooses among them."""

    start: int
    end: int
    node: Node
    match: Literal["exact", "alias", "partial", "misspelt"]
    score: float  # from 0 to 1: how likely the words are to name this node, before the relation is known
    source: Literal["label", "alias", "property", "iri", "value"] = "label"  # of the name that matched


@dataclass
class State:
    """One question on its way through a pipeline. A state that has its answer skips the remaining stages."""

    question: Question
    min_confidence: float = 0.0  # below this, decline
    links: list[Link] = field(default_factory=list)  # best first
    relation_scores: np.ndarray | None = None  # a logit for each relation port of the schema
    readings: list[Reading] = field(default_factory=list)  # best first
    answer: Answer | None = None


class Stage(Protocol):
    """Fills in fields of a batch of states. `needs` and `gives` name those fields."""

    @property
    def needs(self) -> Collection[str]: ...

    @property
    def gives(self) -> Collection[str]: ...

    def __call__(self, states: Sequence[State]) -> Sequence[State]: ...


class Linker(Protocol):
    def link(self, texts: Sequence[str]) -> list[list[Link]]:
        """The links of each text, best first."""


class RelationDetector(Protocol):
    """Bound to one schema's relations."""

    def score(self, texts: Sequence[str], mentions: Sequence[tuple[int, int] | None]) -> np.ndarray:
        """Logits of shape (texts, relation ports), given the characters that probably name each text's subject."""
