"""Training: on the programs that wording suggests, then also on those that search finds from the answers."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor

from kbqa.evaluation.drop import score
from kbqa.programs.parsing.grammar import Program
from kbqa.scoring.batching import length_batches, shuffled_batches
from kbqa.scoring.training import History, Objective, TrainingSettings, train
from kbqa.text.nmn import losses
from kbqa.text.nmn.batch import question_batch
from kbqa.text.nmn.confidence import is_right
from kbqa.text.nmn.guessing import Guess, guess
from kbqa.text.nmn.language import DECLINE, GRAMMAR, Sketch, needs_reader
from kbqa.text.nmn.lessons import Lesson
from kbqa.text.nmn.mismatches import mismatched
from kbqa.text.nmn.model import Model
from kbqa.text.nmn.text import hashed

BATCH = 16
SEARCH_BEAM = 6
_FOUND = 0.25  # the probability of the answer at which a searched program is believed
_REFUTED = 0.01  # and that below which a count or a sum is taken to have fitted by chance
_ALIKE = 4  # questions an epoch with the same passage and program, so that no template drowns the rest
_BATCH_WORDS = 4_096


@dataclass(frozen=True)
class Round:
    epochs: int
    rate: float
    # The first round of a new network: modules get their known arguments, and nothing is searched for.
    opening: bool = False
    weights: losses.Weights = field(default_factory=losses.Weights)
    generated_share: float = 1.0  # of the generated lessons, in each epoch


def held_out(lessons: Sequence[Lesson], share: float) -> tuple[list[Lesson], list[Lesson]]:
    """Those to train on and those to validate on, split by passage."""
    aside = [hashed(" ".join(lesson.problem.passage.words[:20])) % 1_000 < 1_000 * share for lesson in lessons]
    kept, others = ([each for each, flag in zip(lessons, aside, strict=True) if flag == side] for side in (False, True))
    return kept, others


class Trainer:
    def __init__(self, model: Model, store: dict[str, Tensor], seed: int = 0) -> None:
        self.model, self.store, self.seed = model, store, seed

    def read(self, lessons: Sequence[Lesson]) -> None:
        """Has the reader do, in large batches, what training will need."""
        self.model.encoder.states([text for lesson in lessons for text in lesson.problem], self.store)
        wanted = [each.problem for each in lessons if any(needs_reader(sketch.program()) for sketch in each.sketches)]
        self.model.encoder.pointers(wanted, self.store)

    def fit(
        self,
        lessons: Sequence[Lesson],
        generated: Sequence[Lesson],
        plan: Round,
        checkpoint: Path | None = None,
        validate: Callable[[], float] | None = None,
    ) -> History:
        network, real = self.model.network, [lesson for lesson in lessons if lesson.sketches]
        every = [*real, *generated]
        self.read(every)
        groups = defaultdict(list)
        for number, lesson in enumerate(real):
            groups[id(lesson.problem.passage), lesson.sketches[0].program()].append(number)
        lengths = np.array([len(lesson.problem.passage) for lesson in every])

        def draw(random: np.random.Generator) -> list[np.ndarray]:
            made_up = len(real) + random.permutation(len(generated))[: round(plan.generated_share * len(generated))]
            chosen = np.concatenate([*(random.permutation(group)[:_ALIKE] for group in groups.values()), made_up])
            return [chosen[batch] for batch in shuffled_batches(len(chosen), BATCH, random, lengths[chosen])]

        def loss(numbers: Tensor) -> Tensor:
            batch = [every[number] for number in numbers.tolist()]
            return losses.loss(self._run(batch, plan.opening), batch, plan.weights)

        matrices, others = ([p for p in network.parameters() if (p.dim() > 1) == wide] for wide in (True, False))
        decayed = [{"params": matrices, "weight_decay": 0.1}, {"params": others, "weight_decay": 0.0}]
        optimizer = torch.optim.AdamW(decayed, plan.rate, betas=(0.9, 0.98), fused=True)
        settings = TrainingSettings(
            plan.epochs,
            BATCH,
            self.seed + plan.opening,
            warmup=0.05,
            decay=not plan.opening,
            mixed_precision=False,  # products of small probabilities need float32
            max_gradient_norm=2.0,
            checkpoint=checkpoint,
            description="Training the module network",
        )
        return train(network, [Objective(loss, optimizer)], draw, settings, validate)

    @torch.no_grad()
    def searched(self, lessons: Sequence[Lesson], review: bool = True) -> list[Lesson]:
        """Gives each lesson that lacks a credible program those of the parser's that reach its answer, or `decline`.

        `review` also doubts the counts and sums that the network gets wrong, so it must have been trained on them.
        """
        self.model.network.eval()
        self.read(lessons)
        doubted = [each for each in lessons if review and any(one.module in ("count", "sum") for one in each.sketches)]
        refuted = {id(lesson) for lesson, likelihoods in self._likelihoods(doubted) if max(likelihoods) < _REFUTED}
        unsolved = [lesson for lesson in lessons if not lesson.sketches or id(lesson) in refuted]
        trials = [
            replace(lesson, sketches=found) for lesson, found in zip(unsolved, self._parsed(unsolved), strict=True)
        ]
        believed = {
            id(trial): [sketch for sketch, each in zip(trial.sketches, likelihoods, strict=True) if each > _FOUND]
            for trial, likelihoods in self._likelihoods([trial for trial in trials if trial.sketches])
        }
        solved = {
            id(lesson): replace(lesson, sketches=believed.get(id(trial)) or [Sketch(DECLINE)])
            for lesson, trial in zip(unsolved, trials, strict=True)
        }
        return [solved.get(id(lesson), lesson) for lesson in lessons]

    def guesses(self, lessons: Sequence[Lesson]) -> list[Guess | None]:
        model = self.model
        return guess(model.network.eval(), model.encoder, self.store, [lesson.problem for lesson in lessons])

    def f1(self, lessons: Sequence[Lesson]) -> float:
        pairs = zip(self.guesses(lessons), lessons, strict=True)
        return sum(score([found.text], lesson.accepted)[1] for found, lesson in pairs if found) / len(lessons)

    def calibrate(self, lessons: Sequence[Lesson]) -> None:
        """`lessons` must not have been trained on."""
        pairs = [(found, lesson) for found, lesson in zip(self.guesses(lessons), lessons, strict=True) if found]
        right = [is_right(found.text, lesson.accepted) for found, lesson in pairs]
        strangers = mismatched(
            [found for (found, _), flag in zip(pairs, right, strict=True) if flag], Random(self.seed)
        )
        wrong = guess(self.model.network, self.model.encoder, self.store, strangers)
        self.model.calibration = self.model.calibration.refitted(
            [found for found, _ in pairs], right, [found for found in wrong if found]
        )

    def _run(self, lessons: Sequence[Lesson], forced: bool) -> losses.Run:
        return losses.run(self.model.network, self.model.encoder, self.store, lessons, forced)

    def _likelihoods(self, lessons: Sequence[Lesson]) -> Iterator[tuple[Lesson, list[float]]]:
        for numbers in length_batches([len(lesson.problem.passage) for lesson in lessons], _BATCH_WORDS):
            batch = [lessons[number] for number in numbers]
            parts = self._run(batch, forced=False).likelihoods.split([len(lesson.sketches) for lesson in batch])
            yield from zip(batch, (part.tolist() for part in parts), strict=True)

    def _parsed(self, lessons: Sequence[Lesson]) -> Iterator[list[Sketch]]:
        network = self.model.network
        for start in range(0, len(lessons), 4 * BATCH):
            batch = lessons[start : start + 4 * BATCH]
            texts = [lesson.problem.question for lesson in batch]
            questions = question_batch(texts, self.model.encoder, self.store, network.device)
            beams = network.parser.search(network.encode_questions(questions), questions.mask, SEARCH_BEAM)
            for lesson, beam in zip(batch, beams, strict=True):
                sketches = (_tree(parse.program) for parse in beam if parse.program != (DECLINE,))
                yield list(filter(lesson.can_answer, sketches))


def _tree(program: Program, position: int = 0) -> Sketch:
    return Sketch(program[position], tuple(_tree(program, each) for each in GRAMMAR.inputs(program)[position]))
