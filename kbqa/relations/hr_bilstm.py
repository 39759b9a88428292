"""The hierarchical residual BiLSTM of Yu et al. (2017), which matches a question with a relation by cosine."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from kbqa.relations.packed_lstm import PackedLSTM, Packing

DROPOUT = 0.1  # of word vectors
TEXTS_AT_ONCE = 512

Words = tuple[int, ...]


class Table(nn.Module):
    """Vectors of which only some rows learn, so that the optimiser never visits the others."""

    start: Tensor
    slots: Tensor

    def __init__(self, vectors: Tensor, learning: Iterable[int] = ()) -> None:
        super().__init__()
        rows = sorted(set(learning))
        slots = torch.zeros(len(vectors), dtype=torch.long)
        slots[rows] = torch.arange(1, len(rows) + 1)
        self.register_buffer("start", vectors, persistent=False)
        self.register_buffer("slots", slots, persistent=False)
        self.moves = nn.Embedding(len(rows) + 1, vectors.shape[1], padding_idx=0).requires_grad_(bool(rows))
        nn.init.zeros_(self.moves.weight)

    def forward(self, rows: Tensor) -> Tensor:
        rows = rows.to(self.start.device)
        return functional.embedding(rows, self.start) + self.moves(self.slots[rows])

    def vectors(self) -> Tensor:
        return self(torch.arange(len(self.start))).detach()


class HRBiLSTM(nn.Module):
    def __init__(self, words: Table, units: int) -> None:
        super().__init__()
        self.words = words
        self.dropout = nn.Dropout(DROPOUT)
        self.lower = PackedLSTM(words.start.shape[1], units)
        self.upper = PackedLSTM(2 * units, units)

    def questions(self, texts: Sequence[Words]) -> Tensor:
        """A unit vector for each question: the maximum over positions of the sum of both layers."""
        return functional.normalize(self._pooled(texts, both_layers=True))

    def relations(self, names: Sequence[Words], tokens: Tensor | None) -> Tensor:
        """A unit vector for each relation: the maximum over its name's words and over its own vector, if given."""
        pooled = self._pooled(names, both_layers=False)
        if tokens is not None:
            pooled = torch.maximum(pooled, self.lower.single(tokens).float())
        return functional.normalize(pooled)

    def _pooled(self, texts: Sequence[Words], both_layers: bool) -> Tensor:
        numbers = {text: number for number, text in enumerate(dict.fromkeys(texts))}
        distinct, device, pooled = list(numbers), self.words.start.device, []
        for start in range(0, len(distinct), TEXTS_AT_ONCE):
            packing = Packing(distinct[start : start + TEXTS_AT_ONCE], device)
            words, rows = packing.words.unique(return_inverse=True)
            states = self.lower(self.dropout(self.words(words)), packing, rows)
            pooled.append(packing.maximum(states + self.upper(states, packing) if both_layers else states))
        return functional.embedding(torch.tensor([numbers[text] for text in texts], device=device), torch.cat(pooled))


def ranking_loss(questions: Tensor, relations: Tensor, right: Tensor, margin: float) -> Tensor:
    """For each question, the sum of the hinges between its best right relation and every wrong one."""
    # In float32: half precision would round cosines by more than close relations differ.
    with torch.autocast(questions.device.type, enabled=False):
        cosines = questions @ relations.T
    best = cosines.masked_fill(~right, -2).amax(1, keepdim=True)
    return (margin - best + cosines).relu().masked_fill(right, 0).sum(1).mean()
