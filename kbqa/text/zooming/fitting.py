"""Training either network on excerpts of documents."""

import hashlib
import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from kbqa.reasoners import Schedule
from kbqa.scoring.batching import shuffled_batches
from kbqa.scoring.training import Objective, TrainingSettings, train
from kbqa.text.zooming.batch import Batch, Document, Excerpt
from kbqa.text.zooming.layers import Tagger

MIN_EPOCHS, MIN_UPDATES = 10, 500  # unless the schedule names the epochs
RATE, TABLE_RATE, WEIGHT_DECAY = 3e-3, 1e-2, 0.05
# A label's weight is its frequency, as a share of the commonest and at least RAREST, to the power of -BALANCE.
BALANCE, RAREST = 0.5, 0.03


def fit(network: Tagger, documents: Sequence[Document], schedule: Schedule) -> int:
    """Trains the network, and gives the number of epochs."""
    counts = [len(document.layout.earlier) for document in documents]
    tokens = np.bincount(np.concatenate([document.labels for document in documents]))
    weights = np.maximum(tokens / tokens.max(), RAREST).astype(np.float32) ** -BALANCE

    def draw(random: np.random.Generator) -> list[np.ndarray]:
        rows = np.array(
            [
                (
                    number,
                    first,
                    end,
                    documents[number].layout.sentences[end] - documents[number].layout.sentences[first],
                )
                for number, count in enumerate(counts)
                for first, end in pairwise(_cuts(count, network.excerpt_sentences, random))
            ]
        )
        return [rows[batch, :3] for batch in shuffled_batches(len(rows), network.batch_size, random, rows[:, 3])]

    def loss(rows: Tensor) -> Tensor:
        excerpts = [Excerpt(documents[number], first, end) for number, first, end in rows.tolist()]
        return network.loss(Batch(excerpts), weights)

    epochs = schedule.epochs or max(MIN_EPOCHS, math.ceil(MIN_UPDATES / len(draw(np.random.default_rng(0)))))
    checkpoint = None
    if schedule.checkpoints:
        schedule.checkpoints.mkdir(parents=True, exist_ok=True)
        checkpoint = schedule.checkpoints / f"labeller-{_digest(documents)}.safetensors"
    settings = TrainingSettings(
        epochs, seed=schedule.seed, warmup=0.05, decay=True, max_gradient_norm=2.0, checkpoint=checkpoint
    )
    train(network, [Objective(loss, _optimizer(network))], draw, settings)
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    return epochs


def _cuts(sentences: int, size: int, random: np.random.Generator) -> list[int]:
    """Bounds of excerpts, which fall elsewhere in each epoch. A document of about that size stays whole."""
    inner = range(int(random.integers(size // 2, size + size // 2)), sentences - size // 4, size)
    return [0, *inner, sentences]


def _optimizer(network: Tagger) -> torch.optim.Optimizer:
    tables = [module.weight for module in network.modules() if isinstance(module, nn.Embedding)]
    others = [weights for weights in network.parameters() if all(weights is not table for table in tables)]
    groups = [{"params": tables, "lr": TABLE_RATE}, {"params": others, "lr": RATE}]
    return torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)


def _digest(documents: Sequence[Document]) -> str:
    """So that a run resumes only on the data that it began with."""
    digest = hashlib.sha256()
    for document in documents:
        for numbers in (document.words, document.labels, document.begins):
            digest.update(numbers.tobytes())
    return digest.hexdigest()[:16]
