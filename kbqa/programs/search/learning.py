"""Adapts the shipped model to one graph, from questions with answers.

Searching and training take turns: each round finds programs for a larger share of the exercises and trains on all
found so far, so that easy questions teach the words that hard ones need.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional
from tqdm import tqdm

from kbqa.programs.rewriting import hops_of, keep_only
from kbqa.programs.search.exercises import Exercise, Solver
from kbqa.programs.search.fitting import Lesson, Noise, batches_of, loss
from kbqa.programs.search.judge import describe
from kbqa.programs.search.model import Model
from kbqa.programs.search.searcher import namesakes_of, program_of
from kbqa.scoring.training import Objective, TrainingSettings, train

_FIRST_ROUND = 100  # exercises; each round takes twice as many as the last
_MOST_WIDE_SEARCHES = 600  # in one round
_MOST_FAILURES = 100  # in one round; a wide search that finds nothing costs the most
_MOST_LESSONS = 5_000  # in one round, the hardest first
_BATCH_SIZE = 16
_FEWEST_TO_CALIBRATE = 30
_NOISE = Noise(word=0.02)


@dataclass
class Learner:
    """`rehearsal` holds lessons on other graphs. Mixed in, they keep a few examples from undoing what was known."""

    model: Model
    solver: Solver
    rehearsal: Sequence[Lesson]
    seed: int = 0

    def first_pass(self, exercises: Sequence[Exercise]) -> None:
        """Meets each exercise once. Since the last round's are new to the model, they also calibrate it."""
        words = Counter(word for exercise in exercises for word in _own_words(exercise))
        parts = self.solver.search.parts
        keys = [parts.keys[part] for part in np.unique(np.concatenate([e.menu.chosen for e in exercises]))]
        self.model.ranker.learn_rows([word for word, uses in words.items() if uses > 1], keys)
        done, size = 0, _FIRST_ROUND
        while done < len(exercises):
            fresh = exercises[done : done + size]
            self._solve(fresh)
            done, size = done + len(fresh), 2 * size
            if done == len(exercises) and len(fresh) < done:
                self._calibrate(fresh)
            self._fit(exercises[:done])

    def review(self, exercises: Sequence[Exercise]) -> None:
        """Searches again with what has been learnt, which reaches new programs and drops lucky ones."""
        self._solve(exercises)
        self._fit(exercises)

    def conclude(self, exercises: Sequence[Exercise]) -> None:
        self.solver.solve(exercises, widely=False)
        solved = [exercise for exercise in exercises if exercise.solved]
        knowledge, parts = self.model.knowledge, self.solver.search.parts
        knowledge.familiar_words = _familiar_words(solved)
        programs = [program_of(exercise.best[0]) for exercise in solved if exercise.best]
        relations = {hop.relation for program in programs for hop in hops_of(program)}
        # A declared inverse is the same relation read backwards.
        twins = {iri for part in parts.schema.relations if part.iri in relations for iri in part.inverses}
        knowledge.trained_relations = sorted(relations | twins | {iri for e in solved for iri in e.relations})
        knowledge.pools_namesakes = self._pools_namesakes(solved)

    def _solve(self, exercises: Sequence[Exercise]) -> None:
        order = np.random.default_rng([self.seed, sum(len(e.f1) for e in exercises)]).permutation(len(exercises))
        wide_searches = failures = 0
        for start in tqdm(range(0, len(order), 50), "Finding programs", leave=False, disable=None):
            some = [exercises[at] for at in order[start : start + 50]]
            self.solver.solve(some, widely=wide_searches < _MOST_WIDE_SEARCHES and failures < _MOST_FAILURES)
            wide_searches += sum(not exercise.first_guess_right for exercise in some)
            failures += sum(not exercise.solved for exercise in some)

    def _fit(self, exercises: Sequence[Exercise]) -> None:
        random = np.random.default_rng([self.seed, len(exercises)])
        shuffled = [exercises[at] for at in random.permutation(len(exercises))]
        ranked = sorted((e for e in shuffled if e.best or e.given), key=lambda exercise: exercise.first_guess_right)
        lessons = [lesson for exercise in ranked[:_MOST_LESSONS] if (lesson := exercise.lesson())]
        if not lessons:
            return
        # The fewer the examples, the more is rehearsed and the less the shared weights move.
        trust = len(lessons) / (len(lessons) + 100)
        rehearsed = min(len(self.rehearsal), max(len(lessons) // 4, min(2 * len(lessons), 100)))
        epochs = int(np.clip(4_000 // len(lessons), 2, 8))
        own, everything = np.arange(len(lessons)), [*lessons, *self.rehearsal]

        def draw(random: np.random.Generator) -> list[np.ndarray]:
            chosen = np.concatenate([own, len(lessons) + random.choice(len(self.rehearsal), rehearsed, replace=False)])
            return [chosen[batch] for batch in batches_of([everything[at] for at in chosen], _BATCH_SIZE)(random)]

        ranker = self.model.ranker
        shared = [weight for weight in ranker.parameters() if weight is not ranker.part.weight]
        groups = [{"params": shared, "lr": 8e-4 * trust}, {"params": [ranker.part.weight], "lr": 4e-3}]
        objective = Objective(
            lambda batch: loss(ranker, [everything[at] for at in batch.tolist()], _NOISE),
            torch.optim.Adam(groups, fused=True),
        )
        settings = TrainingSettings(
            epochs, seed=self.seed, warmup=0.1, decay=True, mixed_precision=False, max_gradient_norm=2.0
        )
        train(ranker, [objective], draw, settings)

    def _calibrate(self, unseen: Sequence[Exercise]) -> None:
        search, cases, right = self.solver.search, [], []
        known = [exercise for exercise in unseen if exercise.answers][:1_000]
        for exercise, found in zip(known, search.find([e.menu for e in known], search.beam), strict=True):
            if found:
                cases.append(describe(exercise.menu, found)[0])
                right.append(self.solver.f1(exercise, program_of(found[0])) == 1)
        if len(cases) >= _FEWEST_TO_CALIBRATE:
            logits = search.logits(cases)[:, 0].cpu().clone()
            self.model.knowledge.calibration[search.parts.lexicon.encoder.name] = fit_calibration(logits, right)

    def _pools_namesakes(self, solved: Sequence[Exercise]) -> bool:
        """Whether several answers needed more than one thing of the same name."""
        pooled = 0
        for exercise in (each for each in solved if each.best and each.answers):
            for nodes in namesakes_of(exercise.menu, exercise.best[0]):
                terms = [node.term for node in nodes]
                alone = (keep_only(program_of(exercise.best[0]), term, terms) for term in terms)
                pooled += all(self.solver.f1(exercise, program) < 1 for program in alone)
        return pooled >= max(2, len(solved) / 300)


def fit_calibration(logits: torch.Tensor, right: Sequence[bool]) -> list[float]:
    """The scale and shift that make logits into honest probabilities, held near no change when evidence is thin."""
    change = torch.zeros(2, requires_grad=True)
    optimizer = torch.optim.LBFGS([change], max_iter=50, line_search_fn="strong_wolfe")

    def closure() -> torch.Tensor:
        optimizer.zero_grad()
        adjusted = logits * change[0].exp() + change[1]
        error = functional.binary_cross_entropy_with_logits(adjusted, torch.tensor(right).float(), reduction="sum")
        total = error + 10 * change[0].square() + 4 * change[1].square()
        total.backward()
        return total

    optimizer.step(closure)
    return [change[0].exp().item(), change[1].item()]


def _own_words(exercise: Exercise) -> set[str]:
    """The words outside the best mention. A name teaches nothing about other questions."""
    menu = exercise.menu
    named = menu.spans[0] if menu.mentions and menu.mentions[0].links else np.zeros(len(menu.tokens), bool)
    return {token.word for token, inside in zip(menu.tokens, named, strict=True) if not inside and token.word.isalpha()}


def _familiar_words(solved: Sequence[Exercise]) -> list[str]:
    uses = Counter(word for exercise in solved for word in _own_words(exercise))
    return sorted(word for word, count in uses.items() if count > 1)
