"""The network that scores each next action of a draft.

It never sees a raw vector or the identity of a relation. An action scores well when the word that the network is
attending to resembles the action's label, so one set of weights serves every graph. Attending to a word covers it,
and what is left uncovered steers the next step. Training on a user's examples adds a row for each of their parts.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kbqa.programs.search.batch import UNKNOWN_WORD, Batch, collate
from kbqa.programs.search.checker import Checker
from kbqa.programs.search.lexicon import ANCHORS
from kbqa.programs.search.menu import (
    ACTION_FEATURES,
    CLASS,
    FORWARD,
    LINK_SCORE,
    LINKED,
    MENTION,
    MOSTLY,
    QUANTIFIED,
    TOKEN_FEATURES,
    Menu,
)
from kbqa.programs.search.operators import OPS
from kbqa.programs.search.parts import MATCH_FEATURES

_INPUT, _HIDDEN, _KEY, _ATTENTION, _MEANING = 128, 192, 96, 48, 32
_OPERATOR, _ARRIVAL = MENTION + 1, MENTION + 2  # two more roles: an operator's cue, and the class a hop arrives at
_ROLES = _ARRIVAL + 1
_LOCATIONS, _PROSPECTS, _DEBTS = 6, 8, 6
_POWER = 12  # high powers make sums into near maxima, which lets matrix products do the work
_NEVER = -1e4


class Memory(NamedTuple):
    """What stays fixed while a question's drafts grow. The last token is a blank, for what goes unsaid."""

    tokens: Tensor  # (questions, tokens, hidden)
    token_keys: Tensor
    padding: Tensor
    need: Tensor  # (questions, tokens): how much a program should account for each word
    foreign: Tensor  # (questions, tokens): the logit that a word speaks of something that the graph lacks
    keys: Tensor  # (questions, actions, key)
    roles: Tensor
    resembles: Tensor  # (questions, actions, tokens), positive
    arrival_resembles: Tensor
    covers: Tensor  # (questions, actions, tokens), from 0 to 1
    arrival_covers: Tensor
    reaches: Tensor  # (questions, tokens, 4 x actions): the words that each action and those beyond it resemble
    explains: Tensor  # (questions, actions, tokens): the same for the action alone, raised to _POWER
    explainable: Tensor  # (questions, tokens): the best that any action does
    marks: Tensor  # (questions, tokens, 3): any word, a link, a quantity
    reverses: Tensor  # each hop's opposite action
    start: Tensor


class Progress(NamedTuple):
    """Each tensor is (questions, drafts, ...)."""

    state: Tensor
    covered: Tensor
    last: Tensor  # the words that the last action attended to
    taken: Tensor  # by action: 1 for the last, less for earlier ones
    owed: Tensor  # by token: a word that matters, and that some action not yet taken would explain better


