"""The baseline: a BiLSTM over tokens, and a linear-chain CRF over their tags.

Tag 0 is outside, tag 2k - 1 begins label k, and tag 2k continues it.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kbqa.text.zooming.batch import PLACE_FEATURES, Batch, Tagging
from kbqa.text.zooming.layers import DROPOUT, WORD_SIZE, BiLSTM, Tagger

UNITS = 168  # in each direction, which gives it as many weights as the Zooming Network
FORBIDDEN, SWITCH = -50.0, -3.0  # the score of continuing a span that is not open, and the first of any other change


class BiLstmCrf(Tagger):
    excerpt_sentences, batch_size = 8, 8

    def __init__(self, words: int, labels: int) -> None:
        super().__init__(words)
        self.read = BiLSTM(WORD_SIZE + PLACE_FEATURES, UNITS, tokens_at_once=65_536)
        self.emit = nn.Linear(2 * UNITS, 2 * labels + 1)
        tags = torch.arange(2 * labels + 1)
        same, continuing = (tags[:, None] + 1) // 2 == (tags + 1) // 2, (tags % 2 == 0) & (tags > 0)
        self.transitions = nn.Embedding.from_pretrained(SWITCH * ~(same & (tags % 2 == 0)), freeze=False)
        self.forbidden: Tensor
        self.register_buffer("forbidden", continuing & ~same, persistent=False)

    def decode(self, batch: Batch) -> Tagging:
        """Viterbi's path, read off the best score through each tag of each token, which also gives a confidence."""
        emissions, transitions = map(_array, self._scores(batch))
        best = sum(_sweep(emissions, batch.excerpt_tokens, partial(_best_step, _both_ways(transitions)))) - emissions
        tags, chances = best.argmax(1), _normalised(best)
        labels, rows = (tags + 1) // 2, np.arange(len(tags))
        chance = chances[rows, 2 * labels] + chances[rows, 2 * labels - 1] * (labels > 0)
        return Tagging(labels, tags % 2 == 1, chance, np.diff(batch.excerpt_tokens))

    def loss(self, batch: Batch) -> Tensor:
        """The negative log-likelihood of the true tags, for each sentence."""
        emissions, transitions = self._scores(batch)
        tags = self.tensor(2 * batch.labels - batch.begins)
        followers = self.tensor(_followers(batch.excerpt_tokens))
        true = emissions.gather(1, tags[:, None]).sum() + transitions[tags[followers - 1], tags[followers]].sum()
        return (log_partition(emissions, transitions, batch.excerpt_tokens) - true) / len(batch.places)

    def _scores(self, batch: Batch) -> tuple[Tensor, Tensor]:
        vectors = torch.cat([self.token_vectors(batch), self.tensor(batch.places[batch.sentence_of])], 1)
        states = self.read(vectors, batch.excerpt_tokens)
        if self.training:  # one mask for each sentence, as in the Zooming Network
            masks = functional.dropout(states.new_ones(len(batch.places), 2 * UNITS), DROPOUT)
            states = states * masks[self.tensor(batch.sentence_of)]
        return self.emit(states).float(), self.transitions.weight.masked_fill(self.forbidden, FORBIDDEN)


def log_partition(emissions: Tensor, transitions: Tensor, bounds: np.ndarray) -> Tensor:
    """Summed over the sequences. Its gradients are expected counts, which cost far less than autograd through a loop."""
    scores, factors = _array(emissions), np.exp(_array(transitions))
    forward, backward = _sweep(scores, bounds, partial(_sum_step, _both_ways(factors)))
    followers = _followers(bounds)
    before, after = _normalised(forward[followers - 1]), _normalised(backward[followers])
    pairs = factors * ((before / (before @ factors * after).sum(1, keepdims=True)).T @ after)
    singles = _normalised(forward + backward - scores)
    linear = (emissions * emissions.new_tensor(singles)).sum() + (transitions * transitions.new_tensor(pairs)).sum()
    return linear - linear.detach() + float(np.logaddexp.reduce(forward[bounds[1:] - 1], 1).sum())


def _sweep(emissions: np.ndarray, bounds: np.ndarray, step: Callable[[np.ndarray], np.ndarray]) -> list[np.ndarray]:
    """The scores of the paths up to each tag of each token, and of those from it. One loop runs both ways."""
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


def _followers(bounds: np.ndarray) -> np.ndarray:
    """The tokens that have one before them."""
    return np.delete(np.arange(bounds[-1]), bounds[:-1])


def _normalised(scores: np.ndarray) -> np.ndarray:
    weights = np.exp(scores - scores.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)


def _array(scores: Tensor) -> np.ndarray:
    return scores.detach().cpu().numpy().astype(np.float64)
