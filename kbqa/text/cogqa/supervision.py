"""What System 1 should extract from each paragraph of an example."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from random import Random
from typing import NamedTuple

from kbqa.errors import InputError
from kbqa.evaluation.hotpotqa import accepted_answers
from kbqa.state import Example
from kbqa.text.cogqa.extraction import Visit, body, heading
from kbqa.text.cogqa.inquiry import clue_of
from kbqa.text.cogqa.wording import find_name, naming, words_of
from kbqa.text.collection import Collection
from kbqa.text.passages import Paragraph, terms_of

_NEAREST = 10  # paragraphs among which an answer's source and the negatives are sought


@dataclass
class Case:
    """An example with its supporting paragraphs and their sentences, which are guessed if it does not give them."""

    example: Example
    collection: Collection
    support: dict[Paragraph, list[int]]
    sentences_known: bool

    @property
    def question(self) -> str:
        return self.example.question.text


class Lesson(NamedTuple):
    visit: Visit
    answers: list[tuple[int, int]]  # characters of the body; with none, the null threshold should win
    hops: list[tuple[int, int]]
    sentences: list[int] | None  # None where they are not known
    relevant: bool


def case_of(example: Example, collection: Collection) -> Case:
    question, answers, notes = example.question.text, accepted_answers(example), example.notes
    try:
        facts = {(str(title), int(number)) for title, number in notes.get("supporting_facts", ())}
        titles = {title for title, _ in facts} or set(map(str, notes.get("supporting_titles", ())))
    except (TypeError, ValueError):
        raise InputError(f"“{question}”: `supporting_facts` must be pairs of a title and a sentence's number") from None
    near = nearest(question, collection, sorted(titles))
    if facts:
        numbered = {p: [n for n in range(len(p.sentences)) if (p.title, p.first + n) in facts] for p in near}
        return Case(example, collection, {p: numbers for p, numbers in numbered.items() if numbers}, True)
    chain = [p for p in near if p.title in titles][:2] if titles else _guessed_chain(question, answers, near)
    support = {p: _guessed_sentences(question, answers, p, [other for other in chain if other != p]) for p in chain}
    return Case(example, collection, support, False)


def nearest(question: str, collection: Collection, titles: Sequence[str] = ()) -> list[Paragraph]:
    """Those that share most with the question first."""
    asked = words_of(question).terms
    numbers: Sequence[int] = range(len(collection))
    if len(collection) > 2 * _NEAREST:
        numbers = [n for text in (question, *titles) for n in collection.search(terms_of(text), _NEAREST)]
    paragraphs = dict.fromkeys(collection.paragraphs[number] for number in numbers)
    return sorted(paragraphs, key=lambda each: -len(asked & words_of(body(each)).terms))


def _guessed_chain(question: str, answers: Sequence[str], near: Sequence[Paragraph]) -> list[Paragraph]:
    asked = words_of(question)
    if set(answers) & {"yes", "no"}:
        return [each for each in near if naming(asked, each) == 1][:2] or list(near[:1])
    source = next((each for each in near if _occurrences(answers, body(each))), None)
    if source is None:
        return []
    missing = asked.names - words_of(body(source)).terms
    linked = (
        each for each in near if max(naming(words_of(each.text), source), naming(words_of(source.text), each)) == 1
    )
    return [source, *[each for each in linked if missing & words_of(body(each)).terms][:1]]


def _guessed_sentences(
    question: str, answers: Sequence[str], paragraph: Paragraph, others: Sequence[Paragraph]
) -> list[int]:
    asked = words_of(question).terms

    def worth(number: int) -> float:
        sentence = paragraph.sentences[number]
        leads_on = any(find_name(other, sentence) for other in others)
        return len(asked & words_of(sentence).terms) + 4 * bool(_occurrences(answers, sentence)) + 3 * leads_on

    return [max(range(len(paragraph.sentences)), key=worth)]


def _occurrences(answers: Sequence[str], text: str) -> list[tuple[int, int]]:
    spans = (answer.strip(" .") for answer in answers if answer not in ("yes", "no"))
    patterns = [rf"(?<![a-z0-9]){re.escape(span)}(?![a-z0-9])" for span in spans if span]
    return [found.span() for pattern in patterns for found in re.finditer(pattern, text, re.IGNORECASE)]


def lessons_of(case: Case, random: Random) -> Iterator[Lesson]:
    """Each supporting paragraph, with its partner's clue or without; and a near miss or two."""
    chain = list(case.support)
    others = [each for each in nearest(case.question, case.collection) if each not in case.support][:3]
    for paragraph in chain:
        partners = [other for other in chain if other != paragraph]
        if partners:
            yield _supporting(case, paragraph, partners, clue_of(partners[0], case.support[partners[0]]))
        if not partners or random.random() < 0.6:
            misled = others and random.random() < 0.15
            yield _supporting(case, paragraph, partners, clue_of(random.choice(others), [0]) if misled else "")
    for number, paragraph in enumerate(random.sample(others, min(len(others), 1 + (len(chain) > 1)))):
        source = random.choice(chain) if chain and (number or random.random() < 0.2) else None
        clue = clue_of(source, case.support[source]) if source else ""
        yield Lesson(Visit(case.question, paragraph, clue), [], [], [], False)


def _supporting(case: Case, paragraph: Paragraph, partners: Sequence[Paragraph], clue: str) -> Lesson:
    text, numbers = body(paragraph), case.support[paragraph]
    ends = list(accumulate(map(len, [heading(paragraph), *paragraph.sentences])))

    def supported(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
        return [span for span in spans if any(ends[n] <= span[0] < ends[n + 1] for n in numbers)] or spans

    answers = supported(_occurrences(accepted_answers(case.example), text))
    hops = supported([span for other in partners for span in find_name(other, text) if span[0] >= ends[0]])
    return Lesson(Visit(case.question, paragraph, clue), answers, hops, numbers if case.sentences_known else None, True)
