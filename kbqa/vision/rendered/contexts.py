"""What a question is asked about, and the reasons for which it cannot be answered at all."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from kbqa.answer import Answer
from kbqa.errors import InputError
from kbqa.state import Question
from kbqa.vision.rendered.lexicon import VALUES
from kbqa.vision.rendered.perception import Perception, Sight
from kbqa.vision.scene import SceneGraph, scene_kind

Prepared = TypeVar("Prepared")

UNFAMILIAR = (
    "This picture is unlike any that the model was trained on: it sees rendered scenes of cubes, spheres and "
    "cylinders on a grey floor, as in CLEVR. For a photograph, use the reasoner nsm."
)
QUESTIONS_AT_ONCE = 1_024  # whose contexts are held in memory


class DeclinedError(Exception):
    """Its message is the reason. It never leaves a reasoner."""


def context_key(question: Question) -> Hashable:
    """The same for questions that share a context. A scene is preferred to a picture."""
    return question.image if question.scene is None else id(question.scene)


def context_of(question: Question, perception: Callable[[], Perception]) -> SceneGraph | Sight:
    if question.scene is not None:
        if scene_kind(question.scene) != "clevr":
            raise DeclinedError("This reasoner reads scenes in CLEVR's format. For GQA's, use the reasoner nsm.")
        return SceneGraph.of(question.scene)
    if question.image is None:
        raise InputError("this reasoner needs an image or a scene")
    sight = perception().see(question.image)
    if not sight.familiar:
        raise DeclinedError(UNFAMILIAR)
    return sight


def prepare_each(
    questions: Sequence[Question], prepare: Callable[[Question], Prepared]
) -> list[Prepared | InputError | DeclinedError]:
    """Calls `prepare` once for each context. One that fails spoils only its own questions."""
    prepared: dict[Hashable, Prepared | InputError | DeclinedError] = {}
    for question in questions:
        if (key := context_key(question)) not in prepared:
            try:
                prepared[key] = prepare(question)
            except (InputError, DeclinedError) as error:
                prepared[key] = error
    return [prepared[context_key(question)] for question in questions]


def refuse_colours(words: Iterable[str]) -> None:
    """For a question about a grey picture."""
    if any(word == "color" or word in VALUES["color"] for word in words):
        raise DeclinedError("The question depends on colours, but the picture is in shades of grey.")


def refusal(question: Question, reasoner: str, cause: InputError | DeclinedError) -> Answer:
    if isinstance(cause, InputError):
        return Answer(question.text, question.id, "error", str(cause), reasoner=reasoner)
    return Answer(question.text, question.id, "declined", str(cause), "reason", reasoner=reasoner)
