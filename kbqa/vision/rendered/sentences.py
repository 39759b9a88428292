"""Word vectors and a bidirectional LSTM, learnt from nothing: these questions use under a hundred words."""

import torch
from torch import Tensor, nn


class SentenceEncoder(nn.Module):
    def __init__(self, words: int, width: int, word_width: int = 32) -> None:
        super().__init__()
        self.words = nn.Embedding(words, word_width)
        # Two, rather than one over packed sequences, which takes three times as long on a CPU.
        self.directions = nn.ModuleList(nn.LSTM(word_width, width // 2, batch_first=True) for _ in range(2))

    def forward(self, words: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Each word's state, and the last state of both directions. Padding, at the right, changes neither."""
        rows, last = torch.arange(len(words), device=words.device), mask.sum(1) - 1
        mirror = (last[:, None] - torch.arange(words.shape[1], device=words.device)).remainder(words.shape[1])
        forward = self.directions[0](self.words(words))[0]
        backward = self.directions[1](self.words(words.gather(1, mirror)))[0]
        places = (mirror + rows[:, None] * words.shape[1]).flatten()
        backward = backward.flatten(0, 1).index_select(0, places).view_as(forward)
        return torch.cat([forward, backward], 2), torch.cat([forward[rows, last], backward[:, 0]], 1)
