"""Rebuilds the shipped ranker: `python -m kbqa.pipelines.shipped DATA`."""

import argparse
import gc
from collections.abc import Sequence
from pathlib import Path

from kbqa.pipelines.lessons import generated_lessons
from kbqa.pipelines.shipped import corpus, single_facts
from kbqa.pipelines.shipped.corpus import MULTILINGUAL_ENCODER
from kbqa.pipelines.shipped.near_misses import fit_checker
from kbqa.pipelines.shipped.pretraining import fit_ranker
from kbqa.pipelines.shipped.trials import Bench, Trial, best_guesses, fit_judge
from kbqa.programs.search.exercises import Exercise
from kbqa.programs.search.fitting import Lesson
from kbqa.programs.search.learning import fit_calibration
from kbqa.programs.search.model import SHIPPED_MODEL, Model
from kbqa.programs.search.ranker import Ranker

Benches = Sequence[tuple[Bench, list[Exercise]]]
_WORLDS, _QUESTIONS, _EPOCHS = 900, 150, 5
_REAL_WEIGHT = 3.0  # people's complex questions are few, and the best guide to what users will ask


def pretrain(data: Path, checkpoint: Path | None) -> tuple[Model, list[Lesson]]:
    blank = Model(Ranker([]))
    generated = list(generated_lessons(corpus.world_seeds(_WORLDS, False), _QUESTIONS, blank))
    lessons = [*generated, *corpus.single_fact_lessons(data, blank), *corpus.multilingual_lessons(blank)]
    gc.freeze()  # or every collection would walk all the lessons
    model = Model(Ranker(corpus.function_words(generated)))
    fit_ranker(model.ranker, lessons, _EPOCHS, 3e-3, checkpoint)
    fit_checker(model.ranker, lessons)
    return model, lessons


def english_trials(data: Path, model: Model, spider: Benches) -> list[Trial]:
    strangers = [asked.text for asked in single_facts.wikidata(data, "valid").questions]
    return [
        *corpus.generated_trials(corpus.world_seeds(70, True), 100, model, strangers=strangers),
        *corpus.generated_trials(corpus.world_seeds(50, False, 30_000), 100, model, strangers=strangers),
        *corpus.deprived_spider_trials(data, model, _REAL_WEIGHT / 2),
        *corpus.single_fact_trials(single_facts.freebase(data, "valid"), 1_200, model),
        *corpus.single_fact_trials(single_facts.wikidata(data, "valid"), 1_200, model),
        *(trial for bench, exercises in spider for trial in bench.trials(exercises, _REAL_WEIGHT)),
    ]


def calibrate_multilingual(data: Path, model: Model) -> None:
    trials = [
        *corpus.generated_trials(corpus.world_seeds(8, True, 60_000), 100, model, MULTILINGUAL_ENCODER),
        *corpus.single_fact_trials(single_facts.kgclue(data, "dev"), 600, model, MULTILINGUAL_ENCODER),
    ]
    model.knowledge.calibration[MULTILINGUAL_ENCODER] = fit_calibration(*best_guesses(model.judge, trials))


def finish(model: Model, lessons: Sequence[Lesson], spider: Benches) -> None:
    """Gently teaches the ranker what was kept from it for the judge's sake."""
    real = []
    for bench, exercises in spider:
        bench.solver.solve(exercises)
        real += [lesson for exercise in exercises if exercise.solved and (lesson := exercise.lesson())]
    set_aside = generated_lessons(corpus.world_seeds(40, True, 10_000), _QUESTIONS, model)
    fit_ranker(model.ranker, [*real * 4, *set_aside, *lessons[::8]], 1, 4e-4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the benchmarks' data folder")
    parser.add_argument("--out", type=Path, default=SHIPPED_MODEL)
    parser.add_argument("--checkpoint", type=Path, help="a file to resume from")
    arguments = parser.parse_args()
    model, lessons = pretrain(arguments.data, arguments.checkpoint)
    spider = list(corpus.spider_benches(arguments.data, model))
    model.judge = fit_judge(english_trials(arguments.data, model, spider))
    calibrate_multilingual(arguments.data, model)
    finish(model, lessons, spider)
    model.save(arguments.out)


if __name__ == "__main__":
    main()
