"""Answering questions about scenes and photographs."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from kbqa.answer import Answer, Trace, Value
from kbqa.errors import InputError
from kbqa.state import Question
from kbqa.vision.nsm.batch import Problem
from kbqa.vision.nsm.confidence import MOST_IN_DOUBT, confidence
from kbqa.vision.nsm.doubts import doubt, refusal
from kbqa.vision.nsm.graphs import Graph
from kbqa.vision.nsm.guessing import Guess, guess
from kbqa.vision.nsm.model import Model
from kbqa.vision.nsm.steps import explain
from kbqa.vision.photographs import NOTHING_KNOWN, perceive
from kbqa.vision.photographs.perception import load_perception
from kbqa.vision.scene import SceneGraph

NAME = "nsm"
MAX_WORDS = 60
_CLOSE = 0.3  # the share of the best answer's probability from which another is an alternative


class StateMachine:
    def __init__(self, model: Model, folder: Path) -> None:
        self.model, self.folder = model, folder

    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        answers: dict[int, Answer] = {}
        problems: dict[int, Problem] = {}
        graphs: dict[object, Graph] = {}
        for number, question in enumerate(questions):
            try:
                key = question.image if question.scene is None else id(question.scene)
                graph = graphs[key] = graphs.get(key) or self._graph(question)
            except InputError as error:
                answers[number] = Answer(question.text, question.id, "error", str(error), reasoner=NAME)
                continue
            problem = Problem.of(question.text, graph, self.model.vocabulary)
            if not len(graph.nodes):
                answers[number] = _declined(question, NOTHING_KNOWN if graph.perceived else "The scene has no objects.")
            elif len(problem.words) > MAX_WORDS:
                answers[number] = _declined(question, f"The question has more than {MAX_WORDS} words.")
            else:
                problems[number] = problem
        for number, made in zip(problems, guess(self.model, list(problems.values())), strict=True):
            answers[number] = self._answer(questions[number], made)
        return [answers[number] for number in range(len(questions))]

    def doubt(self, made: Guess) -> str | None:
        visible = load_perception(self.folder).repertoire if made.problem.graph.perceived else None
        return doubt(made, self.model.vocabulary, visible)

    def _graph(self, question: Question) -> Graph:
        if question.scene is not None:
            return Graph(SceneGraph.of(question.scene))
        if question.image is None:
            raise InputError("the reasoner nsm needs an image or a scene")
        return Graph(perceive(question.image, self.folder), perceived=True)

    def _answer(self, question: Question, made: Guess) -> Answer:
        if reason := refusal(made, self.model.vocabulary):
            return _declined(question, reason)
        reason, sure = self.doubt(made), confidence(self.model, made)
        sure = sure * MOST_IN_DOUBT if reason else sure
        best, values = made.all_answers(), [Value.of_text(text) for text, _ in made.all_answers()]
        others = [
            Answer(
                question.text,
                question.id,
                confidence=min(p, sure, 1 - sure),
                values=[Value.of_text(text)],
                reasoner=NAME,
            )
            for text, p in made.ranking[1:4]
            if (text, p) not in best and p >= _CLOSE * best[0][1]
        ]
        trace = Trace(partial(explain, made, values), others=others)
        return Answer(
            question.text, question.id, reason=reason, confidence=sure, values=values, explanation=trace, reasoner=NAME
        )


def _declined(question: Question, reason: str) -> Answer:
    return Answer(question.text, question.id, "declined", reason, "reason", reasoner=NAME)
