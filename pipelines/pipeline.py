"""The pipeline: an ordered list of stages, and the workspace that they answer from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from kbqa.answer import Answer
from kbqa.collector import collector_paused
from kbqa.datasets.contexts import context_of
from kbqa.errors import InputError, PipelineError
from kbqa.pipelines.reasoning import Reasoning
from kbqa.pipelines.stages import check_stages, ready_stages, run_stages
from kbqa.reasoners import Schedule
from kbqa.state import MAX_QUESTION_CHARACTERS, Example, Question, Stage, State

if TYPE_CHECKING:
    import rdflib

    from kbqa.evaluation.report import Evaluation
    from kbqa.graph.schema import Node
    from kbqa.graph.sources import Paths
    from kbqa.pipelines.examples import Examples
    from kbqa.pipelines.training import TrainingReport
    from kbqa.programs.language import Program
    from kbqa.workspace import Workspace

DEFAULT_MIN_CONFIDENCE = 0.7
_BATCH = 512  # questions whose states are held at once


class Pipeline:
    """Answers questions. It handles one batch at a time, so threads must take turns.

    A question that brings its own context or names a reasoner goes to `reasoning` in place of being linked.
    """

    def __init__(
        self,
        stages: Iterable[Stage] | None = None,
        workspace: Workspace | None = None,
        min_confidence: float = DEFAULT_MIN_CONFIDENCE,
    ) -> None:
        self.stages: list[Stage] = [Reasoning(workspace)] if stages is None else list(stages)
        check_stages(self.stages)
        self.min_confidence = min_confidence
        self._workspace = workspace or next(filter(None, (getattr(s, "workspace", None) for s in self.stages)), None)
        held = (getattr(stage, "reasoning", stage) for stage in self.stages)
        self.reasoning = next((each for each in held if isinstance(each, Reasoning)), None) or Reasoning(
            self._workspace
        )

    @classmethod
    def from_graph(
        cls, source: Paths | rdflib.Graph, directory: str | PathLike[str] | None = None, **settings: Any
    ) -> Self:
        """Indexes files, an endpoint's URL or an rdflib graph. The keywords are those of `kbqa index`."""
        from kbqa.pipelines.indexing import index

        return cls(ready_stages(index(source, directory, **settings)))

    @classmethod
    def from_text(cls, documents: Paths, directory: str | PathLike[str] | None = None, **settings: Any) -> Self:
        """Indexes text, Markdown and JSON-lines files, or folders of them."""
        return cls.from_graph([], directory, text=documents, **settings)

    @classmethod
    def load(cls, directory: str | PathLike[str]) -> Self:
        from kbqa.workspace import Workspace

        return cls(ready_stages(Workspace.open(directory)))

    @classmethod
    def demo(cls) -> Self:
        """On a small graph of countries and cities that ships in the package."""
        from kbqa.demo import DEMO_GRAPH

        return cls.from_graph(DEMO_GRAPH)

    @property
    def workspace(self) -> Workspace:
        if self._workspace is None:
            raise PipelineError("This pipeline has no workspace. Pass one: Pipeline(stages, workspace).")
        return self._workspace

    @property
    def trained_relations(self) -> frozenset[str]:
        models = filter(None, (getattr(stage, "model", None) for stage in self.stages))
        knowledge = filter(None, (getattr(model, "knowledge", None) for model in models))
        return frozenset(iri for each in knowledge for iri in each.trained_relations)

    def ask(self, question: str | Question, min_confidence: float | None = None, **context: Any) -> Answer:
        return self.ask_many([question], min_confidence, **context)[0]

    def ask_many(
        self, questions: Iterable[str | Question], min_confidence: float | None = None, **context: Any
    ) -> list[Answer]:
        """One answer for each question, in order. A `min_confidence` of 0 always gives the best guess.

        `passages`, `image`, `scene` and `reasoner`, as in a question line, serve those that have none of their own.
        """
        if unknown := context.keys() - {"passages", "image", "scene", "reasoner"}:
            raise InputError(f"unknown keyword {min(unknown)!r}; a question takes passages, image, scene and reasoner")
        shared = context_of(context, Path())
        threshold = self.min_confidence if min_confidence is None else min_confidence
        if not 0 <= threshold <= 1:
            raise InputError(f"the minimum confidence must be from 0 to 1, not {threshold}")
        if isinstance(questions, str):
            raise InputError("ask_many takes a list of questions. For one, use ask")
        answers, remaining = [], iter(questions)
        while batch := list(islice(remaining, _BATCH)):
            states = [first_state(question, threshold, shared) for question in batch]
            for state in self._answered(states):
                text, id_ = state.question.text, state.question.id
                answers.append(state.answer or Answer(text, id_, "declined", "No stage gave an answer."))
        return answers

    @collector_paused()
    def _answered(self, states: Sequence[State]) -> list[State]:
        linking = next((at for at, stage in enumerate(self.stages) if "links" in stage.gives), len(self.stages))
        states = run_stages(self.stages[:linking], states)
        if linking < len(self.stages):
            run_stages([self.reasoning], [s for s in states if s.question.has_context or s.question.reasoner])
        return run_stages(self.stages[linking:], states)

    def run(self, program: str | Program) -> Answer:
        """Runs a hand-written program."""
        from kbqa.pipelines.answering import Answering
        from kbqa.pipelines.examples import checked_program
        from kbqa.programs.syntax import format_program

        checked = checked_program(program, self.workspace)
        text = program if isinstance(program, str) else format_program(checked, self.workspace.schema)
        return Answering(self.workspace).executor.answer(Question(text), checked)

    def find(self, name: str, limit: int = 10) -> list[Node]:
        """The entities and values that a name may stand for, likeliest first."""
        linking = next(([stage] for stage in self.stages if "links" in stage.gives), [])
        links = run_stages(linking, [first_state(name, 0)])[0].links
        nodes = [*(link.node for link in links), *self.workspace.names.complete(name, limit)]
        return list({node.term: node for node in nodes}.values())[:limit]

    def train(
        self, examples: Examples = (), detector: str | None = None, reasoner: str | None = None, **schedule: Any
    ) -> TrainingReport | str:
        """Learns from examples and from the catalog's feedback, in place of any earlier training, and saves that.

        Examples about text or pictures train a reasoner, with the keywords `epochs`, `seed` and `from_scratch`.
        """
        from kbqa.pipelines.examples import with_answers

        known = with_answers(examples, self._workspace)
        if reasoner := reasoner or self._reasoner_for(known):
            from kbqa.pipelines.reasoner_training import train_reasoner

            if detector:
                raise InputError("a relation detector learns from questions on a graph, not on text or pictures")
            if self._workspace is None:
                from kbqa.workspace import Workspace

                self._workspace = Workspace.build([])
            self.reasoning.workspace = self._workspace
            return train_reasoner(self.reasoning, self._workspace, known, reasoner, Schedule(**schedule))
        if schedule:
            raise InputError(f"`{min(schedule)}` is for a reasoner; training on a graph sets its own schedule")
        from kbqa.pipelines.training import train

        report, self.stages = train(self.stages, self.workspace, known, detector)
        return report

    def evaluate(
        self, examples: Examples, min_confidence: float | None = None, reasoner: str | None = None
    ) -> Evaluation:
        from kbqa.evaluation.answers import evaluate
        from kbqa.pipelines.examples import with_answers
        from kbqa.pipelines.reasoner_training import evaluate_reasoner

        known = with_answers(examples, self._workspace)
        task = reasoner or self._reasoner_for(known)
        forced = self.ask_many([example.question for example in known], min_confidence=0, reasoner=reasoner)
        threshold = self.min_confidence if min_confidence is None else min_confidence
        if task:
            return evaluate_reasoner(known, forced, task, threshold)
        return evaluate(known, forced, threshold, self.trained_relations)

    def _reasoner_for(self, examples: Sequence[Example]) -> str | None:
        from kbqa.pipelines.reasoner_training import reasoner_for

        for_reasoner = self.reasoning in self.stages or any(example.question.has_context for example in examples)
        return reasoner_for(self.reasoning, examples) if examples and for_reasoner else None

    def save(self, directory: str | PathLike[str]) -> None:
        """Copies the workspace, with what was trained. Stages of your own are code, and are not saved."""
        self.workspace.save(directory)

    def close(self) -> None:
        if self._workspace is not None:
            self._workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def first_state(question: str | Question, min_confidence: float, shared: Mapping[str, Any] | None = None) -> State:
    """A question's state, which already holds an error if the question cannot be asked."""
    asked = question if isinstance(question, Question) else Question(question)
    if shared:
        context = {} if asked.has_context else shared
        asked = replace(asked, **{**context, "reasoner": asked.reasoner or shared.get("reasoner")})
    state = State(asked, min_confidence)
    if not isinstance(asked.text, str) or not asked.text.strip():
        state.answer = Answer(str(asked.text), asked.id, "error", "The question is empty or is not text.")
    elif len(asked.text) > MAX_QUESTION_CHARACTERS:
        reason = f"The question has {len(asked.text):,} characters; the limit is {MAX_QUESTION_CHARACTERS:,}."
        state.answer = Answer(asked.text[:MAX_QUESTION_CHARACTERS], asked.id, "error", reason)
    return state
