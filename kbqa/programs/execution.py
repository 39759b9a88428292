"""Runs programs on a graph and turns their results into answers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

from kbqa.answer import Answer, ResultTable
from kbqa.graph.excerpt import ExcerptTooLargeError
from kbqa.graph.protocol import Graph, Result
from kbqa.graph.schema import Schema
from kbqa.graph.terms import Term
from kbqa.programs.display import Labeller, Row, in_order, values_of
from kbqa.programs.explanation import ProgramExplanation
from kbqa.programs.language import Aggregate, Difference, Program, Summary, Table, Top
from kbqa.programs.running import is_virtuoso, run_on_excerpt, run_queries
from kbqa.programs.sparql import MAX_ROWS, compile_program
from kbqa.programs.structure import named_terms
from kbqa.programs.wording import Wording
from kbqa.state import Question

__all__ = ["MAX_ROWS", "Executor"]


class Executor:
    def __init__(self, graph: Graph, schema: Schema, labels: Labeller) -> None:
        self.graph, self.schema, self.labels = graph, schema, labels

    def results(self, programs: Sequence[Program], enough: int = MAX_ROWS) -> list[Result]:
        """Each program's rows as the store gives them, at most MAX_ROWS. A value that does not exist gives no row.

        The store may stop as soon as it has more than `enough`.
        """
        queries = [(program, compile_program(program, self.schema, min(enough, MAX_ROWS) + 1)) for program in programs]
        results = run_queries(self.graph, self.schema, queries)
        return [_capped(program, result) for program, result in zip(programs, results, strict=True)]

    def answer(
        self,
        question: Question,
        program: Program,
        result: Result | None = None,
        confidence: float = 1.0,
        alternatives: Callable[[], Sequence[Answer]] = tuple,
    ) -> Answer:
        """Give `result` if the program has been run already. Steps and evidence are fetched when they are read."""
        sparql = compile_program(program, self.schema)
        if result is None:
            result = _capped(program, *run_queries(self.graph, self.schema, [(program, sparql)]))
        if result.complete is False and len(result.rows) < MAX_ROWS and is_virtuoso(self.graph):
            result = self._uncut(program, sparql, result)
        shown = values_of((term for row in result.rows for term in row), self.labels)
        rows: list[Row] = [tuple([term and shown[term] for term in row]) for row in result.rows]
        rows = in_order(rows, program, set(named_terms(program)) if len(rows) > 1 else ())
        table = None
        if isinstance(program, Table | Summary) and len(result.columns) > 1:
            table = ResultTable(Wording(self.schema, self._label).columns(program), rows)
        answer = Answer(
            question.text,
            question.id,
            confidence=confidence,
            complete=result.complete,
            values=[row[0] for row in rows if row[0]],
            table=table,
            sparql=sparql,
        )
        last_step = (sparql, answer.values, answer.complete)
        answer.explanation = ProgramExplanation(self.graph, self.schema, self.labels, program, last_step, alternatives)
        return answer

    def _uncut(self, program: Program, sparql: str, cut: Result) -> Result:
        """Goes past Virtuoso's row cap by working the answer out from facts, which can be fetched in pages."""
        with suppress(ExcerptTooLargeError):
            return _capped(program, *run_on_excerpt(self.graph, self.schema, [(program, sparql)]))
        return cut

    def _label(self, term: Term) -> str:
        return str(values_of([term], self.labels)[term])


def _capped(program: Program, result: Result) -> Result:
    if isinstance(program, Aggregate | Summary | Difference):
        return result._replace(rows=[row for row in result.rows if any(row)])
    # The query for the top k has no spare row to show that more exist.
    if len(result.rows) + (isinstance(program, Top) and (program.k or 0) > MAX_ROWS) > MAX_ROWS:
        return Result(result.columns, result.rows[:MAX_ROWS], False)
    return result
