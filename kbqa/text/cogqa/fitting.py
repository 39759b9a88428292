"""Training System 2, on graphs that were grown by a System 1 which had not seen their questions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kbqa.evaluation.hotpotqa import best_match
from kbqa.scoring.training import Objective, TrainingSettings, train
from kbqa.text.cogqa.extraction import Extraction, Extractor, Visit
from kbqa.text.cogqa.frontier import gather, read_first_hops, read_next_hops
from kbqa.text.cogqa.inquiry import Inquiry
from kbqa.text.cogqa.layout import Layout
from kbqa.text.cogqa.network import NEVER, GraphNetwork, stacked
from kbqa.text.cogqa.reasoner import SystemTwo
from kbqa.text.cogqa.supervision import Case
from kbqa.text.cogqa.verdicts import Verdict, decide, second_opinions, signs
from kbqa.text.reader import Reader

RIGHT_ENOUGH = 0.5  # the F1 from which an answer counts as right for its confidence
_AT_ONCE = 256


class Half(NamedTuple):
    cases: Sequence[Case]
    extractor: Extractor  # that was not trained on them


class Remembering:
    """Reads no visit twice: the same question is often put to two collections."""

    def __init__(self, extractor: Extractor) -> None:
        self.extractor = extractor
        self.known: dict[Visit, Extraction] = {}

    def __call__(self, visits: Sequence[Visit]) -> list[Extraction]:
        new = [visit for visit in dict.fromkeys(visits) if visit not in self.known]
        for start in range(0, len(new), _AT_ONCE):
            some = new[start : start + _AT_ONCE]
            self.known.update(zip(some, self.extractor.extract(some, {}), strict=True))
        return [self.known[visit] for visit in visits]


def fit(system: SystemTwo, halves: Sequence[Half], plain: Reader, rate: float, seed: int) -> list[tuple[Case, Verdict]]:
    """Each part in turn, since each learns from graphs that the parts before it have grown."""
    fitted = partial(_fit, rate=rate, seed=seed)
    readers = [Remembering(half.extractor) for half in halves]
    inquiries = [[Inquiry(case.question, case.collection) for case in half.cases] for half in halves]
    pairs = [pair for half, some in zip(halves, inquiries, strict=True) for pair in zip(half.cases, some, strict=True)]
    gather([inquiry for _, inquiry in pairs])
    pairs = [(case, inquiry) for case, inquiry in pairs if inquiry.nodes]

    wanted = [[node.paragraph in case.support for node in each.nodes] for case, each in pairs]
    _fit_scorer(system.guide.first_hop, [each.features for _, each in pairs], wanted, fitted, epochs=12)
    for some, reader in zip(inquiries, readers, strict=True):
        read_first_hops(some, system.guide, reader)
    hops = [inquiry.hop_features() for _, inquiry in pairs]
    wanted = [
        [all(inquiry.nodes[end].paragraph in case.support for end in step) for step in steps]
        for (case, inquiry), (steps, _) in zip(pairs, hops, strict=True)
    ]
    _fit_scorer(system.guide.next_hop, [rows for _, rows in hops], wanted, fitted, epochs=10)
    for some, reader in zip(inquiries, readers, strict=True):
        read_next_hops(some, system.guide, reader)

    cases, layouts = [case for case, _ in pairs], [Layout(inquiry) for _, inquiry in pairs]
    fitted(
        system.network,
        partial(network_loss, system.network, layouts, list(map(targets_of, cases, layouts))),
        len(cases),
        20,
        32,
    )
    verdicts, rows = [], []
    for start in range(0, len(layouts), _AT_ONCE):
        some_verdicts = decide(system.network, layouts[start : start + _AT_ONCE])
        rows += list(map(signs, some_verdicts, second_opinions(plain, some_verdicts, {})))
        verdicts += some_verdicts
    right = [
        best_match(v.candidate.text, case.example).f1 >= RIGHT_ENOUGH for case, v in zip(cases, verdicts, strict=True)
    ]
    _fit_scorer(system.judge, [np.array(rows, np.float32)], [right], fitted, epochs=60)
    return list(zip(cases, verdicts, strict=True))


def _fit(
    model: nn.Module, loss: Callable[[Tensor], Tensor], count: int, epochs: int, batch: int, rate: float, seed: int
) -> None:
    if count:
        settings = TrainingSettings(
            epochs, batch, seed, warmup=0.05, decay=True, mixed_precision=False, description="System 2"
        )
        train(model, [Objective(loss, torch.optim.AdamW(model.parameters(), rate, weight_decay=0.05))], count, settings)


def _fit_scorer(
    scorer: nn.Module,
    rows: Sequence[np.ndarray],
    wanted: Sequence[Sequence[bool]],
    fitted: Callable[..., None],
    epochs: int,
) -> None:
    device = next(scorer.parameters()).device
    inputs = torch.from_numpy(np.vstack(rows)).to(device)
    labels = torch.tensor([float(label) for some in wanted for label in some], device=device)

    def loss(numbers: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(scorer(inputs[numbers])[:, 0], labels[numbers])

    fitted(scorer, loss, len(inputs), epochs, 128)


class Targets(NamedTuple):
    chains: np.ndarray
    answers: np.ndarray
    sentences: np.ndarray
    sentences_known: np.ndarray


def targets_of(case: Case, layout: Layout) -> Targets:
    supporting = np.array([node.paragraph in case.support for node in layout.nodes])
    chains = np.outer(supporting, supporting) * (1 - np.eye(len(supporting)) * (supporting.sum() > 1))
    if supporting.sum() == 1 < len(case.support):  # its partner was never reached, so any may stand in
        chains = supporting[:, None] | supporting[None]
    matches = np.array([best_match(each.text, case.example).f1 for each in layout.candidates])
    sentences = [number in case.support.get(layout.nodes[host].paragraph, ()) for host, number in layout.sentences]
    known = [case.sentences_known and supporting[host] for host, _ in layout.sentences]
    return Targets(np.triu(chains), matches**3 * (matches.max() >= RIGHT_ENOUGH), np.array(sentences), np.array(known))


def network_loss(
    network: GraphNetwork, layouts: Sequence[Layout], targets: Sequence[Targets], numbers: Tensor
) -> Tensor:
    beliefs = network([layouts[number].arrays for number in numbers.tolist()])
    batch = [targets[number] for number in numbers.tolist()]
    chains, answers, sentences, known = (stacked(part, beliefs.chains.device) for part in zip(*batch, strict=True))

    def missed(believed: Tensor, worth: Tensor) -> Tensor:
        total = (believed + worth.log().clamp(min=NEVER)).logsumexp(1)
        return -(total * (worth.amax(1) > 0)).mean()

    support = functional.binary_cross_entropy_with_logits(beliefs.sentences, sentences, known, reduction="sum")
    return (
        missed(beliefs.chains.flatten(1), chains.flatten(1))
        + missed(beliefs.answers, answers)
        + 0.5 * support / len(batch)
    )
