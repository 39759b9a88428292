"""What a worker can be asked to do, and how it does a batch of it."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from kbqa.answer import Answer
from kbqa.datasets.qald import answer_document
from kbqa.errors import KbqaError
from kbqa.state import Question

if TYPE_CHECKING:
    from kbqa.pipelines import Pipeline

Form = Literal["explained", "brief", "qald"]


class Ask(NamedTuple):
    question: Question
    min_confidence: float | None = None
    form: Form = "explained"


class Run(NamedTuple):
    program: str
    form: Form = "explained"


class Find(NamedTuple):
    name: str
    limit: int


Task = Ask | Run | Find


class Reply(NamedTuple):
    """Workers write the JSON, which keeps that work out of the one process that talks to every client."""

    json: str
    status: str | None = None  # of the answer, if it is one


def perform(pipeline: Pipeline, tasks: Sequence[Task]) -> list[Reply | KbqaError]:
    """Do the tasks, with the questions in one batch for each threshold. A failure of a whole batch is raised."""
    batches: dict[float | None, dict[int, Question]] = defaultdict(dict)
    for index, task in enumerate(tasks):
        if isinstance(task, Ask):
            batches[task.min_confidence][index] = task.question
    answers: dict[int, Answer] = {}
    for min_confidence, questions in batches.items():
        given = pipeline.ask_many(list(questions.values()), min_confidence=min_confidence)
        answers.update(zip(questions, given, strict=True))
    replies: list[Reply | KbqaError] = []
    for index, task in enumerate(tasks):
        try:
            if isinstance(task, Find):
                replies.append(_found(pipeline, task))
            else:
                answer = answers[index] if isinstance(task, Ask) else pipeline.run(task.program)
                replies.append(answer_reply(answer, task.form))
        except KbqaError as error:
            replies.append(error)
    return replies


def answer_reply(answer: Answer, form: Form) -> Reply:
    return Reply(json.dumps(_FORMS[form](answer)), answer.status)


_FORMS: dict[Form, Callable[[Answer], Any]] = {
    "explained": lambda answer: answer.to_json(),
    "brief": lambda answer: answer.to_json(explain=False),
    "qald": answer_document,
}


def _found(pipeline: Pipeline, task: Find) -> Reply:
    from kbqa.pipelines.server.descriptions import describe_node

    schema = pipeline.workspace.schema
    return Reply(json.dumps([describe_node(node, schema) for node in pipeline.find(task.name, task.limit)]))
