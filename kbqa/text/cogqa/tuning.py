"""Training System 1: low-rank deltas in the reader's top layers, from cached states of the lower ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kbqa.scoring.batching import shuffled_batches
from kbqa.scoring.lowrank import scaled_deltas, stack_deltas
from kbqa.scoring.training import Objective, TrainingSettings, seed_everything, train
from kbqa.text.cogqa.extraction import TUNED_LAYERS, Extractor, Window, cached_states, first_sentence, windows_of
from kbqa.text.cogqa.supervision import Lesson
from kbqa.text.reader import Reader

EPOCHS, BATCH, RANK = 2, 12, 16
_DELTA_RATE, _HEAD_RATE = 6e-4, 6e-4
_HOP_WEIGHT = 0.3
# States take 1.5 kB a token. Beyond this many, they are computed again in each epoch.
MAX_CACHED_TOKENS = 2_000_000


class Tuned(NamedTuple):
    deltas: Mapping[str, Tensor]
    heads: Mapping[str, Tensor]

    def extractor(self, rank: int = 0) -> Extractor:
        return Extractor(Reader(tuned_layers=TUNED_LAYERS, rank=rank, deltas=self.deltas), self.heads)


def tune(start: Tuned, lessons: Sequence[Lesson], epochs: int, seed: int, checkpoint: Path | None) -> Tuned:
    """The deltas that it returns go on top of those of `start`."""
    seed_everything(seed)
    extractor = start.extractor(RANK)
    reader = extractor.reader
    cut = windows_of(reader, [lesson.visit for lesson in lessons])
    lengths = [len(window.ids) for window in cut]
    cache: dict[tuple[int, ...], Tensor] = {}
    cached = int(np.searchsorted(np.cumsum(lengths), MAX_CACHED_TOKENS))
    cached_states(reader, cut[:cached], cache)

    def loss(numbers: Tensor) -> Tensor:
        batch = [cut[number] for number in numbers.tolist()]
        states = cached_states(reader, batch, cache if cached == len(cut) else dict(cache))
        return _loss(extractor, batch, states, [lessons[window.visit] for window in batch])

    deltas = [parameter for parameter in reader.top.parameters() if parameter.requires_grad]
    groups = [{"params": deltas, "lr": _DELTA_RATE}, {"params": extractor.heads.parameters(), "lr": _HEAD_RATE}]
    settings = TrainingSettings(
        epochs, BATCH, seed, warmup=0.06, decay=True, max_gradient_norm=1, checkpoint=checkpoint, description="System 1"
    )
    objective = Objective(loss, torch.optim.AdamW(groups))
    train(extractor, [objective], lambda random: shuffled_batches(len(cut), BATCH, random), settings)
    return Tuned(reader.deltas(), {name: value.cpu() for name, value in extractor.heads.state_dict().items()})


def averaged(start: Tuned, runs: Sequence[Tuned]) -> Tuned:
    """Runs that began from the same weights stay close enough for their mean to be a good model."""
    deltas = start.deltas
    for run in runs:
        deltas = stack_deltas(deltas, scaled_deltas(run.deltas, 1 / len(runs)))
    return Tuned(deltas, {name: torch.stack([run.heads[name] for run in runs]).mean(0) for name in runs[0].heads})


def _loss(extractor: Extractor, batch: Sequence[Window], states: Sequence[Tensor], lessons: Sequence[Lesson]) -> Tensor:
    logits = extractor(batch, states)
    # Position 0 is the null threshold, whose logit is 0.
    spans = functional.pad(logits.spans, (0, 0, 1, 0)).log_softmax(1)
    right = torch.zeros(spans.shape, dtype=torch.bool)
    supporting, known = torch.zeros(logits.sentences.shape), torch.zeros(logits.sentences.shape)
    for row, (window, lesson) in enumerate(zip(batch, lessons, strict=True)):
        for column, wanted in ((0, lesson.answers), (2, lesson.hops)):
            for first, last in [*filter(None, (window.tokens_of(*span) for span in wanted))] or [(-1, -1)]:
                right[row, first + 1, column] = right[row, last + 1, column + 1] = True
        if lesson.sentences is not None:
            numbers = np.arange(first_sentence(window.sentences), window.sentences[-1] + 1)
            known[row, : len(numbers)] = 1
            supporting[row, : len(numbers)] = torch.from_numpy(np.isin(numbers, lesson.sentences))
    device = spans.device
    missed = -spans.masked_fill(~right.to(device), -torch.inf).logsumexp(1).mean(0)
    relevant = torch.tensor([float(lesson.relevant) for lesson in lessons], device=device)
    entropy = functional.binary_cross_entropy_with_logits
    sentences = entropy(logits.sentences, supporting.to(device), known.to(device), reduction="sum") / len(batch)
    return missed[:2].mean() + _HOP_WEIGHT * missed[2:].mean() + 0.4 * sentences + entropy(logits.relevance, relevant)
