"""A decoder that emits operators top-down, so that only well-typed programs appear."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from kbqa.programs.parsing.grammar import Gap, Grammar, Program
from kbqa.scoring.batching import pad

_NEVER = -1e9  # a finite log-probability, so that no gradient is NaN


class Scored(NamedTuple):
    log_probabilities: Tensor  # (programs)
    log_attention: Tensor  # (programs, operators, tokens); rows past a program's end mean nothing


class Parse(NamedTuple):
    program: Program
    log_probability: float
    attention: Tensor  # (operators, tokens), on the CPU; 0 on padding


class _Reading(NamedTuple):
    """The decoder's state, with a row for each program under way."""

    tokens: Tensor
    mask: Tensor
    hidden: Tensor
    cell: Tensor
    context: Tensor  # what the last step read
    coverage: Tensor  # how much of each token earlier operators took as their text

    def rows(self, rows: Tensor) -> _Reading:
        return _Reading(*(part[rows] for part in self))


class Parser(nn.Module):
    """Reads any encoder's token states (questions, tokens, `token_width`), with a mask that is true on real tokens.

    The attention with which an operator is emitted is its text argument.
    """

    fits: Tensor
    shortest: Tensor
    takes_text: Tensor

    def __init__(self, grammar: Grammar, token_width: int, width: int = 128, dropout: float = 0.0) -> None:
        super().__init__()
        self.grammar = grammar
        operators = list(grammar.operators.values())
        self.project = nn.Linear(token_width, width)
        self.start = nn.Linear(width, width)
        self.previous = nn.Embedding(len(operators) + 1, width)  # the last row starts a program
        self.slot = nn.Embedding(len(grammar.slots), width)
        self.recurrence = nn.LSTMCell(2 * width, width)
        self.query = nn.Linear(width, width + 1)  # the extra number weighs coverage
        self.choose = nn.Sequential(
            nn.Linear(2 * width, width), nn.Tanh(), nn.Dropout(dropout), nn.Linear(width, len(operators))
        )
        tables = {
            "fits": [[operator.result in slot for operator in operators] for slot in grammar.slots],
            "shortest": [grammar.shortest(operator) for operator in operators],
            "takes_text": [operator.text for operator in operators],
        }
        for name, table in tables.items():
            self.register_buffer(name, torch.tensor(table), persistent=False)

    def score(
        self, states: Tensor, mask: Tensor, programs: Sequence[Program], owners: Sequence[int] | None = None
    ) -> Scored:
        """Differentiable. `owners` gives each program's question, if they are not one to one."""
        device = states.device
        gaps = [self.grammar.gaps(program) for program in programs]
        slots, rooms = (pad([[gap[part] for gap in each] for each in gaps])[0].to(device) for part in (0, 1))
        chosen, real = (part.to(device) for part in pad([self._numbers(program) for program in programs]))
        previous = torch.cat([torch.full_like(chosen[:, :1], len(self.shortest)), chosen[:, :-1]], 1)
        reading = self._begin(states, mask)
        if owners is not None:
            reading = reading.rows(torch.as_tensor(owners, device=device))
        outputs, attentions = [], []
        for step, inputs in enumerate((self.previous(previous) + self.slot(slots)).unbind(1)):
            reading, log_attention = self._advance(reading, inputs)
            outputs.append(torch.cat([reading.hidden, reading.context], 1))
            attentions.append(log_attention)
            reading = self._covered(reading, chosen[:, step], log_attention.exp())
        choices = self._choices(torch.stack(outputs, 1), slots, rooms).gather(2, chosen[..., None])[..., 0]
        return Scored(choices.masked_fill(~real, 0).sum(1), torch.stack(attentions, 1))

    @torch.no_grad()
    def search(self, states: Tensor, mask: Tensor, beam: int = 4) -> list[list[Parse]]:
        """For each question at least one and at most `beam` programs, best first."""
        device, names = states.device, list(self.grammar.operators)
        reading = self._begin(states, mask)
        found: list[list[Parse]] = [[] for _ in states]
        owners = list(range(len(states)))
        prefixes: list[Program] = [()] * len(states)
        totals = torch.zeros(len(states), device=device)
        previous = torch.full((len(states),), len(names), device=device)
        attention = torch.zeros(len(states), 0, mask.shape[1], device=device)
        while prefixes:
            gaps: list[Gap | None] = [self.grammar.gap(prefix) for prefix in prefixes]
            slots, rooms = torch.tensor(gaps, device=device).T
            reading, log_attention = self._advance(reading, self.previous(previous) + self.slot(slots))
            attention = torch.cat([attention, log_attention.exp()[:, None]], 1)
            scores = totals[:, None] + self._choices(torch.cat([reading.hidden, reading.context], 1), slots, rooms)
            kept = []
            for row, number, score in _best_of_each(scores, owners, beam):
                program, finished = (*prefixes[row], names[number]), found[owners[row]]
                # Scores only fall, so a prefix that is behind a full list of programs stays behind.
                if len(finished) >= beam and score <= finished[beam - 1].log_probability:
                    continue
                if self.grammar.gap(program):
                    kept.append((row, number, program))
                else:
                    finished.append(Parse(program, score, attention[row].to("cpu", copy=True)))
                    finished.sort(key=lambda parse: -parse.log_probability)
            prefixes, owners = [program for _, _, program in kept], [owners[row] for row, _, _ in kept]
            rows, previous = torch.tensor([each[:2] for each in kept], dtype=torch.long, device=device).view(-1, 2).T
            totals, attention = scores[rows, previous], attention[rows]
            reading = self._covered(reading.rows(rows), previous, attention[:, -1])
        return [parses[:beam] for parses in found]

    def _numbers(self, program: Program) -> list[int]:
        return [self.grammar.numbers[name] for name in program]

    def _begin(self, states: Tensor, mask: Tensor) -> _Reading:
        tokens, mask = self.project(states).float(), mask.bool()
        mean = (tokens * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)
        hidden = self.start(mean).float().tanh()
        return _Reading(tokens, mask, hidden, torch.zeros_like(hidden), mean, tokens.new_zeros(mask.shape))

    def _advance(self, reading: _Reading, inputs: Tensor) -> tuple[_Reading, Tensor]:
        hidden, cell = self.recurrence(torch.cat([inputs, reading.context], 1), (reading.hidden, reading.cell))
        query = self.query(hidden).float()
        logits = (reading.tokens * query[:, None, :-1]).sum(2) + 4 * query[:, -1:] * reading.coverage
        log_attention = logits.masked_fill(~reading.mask, _NEVER).log_softmax(1)
        context = (reading.tokens * log_attention.exp()[..., None]).sum(1)
        return reading._replace(hidden=hidden.float(), cell=cell.float(), context=context), log_attention

    def _covered(self, reading: _Reading, operators: Tensor, attention: Tensor) -> _Reading:
        return reading._replace(coverage=reading.coverage + attention * self.takes_text[operators, None])

    def _choices(self, outputs: Tensor, slots: Tensor, rooms: Tensor) -> Tensor:
        allowed = self.fits[slots] & (self.shortest <= rooms[..., None])
        return self.choose(outputs).float().masked_fill(~allowed, _NEVER).log_softmax(-1)


def _best_of_each(scores: Tensor, owners: Sequence[int], beam: int) -> list[tuple[int, int, float]]:
    """The row, column and score of each owner's `beam` best allowed entries, best first."""
    best, columns = scores.topk(min(beam, scores.shape[1]))
    entries: dict[int, list[tuple[int, int, float]]] = {}
    for row, (values, numbers) in enumerate(zip(best.tolist(), columns.tolist(), strict=True)):
        allowed = [(row, number, value) for number, value in zip(numbers, values, strict=True) if value > _NEVER / 2]
        entries.setdefault(owners[row], []).extend(allowed)
    return [entry for each in entries.values() for entry in sorted(each, key=lambda entry: -entry[2])[:beam]]
