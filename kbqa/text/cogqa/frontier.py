"""Growing cognitive graphs: each round reads every question's frontier in one batch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np
import torch
from scipy.special import expit
from torch import nn

from kbqa.text.cogqa.extraction import Extraction, Visit
from kbqa.text.cogqa.inquiry import EDGE_FEATURES, NODE_FEATURES, Inquiry, Node
from kbqa.text.passages import terms_of

ALL_WITHIN_REACH = 16  # a collection of this many paragraphs is not searched
MAX_PASSES = 9  # of System 1, for one question
_RETRIEVED, _TITLES, _RETRIEVED_A_HOP = 10, 4, 3
_FIRST_HOPS, _LIKELY_FIRST_HOP = 3, 0.25
# For each round: how many nodes may gain a clue, and how likely a step must be.
_ROUNDS = ((3, 0.08), (2, 0.3), (1, 0.5))
_LAST_RESORTS = 2

Extract = Callable[[Sequence[Visit]], list[Extraction]]
_Step = tuple[Inquiry, Node | None, Node]


def perceptron(inputs: int, hidden: int, outputs: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Dropout(0.1), nn.Linear(hidden, outputs))


class Guide(nn.Module):
    """Says what is worth reading, from words and System 1's findings, at no cost of a reader pass."""

    def __init__(self) -> None:
        super().__init__()
        self.first_hop = perceptron(NODE_FEATURES, 32)
        self.next_hop = perceptron(EDGE_FEATURES + NODE_FEATURES, 48)


@torch.no_grad()
def _logits(network: nn.Module, rows: Sequence[np.ndarray]) -> list[np.ndarray]:
    if not rows:
        return []
    logits = network(torch.from_numpy(np.vstack(rows)).to(next(network.parameters()).device))[:, 0].cpu().numpy()
    return np.split(logits, np.cumsum([len(some) for some in rows])[:-1])


def grow(inquiries: Sequence[Inquiry], guide: Guide, extract: Extract) -> None:
    gather(inquiries)
    read_first_hops(inquiries, guide, extract)
    read_next_hops(inquiries, guide, extract)


def gather(inquiries: Sequence[Inquiry]) -> None:
    """Brings within reach the paragraphs that share words with the question, or whose titles it names."""
    for inquiry in inquiries:
        if len(inquiry.collection) <= ALL_WITHIN_REACH:
            inquiry.add(range(len(inquiry.collection)))
    _retrieve([(each, each.question, terms_of(each.question)) for each in inquiries], _RETRIEVED, _TITLES)


def _retrieve(queries: Sequence[tuple[Inquiry, str, list[str]]], limit: int, titles: int) -> None:
    """Each query is a text that may name titles, and terms to search for."""
    found: dict[Inquiry, list[int]] = {}
    for collection, group in groupby(queries, lambda query: query[0].collection):
        if len(collection) > ALL_WITHIN_REACH:
            some = list(group)
            for (inquiry, _, terms), named in zip(
                some, collection.titles_in([q[1] for q in some], titles), strict=True
            ):
                found.setdefault(inquiry, []).extend(collection.search(terms, limit, named))
    for inquiry, numbers in found.items():
        inquiry.add(numbers)


def read_first_hops(inquiries: Sequence[Inquiry], guide: Guide, extract: Extract) -> None:
    weigh(inquiries, guide)
    steps: list[_Step] = []
    for inquiry in inquiries:
        best = sorted(inquiry.nodes, key=lambda node: -node.prior)[:_FIRST_HOPS]
        steps += [(inquiry, None, node) for node in best if node is best[0] or expit(node.prior) > _LIKELY_FIRST_HOP]
    _read(steps, extract)
    _follow_spans(inquiries, guide)


def read_next_hops(inquiries: Sequence[Inquiry], guide: Guide, extract: Extract) -> None:
    growing = [inquiry for inquiry in inquiries if inquiry.read]
    for round_, (most, least) in enumerate(_ROUNDS):
        choices = [inquiry.hop_features() for inquiry in growing]
        steps: list[_Step] = []
        for inquiry, (pairs, _), logits in zip(
            growing, choices, _logits(guide.next_hop, [c[1] for c in choices]), strict=True
        ):
            likely = [pairs[at] for at in np.argsort(-logits, kind="stable") if expit(logits[at]) > least]
            chosen = _frontier(inquiry, likely)[: min(most, MAX_PASSES - inquiry.passes)]
            steps += chosen + (_last_resorts(inquiry, chosen) if round_ == 0 else [])
        _read(steps, extract)
        growing = list(dict.fromkeys(inquiry for inquiry, _, _ in steps))
        _follow_spans(growing, guide)


def _frontier(inquiry: Inquiry, likely: Sequence[tuple[int, int]]) -> list[_Step]:
    """Each node whose likeliest clue is new to it, whether or not it was read before."""
    sources: dict[Node, Node] = {}
    for source, target in likely:
        sources.setdefault(inquiry.nodes[target], inquiry.nodes[source])
    return [(inquiry, source, target) for target, source in sources.items() if source not in target.reads]


def _last_resorts(inquiry: Inquiry, chosen: Sequence[_Step]) -> list[_Step]:
    """With no answer and nowhere to go, a question may be worded unlike the text that answers it."""
    if chosen or any(inquiry.nodes[number].margin("answers") > 0 for number in inquiry.read):
        return []
    unread = sorted((node for node in inquiry.nodes if not node.reads), key=lambda node: -node.prior)
    return [(inquiry, None, node) for node in unread[:_LAST_RESORTS]]


def _read(steps: Sequence[_Step], extract: Extract) -> None:
    visits = [
        Visit(each.question, node.paragraph, source.clue_for(node) if source else "") for each, source, node in steps
    ]
    for (_, source, node), visit, extraction in zip(steps, visits, extract(visits), strict=True):
        node.reads[source] = visit, extraction


def _follow_spans(inquiries: Sequence[Inquiry], guide: Guide) -> None:
    """No hyperlinks are needed: a span is linked to titles, and searched for with the words still unexplained."""
    queries = []
    for inquiry in inquiries:
        for node in (inquiry.nodes[number] for number in inquiry.read):
            if node not in inquiry.sought and node.relevance > -2:
                inquiry.sought.add(node)
                rest = sorted(inquiry.asked.terms - node.words.terms)
                spans = [node.text(span) for span in (*node.spans("hops")[:3], *node.spans("answers")[:1])]
                queries += [
                    (inquiry, text, rest + terms_of(text)) for text in dict.fromkeys([*spans, node.paragraph.name])
                ]
    _retrieve(queries, _RETRIEVED_A_HOP, 2)
    weigh(inquiries, guide)


def weigh(inquiries: Sequence[Inquiry], guide: Guide) -> None:
    reached = [inquiry for inquiry in inquiries if inquiry.nodes]
    for inquiry, logits in zip(reached, _logits(guide.first_hop, [each.features for each in reached]), strict=True):
        for node, logit in zip(inquiry.nodes, logits.tolist(), strict=True):
            node.prior = logit
