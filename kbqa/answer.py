"""What a pipeline returns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from kbqa.graph.terms import Term

if TYPE_CHECKING:
    import rdflib.term


class Value(NamedTuple):
    """A term with the name to show for it."""

    term: Term
    label: str

    @classmethod
    def of_text(cls, text: str) -> Value:
        return cls(Term(text, "literal"), text)

    @property
    def value(self) -> str:
        return self.term.value

    def __str__(self) -> str:
        return self.label

    def to_rdflib(self) -> rdflib.term.Identifier:
        return self.term.to_rdflib()

    def to_json(self) -> dict[str, str]:
        return {"value": self.term.value, "label": self.label, "type": self.term.type}


class Fact(NamedTuple):
    subject: Value
    predicate: Value
    object: Value

    def to_json(self) -> dict[str, Any]:
        return {part: value.to_json() for part, value in self._asdict().items()}


class Sentence(NamedTuple):
    """Evidence from a document."""

    title: str
    number: int  # within its passage, from 0
    text: str

    def to_json(self) -> dict[str, Any]:
        return {"title": self.title, "sentence": self.number, "text": self.text}


class Region(NamedTuple):
    """Evidence from a picture: an object, or a cell of its grid."""

    id: str
    label: str
    box: tuple[float, float, float, float]  # left, top, right and bottom, as shares of the width and height

    def to_json(self) -> dict[str, Any]:
        return {"object": self.id, "label": self.label, "box": [round(edge, 4) for edge in self.box]}


Evidence = Fact | Sentence | Region


class Attention(NamedTuple):
    """Words of the text, or a region of the picture, that a step looked at."""

    target: str | Region
    weight: float  # from 0 to 1

    def to_json(self) -> dict[str, Any]:
        target = {"text": self.target} if isinstance(self.target, str) else self.target.to_json()
        return {**target, "weight": round(self.weight, 4)}


class CognitiveGraph(NamedTuple):
    """The passages that were read and the answers that were weighed, with the sentences that led to each."""

    nodes: list[tuple[str, Literal["question", "passage", "candidate", "answer"]]]  # name and kind
    edges: list[tuple[int, int, str | None]]  # from, to and clue

    def to_json(self) -> dict[str, Any]:
        return {
            "nodes": [{"label": label, "kind": kind} for label, kind in self.nodes],
            "edges": [{"from": source, "to": target, "clue": clue} for source, target, clue in self.edges],
        }


@dataclass(frozen=True)
class ResultTable:
    columns: tuple[str, ...]
    rows: list[tuple[Value | None, ...]]

    def to_json(self) -> dict[str, Any]:
        rows = [[cell and cell.to_json() for cell in row] for row in self.rows]
        return {"columns": list(self.columns), "rows": rows}


@dataclass(frozen=True)
class Step:
    """A sub-question with its result, and its query or what it attended to."""

    question: str
    sparql: str | None
    values: list[Value]
    complete: bool | None = True
    attention: Sequence[Attention] = ()

    def to_json(self) -> dict[str, Any]:
        answers = [value.to_json() for value in self.values]
        step = {"question": self.question, "sparql": self.sparql, "answers": answers, "complete": self.complete}
        return step | {"attention": [each.to_json() for each in self.attention]} if self.attention else step


class Explanation(Protocol):
    """Fetches the reasons for an answer, so that a caller who wants only values pays for only them."""

    def reading(self) -> str | None: ...

    def program(self) -> str | None: ...

    def steps(self) -> list[Step]: ...

    def evidence(self) -> Sequence[Evidence]: ...

    def unreadable(self) -> int: ...

    def alternatives(self) -> Sequence[Answer]: ...


@dataclass(frozen=True)
class Trace:
    """The explanation of an answer from documents or a picture. `explain` runs once, when it is first needed."""

    explain: Callable[[], tuple[list[Step], Sequence[Evidence]]]
    program_text: str | None = None
    others: Sequence[Answer] = ()

    @cached_property
    def _explained(self) -> tuple[list[Step], Sequence[Evidence]]:
        return self.explain()

    def reading(self) -> None:
        return None

    def program(self) -> str | None:
        return self.program_text

    def steps(self) -> list[Step]:
        return self._explained[0]

    def evidence(self) -> Sequence[Evidence]:
        return self._explained[1]

    def unreadable(self) -> int:
        return 0

    def alternatives(self) -> Sequence[Answer]:
        return self.others


@dataclass
class Answer:
    question: str
    id: str | None = None
    status: Literal["answered", "declined", "error"] = "answered"
    reason: str | None = None
    stage: str | None = None  # the stage that came up empty, when declined: link, search, execute or reason
    confidence: float = 0.0
    complete: bool | None = True
    values: list[Value] = field(default_factory=list)  # the first column
    table: ResultTable | None = None  # when several columns were asked for
    sparql: str | None = None
    explanation: Explanation | None = field(default=None, repr=False, compare=False)
    reasoner: str | None = None  # the one that read the documents or the picture
    graph: CognitiveGraph | None = field(default=None, repr=False)

    @cached_property
    def reading(self) -> str | None:
        """The question as it was understood, in plain words."""
        return self.explanation.reading() if self._explained and self.explanation else None

    @cached_property
    def program(self) -> str | None:
        """The program, as `kbqa run` takes it."""
        return self.explanation.program() if self._explained and self.explanation else None

    @cached_property
    def steps(self) -> list[Step]:
        return self.explanation.steps() if self._explained and self.explanation else []

    @cached_property
    def evidence(self) -> list[Evidence]:
        return list(self.explanation.evidence()) if self._explained and self.explanation else []

    @cached_property
    def unreadable(self) -> int:
        """How many values a comparison or aggregate could not read as a number or date, and so left out."""
        return self.explanation.unreadable() if self._explained and self.explanation else 0

    @cached_property
    def alternatives(self) -> list[Answer]:
        """Other close readings, such as a second person of the same name. A declined answer may have some too."""
        return list(self.explanation.alternatives()) if self.explanation else []

    @property
    def _explained(self) -> bool:
        return self.status == "answered"

    def to_json(self, explain: bool = True) -> dict[str, Any]:
        """The documented JSON form. Without `explain`, steps, evidence and alternatives are not fetched."""
        return {
            "id": self.id,
            "question": self.question,
            "status": self.status,
            "reason": self.reason,
            **self._reading_json(),
            "unreadable": self.unreadable,
            "steps": [step.to_json() for step in self.steps] if explain else [],
            "evidence": [fact.to_json() for fact in self.evidence] if explain else [],
            "alternatives": [other._reading_json() for other in self.alternatives] if explain else [],
            "reasoner": self.reasoner,
            "graph": self.graph.to_json() if explain and self.graph else None,
        }

    def _reading_json(self) -> dict[str, Any]:
        return {
            "confidence": round(self.confidence, 4),
            "complete": self.complete,
            "answers": [value.to_json() for value in self.values],
            "table": self.table and self.table.to_json(),
            "sparql": self.sparql,
            "reading": self.reading,
            "program": self.program,
        }
