"""The pipeline: an ordered list of stages, and the workspace that they answer from."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import islice
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

from kbqa.answer import Answer
from kbqa.errors import InputError, PipelineError
from kbqa.pipelines.stages import check_stages, graph_stages, run_stages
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
    """Answers questions. It handles one batch at a time, so threads must take turns."""

    def __init__(
        self,
        stages: Iterable[Stage],
        workspace: Workspace | None = None,
        min_confidence: float = DEFAULT_MIN_CONFIDENCE,
    ) -> None:
        self.stages = list(stages)
        check_stages(self.stages)
        self.min_confidence = min_confidence
        self._workspace = workspace or next(filter(None, (getattr(s, "workspace", None) for s in self.stages)), None)

    @classmethod
    def from_graph(
        cls, source: Paths | rdflib.Graph, directory: str | PathLike[str] | None = None, **settings: Any
    ) -> Self:
        """Indexes files, an endpoint's URL or an rdflib graph. The keywords are those of `kbqa index`."""
        from kbqa.pipelines.indexing import index

        return cls(graph_stages(index(source, directory, **settings)))

    @classmethod
    def load(cls, directory: str | PathLike[str]) -> Self:
        from kbqa.workspace import Workspace

        return cls(graph_stages(Workspace.open(directory)))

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

    def ask(self, question: str | Question, min_confidence: float | None = None) -> Answer:
        return self.ask_many([question], min_confidence)[0]

    def ask_many(self, questions: Iterable[str | Question], min_confidence: float | None = None) -> list[Answer]:
        """One answer for each question, in order. A `min_confidence` of 0 always gives the best guess."""
        threshold = self.min_confidence if min_confidence is None else min_confidence
        if not 0 <= threshold <= 1:
            raise InputError(f"the minimum confidence must be from 0 to 1, not {threshold}")
        if isinstance(questions, str):
            raise InputError("ask_many takes a list of questions. For one, use ask")
        answers, remaining = [], iter(questions)
        while batch := list(islice(remaining, _BATCH)):
            for state in run_stages(self.stages, [first_state(question, threshold) for question in batch]):
                text, id_ = state.question.text, state.question.id
                answers.append(state.answer or Answer(text, id_, "declined", "No stage gave an answer."))
        return answers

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

    def train(self, examples: Examples = (), detector: str | None = None) -> TrainingReport:
        """Learns from examples and from the catalog's feedback, in place of any earlier training, and saves that."""
        from kbqa.pipelines.training import train

        report, self.stages = train(self.stages, self.workspace, examples, detector)
        return report

    def evaluate(self, examples: Examples, min_confidence: float | None = None) -> Evaluation:
        from kbqa.evaluation.answers import evaluate
        from kbqa.pipelines.examples import with_answers

        known: Sequence[Example] = with_answers(examples, self._workspace)
        forced = self.ask_many([example.question for example in known], min_confidence=0)
        threshold = self.min_confidence if min_confidence is None else min_confidence
        return evaluate(known, forced, threshold, self.trained_relations)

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


def first_state(question: str | Question, min_confidence: float) -> State:
    """A question's state, which already holds an error if the question cannot be asked."""
    asked = question if isinstance(question, Question) else Question(question)
    state = State(asked, min_confidence)
    if not isinstance(asked.text, str) or not asked.text.strip():
        state.answer = Answer(str(asked.text), asked.id, "error", "The question is empty or is not text.")
    elif len(asked.text) > MAX_QUESTION_CHARACTERS:
        reason = f"The question has {len(asked.text):,} characters; the limit is {MAX_QUESTION_CHARACTERS:,}."
        state.answer = Answer(asked.text[:MAX_QUESTION_CHARACTERS], asked.id, "error", reason)
    return state
