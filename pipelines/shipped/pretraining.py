"""Trains the ranker on lessons."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from kbqa.programs.search.fitting import Lesson, Noise, batches_of, loss
from kbqa.programs.search.ranker import Ranker
from kbqa.scoring.training import Objective, TrainingSettings, train

_BATCH_SIZE = 48
_NOISE = Noise(word=0.08, meaning=0.25, part_meanings=0.3)


def fit_ranker(
    ranker: Ranker,
    lessons: Sequence[Lesson],
    epochs: int,
    rate: float,
    checkpoint: Path | None = None,
    validate: Callable[[], float] | None = None,
) -> None:
    objective = Objective(
        lambda batch: loss(ranker, [lessons[at] for at in batch.tolist()], _NOISE),
        torch.optim.AdamW(ranker.parameters(), rate, (0.9, 0.98), weight_decay=0.05, fused=True),
    )
    settings = TrainingSettings(
        epochs, warmup=0.03, decay=True, mixed_precision=False, max_gradient_norm=2.0, checkpoint=checkpoint
    )
    train(ranker, [objective], batches_of(lessons, _BATCH_SIZE), settings, validate)
