"""Invented entities and facts for a domain."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

from kbqa.datasets.generated.grammar import Dice
from kbqa.datasets.generated.ontology import Attribute, Domain, Kind, Role

Value = str | Decimal | date


@dataclass(eq=False)
class Entity:
    kind: Kind
    name: str
    number: int
    values: dict[Attribute, Value] = field(default_factory=dict)
    related: dict[Role, list[Entity]] = field(default_factory=lambda: defaultdict(list))


@dataclass
class Population:
    entities: dict[Kind, list[Entity]]
    attributes: dict[Kind, list[Attribute]]


def populate(domain: Domain, dice: Dice) -> Population:
    population = Population({}, {})
    taken: set[str] = set()
    for kind in domain.kinds:
        # Kinds that others point at are fewer, so that groups have several members.
        grouping = any(link.single and link.target is kind and link.owner is not kind for link in domain.links)
        size = dice.randint(6, 11) if grouping and kind is not domain.kinds[0] else dice.randint(14, 24)
        entities = population.entities[kind] = []
        for number in range(1, size + 1):
            name = unused_name(kind, taken, dice)
            taken.add(name)
            entities.append(Entity(kind, name, number))
        population.attributes[kind] = [dice.pick(choices) for choices in kind.attributes]
        for attribute in population.attributes[kind]:
            _fill(attribute, entities, dice)
    named = [entity for kind in domain.kinds if kind.names for entity in population.entities[kind]]
    for _ in range(dice.pick((0, 0, 1, 2, 3))):
        first, second = dice.sample(named, 2)
        if ("person" in first.kind.flags) == ("person" in second.kind.flags):
            first.name = second.name
    for link in domain.links:
        _connect(link, population, dice)
    return population


def unused_name(kind: Kind, taken: set[str], dice: Dice) -> str:
    for _ in range(8):
        name = dice.fill(kind.names).strip()
        if name not in taken or not name:
            return name
    return f"{dice.say('coined')} {name}"


def _fill(attribute: Attribute, entities: list[Entity], dice: Dice) -> None:
    values = dice.sample(list(attribute.values), min(len(attribute.values), dice.randint(3, 6)))
    full_dates = dice.chance(0.5) and any("year" not in label for label in attribute.labels)
    present = dice.pick((1, 1, 1, 0.9))
    for entity in entities:
        if entity.number > 3 and not dice.chance(present):
            continue
        if attribute.type == "value":
            entity.values[attribute] = values[int(len(values) * dice.random() ** 1.4)]
        elif attribute.type == "flag":
            entity.values[attribute] = dice.pick(("true", "false"))
        elif attribute.type == "text":
            entity.values[attribute] = dice.fill(attribute.source)
        elif attribute.type == "date" and full_dates:
            entity.values[attribute] = date(int(_number(attribute, dice)), dice.randint(1, 12), dice.randint(1, 28))
        else:
            entity.values[attribute] = _number(attribute, dice)


def _number(attribute: Attribute, dice: Dice) -> Decimal:
    low, high = attribute.source.split("-")
    skew = 2 if float(high) > 50 * float(low) > 0 else 1
    value = float(low) + (float(high) - float(low)) * dice.random() ** skew
    return Decimal(f"{value:.{len(high.partition('.')[2])}f}")


def _connect(link: Role, population: Population, dice: Dice) -> None:
    targets = population.entities[link.target]
    mutual = link.reverse is link
    for owner in population.entities[link.owner]:
        # A link within one kind leads only to earlier entities, so hierarchies have no cycles.
        candidates = targets[: owner.number - 1] if link.owner is link.target else targets
        if mutual and link.single:
            candidates = [other for other in candidates if not other.related[link]]
        if not candidates or dice.chance(0.06):
            continue
        for _ in range(1 if link.single else dice.randint(1, 2 if mutual else 3)):
            target = candidates[int(len(candidates) * dice.random() ** 1.4)]
            if target not in owner.related[link]:
                owner.related[link].append(target)
                target.related[link.reverse].append(owner)
