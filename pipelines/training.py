"""`kbqa train`: adapts a pipeline to a workspace's examples and feedback."""

from __future__ import annotations

import copy
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field

import numpy as np

from kbqa.errors import InputError, PipelineError, ProgramError
from kbqa.evaluation.relations import relations_asked
from kbqa.pipelines.answering import Answering
from kbqa.pipelines.examples import Examples, checked_program, gold_program, with_answers
from kbqa.pipelines.lessons import generated_lessons, menus_for
from kbqa.pipelines.stages import DETECTOR_MODEL, RANKER_FILE, RANKER_MODEL, RelationScoring, graph_stages
from kbqa.pipelines.synonyms import nodes_named
from kbqa.programs.language import Program
from kbqa.programs.search.derivation import derive
from kbqa.programs.search.exercises import Exercise, Solver
from kbqa.programs.search.learning import Learner
from kbqa.programs.search.model import Model, shipped_model
from kbqa.programs.search.operators import OPS, Op
from kbqa.programs.search.parts import Parts
from kbqa.programs.search.searcher import ProgramSearch
from kbqa.programs.search.thresholds import induce_definitions
from kbqa.programs.syntax import format_program
from kbqa.state import MAX_QUESTION_CHARACTERS, Example, Question, Stage
from kbqa.workspace import Workspace

MAX_EXAMPLES = 20_000  # beyond this, a sample is used
_REHEARSED_WORLDS, _REHEARSED_QUESTIONS = 10, 80
_FEWEST_TO_REVIEW_TWICE = 100


@dataclass
class TrainingReport:
    examples: int
    solved: int  # for which a program that gives the answer was found
    right: int  # which the trained model answers rightly at its first guess
    seconds: float
    definitions: dict[str, str] = field(default_factory=dict)
    unsolved: list[str] = field(default_factory=list)  # the first few
    detector: str | None = None

    def __str__(self) -> str:
        lines = [
            f"Trained on {self.examples:,} examples in {self.seconds:.0f} s.",
            f"Found a program for {self.solved:,}; {self.right:,} are now right at the first guess.",
            *([f"Trained the relation detector `{self.detector}`."] if self.detector else []),
            *(f"Learnt that “{phrase}” means {program}" for phrase, program in self.definitions.items()),
            *(["No program gives the answer to questions such as:"] if self.unsolved else []),
            *(f"  {question}" for question in self.unsolved),
        ]
        return "\n".join(lines)


def train(
    stages: Sequence[Stage], workspace: Workspace, examples: Examples, detector: str | None
) -> tuple[TrainingReport, list[Stage]]:
    """Trains and publishes the models. Returns the stages with the trained ones in place of the old."""
    started = time.monotonic()
    if not any(isinstance(stage, ProgramSearch) for stage in stages):
        raise PipelineError("Only a pipeline with a ProgramSearch stage can be trained.")
    if detector:
        from kbqa.relations.trainable import find_detector

        find_detector(detector)  # a misspelt name fails before the work, not after
    known, wrong = _with_feedback(with_answers(examples, workspace), workspace)
    model = copy.deepcopy(shipped_model())
    # The whole run, so that a second trainer is refused at once and a detector is published with its ranker.
    with workspace.publish_model(RANKER_MODEL) as folder:
        run = _Run(_replaced(stages, graph_stages(workspace, model)[2]), workspace, model, known, wrong)
        run.learner.first_pass(run.exercises)
        run.learn_definitions()
        if not (model.knowledge.definitions or any(exercise.solved for exercise in run.exercises)):
            raise InputError(
                f"no program gives the answer to any of the {len(known):,} examples, such as "
                f"“{known[0].question.text}”. Check that their answers are IRIs, labels or values of this graph"
            )
        if detector:
            run.learn_detector(detector)
        for _ in range(1 + (len(known) >= _FEWEST_TO_REVIEW_TWICE)):
            run.learner.review(run.exercises)
        run.learner.conclude(run.exercises)
        model.save(folder / RANKER_FILE)
    exercises = run.exercises
    report = TrainingReport(
        len(exercises),
        sum(exercise.solved for exercise in exercises),
        sum(exercise.first_guess_right for exercise in exercises),
        time.monotonic() - started,
        model.knowledge.definitions,
        [exercise.menu.text for exercise in exercises if not exercise.solved][:5],
        detector,
    )
    workspace.catalog.record_run("train", {"detector": detector}, asdict(report))
    # From the saved file, so that this pipeline answers as one loaded later will.
    return report, _replaced(run.stages, graph_stages(workspace)[2])


