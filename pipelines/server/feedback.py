"""Storing verdicts, which `kbqa train` takes as examples of questions on the graph."""

from collections import OrderedDict

from kbqa.errors import InputError, ProgramError
from kbqa.pipelines.examples import checked_program
from kbqa.pipelines.server import bodies
from kbqa.pipelines.server.tasks import Reply
from kbqa.workspace import Workspace

REMEMBERED_QUESTIONS = 10_000

_ONLY_THE_GRAPH = "feedback trains the graph's models, so none is kept on an answer from text or a picture"


class Verdicts:
    """A verdict need not say where its answer came from, so this remembers the questions that the graph did not get."""

    def __init__(self) -> None:
        self._beyond_graph: OrderedDict[int, None] = OrderedDict()

    def note(self, question: str, reply: Reply) -> None:
        key = _key(question)
        self._beyond_graph.pop(key, None)
        if reply.beyond_graph:
            self._beyond_graph[key] = None
            if len(self._beyond_graph) > REMEMBERED_QUESTIONS:
                self._beyond_graph.popitem(last=False)

    def store(self, verdict: bodies.Feedback, workspace: Workspace) -> None:
        if not (verdict.program or "answers" in verdict.model_fields_set):
            raise InputError("say what was right or wrong: give `answers` or `program`")
        if verdict.has_context or (not verdict.program and _key(verdict.question) in self._beyond_graph):
            raise InputError(_ONLY_THE_GRAPH)
        if verdict.program:
            try:
                checked_program(verdict.program, workspace)
            except ProgramError as error:
                raise InputError(f"`program` is not one of this graph ({error}); {_ONLY_THE_GRAPH}") from None
        workspace.catalog.add_feedback(
            verdict.question, verdict.answers, verdict.right, verdict.sparql, verdict.program
        )


def _key(question: str) -> int:
    return hash(question.strip())
