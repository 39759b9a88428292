"""The state machine: instructions shift a belief over the nodes, along edge lists, and an answer is read from it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from kbqa.vision.nsm.batch import NO_GROUP, Batch
from kbqa.vision.nsm.concepts import Kinship
from kbqa.vision.nsm.decoder import WIDTH, Decoder, Instructions
from kbqa.vision.nsm.plans import CHAINS, HOPS, SLOTS
from kbqa.vision.nsm.readout import Outcomes, Readout, strongest

# Before training, the logit that a term fits a concept, for each kinship.
_FITS = (0.0, -7.0, -6.0, -3.0, 3.0, 3.0, 3.0, 4.0)
_PACE = 4  # small tables, and the projection of unit vectors, need larger steps than the optimiser takes


class Run(NamedTuple):
    instructions: Instructions
    beliefs: Tensor  # (questions, CHAINS, HOPS, nodes): that each node fits the description from that hop outwards
    outcomes: Outcomes


class Machine(nn.Module):
    start: Tensor

    def __init__(self, dimension: int) -> None:
        super().__init__()
        self.embed = nn.Linear(dimension, WIDTH, bias=False)
        nn.init.normal_(self.embed.weight, std=0.7 / _PACE)
        self.decoder, self.readout = Decoder(), Readout()
        # By scene or photograph, group, kinship, and filter or topic: a logit, and how it grows with the cosine.
        self.matching = nn.Parameter(torch.zeros(2, NO_GROUP + 1, len(Kinship), 2, 2))
        self.leak = nn.Parameter(torch.tensor([-6.0, -3.0]) / _PACE)
        fits = torch.tensor(_FITS)
        self.register_buffer("start", torch.stack([fits, fits.clamp(-2, 2)], 1), persistent=False)

    def forward(self, batch: Batch) -> Run:
        embedded = _PACE * self.embed(batch.vectors)
        instructions = self.decoder(batch, embedded)
        attention = instructions.attention.exp()
        fits, relevance = self._match(batch)
        weights = attention[..., 1:].flatten(1, 3) @ fits  # (questions, instructions, terms)
        beliefs = self._shift(batch, weights, attention[..., 0], instructions.flips.sigmoid())
        topics = attention[:, :, -1, -1, 1:]
        outcomes = self.readout(
            batch, embedded, instructions, beliefs[:, :, 0], topics @ fits, (topics @ relevance)[:, 0]
        )
        return Run(instructions, beliefs, outcomes)

    def _match(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """For each mention and term: the probability that it fits, and its logit as an answer on that topic."""
        cosines = batch.vectors[batch.mentions[..., 3]] @ batch.vectors[batch.terms[..., 0]].mT
        rows = (batch.perceived[:, None] * (NO_GROUP + 1) + batch.mentions[..., 2])[..., None] * len(Kinship)
        table = _PACE * self.matching
        table = torch.cat([table[..., 0] + self.start, table[..., 1]], -1).flatten(0, 2)
        entries = table.index_select(0, (rows + batch.kinship).flatten()).view(*cosines.shape, 4)
        logits = entries[..., :2] + entries[..., 2:] * cosines[..., None]
        related = batch.kinship != Kinship.FOREIGN
        return logits[..., 0].sigmoid() * related, logits[..., 1] * related

    def _shift(self, batch: Batch, weights: Tensor, idle: Tensor, flips: Tensor) -> Tensor:
        """`idle` and `flips` are (questions, CHAINS, HOPS, SLOTS)."""
        count, nodes = batch.nodes.shape[:2]
        # From here on: (CHAINS, HOPS, SLOTS, then the terms or the nodes of all questions in a row).
        weights = weights.transpose(0, 1).reshape(CHAINS, HOPS, SLOTS, -1)
        idle, flips = (each.movedim(0, -1).repeat_interleave(nodes, -1) for each in (idle, flips))
        stated = weights[:, :, :-1].index_select(3, batch.facts[1]) * batch.fact_probabilities
        names = stated.new_zeros(CHAINS, HOPS, count * nodes).index_add(2, batch.facts[0], stated[:, :, 0]).clamp(max=1)
        has = strongest(stated[:, :, 1:], batch.facts[0], count * nodes)
        active = 1 - idle[:, :, 1:-1]
        attributes = (1 - active + torch.lerp(has, (active - has).clamp(min=0), flips[:, :, 1:-1])).prod(2)
        stays = batch.nodes[..., 0].flatten() * (idle[:, :, 0] + names).clamp(max=1) * attributes

        subjects, targets, kinds = batch.edges
        leak = (_PACE * self.leak[batch.perceived]).sigmoid()
        beliefs = [stays[:, -1]]
        for hop in reversed(range(HOPS - 1)):
            belief, strength = beliefs[0], weights[:, hop, -1].index_select(1, kinds) * batch.edge_probabilities
            onwards = strongest(belief.index_select(1, targets) * strength, subjects, count * nodes)
            back = strongest(belief.index_select(1, subjects) * strength, targets, count * nodes)
            # Where no edge fits, a little belief still arrives, so that there is a best guess.
            least = (leak * belief.view(CHAINS, count, nodes).amax(2)).repeat_interleave(nodes, 1)
            moved = torch.lerp(onwards, back, flips[:, hop, -1]) + least
            beliefs.insert(0, stays[:, hop] * (idle[:, hop, -1] + moved).clamp(max=1))
        return torch.stack(beliefs, 1).view(CHAINS, HOPS, count, nodes).movedim(2, 0)
