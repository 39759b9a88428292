"""System 2: a graph network that picks the chain of paragraphs, the answer and the supporting sentences."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kbqa.text.cogqa.comparing import AGREEMENT_FEATURES, CHOICE_FEATURES
from kbqa.text.cogqa.frontier import perceptron
from kbqa.text.cogqa.layout import ANSWER_FEATURES, KINDS, LINK_FEATURES, READ_FEATURES, SENTENCE_FEATURES, Arrays

SIZE, ROUNDS = 24, 2
NEVER = -1e4


class Beliefs(NamedTuple):
    chains: Tensor  # graph, node, node: log-probabilities above the diagonal for pairs, and on it for one node
    answers: Tensor  # log-probabilities
    sentences: Tensor  # the logit that a sentence is support, given that its node is in the chain


def stacked(arrays: Sequence[np.ndarray], device: torch.device) -> Tensor:
    """Padded with zeros along every axis."""
    whole = np.zeros((len(arrays), *np.max([each.shape for each in arrays], 0)), np.float32)
    for row, each in zip(whole, arrays, strict=True):
        row[tuple(map(slice, each.shape))] = each
    return torch.from_numpy(whole).to(device)


class GraphNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.node = nn.Linear(READ_FEATURES, SIZE)
        self.link = nn.Linear(2 * LINK_FEATURES, SIZE)
        self.message, self.gate, self.update = nn.Linear(SIZE, SIZE), nn.Linear(SIZE, 1), nn.Linear(SIZE, SIZE)
        self.chain = perceptron(2 * SIZE, SIZE)
        self.answer = perceptron(ANSWER_FEATURES + SIZE + 2, 32)
        self.answer_directly = nn.Linear(ANSWER_FEATURES + 2, 1)
        self.choice = nn.Linear(CHOICE_FEATURES + SIZE, 1, bias=False)
        self.agreement = nn.Linear(AGREEMENT_FEATURES, 1, bias=False)
        self.sentence = perceptron(SENTENCE_FEATURES + SIZE + 7, 32)

    def forward(self, graphs: Sequence[Arrays]) -> Beliefs:
        device = self.node.weight.device
        nodes, links, choices, agreements, sentences, sentence_hosts, sentence_links, answers, hosts, kinds, places = (
            stacked(part, device) for part in zip(*graphs, strict=True)
        )
        real = stacked([np.ones(len(each.nodes)) for each in graphs], device).bool()
        both = real[:, :, None] & real[:, None]
        same = torch.eye(real.shape[1], dtype=torch.bool, device=device)
        edges = self.link(torch.cat([links, links.transpose(1, 2)], 3))
        states = functional.gelu(self.node(nodes))
        for _ in range(ROUNDS):
            messages = functional.gelu(self.message(states)[:, :, None] + edges)
            heard = self.gate(messages).masked_fill(~both[..., None], NEVER).softmax(1)
            states = states + functional.gelu(self.update((heard * messages).sum(1)))
        pairs = torch.cat([states[:, :, None] + states[:, None], functional.gelu(edges + edges.transpose(1, 2))], 3)
        chains = self.chain(pairs)[..., 0].masked_fill(~both.triu(), NEVER)
        chains = chains.flatten(1).log_softmax(1).view_as(chains)

        together = chains.exp() + chains.exp().mT * ~same
        in_chain = together.sum(2, keepdim=True)
        partners = together / (in_chain + 1e-6)
        alone = (partners * same).sum(2, keepdim=True)
        of_node = torch.cat([(in_chain + 1e-4).log() / 2, alone], 2)
        host = functional.one_hot(hosts.long(), real.shape[1]).float()
        about_all = kinds >= KINDS.index("yes")
        described = torch.cat([answers, host @ of_node * ~about_all[..., None]], 2)
        logits = (self.answer(torch.cat([described, host @ states], 2)) + self.answer_directly(described))[..., 0]
        differences = torch.cat([(partners[..., None] * choices).sum(2) * 3, (states - partners @ states) / 8], 2)
        logits = logits + (host @ self.choice(differences))[..., 0] * (kinds == KINDS.index("choice"))
        agreed = self.agreement((chains.exp()[..., None] * agreements).sum((1, 2)) * 3)
        logits = logits + agreed * ((kinds == KINDS.index("yes")).float() - (kinds == KINDS.index("no")).float())
        offered = stacked([np.ones(len(each.answers)) for each in graphs], device).bool()
        believed = logits.masked_fill(~offered, NEVER).log_softmax(1)

        owner = functional.one_hot(sentence_hosts.long(), real.shape[1]).float()
        chances = believed.exp().detach()[..., None]
        holds, answered_here = places @ chances, owner @ (host.mT @ (chances * (kinds == 0)[..., None]))
        leads = ((owner @ partners.detach())[..., None] * sentence_links).sum(2)
        strongest = (leads[:, :, None] * owner[..., None]).amax(1)
        context = [holds, answered_here - holds, leads, owner @ strongest - leads, owner @ alone, owner @ states]
        return Beliefs(chains, believed, self.sentence(torch.cat([sentences, *context], 2))[..., 0])
