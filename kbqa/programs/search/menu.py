"""The actions open to one question, with the numbers that the ranker reads about each.

Actions are numbered: the operators, then the hops, the classes and the mentions. `fit[a, b]` says whether the nodes
that action `a` arrives at can take action `b`: the share of them that can, or, negated, the share of a mentioned
node's peers that can when it cannot itself. Both numbers in `fit` skip the operators.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from kbqa.programs.language import Number, Period, Quantity, Range
from kbqa.programs.search.lexicon import Token, Word, tokenise
from kbqa.programs.search.mentions import Mention, find_mentions
from kbqa.programs.search.parts import MATCH_FEATURES, PORT_FEATURES, Parts
from kbqa.programs.search.shortlist import shortlist
from kbqa.state import Link

TOKEN_FEATURES, SHAPE, LINKED, QUANTIFIED = 20, slice(0, 8), slice(15, 17), 18
MOSTLY = 0.9  # the fit from which nodes count as being of a class
_WORDING_FEATURES, _DETECTOR_FEATURES, _MENTION_FEATURES = MATCH_FEATURES, 4, 27
_WORDING = slice(PORT_FEATURES, PORT_FEATURES + _WORDING_FEATURES)
_DETECTOR = slice(_WORDING.stop, _WORDING.stop + _DETECTOR_FEATURES)
_SET = slice(_DETECTOR.stop, _DETECTOR.stop + 1)
_MENTION = slice(_SET.stop, _SET.stop + _MENTION_FEATURES)
ACTION_FEATURES, LINK_SCORE = _MENTION.stop, _MENTION.start + 1
FORWARD, BACKWARD, CLASS, MENTION = range(4)  # the roles in which an action attends to the question
_ENDINGS = ("est", "er", "ed", "ing", "s", "ly")
_SURE_LINK = 0.85
_CLASSLESS_PEERS = 0.3  # without classes, peers are a loose guess, so only their common relations count


@dataclass(eq=False)
class Menu:
    text: str
    tokens: list[Token]
    words: list[Word]
    parts: Parts
    chosen: np.ndarray  # the shortlisted parts
    hops: list[int]  # ports
    sets: list[int]  # positions in `parts.sets`
    mentions: list[Mention]
    spans: np.ndarray  # (mentions, tokens)
    token_features: np.ndarray
    match: np.ndarray  # (chosen, tokens, MATCH_FEATURES)
    rows: np.ndarray  # each action's row among the chosen parts and then the mentions
    roles: np.ndarray
    features: np.ndarray  # (actions, ACTION_FEATURES)
    fit: np.ndarray
    detector_scores: np.ndarray  # by hop

    @property
    def first_mention(self) -> int:
        return len(self.hops) + len(self.sets)


class _Question(NamedTuple):
    text: str
    tokens: list[Token]
    mentions: list[Mention]
    spans: np.ndarray
    lookups: list[str]  # each token's word, or nothing for a word that is surely part of a name
    chosen: np.ndarray
    spelled: np.ndarray
    scores: np.ndarray


def build_menus(
    parts: Parts, texts: Sequence[str], links: Sequence[Sequence[Link]], scores: Sequence[np.ndarray]
) -> list[Menu]:
    questions = [_read(parts, *given) for given in zip(texts, links, scores, strict=True)]
    chosen = np.concatenate([question.chosen for question in questions])
    words = parts.lexicon.look_up([*parts.phrases(chosen), *(word for each in questions for word in each.lookups)])
    parts.prepare(chosen, words)
    return [_menu(parts, question, [words[word] for word in question.lookups]) for question in questions]


def _read(parts: Parts, text: str, links: Sequence[Link], scores: np.ndarray) -> _Question:
    tokens = tokenise(text) or [Token("", 0, len(text))]
    found = find_mentions(text, tokens, links, parts.schema)
    inside = [[token.start < mention.end and mention.start < token.end for token in tokens] for mention in found]
    mentions = [mention for mention, span in zip(found, inside, strict=True) if any(span)]
    spans = np.array([span for span in inside if any(span)], bool).reshape(len(mentions), len(tokens))
    lookups = [token.word for token in tokens]
    if mentions and mentions[0].links and mentions[0].links[0].score >= _SURE_LINK and spans[0].sum() > 1:
        lookups = ["" if named else word for word, named in zip(lookups, spans[0], strict=True)]
    spelled = np.stack([parts.spelled_like(word) for word in lookups], -1)
    for length in (3, 4):
        for at in range(len(tokens) - length + 1):
            for part in parts.with_initials("".join(word[:1] or " " for word in lookups[at : at + length])):
                spelled[1, part, at : at + length] = np.maximum(spelled[1, part, at : at + length], 1 / length)
    chosen = shortlist(parts, mentions, scores, spelled)
    return _Question(text, tokens, mentions, spans, lookups, chosen, spelled[:, chosen], scores)


def _menu(parts: Parts, question: _Question, words: list[Word]) -> Menu:
    chosen, mentions = question.chosen, question.mentions
    relations = int(np.searchsorted(chosen, parts.relations))
    match = parts.match(chosen, question.lookups, np.stack([word.vector for word in words]), question.spelled)
    ports = np.concatenate([(2 * chosen[:relations, None] + (0, 1)).ravel(), _set_ports(parts, chosen[relations:])])
    fit = _fit(parts, ports, 2 * relations, mentions)
    hops, schema_actions = ports[: 2 * relations], len(ports)
    rows = np.concatenate([np.arange(relations).repeat(2), np.arange(relations, len(chosen) + len(mentions))])
    roles = np.full(len(rows), MENTION)
    roles[: len(hops)], roles[len(hops) : schema_actions] = hops & 1, CLASS

    features = np.zeros((len(rows), ACTION_FEATURES), np.float32)
    features[: len(hops), :PORT_FEATURES] = parts.hop_features[hops]
    features[:schema_actions, _WORDING] = match.max(1)[rows[:schema_actions]]
    features[len(hops) : schema_actions, _SET.start] = 1
    scores = question.scores[hops]
    owned = fit[schema_actions:, :schema_actions] > 0
    if len(hops):
        gaps = scores - scores.max()
        reachable = owned[:, : len(hops)].any(0)
        features[: len(hops), _DETECTOR.start] = np.maximum(gaps / 8, -2)
        features[: len(hops), _DETECTOR.start + 1] = np.exp(gaps / 2)
        features[: len(hops), _DETECTOR.start + 2] = np.tanh((scores - question.scores[hops ^ 1]) / 4)
        features[: len(hops), _DETECTOR.start + 3] = np.clip((gaps - gaps[reachable].max(initial=-16)) / 4, -3, 0)
    if mentions:
        # A mention is as promising as the best of its own relations.
        looked = slice(_WORDING.start, _DETECTOR.stop)
        own = np.where(owned[:, :, None], features[None, :schema_actions, looked], -1)
        features[schema_actions:, looked] = own.max(1, initial=-1)
        features[schema_actions:, _MENTION] = _describe_mentions(question, match)
    return Menu(
        *(question.text, question.tokens, words, parts, chosen),
        *(hops.tolist(), (chosen[relations:] - parts.relations).tolist(), mentions, question.spans),
        *(_describe_tokens(question, match, relations), match, rows, roles, features, fit, scores),
    )


def _set_ports(parts: Parts, chosen: np.ndarray) -> np.ndarray:
    return parts.set_ports[chosen - parts.relations]


def _fit(parts: Parts, ports: np.ndarray, hops: int, mentions: Sequence[Mention]) -> np.ndarray:
    count = len(ports)
    shares = parts.shares(ports.tobytes())
    arrivals = np.arange(count)
    arrivals[:hops] ^= 1
    fit = np.zeros((count + len(mentions),) * 2, np.float32)
    fit[:count, :count] = shares[arrivals]
    has = np.zeros(len(parts.sizes), bool)
    for row, mention in enumerate(mentions, count):
        if not mention.links:
            if isinstance(mention.value, Quantity):
                fit[:hops:2, row] = [parts.suits(mention.value, port // 2) for port in ports[:hops:2].tolist()]
            continue
        has[:] = False
        has[list(mention.ports)] = True
        own = has[ports]
        classes = own[hops:]
        if classes.any():
            peers = shares[hops:][classes].min(0)
            peers[hops:] = 0
        else:
            peers = shares[own].max(0, initial=0)
            peers[peers < _CLASSLESS_PEERS] = 0
        fit[row, :count] = np.where(own, 1, -peers)
        fit[:count, row] = fit[row, arrivals]
    return fit


def _describe_mentions(question: _Question, match: np.ndarray) -> list[list[float]]:
    spans, mentions = question.spans, question.mentions
    lengths = spans.sum(1).tolist()
    schema_like = ((spans * match[:, :, 0].max(0, initial=0)).sum(1) / lengths).tolist()
    best = max((mention.links[0].score for mention in mentions if mention.links), default=0)
    described = []
    for mention, length, likeness in zip(mentions, lengths, schema_like, strict=True):
        link, value = mention.links[0] if mention.links else None, mention.value
        rivals = [o for o in mentions if o.start < mention.end and mention.start < o.end and o is not mention]
        whole = isinstance(value, Number) and value.value == int(value.value)
        described.append(
            [
                link is not None,
                link.score if link else 0,
                link.score - best if link else 0,
                math.log(link.score + 0.01) / 4 if link else 0,
                *[bool(link and link.match == how) for how in ("exact", "alias", "partial", "misspelt")],
                *[bool(link and link.source == source) for source in ("property", "iri", "value")],
                min(math.log1p(link.node.degree) / 4, 2) if link else 0,
                len(mention.links) > 1,
                min(length, 5) / 3,
                likeness,
                mention.quoted,
                any(other.end - other.start > mention.end - mention.start for other in rivals),
                any(bool(other.links) for other in rivals),
                max((other.links[0].score for other in rivals if other.links), default=0),
                *[isinstance(value, kind) for kind in (Number, Range, Period, str)],
                *_whole_number_kinds(int(value.value) if whole and isinstance(value, Number) else -1),
            ]
        )
    return described


def _whole_number_kinds(number: int) -> tuple[float, ...]:
    return number == 1, 0 <= number <= 20, 1000 <= number <= 2100, min(math.log10(max(number, 1)), 6) / 3


def _describe_tokens(question: _Question, match: np.ndarray, relations: int) -> np.ndarray:
    text, tokens = question.text, question.tokens
    features = np.zeros((len(tokens), TOKEN_FEATURES), np.float32)
    features[:, SHAPE] = [_shape(text[token.start : token.end], token.start == 0) for token in tokens]
    features[:, 8:11] = match[:relations, :, :3].max(0, initial=0)
    features[:, 11:14] = match[relations:, :, :3].max(0, initial=0)
    features[:, 14] = match[:, :, 9].max(0, initial=0)
    for mention, span in zip(question.mentions, question.spans, strict=True):
        inside = np.flatnonzero(span)
        within = slice(inside[0], inside[-1] + 1)
        if mention.links:
            link = mention.links[0]
            column = LINKED.start + (link.node.term.type == "literal")
            features[within, column] = np.maximum(features[within, column], link.score)
            features[inside[0], 17] = max(features[inside[0], 17], link.score)
        elif not isinstance(mention.value, str):
            features[within, QUANTIFIED] = 1
        if mention.quoted:
            features[within, 19] = 1
    return features


@lru_cache(maxsize=65_536)
def _shape(word: str, opens: bool) -> tuple[bool, ...]:
    return word[:1].isupper() and not opens, word[:1].isdigit(), *(word.lower().endswith(end) for end in _ENDINGS)
