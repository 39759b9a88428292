"""Checks that a program's relations and classes account for each word of its question.

The ranker only learns to prefer one relation to another, so it takes the nearest even when none fits: "currency" for
"inflation". The checker learns the difference, from right programs and from the same with a near miss swapped in.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kbqa.programs.search.batch import Batch
from kbqa.programs.search.lexicon import ANCHORS
from kbqa.programs.search.menu import MOSTLY, SHAPE, Menu
from kbqa.programs.search.operators import OPS

_HIDDEN, _SENSE = 96, 64
# Those that compare one word with one part. The others depend on which rivals the graph happens to have.
_MATCH = [0, 1, 2, 3, 4, 5, 6, 8, 9]


class Checker(nn.Module):
    def __init__(self, words: int) -> None:
        super().__init__()
        self.word = nn.Embedding(words, _HIDDEN)
        self.token = nn.Linear(len(ANCHORS) + SHAPE.stop, _HIDDEN)
        self.windows = nn.ModuleList(nn.Linear(3 * _HIDDEN, _HIDDEN) for _ in range(2))
        self.heads = nn.Linear(_HIDDEN, _SENSE + 2)
        self.part = nn.Sequential(nn.Linear(len(ANCHORS), 2 * _SENSE), nn.ReLU(), nn.Linear(2 * _SENSE, _SENSE))
        self.match = nn.Sequential(nn.Linear(len(_MATCH), 16), nn.ReLU(), nn.Linear(16, 1))
        self.dropout = nn.Dropout(0.1)
        nn.init.normal_(self.word.weight, std=0.3)

    def forward(self, batch: Batch) -> Tensor:
        """Logits, (questions, 1 + parts, tokens): that a word needs no part, then that each part explains it."""
        real = (torch.arange(batch.word_ids.shape[1], device=batch.lengths.device) < batch.lengths[:, None])[..., None]
        given = torch.cat([batch.word_meanings * 3, batch.token_features[..., SHAPE]], -1)
        tokens = self.word(batch.word_ids) + self.token(given)
        for window in self.windows:
            padded = functional.pad(self.dropout(tokens) * real, (0, 0, 1, 1))
            tokens = tokens + window(torch.cat([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]], -1)).relu()
        senses, alone, ease = self.heads(tokens).split([_SENSE, 1, 1], -1)
        match = batch.match[..., _MATCH]
        spelt = self.match(match)[..., 0] + 4 * match[..., :3].sum(-1) - 2
        explained = spelt + self.part(batch.part_meanings * 3) @ senses.mT / 2 + ease.mT
        return torch.cat([(alone + 2).masked_fill(~real, 30).mT, explained], 1)


def parts_used(menu: Menu, actions: Sequence[int]) -> tuple[list[int], np.ndarray]:
    """The hops among some actions, and the classes whose members they pass through, named or not."""
    taken = [action - OPS for action in actions if action >= OPS]
    first_class = len(menu.hops)
    classes = menu.fit[taken, first_class : menu.first_mention].max(0, initial=0) > MOSTLY
    return [action for action in taken if action < first_class], np.flatnonzero(classes) + first_class


def rows_used(hops: list[int], classes: np.ndarray, menu: Menu) -> np.ndarray:
    """The rows of the checker's logits that count for a program."""
    return np.concatenate([[0], menu.rows[hops] + 1, menu.rows[classes] + 1])
