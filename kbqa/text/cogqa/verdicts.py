"""From System 2's beliefs to one answer, and what its confidence is judged by."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from kbqa.evaluation.hotpotqa import answer_match
from kbqa.text.cogqa.extraction import Visit, best_spans, cached_states, windows_of
from kbqa.text.cogqa.inquiry import squashed
from kbqa.text.cogqa.layout import Candidate, Layout
from kbqa.text.cogqa.network import GraphNetwork
from kbqa.text.cogqa.wording import naming, share, words_of
from kbqa.text.reader import Reader

SIGNS = 25
_LIKELY_SUPPORT = 0.42  # F1 is best a little below even odds


@dataclass
class Verdict:
    layout: Layout
    chances: np.ndarray  # of each candidate
    best: int
    chain: list[int]  # nodes, in the order in which one leads to the other
    chain_chance: float
    support: list[tuple[int, int]]  # node and sentence

    @property
    def candidate(self) -> Candidate:
        return self.layout.candidates[self.best]


@torch.no_grad()
def decide(network: GraphNetwork, layouts: Sequence[Layout]) -> list[Verdict]:
    if not layouts:
        return []
    beliefs = network([layout.arrays for layout in layouts])
    chains, answers, sentences = (
        beliefs.chains.exp().cpu(),
        beliefs.answers.exp().cpu(),
        beliefs.sentences.sigmoid().cpu(),
    )
    return [_verdict(*parts) for parts in zip(layouts, chains.numpy(), answers.numpy(), sentences.numpy(), strict=True)]


def _verdict(layout: Layout, chains: np.ndarray, answers: np.ndarray, sentences: np.ndarray) -> Verdict:
    chances = answers[: len(layout.candidates)]
    # Overlapping spans pool their chances.
    best = int(np.argmax(layout.overlaps @ chances + 0.2 * chances))
    candidate = layout.candidates[best]
    if candidate.kind in ("span", "choice"):
        holds = np.arange(len(chains)) == candidate.host
        chains = chains * (holds[:, None] | holds[None])
    if (bridge := _bridge(layout, candidate)) is not None and chains.max() == chains[candidate.host, candidate.host]:
        pair = min(bridge, candidate.host), max(bridge, candidate.host)
        chains[pair] += chains[candidate.host, candidate.host]
        chains[candidate.host, candidate.host] = 0
    ends = np.unravel_index(np.argmax(chains), chains.shape)
    chain = sorted(
        set(map(int, ends)), key=lambda node: (bool(candidate.span) and node == candidate.host, -layout.named[node])
    )
    support = []
    for node in chain:
        own = {
            number: chance for (host, number), chance in zip(layout.sentences, sentences, strict=False) if host == node
        }
        sure = {max(own, key=own.__getitem__)}
        if candidate.span and node == candidate.host and candidate.span.sentence >= 0:
            sure = {candidate.span.sentence}
        support += [(node, number) for number, chance in own.items() if number in sure or chance > _LIKELY_SUPPORT]
    return Verdict(layout, chances, best, chain, float(chains[ends]), support)


def _bridge(layout: Layout, candidate: Candidate) -> int | None:
    """The node whose clue gave the answer, if it names the answer's node and has question words that it lacks."""
    host = layout.nodes[candidate.host]
    for source, (visit, _) in host.reads.items():
        if source and visit is candidate.visit:
            clue = words_of(visit.clue)
            needed = len(layout.inquiry.asked.terms & clue.terms - host.words.terms) > 1
            return layout.nodes.index(source) if needed and naming(clue, host.paragraph) == 1 else None
    return None


