"""Reports of events, with questions that count, filter, rank and add them."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from kbqa.text.nmn.generated.domains import DOMAINS, Domain, EventKind, plural
from kbqa.text.nmn.generated.writing import Marks, Page, capitalised, fill, people, places, spelt
from kbqa.text.nmn.language import DECLINE
from kbqa.text.nmn.lessons import Lesson

_QUESTIONS = 15


class Event(NamedTuple):
    kind: EventKind
    period: int
    agents: dict[str, str]  # by role, as the text names them
    size: int
    place: int
    times: int = 1


def log(random: Random) -> list[Lesson]:
    report = _Report(random, random.choice(DOMAINS))
    askers = [report.count] * 4 + [report.extreme, report.who] * 2 + [report.several] * 2
    for _ in range(_QUESTIONS):
        name = random.choice(random.choice(report.events).kind.names)
        random.choice(askers)(name, [event for event in report.events if name in event.kind.names])
    name = random.choice(random.choice(report.domain.kinds).names)  # of which there may be none
    report.count(name, [event for event in report.events if name in event.kind.names])
    return list(report.page.lessons.values())


def _marks(events: Sequence[Event]) -> Marks:
    return tuple((event.place,) for event in events)


class _Report:
    def __init__(self, random: Random, domain: Domain) -> None:
        self.random, self.domain, self.page = random, domain, Page()
        self.events: list[Event] = []
        self.teams, self.cast = places(random, 2), people(random, 3 * len(domain.kinds) + 3)
        self.has_groups = random.random() < 0.35
        self._aside()
        while not self.events:
            for period in range(len(domain.periods)):
                for number in range(random.choice([0, 1, 2, 2, 3, 4] if len(domain.periods) < 5 else [0, 1, 1, 2, 3])):
                    self._event(period, first=not number)

    def count(self, name: str, events: list[Event]) -> None:
        condition, kept = self._condition(events, thresholds=bool(events) and not self.has_groups)
        things, happened = plural(name), self.domain.happened
        question = f"[How many {things} were {happened}|How many {things} were {happened}|How many {things} were there"
        question += f"|What is the number of {things}] {condition}?"
        if events and self.random.random() < 0.45:
            example = self.random.choice(events)
            (role, _, verb), agent = self.random.choice(example.kind.roles), example.agents
            surname = self._surname(example, role)
            kept = [event for event in kept if self._surname(event, role) == surname]
            question = f"How many {things} did [{surname}|{agent[role]}] {verb} {condition}?"
        self._ask(question, sum(event.times for event in kept), "count", events, kept)

    def extreme(self, name: str, events: list[Event]) -> None:
        phrase, kept, chosen, module = self._one(name, events)
        if chosen:
            opening = f"[How many {self.domain.unit} was|How many {self.domain.unit} was|How long was|What was]"
            self._ask(f"{opening} {phrase}?", chosen.size, module or "find-num", events, kept)

    def who(self, name: str, events: list[Event]) -> None:
        phrase, kept, chosen, _ = self._one(name, events, owned=False)
        if chosen:
            role, verb, _ = self.random.choice(chosen.kind.roles)
            question = f"[Who|Who|Which {self.domain.agent}] {verb} {phrase}?"
            self._ask(question, chosen.agents[role], "relocate", events, kept)

    def several(self, name: str, events: list[Event]) -> None:
        domain, things, draw = self.domain, plural(name), self.random.random()
        sizes, (most, least, more, _) = [event.size for event in events], domain.extremes
        role, verb, base = events[0].kind.roles[0]
        by_agent = {self._surname(event, role): list[Event]() for event in events}
        for event in events:
            by_agent[self._surname(event, role)].append(event)
        totals = {agent: sum(event.times for event in some) for agent, some in by_agent.items()}
        if draw < 0.4 and len(set(list(totals.values())[:2])) == 2:
            first, second = self.random.sample(list(totals)[:2], 2)
            word, leader = self.random.choice(["more", "fewer"]), max(by_agent.values(), key=len)
            marks = {"find": [_marks(events)] * 2, "filter": [_marks(by_agent[each]) for each in (first, second)]}
            if draw < 0.14:
                answer = first if (totals[first] > totals[second]) == (word == "more") else second
                question = fill(self.random, f"Who {verb} {word} {things}, {first} or {second}?")
                self.page.ask(question, answer, f"compare-count-{'gt' if word == 'more' else 'lt'}", marks)
            elif draw < 0.28:
                question = fill(self.random, f"How many {word} {things} did {first} {base} than {second}?")
                self.page.ask(question, abs(totals[first] - totals[second]), "count", marks)
            elif not self.has_groups and sum(len(some) == len(leader) for some in by_agent.values()) == 1:
                question = f"[Who|Which {domain.agent}] {verb} the most {things}?"
                self._ask(question, self._surname(leader[0], role), "relocate", events, events)
        elif draw < 0.52:
            question = (
                f"[What was the average size of the {things}|How many {domain.unit} was the third {most} {name}"
                f"|Who {verb} the [two|three] {most} {things}|[Was there a|Did {self.cast[0]} have a] {name}"
                f"|Why was the {name} {domain.happened}|How many {domain.unit} was the average {name}"
                f"|List [all the|the] {things}|Which {domain.agent}s {verb} {things}]?"
            )
            self.page.ask(fill(self.random, question), "", DECLINE)
        elif self.has_groups:
            return
        elif draw < 0.78:
            condition, kept = self._condition(events, thresholds=False)
            question = (
                f"[How many total {domain.unit} of {things} were {domain.happened}"
                f"|What was the total [size|length|value] of the {things}"
                f"|How many {domain.unit} of {things} were there in total] {condition}?"
            )
            if kept:
                self._ask(question, sum(event.size for event in kept), "sum", events, kept)
        elif len(owned := max(by_agent.values(), key=len)) > 1 and draw < 0.88:
            sizes, owner = [event.size for event in owned], self._surname(owned[0], role)
            question = f"How many {domain.unit} {more} was {owner}'s {most} {name} than [his|her] {least}[ {name}|]?"
            marks = {"find": [_marks(events)] * 2, "filter": [_marks(owned)] * 2}
            self.page.ask(fill(self.random, question), max(sizes) - min(sizes), "subtract", marks)
        elif len(events) > 1:
            question = (
                f"[How many {domain.unit} {more} was the {most} {name} than the {least}[ {name}|]"
                f"|What is the difference between the {most} and the {least} {name}]?"
            )
            self.page.ask(
                fill(self.random, question), max(sizes) - min(sizes), "subtract", {"find": [_marks(events)] * 2}
            )

    def _one(self, name: str, events: list[Event], owned: bool = True) -> tuple[str, list[Event], Event | None, str]:
        """A phrase for one event, the events that its filter keeps, that event and the module that ranks them."""
        if any(event.times > 1 for event in events):
            return "", [], None, ""
        condition, kept = self._condition(events, thresholds=False)
        owner, draw = "the", self.random.random()
        if owned and kept and self.random.random() < 0.3:
            agent = self._surname(self.random.choice(kept), "a")
            owner, kept = f"{agent}'s", [event for event in kept if self._surname(event, "a") == agent]
        if draw < 0.4:
            word, index = self.random.choice(
                [("first", 0), ("[last|last|final]", -1)] * 3 + [("second", 1), ("third", 2)]
            )
            chosen = kept[index] if len(kept) > max(index, 0) else None
            return f"{owner} {word} {name} {condition}", [chosen] if chosen else [], chosen, ""
        least, second = self.random.random() < 0.4, draw > 0.92
        ranked = sorted(kept, key=lambda event: event.size, reverse=not least)
        phrase = f"{owner} {'second ' * second}{self.domain.extremes[least]} {name} {condition}"
        module = f"find-{'second-' * second}{'min' if least else 'max'}-num"
        return phrase, kept, ranked[second] if len(ranked) > second else None, module

    def _condition(self, events: list[Event], thresholds: bool) -> tuple[str, list[Event]]:
        domain, draw = self.domain, self.random.random()
        if draw < 0.45:
            stretches = {name: (number,) for number, name in enumerate(domain.periods)} | domain.stretches
            name = self.random.choice([*stretches, *domain.stretches])
            return f"[in|in|during] {name}", [event for event in events if event.period in stretches[name]]
        if draw < 0.65 and thresholds:
            limit = max(self.random.choice(events).size + self.random.randint(-9, 9), 2)
            if self.random.random() < 0.15:
                size = self.random.choice(events).size
                return f"of [exactly |]{size} {domain.unit}", [event for event in events if event.size == size]
            if self.random.random() < 0.6:
                words = f"[over|of more than|{domain.extremes[2]} than|above] {limit} {domain.unit}"
                return words, [event for event in events if event.size > limit]
            words = f"[under|of less than|{domain.extremes[3]} than|below] {limit} {domain.unit}"
            return words, [event for event in events if event.size < limit]
        return f"[||in {domain.whole}]", events

    def _ask(self, question: str, answer: object, module: str, found: list[Event], kept: list[Event]) -> None:
        marks = {"find": [_marks(found)]} | ({"filter": [_marks(kept)]} if kept != found else {})
        self.page.ask(fill(self.random, question).replace(" ?", "?"), answer, module, marks)

    def _surname(self, event: Event, role: str) -> str:
        return event.agents[role].split()[-1]

    def _event(self, period: int, first: bool) -> None:
        random, domain = self.random, self.domain
        number = min(random.choices(range(len(domain.kinds)), k=2))  # earlier kinds are commoner
        kind, draw = domain.kinds[number], random.random()
        cast = {"a": random.choice(self.cast[3 * number : 3 * number + 2]), "b": random.choice(self.cast[2::3])}
        agents = {role: name.split()[-1] if name in self.page.text else name for role, name in cast.items()}
        title = fill(random, domain.titles, team=random.choice(self.teams))
        sizes, times = (
            random.sample(kind.sizes, 2),
            random.randint(2, 6) if self.has_groups and kind.group and draw < 0.4 else 1,
        )
        template = kind.group if times > 1 else kind.pair if kind.pair and draw > 0.9 else kind.clause
        fields = {"n": sizes[0], "m": sizes[1], "k": spelt(random, times), **self._extras()}
        clause = fill(random, template, **fields, a=f"{title} {agents['a']}".strip(), b=agents["b"])
        when, lead = domain.periods[period], "[||||{team} [responded|struck|moved ahead|went on] [as|when] ]"
        if first:
            opening = f"[In {when}, {lead}{{clause}}|[Early|Late] in {when}, {{clause}}|{{clause}} in {when}]"
        else:
            opening = f"[|||Later, |Afterwards, |However, |Then ]{lead}{{clause}}"
        if not first and self.page.text.endswith(". ") and random.random() < 0.3:
            self.page.text = self.page.text[:-2]
            sentence = fill(random, "[, and|, while|, but|, and then|;] {clause}", clause=clause)
        else:
            sentence = capitalised(fill(random, opening, clause=clause, **self._extras()))
        marked = self.page.write(sentence + ". ")
        self.events += [
            Event(kind, period, agents, size, place, times) for size, place in zip(sizes, marked, strict=False)
        ]
        if random.random() < 0.25:
            self._aside()

    def _aside(self) -> None:
        one, other = self.random.sample(self.cast, 2)
        aside = fill(self.random, self.domain.asides, a=one, b=other, n=self.random.randint(2, 99), **self._extras())
        self.page.write(capitalised(aside) + ". ")

    def _extras(self) -> dict[str, object]:
        return {"team": self.random.choice(self.teams), "score": "-".join(map(str, self.random.sample(range(35), 2)))}
