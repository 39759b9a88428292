"""The trained parts that modules are made of."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kbqa.text.nmn.batch import MATCH_CHANNELS, Batch
from kbqa.text.nmn.values import NEVER, TINY, Mentions

WIDTH = 64
QUESTION_WIDTH = 128
WINDOW = 15  # words on either side of an event, in which its arguments are expected
SOURCES = 64  # the likeliest mentions are linked to their arguments
_SOURCES_IN_TRAINING = 14
_PAIR_FEATURES, _PAIR_WIDTH = 14, 32


class Reading(NamedTuple):
    """A batch, as the network has encoded it."""

    batch: Batch
    question: Tensor  # (questions, words, QUESTION_WIDTH)
    question_mask: Tensor
    question_numbers: Tensor  # which of its words are numbers
    passage: Tensor  # (questions, words, WIDTH)


class Calls(NamedTuple):
    """The calls of one module that run together."""

    reading: Reading
    owners: Tensor  # the question of each
    argument: Tensor  # (calls, question words): the logit that the word is in the text argument
    rest: Tensor  # (calls, question words): how far the word is in no argument of the program

    @property
    def mask(self) -> Tensor:
        return self.reading.batch.mask[self.owners]

    @property
    def passage(self) -> Tensor:
        return self.reading.passage.index_select(0, self.owners)

    def mean_question(self, weights: Tensor) -> Tensor:
        states = self.reading.question.index_select(0, self.owners)
        return (weights[:, None] @ states)[:, 0] / (weights.sum(1, keepdim=True) + 0.1)


class BothWays(nn.Module):
    """A bidirectional LSTM that padding cannot reach. Packed sequences would lose the CPU's fused kernel."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.onward, self.back = (nn.LSTM(inputs, outputs // 2, batch_first=True) for _ in range(2))
        with torch.no_grad():
            for lstm in (self.onward, self.back):  # open forget gates: "in the first half" holds for many sentences
                lstm.get_parameter("bias_ih_l0").view(4, -1)[1] = torch.linspace(0, 4, outputs // 2)

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        places = torch.arange(mask.shape[1], device=mask.device)
        mirror = torch.where(mask, mask.sum(1, keepdim=True) - 1 - places, places)
        return torch.cat([self.onward(inputs)[0], rows_at(self.back(rows_at(inputs, mirror))[0], mirror)], 2)


class Marker(nn.Module):
    """For each passage word, the logit that it marks something that a text argument describes."""

    def __init__(self, extras: int, prior: tuple[float, float, float], bias: float) -> None:
        super().__init__()
        self.importance = nn.Linear(QUESTION_WIDTH, 3)
        self.ask = nn.Linear(QUESTION_WIDTH, 2 * WIDTH)
        self.features = nn.Linear(4 * MATCH_CHANNELS + 2 + extras, WIDTH)
        self.mix = nn.Linear(WIDTH, WIDTH)
        self.sequence = BothWays(WIDTH, WIDTH)
        self.out = nn.Sequential(nn.Linear(2 * WIDTH, WIDTH // 2), nn.ReLU(), nn.Linear(WIDTH // 2, 1))
        # Training starts from plain word matching: at the word, near it and in its sentence.
        self.prior, self.bias = nn.Parameter(torch.tensor(prior)), nn.Parameter(torch.tensor(bias))

    def forward(self, calls: Calls, extras: Tensor | None = None) -> Tensor:
        batch, argument, mask = calls.reading.batch, calls.argument.sigmoid(), calls.mask
        matches, rarity = batch.matches[calls.owners], batch.rarity[calls.owners]
        importance = (self.importance(calls.reading.question).index_select(0, calls.owners).tanh() * 2).mT
        weights = torch.stack([argument, argument, calls.rest], 1) * (importance + rarity[:, None]).exp()
        weights = weights / (weights.sum(2, keepdim=True) + 0.01)
        cover = (weights @ matches.flatten(2)).unflatten(2, matches.shape[2:]) * mask[:, None, :, None]
        behind = cover[:, 0] - cover[:, 0].amax(1, keepdim=True)
        content = argument.detach() * torch.where(rarity > -2, 1, 0.3)
        named = [(content[:, :, None] * matches[..., channel]).amax(1)[..., None] for channel in (0, -1)]
        features = torch.cat([*cover.unbind(1), behind, *named, *([] if extras is None else [extras])], 2)
        gate, shift = self.ask(calls.mean_question(argument))[:, None].chunk(2, 2)
        hidden = (self.mix(calls.passage * (1 + gate)) + shift + 2 * self.features(features)).relu()
        learned = self.out(torch.cat([hidden, self.sequence(hidden, mask)], 2))[..., 0]
        plain = torch.cat([named[0], behind[..., 1:3]], 2) @ self.prior
        return (3 * learned + plain + self.bias).masked_fill(~mask, NEVER)


class Links(NamedTuple):
    """From the likeliest mentions to candidates. A row's probabilities leave room for there being none."""

    sources: Tensor  # (calls, mentions): their words
    logits: Tensor  # (calls, mentions): of being mentions
    probabilities: Tensor  # (calls, mentions, candidates)
    words: Tensor  # (calls, candidates)
    stray: Tensor  # (calls): the window loss

    def of_focus(self) -> Tensor:
        """The distribution of the one thing's candidate."""
        return (self.logits.softmax(1)[:, None] @ self.probabilities)[:, 0]

    def shares(self) -> Tensor:
        return self.logits.sigmoid()[:, :, None] * self.probabilities

    def of_members(self) -> Tensor:
        """For each candidate, the probability that some thing has it."""
        return 1 - (-self.shares().clamp(max=1 - TINY)).log1p().sum(1).exp()

    def on_words(self, weights: Tensor, length: int) -> Tensor:
        return weights.new_zeros(len(weights), length).scatter_add(1, self.words, weights)


class Linker(nn.Module):
    """Finds an event's argument among candidate words, by their states and by what lies between the two."""

    def __init__(self) -> None:
        super().__init__()
        self.source, self.target = nn.Linear(WIDTH, 2 * _PAIR_WIDTH + 1), nn.Linear(WIDTH, 2 * _PAIR_WIDTH)
        self.ask = nn.Linear(QUESTION_WIDTH, _PAIR_WIDTH)
        self.pair, self.out = nn.Linear(_PAIR_FEATURES, _PAIR_WIDTH), nn.Linear(_PAIR_WIDTH, 1)
        # Training starts from nearness, in the same sentence and clause.
        self.prior = nn.Parameter(torch.tensor([-1.5, 2.0, 1.0] + [0.0] * (_PAIR_FEATURES - 3)))

    def forward(
        self, calls: Calls, mentions: Mentions, words: Tensor, real: Tensor, cue: Tensor, bonus: Tensor | float = 0
    ) -> Links:
        """`words` (calls, candidates) are in order. `cue` weighs the question's words, and `bonus` the candidates."""
        most = min(_SOURCES_IN_TRAINING if self.training else SOURCES, mentions.logits.shape[1])
        logits, sources = mentions.logits.topk(most)
        passage, features = calls.passage, _pair_features(calls, sources, words, real)
        own, query, none = self.source(rows_at(passage, sources)).split(_PAIR_WIDTH, 2)
        theirs, key = self.target(rows_at(passage, words)).chunk(2, 2)
        own = own + self.ask(calls.mean_question(cue))[:, None]
        hidden = (2 * self.pair(features) + own[:, :, None] + theirs[:, None]).relu()
        scores = 2 * self.out(hidden)[..., 0] + query @ key.mT / _PAIR_WIDTH**0.5 + features @ self.prior + bonus
        probabilities = torch.cat([scores.masked_fill(~real[:, None], NEVER), none - 3], 2).softmax(2)[..., :-1]
        near = ((words[:, None] - sources[:, :, None]).abs() <= WINDOW) & real[:, None]
        stray = -((probabilities * near).sum(2) + 0.01).log() * near.any(2)
        return Links(sources, logits, probabilities, words, (stray * logits.detach().softmax(1)).sum(1))


def rows_at(table: Tensor, places: Tensor) -> Tensor:
    """`table[call, places[call]]` for each call."""
    starts = torch.arange(len(table), device=table.device)[:, None] * table.shape[1]
    return table.flatten(0, 1).index_select(0, (places + starts).flatten()).view(*places.shape, -1)


def _pair_features(calls: Calls, sources: Tensor, words: Tensor, real: Tensor) -> Tensor:
    batch = calls.reading.batch

    def apart(positions: Tensor) -> Tensor:
        return (positions.gather(1, words)[:, None] - positions.gather(1, sources)[:, :, None]).float()

    distance = (words[:, None] - sources[:, :, None]).float()
    sentences, clauses = apart(batch.sentence[calls.owners]), apart(batch.clause[calls.owners]).abs()
    passed = torch.zeros_like(calls.mask, dtype=torch.long).scatter_add(1, words, real.long()).cumsum(1)
    between = apart(passed)
    between = torch.where(distance > 0, between - 1, -between)  # other candidates
    states, side = batch.states[calls.owners], distance.sign()
    own, theirs = (functional.normalize(rows_at(states, each), dim=2) for each in (sources, words))
    far = distance.abs().clamp(max=200).log1p() / 2
    features = [
        *(far, sentences == 0, clauses == 0, side, side * far, distance == 0, side / distance.abs().clamp(min=1)),
        *(sentences.clamp(-3, 3) / 2, clauses.clamp(max=8).log1p() / 2, between == 0, side * (between == 0)),
        *(between == 1, between.clamp(0, 20).log1p() / 2, 2 * own @ theirs.mT),
    ]
    return torch.stack([feature.float() for feature in features], 3)
