"""A linear-chain CRF over sequences laid end to end. Tag 0 is outside, 2k - 1 begins label k, and 2k continues it."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

FORBIDDEN, SWITCH = -50.0, -3.0  # the score of continuing a span that is not open, and the first of any other change


class Chain(nn.Module):
    def __init__(self, labels: int) -> None:
        super().__init__()
        self.tags = 2 * labels + 1
        tags = torch.arange(self.tags)
        same, continuing = (tags[:, None] + 1) // 2 == (tags + 1) // 2, (tags % 2 == 0) & (tags > 0)
        self.table = nn.Embedding.from_pretrained(SWITCH * ~(same & (tags % 2 == 0)), freeze=False)
        self.forbidden: Tensor
        self.register_buffer("forbidden", continuing & ~same, persistent=False)

    @property
    def transitions(self) -> Tensor:
        return self.table.weight.masked_fill(self.forbidden, FORBIDDEN)

    def best_scores(self, emissions: Tensor, bounds: np.ndarray) -> np.ndarray:
        """The score of the best path through each tag of each position. The highest of each lie on Viterbi's path."""
        scores = _array(emissions)
        forward, backward = _sweep(scores, bounds, partial(_best_step, _both_ways(_array(self.transitions))))
        return forward + backward - scores

    def loss(self, emissions: Tensor, tags: np.ndarray, bounds: np.ndarray, weights: np.ndarray) -> Tensor:
        """The negative log-likelihoods of the sequences, times their weights, summed.

        Its gradients are expected counts less true ones, which cost far less than autograd through a loop.
        """
        transitions = self.transitions
        scores, factors = _array(emissions), np.exp(_array(transitions))
        forward, backward = _sweep(scores, bounds, partial(_sum_step, _both_ways(factors)))
        later, by_position = np.delete(np.arange(len(tags)), bounds[:-1]), weights.repeat(np.diff(bounds))[:, None]
        before, after = normalised(forward[later - 1]), normalised(backward[later])
        after *= by_position[later] / (before @ factors * after).sum(1, keepdims=True)
        true = np.eye(self.tags)[tags]
        true_singles, true_pairs = true * by_position, true[later - 1].T @ (true * by_position)[later]
        singles, pairs = normalised(forward + backward - scores) * by_position, factors * (before.T @ after)
        value = np.logaddexp.reduce(forward[bounds[1:] - 1], 1) @ weights
        value -= (true_singles * scores).sum() + (true_pairs * np.log(factors)).sum()
        linear = (emissions * emissions.new_tensor(singles - true_singles)).sum()
        linear = linear + (transitions * transitions.new_tensor(pairs - true_pairs)).sum()
        return linear - linear.detach() + float(value)


def normalised(scores: np.ndarray) -> np.ndarray:
    weights = np.exp(scores - scores.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)


def _sweep(emissions: np.ndarray, bounds: np.ndarray, step: Callable[[np.ndarray], np.ndarray]) -> list[np.ndarray]:
    """The scores of the paths up to each tag of each position, and of those from it. One loop runs both ways."""
    lengths = np.diff(bounds)
    sequences = np.arange(len(lengths)).repeat(lengths)
    positions = np.arange(len(emissions)) - bounds[sequences]
    ways = list(enumerate((positions, lengths[sequences] - 1 - positions)))
    table = np.zeros((lengths.max(), 2, len(lengths), emissions.shape[1]))
    for way, steps in ways:
        table[steps, way, sequences] = emissions
    for position in range(1, len(table)):
        table[position] += step(table[position - 1])
    return [table[steps, way, sequences] for way, steps in ways]


def _best_step(transitions: np.ndarray, scores: np.ndarray) -> np.ndarray:
    # With the earlier tag as the first axis, the maximum runs over long rows.
    return np.add(scores.transpose(2, 0, 1)[..., None], transitions.transpose(1, 0, 2)[:, :, None], order="C").max(0)


def _sum_step(factors: np.ndarray, scores: np.ndarray) -> np.ndarray:
    top = scores.max(2, keepdims=True)
    return np.log(np.exp(scores - top) @ factors) + top


def _both_ways(transitions: np.ndarray) -> np.ndarray:
    return np.stack([transitions, transitions.T])


def _array(scores: Tensor) -> np.ndarray:
    return scores.detach().cpu().numpy().astype(np.float64)
