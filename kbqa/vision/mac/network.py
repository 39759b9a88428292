"""The MAC network (Hudson and Manning 2018), over any set of vectors."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kbqa.vision.rendered.sentences import SentenceEncoder

_NEVER = -1e4
_TALLIES = 4  # numbers that tell the write unit how many items a step found


@dataclass(frozen=True)
class Design:
    width: int = 64  # of the items and the memory
    control_width: int = 96  # of the words and the control
    steps: int = 6
    self_attention: bool = True  # the write unit also reads earlier memories
    gate: bool = True  # and may keep the last one


class Thought(NamedTuple):
    logits: Tensor  # (questions, answers)
    words: Tensor  # (questions, steps, words): the control unit's attention
    items: Tensor  # (questions, steps, items): the read unit's


class MacNetwork(nn.Module):
    def __init__(self, words: int, features: int, answers: int, design: Design) -> None:
        super().__init__()
        self.design, width = design, design.width
        self.encoder = SentenceEncoder(words, design.control_width)
        self.stem = nn.Sequential(nn.Linear(features, width), nn.ELU(), nn.Linear(width, width))
        self.blank = nn.Parameter(torch.zeros(width))  # an item to attend to when nothing fits
        self.control = _Control(design)
        self.read, self.write = _Read(design), _Write(design)
        self.first_memory = nn.Parameter(torch.zeros(width))
        both = width + design.control_width
        self.classify = nn.Sequential(nn.Linear(both, both), nn.GELU(), nn.Linear(both, answers))

    def forward(self, words: Tensor, word_mask: Tensor, items: Tensor, item_mask: Tensor) -> Thought:
        states, question = self.encoder(words, word_mask)
        controls, word_attention = self.control(states, word_mask, question)
        items = self.stem(items)
        items = torch.cat([self.blank.to(items).expand(len(items), 1, -1), items], 1)
        barred = functional.pad(~item_mask, (1, 0)) * _NEVER
        prepared = self.read.prepare(items)
        memories, attentions = [self.first_memory.expand(len(items), -1)], []
        marks = barred.new_zeros(*barred.shape, 2)
        for step, control in enumerate(controls.unbind(1)):
            logits = self.read(prepared, memories[-1], control, marks) + barred
            attention, fits = logits.softmax(1), logits.sigmoid()
            marks = torch.stack([attention, fits], 2)
            found = _mixture(attention, items)
            memories.append(self.write(found, fits[:, 1:].sum(1), memories, controls[:, : step + 1]))
            attentions.append(attention[:, 1:])
        logits = self.classify(torch.cat([memories[-1], question], 1)).float()
        return Thought(logits, word_attention, torch.stack(attentions, 1))


class _Control(nn.Module):
    """Not recurrent, as in the authors' default, so all steps are computed at once."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        width = design.control_width
        self.queries = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, design.steps * width))

    def forward(self, states: Tensor, mask: Tensor, question: Tensor) -> tuple[Tensor, Tensor]:
        queries = self.queries(question).unflatten(1, (-1, states.shape[2]))
        attention = (queries @ states.mT).float().masked_fill(~mask[:, None], _NEVER).softmax(2)
        return attention.to(states) @ states, attention


class _Read(nn.Module):
    def __init__(self, design: Design) -> None:
        super().__init__()
        width = design.width
        self.items = nn.Linear(width, 2 * width)
        self.memory = nn.Linear(width, 2 * width)
        self.joint = nn.Linear(width + 2, width, bias=False)
        self.control = nn.Linear(design.control_width, 2 * width + 1)

    def prepare(self, items: Tensor) -> list[Tensor]:
        """What is the same at every step."""
        return [part.contiguous() for part in self.items(items).chunk(2, 2)]

    def forward(self, prepared: list[Tensor], memory: Tensor, control: Tensor, marks: Tensor) -> Tensor:
        """A logit for each item. `marks` says how the last step took each, so that steps can build on a set."""
        keys, own = prepared
        gain, shift = self.memory(memory)[:, None].chunk(2, 2)
        weights, offset, threshold = self.control(control)[:, None].split(keys.shape[2], 2)
        joint = (self.joint(torch.cat([keys * gain, marks.to(keys)], 2)) + own + (shift + offset)).relu_()
        return (weights * joint).sum(2).float() + threshold[:, 0]


class _Write(nn.Module):
    def __init__(self, design: Design) -> None:
        super().__init__()
        width, control = design.width, design.control_width
        self.merge = nn.Linear(2 * width + _TALLIES, width)
        self.compare = nn.Linear(control, control, bias=False) if design.self_attention else None
        self.recall = nn.Linear(width, width, bias=False) if design.self_attention else None
        self.gate = nn.Linear(control, width) if design.gate else None

    def forward(self, found: Tensor, count: Tensor, memories: list[Tensor], controls: Tensor) -> Tensor:
        """`controls` runs up to this step, and `memories` from the first up to the last step's."""
        tallies = torch.stack([count / 2, count.clamp(max=1), count.clamp(max=2), count.log1p()], 1)
        memory = self.merge(torch.cat([found, tallies, memories[-1]], 1)).float()
        if self.compare and self.recall and len(memories) > 1:
            attention = (self.compare(controls[:, -1:]) * controls[:, :-1]).sum(2).float().softmax(1)
            memory = memory + self.recall(_mixture(attention, torch.stack(memories[1:], 1)))
        if self.gate:
            memory = torch.lerp(memories[-1], memory, (self.gate(controls[:, -1]).float() + 1).sigmoid())
        return memory


def _mixture(attention: Tensor, vectors: Tensor) -> Tensor:
    # On a CPU, a batch of such small matrix products is several times slower.
    return (attention.to(vectors)[..., None] * vectors).sum(1)
