"""The differentiable modules. Each runs on all of its calls in a batch at once."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kbqa.text.nmn import values
from kbqa.text.nmn.batch import COMPARISON_CHANNELS, Candidates
from kbqa.text.nmn.language import DECLINE, TIME_UNITS
from kbqa.text.nmn.layers import QUESTION_WIDTH, WIDTH, Calls, Linker, Links, Marker, rows_at
from kbqa.text.nmn.values import LONGEST_SPAN, NEVER, TINY, Amounts, Choices, Mentions, Value

_FAINT = 0.01  # a count leaves out fainter words, which would add up over a long passage
_FIRST_DAY, _LAST_DAY = 3, 4  # columns of the dates' values


class Output(NamedTuple):
    value: Value
    attention: Tensor  # (calls, passage words)
    stray: Tensor | None = None  # (calls): the window loss


class Modules(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.finder, self.sifter = Marker(0, (2.0, 3.0, 2.0), -4.0), Marker(7, (0.0, 0.0, 1.0), 1.5)
        self.number, self.date, self.start, self.end, self.role = (Linker() for _ in range(5))
        self.limits = nn.Linear(QUESTION_WIDTH, 3 * COMPARISON_CHANNELS)
        nn.init.zeros_(self.limits.weight)
        self.group = nn.Sequential(nn.Linear(2 * WIDTH, WIDTH // 2), nn.ReLU(), nn.Linear(WIDTH // 2, 1))
        self.edges = nn.Sequential(nn.Linear(WIDTH + 2, WIDTH // 2), nn.ReLU(), nn.Linear(WIDTH // 2, 2))
        self.lengths = nn.Parameter(-0.3 * torch.arange(LONGEST_SPAN))
        self.trust = nn.Parameter(torch.tensor([1.0, 1.0]))  # in the reader: of `relocate`, and of `read`
        self.narrative = nn.Parameter(torch.tensor(0.5))  # the logit that events are told in their order

    def named(self, name: str) -> Callable[..., Output]:
        """The module, which takes its `Calls` and then its inputs."""
        parts = name.split("-")
        if parts[0] == "compare":
            order = {"num": self._by_number, "date": self._by_date, "count": self._by_count}[parts[1]]
            return partial(self.compare, order=order, greater=parts[2] == "gt")
        if parts[0] == "find" and len(parts) > 2:
            return partial(self.extreme, sign=1 if "max" in parts else -1, second="second" in parts)
        for unit, ending in enumerate(TIME_UNITS):
            if name in (f"time-diff{ending}", f"duration{ending}"):
                return partial(self.duration if parts[0] == "duration" else self.time_diff, unit=unit)
        return getattr(self, "nothing" if name == DECLINE else name.replace("-", "_"))

    def find(self, calls: Calls) -> Output:
        return _marked(Mentions(self.finder(calls), values.naming(calls.argument)))

    def filter(self, calls: Calls, mentions: Mentions) -> Output:
        members = mentions.members
        clear = (2 * mentions.logits).sigmoid().detach()
        before, after = clear.cumsum(1) - clear, clear.sum(1, keepdim=True) - clear.cumsum(1)
        ranks = [(1 - (others - rank).abs()).relu() * clear for others in (before, after) for rank in range(3)]
        kept = self.sifter(calls, torch.stack([members.detach(), *ranks], 2)) + self._within_limits(calls, mentions)
        # The logit of the product of the two probabilities.
        logits = -torch.stack([-mentions.logits, -kept, -mentions.logits - kept]).logsumexp(0)
        return _marked(Mentions(logits, values.naming(calls.argument)))

    def relocate(self, calls: Calls, mentions: Mentions) -> Output:
        mask = calls.mask
        words = torch.arange(mask.shape[1], device=mask.device).expand_as(mask)
        bonus = self.trust[0] * self._pointers(calls).amax(2)[:, None]
        links = self.role(calls, mentions, words, mask, calls.argument.sigmoid(), bonus)
        return _marked(Mentions(values.logit(links.of_focus(), mask), mentions.naming), links.stray)

    def find_num(self, calls: Calls, mentions: Mentions) -> Output:
        batch = calls.reading.batch
        return self._stated(calls, self.number, mentions, batch.numbers, batch.percent[calls.owners.cpu()])

    def find_date(self, calls: Calls, mentions: Mentions) -> Output:
        links = _link(calls, self.date, mentions, calls.reading.batch.dates)
        dates = links.of_focus()
        return Output(Choices(dates), links.on_words(dates, calls.mask.shape[1]), links.stray)

    def extreme(self, calls: Calls, mentions: Mentions, sign: int, second: bool) -> Output:
        numbers = calls.reading.batch.numbers
        links = _link(calls, self.number, mentions, numbers)
        wins = values.ranked(links.of_members(), sign * numbers.values[calls.owners.cpu()], second)
        shares = links.shares()
        # Each number hands its chance back to the mentions that led to it.
        won = (shares / (shares.sum(1, keepdim=True) + TINY) * wins[:, None]).sum(2)
        attention = torch.zeros_like(mentions.logits).scatter(1, links.sources, won)
        return _marked(Mentions(values.logit(attention, calls.mask), mentions.naming), links.stray)

    def count(self, calls: Calls, mentions: Mentions) -> Output:
        batch, members = calls.reading.batch, mentions.members
        if not self.training:
            members = members * (members > _FAINT)
        numbers = batch.counted_by[calls.owners]
        words = batch.numbers.words[calls.owners].gather(1, numbers.clamp(min=0))
        passage = calls.passage
        is_group = (2 * self.group(torch.cat([passage, rows_at(passage, words)], 2))[..., 0] - 1).sigmoid()
        sizes = batch.numbers.values[calls.owners.cpu()].gather(1, numbers.clamp(min=0).cpu())
        return Output(values.count(members, members * is_group * (numbers >= 0), sizes), members)

    def sum(self, calls: Calls, mentions: Mentions) -> Output:
        numbers = calls.reading.batch.numbers
        links = _link(calls, self.number, mentions, numbers)
        present = links.of_members()
        amounts = values.total(present, numbers.values[calls.owners.cpu()])
        return Output(amounts, links.on_words(present, calls.mask.shape[1]), links.stray)

    def compare(
        self, calls: Calls, left: Mentions, right: Mentions, order: Callable[..., tuple[Tensor, Output]], greater: bool
    ) -> Output:
        lesser, (_, attention, stray) = order(calls, left, right)
        first, second = (lesser.flip(0) if greater else lesser)[:, :, None]
        logits = values.logit(first * left.focus + second * right.focus, calls.mask)
        naming = first[..., None] * left.naming + second[..., None] * right.naming
        return Output(Mentions(logits, naming), attention, stray)

    def time_diff(self, calls: Calls, left: Mentions, right: Mentions, unit: int) -> Output:
        dates = _in_unit(calls.reading.batch.dates, unit)
        return _joined(values.subtract, *(self._stated(calls, self.date, side, dates) for side in (left, right)))

    def duration(self, calls: Calls, mentions: Mentions, unit: int) -> Output:
        dates = _in_unit(calls.reading.batch.dates, unit)
        return _joined(values.elapsed, *(self._stated(calls, end, mentions, dates) for end in (self.start, self.end)))

    def add(self, calls: Calls, left: Amounts, right: Amounts) -> Output:
        return Output(values.add(left, right), _nowhere(calls))

    def subtract(self, calls: Calls, left: Amounts, right: Amounts) -> Output:
        return Output(values.subtract(left, right), _nowhere(calls))

    def hundred(self, calls: Calls) -> Output:
        certain = torch.ones_like(calls.rest[:, :1])
        return Output(Amounts.computed(certain, torch.full(certain.shape, 100.0, dtype=torch.float64)), _nowhere(calls))

    def span(self, calls: Calls, mentions: Mentions) -> Output:
        edges = 8 * (self.edges(torch.cat([calls.passage, self._pointers(calls)], 2)) / 3).tanh()
        starts, ends = edges.masked_fill(~calls.mask[..., None], NEVER).unbind(2)
        scores = starts[..., None] + values.following(ends, NEVER) + self.lengths
        return _spans(values.spans_around(mentions.focus, scores))

    def option(self, calls: Calls, mentions: Mentions) -> Output:
        return Output(Choices(mentions.naming), mentions.members)

    def read(self, calls: Calls) -> Output:
        starts, ends = calls.reading.batch.pointers[calls.owners].unbind(2)
        scores = self.trust[1] * (starts[..., None] + values.following(ends, -30))
        with_no_answer = functional.pad(scores.flatten(1), (0, 1)).softmax(1)
        return _spans(with_no_answer[:, :-1].view_as(scores))

    def nothing(self, calls: Calls) -> Output:
        return Output(Choices(torch.ones_like(calls.rest[:, :1])), _nowhere(calls))

    def _within_limits(self, calls: Calls, mentions: Mentions) -> Tensor:
        """A logit for each mention, by whether its number is below, at or above those of the argument."""
        with torch.no_grad():
            links = _link(calls, self.number, mentions, calls.reading.batch.numbers)
            signs = rows_at(calls.reading.batch.comparisons[calls.owners], links.words)
            sides = links.probabilities @ torch.cat([signs < 0, signs == 0, signs > 0], 2).float()
            has_limit = (calls.argument.sigmoid() * calls.reading.question_numbers[calls.owners]).amax(1, keepdim=True)
        wanted = 3 * self.limits(calls.mean_question(calls.argument.sigmoid())) * has_limit
        return torch.zeros_like(mentions.logits).scatter(1, links.sources, (sides @ wanted[..., None])[..., 0])

    def _pointers(self, calls: Calls) -> Tensor:
        """The reader's logits, from 0 at its favourite word down to -3."""
        logits = calls.reading.batch.pointers[calls.owners]
        return (logits - logits.amax(1, keepdim=True)).clamp(min=-12) / 4

    def _stated(
        self, calls: Calls, linker: Linker, mentions: Mentions, candidates: Candidates, percent: Tensor | None = None
    ) -> Output:
        links = _link(calls, linker, mentions, candidates)
        found = links.of_focus()
        amounts = Amounts.stated(found, candidates.values[calls.owners.cpu()], percent)
        return Output(amounts, links.on_words(found, calls.mask.shape[1]), links.stray)

    # Each order gives (2, calls): the probabilities that the left side is the lesser, and that the right one is.

    def _by_number(self, calls: Calls, left: Mentions, right: Mentions) -> tuple[Tensor, Output]:
        return _ordered(self.find_num(calls, left), self.find_num(calls, right))

    def _by_count(self, calls: Calls, left: Mentions, right: Mentions) -> tuple[Tensor, Output]:
        return _ordered(self.count(calls, left), self.count(calls, right))

    def _by_date(self, calls: Calls, left: Mentions, right: Mentions) -> tuple[Tensor, Output]:
        dates = calls.reading.batch.dates
        sides = [self._stated(calls, self.date, side, _in_unit(dates, _LAST_DAY)) for side in (left, right)]
        first_days = dates.values[calls.owners.cpu(), :, _FIRST_DAY]
        ends = [_amounts(side) for side in sides]
        starts = [side._replace(values=first_days) for side in ends]
        earlier = torch.stack([values.below(ends[0], starts[1]), values.below(ends[1], starts[0])])
        # Where the dates are missing or overlap, the order of telling is the only evidence.
        told_first = ((left.focus.cumsum(1) - left.focus / 2) * right.focus).sum(1)
        in_order = self.narrative.sigmoid()
        by_telling = in_order * told_first + (1 - in_order) * (1 - told_first)
        undecided = 0.7 * (1 - earlier.sum(0)).relu()
        return earlier + undecided * torch.stack([by_telling, 1 - by_telling]), _joined(lambda a, _: a, *sides)


