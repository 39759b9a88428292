"""Finds, for a question with only its answer, the programs that give that answer."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from kbqa.answer import Value
from kbqa.evaluation.answers import score_rows
from kbqa.graph.protocol import Result
from kbqa.graph.terms import Term
from kbqa.programs import language as lang
from kbqa.programs.execution import Executor
from kbqa.programs.rewriting import hops_of
from kbqa.programs.search.beam import Beam, Found
from kbqa.programs.search.cost import estimate_rows
from kbqa.programs.search.fitting import Lesson, replay
from kbqa.programs.search.menu import Menu
from kbqa.programs.search.searcher import ProgramSearch, program_of

WIDE_BEAM = Beam(width=64, margin=12, keep=200, temperature=1.6)
_MOST_RUN = 60  # programs run for one exercise in one search
_MOST_ROWS = 150_000  # a guess that costs more is not worth checking
_MOST_KEPT = 3
_RIVAL_MARGIN = 2.5  # once one program is right, those this much less likely are not tried
_NEARLY_RIGHT = 0.85  # F1; examples and graphs rarely agree on every last value

Labels = Callable[[Sequence[Term]], list[str | None]]


@dataclass(eq=False)
class Exercise:
    menu: Menu
    answers: tuple[tuple[str, ...], ...] | None
    relations: Collection[str] = ()  # those of its gold query, if it has one
    answer_ports: Collection[int] = ()  # those of the nodes named like its first answer, if any is
    given: tuple[int, ...] | None = None  # the actions of its gold program
    wrong: Collection[lang.Program] = ()  # programs that a user marked wrong
    f1: dict[lang.Program, float] = field(default_factory=dict)  # of each program tried
    best: list[Found] = field(default_factory=list)  # those that come closest to the answer
    first_guess_right: bool = False

    @property
    def solved(self) -> bool:
        return self.given is not None or any(self.f1[program_of(found)] == 1 for found in self.best)

    def lesson(self) -> Lesson | None:
        """Any of the best programs may be the meant one. The ranker's own belief shares the credit among them."""
        if self.given:
            return Lesson(self.menu, [replay(self.menu, self.given)])
        if not self.best:
            return None
        weight = 1.0 if self.solved else 0.3
        # Many programs hit on "0", "1" or "yes" by luck, so such an answer counts only if its program is plausible.
        if self.answers is not None and _is_guessable(self.answers):
            weight *= min(1.0, math.exp(self.best[0].score / 2 + 1))
        return Lesson(self.menu, [replay(self.menu, found.draft.actions) for found in self.best], weight=weight)


def _is_guessable(answers: Sequence[Sequence[str]]) -> bool:
    cells = [cell.lower() for row in answers[:2] for cell in row]
    return len(cells) < 2 and all(cell in ("true", "false", "yes", "no") or _is_small(cell) for cell in cells)


def _is_small(cell: str) -> bool:
    return len(cell) == 1 and cell.isdigit()


class Solver:
    def __init__(self, search: ProgramSearch, executor: Executor, labels: Labels) -> None:
        self.search, self.executor, self.labels = search, executor, labels

    def solve(self, exercises: Sequence[Exercise], widely: bool = True) -> None:
        """Searches as a question would and then, for those still unsolved, with a wide beam."""
        open_ones = [exercise for exercise in exercises if exercise.answers is not None]
        found = self.search.find([exercise.menu for exercise in open_ones], self.search.beam)
        for exercise, programs in zip(open_ones, found, strict=True):
            self._check(exercise, programs)
            exercise.first_guess_right = bool(programs) and exercise.f1.get(program_of(programs[0])) == 1
        unsolved = [exercise for exercise in open_ones if not exercise.solved and widely]
        for start in range(0, len(unsolved), 16):
            some = unsolved[start : start + 16]
            for exercise, programs in zip(some, self.search.find([e.menu for e in some], WIDE_BEAM), strict=True):
                self._check(exercise, programs)

    def rows(self, result: Result) -> list[tuple[Value | None, ...]]:
        terms = list({term for row in result.rows for term in row if term and term.type != "literal"})
        labels = dict(zip(terms, self.labels(terms), strict=True))
        return [tuple(term and Value(term, labels.get(term) or term.value) for term in row) for row in result.rows]

    def f1(self, exercise: Exercise, program: lang.Program) -> float:
        if program not in exercise.f1:
            gold = exercise.answers or ()
            most = 3 * len(gold) + 50  # more rows cannot be right, so they are neither fetched nor named
            (result,) = self.executor.results([program], most)
            hopeless = len(result.rows) > most or program in exercise.wrong
            exercise.f1[program] = 0.0 if hopeless else score_rows(self.rows(result), gold).f1
        return exercise.f1[program]

    def _check(self, exercise: Exercise, programs: Sequence[Found]) -> None:
        close, run, floor = [], 0, -math.inf
        for found in programs:
            program = program_of(found)
            if found.score < floor or run == _MOST_RUN:
                break
            if program not in exercise.f1:
                if not self._could_be_right(exercise, found):
                    continue
                run += 1
            if self.f1(exercise, program) >= _NEARLY_RIGHT:
                close.append(found)
            if exercise.f1[program] == 1:
                floor = max(floor, found.score - _RIVAL_MARGIN)
        fresh = {program_of(found) for found in close}
        close += [found for found in exercise.best if program_of(found) not in fresh]
        merits = [self._merit(exercise, program_of(found)) for found in close]
        exercise.best = [found for found, merit in zip(close, merits, strict=True) if merit == max(merits)][:_MOST_KEPT]

    def _merit(self, exercise: Exercise, program: lang.Program) -> tuple[float, int]:
        strays = {hop.relation for hop in hops_of(program)}.difference(exercise.relations) if exercise.relations else ()
        return exercise.f1[program], -len(strays)

    def _could_be_right(self, exercise: Exercise, found: Found) -> bool:
        program, gold = program_of(found), exercise.answers or ()
        if estimate_rows(program, self.search.parts) > _MOST_ROWS:
            return False
        if not gold:
            return isinstance(program, lang.Set | lang.Table)
        columns = program.columns if isinstance(program, lang.Table) else getattr(program, "measures", [None])
        if len(columns) != len(gold[0]):
            return False
        if isinstance(program, lang.Exists):
            return len(gold) == 1 and gold[0][0].lower() in ("true", "false", "yes", "no")
        if not isinstance(program, lang.Set):
            return isinstance(program, lang.Table) or (len(gold) == 1 and any(map(str.isdigit, "".join(gold[0]))))
        end = found.draft.end
        if end is None or end.hop < 0 or end.kind != "node" or not exercise.answer_ports:
            return True
        return exercise.menu.hops[end.hop] ^ 1 in exercise.answer_ports
