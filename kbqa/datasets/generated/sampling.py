"""Draws meanings. Each is built around a witness, an entity that fits it, so that few answers are empty."""

from __future__ import annotations

import calendar
from dataclasses import replace
from datetime import date
from decimal import Decimal

from kbqa.datasets.generated.grammar import Dice, Unsuitable
from kbqa.datasets.generated.meanings import (
    Alternatives,
    Amount,
    Compared,
    Counted,
    Excepting,
    Flagged,
    Group,
    Ranking,
    Related,
    Restriction,
    Sharing,
    Spelled,
    Tally,
    Valued,
)
from kbqa.datasets.generated.ontology import Attribute, Feature, Kind, Role
from kbqa.datasets.generated.population import Entity, Population, Value
from kbqa.datasets.generated.rendering import Layout
from kbqa.programs.language import Comparison, Number, Period, Range

_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_COMPARISONS: dict[Comparison, float] = {">": 42, "<": 26, ">=": 11, "<=": 6, "=": 15}
_CONDITIONS = {
    "named": 24.0, "valued": 22, "compared": 26, "any": 7, "counted": 6, "nested": 12, "spelled": 3, "either": 4,
    "except": 1, "flagged": 8,
}  # fmt: skip


class Sampler:
    def __init__(self, population: Population, layout: Layout, dice: Dice, withheld: bool = False) -> None:
        """With `withheld`, it also draws what the graph lacks."""
        self.population, self.layout, self.dice = population, layout, dice
        self.attributes = {
            kind: [a for a in attributes if a in layout.paths or (withheld and a not in layout.subclasses)]
            for kind, attributes in population.attributes.items()
        }
        self.roles = {kind: [r for r in kind.roles if r in layout.paths or withheld] for kind in population.entities}
        for shortcut in layout.shortcuts:
            self.roles[shortcut.owner].append(shortcut)
        self.entities = [entity for entities in population.entities.values() for entity in entities]

    def witness(self) -> Entity:
        return self.dice.pick(self.entities)

    def attribute(self, kind: Kind, *types: str) -> Attribute:
        suitable = [a for a in self.attributes[kind] if (a.type in types if types else a.type != "flag")]
        # Which way an adjective points depends on its attribute (young: an age, a birth date), so it needs practice.
        return self.dice.pick(suitable + [a for a in suitable if types and any(a.adjectives)])

    def key(self, kind: Kind) -> Attribute:
        """An attribute to group by."""
        if self.dice.chance(0.68):
            return self.attribute(kind, "value", "text" if self.dice.chance(0.04) else "value")
        return self.dice.pick([attribute for attribute in self.attributes[kind] if attribute.discrete])

    def fact(self, witness: Entity, *types: str) -> tuple[Attribute, Value]:
        attribute = self.attribute(witness.kind, *types)
        if attribute not in witness.values:
            raise Unsuitable
        return attribute, witness.values[attribute]

    def step(self, witness: Entity, avoid: Role | None = None) -> tuple[Role, Entity]:
        role = self.dice.pick([r for r in self.roles[witness.kind] if witness.related[r] and r is not avoid])
        return role, self.dice.pick(witness.related[role])

    def peer(self, entity: Entity) -> Entity:
        return self.dice.pick([other for other in self.population.entities[entity.kind] if other.name != entity.name])

    def named(self, *entities: Entity) -> Group:
        if not entities[0].name:
            raise Unsuitable
        return Group(entities[0].kind, named=entities, many=False)

    def topic(self, entity: Entity) -> Group:
        """A named entity, now and then pinned down as a namesake must be: "Lyon, France"."""
        group = self.named(entity)
        roles = [r for r in self.roles[entity.kind] if r.single and r.only and r.prepositions and entity.related[r]]
        if roles and self.dice.chance(0.12 if "place" in entity.kind.flags else 0.03):
            role = self.dice.pick(roles)
            group.conditions.append(Related(role, self.named(entity.related[role][0])))
        return group

    def everything(self, witness: Entity) -> Group:
        group = Group(witness.kind)
        for attribute in self.layout.subclasses:
            if attribute in witness.values and self.dice.chance(0.3):
                group.subclass = attribute, str(witness.values[attribute])
        return group

    def chain(self, witness: Entity, hops: int, avoid: Role | None = None) -> Group:
        """What some hops lead to from a named entity, or now and then from a value or a superlative."""
        dice = self.dice
        if not hops:
            return self.topic(witness)
        group = Group(witness.kind)
        if hops >= 2 and dice.chance(0.35 if hops == 2 else 0.07):
            group.conditions.append(self.sharing(witness))
            return group
        if hops == 1 and avoid and dice.chance(0.12):
            group.conditions.append(self.valued(witness))
            return group
        role, neighbour = self.step(
            witness, avoid if avoid and dice.chance(0.5 if avoid.reverse is avoid else 0.93) else None
        )
        inner = self.chain(neighbour, hops - 1, role.reverse)
        group.conditions.append(Related(role, inner))
        if not role.reverse.single and dice.chance(0.17):
            further = self.valued(witness) if dice.chance(0.5) else self.condition(witness, role)
            group.conditions.insert(dice.pick((0, 1)), further)
        group.many = (inner.many or not role.reverse.single) and dice.chance(0.6 if role.reverse.single else 0.8)
        return group

    def sharing(self, witness: Entity) -> Sharing:
        feature: Feature
        if self.dice.chance(0.75):
            feature, shared = self.step(witness)
            others = shared.related[feature.reverse]
            if feature.reverse.single:
                raise Unsuitable
        else:
            feature, value = self.fact(witness, "value", "value", self.dice.pick(("value", "date")))
            others = [other for other in self.population.entities[witness.kind] if other.values.get(feature) == value]
        return Sharing(feature, self.dice.pick([other for other in others if other is not witness and other.name]))

    def filtered(self, witness: Entity, count: int, avoid: Role | None = None) -> Group:
        group = self.everything(witness)
        used: list[object] = []
        for _ in range(count * 4):
            if len(group.conditions) == count:
                break
            try:
                condition = self.condition(witness, avoid, alone=count == 1)
            except Unsuitable:
                continue
            subject = getattr(condition, "attribute", None) or getattr(condition, "role", None) or type(condition)
            if subject not in used:
                used.append(subject)
                group.conditions.append(condition)
        first = group.conditions[0] if len(group.conditions) == 1 else None
        if isinstance(first, Related) and first.group.named and not first.role.single and self.dice.chance(0.45):
            other = self.dice.pick([e for e in witness.related[first.role] if e not in first.group.named])
            group.conditions.append(Related(first.role, self.named(other), negated=self.dice.chance(0.25)))
        elif (
            isinstance(first, Related)
            and first.group.conditions
            and not (first.role.single or first.negated)
            and self.dice.chance(0.2)
        ):
            second = self.related_group(self.dice.pick(witness.related[first.role]), first.role, nested=True)
            group.conditions.append(Related(first.role, second))
        return group

    def condition(self, witness: Entity, avoid: Role | None = None, alone: bool = False) -> Restriction:
        dice = self.dice
        form = dice.weighted(_CONDITIONS)
        condition: Restriction
        if form == "valued":
            condition = self.valued(witness)
            if condition.attribute.type == "value" and dice.chance(0.14):
                other = self.peer(witness).values.get(condition.attribute) if witness.name else None
                if isinstance(other, str) and other not in condition.values:
                    condition.values += (other,)
        elif form == "compared":
            condition = self.compared(witness)
            return replace(condition, negated=dice.chance(0.03))
        elif form == "counted":
            return self.counted(witness, restricted=alone and not avoid and dice.chance(0.15))
        elif form == "flagged":
            attribute, value = self.fact(witness, "flag")
            return Flagged(attribute, negated=value == "false" and dice.chance(0.5))
        elif form == "spelled":
            return self.spelled(witness)
        elif form == "except":
            return Excepting(self.named(self.peer(witness)).named[0])
        elif form == "either":
            options = self.condition(witness, avoid), self.condition(dice.pick(self.population.entities[witness.kind]))
            if any(isinstance(option, Alternatives | Excepting) or option.negated for option in options):
                raise Unsuitable
            if not alone and dice.chance(0.8):
                raise Unsuitable  # "a and b or c" can be read two ways
            return Alternatives(options)
        else:
            role, neighbour = self.step(witness, avoid)
            if form == "any":
                return Related(role, Group(role.target, definite=False), negated=dice.chance(0.6))
            condition = Related(role, self.related_group(neighbour, role, nested=form == "nested"))
        condition.negated = dice.chance(0.25 if form == "nested" else 0.11)
        return condition

    def related_group(self, neighbour: Entity, role: Role, nested: bool) -> Group:
        dice = self.dice
        if not nested:
            return self.named(neighbour, self.peer(neighbour)) if dice.chance(0.1) else self.named(neighbour)
        if dice.chance(0.2):
            return self.best(neighbour, 0, top_k=False)
        group = self.filtered(neighbour, dice.pick((1, 1, 2)), role.reverse)
        group.many, group.definite = dice.chance(0.55), dice.chance(0.2)
        return group

    def valued(self, witness: Entity) -> Valued:
        attribute, value = self.fact(witness, "value", "text" if self.dice.chance(0.25) else "value")
        return Valued(attribute, (str(value),))

    def spelled(self, witness: Entity) -> Spelled:
        dice = self.dice
        if witness.name and dice.chance(0.65):
            attribute, text = self.layout.names[witness.kind], witness.name
        else:
            attribute, value = self.fact(witness, "text")
            text = str(value)
        words = text.split()
        if dice.chance(0.6):
            return Spelled(attribute, dice.pick([w for w in words if len(w) > 3] + [text[-1]]), "contains")
        if dice.chance(0.7):
            return Spelled(attribute, dice.pick((text[0], text[0], words[0])), "starts")
        return Spelled(attribute, dice.pick((text[-1], words[-1][-3:], words[-1])), "ends")

    def compared(self, witness: Entity) -> Compared:
        dice = self.dice
        attribute, value = self.fact(witness, "number", "count", "date")
        assert not isinstance(value, str)
        side: Comparison = dice.pick((">", ">", "<"))
        if dice.chance(0.1) and witness.name:
            return Compared(attribute, side, self.named(self.peer(witness)))
        if dice.chance(0.015):
            return Compared(attribute, side, self.best(witness, 0, top_k=False))
        if isinstance(value, Decimal) and attribute.discrete and dice.chance(0.1):
            other = value + dice.randint(1, 3)
            return Compared(attribute, "=", Amount(Number(value), str(value), "", Amount(Number(other), str(other))))
        if attribute.type == "date":
            comparison = dice.weighted({**_COMPARISONS, "=": 55, "<": 35})
            return Compared(attribute, comparison, self.time(value, comparison))
        if dice.chance(0.09):
            return Compared(attribute, side, None)
        assert isinstance(value, Decimal)
        if dice.chance(0.08):
            low, high = self.threshold(value, ">"), self.threshold(value, "<")
            return Compared(attribute, "=", Amount(Range(low, high), self.spell(low), self.spell(high)))
        comparison = dice.weighted({**_COMPARISONS, "=": 70 if attribute.discrete else 8})
        return Compared(attribute, comparison, self.amount(self.threshold(value, comparison)))

    def opposite(self, compared: Compared) -> Compared:
        """A limit on the other side of the same attribute."""
        attribute = compared.attribute
        comparison: Comparison = ">" if "<" in compared.comparison else "<"
        value = self.dice.pick([e.values[attribute] for e in self.entities if attribute in e.values])
        assert not isinstance(value, str)
        if isinstance(value, date) or attribute.type == "date":
            return Compared(attribute, comparison, self.time(value, comparison))
        return Compared(attribute, comparison, self.amount(self.threshold(value, comparison)))

    def threshold(self, value: Decimal, comparison: Comparison) -> Decimal:
        """A round number with which the value compares so."""
        if comparison == "=" or not value:
            return value + (comparison == "<")
        step = Decimal(10) ** (value.adjusted() - self.dice.pick((0, 1)))
        step = max(step, Decimal(1)) if value == int(value) else step
        bound = value // step * step
        return bound + step if "<" in comparison else bound - step if bound == value and bound > step else bound

    def amount(self, value: Decimal) -> Amount:
        return Amount(Number(value), self.spell(value))

    def spell(self, value: Decimal) -> str:
        dice = self.dice
        if value != int(value):
            return f"{value.normalize():f}"
        if value <= 10 and dice.chance(0.35):
            return _NUMBER_WORDS[int(value)]
        for size, word in ((10**9, " billion"), (10**6, " million"), (1000, dice.pick((" thousand", "k")))):
            if size <= value < size * 1000 and value * 10 % size == 0 and dice.chance(0.6 if size > 1000 else 0.08):
                return f"{(value / size).normalize():f}{word}"
        return f"{int(value):,}" if dice.chance(0.3) else str(int(value))

    def time(self, value: Decimal | date, comparison: Comparison) -> Amount:
        dice = self.dice
        year = value.year if isinstance(value, date) else int(value)
        year += {">": -1, "<": 1}.get(comparison, 0) * dice.randint(1, 4)
        if comparison == "=" and dice.chance(0.16):
            low, high = year - dice.randint(1, 9), year + dice.randint(0, 9)
            return Amount(Range(Decimal(low), Decimal(high)), str(low), str(high))
        if comparison == "=" and dice.chance(0.16) and year % 100 >= 10:
            decade = year // 10 * 10
            return Amount(Period(date(decade, 1, 1), date(decade + 9, 12, 31)), f"the {decade}s")
        if isinstance(value, date) and dice.chance(0.3):
            day, month = value.replace(year=year), calendar.month_name[value.month]
            if dice.chance(0.5):
                last = day.replace(day=calendar.monthrange(year, day.month)[1])
                return Amount(Period(day.replace(day=1), last), f"{month} {year}")
            spellings = day.isoformat(), f"{day.day} {month} {year}", f"{month} {day.day}, {year}"
            return Amount(Period(day, day), dice.pick(spellings))
        return Amount(Number(Decimal(year)), str(year))

    def tally(self, witness: Entity, restricted: bool = False, measured: float = 0.2) -> Tally:
        role = self.dice.pick([role for role in self.roles[witness.kind] if not role.single and witness.related[role]])
        members = Group(role.target)
        if restricted:
            members = self.filtered(self.dice.pick(witness.related[role]), 1, role.reverse)
        if not self.dice.chance(measured):
            return Tally(role, members)
        attribute = self.attribute(role.target, "number", "count")
        return Tally(role, members, "sum" if self.dice.chance(0.5) and adds_up(attribute) else "average", attribute)

    def counted(self, witness: Entity, restricted: bool = False) -> Counted:
        tally = self.tally(witness, restricted, measured=0.12)
        comparison = self.dice.weighted({**_COMPARISONS, ">=": 35, "<": 12, "=": 0 if tally.attribute else 10})
        return Counted(tally, comparison, self.amount(self.bound(tally.members, tally.attribute, comparison)))

    def bound(self, members: Group, attribute: Attribute | None, comparison: Comparison) -> Decimal:
        """A likely limit on the number of a group's members, or on their attribute."""
        if attribute is None:
            return Decimal(self.dice.pick((1, 1, 2, 2, 3) if comparison in (">", "=") else (2, 2, 2, 3, 3, 4, 5)))
        values = [e.values[attribute] for e in self.population.entities[members.kind] if attribute in e.values]
        return self.threshold(Decimal(str(self.dice.pick(values))), comparison)

    def best(self, witness: Entity, conditions: int, top_k: bool = True) -> Group:
        dice = self.dice
        by: Attribute | Tally
        if dice.chance(0.68):
            by = self.attribute(witness.kind, "number", "count", "date")
        else:
            by = self.tally(witness, restricted=not conditions and dice.chance(0.15))
        if conditions and dice.chance(0.45):
            group = self.chain(witness, dice.pick((1, 1, 1, 2)))
            if not group.many:
                raise Unsuitable
        else:
            group = self.filtered(witness, conditions)
        k = dice.pick((2, 3, 3, 3, 4, 5, 5, 10)) if top_k and dice.chance(0.12) else None
        group.ranking = Ranking(by, dice.chance(0.8 if isinstance(by, Tally) else 0.62), k)
        group.many = bool(k) or dice.chance(0.06)
        return group


def adds_up(attribute: Attribute) -> bool:
    """Whether anyone would ask for its total."""
    return not any(word in attribute.labels[0] for word in ("age", "rank", "rat", "speed", "height", "temperature"))
