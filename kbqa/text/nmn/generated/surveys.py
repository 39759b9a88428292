"""Figures for several places, people or years, with questions that compare, subtract and add them."""

from random import Random
from typing import NamedTuple

from kbqa.text.nmn.generated.domains import plural
from kbqa.text.nmn.generated.writing import Marks, Page, capitalised, fill, people, places
from kbqa.text.nmn.language import DECLINE
from kbqa.text.nmn.lessons import Lesson

_QUESTIONS = 15
_THINGS = (
    "[employees|visitors|students|stores|votes|soldiers|patients|customers|vehicles|books|residents|complaints|houses"
    "|members|beds|machines|orders|trees|passengers|horses|seats|medals|cases|tickets]"
)
_LAST_JOINTS = (" and ", " and ", ", and ", ", while ", ", against ", ", compared with ", "; ")
_MEASURES = "[revenue|profit|budget|turnover|debt|income|spending|output|cost|investment|price|salary]"
_RATES = "[unemployment|inflation|attendance|growth|literacy|share|approval|occupancy|margin]"
# A sort of thing, its unit, its adjective, and the comparatives and superlatives of that and of its opposite.
_SIZES = [
    entry.split()
    for entry in (
        "tower metres tall taller shorter tallest shortest", "hill feet high higher lower highest lowest",
        "road km long longer shorter longest shortest", "lake metres deep deeper shallower deepest shallowest",
        "canal miles long longer shorter longest shortest", "forest hectares large larger smaller largest smallest",
        "bridge feet wide wider narrower widest narrowest", "dam metres high higher lower highest lowest",
    )
]  # fmt: skip


class _Wording(NamedTuple):
    """Templates, in which {x} and {y} are names, {v} is a value, and {more} and {most} are degrees."""

    values: list[float]
    value: str
    opening: str
    following: str
    more: tuple[str, str]  # and less
    most: tuple[str, str]
    choice: str  # among {listed}
    difference: str
    best: str
    look_up: str
    total: str = ""  # of {listed}