@torch.no_grad()
def second_opinions(
    plain: Reader, verdicts: Sequence[Verdict], frozen: dict[tuple[int, ...], Tensor]
) -> list[list[float]]:
    """What the untuned reader, which has learnt from far more unanswerable questions, makes of each winning span."""
    opinions = [[0.0] * 4 for _ in verdicts]
    spans = [(at, each.candidate.visit, each.candidate.span) for at, each in enumerate(verdicts)]
    asked = [(at, visit, span) for at, visit, span in spans if isinstance(visit, Visit) and span]
    cut = [w for w in windows_of(plain, [visit for _, visit, _ in asked]) if w.tokens_of(*asked[w.visit][2][:2])]
    for start in range(0, len(cut), 8):
        batch = cut[start : start + 8]
        logits = [plain.answer_head(each) for each in plain(cached_states(plain, batch, frozen))]
        margins = [each[window.first : -1] - each[0] for window, each in zip(batch, logits, strict=True)]
        for window, margin, (best, *_) in zip(
            batch, margins, best_spans(batch, pad_sequence(margins, True)), strict=True
        ):
            at, _, span = asked[window.visit]
            first, last = window.tokens_of(span.start, span.end) or (0, 0)
            node = verdicts[at].layout.nodes[verdicts[at].candidate.host]
            agreement = answer_match(node.text(best), node.text(span)).f1
            own = float(margin[first, 0] + margin[last, 1])
            opinions[at] = [squashed(own), squashed(best.margin), agreement, agreement * expit(best.margin / 3)]
    return opinions


def signs(verdict: Verdict, opinion: Sequence[float]) -> list[float]:
    layout, candidate = verdict.layout, verdict.candidate
    inquiry, nodes = layout.inquiry, [layout.nodes[node] for node in verdict.chain]
    titles = frozenset().union(*(words_of(node.paragraph.title).terms for node in nodes))
    shown = titles.union(*(layout.nodes[node].sentences[number].terms for node, number in verdict.support))
    held = frozenset().union(*(node.words.terms for node in nodes))
    agreed = float(np.clip(layout.overlaps[verdict.best] @ verdict.chances, 0.01, 0.99))
    single, names = len(nodes) == 1, inquiry.asked.names - {next(iter(inquiry.asked.phrase.split()), "")}
    return [
        *opinion,
        *(single * value for value in opinion[::3]),
        agreed,
        np.log(agreed / (1 - agreed)) / 3,
        squashed(candidate.span.margin) if candidate.span else 0,
        candidate.kind == "choice",
        candidate.kind in ("yes", "no"),
        single,
        verdict.chain_chance,
        squashed(min(node.relevance for node in nodes)),
        squashed(max(node.relevance for node in nodes)),
        inquiry.coverage(shown),
        share(inquiry.asked.terms, held),
        share(names, held) if names else 1,
        bool(candidate.span) * share(words_of(candidate.text).terms, inquiry.asked.terms),
        min(len(inquiry.asked.terms), 16) / 8 - 1,
        share(names, shown) if names else 1,
        names <= held,
        inquiry.asked.terms <= held,
        bond(verdict),
        leaves_out_a_title(verdict),
    ]


def bond(verdict: Verdict) -> float:
    """How firmly the supporting sentences tie a chain of two together: by a title, or by a name that both hold."""
    layout = verdict.layout
    if len(verdict.chain) == 1 or not verdict.candidate.span:
        return 1.0
    ends = [layout.nodes[node] for node in verdict.chain]
    said = [[end.sentences[at] for node, at in verdict.support if layout.nodes[node] is end] for end in ends]
    by_title = max(
        naming(words, other.paragraph) for some, other in zip(said, ends[::-1], strict=True) for words in some
    )
    names = [frozenset().union(*(words.names for words in some)) - layout.inquiry.asked.terms for some in said]
    return max(by_title, min(len(names[0] & names[1]), 2) / 2)


def leaves_out_a_title(verdict: Verdict) -> bool:
    """Whether the question names a passage of which the chain says nothing, as when it answers about a look-alike."""
    inquiry = verdict.layout.inquiry
    held = frozenset().union(*(verdict.layout.nodes[node].words.terms for node in verdict.chain))
    titles = (words_of(inquiry.nodes[number].paragraph.name).terms for number in np.flatnonzero(inquiry.named == 1))
    return any(not title & inquiry.asked.names <= held for title in titles)
