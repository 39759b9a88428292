"""The reasons for a program's answer, each fetched when it is asked for."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from kbqa.answer import Answer, Fact, Step, Value
from kbqa.graph.excerpt import ExcerptTooLargeError
from kbqa.graph.protocol import Graph, Result
from kbqa.graph.schema import Schema
from kbqa.graph.terms import Term
from kbqa.graph.vocabulary import TYPE
from kbqa.programs.display import Labeller, in_order, values_of
from kbqa.programs.formatting import format_program
from kbqa.programs.holdings import relation_of
from kbqa.programs.language import (
    Aggregate,
    Both,
    Ends,
    Exists,
    Follow,
    Instances,
    Measure,
    Program,
    Set,
    Things,
    Where,
)
from kbqa.programs.naming import local_name
from kbqa.programs.running import run_queries
from kbqa.programs.sparql import compile_program
from kbqa.programs.sparql.patterns import Variables
from kbqa.programs.sparql.tracing import Trace, Triple, Way
from kbqa.programs.sparql.unreadable import unreadable_queries
from kbqa.programs.sparql.vocabulary import Vocabulary
from kbqa.programs.structure import named_terms, subprograms
from kbqa.programs.wording import Wording

MAX_STEP_VALUES = 50
MAX_EVIDENCE = 100


@dataclass
class ProgramExplanation:
    graph: Graph
    schema: Schema
    labels: Labeller
    _program: Program
    outcome: tuple[str, list[Value], bool | None]  # the answer's query, values and completeness
    _alternatives: Callable[[], Sequence[Answer]]

    def alternatives(self) -> Sequence[Answer]:
        return self._alternatives()

    def program(self) -> str:
        return format_program(self._program, self.schema)

    def reading(self) -> str:
        return Wording(self.schema, self._label).question(self._program)

    def steps(self) -> list[Step]:
        # A name or a class is no question of its own.
        earlier = [step for step in subprograms(self._program)[:-1] if not isinstance(step, Things | Instances | Ends)]
        match self._program:  # nor is "Which of Texas ...", when the last step asks it as a yes or no
            case Exists(Where(Things((_,))) | Both(Things((_,))) | Both(_, Things((_,))) as asked):
                earlier.remove(asked)
        queries = [compile_program(step, self.schema, MAX_STEP_VALUES + 1) for step in earlier]
        results = self._results(list(zip(earlier, queries, strict=True)))
        shown = values_of((row[0] for result in results for row in result.rows), self.labels)
        outcomes = []
        for step, query, result in zip(earlier, queries, results, strict=True):
            rows = in_order([(shown[row[0]],) for row in result.rows if row[0]], step, self._named)
            outcomes.append((query, [row[0] for row in rows if row[0]], result.complete))
        wording = Wording(self.schema, self._label, {step: number for number, step in enumerate(earlier, 1)})
        return [
            Step(wording.question(step), query, values[:MAX_STEP_VALUES], len(values) <= MAX_STEP_VALUES and complete)
            for step, (query, values, complete) in zip(
                [*earlier, self._program], [*outcomes, self.outcome], strict=True
            )
        ]

    def evidence(self) -> list[Fact]:
        triples = self._triples()[:MAX_EVIDENCE]
        shown = values_of((term for subject, _, object_ in triples for term in (subject, object_)), self.labels)
        return [
            Fact(shown[subject], self._predicate(predicate), shown[object_]) for subject, predicate, object_ in triples
        ]

    def _triples(self) -> list[Triple]:
        _, values, _ = self.outcome
        match self._program:
            case Exists() if values[0].value == "false":
                return []
            case Aggregate(_, Measure(function="count")) if values[0].value == "0":
                return []
            case Follow() | Where() if not values:
                return []
            case Follow(Things((start,)), hop) if self._is_stated_one_way(hop.relation):
                ends = [value.term for value in values[:MAX_EVIDENCE]]
                return [
                    (end, Term(hop.relation), start) if hop.inverse else (start, Term(hop.relation), end)
                    for end in ends
                ]
        return list(dict.fromkeys(triple for way in self._ways(self._program) for triple in way.triples))

    def _ways(self, program: Program, ends: Collection[Term] = (), shorten: bool = True) -> list[Way]:
        """Whole paths to the program's results, or to `ends` among them."""
        trace = Trace(program, self.schema, MAX_EVIDENCE, shorten, ends)
        ways = list(trace.ways(*self._results([(program, trace.query)]))) if trace.query else []
        starts: dict[Set, dict[Term, None]] = {}
        for way in ways:
            for members, node in way.starts:
                if node.type == "bnode":  # no second query can name it
                    return self._ways(program, ends, shorten=False)
                starts.setdefault(members, {})[node] = None
        before: dict[tuple[Set, Term | None], list[Triple]] = {}
        for members, nodes in starts.items():
            for way in self._ways(members, nodes):
                before.setdefault((members, way.end), way.triples)
        return [
            way._replace(triples=[*(triple for start in way.starts for triple in before.get(start, ())), *way.triples])
            for way in ways
        ]

    def _results(self, queries: list[tuple[Program, str]]) -> list[Result]:
        """An answer still stands where its reasons are too large to work out."""
        try:
            return run_queries(self.graph, self.schema, queries)
        except ExcerptTooLargeError:
            return [Result((), [], False)] * len(queries)

    def _is_stated_one_way(self, relation: str) -> bool:
        return not self.schema.has_same_as and len(Vocabulary(self.schema, Variables()).spellings(relation)) == 1

    def unreadable(self) -> int:
        queries = unreadable_queries(self._program, self.schema)
        results = self._results(queries)
        if any(result.complete is False for result in results):  # the store's own count is the best that is left
            results = self.graph.query_many([query for _, query in queries])
        return sum(int(row[0].value) for result in results for row in result.rows if row[0])

    def _predicate(self, predicate: Term) -> Value:
        relation = relation_of(predicate.value, self.schema)
        if relation:
            return Value(predicate, relation.label)
        return Value(predicate, "is a" if predicate.value == TYPE.value else local_name(predicate.value))

    @cached_property
    def _named(self) -> dict[Term, Value]:
        return values_of(named_terms(self._program), self.labels)

    def _label(self, term: Term) -> str:
        return self._named[term].label