def survey(random: Random) -> list[Lesson]:
    page, size = Page(), random.randint(2, 5)
    sort = random.choice(["year", "year", "city", "region", "company", "school", "person", "person", "thing", "thing"])
    year = random.randint(1850, 2010)
    years = [str(year + step) for step in sorted(random.sample(range(12), size))]
    names = years if sort == "year" else people(random, size) if sort == "person" else places(random, size)
    page.write(fill(random, "[||The report covers {n} months.|A survey was held in {y}.] ", n=size + 3, y=year) + " ")
    if sort == "thing":
        sort, *degrees = random.choice(_SIZES)
        wordings = [_sizes(random, size, sort, *degrees)]
    else:
        wordings = [
            write(random, size, sort) for write in random.sample([_counts, _sums, _rates], random.randint(1, 3))
        ]
    marks = [_write(random, page, names, wording) for wording in wordings]
    for _ in range(_QUESTIONS * min(size, 3) // 3):
        _ask(random, page, names, *random.choice(list(zip(wordings, marks, strict=True))))
    if len(wordings) == 1 and sort != "person":
        _ask_how_many(random, page, sort, wordings[0], marks[0])
    return list(page.lessons.values())


def _which(sort: str) -> str:
    return "Who" if sort == "person" else f"[Which|Which|What] {sort}"


def _whole_numbers(random: Random, size: int) -> list[float]:
    top = 10 ** random.randint(2, 5)
    return list(random.sample(range(top // 20, top), size))


def _counts(random: Random, size: int, sort: str) -> _Wording:
    noun, (had, have) = fill(random, _THINGS), random.choice([("had", "have"), ("received", "get"), ("gained", "gain")])
    by_year, at = sort == "year", "for" if sort == "person" else "in"
    difference = f"How many {{more}} {noun} were there {at} {{x}} [than|compared to] {at} {{y}}"
    if not by_year:
        difference = f"[{difference}|How many {{more}} {noun} did {{x}} {have} than {{y}}"
        difference += f"|By how many {noun} did {{x}} [beat|lead|trail|exceed] {{y}}]"
    look_up = "were counted in {x}" if by_year else f"did {{x}} {have}"
    return _Wording(
        _whole_numbers(random, size),
        "*{:,}",
        f"[there were {{v}} {noun} in {{x}}|in {{x}}, the town {had} {{v}} {noun}|{noun} numbered {{v}} in {{x}}]"
        if by_year
        else f"[{{x}} {had} {{v}} {noun}|{{x}} {had} {{v}} {noun}|there were {{v}} {noun} {at} {{x}}]",
        _following(sort),
        ("more", "fewer"),
        ("most", "[fewest|least]"),
        f"[{_which(sort)} {had} {{more}} {noun}[,|:]|Were there {{more}} {noun} {at}] {{listed}}",
        difference,
        f"{_which(sort)} [{had}|got|had] the {{most}} {noun}",
        f"How many {noun} [were there {at} {{x}}|{look_up}]",
        f"How many {noun} were there {{listed}} [combined|together|in total]",
    )


def _sums(random: Random, size: int, sort: str) -> _Wording:
    noun = fill(random, _MEASURES)
    wording = _measured(
        sort, noun, _whole_numbers(random, size), fill(random, "[$*{{:,}}|*{{:,}} euros|£*{{:,}}]"), "much"
    )
    return wording._replace(total=f"What was the [total|combined] {noun} {{listed}}")


def _rates(random: Random, size: int, sort: str) -> _Wording:
    values = [each / 10 for each in random.sample(range(5, 990), size)]
    return _measured(
        sort, fill(random, _RATES), values, fill(random, "*{{}}[%|%| percent]"), "many [percentage points|percent]"
    )


def _measured(sort: str, noun: str, values: list[float], value: str, much: str) -> _Wording:
    at = "for" if sort == "person" else "in"
    difference = f"How {much} {{more}} was [the |]{noun} {at} {{x}} than {at} {{y}}"
    difference += f"|What is the difference in {noun} between {{x}} and {{y}}"
    if sort == "year":
        difference += f"|[By how|How] {much} did {noun} [grow|increase|change|fall|rise|drop] from {{x}} to {{y}}"
        opening = (
            f"[[the |]{noun} was {{v}} [in {{x}}|in {{x}}|at the end of {{x}}]|in {{x}}, {noun} [reached|was] {{v}}]"
        )
    else:
        opening = f"[{{x}} [had|reported] [a |]{noun} of {{v}}|the {noun} of {{x}} was {{v}}]"
    return _Wording(
        values,
        value,
        opening,
        _following(sort),
        ("[higher|larger|greater]", "[lower|smaller]"),
        ("[highest|largest|biggest]", "[lowest|smallest]"),
        f"[{_which(sort)} had [a|the] {{more}} {noun}[,|:]|Was [the |]{noun} {{more}} {at}] {{listed}}",
        f"[{difference}]",
        f"{_which(sort)} [had|reported|saw] the {{most}} {noun}",
        f"[How {much}|What] was the {noun} {at} {{x}}",
    )


def _sizes(random: Random, size: int, sort: str, unit: str, big: str, *degrees: str) -> _Wording:
    return _Wording(
        _whole_numbers(random, size),
        f"*{{:,}} {unit}",
        f"[{{x}} is {{v}} {big}|the {{x}} {sort} [measures|reaches|extends to] {{v}}"
        f"|of the {plural(sort)}, {{x}} is {{v}}]",
        "[{x} [is |measures |to |]{v}|{x}, {v}|{x} ({v})]",
        (degrees[0], degrees[1]),
        (degrees[2], degrees[3]),
        f"Which [{sort} |]is {{more}}[,|:] {{listed}}",
        f"How [much|many {unit}] {{more}} is {{x}} than {{y}}",
        f"[Which {sort} is the {{most}}|Which is the {{most}} {sort}]",
        f"How [{big}|many {unit} {big}] is {{x}}",
    )


def _following(sort: str) -> str:
    if sort == "year":
        return "[{v} in {x}|{v} in {x}|in {x} [it was|the figure was] {v}|by {x} it had [moved|changed|gone] to {v}]"
    return "[{x} [had |got |with |||]{v}|{v} [in|at|for] {x}|{x} ({v})]"


def _write(random: Random, page: Page, names: list[str], wording: _Wording) -> list[int]:
    following, marked = fill(random, wording.following, x="{x}", v="{v}"), list[int]()
    for number, (name, value) in enumerate(zip(names, wording.values, strict=True)):
        fresh = not number or random.random() < 0.25
        clause = fill(random, wording.opening if fresh else following, x=name, v=wording.value.format(value))
        joint = random.choice(_LAST_JOINTS if number == len(names) - 1 else [", ", ", ", "; "])
        marked += page.write(". " * bool(number) + capitalised(clause) if fresh else joint + clause)
    page.write(". ")
    return marked


def _ask(random: Random, page: Page, names: list[str], wording: _Wording, marked: list[int]) -> None:
    values, draw, less = wording.values, random.random(), random.random() < 0.45
    some = random.sample(range(len(names)), 3 if len(names) > 2 and random.random() < 0.2 else 2)
    by_surname = random.random() < 0.5
    called = [names[each].split()[-1] if by_surname else names[each] for each in some]
    numbers: list[Marks] = [((marked[each],),) for each in some]
    everything, pick = {"find": [tuple((each,) for each in marked)]}, min if less else max

    def asked(template: str, listed: str = "") -> str:
        degrees = {"more": fill(random, wording.more[less]), "most": fill(random, wording.most[less])}
        return fill(random, template, x=called[0], y=called[1], listed=listed, **degrees) + "?"

    if draw < 0.17:
        question, module = asked(wording.choice, f"{', '.join(called[:-1])} or {called[-1]}"), ("gt", "lt")[less]
        best = called[some.index(pick(some, key=values.__getitem__))]
        page.ask(question, best, f"compare-num-{module}", {"compare-": [numbers[0] + numbers[1]]})
    elif draw < 0.42:
        difference = round(abs(values[some[0]] - values[some[1]]), 1)
        page.ask(asked(wording.difference), difference, "subtract", {"find-num": numbers})
    elif draw < 0.52 and wording.total:
        question = asked(wording.total, f"[in|for] {', '.join(called[:-1])} and {called[-1]}")
        page.ask(fill(random, question), sum(values[each] for each in some), "add", {"find-num": numbers})
    elif draw < 0.58 and wording.total:
        page.ask(asked(wording.total), sum(values), "sum", everything)
    elif draw < 0.8:
        page.ask(asked(wording.best), names[values.index(pick(values))], f"find-{pick.__name__}-num", everything)
    elif draw < 0.97:
        page.ask(asked(wording.look_up), values[some[0]], "find-num", {"find-num": numbers})
    else:
        page.ask(asked("[Is|Was] {x} {more} than {y}"), "", DECLINE)


def _ask_how_many(random: Random, page: Page, sort: str, wording: _Wording, marked: list[int]) -> None:
    for less in (False, True):
        limit = round(random.choice(wording.values)) + random.choice([-2, 2])
        sides = zip(marked, wording.values, strict=True)
        kept = tuple((place,) for place, value in sides if (value < limit if less else value > limit))
        beyond = f"[{wording.more[less]} than|{'under|below' if less else 'over|above'}]"
        marks: dict[str, list[Marks]] = {"find": [tuple((each,) for each in marked)], "filter": [kept]}
        page.ask(fill(random, f"How many {plural(sort)} [are|were] {beyond} {limit:,}?"), len(kept), "count", marks)
