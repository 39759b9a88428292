"""Bounds the relations and classes that one question considers, so that its cost does not follow the schema's size."""

from collections.abc import Sequence

import numpy as np

from kbqa.programs.search.mentions import Mention
from kbqa.programs.search.parts import Parts

MAX_RELATIONS, MAX_CLASSES = 64, 24
# A graph a little over the limit loses little; a vast one has few relations that matter to any one question.
_VAST = 512
_SEEDS = 5
_SPELLING_WEIGHT = 2.0  # in standard deviations of the detector's scores


def shortlist(parts: Parts, mentions: Sequence[Mention], scores: np.ndarray, spelled: np.ndarray) -> np.ndarray:
    """The parts to consider, ascending. `scores` is by relation port; `spelled` is (2, parts, tokens)."""
    relations, sets = parts.relations, len(parts.sets)
    if relations <= MAX_RELATIONS and sets <= MAX_CLASSES:
        return np.arange(relations + sets)
    spelling = np.maximum(spelled[0].max(1) / 2, np.minimum(spelled[1].sum(1), 1))
    room = MAX_RELATIONS if relations < _VAST else MAX_RELATIONS // 2
    relevance = np.zeros(len(parts.sizes), np.float32)
    relevance[: 2 * relations] = scores / (scores.std() + 1e-6) + _SPELLING_WEIGHT * spelling[:relations].repeat(2)
    relevance[2 * relations :] = spelling[relations : relations + len(parts.schema.classes)]

    doubt = np.full(len(relevance), np.inf, np.float32)
    for mention in reversed(mentions):
        if mention.links:
            doubt[list(mention.ports)] = 2 * (1 - mention.links[0].score)
    linked = np.flatnonzero(doubt[: 2 * relations] < np.inf)
    near = _best(linked, relevance - doubt, room // 2)
    anywhere = _best(np.arange(2 * relations), relevance, room // 8)
    named_classes = _best(np.flatnonzero(relevance[2 * relations :]) + 2 * relations, relevance, _SEEDS)
    reached = _meeting(parts, [*(near[:_SEEDS] ^ 1), *named_classes, *anywhere[:2]])
    further = _best(np.flatnonzero(reached[: 2 * relations]), relevance, room // 2)
    # Relations that lead to unnamed nodes are rarely worded in a question, yet join the ones that are.
    joining = _best(np.flatnonzero(reached[: 2 * relations] & parts.leads_to_unnamed), relevance, room // 8)
    ranked = [*near, *anywhere, *further[: room // 4], *joining, *further]
    if relations < _VAST:
        ranked += list(np.argsort(-relevance[: 2 * relations], kind="stable"))
    chosen = list(dict.fromkeys(port // 2 for port in ranked))[:room]

    fit = spelling[relations:] + 0.3 * (doubt[parts.set_ports] < np.inf) + 0.2 * reached[parts.set_ports]
    classes = _best(np.arange(sets), fit, MAX_CLASSES)
    return np.sort(np.array([*chosen, *(classes + relations)], np.int64))


def _best(candidates: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    if len(candidates) > count:
        candidates = candidates[np.argpartition(-scores[candidates], count)[:count]]
    return candidates[np.argsort(-scores[candidates], kind="stable")]


def _meeting(parts: Parts, ports: Sequence[int]) -> np.ndarray:
    overlap = parts.schema.overlap
    met = np.zeros(len(parts.sizes), bool)
    for port in ports:
        met[overlap.indices[overlap.indptr[port] : overlap.indptr[port + 1]]] = True
    return met
