"""A bidirectional LSTM over texts of any lengths at once.

On a CPU, torch's fused kernel takes no packed sequences and costs milliseconds a call, so a call for each length
spends half its time outside the arithmetic. This one also lets a caller project each distinct word only once.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

# oneDNN compiles a kernel for each new matrix shape, so a step's rows are filled up to a multiple of this.
ROW_MULTIPLE = 8


class Packing:
    """Where each word of some texts lies when all first words come first, then all second words, and so on."""

    def __init__(self, texts: Sequence[Sequence[int]], device: torch.device) -> None:
        lengths = np.array([len(text) for text in texts])
        ranks = np.argsort(np.argsort(-lengths, kind="stable"))
        widths = (lengths > np.arange(lengths.max())[:, None]).sum(1)
        if len(texts) > ROW_MULTIPLE:
            widths += -widths % ROW_MULTIPLE
        step_starts, text_starts = widths.cumsum() - widths, lengths.cumsum() - lengths
        owners = np.repeat(np.arange(len(texts)), lengths)
        positions = np.arange(len(owners)) - text_starts[owners]
        places = step_starts[positions] + ranks[owners]
        words, mirror = np.zeros(widths.sum(), np.int64), np.arange(widths.sum())
        words[places] = list(chain.from_iterable(texts))
        mirror[places] = step_starts[lengths[owners] - 1 - positions] + ranks[owners]
        self.widths: list[int] = widths.tolist()
        self.words, self.mirror, self._places, self._text_starts = (
            torch.from_numpy(numbers).to(device) for numbers in (words, mirror, places, text_starts)
        )

    def maximum(self, states: Tensor) -> Tensor:
        """For each text, the maximum over its positions."""
        return functional.embedding_bag(self._places, states.float(), self._text_starts, mode="max")


class PackedLSTM(nn.Module):
    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.units = units
        # For each direction: the input, forget and output gates, then the candidate.
        self.project = nn.ModuleList(nn.Linear(inputs, 4 * units) for _ in range(2))
        self.recur = nn.ModuleList(nn.Linear(units, 4 * units, bias=False) for _ in range(2))

    def forward(self, vectors: Tensor, packing: Packing, rows: Tensor | None = None) -> Tensor:
        """Both directions' states at each place, whose input is `vectors[rows[place]]`, or else `vectors[place]`."""
        forward, backward = (project(vectors) for project in self.project)
        if rows is not None:
            forward = functional.embedding(rows, forward)
        backward = functional.embedding(packing.mirror if rows is None else rows[packing.mirror], backward)
        forward, backward = (
            self._run(*pair, packing.widths) for pair in zip((forward, backward), self.recur, strict=True)
        )
        return torch.cat([forward, functional.embedding(packing.mirror, backward)], 1)

    def single(self, vectors: Tensor) -> Tensor:
        """The states of texts that are one vector long."""
        return torch.cat([self._cell(project(vectors), None)[0] for project in self.project], 1)

    def _run(self, inputs: Tensor, recur: nn.Module, widths: list[int]) -> Tensor:
        first, *others = inputs.split(widths)
        state, memory = self._cell(first, None)
        states = [state]
        for step in others:
            if len(step) < len(state):
                state, memory = state[: len(step)], memory[: len(step)]
            state, memory = self._cell(step + recur(state), memory)
            states.append(state)
        return torch.cat(states)

    def _cell(self, gates: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        admit, keep, show, candidate = gates.chunk(4, 1)
        new = admit.sigmoid() * candidate.tanh()
        memory = new if memory is None else new + keep.sigmoid() * memory
        return show.sigmoid() * memory.tanh(), memory
