"""What the Zooming Network and its baseline share."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kbqa.scoring.batching import length_batches
from kbqa.text.zooming.batch import OPENINGS, Batch, Tagging
from kbqa.text.zooming.tokens import SHAPES

WORD_SIZE, WORD_SPREAD = 64, 0.4
WORD_DROPOUT, DROPOUT = 0.4, 0.4
SHAPE_MULTIPLE = 4  # oneDNN compiles a kernel for each new shape, so lengths are filled up to a multiple of this


class Tagger(nn.Module):
    """A network that labels tokens, from a vector for each word and one for each shape and opening."""

    excerpt_sentences: int  # in one training example
    batch_size: int

    def __init__(self, words: int) -> None:
        super().__init__()
        self.words, self.forms = nn.Embedding(words, WORD_SIZE), nn.Embedding(SHAPES * OPENINGS, WORD_SIZE)
        nn.init.normal_(self.words.weight, std=WORD_SPREAD)
        nn.init.normal_(self.forms.weight, std=0.1)
        nn.init.zeros_(self.words.weight[0])  # of unknown words

    def loss(self, batch: Batch, weights: np.ndarray) -> Tensor:
        """`weights` holds one for each label."""
        raise NotImplementedError

    def decode(self, batch: Batch) -> Tagging:
        raise NotImplementedError

    @property
    def size(self) -> int:
        """The number of weights beside the word vectors."""
        return sum(weights.numel() for weights in self.parameters()) - self.words.weight.numel()

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.words.weight.device)

    def token_vectors(self, batch: Batch) -> Tensor:
        words = batch.words
        if self.training:
            words = words * (torch.rand(len(words)) > WORD_DROPOUT).numpy()
        return self.words(self.tensor(words)).add_(self.forms(self.tensor(batch.shapes * OPENINGS + batch.openings)))


class BiLSTM(nn.Module):
    """Reads sequences that lie end to end, those of like length together, and never reads padding before a token.

    Each direction is a call of the fused kernel, which on a CPU takes no packed sequences.
    """

    def __init__(self, inputs: int, units: int, tokens_at_once: int) -> None:
        super().__init__()
        self.directions = nn.ModuleList(nn.LSTM(inputs, units) for _ in range(2))
        self.tokens_at_once = tokens_at_once

    def forward(self, vectors: Tensor, bounds: np.ndarray) -> Tensor:
        if torch.is_autocast_enabled(vectors.device.type):
            vectors = vectors.to(torch.get_autocast_dtype(vectors.device.type))
        lengths = np.diff(bounds)
        states, places, filled = [], np.empty((len(vectors), 2), np.int64), 0
        for group in length_batches(lengths.tolist(), self.tokens_at_once):
            firsts, sizes = bounds[group], lengths[group]
            steps = np.arange(sizes[-1] + -sizes[-1] % SHAPE_MULTIPLE)[:, None]
            real, steps = steps < sizes, np.minimum(steps, sizes - 1)
            for direction, rows in enumerate((firsts + steps, firsts + sizes - 1 - steps)):
                states.append(self.directions[direction](rows_of(vectors, rows))[0].flatten(0, 1))
                places[rows[real], direction] = filled + np.flatnonzero(real)
                filled += rows.size
        return rows_of(torch.cat(states), places).flatten(1)


def rows_of(table: Tensor, rows: np.ndarray) -> Tensor:
    return functional.embedding(torch.from_numpy(rows).to(table.device), table)
