"""Learns what a vague word means, such as "large order", from answers that keep only part of a class."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from kbqa.evaluation.answers import score_rows
from kbqa.programs import language as lang
from kbqa.programs.search.exercises import Exercise, Solver
from kbqa.programs.search.parts import Definition
from kbqa.programs.search.searcher import program_of
from kbqa.programs.stored_values import read_number
from kbqa.words import STOP_WORDS

_FEWEST_EXAMPLES = 3
_AGREEMENT = 0.6
_MOST_MEMBERS = 2_000


class _Phrase(NamedTuple):
    word: str
    members: int  # a position in `parts.sets`


def induce_definitions(exercises: Sequence[Exercise], solver: Solver) -> list[Definition]:
    """Phrases that several unsolved exercises use, and whose answers one threshold on one relation explains."""
    parts = solver.search.parts
    uses: dict[_Phrase, list[Exercise]] = defaultdict(list)
    for exercise in exercises:
        if exercise.answers and len(exercise.answers[0]) == 1:
            for phrase in set(_phrases(exercise)):
                uses[phrase].append(exercise)
    definitions = []
    for phrase, some in uses.items():
        unsolved = [exercise for exercise in some if not exercise.solved]
        if len(unsolved) >= max(_FEWEST_EXAMPLES, len(some) / 3) and (condition := _explain(phrase, some, solver)):
            name = f"{phrase.word} {parts.labels[parts.relations + phrase.members]}"
            members = lang.Where(parts.sets[phrase.members], condition)
            definitions.append(Definition(name, members, int(parts.set_ports[phrase.members])))
    return definitions


def _phrases(exercise: Exercise) -> Iterator[_Phrase]:
    """Each word that stands just before the name of a class."""
    menu = exercise.menu
    named = menu.match[len(menu.chosen) - len(menu.sets) :, 1:, 2]
    for position, before in zip(*np.nonzero(named), strict=True):
        word = menu.tokens[before].word
        if word.isalpha() and word not in STOP_WORDS and menu.sets[position] < len(menu.parts.schema.classes):
            yield _Phrase(word, menu.sets[position])


def _explain(phrase: _Phrase, exercises: Sequence[Exercise], solver: Solver) -> lang.Compare | None:
    parts = solver.search.parts
    port, schema = parts.set_ports[phrase.members], parts.schema
    hops = [
        lang.Hop(relation.iri)
        for index, relation in enumerate(schema.relations)
        if relation.kind == "number" and schema.overlap[port, 2 * index]
    ]
    gaps: dict[tuple[lang.Hop, int], list[tuple[float, float]]] = defaultdict(list)
    tried = 0
    for exercise, found in zip(
        exercises, solver.search.find([e.menu for e in exercises], solver.search.beam), strict=True
    ):
        if superset := _superset(exercise, [program_of(each) for each in found], solver):
            tried += 1
            for hop in hops:
                kept, dropped = _values(exercise, superset, hop, solver)
                for sign in (1, -1) if kept and dropped else ():
                    gaps[hop, sign].append((max(sign * x for x in dropped), min(sign * x for x in kept)))
    options = [(_most_agreed(some), key) for key, some in gaps.items()]
    if not options:
        return None
    (votes, threshold), (hop, sign) = max(options, key=lambda option: option[0][0])
    if votes < max(_FEWEST_EXAMPLES, _AGREEMENT * tried):
        return None
    return lang.Compare(lang.Measure((hop,)), ">" if sign > 0 else "<", lang.Number(sign * threshold))


def _superset(exercise: Exercise, programs: Sequence[lang.Program], solver: Solver) -> lang.Set | None:
    """The likeliest program that gives all the answers and more."""
    gold = exercise.answers or ()
    for program in programs:
        if isinstance(program, lang.Set):
            (result,) = solver.executor.results([program])
            if len(gold) < len(result.rows) <= _MOST_MEMBERS:
                right = [row for row in solver.rows(result) if score_rows([row], gold).hit_at_1]
                if len(right) < len(result.rows) and score_rows(right, gold).exact:
                    return program
    return None


def _values(exercise: Exercise, members: lang.Set, hop: lang.Hop, solver: Solver) -> tuple[list[float], list[float]]:
    """The hop's values for the members that the answer keeps, and for those that it drops."""
    (result,) = solver.executor.results([lang.Table(members, (lang.Measure(), lang.Measure((hop,))))])
    kept: list[float] = []
    dropped: list[float] = []
    for member, value in solver.rows(result):
        if value and (number := read_number(value.value)) is not None:
            (kept if score_rows([(member,)], exercise.answers or ()).hit_at_1 else dropped).append(float(number))
    return kept, dropped


def _most_agreed(gaps: Sequence[tuple[float, float]]) -> tuple[int, Decimal]:
    """The roundest number that falls in the most gaps, and in how many."""
    point = max((low for low, _ in gaps), key=lambda at: sum(low <= at < high for low, high in gaps))
    around = [(low, high) for low, high in gaps if low <= point < high]
    if not around:
        return 0, Decimal(0)
    low, high = max(low for low, _ in around), min(high for _, high in around)
    exponent = math.ceil(math.log10(max(abs(low), abs(high))))
    while (rounded := math.ceil(Decimal(str(low)).scaleb(-exponent)) * Decimal(10) ** exponent) >= high:
        exponent -= 1
    return len(around), rounded