def _replaced(stages: Sequence[Stage], new: Stage) -> list[Stage]:
    return [new if isinstance(stage, type(new)) else stage for stage in stages]


def _with_feedback(examples: list[Example], workspace: Workspace) -> tuple[list[Example], dict[str, set[Program]]]:
    """A seeded sample of the examples and the answers marked right; and, by question, the programs marked wrong."""
    wrong: dict[str, set[Program]] = defaultdict(set)
    approved = []
    latest = {(given.question, given.program or given.sparql): given for given in workspace.catalog.feedback()}
    for given in latest.values():
        program = None
        with suppress(ProgramError):  # the graph may have changed since
            program = checked_program(given.program, workspace) if given.program else None
        if given.right and program:
            approved.append(Example(Question(given.question), program=program))
        elif given.right:
            approved += with_answers([{"question": given.question, "answers": given.answers}], workspace)
        elif program:
            wrong[given.question].add(program)
    usable = [
        example
        for example in [*with_answers(approved, workspace), *examples]
        if example.answers is not None and 0 < len(example.question.text.strip()) <= MAX_QUESTION_CHARACTERS
    ]
    if not usable:
        raise InputError("there is nothing to train on: give examples with answers, or mark some answers right")
    return [usable[at] for at in np.random.default_rng(0).permutation(len(usable))[:MAX_EXAMPLES]], wrong


class _Run:
    """One training run: the stages as they change, and the exercises as those stages see them."""

    def __init__(
        self,
        stages: list[Stage],
        workspace: Workspace,
        model: Model,
        examples: list[Example],
        wrong: dict[str, set[Program]],
    ) -> None:
        self.stages, self.workspace, self.model, self.examples, self.wrong = stages, workspace, model, examples, wrong
        self.exercises: list[Exercise] = []
        encoder = workspace.settings.encoder
        self._rehearsal = list(generated_lessons(range(_REHEARSED_WORLDS), _REHEARSED_QUESTIONS, model, encoder))
        self._prepare()

    @property
    def search(self) -> ProgramSearch:
        return next(stage for stage in self.stages if isinstance(stage, ProgramSearch))

    def _prepare(self) -> None:
        solver = Solver(self.search, Answering(self.workspace).executor, self.workspace.names.labels)
        self.learner = Learner(self.model, solver, self._rehearsal)
        menus = menus_for(self.stages, [example.question.text for example in self.examples])
        self.exercises = []
        for example, menu in zip(self.examples, menus, strict=True):
            program, first = gold_program(example, self.workspace), (example.answers or ((),))[0]
            nodes = nodes_named(self.workspace, first[0]) if len(first) == 1 and first[0] else []
            self.exercises.append(
                Exercise(
                    menu,
                    example.answers,
                    relations_asked(example),
                    {port for node in nodes for port in node.ports},
                    derive(program, menu) if program else None,
                    self.wrong.get(menu.text, ()),
                )
            )

    def learn_definitions(self) -> None:
        parts = self.search.parts
        known = {definition.phrase for definition in parts.definitions}
        new = [each for each in induce_definitions(self.exercises, self.learner.solver) if each.phrase not in known]
        if new:
            self.model.knowledge.definitions = {each.phrase: format_program(each.members) for each in new}
            self.model.ranker.learn_rows((), [each.phrase for each in new])
            widened = Parts(parts.schema, parts.lexicon, parts.aliases, [*parts.definitions, *new])
            self.stages = _replaced(self.stages, ProgramSearch(widened, self.model))
            self._prepare()

    def learn_detector(self, name: str) -> None:
        from kbqa.pipelines.detectors import load_detector, train_detector

        facts = [fact for exercise in self.exercises if (fact := _first_fact(exercise))]
        if not facts:
            raise InputError("no example starts from a named entity, so there is nothing to train a detector on")
        with self.workspace.publish_model(DETECTOR_MODEL) as folder:
            train_detector(name, self.workspace, facts, folder)
        self.stages = _replaced(self.stages, RelationScoring(load_detector(self.workspace, folder)))
        self._prepare()


def _first_fact(exercise: Exercise) -> tuple[str, tuple[int, int], int] | None:
    """The question, its mention and the relation port that leads on from it."""
    menu = exercise.menu
    actions = exercise.given or (exercise.best[0].draft.actions if exercise.solved else (Op.STOP, Op.STOP))
    start, hop = actions[0] - OPS - menu.first_mention, actions[1] - OPS
    if start < 0 or not 0 <= hop < len(menu.hops):
        return None
    return menu.text, (menu.mentions[start].start, menu.mentions[start].end), menu.hops[hop]
