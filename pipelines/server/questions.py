"""From what a client sends to a task, within the server's limits. No path in it is ever read."""

from collections.abc import Mapping, Sequence
from typing import Any

from kbqa.answer import Answer
from kbqa.datasets.examples import question_or_error
from kbqa.errors import InputError
from kbqa.pipelines.pipeline import first_state
from kbqa.pipelines.server import limits
from kbqa.pipelines.server.tasks import Ask, Form
from kbqa.reasoners import check_reasoner
from kbqa.text.documents import uploaded_document
from kbqa.textfiles import encodable


def task_or_error(
    line: Any,
    min_confidence: float | None,
    form: Form,
    shared: Mapping[str, Any] | None = None,
    files: Sequence[tuple[str, bytes]] = (),
    draw: bool = False,
) -> Ask | Answer:
    """`shared` is the context of questions that have none, and `files` holds the names and contents of documents."""
    question = question_or_error(line)
    if isinstance(question, Answer):
        return question
    if shared:
        question = first_state(question, 0, shared).question
    try:
        task = Ask(question, min_confidence, form, tuple(uploaded_document(*file) for file in files), draw)
        _check(task)
    except InputError as error:
        return Answer(question.text, question.id, "error", encodable(str(error)))
    return task


def _check(task: Ask) -> None:
    question = task.question
    if question.reasoner:
        check_reasoner(question.reasoner)
    pictured = question.image is not None or question.scene is not None
    if pictured and task.characters:
        raise InputError("a question is about either text or a picture, not both")
    if task.draw and not pictured:
        raise InputError("only an answer about an image or a scene can be drawn")
    if task.characters > limits.MAX_TEXT_CHARACTERS or len(question.passages) > limits.MAX_PASSAGES:
        raise InputError(
            f"a question may bring {limits.MAX_TEXT_CHARACTERS:,} characters in {limits.MAX_PASSAGES:,} passages. "
            "Index more than that with `kbqa index`"
        )
    if isinstance(question.image, bytes) and len(question.image) > limits.MAX_IMAGE_BYTES:
        raise InputError(f"the image is larger than {limits.MAX_IMAGE_BYTES >> 20} MiB; save a smaller copy")
    if question.scene is not None and _is_too_deep(question.scene):
        raise InputError(f"the scene is nested more than {limits.MAX_SCENE_DEPTH} deep")


def _is_too_deep(scene: Mapping[str, Any]) -> bool:
    """To be sent to a worker."""
    level: list[Any] = [scene]
    for _ in range(limits.MAX_SCENE_DEPTH):
        inner = (part for each in level for part in (each.values() if isinstance(each, Mapping) else each))
        level = [part for part in inner if isinstance(part, dict | list)]
    return bool(level)
