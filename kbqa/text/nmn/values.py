"""What modules pass on, with a row for each call, and the operations on it that have no weights."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

NEVER = -1e4  # a finite logit, so that no gradient is NaN
TINY = 1e-6
OPERANDS = 48  # the likeliest values of each side enter arithmetic and comparisons
LONGEST_SPAN = 12  # words
SUMMED = 10  # numbers that `sum` can add up
COUNTED_GROUPS = 5  # mentions with their own number ("two ships") that `count` can add up
_MIXED_UNITS = 0.03  # how plausible it is to pair a percentage with a number that is none
_LARGE_GROUP = 20  # beside "300 people", other mentions of people are the same ones, not one more each
_COUNT_RANGE = 9  # counts around the expected one


class Mentions(NamedTuple):
    """Things in the passage, each marked at one word."""

    logits: Tensor  # (calls, words)
    naming: Tensor  # (calls, first, last): the probability that this stretch of the question names them

    @property
    def members(self) -> Tensor:
        """For each word, the probability that it marks one of the things."""
        return self.logits.sigmoid()

    @property
    def focus(self) -> Tensor:
        """A distribution over words, for when one thing is meant."""
        return self.logits.softmax(1)


class Amounts(NamedTuple):
    """A distribution over numbers. What it lacks of 1 is the probability that there is no such number."""

    probabilities: Tensor
    values: Tensor  # float64, so on the CPU; NaN where there is none
    sources: Tensor  # which of the passage's numbers or dates each is, or -1; on the CPU
    percent: Tensor  # 1 for a number that the passage gives in percent, -1 for its other numbers, or 0; on the CPU

    @classmethod
    def computed(cls, probabilities: Tensor, values: Tensor) -> Amounts:
        probabilities, values = probabilities.flatten(1), values.flatten(1)
        known = values.isfinite().to(probabilities.device)
        return cls(probabilities * known, values, torch.full(values.shape, -1), torch.zeros(values.shape))

    @classmethod
    def stated(cls, probabilities: Tensor, values: Tensor, percent: Tensor | None = None) -> Amounts:
        sources = torch.arange(values.shape[1]).expand(values.shape)
        return cls(probabilities, values, sources, torch.zeros(values.shape) if percent is None else percent)

    def likeliest(self, count: int = OPERANDS) -> Amounts:
        probabilities, columns = self.probabilities.topk(min(count, self.values.shape[1]))
        return Amounts(probabilities, *(part.gather(1, columns.cpu()) for part in self[1:]))

    def widened(self, width: int) -> Amounts:
        room = (0, width - self.values.shape[1])
        return Amounts(
            *(functional.pad(part, room, value=v) for part, v in zip(self, (0, torch.nan, -1, 0), strict=True))
        )


class Choices(NamedTuple):
    """A distribution over dates (calls, dates), or over stretches of the passage or the question."""

    probabilities: Tensor  # (calls, first word, length - 1) of the passage, (calls, first, last) of the question


Value = Mentions | Amounts | Choices


def logit(probabilities: Tensor, mask: Tensor) -> Tensor:
    return ((probabilities + TINY**2).log() - (1 + TINY - probabilities).clamp(min=TINY).log()).masked_fill(
        ~mask, NEVER
    )


def naming(argument: Tensor) -> Tensor:
    """From the logit that each question word is in an argument, the distribution of the stretch that it is."""
    argument = argument.clamp(min=-50)
    totals = argument.cumsum(1)
    scores = totals[:, None] - (totals - argument)[:, :, None]
    forwards = torch.ones_like(scores[0], dtype=torch.bool).triu()
    return scores.masked_fill(~forwards, NEVER).flatten(1).softmax(1).view_as(scores)


def pairs(left: Amounts, right: Amounts) -> tuple[Tensor, Tensor, Tensor]:
    """The probability of each pair of values, and those values. One mention cannot be on both sides."""
    left, right = left.likeliest(), right.likeliest()
    apart = (left.sources[:, :, None] != right.sources[:, None]) | (left.sources[:, :, None] < 0)
    fit = apart * torch.where(left.percent[:, :, None] * right.percent[:, None] < 0, _MIXED_UNITS, 1)
    joint = left.probabilities[:, :, None] * right.probabilities[:, None]
    return joint * fit.to(joint.device), left.values[:, :, None], right.values[:, None]


def add(left: Amounts, right: Amounts) -> Amounts:
    joint, first, second = pairs(left, right)
    return Amounts.computed(joint, first + second)


def subtract(left: Amounts, right: Amounts) -> Amounts:
    """The distance between them: questions ask how many more or fewer, and either side may come first."""
    joint, first, second = pairs(left, right)
    return Amounts.computed(joint, (first - second).abs())


def elapsed(start: Amounts, end: Amounts) -> Amounts:
    joint, first, last = pairs(start, end)
    return Amounts.computed(joint, (last - first).masked_fill(last < first, torch.nan))


def below(left: Amounts, right: Amounts) -> Tensor:
    """The probability that the left value is less than the right."""
    joint, first, second = pairs(left, right)
    return (joint * (first < second).to(joint.device)).sum((1, 2))


def ranked(present: Tensor, values: Tensor, second: bool = False) -> Tensor:
    """For each value, the probability that it is the greatest (or second) of a set that holds each independently."""
    order = values.nan_to_num(-torch.inf).argsort(dim=1, descending=True, stable=True).to(present.device)
    held = present.gather(1, order).clamp(max=1 - 1e-4)
    absent, odds = (-held).log1p(), held / (1 - held)
    none_above = (absent.cumsum(1) - absent).exp()
    wins = held * none_above * (functional.pad(odds.cumsum(1)[:, :-1], (1, 0)) if second else 1)
    return torch.zeros_like(wins).scatter(1, order, wins)


def total(present: Tensor, values: Tensor) -> Amounts:
    """The sum of a set that holds each value independently, and at least one."""
    probabilities, chosen, columns = _subsets(present, SUMMED)
    others = (1 - present.scatter(1, columns, 0)).prod(1, keepdim=True)
    sums = values.gather(1, columns.cpu()).nan_to_num() @ chosen.T
    return Amounts.computed((probabilities * others)[:, 1:], sums[:, 1:])


def count(members: Tensor, grouped: Tensor, sizes: Tensor) -> Amounts:
    """Each word marks a thing with the probability `members`, and a group of `sizes` things with `grouped`."""
    mean, variance = members.sum(1, keepdim=True), (members * (1 - members)).sum(1, keepdim=True) + 0.06
    counts = (mean.detach().round() - _COUNT_RANGE // 2).clamp(min=0) + torch.arange(_COUNT_RANGE, device=mean.device)
    # Student's t rather than a Gaussian: its tails still give a gradient when the count is far off.
    marked = (-4 * ((counts - mean).square() / (6 * variance)).log1p()).softmax(1)
    probabilities, chosen, columns = _subsets(grouped, COUNTED_GROUPS)
    singles = counts.cpu().double()[:, :, None] - chosen.sum(1)
    sums = sizes.gather(1, columns.cpu()).nan_to_num() @ chosen.T
    totals = (singles * (sums <= _LARGE_GROUP)[:, None] + sums[:, None]).masked_fill(singles < 0, torch.nan)
    return Amounts.computed(marked[:, :, None] * probabilities[:, None], totals)


def spans_around(focus: Tensor, scores: Tensor) -> Tensor:
    """Draws a word from `focus`, then by `scores` (calls, first word, length - 1) a span that holds it."""
    weights = scores.exp()
    reaching = weights.flip(2).cumsum(2).flip(2)  # from each first word, at least so far
    length = focus.shape[1]
    holding = sum(functional.pad(reaching[:, :, far], (far, 0))[:, :length] for far in range(LONGEST_SPAN))
    return weights * following(focus / (holding + TINY**2), 0).cumsum(2)


def following(scores: Tensor, fill: float) -> Tensor:
    """(calls, first word, length - 1): the score of each span's last word."""
    return functional.pad(scores, (0, LONGEST_SPAN - 1), value=fill).unfold(1, LONGEST_SPAN, 1)


def _subsets(present: Tensor, most: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each subset of the likeliest columns: its probability, which of them it holds, and those columns."""
    top, columns = present.topk(min(most, present.shape[1]))
    chosen = (torch.arange(2 ** top.shape[1])[:, None] >> torch.arange(top.shape[1])) & 1
    held = chosen.float().to(top.device).T
    return ((top + TINY**2).log() @ held + (1 + TINY - top).log() @ (1 - held)).exp(), chosen.double(), columns
