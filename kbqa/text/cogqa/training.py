"""Training both systems of CogQA."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from statistics import fmean

from kbqa.errors import InputError
from kbqa.evaluation.hotpotqa import best_match
from kbqa.reasoners import SHIPPED_WEIGHTS, Schedule
from kbqa.scoring.training import seed_everything
from kbqa.state import Example
from kbqa.text.cogqa.extraction import TUNED_LAYERS
from kbqa.text.cogqa.fitting import Half, fit
from kbqa.text.cogqa.folds import halves
from kbqa.text.cogqa.reasoner import CogQA, SystemTwo
from kbqa.text.cogqa.supervision import Case, lessons_of
from kbqa.text.cogqa.tuning import EPOCHS, Tuned, averaged, tune
from kbqa.text.collection import Collection
from kbqa.text.reader import Reader

MIN_EXAMPLES = 4
_FIRST_RATE, _LATER_RATE = 6e-3, 5e-4  # of System 2, from scratch and from the shipped weights


def train(
    examples: Sequence[Example],
    folder: Path,
    schedule: Schedule,
    collection: Collection | None = None,
    further: Callable[[Sequence[Case], int], Sequence[Case]] = lambda cases, _: cases,
) -> str:
    """`collection` serves the examples that bring no passages. `further` gives System 2's cases from each half's."""
    if collection is None and (bare := next((each for each in examples if not each.question.passages), None)):
        raise InputError(f"“{bare.question.text}” has no `passages`, and the workspace holds no documents")
    parts = halves(examples, collection, schedule.seed)
    usable = [[case for case in part if case.support or not case.example.answers] for part in parts]
    skipped = sum(map(len, parts)) - sum(map(len, usable))
    if len(examples) - skipped < MIN_EXAMPLES or not all(usable):
        raise InputError(
            f"training needs at least {MIN_EXAMPLES} examples whose answer is yes, no or words of their text"
        )
    seed_everything(schedule.seed)
    start = CogQA(Tuned({}, {}), SystemTwo()) if schedule.from_scratch else CogQA.load(SHIPPED_WEIGHTS)
    runs = []
    for number, cases in enumerate(usable):
        random = Random(schedule.seed)
        lessons = [lesson for case in cases for lesson in lessons_of(case, random)]
        checkpoint = schedule.checkpoints and schedule.checkpoints / f"cogqa-{number}.safetensors"
        runs.append(tune(start.tuned, lessons, schedule.epochs or EPOCHS, schedule.seed, checkpoint))
    unseen = [
        Half(further(cases, n), averaged(start.tuned, [runs[1 - n]]).extractor()) for n, cases in enumerate(usable)
    ]
    rate = _FIRST_RATE if schedule.from_scratch else _LATER_RATE
    judged = fit(start.system, unseen, Reader(tuned_layers=TUNED_LAYERS), rate, schedule.seed)
    CogQA(averaged(start.tuned, runs), start.system).save(folder)
    given = set(map(id, examples))
    scores = [
        best_match(v.candidate.text, case.example).f1
        for case, v in judged
        if id(case.example) in given and case.support
    ]
    return (
        f"Trained CogQA on {len(examples) - skipped:,} examples; {skipped:,} had an answer that is not in their text.\n"
        f"Answer F1 on them, which new questions will not quite reach: {fmean(scores or [0]):.1%}."
    )
