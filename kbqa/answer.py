"""What a pipeline returns."""

from __future__ import annotations

from collections.abc import Sequence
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


@dataclass(frozen=True)
class ResultTable:
    columns: tuple[str, ...]
    rows: list[tuple[Value | None, ...]]

    def to_json(self) -> dict[str, Any]:
        rows = [[cell and cell.to_json() for cell in row] for row in self.rows]
        return {"columns": list(self.columns), "rows": rows}


@dataclass(frozen=True)
class Step:
    """A sub-question with its own query and result."""

    question: str
    sparql: str
    values: list[Value]
    complete: bool | None

    def to_json(self) -> dict[str, Any]:
        answers = [value.to_json() for value in self.values]
        return {"question": self.question, "sparql": self.sparql, "answers": answers, "complete": self.complete}


class Explanation(Protocol):
    """Fetches the reasons for an answer, so that a caller who wants only values pays for only them."""

    def reading(self) -> str: ...

    def program(self) -> str: ...

    def steps(self) -> list[Step]: ...

    def evidence(self) -> list[Fact]: ...

    def unreadable(self) -> int: ...

    def alternatives(self) -> Sequence[Answer]: ...


@dataclass
class Answer:
    question: str
    id: str | None = None
    status: Literal["answered", "declined", "error"] = "answered"
    reason: str | None = None
    stage: str | None = None  # the stage that came up empty, when declined: "link", "search" or "execute"
    confidence: float = 0.0
    complete: bool | None = True
    values: list[Value] = field(default_factory=list)  # the first column
    table: ResultTable | None = None  # when several columns were asked for
    sparql: str | None = None
    explanation: Explanation | None = field(default=None, repr=False, compare=False)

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
    def evidence(self) -> list[Fact]:
        return self.explanation.evidence() if self._explained and self.explanation else []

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
