"""What a worker can be asked to do, and how it does a batch of it."""

from __future__ import annotations

import base64
import io
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from kbqa.answer import Answer, Trace
from kbqa.datasets.qald import answer_document
from kbqa.errors import InputError, KbqaError
from kbqa.pipelines.server.limits import MAX_SHARING_CHARACTERS
from kbqa.state import Passage, Question
from kbqa.text.documents import Document

if TYPE_CHECKING:
    from kbqa.pipelines import Pipeline

Form = Literal["explained", "brief", "qald"]

PNG_URL = "data:image/png;base64,"


class Ask(NamedTuple):
    question: Question
    min_confidence: float | None = None
    form: Form = "explained"
    files: tuple[Document, ...] = ()  # its passages. Markdown is slow to parse, so that is left to the worker
    draw: bool = False

    @property
    def for_reasoner(self) -> bool:
        return bool(self.question.has_context or self.question.reasoner or self.files)

    @property
    def characters(self) -> int:
        texts: list[Passage | Document] = [*self.question.passages, *self.files]
        return sum(len(each.title) + len(each.text) for each in texts)

    @property
    def is_light(self) -> bool:
        return self.question.image is None and self.characters <= MAX_SHARING_CHARACTERS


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
    beyond_graph: bool = False  # whether text or a picture had a part in it


def perform(pipeline: Pipeline, tasks: Sequence[Task]) -> list[Reply | KbqaError]:
    """Do the tasks, with the questions in one batch for each threshold. A failure of a whole batch is raised."""
    answers = _answers(pipeline, {index: task for index, task in enumerate(tasks) if isinstance(task, Ask)})
    replies: list[Reply | KbqaError] = []
    for index, task in enumerate(tasks):
        try:
            if isinstance(task, Find):
                replies.append(_found(pipeline, task))
            elif isinstance(task, Run):
                replies.append(answer_reply(pipeline.run(task.program), task.form))
            else:
                replies.append(_asked_reply(answers[index], task))
        except KbqaError as error:
            replies.append(error)
    return replies


def answer_reply(answer: Answer, form: Form, **more: Any) -> Reply:
    read = answer.status == "answered" and isinstance(answer.explanation, Trace)
    return Reply(json.dumps(_FORMS[form](answer) | more), answer.status, read)


_FORMS: dict[Form, Callable[[Answer], dict[str, Any]]] = {
    "explained": lambda answer: answer.to_json(),
    "brief": lambda answer: answer.to_json(explain=False),
    "qald": answer_document,
}


def _answers(pipeline: Pipeline, asked: dict[int, Ask]) -> dict[int, Answer]:
    answers: dict[int, Answer] = {}
    batches: dict[float | None, dict[int, Question]] = defaultdict(dict)
    for index, task in asked.items():
        question = task.question
        try:
            passages = _sections(task.files) if task.files else question.passages
            batches[task.min_confidence][index] = replace(question, passages=passages)
        except InputError as error:
            answers[index] = Answer(question.text, question.id, "error", str(error))
    for min_confidence, questions in batches.items():
        given = pipeline.ask_many(list(questions.values()), min_confidence=min_confidence)
        answers.update(zip(questions, given, strict=True))
    return answers


@lru_cache(maxsize=4)
def _sections(files: tuple[Document, ...]) -> tuple[Passage, ...]:
    from kbqa.text.markdown import sections_of

    sections = tuple(section for file in files for section in sections_of(file) if section.text.strip())
    if not sections:
        raise InputError("holds no text besides markup", files[0].path)
    return sections


def _asked_reply(answer: Answer, task: Ask) -> Reply:
    drawing = {"drawing": _drawing(answer, task.question) if answer.status == "answered" else None} if task.draw else {}
    reply = answer_reply(answer, task.form, **drawing)
    return reply._replace(beyond_graph=True) if task.for_reasoner else reply


def _drawing(answer: Answer, question: Question) -> str:
    from kbqa.vision.drawing import drawing_of

    content = io.BytesIO()
    drawing_of(answer, question.image).save(content, "PNG")
    return PNG_URL + base64.b64encode(content.getvalue()).decode()


def _found(pipeline: Pipeline, task: Find) -> Reply:
    from kbqa.pipelines.server.descriptions import describe_node

    schema = pipeline.workspace.schema
    return Reply(json.dumps([describe_node(node, schema) for node in pipeline.find(task.name, task.limit)]))
