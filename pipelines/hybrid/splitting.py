"""Splitting a question by its wording, for what the documents say in prose that no relation was found in.

"Where did the manager of the Berlin office study?" holds "the manager of the Berlin office". One source answers that,
its answer takes the phrase's place, and the other source answers what is left.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from kbqa.answer import Answer, Evidence, Step, Trace
from kbqa.state import Question, State
from kbqa.words import STOP_WORDS, WORD

MAX_BRIDGES = 6  # answers to the inner question
_PHRASES, _PHRASES_FOR_TEXT = 6, 2
_WORDS_AFTER_A_NAME = 2
_SURE = 0.6

Ask = Callable[[Sequence[Question]], list[Answer]]


class Split(NamedTuple):
    position: int
    start: int
    end: int


def split_answers(states: Sequence[State], graph: Ask, text: Ask) -> dict[int, Answer]:
    """By each state's position, where both halves found something."""
    splits = [Split(position, *span) for position, state in enumerate(states) for span in _phrases(state)[:_PHRASES]]
    answers = _chained(states, splits, graph, text)
    rest = [
        Split(at, *span)
        for at, state in enumerate(states)
        if at not in answers
        for span in _phrases(state)[:_PHRASES_FOR_TEXT]
    ]
    return _chained(states, rest, text, graph) | answers


def _phrases(state: State) -> list[tuple[int, int]]:
    """Longest first: from a "the" to a name or a little past it, with something left to ask."""
    words = list(WORD.finditer(state.question.text))
    content = [word[0].lower() not in STOP_WORDS for word in words]
    link_ends = {link.end for link in state.links[:3]}
    names = [at for at, word in enumerate(words) if word.end() in link_ends or (at and word[0][0].isupper())]
    ends = sorted({at + more for at in names for more in range(_WORDS_AFTER_A_NAME + 1) if at + more < len(words)})
    spans = [
        (word.start(), words[end].end())
        for start, word in enumerate(words)
        for end in ends
        if word[0].lower() == "the" and content[end] and any(start + 1 < name <= end for name in names)
        if not all(content[start + 1 : end + 1]) and any(content[:start] + content[end + 1 :])
    ]
    return sorted(spans, key=lambda span: span[0] - span[1])


def _chained(states: Sequence[State], splits: Sequence[Split], first: Ask, second: Ask) -> dict[int, Answer]:
    inner = first([Question(f"What is {states[at].question.text[start:end]}?") for at, start, end in splits])
    best: dict[int, tuple[Split, Answer]] = {}
    for split, answer in zip(splits, inner, strict=True):
        usable = answer.confidence >= _SURE and 0 < len(answer.values) <= MAX_BRIDGES and not answer.table
        if usable and (split.position not in best or answer.confidence > best[split.position][1].confidence + 0.1):
            best[split.position] = split, answer
    asked = [
        Question(states[at].question.text[:start] + value.label + states[at].question.text[end:])
        for (at, start, end), answer in best.values()
        for value in answer.values
    ]
    outer = iter(second(asked))
    found = {
        at: _joined(states[at].question, answer, [next(outer) for _ in answer.values])
        for at, (_, answer) in best.items()
    }
    return {at: answer for at, answer in found.items() if answer}


def _joined(question: Question, inner: Answer, outer: Sequence[Answer]) -> Answer | None:
    sure = [answer for answer in outer if answer.confidence >= _SURE and answer.values]
    # Counts and extremes over several things cannot be put together from one answer for each.
    if not sure or (len(outer) > 1 and any(answer.values[0].term.datatype or answer.table for answer in sure)):
        return None

    def explain() -> tuple[list[Step], Sequence[Evidence]]:
        parts = [inner, *sure]
        return [Step(a.question, a.sparql, a.values, a.complete) for a in parts], [e for a in parts for e in a.evidence]

    return replace(
        sure[0],
        question=question.text,
        id=question.id,
        confidence=inner.confidence * min(answer.confidence for answer in sure),
        complete=None if len(sure) == len(outer) else False,
        values=list(dict.fromkeys(value for answer in sure for value in answer.values)),
        sparql=inner.sparql or sure[0].sparql,
        explanation=Trace(explain),
        reasoner=inner.reasoner or sure[0].reasoner,
        graph=None,
    )
