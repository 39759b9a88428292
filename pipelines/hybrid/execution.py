"""Runs a program of which some relations are only in the text: each step goes to the source that has its relation."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any

from pyoxigraph import Literal, NamedNode, Quad

from kbqa.answer import Answer, Attention, Evidence, Step, Trace, Value
from kbqa.graph.embedded import EmbeddedGraph
from kbqa.graph.schema import Schema
from kbqa.graph.terms import Term
from kbqa.programs import language as lang
from kbqa.programs.algebra import starts_of
from kbqa.programs.display import values_of
from kbqa.programs.execution import Executor
from kbqa.programs.rewriting import hops_of
from kbqa.programs.structure import named_terms
from kbqa.programs.wording import Wording
from kbqa.state import Question
from kbqa.text.checking import Claim
from kbqa.text.collection import Collection
from kbqa.text.statements import NAMESPACE, Statement, Statements, is_stated

MAX_CHECKED = 24  # statements of one step that the reader checks
_MOSTLY = 0.8  # the share of those that must hold for the rest to be believed
_SHOWN_VALUES = 50


class _StuckError(Exception):
    """A step gave nothing, or needs both sources at once."""


@dataclass
class _Run:
    question: Question
    steps: list[Callable[[], list[Step]]] = field(default_factory=list)
    evidence: list[Callable[[], Sequence[Evidence]]] = field(default_factory=list)
    last_query: str | None = None


def uses_text(part: Any) -> bool:
    return any(hop.relation.startswith(NAMESPACE) for hop in hops_of(part))


class HybridExecutor:
    def __init__(
        self,
        graph: Executor,
        schema: Schema,
        stated: Statements,
        collection: Collection,
        check: Callable[[Sequence[Claim]], list[bool]],
    ) -> None:
        self.graph, self.schema, self.stated, self.collection, self.check = graph, schema, stated, collection, check
        self.wording = Wording(schema, lambda term: values_of([term], self.labels)[term].label)

    def labels(self, terms: Sequence[Term]) -> list[str | None]:
        numbers = [self.stated.by_term.get(term) for term in terms]
        known = self.graph.labels(terms)
        return [label if at is None else self.stated.nodes[at].label for at, label in zip(numbers, known, strict=True)]

    def answer(self, question: Question, program: lang.Program) -> Answer | None:
        """None when the text gives nothing: its silence is no evidence that there is nothing."""
        run = _Run(question)
        try:
            answer = self._run(program, run)
        except _StuckError:
            return None
        named = set(named_terms(program))
        values = sorted(answer.values, key=lambda value: value.term in named and not answer.table)
        trace = Trace(lambda: ([s for some in run.steps for s in some()], [e for some in run.evidence for e in some()]))
        return replace(
            answer, values=list(map(self._shown, values)), complete=None, sparql=run.last_query, explanation=trace
        )

    def _shown(self, value: Value) -> Value:
        return Value.of_text(self.labels([value.term])[0] or value.label) if is_stated(value.term) else value

    def _run(self, program: lang.Program, run: _Run) -> Answer:
        if isinstance(program, lang.Where) and isinstance(program.condition, lang.Has) and uses_text(program.condition):
            program = lang.Both(program.source, starts_of(program.condition.path))
        own = _own_hops(program)
        in_text = [hop.relation for hop in own if uses_text(hop)]
        if in_text and len(in_text) < len(own):
            raise _StuckError
        given = self._with_inputs(program, run, every=bool(in_text))
        return self._ask_text(given, set(in_text), run) if in_text else self._ask_graph(given, run)

    def _with_inputs(self, part: Any, run: _Run, every: bool) -> Any:
        """With the sets inside it that need the text, or `every` one, replaced by their members."""

        def replaced(inner: Any) -> Any:
            if isinstance(inner, lang.Things) or not (isinstance(inner, tuple) or is_dataclass(inner)):
                return inner
            if isinstance(inner, lang.Set) and (every or uses_text(inner)):
                found = self._run(inner, run)
                if found.complete is False or not found.values:
                    raise _StuckError
                return lang.Things(tuple(value.term for value in found.values))
            if isinstance(inner, lang.Aggregate) and (every or uses_text(inner)):
                raise _StuckError
            return tuple(map(replaced, inner)) if isinstance(inner, tuple) else self._with_inputs(inner, run, every)

        return replace(part, **{each.name: replaced(getattr(part, each.name)) for each in fields(part)})

    def _ask_graph(self, program: lang.Program, run: _Run) -> Answer:
        answer = Executor(self.graph.graph, self.graph.schema, self.labels).answer(run.question, program)
        if not answer.values:
            raise _StuckError
        run.steps.append(lambda: [replace(step, values=list(map(self._shown, step.values))) for step in answer.steps])
        run.evidence.append(lambda: answer.evidence)
        run.last_query = answer.sparql
        return answer

    def _ask_text(self, program: lang.Program, relations: set[str], run: _Run) -> Answer:
        stated = self.stated
        starts = self._numbers(list(named_terms(program)))
        near = (each for number in sorted(starts) for each in stated.by_node[number])
        everywhere = (each for relation in sorted(relations) for each in stated.by_relation[relation])
        facts = [
            s
            for s in dict.fromkeys(near if any(named_terms(program)) else everywhere)
            if stated.relations[s.relation].iri in relations
        ]
        answer = self._on(facts, program, run)
        ends = self._numbers([value.term for value in answer.values])
        used = [each for each in facts if {each.subject, each.object} & ends] or facts
        checked = used[:MAX_CHECKED]
        holds = self.check([self._claim(each) for each in checked])
        if not all(holds):
            refuted = {each for each, held in zip(checked, holds, strict=True) if not held}
            refuted |= set(used[MAX_CHECKED:]) if sum(holds) < _MOSTLY * len(holds) else set()
            used = [each for each in used if each not in refuted]
            answer = self._on([each for each in facts if each not in refuted], program, run)
        said = list(
            dict.fromkeys(self.collection.paragraphs[s.paragraph].evidence(s.sentence) for s in used[:MAX_CHECKED])
        )

        def steps() -> list[Step]:
            values = list(map(self._shown, answer.values[:_SHOWN_VALUES]))
            return [
                Step(self.wording.question(program), None, values, None, [Attention(each.text, 1.0) for each in said])
            ]

        run.steps.append(steps)
        run.evidence.append(lambda: said)
        return answer

    def _numbers(self, terms: Sequence[Term]) -> set[int]:
        return {self.stated.by_term[term] for term in terms if term in self.stated.by_term}

    def _on(self, facts: Sequence[Statement], program: lang.Program, run: _Run) -> Answer:
        graph = EmbeddedGraph.from_quads(self._quads(facts), None)
        answer = Executor(graph, self.schema, self.labels).answer(run.question, program)
        if not facts or not answer.values:
            raise _StuckError
        return answer

    def _quads(self, facts: Sequence[Statement]) -> Iterator[Quad]:
        for fact in facts:
            subject, value = self.stated.nodes[fact.subject].term, self.stated.nodes[fact.object].term
            if "bnode" not in (subject.type, value.type):
                end = (
                    Literal(value.value, datatype=NamedNode(value.datatype))
                    if value.datatype
                    else NamedNode(value.value)
                )
                yield Quad(NamedNode(subject.value), NamedNode(self.stated.relations[fact.relation].iri), end)

    def _claim(self, statement: Statement) -> Claim:
        subject, relation = self.stated.nodes[statement.subject], self.stated.relations[statement.relation]
        paragraph = self.collection.paragraphs[statement.paragraph]
        return Claim(subject.label, relation, paragraph, statement.sentence, statement.start, statement.end)


def _own_hops(part: Any) -> list[lang.Hop]:
    """Without those of the sets inside it."""
    if isinstance(part, lang.Hop):
        return [part]
    inside = part if isinstance(part, tuple) else vars(part).values() if is_dataclass(part) else ()
    return [hop for inner in inside if not isinstance(inner, lang.Set) for hop in _own_hops(inner)]
