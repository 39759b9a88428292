"""Dated events, with questions on their order and the time between them."""

from datetime import date, timedelta
from random import Random
from typing import NamedTuple

from kbqa.programs.stored_values import MONTHS
from kbqa.text.nmn.generated.writing import Page, capitalised, fill, people, places
from kbqa.text.nmn.language import DECLINE
from kbqa.text.nmn.lessons import Lesson

_QUESTIONS = 7
# What was done, as in the text, after "did" and as a noun; and to what.
_DEEDS = [
    deed.split("/")
    for deed in (
        "captured/capture/capture/{place}", "founded/found/founding/the {place} [Company|Museum|Bank]",
        "signed/sign/signing/the Treaty of {place}", "opened/open/opening/the {place} [factory|office|railway]",
        "bought/buy/purchase/the {place} [mill|estate|brewery]", "visited/visit/visit/{place}",
        "launched/launch/launch/the {place} [programme|service|fund]",
        "closed/close/closure/the {place} [mine|school|plant]",
        "invaded/invade/invasion/{place}", "published/publish/publication/the {place} [report|atlas]",
        "completed/complete/completion/the {place} [bridge|cathedral|dam]",
        "sold/sell/sale/the {place} [division|fleet]",
    )
]  # fmt: skip
_PERIODS = "the {place} [War|siege|strike|project|revolt|trial|expedition|partnership|drought]"


class _Happening(NamedTuple):
    told: str
    asked: str  # after "did"
    named: str
    day: date
    place: int  # of its date


def chronicle(random: Random) -> list[Lesson]:
    page, unit = Page(), random.choice(["years"] * 4 + ["months", "days"])
    step = {"years": range(400, 6_000), "months": range(35, 150), "days": range(2, 25)}[unit]
    start, cast, sites = date(random.randint(1100, 1990), random.randint(1, 6), 9), people(random, 2), places(random, 9)
    days = [start := start + timedelta(random.choice(step)) for _ in range(random.randint(4, 6))]
    if random.random() < 0.5:
        random.shuffle(days)
    happenings, period = [], fill(random, _PERIODS, place=sites.pop())
    born = min(days).year - random.randint(18, 50)
    (birth,) = page.write(
        fill(random, f"{cast[0]} [was born in *{born}|(born *{born}) came from {sites.pop()}]") + ". "
    )
    for day, (past, base, noun, thing) in zip(days, random.sample(_DEEDS, len(days)), strict=False):
        agent, thing = random.choice(cast), fill(random, thing, place=sites.pop())
        told = f"{agent} {past} {thing}"
        sentence = f"[{{when}}, {told}|{told} {{when}}|{thing} was {past} [by {agent} |]{{when}}]"
        sentence += f"[|||, with {random.randint(20, 900)} [men|workers]|, which was widely reported]"
        (place,) = page.write(capitalised(fill(random, sentence, when=_written(random, day, unit))) + ". ")
        happenings.append(_Happening(told, f"{agent} {base} {thing}", f"the {noun} of {thing}", day, place))
    first = min(days) + timedelta(random.choice(step))
    last = first + timedelta(random.choice(step))
    ends = [_written(random, day, unit) for day in (first, last)]
    told = f"{period} [lasted from {ends[0][3:]} [to|until] {ends[1][3:]}"
    told += f"|[began|started] {ends[0]}[ and|. It] ended {ends[1]}]"
    marked = page.write(capitalised(fill(random, told)) + ".")
    opening = "[How many years|For how many years|How long]" if unit == "years" else f"[How|For how] many {unit}"
    question = f"{opening} did {period} [last|last|go on]?"
    ending = "" if unit == "years" else f"-{unit}"
    both = [tuple((each,) for each in marked)]
    page.ask(fill(random, question), _between(first, last, unit), f"duration{ending}", {f"duration{ending}": both})
    for each in happenings[:2]:
        if each.told.startswith(cast[0]):
            question = fill(random, f"How old was {cast[0]} when [he|she]{each.told.removeprefix(cast[0])}?")
            page.ask(question, each.day.year - born, "time-diff", {"time-diff": [((birth,), (each.place,))]})
    one, other = random.sample(happenings, 2)
    page.ask(
        fill(random, f"[Did {one.asked}|Was {one.named}] [before or after|before|after] {other.named}?"), "", DECLINE
    )
    for _ in range(_QUESTIONS):
        one, other = random.sample(happenings, 2)
        _ask(random, page, one, other, unit, ending)
    return list(page.lessons.values())


def _ask(random: Random, page: Page, one: _Happening, other: _Happening, unit: str, ending: str) -> None:
    dates = [((one.place,), (other.place,))]
    if random.random() < 0.45:
        later, (a, b) = random.random() < 0.5, random.choice([(one.told, other.told), (one.named, other.named)])
        order = "[later|last|second|more recently]" if later else "[first|first|earlier]"
        question = f"[What|Which|Which event] [happened|came|occurred|took place] {order}[,|:] {a} or {b}?"
        answer = a if (one.day > other.day) == later else b
        page.ask(fill(random, question), answer, f"compare-date-{'gt' if later else 'lt'}", {"compare-": dates})
        return
    early, late = sorted([one, other], key=lambda each: each.day)
    question = (
        f"[How many {unit} [after [{early.told}|{early.named}] did {late.asked}|before {late.named} did {early.asked}"
        f"|[passed|were there|elapsed] between {early.named} and {late.named}]"
        f"|{late.told} how many {unit} after {early.named}]?"
    )
    module = f"time-diff{ending}"
    page.ask(fill(random, question), _between(early.day, late.day, unit), module, {module: dates})


def _written(random: Random, day: date, unit: str) -> str:
    month = MONTHS[day.month - 1].capitalize()
    forms = [f"on *{day.day} {month} {day.year}", f"on *{month} {day.day}, {day.year}"]
    forms += [f"in *{month} {day.year}"] * (unit != "days") + [f"in *{day.year}"] * 4 * (unit == "years")
    return random.choice(forms)


def _between(first: date, last: date, unit: str) -> int:
    years = last.year - first.year
    return {"years": years, "months": 12 * years + last.month - first.month, "days": (last - first).days}[unit]
