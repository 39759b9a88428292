"""The stage that answers from documents, images and scenes, and picks the reasoner unless it is told."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kbqa.answer import Answer, Trace
from kbqa.errors import InputError, ModelError
from kbqa.reasoners import IMAGE_REASONERS, SHIPPED_WEIGHTS, check_reasoner, reasoner_module
from kbqa.state import Question, State

if TYPE_CHECKING:
    from kbqa.text.collection import Collection
    from kbqa.workspace import Workspace

SURE = 0.7  # from which no other reasoner or source is tried, whatever the caller's threshold
_CLEARLY = 3  # times as sure, for one unsure guess to replace that of the reasoner which suits the question
_PARAGRAPHS_FOR_MODULES = 3
_FEW_PARAGRAPHS = 16
_READ_WHOLE = 20_000  # characters
_SUITS_MODULES = 0.5


class Reasoning:
    """A question with no context of its own is answered from the workspace's documents. Models load on first use."""

    needs: tuple[str, ...] = ()
    gives = ("answer",)

    def __init__(self, workspace: Workspace | None = None, reasoner: str | None = None) -> None:
        self.workspace, self.default = workspace, reasoner
        self._loaded: dict[str, tuple[Path, Any]] = {}

    @cached_property
    def collection(self) -> Collection | None:
        if self.workspace is None or self.workspace.documents_path is None:
            return None
        from kbqa.pipelines.collections import open_collection

        return open_collection(self.workspace)

    def reasoner(self, name: str) -> Any:
        """With the weights that the workspace has trained, or else the shipped ones."""
        folder = (self.workspace and self.workspace.model_path(name)) or SHIPPED_WEIGHTS
        if name not in self._loaded or self._loaded[name][0] != folder:
            module = reasoner_module(name)
            try:
                self._loaded[name] = folder, module.load(folder)
            except (RuntimeError, KeyError) as error:
                raise ModelError(f"The {name} weights in {folder} cannot be loaded ({error}). Train again.") from error
        return self._loaded[name][1]

    def __call__(self, states: Sequence[State]) -> Sequence[State]:
        for state, guess in zip(states, self.guesses([state.question for state in states]), strict=True):
            state.answer = at_threshold(guess, state.min_confidence)
        return states

    def guesses(self, questions: Sequence[Question]) -> list[Answer]:
        """Each question's best guess, however unsure. A second reasoner is tried if the first is unsure."""
        choices = self.choices(questions)
        best = {
            at: Answer(questions[at].text, questions[at].id, "error", str(choice))
            for at, choice in enumerate(choices)
            if isinstance(choice, InputError)
        }
        for turn in range(2):
            asked: dict[str, list[int]] = defaultdict(list)
            for at, choice in enumerate(choices):
                if isinstance(choice, tuple) and turn < len(choice) and not (turn and best[at].confidence >= SURE):
                    asked[choice[turn]].append(at)
            for name, positions in asked.items():
                for at, answer in zip(positions, self._answers(name, [questions[at] for at in positions]), strict=True):
                    if not turn or answer.confidence >= min(SURE, _CLEARLY * best[at].confidence):
                        best[at] = answer
        return [best[at] for at in range(len(questions))]

    def choices(self, questions: Sequence[Question]) -> list[tuple[str, ...] | InputError]:
        """The reasoners to try for each question, the most suitable first."""
        choices: list[tuple[str, ...] | InputError] = []
        for question in questions:
            try:
                choices.append(self._choice(question))
            except InputError as error:
                choices.append(error)
        if undecided := [position for position, choice in enumerate(choices) if choice == ()]:
            suited = self.reasoner("nmn").suits([questions[position].text for position in undecided])
            for position, chance in zip(undecided, suited, strict=True):
                # "How many days of leave…" reads like a count, but the text may simply state it.
                choices[position] = ("nmn", "cogqa") if chance > _SUITS_MODULES else ("cogqa",)
        return choices

    def _choice(self, question: Question) -> tuple[str, ...]:
        name, pictured = question.reasoner or self.default, question.image is not None or question.scene is not None
        if pictured and question.passages:
            raise InputError("a question is about either passages or a picture, not both")
        if name:
            check_reasoner(name)
        if name in IMAGE_REASONERS and not pictured:
            raise InputError(f"the reasoner {name} needs an image or a scene")
        if name and name not in IMAGE_REASONERS and pictured:
            raise InputError(f"the reasoner {name} reads text. For a picture, choose from {', '.join(IMAGE_REASONERS)}")
        if not pictured and not question.passages and self.collection is None:
            raise InputError("there is no text to answer from. Give the question passages, or index documents")
        if name or not pictured:
            return (name,) if name else ()
        from kbqa.pipelines.pictures import is_rendered

        return ("nscl",) if is_rendered(question.image, question.scene) else ("nsm",)

    def _answers(self, name: str, questions: Sequence[Question]) -> list[Answer]:
        if name == "cogqa":
            return self.reasoner(name).answer(questions, self.collection)
        if name in IMAGE_REASONERS:
            return self.reasoner(name).answer(questions)
        supplied = [self.with_passages(question) for question in questions]
        asked = [pair for pair in zip(questions, supplied, strict=True) if pair[1].passages]
        found = self.reasoner(name).answer([question for _, question in asked])
        answers = (
            answer if self._is_whole(question) else _from_a_sample(answer)
            for (question, _), answer in zip(asked, found, strict=True)
        )
        reason = "No passage shares a word with the question."
        return [
            next(answers) if each.passages else Answer(each.text, each.id, "declined", reason, "reason")
            for each in supplied
        ]

    def with_passages(self, question: Question) -> Question:
        """For a reasoner that does not search: the paragraphs that best match the question, or all if they are few."""
        from kbqa.text.collection import collection_of
        from kbqa.text.passages import terms_of

        if question.has_context and self._is_whole(question):
            return question
        collection = collection_of(question.passages) if question.passages else self.collection
        if collection is None:
            return question
        numbers: Sequence[int] = range(len(collection))
        if not self._is_whole(question):
            numbers = collection.search(terms_of(question.text), _PARAGRAPHS_FOR_MODULES)
        return replace(question, passages=tuple(collection.paragraphs[number].to_passage() for number in numbers))

    def _is_whole(self, question: Question) -> bool:
        """Whether all its text is read. A question's own is, if the reasoner was asked for by name."""
        if not question.has_context:
            return len(self.collection or ()) <= _FEW_PARAGRAPHS
        is_short = sum(len(passage.text) for passage in question.passages) <= _READ_WHOLE
        return is_short or bool(question.reasoner or self.default)


def _from_a_sample(answer: Answer) -> Answer:
    """A count, sum or extreme of a few paragraphs need not hold for the rest. A stated number is CogQA's to find."""
    from kbqa.text.nmn.confidence import DOUBTFUL

    needs_all = (answer.program or "").startswith(("count(", "sum(", "find-num("))
    return replace(answer, confidence=min(answer.confidence, DOUBTFUL)) if needs_all else answer


def at_threshold(guess: Answer, min_confidence: float) -> Answer:
    """A guess that is too unsure is declined, with its own `reason` for doubt if any, and stays as its alternative."""
    if guess.status != "answered" or guess.confidence >= min_confidence:
        return replace(guess, reason=None) if guess.status == "answered" and guess.reason else guess
    source = "picture" if guess.reasoner in IMAGE_REASONERS else "text"
    reason = guess.reason or f"Nothing in the {source} supports an answer surely enough."
    trace = Trace(lambda: ([], []), others=[guess])
    return replace(
        guess, status="declined", reason=reason, stage="reason", values=[], table=None, sparql=None, explanation=trace
    )
