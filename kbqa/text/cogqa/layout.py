"""A finished cognitive graph as the arrays that System 2 takes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit

from kbqa.evaluation.hotpotqa import answer_match, normalised
from kbqa.text.cogqa.comparing import AGREEMENT_FEATURES, CHOICE_FEATURES, compare
from kbqa.text.cogqa.extraction import Span, Visit
from kbqa.text.cogqa.inquiry import EDGE_FEATURES, NODE_FEATURES, Inquiry, Node, squashed
from kbqa.text.cogqa.wording import find_name, naming, share, words_of

READ_FEATURES = NODE_FEATURES + 7
LINK_FEATURES = EDGE_FEATURES + 4
SENTENCE_FEATURES, ANSWER_FEATURES = 14, 24
KINDS = ("span", "choice", "yes", "no")
_SPANS_OF_A_NODE = 5
_ASKS_FOR_NUMBER = re.compile(
    r"\b(how (many|much|long|old|far|tall)|when|what (year|date)|which year|population)\b", re.I
)


class Candidate(NamedTuple):
    """An answer node."""

    text: str
    kind: Literal["span", "choice", "yes", "no"]
    host: int  # the node that it was found in or stands for
    span: Span | None = None
    visit: Visit | None = None  # the read that was surest of the span


class Arrays(NamedTuple):
    """Of one graph, or padded for a batch."""

    nodes: np.ndarray
    links: np.ndarray  # from, to, features
    choices: np.ndarray
    agreements: np.ndarray
    sentences: np.ndarray
    sentence_hosts: np.ndarray
    sentence_links: np.ndarray  # sentence, node, (names it, shares a name with it)
    answers: np.ndarray
    answer_hosts: np.ndarray
    answer_kinds: np.ndarray
    answer_places: np.ndarray  # sentence, answer: whether the one holds the other


class Layout:
    def __init__(self, inquiry: Inquiry) -> None:
        self.inquiry, numbers = inquiry, inquiry.read
        self.nodes = nodes = [inquiry.nodes[number] for number in numbers]
        self.named = inquiry.named[numbers]
        self.sentences = [(host, number) for host, node in enumerate(nodes) for number in range(len(node.sentences))]
        self.candidates = [*self._spans(), *self._choices()]
        if inquiry.whether or not self.candidates:
            self.candidates += [Candidate("yes", "yes", 0), Candidate("no", "no", 0)]
        texts = [candidate.text for candidate in self.candidates]
        self.overlaps = np.array([[answer_match(one, other).f1 for other in texts] for one in texts])
        edges = np.stack([inquiry.edge_features(number, numbers) for number in numbers])
        self.arrays = Arrays(
            np.hstack([inquiry.features[numbers], [self._read_features(node) for node in nodes]]),
            np.concatenate([edges, [[self._clue_features(start, end) for end in nodes] for start in nodes]], 2),
            *self._comparisons(),
            np.array([row for node in nodes for row in self._sentence_features(node)]),
            np.array([host for host, _ in self.sentences]),
            np.array([[self._sentence_link(*sentence, node) for node in nodes] for sentence in self.sentences]),
            np.array([self._answer_features(number) for number in range(len(texts))]),
            np.array([candidate.host for candidate in self.candidates]),
            np.array([KINDS.index(candidate.kind) for candidate in self.candidates]),
            np.array(
                [[self._holds(*sentence, each) for each in self.candidates] for sentence in self.sentences], float
            ),
        )

    def _spans(self) -> Iterator[Candidate]:
        for host, node in enumerate(self.nodes):
            found = [(span, visit) for visit, extraction in node.reads.values() for span in extraction.answers]
            distinct: dict[str, Candidate] = {}
            for span, visit in sorted(found, key=lambda pair: -pair[0].margin):
                if key := normalised(text := node.text(span).strip(" ,;:")):
                    distinct.setdefault(key, Candidate(text, "span", host, span, visit))
            yield from list(distinct.values())[:_SPANS_OF_A_NODE]

    def _choices(self) -> Iterator[Candidate]:
        question = self.inquiry.question
        if self.inquiry.asked.has("or", "between", "out of"):
            for host, node in enumerate(self.nodes):
                for start, end in find_name(node.paragraph, question)[:1]:
                    yield Candidate(
                        node.paragraph.name if self.named[host] == 1 else question[start:end], "choice", host
                    )

    def _comparisons(self) -> tuple[np.ndarray, np.ndarray]:
        size = len(self.nodes)
        choices, agreements = np.zeros((size, size, CHOICE_FEATURES)), np.zeros((size, size, AGREEMENT_FEATURES))
        if any(candidate.kind != "span" for candidate in self.candidates):
            for first, second in zip(*np.triu_indices(size), strict=True):
                choice, agreement = compare(self.inquiry, self.nodes[first], self.nodes[second])
                choices[first, second], choices[second, first] = choice, np.negative(choice)
                agreements[first, second] = agreements[second, first] = agreement
        return choices, agreements

    @staticmethod
    def _read_features(node: Node) -> list[float]:
        return [
            squashed(node.prior),
            squashed(node.relevance),
            squashed(min(each.relevance for each in node.extractions)),
            squashed(node.margin("answers")),
            squashed(node.margin("hops")),
            squashed(node.sentence_logits.max()),
            None in node.reads,
        ]

    @staticmethod
    def _clue_features(start: Node, end: Node) -> list[float]:
        if start not in end.reads:
            return [0, 0, 0, 0]
        _, found = end.reads[start]
        margin = found.answers[0].margin if found.answers else -20
        return [1, squashed(found.relevance), squashed(margin), squashed(found.sentences.max())]

    def _sentence_features(self, node: Node) -> Iterator[list[float]]:
        inquiry, best = self.inquiry, node.sentence_logits
        mean = np.mean([each.sentences for each in node.extractions], 0)
        coverage = [inquiry.coverage(words.terms) for words in node.sentences]
        title = words_of(node.paragraph.title).terms
        for number, words in enumerate(node.sentences):
            rest = title.union(*(each.terms for other, each in enumerate(node.sentences[:40]) if other != number))
            yield [
                best[number] / 4,
                mean[number] / 4,
                (best[number] - best.max()) / 4,
                best[number] == best.max(),
                number == 0,
                1 / (1 + number),
                1 / len(best),
                coverage[number],
                coverage[number] - max(coverage),
                2 * inquiry.coverage(words.terms - rest),
                len(inquiry.asked.pairs & words.pairs) / max(len(inquiry.asked.pairs), 1),
                share(title, words.terms),
                max((expit(span.margin / 2) for span in node.spans("hops") if span.sentence == number), default=0),
                min(len(words.terms), 30) / 15,
            ]

    def _sentence_link(self, host: int, number: int, other: Node) -> tuple[float, float]:
        if other is self.nodes[host]:
            return 0, 0
        words = self.nodes[host].sentences[number]
        return naming(words, other.paragraph), min(
            len(words.names & other.words.names - self.inquiry.asked.terms), 4
        ) / 4

    def _holds(self, host: int, number: int, candidate: Candidate) -> bool:
        return bool(candidate.span and (candidate.host, candidate.span.sentence) == (host, number))

    def _answer_features(self, number: int) -> list[float]:
        inquiry, candidate = self.inquiry, self.candidates[number]
        asked, words, node = inquiry.asked, words_of(candidate.text), self.nodes[candidate.host]
        choosing = any(each.kind == "choice" for each in self.candidates)
        kinds = [candidate.kind == "span", candidate.kind == "choice", candidate.kind in ("yes", "no")]
        question = [inquiry.whether, asked.has("or"), choosing, inquiry.whether and asked.has("or")]
        margins = np.array([each.span.margin if each.span else -20 for each in self.candidates])
        echoes = self.overlaps[number] * expit(margins / 2)
        elsewhere = np.array([each.host != candidate.host for each in self.candidates])
        row = [*kinds, *question, echoes.max(), (echoes * elsewhere).max()]
        if not (span := candidate.span):
            return row + [0.0] * (ANSWER_FEATURES - len(row))
        by_source = {
            source: max((other.margin for other in found.answers if other[:2] == span[:2]), default=span.margin - 6)
            for source, (_, found) in node.reads.items()
        }
        trust = (
            expit([node.reads[source][1].relevance + (source.relevance if source else 0) for source in by_source])
            + 1e-6
        )
        others = [each for each in self.nodes if each is not node]
        has_digit, wants_digit = any(map(str.isdigit, candidate.text)), bool(_ASKS_FOR_NUMBER.search(inquiry.question))
        return [
            *row,
            span.margin / 8,
            (span.margin - margins.max()) / 4,
            (span.margin - node.margin("answers")) / 4,
            (np.average(list(by_source.values()), weights=trust) - span.margin) / 4,
            bool(candidate.visit and candidate.visit.clue),
            share(words.terms, asked.terms),
            share(words.terms, words_of(node.paragraph.name).terms),
            max((naming(words, other.paragraph) * expit(other.relevance) for other in others), default=0),
            max((other.words.holds(words) * expit(other.relevance) for other in others), default=0),
            max(
                (expit(hop.margin / 2) for hop in node.spans("hops") if hop.start < span.end and span.start < hop.end),
                default=0,
            ),
            min(len(candidate.text.split()), 12) / 6,
            squashed(node.sentence_logits[max(span.sentence, 0)]),
            span.sentence < 0,
            wants_digit and has_digit,
            wants_digit != has_digit,
        ]
