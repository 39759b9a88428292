"""From the machine's last beliefs to a distribution over answers."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kbqa.vision.nsm.batch import Batch
from kbqa.vision.nsm.decoder import NEVER, QUESTION, WIDTH, Instructions
from kbqa.vision.nsm.plans import KINDS

_HIDDEN, _TINY = 192, 1e-6


class Outcomes(NamedTuple):
    """Probabilities. All that belong to one question add up to 1, less the chance that it is of the kind "other"."""

    terms: Tensor  # (questions, terms): a name or attribute that the scene holds
    options: Tensor  # (questions, mentions): one that the question offers
    answers: Tensor  # (questions, Batch.answers): yes, no, or a guess from the vocabulary
    counts: Tensor  # (questions, 1 + nodes)


def strongest(values: Tensor, places: Tensor, size: int) -> Tensor:
    """Along the last axis, the greatest of the values sent to each of `size` places, or 0."""
    return values.new_zeros(*values.shape[:-1], size).scatter_reduce(-1, places.expand_as(values), values, "amax")


class Readout(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.salience = nn.Linear(QUESTION, 2)
        self.context = nn.Sequential(
            nn.Dropout(0.15), nn.Linear(QUESTION + 3 * WIDTH + 3, _HIDDEN), nn.ELU(), nn.Dropout(0.15)
        )
        self.expected = nn.Linear(_HIDDEN, WIDTH + 2)
        self.preferred = nn.Linear(QUESTION, WIDTH + 1)
        # For scenes and photographs: how sharply belief decides a term, an option, and yes or no.
        self.sharpness = nn.Parameter(torch.tensor([[2.0, 2.0, 1.5], [1.0, 1.0, 0.5]]).log() / 3)

    def forward(
        self,
        batch: Batch,
        embedded: Tensor,
        instructions: Instructions,
        beliefs: Tensor,
        on_topic: Tensor,
        relevance: Tensor,
    ) -> Outcomes:
        """`beliefs` is (questions, chains, nodes), `on_topic` (questions, chains, terms), `relevance` its logit."""
        question, kinds = (
            instructions.question,
            dict(zip(KINDS, instructions.kinds.exp()[..., None].unbind(1), strict=True)),
        )
        phrases, groups, plural = batch.terms.unbind(2)
        vectors = functional.embedding(phrases, embedded)
        salience = ((batch.nodes[..., 1:] * 4 * self.salience(question)[:, None]).sum(2) + 1).sigmoid()
        channels = torch.stack([beliefs[:, 0] * salience, beliefs[:, 0], beliefs[:, 1], batch.nodes[..., 0]]).flatten(1)
        stated = channels.index_select(1, batch.facts[0]) * batch.fact_probabilities
        evidence, first, second, present = strongest(stated, batch.facts[1], phrases.numel()).view(4, *phrases.shape)

        truths, perceived = beliefs.amax(2), batch.perceived[:, None].float()
        topical = (first * on_topic[:, 0]).amax(1, keepdim=True)
        summaries = [
            functional.normalize(each * (groups == 0), p=1, eps=0.1)[:, None] @ vectors for each in (first, present)
        ]
        asked = instructions.attention[:, 0, :2, 0, 1:].exp().sum(1, keepdim=True) @ functional.embedding(
            batch.mentions[..., 3], embedded
        )
        context = self.context(
            torch.cat([question, *(each[:, 0] for each in (*summaries, asked)), truths[:, :1], topical, perceived], 1)
        )
        expected, readiness, leaning = self.expected(context).split([WIDTH, 1, 1], 1)
        for_terms, for_options, for_truth = (3 * self.sharpness[batch.perceived]).exp().split(1, 1)

        preferred, numerous = self.preferred(question).split([WIDTH, 1], 1)
        pointed = (
            for_terms * (evidence + _TINY).log()
            + relevance
            + (vectors @ preferred[..., None])[..., 0] / 8
            + numerous * plural
        )
        guessed = expected @ embedded[batch.answers[2:]].T / 4 + 3 * readiness - 10
        terms, guesses = torch.zeros_like(pointed), torch.zeros_like(guessed)
        for group, kind in enumerate((kinds["name"], kinds["attribute"])):
            shares = kind * torch.cat([pointed.masked_fill(groups != group, NEVER), guessed], 1).softmax(1)
            terms, guesses = terms + shares[:, : terms.shape[1]], guesses + shares[:, terms.shape[1] :]

        topics = instructions.attention[:, :, -1, -1, 1:].exp()
        offered = topics @ functional.embedding(batch.mentions[..., 4], embedded)
        chosen = (for_options * (truths + 1e-3).log() + (offered @ expected[..., None])[..., 0] / 8).softmax(1)
        options = kinds["choose"] * (chosen[:, None] @ topics)[:, 0]

        alike = torch.minimum(first * on_topic[:, 0], second * on_topic[:, 1]).amax(1, keepdim=True)
        checks = {
            "all": truths.amin(1, keepdim=True),
            "any": truths.amax(1, keepdim=True),
            "same": alike,
            "different": 1 - alike,
        }
        # A scene is taken at its word. A photograph's graph is incomplete, so what is usual counts too.
        logits = for_truth * torch.cat(list(checks.values()), 1).mul(0.998).add(0.001).logit() + perceived * leaning
        weights = torch.cat([kinds[kind] for kind in checks], 1)  # type: ignore[index]
        verdicts = [(weights * (sign * logits).sigmoid()).sum(1, keepdim=True) for sign in (1, -1)]
        return Outcomes(
            terms, options, torch.cat([*verdicts, guesses], 1), kinds["count"] * _counts(beliefs[:, 0], batch)
        )


def _counts(beliefs: Tensor, batch: Batch) -> Tensor:
    """A normal approximation to the number of nodes that fit."""
    sure = beliefs**3 / (beliefs**3 + (1 - beliefs) ** 3) * (batch.nodes[..., 1] > 0)  # the setting has no size
    numbers = torch.arange(beliefs.shape[1] + 1, device=beliefs.device)
    spread = (sure * (1 - sure)).sum(1, keepdim=True) + 0.08
    logits = -((numbers - sure.sum(1, keepdim=True)) ** 2) / (2 * spread)
    return logits.masked_fill(numbers > (batch.nodes[..., 0] > 0).sum(1, keepdim=True), NEVER).softmax(1)
