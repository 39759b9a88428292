"""The two kinds of worker. Reading text or a picture takes a hundred times as long as asking the graph, so no worker
does both kinds of question."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, Protocol

from kbqa.errors import InputError, KbqaError
from kbqa.graph.endpoint import EndpointGraph
from kbqa.pipelines.pipeline import Pipeline
from kbqa.pipelines.reasoning import Reasoning
from kbqa.pipelines.server.tasks import Ask, Reply, Task, perform
from kbqa.pipelines.stages import ready_stages
from kbqa.reasoners import TEXT_REASONERS
from kbqa.state import Passage, Question
from kbqa.workspace import Workspace

Loading = Callable[[], AbstractContextManager[None]]  # the time inside it does not count against a question

_TEXT_TRIAL = Question("When was Emma published?", passages=(Passage("Emma", "Emma was published in 1815."),))


class NeedsReaderError(KbqaError):
    """A question that the graph alone does not settle."""


class Role(Protocol):
    def __init__(self, workspace: Workspace, loading: Loading) -> None:
        """Loads what the first client would otherwise wait for."""

    def perform(self, tasks: Sequence[Task]) -> Sequence[Reply | KbqaError]: ...


class _NoReasoning(Reasoning):
    def reasoner(self, name: str) -> Any:
        raise NeedsReaderError


class GraphRole:
    """Runs the whole pipeline, but gives a question up at the point where it would read the documents."""

    def __init__(self, workspace: Workspace, loading: Loading) -> None:
        stages = ready_stages(workspace)
        for stage in stages:
            if hasattr(stage, "reasoning"):
                stage.reasoning = _NoReasoning(workspace)
        self._pipeline = Pipeline(stages, workspace)
        self.perform(_graph_trials(workspace))

    def perform(self, tasks: Sequence[Task]) -> Sequence[Reply | KbqaError]:
        try:
            return perform(self._pipeline, tasks)
        except NeedsReaderError as error:
            return [error] if len(tasks) == 1 else [reply for task in tasks for reply in self.perform([task])]


class ReaderRole:
    """Backbones load on first use, so each reasoner first answers a trial question whose cost is bounded."""

    def __init__(self, workspace: Workspace, loading: Loading) -> None:
        self._pipeline = Pipeline(ready_stages(workspace) if workspace.documents_path else None, workspace)
        self._loading = loading
        self._loaded: set[tuple[str, str | None]] = set()
        if workspace.documents_path:
            self._load_for(_TEXT_TRIAL)
            perform(self._pipeline, _graph_trials(workspace))

    def perform(self, tasks: Sequence[Task]) -> Sequence[Reply | KbqaError]:
        for task in tasks:
            if isinstance(task, Ask) and (task.question.has_context or task.files):
                self._load_for(task.question)
        return perform(self._pipeline, tasks)

    def _load_for(self, question: Question) -> None:
        if question.image is None and question.scene is None:
            for name in TEXT_REASONERS:
                if question.reasoner in (None, name):
                    self._try("text", replace(_TEXT_TRIAL, reasoner=name))
            if question.reasoner is None:
                self._choose("text", _TEXT_TRIAL)
        else:  # a picture is shrunk before it is looked at, so it can be its own trial, and its features are kept
            kind = "scene" if question.image is None else "image"
            for name in self._choose(kind, question):
                self._try(kind, replace(question, reasoner=name))

    def _choose(self, kind: str, question: Question) -> tuple[str, ...]:
        """Choosing a reasoner needs a backbone too."""
        reasoning = self._pipeline.reasoning
        if question.reasoner or (kind, None) in self._loaded:
            [choice] = reasoning.choices([question])
        else:
            with self._loading():
                [choice] = reasoning.choices([question])
            if not isinstance(choice, InputError):
                self._loaded.add((kind, None))
        return () if isinstance(choice, InputError) else choice

    def _try(self, kind: str, trial: Question) -> None:
        if (kind, trial.reasoner) not in self._loaded:
            with self._loading():
                [guess] = self._pipeline.reasoning.guesses([trial])
            # A picture question that got no answer may have stopped short of some backbone.
            if kind == "text" or guess.status == "answered":
                self._loaded.add((kind, trial.reasoner))


def _graph_trials(workspace: Workspace) -> list[Ask]:
    """None for an endpoint: that it is down is no bar to starting."""
    examples = () if isinstance(workspace.graph, EndpointGraph) else workspace.report.examples
    return [Ask(Question(text)) for text in examples[:1]]
