"""The module network as a reasoner."""

from collections.abc import Sequence
from functools import partial

from kbqa.answer import Answer, Trace, Value
from kbqa.state import Question
from kbqa.text.nmn.confidence import ceiling
from kbqa.text.nmn.explaining import explain, program_text
from kbqa.text.nmn.guessing import Guess, guess
from kbqa.text.nmn.model import Model
from kbqa.text.nmn.problems import Problems

NAME = "nmn"
MAX_WORDS = 20_000  # of the passages that one question is answered from
_QUESTIONS_AT_ONCE = 512  # their passages' states are held together


class ModuleNetwork:
    def __init__(self, model: Model) -> None:
        self.model = model

    def suits(self, texts: Sequence[str]) -> list[float]:
        """For each question, the probability that it needs counting, arithmetic or a comparison within a passage."""
        return self.model.suitability.probabilities(texts)

    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        starts = range(0, len(questions), _QUESTIONS_AT_ONCE)
        return [answer for start in starts for answer in self._answer(questions[start : start + _QUESTIONS_AT_ONCE])]

    def _answer(self, questions: Sequence[Question]) -> list[Answer]:
        answers = [Answer(question.text, question.id, reasoner=NAME) for question in questions]
        asked = []
        for answer, problem in zip(answers, map(Problems().of, questions), strict=True):
            if problem is None:
                answer.status, answer.reason = "error", "The module network needs a question and a passage with text."
            elif len(problem.passage) > MAX_WORDS:
                answer.status = "error"
                answer.reason = f"The passages hold more than {MAX_WORDS:,} words. Index them, and ask the collection."
            else:
                asked.append((answer, problem))
        guesses = guess(self.model.network, self.model.encoder, {}, [problem for _, problem in asked])
        for (answer, _), found in zip(asked, guesses, strict=True):
            self._fill(answer, found)
        return answers

    def _fill(self, answer: Answer, found: Guess | None) -> None:
        if found is None:
            answer.status, answer.stage = "declined", "reason"
            answer.reason = "The text does not hold the numbers, dates or names that the question needs."
        else:
            answer.values, answer.confidence = (
                [Value.of_text(found.text)],
                min(self.model.calibration(found), ceiling(found)),
            )
            answer.explanation = Trace(partial(explain, found), program_text(found))