class Ranker(nn.Module):
    def __init__(self, words: Sequence[str], parts: Sequence[str] = ()) -> None:
        super().__init__()
        self.words = {word: row for row, word in enumerate(words, UNKNOWN_WORD + 1)}
        self.parts = {part: row for row, part in enumerate(parts, 1)}
        self.word = nn.Embedding(len(words) + 2, _INPUT)
        self.token = nn.Linear(len(ANCHORS) + TOKEN_FEATURES, _INPUT)
        self.readers = nn.ModuleList(
            nn.LSTM(size, _HIDDEN // 2, batch_first=True) for size in (_INPUT, _INPUT, _HIDDEN, _HIDDEN)
        )
        self.shortcut = nn.Linear(_INPUT, _HIDDEN)
        self.norm = nn.LayerNorm(_HIDDEN)
        self.blank = nn.Parameter(torch.zeros(_HIDDEN))
        self.token_heads = nn.Linear(_HIDDEN, 2 * _ATTENTION + _MEANING + OPS + 2)
        self.match = nn.Sequential(nn.Linear(MATCH_FEATURES, 16), nn.ReLU(), nn.Linear(16, 3))
        self.plain_match = nn.Parameter(torch.tensor([3.0, 2, 1, 1, 2, 0, 0, 0, 0, 1]))
        self.meaning = nn.Linear(len(ANCHORS), 2 * _MEANING, bias=False)
        self.word_sense = nn.Linear(len(ANCHORS), _MEANING, bias=False)
        self.sense_weights = nn.Parameter(torch.ones(3))
        self.arrival_key = nn.Linear(2 * _MEANING, _KEY, bias=False)
        self.part_key = nn.Linear(_MEANING + _ATTENTION, _KEY)
        self.action_key = nn.Linear(ACTION_FEATURES, _KEY)
        self.key = nn.Linear(_KEY, _KEY)
        self.operator_keys = nn.Parameter(torch.randn(OPS, _KEY) * 0.3)
        self.start = nn.Linear(_HIDDEN, _HIDDEN)
        self.step = nn.GRUCell(_KEY + _HIDDEN + _ATTENTION, _HIDDEN)
        self.look = nn.Linear(_HIDDEN, _ROLES * (_ATTENTION + _LOCATIONS))
        self.decide = nn.Sequential(
            nn.Linear(2 * _HIDDEN + _DEBTS, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, _KEY + _PROSPECTS)
        )
        # For each learnt part: a key for each direction, and the kind of word that stands for it.
        self.part = nn.Embedding(len(parts) + 1, 2 * _KEY + _HIDDEN, padding_idx=0)
        self.dropout = nn.Dropout(0.15)
        self.checker = Checker(len(words) + 2)  # it reads the same batches, but is trained on its own
        nn.init.normal_(self.word.weight, std=0.3)
        nn.init.zeros_(self.part.weight)

    def learn_rows(self, words: Iterable[str], parts: Iterable[str]) -> None:
        """Makes room to learn about more words and parts, without changing any score yet."""
        for word in words:
            self.words.setdefault(word, len(self.words) + UNKNOWN_WORD + 1)
        for part in parts:
            self.parts.setdefault(part, len(self.parts) + 1)
        tables = [(table, len(self.words) + 2, UNKNOWN_WORD) for table in (self.word, self.checker.word)]
        for table, rows, like in (*tables, (self.part, len(self.parts) + 1, 0)):
            weight = table.weight.data
            table.weight = nn.Parameter(torch.cat([weight, weight[like].expand(rows - len(weight), -1)]))

    def collate(self, menus: Sequence[Menu]) -> Batch:
        return collate(menus, self.words, self.parts, self.blank.device)

    def read(self, batch: Batch) -> Memory:
        tokens, real = self._read_tokens(batch)
        heads = self.token_heads(tokens).split([_ATTENTION, _ATTENTION, _MEANING, OPS, 1, 1], -1)
        token_keys, summaries, senses, cues, need, foreign = heads
        meanings, part_senses = self.meaning(batch.part_meanings * 2).chunk(2, -1)
        # The encoder finds "tall" no closer to "height" than to "weight". This learns what it misses.
        related = part_senses @ (senses[:, :-1] / 4 + self.word_sense(batch.word_meanings * 2)).mT
        likeness = self.match(batch.match) + related[..., None] * self.sense_weights
        if self.parts:
            learnt_keys, learnt_words = self.part(batch.part_ids).split([2 * _KEY, _HIDDEN], -1)
            likeness = likeness + (learnt_words @ tokens[:, :-1].mT / 4)[..., None]
        match, covers, means = likeness.unbind(-1)
        match = match + batch.match @ self.plain_match - 2
        means = (means + batch.match[..., :2].sum(-1)).masked_fill(~batch.real_parts[..., None], -4).amax(1)
        words = real[:, None, :-1]
        resembles = torch.cat(
            [functional.pad(match.clamp(max=12).exp() * words, (0, 1), value=1), functional.pad(batch.spans, (0, 1))], 1
        )
        covers = functional.pad(torch.cat([covers.sigmoid() * words, batch.spans], 1), (0, 1))
        meanings = functional.pad(meanings, (0, 0, 0, batch.spans.shape[1]))
        wording = functional.normalize(resembles, 1, -1) @ summaries
        keys = _rows(self.part_key(torch.cat([meanings, wording], -1)), batch.rows) + self.action_key(batch.features)
        is_class = batch.roles == CLASS
        onward = batch.fit.clamp(min=0)
        arrives = onward * is_class[:, None] * ~is_class[:, :, None]
        # What an action arrives at, by its class and by its own relations, tells a "who" from a "where".
        known_by = functional.normalize(torch.stack([arrives, onward * (batch.roles == FORWARD)[:, None]], 2), 1, -1)
        arrived = (known_by.flatten(1, 2) @ _rows(meanings, batch.rows)).view(*keys.shape[:2], -1)
        keys = self.key((keys + self.arrival_key(arrived)).relu())
        if self.parts:
            both_ways = functional.pad(learnt_keys, (0, 0, 0, batch.spans.shape[1])).reshape(len(keys), -1, _KEY)
            keys = keys + _rows(both_ways, 2 * batch.rows + (batch.roles == 1))
        resembles, covers = _rows(resembles, batch.rows), _rows(covers, batch.rows)

        arrival = functional.pad(arrives.sqrt() @ resembles[..., :-1], (0, 1, OPS, 0))
        actions = torch.arange(batch.rows.shape[1], device=real.device)
        reaches, explains = _reaches(batch, arrives)
        links = batch.token_features[..., LINKED].amax(-1)
        marks = torch.stack([torch.ones_like(links), links, batch.token_features[..., QUANTIFIED]], -1)
        return Memory(
            tokens,
            token_keys,
            ~real * _NEVER,
            need[..., 0].sigmoid() * functional.pad(real[:, :-1], (0, 1)),
            (foreign[:, :-1, 0] - 2 * means - 2).masked_fill(~real[:, :-1], -30),
            torch.cat([self.operator_keys.expand(len(keys), -1, -1), keys], 1),
            functional.pad(batch.roles, (OPS, 0), value=_OPERATOR),
            torch.cat([cues.clamp(max=12).exp().mT, resembles], 1),
            functional.pad(arrival[..., :-1], (0, 1), value=1),
            functional.pad(covers, (0, 0, OPS, 0)),
            functional.pad((arrives.sqrt() @ covers).clamp(max=1), (0, 0, OPS, 0)),
            reaches,
            functional.pad(explains, (0, 1, OPS, 0)),
            functional.pad(explains.amax(1).clamp(max=1) ** (1 / _POWER), (0, 1)),
            functional.pad(marks, (0, 0, 0, 1)),
            torch.where(batch.roles < CLASS, (actions ^ 1).clamp(max=len(actions) - 1), actions),
            self.start((tokens + ~real[..., None] * _NEVER).amax(1)).tanh(),
        )

    def _read_tokens(self, batch: Batch) -> tuple[Tensor, Tensor]:
        given = self.word(batch.word_ids) + self.token(torch.cat([batch.word_meanings * 2, batch.token_features], -1))
        positions = torch.arange(given.shape[1], device=given.device)
        real = positions < batch.lengths[:, None]
        # Reversing each question within its own length keeps padding out of the backward pass.
        mirrored = torch.where(real, batch.lengths[:, None] - 1 - positions, positions)
        layer = given = self.dropout(given)
        total = self.shortcut(given)
        for forward, backward in zip(self.readers[::2], self.readers[1::2], strict=True):
            layer = torch.cat([forward(layer)[0], _rows(backward(_rows(layer, mirrored))[0], mirrored)], -1)
            total = total + 2 * layer
        tokens = torch.cat([self.dropout(self.norm(total)), self.blank.expand(len(total), 1, -1)], 1)
        return tokens, functional.pad(real, (0, 1), value=True)

    def begin(self, memory: Memory, drafts: int) -> Progress:
        nothing = memory.need.new_zeros(len(memory.need), drafts, memory.need.shape[1])
        taken = nothing.new_zeros(len(nothing), drafts, memory.keys.shape[1])
        return Progress(memory.start[:, None].expand(-1, drafts, -1), nothing, nothing, taken, _owed(memory, taken))

    def attend(self, memory: Memory, progress: Progress) -> Tensor:
        """Attention of shape (questions, drafts, roles, tokens)."""
        queries, biases = self.look(progress.state).unflatten(-1, (_ROLES, -1)).split([_ATTENTION, _LOCATIONS], -1)
        content = (queries.flatten(1, 2) @ memory.token_keys.mT).unflatten(1, (-1, _ROLES)) / 4
        around = (progress.last @ _offsets(memory.need)[:, :4].flatten(1)).unflatten(-1, (4, -1))
        located = biases @ torch.cat([2 * progress.covered[:, :, None], 2 * progress.owed[:, :, None], around], 2)
        return (content + 2 * located + memory.padding[:, None, None]).softmax(-1)

    def score(self, memory: Memory, progress: Progress, attention: Tensor, fit: Tensor, allowed: Tensor) -> Tensor:
        """Log-probabilities of shape (questions, drafts, actions). `fit` leaves out the operators."""
        by_role = (attention.flatten(1, 2) @ memory.resembles.mT).unflatten(1, (-1, _ROLES))
        worded = by_role.gather(2, memory.roles[:, None, None].expand(-1, fit.shape[1], 1, -1))[:, :, 0]
        arrival = attention[:, :, _ARRIVAL] @ memory.arrival_resembles.mT
        cue = attention[:, :, _OPERATOR] @ memory.tokens
        owed = progress.owed[..., None] * memory.marks[:, None]
        debts = 5 * torch.cat([owed.sum(2).log1p(), owed.amax(2)], -1)
        query, weights = self.decide(torch.cat([progress.state, cue, debts], -1)).split([_KEY, _PROSPECTS], -1)
        prospects = (weights[:, :, None] @ self._prospects(memory, progress, fit))[:, :, 0]
        logits = (worded + 1e-9).log() + (arrival + 1e-9).log() + query @ memory.keys.mT / 2
        return (logits + functional.pad(2 * prospects, (OPS, 0))).masked_fill(~allowed, _NEVER).log_softmax(-1)

    @torch.no_grad()
    def _prospects(self, memory: Memory, progress: Progress, fit: Tensor) -> Tensor:
        """For each action: how it fits the data, and what it and the actions beyond it could still account for."""
        uncovered = ((1 - progress.covered) * memory.need[:, None])[..., :-1]
        gains = (uncovered @ memory.reaches).unflatten(-1, (4, -1))
        gains = (gains - gains.amax(-1, keepdim=True)).clamp(min=-2)
        taken = progress.taken[..., OPS:]
        undone = taken.gather(2, memory.reverses[:, None].expand_as(taken))
        return torch.cat([gains, torch.stack([(fit.abs() + 1e-3).log() / 4, fit < 0, taken, undone], 2)], 2)

    def advance(self, memory: Memory, progress: Progress, attention: Tensor, actions: Tensor) -> Progress:
        """The drafts after each takes its action. `actions` is (questions, drafts)."""
        roles = memory.roles.gather(1, actions)[..., None, None].expand(-1, -1, 1, attention.shape[-1])
        here = functional.normalize(attention.gather(2, roles)[:, :, 0] * _rows(memory.resembles, actions), 1, -1)
        there = functional.normalize(attention[:, :, _ARRIVAL] * _rows(memory.arrival_resembles, actions), 1, -1)
        phrase = _offsets(memory.need)[:, 4]
        reach = (here @ phrase).maximum((roles[:, :, 0] == MENTION).float())
        newly = here.maximum(reach * _rows(memory.covers, actions))
        newly = newly.maximum(there.maximum((there @ phrase) * _rows(memory.arrival_covers, actions)))
        covered = progress.covered + (1 - progress.covered) * newly
        remaining = ((1 - covered) * memory.need[:, None]) @ memory.token_keys / 2
        given = torch.cat([_rows(memory.keys, actions), here @ memory.tokens, remaining], -1)
        state = self.step(given.flatten(0, 1), progress.state.flatten(0, 1)).view_as(progress.state)
        taken = (progress.taken * (0.5 + 0.5 * (progress.taken < 0.75))).scatter(2, actions[..., None], 1)
        return Progress(state, covered, here, taken, _owed(memory, taken))


@torch.no_grad()
def _owed(memory: Memory, taken: Tensor) -> Tensor:
    explained = ((taken > 0).float() @ memory.explains).clamp(max=1) ** (1 / _POWER)
    return (memory.explainable[:, None] - explained).relu() * memory.need[:, None]


def _reaches(batch: Batch, arrives: Tensor) -> tuple[Tensor, Tensor]:
    """How well each word is matched by an action, with the class it arrives at, and within one and two more hops."""
    best = batch.match[..., :3].amax(-1).maximum(batch.match[..., -1])
    scores = batch.features[..., LINK_SCORE, None]
    likeness = _rows(torch.cat([(1.6 * best - 0.4).clamp(0, 1), batch.spans], 1), batch.rows)
    likeness = torch.where(scores > 0, likeness * scores, likeness)
    onward = (batch.fit > 0) & (batch.rows[:, None] != batch.rows[:, :, None])
    own = (likeness + 0.01) ** _POWER
    arrived = own + (arrives > 0).float() @ own
    next_hops = (onward & (batch.roles != CLASS)[:, None]).float()
    passing = next_hops * (batch.roles < CLASS)[:, None]
    near = arrived + next_hops @ arrived
    far = near + (passing @ next_hops > 0).float() @ arrived
    reaches = torch.cat([own, arrived, near, far], 1).clamp(max=1) ** (1 / _POWER)
    return reaches.mT, own + (arrives > MOSTLY).float() @ own


def _rows(table: Tensor, rows: Tensor) -> Tensor:
    """`table[question, rows[question]]` for each question."""
    offsets = torch.arange(len(table), device=rows.device)[:, None] * table.shape[1]
    return table.flatten(0, 1).index_select(0, (rows + offsets).flatten()).unflatten(0, rows.shape)


_OFFSETS: dict[tuple[int, torch.device], Tensor] = {}


def _offsets(tokens: Tensor) -> Tensor:
    """For each pair of tokens: the same, just after, just before, anywhere after, and within one phrase."""
    key = (tokens.shape[1], tokens.device)
    if key not in _OFFSETS:
        with torch.inference_mode(False):
            positions = torch.arange(key[0], device=key[1])
            ahead = positions - positions[:, None]
            near = 0.7 ** (ahead.abs() - 1.0)
            table = torch.stack([ahead == 0, near * (ahead > 0), near * (ahead < 0), ahead > 0, ahead.abs() <= 3], 1)
            table[-1], table[..., -1] = 0, 0  # the blank is nowhere
        if key[0] > 64:
            return table
        _OFFSETS[key] = table
    return _OFFSETS[key]
