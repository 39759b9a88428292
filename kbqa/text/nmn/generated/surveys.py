"""Figures for several places or years, with questions that compare, subtract and add them."""

from random import Random
from typing import NamedTuple

from kbqa.text.nmn.generated.writing import Page, capitalised, fill, people, places
from kbqa.text.nmn.lessons import Lesson

_QUESTIONS = 12
_THINGS = (
    "employees", "visitors", "students", "stores", "votes", "soldiers", "patients", "customers", "vehicles", "books",
    "residents", "complaints", "houses", "members", "beds", "machines", "orders", "trees", "passengers", "horses",
)  # fmt: skip
_MEASURES = ("revenue", "profit", "budget", "turnover", "debt", "income", "spending", "output", "cost", "investment")


class _Series(NamedTuple):
    noun: str
    counted: bool  # "300 visitors", not "a budget of $300"
    values: list[int]
    places: list[int]


def survey(random: Random) -> list[Lesson]:
    page, size = Page(), random.randint(3, 5)
    sort = random.choice(["year", "year", "city", "region", "company", "branch", "school", "person"])
    first_year = random.randint(1850, 2020)
    years = [str(first_year + step) for step in sorted(random.sample(range(12), size))]
    names = years if sort == "year" else people(random, size) if sort == "person" else places(random, size)
    page.write(
        fill(random, "[|The report covers {n} months. |A survey was held in {y}. ]", n=size + 3, y=first_year) + " "
    )
    nouns = random.sample([*_THINGS, *_MEASURES, *_MEASURES], 2)
    series = [
        _write(random, page, names, noun, sort == "year") for noun in dict.fromkeys(nouns[: random.randint(1, 2)])
    ]
    for _ in range(_QUESTIONS):
        _ask(random, page, names, sort, random.choice(series))
    return list(page.lessons.values())


def _write(random: Random, page: Page, names: list[str], noun: str, by_year: bool) -> _Series:
    counted, top = noun in _THINGS, 10 ** random.randint(2, 5)
    values = random.sample(range(top // 20, top), len(names))
    form = "*{:,}" if counted else fill(random, "[$*{{:,}}|*{{:,}} euros|£*{{:,}}]")
    if by_year:
        opening = "[there were {v} {noun} in {x}|in {x}, the town had {v} {noun}|the number of {noun} was {v} in {x}]"
        opening = opening if counted else "[[the |]{noun} was {v} in {x}|in {x}, {noun} [reached|stood at|came to] {v}]"
        later = "[{v} in {x}|in {x} [it was|the figure was] {v}|by {x} it had [moved|changed|gone] to {v}]"
    else:
        opening = "[{x} [had|reported|counted] {v} {noun}|there were {v} {noun} [in|at] {x}]"
        opening = opening if counted else "[{x} [had|reported] [a |]{noun} of {v}|the {noun} of {x} was {v}]"
        later = "[{x} [had |reported |with |]{v}|{v} [in|at|for] {x}|{x} ({v})]"
    later, marked = fill(random, later, x="{x}", v="{v}"), list[int]()
    for number, (name, value) in enumerate(zip(names, values, strict=True)):
        fresh = not number or random.random() < 0.35
        clause = fill(random, opening if fresh else later, x=name, v=form.format(value), noun=noun)
        joint = ". " * bool(number) if fresh else fill(random, "[,|,|, and|, while|, against|;]") + " "
        marked += page.write(joint + (capitalised(clause) if fresh else clause))
    page.write(". ")
    return _Series(noun, counted, values, marked)


def _ask(random: Random, page: Page, names: list[str], sort: str, series: _Series) -> None:
    noun, counted, values, marked = series
    one, other, third = random.sample(range(len(names)), 3)
    a, b, c, draw, at = names[one], names[other], names[third], random.random(), "in" if sort == "year" else "[in|at]"
    greater, which = random.random() < 0.55, "Who" if sort == "person" else f"Which {sort}"
    pick, numbers = max if greater else min, [((marked[one],),), ((marked[other],),)]
    more = ("more", "fewer")[not greater] if counted else ("[higher|larger|greater]", "[lower|smaller]")[not greater]
    most = (
        ("most", "fewest")[not greater] if counted else ("[highest|largest|biggest]", "[lowest|smallest]")[not greater]
    )
    if draw < 0.22:
        options = [one, other, third][: 3 if draw < 0.04 else 2]
        listed = f"{a}, {b} or {c}" if len(options) > 2 else f"{a} or {b}"
        question = f"[{which} had {more} {noun}[,|:] {listed}|{'Were there' if counted else f'Was the {noun}'} {more} "
        question += f"{noun * counted} {at} {listed}]?"
        marks = {"compare-": [numbers[0] + numbers[1]]}
        best = names[pick(options, key=values.__getitem__)]
        page.ask(fill(random, question), best, f"compare-num-{'gt' if greater else 'lt'}", marks)
    elif draw < 0.47:
        question = (
            f"How many {more} {noun} [were there {at} {a} [than|compared to] {at} {b}|did {a} have than {b}]"
            if counted
            else f"[How much {more} was the {noun} {at} {a} than {at} {b}|What is the difference in {noun} between {a} and {b}]"
        )
        if sort == "year" and draw < 0.35:
            question = f"[By how much|How much] did [the |]{noun} [grow|increase|change|fall|rise|drop] from {a} to {b}"
        page.ask(fill(random, question + "?"), abs(values[one] - values[other]), "subtract", {"find-num": numbers})
    elif draw < 0.6:
        listed, added = (f"{a}, {b} and {c}", [one, other, third]) if draw < 0.5 else (f"{a} and {b}", [one, other])
        question = f"How many {noun} were there {at} {listed} [combined|together|in total]?"
        question = question if counted else f"What was the [total|combined] {noun} [of|in] {listed}?"
        page.ask(fill(random, question), sum(values[each] for each in added), "add", {"find-num": numbers})
    elif draw < 0.82:
        question = f"{which} [had|reported] the {most} {noun}?"
        best = names[values.index(pick(values))]
        page.ask(
            fill(random, question), best, f"find-{pick.__name__}-num", {"find": [tuple((each,) for each in marked)]}
        )
    else:
        question = (
            f"How many {noun} [were there {at} {a}|did {a} have]?" if counted else f"How much was the {noun} {at} {a}?"
        )
        page.ask(fill(random, question), values[one], "find-num", {"find-num": numbers})