def _link(calls: Calls, linker: Linker, mentions: Mentions, candidates: Candidates) -> Links:
    return linker(calls, mentions, candidates.words[calls.owners], candidates.mask[calls.owners], calls.rest)


def _in_unit(dates: Candidates, column: int) -> Candidates:
    return dates._replace(values=dates.values[..., column])


def _marked(mentions: Mentions, stray: Tensor | None = None) -> Output:
    return Output(mentions, mentions.members, stray)


def _nowhere(calls: Calls) -> Tensor:
    return torch.zeros_like(calls.mask, dtype=torch.float32)


def _spans(probabilities: Tensor) -> Output:
    return Output(Choices(probabilities), probabilities.sum(2))


def _amounts(output: Output) -> Amounts:
    assert isinstance(output.value, Amounts)
    return output.value


def _joined(combine: Callable[[Amounts, Amounts], Amounts], left: Output, right: Output) -> Output:
    stray = None if left.stray is None or right.stray is None else left.stray + right.stray
    return Output(combine(_amounts(left), _amounts(right)), left.attention + right.attention, stray)


def _ordered(left: Output, right: Output) -> tuple[Tensor, Output]:
    first, second = _amounts(left), _amounts(right)
    return torch.stack([values.below(first, second), values.below(second, first)]), _joined(lambda a, _: a, left, right)
