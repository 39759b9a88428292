"""From a question to instructions, each of which attends to one of its concepts or to none."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kbqa.vision.nsm.batch import NO_GROUP, Batch
from kbqa.vision.nsm.plans import CHAINS, HOPS, KINDS, SLOT_GROUPS, SLOTS, TOPIC
from kbqa.vision.ontology import GROUPS

WIDTH, QUESTION = 128, 192
NEVER = -1e4
_KEY, _LAYERS, _LONGEST_MENTION = 64, 2, 6
_WORD_DROPOUT, _CONCEPT_DROPOUT = 0.015, 0.04


class Instructions(NamedTuple):
    attention: Tensor  # (questions, CHAINS, HOPS, SLOTS, 1 + mentions), as logarithms. The first is "no concept"
    flips: Tensor  # (questions, CHAINS, HOPS, SLOTS): the logit that an attribute is negated, or a relation inverse
    kinds: Tensor  # (questions, KINDS), as logarithms
    needed: Tensor  # (questions, words): the logit that some instruction should attend to the word
    question: Tensor  # (questions, QUESTION)


class Decoder(nn.Module):
    allowed: Tensor  # (HOPS, SLOTS, groups): the mentions that an instruction may attend to

    def __init__(self) -> None:
        super().__init__()
        self.tags = nn.Linear(2 * NO_GROUP, WIDTH)
        self.readers = nn.ModuleList(
            nn.LSTM(QUESTION if number > 1 else WIDTH, QUESTION // 2, batch_first=True) for number in range(2 * _LAYERS)
        )
        self.ends = nn.Linear(QUESTION, 2 * _KEY)
        self.shapes = nn.Embedding((NO_GROUP + 1) * _LONGEST_MENTION, _KEY)
        self.keys = nn.Sequential(nn.ELU(), nn.Linear(_KEY, _KEY))
        self.no_concept = nn.Parameter(torch.randn(_KEY) / 4)
        self.steps = nn.Embedding(CHAINS * HOPS, SLOTS * _KEY)
        self.cell = nn.GRUCell(SLOTS * _KEY, QUESTION)
        self.queries = nn.Linear(2 * QUESTION, SLOTS * _KEY)
        self.flips = nn.Sequential(nn.Linear(2 * _KEY, _KEY), nn.ELU(), nn.Linear(_KEY, 1))
        self.kinds, self.needed = nn.Linear(QUESTION, len(KINDS)), nn.Linear(QUESTION, 1)
        nn.init.normal_(self.shapes.weight, std=0.3)
        nn.init.normal_(self.steps.weight, std=0.5)
        allowed = torch.tensor([[group == slot for group in GROUPS] + [True] for slot in SLOT_GROUPS]).repeat(
            HOPS, 1, 1
        )
        allowed[TOPIC] = True
        self.register_buffer("allowed", allowed, persistent=False)

    def forward(self, batch: Batch, embedded: Tensor) -> Instructions:
        states = self._read(batch, embedded)
        question = states.masked_fill(~batch.word_mask[..., None], NEVER).amax(1)
        first, last, groups = batch.mentions[..., :3].unbind(2)
        starts, ends = self.ends(states).chunk(2, 2)
        shapes = self.shapes(groups * _LONGEST_MENTION + (last - first).clamp(max=_LONGEST_MENTION - 1))
        keys = self.keys(_at(starts, first) + _at(ends, last) + shapes)
        keys = torch.cat([self.no_concept.expand(len(keys), 1, -1), keys], 1)
        allowed = functional.pad(self.allowed[:, :, groups] & batch.mention_mask, (1, 0), value=True).movedim(2, 1)

        state, attended = question, question.new_zeros(len(question), SLOTS, _KEY)
        attention, flips = [], []
        for number, step in enumerate(self.steps.weight):
            state = self.cell(attended.flatten(1) + step, state)
            queries = (self.queries(torch.cat([state, question], 1)) + step).view(-1, SLOTS, _KEY)
            attention.append((queries @ keys.mT / 3).masked_fill(~allowed[number % HOPS], NEVER).log_softmax(2))
            attended = attention[-1].exp() @ keys
            flips.append(self.flips(torch.cat([attended, queries], 2))[..., 0])
        return Instructions(
            torch.stack(attention, 1).unflatten(1, (CHAINS, HOPS)),
            torch.stack(flips, 1).unflatten(1, (CHAINS, HOPS)),
            (3 * self.kinds(question)).log_softmax(1),
            3 * self.needed(states)[..., 0],
            question,
        )

    def _read(self, batch: Batch, embedded: Tensor) -> Tensor:
        states = functional.embedding(batch.words, embedded)
        if self.training:  # so that a sentence's shape, more than its particular concepts, decides the instructions
            is_concept = batch.tags[..., :2].any(2, keepdim=True)
            states = states * (torch.rand_like(states[..., :1]) > _WORD_DROPOUT + _CONCEPT_DROPOUT * is_concept)
        states = states + self.tags(batch.tags)
        # Each question is reversed within its own length, so that padding reaches neither direction.
        places = torch.arange(states.shape[1], device=states.device)
        mirror = torch.where(batch.word_mask, batch.word_mask.sum(1, keepdim=True) - 1 - places, places)
        for layer in range(_LAYERS):
            onwards, back = self.readers[2 * layer](states)[0], self.readers[2 * layer + 1](_at(states, mirror))[0]
            both = torch.cat([onwards, _at(back, mirror)], 2)
            states = states + both if layer else both
        return states


def _at(states: Tensor, places: Tensor) -> Tensor:
    return states.gather(1, places[..., None].expand(-1, -1, states.shape[2]))
