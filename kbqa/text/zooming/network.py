"""The Zooming Network: memories of words, sentences and paragraphs, and a controller that walks through them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kbqa.text.zooming import actions
from kbqa.text.zooming.actions import ACTIONS, KINDS, LEVELS, Walk
from kbqa.text.zooming.advice import Advice
from kbqa.text.zooming.batch import Batch, Tagging
from kbqa.text.zooming.encoder import UNITS, WIDTH, Encoder, Memory
from kbqa.text.zooming.layers import Tagger

# For an action of each level. The rest of a paragraph is then taken when the risk of a boundary in it is below about
# half the difference from a sentence's reward, and likewise the rest of a sentence.
REWARDS = (-1.0, 0.0, 0.1)
STRAYING = 0.5  # the share of training walks that make the policy's own moves, wrong ones too
IMPOSSIBLE = -1e4
FOLLOWS_HINT = -3  # the last score before two constants: of any action that gives the label of the hint


class Sight(NamedTuple):
    """What the controller reads."""

    words: Tensor
    units: Tensor  # for each sentence
    advice: Advice


class ZoomingNetwork(Tagger):
    excerpt_sentences, batch_size = 32, 6

    def __init__(self, words: int, labels: int, hints: bool = True) -> None:
        super().__init__(words)
        self.labels, self.hints = labels, hints
        self.encoder = Encoder(labels)
        self.see_units, self.see_words = nn.Linear(4 * WIDTH, WIDTH), nn.Linear(2 * WIDTH, WIDTH, bias=False)
        # One table for the sparse inputs: the open label, the last action, and the hint's label and action.
        sizes = [labels + 1, ACTIONS + 1, labels + 2, ACTIONS + 2]
        self.symbols = nn.Embedding(sum(sizes), WIDTH)
        nn.init.normal_(self.symbols.weight, std=0.1)
        self.controller = nn.LSTM(WIDTH, UNITS)
        self.hidden, self.score = nn.Linear(WIDTH + UNITS, WIDTH), nn.Linear(WIDTH, ACTIONS + labels + 3)
        with torch.no_grad():  # or the first walks would go word by word, and take very long
            self.score.bias[: len(KINDS)] = -3
        self.symbol_starts: Tensor
        self.terms: Tensor
        self.register_buffer("symbol_starts", torch.tensor([0, *sizes[:-1]]).cumsum(0), persistent=False)
        self.register_buffer("terms", _terms(labels), persistent=False)

    def decode(self, batch: Batch) -> Tagging:
        walk, steps = Walk(batch, self.labels, self.hints), []
        rows = np.arange(len(walk.tokens))
        for _, policy in self._policies(self._sight(self.encoder(self.token_vectors(batch), batch), batch), walk):
            # The move first, over all levels: doubt about how far to go must not change the label.
            chances = policy.sum(1)
            moves = chances.argmax(1)
            active, tokens = walk.active, walk.tokens
            chances[rows, walk.open_labels] += chances[:, -1]
            walk.take(policy[rows, :, moves].argmax(1), moves)
            steps.append((active, tokens, walk.open_labels, moves, chances[rows, walk.open_labels]))
        active, *columns = (np.stack(column, 1) for column in zip(*steps, strict=True))
        tokens, labels, moves, chances = (column[active] for column in columns)
        lengths, begins = np.diff(tokens, append=len(batch.words)), np.zeros(len(batch.words), bool)
        begins[tokens] = (moves > 0) & (moves < walk.continuing)
        return Tagging(labels.repeat(lengths), begins, chances.repeat(lengths), active.sum(1))

    def loss(self, batch: Batch, weights: np.ndarray) -> Tensor:
        """Supervision says which actions are right, and a policy gradient prefers the longer among them."""
        memory = self.encoder(self.token_vectors(batch), batch)
        sight = self._sight(memory, batch)
        with torch.no_grad():
            active, states, right_levels, right_moves, levels = map(self.tensor, self._explore(sight, batch))
        # The walk again, all steps at once and with gradients.
        seen = self._see(sight, states)
        logits = self._logits(seen[active], self.controller(seen)[0][active], states[active])
        logits = logits + self.tensor(sight.advice(states[active].cpu().numpy()))
        right = logits.flatten(1).log_softmax(1).view_as(logits).take_along_dim(right_moves[active, None, None], 2)
        right = right[..., 0].masked_fill(~right_levels[active], IMPOSSIBLE)
        restricted, rewards = right.log_softmax(1), right.new_tensor(REWARDS)
        baseline = (restricted.detach().exp() * rewards).sum(1)
        taken = levels[active]
        reinforcement = (rewards[taken] - baseline) * restricted.gather(1, taken[:, None])[:, 0]
        weight = self.tensor(weights[batch.labels])[states[active][:, actions.TOKEN]]
        objective = (weight * (right.logsumexp(1) + reinforcement)).sum() / weight.sum()
        return self.encoder.loss(memory, batch, weights) - objective

    def _explore(self, sight: Sight, batch: Batch) -> Iterator[np.ndarray]:
        """Samples a walk whose levels are all right. Each result has a row for each step."""
        walk, steps = Walk(batch, self.labels, self.hints), []
        random = np.random.default_rng(int(torch.randint(1 << 62, ())))
        rows = np.arange(len(walk.tokens))
        strays = random.random(len(rows)) < STRAYING
        for state, policy in self._policies(sight, walk):
            right_levels, right_moves = walk.right_actions()
            levels = _sample((policy[rows, :, right_moves] + 1e-30) * right_levels, random)
            steps.append((walk.active, state, right_levels, right_moves, levels))
            walk.take(levels, np.where(strays, _sample(policy.sum(1), random), right_moves))
        return map(np.stack, zip(*steps, strict=True))

    def _sight(self, memory: Memory, batch: Batch) -> Sight:
        advice = Advice(self.encoder.plan(memory, batch), batch)
        return Sight(memory.words, self.see_units(memory.units).float(), advice)

    def _policies(self, sight: Sight, walk: Walk) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The state and the chance of each level and move, for as long as the caller moves the walk on."""
        hidden = cell = self.words.weight.new_zeros(len(walk.tokens), UNITS)
        weights = list(self.controller.parameters())
        while walk.active.any():
            state = walk.state()
            with torch.autocast(hidden.device.type, enabled=False):  # casts would cost more than they save
                on_device = self.tensor(state)
                seen = self._see(sight, on_device)
                hidden, cell = torch.lstm_cell(seen, (hidden, cell), *weights)
                logits = self._logits(seen, hidden, on_device) + self.tensor(sight.advice(state))
            yield state, logits.flatten(1).softmax(1).view_as(logits).cpu().numpy()

    def _see(self, sight: Sight, state: Tensor) -> Tensor:
        words = functional.embedding(state[..., : actions.AT_SENTENCE], sight.words).flatten(-2)
        symbols = self.symbols(state[..., actions.OPEN_LABEL :] + self.symbol_starts).sum(-2)
        units = functional.embedding(state[..., actions.AT_SENTENCE], sight.units)
        return (self.see_words(words) + units + symbols).relu()

    def _logits(self, seen: Tensor, controlled: Tensor, state: Tensor) -> Tensor:
        """Of shape (steps, levels, moves)."""
        scores = self.score(self.hidden(torch.cat([seen, controlled], 1)).relu()).float()
        scores = functional.pad(functional.pad(scores, (0, 1)), (0, 1), value=IMPOSSIBLE)
        terms = self.terms[state[:, actions.OPEN_LABEL]]
        as_hinted = terms[:, 1] == ACTIONS + state[:, actions.HINT_LABEL, None, None]
        logits = scores.gather(1, terms.flatten(1)).view_as(terms).sum(1)
        return logits + as_hinted * scores[:, FOLLOWS_HINT, None, None]


def _terms(labels: int) -> Tensor:
    """For each open label, the three scores that add up to the logit of each action.

    They are that of one of the nine actions, that of the label it gives, and one for beginning the open label again.
    So a label is learnt once, not for each level and move. Two constants follow the scores: 0 and IMPOSSIBLE.
    """
    again, _, zero, impossible = range(ACTIONS + labels + 1, ACTIONS + labels + 5)
    terms = np.full((labels + 1, 3, len(LEVELS), labels + 2), zero)
    terms[:, 0] = np.array(LEVELS)[:, None] * len(KINDS) + actions.move_kinds(labels)
    for label in range(labels + 1):
        terms[label, 1] = ACTIONS + np.array([*range(labels + 1), label])
        terms[label, 2, :, label or -1] = again if label else impossible
    return torch.from_numpy(terms)


def _sample(weights: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return (weights / random.standard_exponential(weights.shape)).argmax(1)
