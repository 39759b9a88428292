"""One question's cognitive graph: the paragraphs within reach, and what was read in them by which clue."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import log

import numpy as np
from scipy.special import expit

from kbqa.text.cogqa.extraction import Extraction, Span, Visit, body, heading
from kbqa.text.cogqa.wording import Words, asks_whether, naming, share, words_of
from kbqa.text.collection import Collection
from kbqa.text.passages import Paragraph

NODE_FEATURES, EDGE_FEATURES = 26, 26
_CLUE_SENTENCES = 2
_WITHIN_WORD = re.compile(r"[a-zA-ZÀ-ɏ]{2}|\d{2}")


def clue_of(paragraph: Paragraph, numbers: Sequence[int]) -> str:
    return heading(paragraph) + " ".join(" ".join(paragraph.sentences[number] for number in numbers).split())


def squashed(logit: float) -> float:
    """Within about -1 and 1, as the other features are."""
    return float(np.tanh(logit / 8))


@dataclass(eq=False)
class Node:
    paragraph: Paragraph
    prior: float = 0.0  # the logit, before it is read, that it supports the answer
    # By the node whose clue came with it, or None for a first hop.
    reads: dict[Node | None, tuple[Visit, Extraction]] = field(default_factory=dict)

    @cached_property
    def body(self) -> str:
        return body(self.paragraph)

    @cached_property
    def words(self) -> Words:
        return words_of(self.body)

    @cached_property
    def sentences(self) -> list[Words]:
        return [words_of(sentence) for sentence in self.paragraph.sentences]

    @property
    def extractions(self) -> list[Extraction]:
        return [extraction for _, extraction in self.reads.values()]

    @property
    def relevance(self) -> float:
        return max(each.relevance for each in self.extractions)

    @property
    def sentence_logits(self) -> np.ndarray:
        return np.max([each.sentences for each in self.extractions], 0)

    def spans(self, kind: str) -> list[Span]:
        """The `answers` or `hops` of every read, best first."""
        return sorted((span for each in self.extractions for span in getattr(each, kind)), key=lambda s: -s.margin)

    def margin(self, kind: str) -> float:
        return next((span.margin for span in self.spans(kind)), -20.0)

    def text(self, span: Span) -> str:
        """In whole words: a token may be part of one."""
        start, end = span.start, span.end
        while start and _WITHIN_WORD.fullmatch(self.body, start - 1, start + 1):
            start -= 1
        while _WITHIN_WORD.fullmatch(self.body, end - 1, end + 1):
            end += 1
        return " ".join(self.body[start:end].split())

    def clue_for(self, target: Node) -> str:
        """The sentence that names the target, or else the likeliest; and another if that, too, looks like support."""
        logits = self.sentence_logits
        order = np.argsort(
            [-logit - 8 * naming(words, target.paragraph) for logit, words in zip(logits, self.sentences, strict=True)]
        )
        return clue_of(self.paragraph, sorted([order[0], *(n for n in order[1:_CLUE_SENTENCES] if logits[n] > 0)]))


class Inquiry:
    def __init__(self, question: str, collection: Collection) -> None:
        self.question, self.collection, self.asked = question, collection, words_of(question)
        self.whether = asks_whether(question)
        self.nodes: list[Node] = []
        self.sought: set[Node] = set()  # those whose hops were looked up in the collection

    @property
    def read(self) -> list[int]:
        return [number for number, node in enumerate(self.nodes) if node.reads]

    @property
    def passes(self) -> int:
        return sum(len(node.reads) for node in self.nodes)

    def add(self, numbers: Iterable[int]) -> None:
        """Brings paragraphs of the collection within reach. Words are weighed by how few of these hold them."""
        known = {node.paragraph for node in self.nodes}
        self.nodes += [
            Node(each) for each in dict.fromkeys(self.collection.paragraphs[n] for n in numbers) if each not in known
        ]
        if not self.nodes:
            return
        self._terms = sorted(self.asked.terms)
        self._holds = np.array([[term in node.words.terms for term in self._terms] for node in self.nodes], float)
        weights = np.log1p((len(self.nodes) + 1) / (self._holds.sum(0) + 1))
        self._weights = weights / max(weights.sum(), 1e-9)
        self._is_name = np.array([term in self.asked.names for term in self._terms], float)
        self._name_counts = Counter(name for node in self.nodes for name in node.words.names)
        self.named = np.array([naming(self.asked, node.paragraph) for node in self.nodes])
        self.links = np.array([[self._link(source, target) for target in self.nodes] for source in self.nodes])
        self._coverage = self._holds @ self._weights
        held = np.maximum(self._holds[:, None], self._holds[None])
        self._joint = held @ self._weights
        self._joint_names = held @ self._is_name / max(self._is_name.sum(), 1)
        self.features = np.array([self._node_features(number) for number in range(len(self.nodes))], np.float32)

    def coverage(self, terms: frozenset[str]) -> float:
        return float(self._weights @ [term in terms for term in self._terms])

    @staticmethod
    def _link(source: Node, target: Node) -> float:
        same = source.paragraph.name == target.paragraph.name
        return 0.0 if same else naming(source.words, target.paragraph)

    def _node_features(self, number: int) -> list[float]:
        node, asked, coverage, named = self.nodes[number], self.asked, self._coverage, self.named
        name, title = words_of(node.paragraph.name), words_of(node.paragraph.title)
        by_sentence = [self.coverage(each.terms) for each in node.sentences]
        rivals = (words_of(self.nodes[other].paragraph.name) for other in np.flatnonzero(named == 1))
        return [
            coverage[number],
            coverage[number] - coverage.max(),
            1 / (1 + (coverage > coverage[number]).sum()),
            self._holds[number] * (self._holds.sum(0) == 1) @ self._weights,
            share(asked.names, node.words.terms),
            len(asked.pairs & node.words.pairs) / max(len(asked.pairs), 1),
            max(by_sentence),
            by_sentence[0],
            named[number],
            named[number] * min(len(name.terms), 4) / 4,
            share(title.terms, asked.terms),
            self.coverage(title.terms),
            share(title.terms - name.terms, asked.terms),
            any(rival.terms > name.terms for rival in rivals),
            (self.links[:, number] * coverage).max(),
            (self.links[number] * coverage).max(),
            (self.links[:, number] * named).max(),
            (self.links[number] * named).max(),
            self.links[:, number].mean(),
            self._joint[number].max() - self._joint.max(),
            self._joint.max() - coverage.max(),
            log(len(node.body)) / 3 - 2,
            min((named == 1).sum(), 3) / 3,
            self.whether,
            asked.has("or"),
            min(len(asked.terms), 20) / 10 - 1,
        ]

    def edge_features(self, source: int, targets: Sequence[int]) -> np.ndarray:
        """Of the steps from a node that was read to each target."""
        start = self.nodes[source]
        relevance, weights = start.relevance, expit(start.sentence_logits)
        margins = [squashed(start.margin(kind)) for kind in ("answers", "hops")]
        pointers = [
            [(words_of(start.text(span)), float(expit(span.margin / 3))) for span in start.spans(kind)]
            for kind in ("answers", "hops")
        ]
        likely = frozenset().union(
            *(each.names for each, weight in zip(start.sentences, weights, strict=True) if weight > 0.3)
        )
        rows = []
        for target in targets:
            end, title = self.nodes[target], words_of(self.nodes[target].paragraph.name)
            bridges = [1 / self._name_counts[name] for name in likely & end.words.names - self.asked.terms]
            missing = 1 - self._coverage[source]
            row = [
                squashed(start.prior),
                squashed(end.prior),
                squashed(relevance),
                *margins,
                bool(end.reads),
                squashed(end.relevance) if end.reads else 0,
                self.links[source, target],
                self.links[target, source],
                self.links[source, target]
                and max(w * naming(s, end.paragraph) for w, s in zip(weights, start.sentences, strict=True)),
                self._joint[source, target],
                self._joint[source, target] - self._joint[source].max(),
                self._joint[source, target] - self._joint.max(),
                (self._joint[source, target] - self._coverage[source]) / (missing + 0.1),
                self._joint[source, target] - self._coverage[target],
                self._joint_names[source, target],
                min(sum(bridges), 3) / 3,
                self.named[source],
                self.named[source] * self.named[target],
                share(title.terms, words_of(start.paragraph.name).terms),
                missing,
                source == target,
            ]
            for spans in pointers:
                row.append(
                    max((w * share(s.terms, title.terms) * share(title.terms, s.terms) for s, w in spans), default=0)
                )
                row.append(max((w for s, w in spans if end.words.holds(s) and not self.asked.holds(s)), default=0))
            rows.append(row)
        return np.array(rows, np.float32)

    def hop_features(self) -> tuple[list[tuple[int, int]], np.ndarray]:
        """Every step from a node that was read to another, with what the frontier ranks it by."""
        everyone = range(len(self.nodes))
        pairs = [(source, target) for source in self.read for target in everyone]
        rows = [np.hstack([self.edge_features(source, everyone), self.features]) for source in self.read]
        kept = [source != target for source, target in pairs]
        return [pair for pair, keep in zip(pairs, kept, strict=True) if keep], np.vstack(rows)[kept]
