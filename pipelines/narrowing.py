"""A stage that cuts long passages down to the parts with certain labels, before a reader sees them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from kbqa.answer import Answer
from kbqa.datasets.labelled_spans import LabelledText
from kbqa.errors import InputError
from kbqa.state import Passage, State

if TYPE_CHECKING:
    from kbqa.text.zooming import Labeller

MIN_CHARACTERS = 1_000


class Narrowing:
    """Replaces each passage of `min_characters` or more by its spans with the wanted labels, a paragraph each.

    A passage with no such span stays whole, since the labeller may have missed it.
    """

    needs = ("question",)
    gives = ("question",)

    def __init__(self, labeller: Labeller, labels: str | Collection[str], min_characters: int = MIN_CHARACTERS) -> None:
        self.labeller, self.min_characters = labeller, min_characters
        self.labels = frozenset([labels] if isinstance(labels, str) else labels)
        if not self.labels or not self.labels <= set(labeller.labels):
            asked = ", ".join(sorted(self.labels - set(labeller.labels))) or "no label"
            raise InputError(f"cannot narrow to {asked}. The labeller knows {', '.join(labeller.labels)}")

    def __call__(self, states: Sequence[State]) -> Sequence[State]:
        try:
            self._narrow(states)
        except InputError:  # find whose passage it is, and answer the others
            for state in states:
                try:
                    self._narrow([state])
                except InputError as error:
                    state.answer = Answer(state.question.text, state.question.id, "error", str(error))
        return states

    def _narrow(self, states: Sequence[State]) -> None:
        passages = dict.fromkeys(passage for state in states for passage in state.question.passages)
        long = [passage for passage in passages if len(passage.text.strip()) >= max(self.min_characters, 1)]
        texts = [LabelledText.unlabelled(passage.text, passage.title, passage.sentences) for passage in long]
        narrowed = {}
        for passage, spans in zip(long, self.labeller.label_many(texts), strict=True):
            if kept := [passage.text[span.start : span.end] for span in spans if span.label in self.labels]:
                narrowed[passage] = Passage(passage.title, "\n\n".join(kept))
        for state in states:
            state.question = replace(
                state.question, passages=tuple(narrowed.get(p, p) for p in state.question.passages)
            )
