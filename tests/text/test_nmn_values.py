"""The operations without weights, against plain enumeration."""

from itertools import product

import pytest
import torch

from kbqa.text.nmn import values
from kbqa.text.nmn.values import Amounts

NUMBERS = torch.tensor([[30.0, 10.0, 45.5, 20.0]], dtype=torch.float64)
PRESENT = torch.tensor([[0.9, 0.6, 0.2, 0.5]])


def table(amounts):
    found = {}
    for probability, value in zip(amounts.probabilities[0].tolist(), amounts.values[0].tolist(), strict=True):
        if probability > 1e-5:
            found[value] = found.get(value, 0) + probability
    return found


def subsets():
    for flags in product([False, True], repeat=4):
        chance = torch.where(torch.tensor(flags), PRESENT[0], 1 - PRESENT[0]).prod().item()
        yield chance, [value for value, flag in zip(NUMBERS[0].tolist(), flags, strict=True) if flag]


def stated(*probabilities):
    return Amounts.stated(torch.tensor([probabilities]), NUMBERS)


@pytest.mark.parametrize("rank", [0, 1])
def test_ranked_gives_the_chance_of_each_place(rank):
    expected = [
        sum(chance for chance, held in subsets() if sorted(held, reverse=True)[rank : rank + 1] == [value])
        for value in NUMBERS[0].tolist()
    ]
    assert values.ranked(PRESENT, NUMBERS, second=bool(rank))[0].tolist() == pytest.approx(expected, abs=1e-5)


def test_total_gives_the_chance_of_each_sum():
    expected = {}
    for chance, held in subsets():
        if held:
            expected[sum(held)] = expected.get(sum(held), 0) + chance
    assert table(values.total(PRESENT, NUMBERS)) == pytest.approx(expected, abs=1e-4)


def test_arithmetic_never_takes_one_mention_twice():
    left, right = stated(0.5, 0.5, 0.0, 0.0), stated(0.0, 0.8, 0.2, 0.0)
    assert table(values.add(left, right)) == pytest.approx({40: 0.4, 75.5: 0.1, 55.5: 0.1})
    assert table(values.subtract(left, right)) == pytest.approx({20: 0.4, 15.5: 0.1, 35.5: 0.1})
    assert table(values.elapsed(left, right)) == pytest.approx({15.5: 0.1, 35.5: 0.1})
    assert [values.below(left, right).item(), values.below(right, left).item()] == pytest.approx([0.2, 0.4])


def test_a_percentage_is_paired_with_another():
    percent = torch.tensor([[1.0, -1, 1, -1]])
    left, right = (each._replace(percent=percent) for each in (stated(1.0, 0, 0, 0), stated(0, 0.8, 0.2, 0)))
    differences = table(values.subtract(left, right))
    assert differences[15.5] > 5 * differences[20]


def test_a_stray_mention_adds_nothing_to_a_large_group():
    assert table(values.count(torch.tensor([[1.0, 1.0, 0, 0]]), torch.tensor([[1.0, 0, 0, 0]]), NUMBERS))[30] > 0.95


def test_large_numbers_keep_their_last_digit():
    large = torch.tensor([[7_900_000_001.0, 7_900_000_000.0]], dtype=torch.float64)
    sides = [Amounts.stated(torch.eye(2)[row, None], large) for row in (0, 1)]
    assert table(values.subtract(*sides)) == {1: 1}


@pytest.mark.parametrize("things", [0, 3, 40])
def test_count_has_no_ceiling(things):
    members = (torch.arange(100) < things).float()[None]
    counts = table(values.count(members, members * 0, torch.zeros(1, 100, dtype=torch.float64)))
    assert counts[things] > 0.95


def test_count_adds_up_groups_and_is_unsure_of_a_faint_mention():
    counts = table(values.count(torch.tensor([[1.0, 1.0, 0.5, 0.0]]), torch.tensor([[0.0, 1.0, 0, 0]]), NUMBERS))
    assert counts[11] == pytest.approx(counts[12]) and counts[11] > 0.4


def test_a_span_holds_the_word_in_focus():
    focus = torch.zeros(1, 30).index_fill(1, torch.tensor([4, 25]), 0.5)
    spans = values.spans_around(focus, torch.randn(1, 30, values.LONGEST_SPAN, generator=torch.manual_seed(0)))[0]
    first, extra = torch.meshgrid(torch.arange(30), torch.arange(values.LONGEST_SPAN), indexing="ij")
    assert [spans[(first <= word) & (first + extra >= word)].sum() for word in (4, 25)] == pytest.approx([0.5, 0.5])
    assert spans.sum() == pytest.approx(1)


def test_naming_finds_the_stretch_of_an_argument():
    naming = values.naming(torch.tensor([[-5.0, 5, 5, 5, -5, values.NEVER]]))
    assert naming[0, 1, 3] > 0.95
