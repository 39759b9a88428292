"""Scoring answers against examples."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import islice, product
from typing import NamedTuple

from kbqa.answer import Answer, Value
from kbqa.errors import InputError
from kbqa.evaluation.matching import Key, WrittenAnswers
from kbqa.evaluation.relations import relations_asked
from kbqa.evaluation.report import Evaluation, Outcome
from kbqa.state import Example

Row = Sequence[Value | None]

# Only columns that share a value with the example's are tried in its place, so real tables need a handful.
MAX_COLUMN_ORDERS = 720


class Score(NamedTuple):
    exact: bool
    f1: float
    hit_at_1: bool


_RIGHT, _WRONG = Score(True, 1.0, True), Score(False, 0.0, False)


def score_rows(predicted: Sequence[Row], gold: Sequence[Sequence[str]]) -> Score:
    """Compare rows as sets, in whichever order of columns fits best. Fastest when `gold` is a tuple of tuples."""
    if not predicted or not gold:
        return _WRONG if predicted or gold else _RIGHT
    try:
        expected = _expected(gold)
    except TypeError:
        expected = _expected(tuple(map(tuple, gold)))
    return expected.score(predicted)


def rows_of(answer: Answer) -> Sequence[Row]:
    return answer.table.rows if answer.table else [(value,) for value in answer.values]


def evaluate(
    examples: Sequence[Example],
    forced_answers: Sequence[Answer],
    min_confidence: float,
    trained_relations: Collection[str] = frozenset(),
) -> Evaluation:
    """Score the answers given with a threshold of 0. Examples that state no answer are counted, but not scored."""
    outcomes = [
        _outcome(example, example.answers, answer, trained_relations)
        for example, answer in zip(examples, forced_answers, strict=True)
        if example.answers is not None
    ]
    if not outcomes:
        raise InputError("no example has answers to score against: add `answers` to each")
    return Evaluation(outcomes, min_confidence, unscored=len(examples) - len(outcomes))


def _outcome(example: Example, gold: Sequence[Sequence[str]], answer: Answer, trained: Collection[str]) -> Outcome:
    score = score_rows(rows_of(answer), gold) if answer.status == "answered" else _WRONG
    relations = relations_asked(example)
    seen = all(relation in trained for relation in relations) if relations else None
    return Outcome(example, answer, *score, seen=seen, failure=None if score.exact else _failed_stage(example, answer))


def _failed_stage(example: Example, answer: Answer) -> str:
    if answer.status == "error":
        return "input"
    if answer.status == "declined":
        return answer.stage or "search"
    if example.subject and f"<{example.subject}>" not in (answer.sparql or ""):
        return "link"
    return "rank"


class _ExpectedRows:
    def __init__(self, gold: Sequence[Sequence[str]]) -> None:
        self.width = max(map(len, gold))
        padded = [(*row, *[""] * (self.width - len(row))) for row in gold]
        self.cells = WrittenAnswers({text for row in padded for text in row})
        self.rows = {tuple(self.cells.keys[text] for text in row) for row in padded}
        self.columns = [set(column) for column in zip(*self.rows, strict=True)]

    def score(self, predicted: Sequence[Row]) -> Score:
        if len(predicted[0]) != self.width:
            return _WRONG
        match = self.cells.match
        if self.width == 1:
            return self._score([match(value) for value in dict.fromkeys(row[0] for row in predicted)])
        rows = [[match(value) for value in row] for row in dict.fromkeys(map(tuple, predicted))]
        scores = (
            self._score([self.rows.intersection(product(*(row[column] for column in order))) for row in rows])
            for order in islice(self._column_orders(rows, ()), MAX_COLUMN_ORDERS)
        )
        return max(scores, default=_WRONG)

    def _column_orders(self, rows: list[list[frozenset[Key]]], chosen: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
        if len(chosen) == self.width:
            yield chosen
            return
        wanted, tried = self.columns[len(chosen)], set()
        for column in range(self.width):
            cells = tuple(row[column] for row in rows)
            if column not in chosen and cells not in tried and not all(map(wanted.isdisjoint, cells)):
                tried.add(cells)
                yield from self._column_orders(rows, (*chosen, column))

    def _score(self, matches: Sequence[Collection[object]]) -> Score:
        """`matches` holds, for each distinct predicted row, the expected rows that it stands for."""
        right = [found for found in matches if found]
        if not right:
            return _WRONG
        precision, recall = len(right) / len(matches), len(set().union(*right)) / len(self.rows)
        return Score(precision == recall == 1, 2 * precision * recall / (precision + recall), bool(matches[0]))


# Training scores every candidate of one example in a row, so few need to be kept.
_expected = lru_cache(maxsize=256)(_ExpectedRows)
