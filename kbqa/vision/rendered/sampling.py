"""Draws programs that make sense of a scene, with their answers. A set of objects is a bit mask."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

from kbqa.vision.rendered.language import ATTRIBUTES, RELATIONS
from kbqa.vision.rendered.lexicon import VALUES
from kbqa.vision.scene import CLEVR_RELATIONS, SceneGraph

_RELATION_OF_EDGE = {edge: relation for relation, edge in CLEVR_RELATIONS.items()}
_TRIES = 12
_ANY = len(ATTRIBUTES)  # in the place of an attribute that a description must not give away


@dataclass(slots=True, eq=False)
class Node:
    operator: str
    inputs: tuple[Node, ...] = ()
    words: tuple[str, ...] = ()  # the concepts of a filter, or a relation
    objects: int = 0

    def walk(self) -> Iterator[Node]:
        yield self
        for each in self.inputs:
            yield from each.walk()


Drawn = tuple[Node, str]


class DeadEndError(Exception):
    """The choices made so far fit nothing in the scene."""


def random_scene(random: Random, count: int) -> dict[str, Any]:
    """A scene in CLEVR's JSON, without coordinates."""
    numbers = range(count)
    objects = [{attribute: random.choice(values) for attribute, values in VALUES.items()} for _ in numbers]
    relationships = {}
    for before, after in (("left", "right"), ("front", "behind")):
        order = random.sample(numbers, len(numbers))
        relationships[before] = [order[: order.index(number)] for number in numbers]
        relationships[after] = [order[order.index(number) + 1 :] for number in numbers]
    return {"objects": objects, "relationships": relationships}


class ProgramSampler:
    def __init__(self, graph: SceneGraph, random: Random) -> None:
        self.random = random
        self.values = [
            (*(next(iter(each.attributes[attribute])) for attribute in ATTRIBUTES[:-1]), each.name)
            for each in graph.objects
        ]
        self.everything = (1 << len(self.values)) - 1
        self.having: dict[str, int] = {}
        for number, values in enumerate(self.values):
            for value in values:
                self.having[value] = self.having.get(value, 0) | 1 << number
        self.related = {relation: [0] * len(self.values) for relation in RELATIONS}
        for edge in graph.edges:
            self.related[_RELATION_OF_EDGE[edge.relation]][edge.object] |= 1 << edge.subject
        self._spoil = False
        self._families: dict[Callable[[], Drawn], float] = {
            self._query: 30,
            self._count: 26,
            self._exist: 13,
            self._match: 16,
            self._compare: 11,
            self._member: 4,
        }

    def draw(self, false_premise: bool = False) -> tuple[Node, str | None] | None:
        """A program and its answer, or None if this try failed. A false premise refers to no object or to several."""
        family = self.random.choices(list(self._families), list(self._families.values()))[0]
        # Drawn before the program, or most answers would be "no".
        unwanted = self.random.choice(("yes", "no"))
        for _ in range(_TRIES):
            self._spoil = false_premise
            try:
                program, answer = family()
            except DeadEndError:
                continue
            if answer != unwanted and not self._spoil:
                return program, None if false_premise else answer
        return None

    def _query(self) -> Drawn:
        attribute = self.random.randrange(len(ATTRIBUTES))
        target = self._reference(
            self._source(self._pick(" ", "r", "r", "rr", "rr", "rr", "rrr", "rrr", "s", "s", "s", "i", "i", "rs")),
            attribute,
        )
        return Node("query", (Node(ATTRIBUTES[attribute]), target)), self._value(target, attribute)

    def _count(self) -> Drawn:
        kinds = " ", " ", "r", "r", "rr", "rrr", "s", "s", "s", "s", "i", "u", "u", "u", "u", "p"
        group = self._group(self._source(self._pick(*kinds)))
        if not group.words and group.inputs[0].operator == "union" and self.random.random() < 0.2:
            group = group.inputs[0]
        return Node("count", (group,)), str(group.objects.bit_count())

    def _exist(self) -> Drawn:
        group = self._group(self._source(self._pick(" ", "r", "r", "rr", "rrr", "s", "s", "s", "s", "s", "i", "p")))
        return Node("exist", (group,)), _truth(group.objects != 0)

    def _match(self) -> Drawn:
        attribute = self.random.randrange(len(ATTRIBUTES))
        first, second = (self._reference(self._source(self._pick(" ", "r")), attribute) for _ in range(2))
        if first.objects == second.objects:
            raise DeadEndError
        same = self._value(first, attribute) == self._value(second, attribute)
        return Node("match", (Node(ATTRIBUTES[attribute]), first, second)), _truth(same)

    def _compare(self) -> Drawn:
        groups = [self._group(self._source(kind)) for kind in self._pick("  ", "r ", "rr", "  ", "r ", "rr", " r")]
        first, second = (group.objects.bit_count() for group in groups)
        operator, holds = self._pick(("more", first > second), ("fewer", first < second), ("equal", first == second))
        return Node(operator, tuple(Node("count", (group,)) for group in groups)), _truth(holds)

    def _member(self) -> Drawn:
        if self.random.random() < 0.4:
            target, group = self._reference(self._source(" ")), self._source("r")
        else:
            attribute = self.random.randrange(len(ATTRIBUTES))
            target, group = self._reference(self._source(self._pick(" ", " ", "r")), attribute), self._having(attribute)
        return Node("member", (target, group)), _truth(target.objects & group.objects != 0)

    def _source(self, kind: str) -> Node:
        """A set, by letters that read outside in: relate, same, intersect, union, predicate, or none for the scene."""
        step, rest = kind[:1], kind[1:]
        if step == "r":
            anchor, relation = self._reference(self._source(rest)), self.random.choice(RELATIONS)
            return Node("relate", (anchor,), (relation,), self.related[relation][anchor.objects.bit_length() - 1])
        if step == "s":
            attribute = self.random.randrange(len(ATTRIBUTES))
            anchor = self._reference(self._source("r" if self.random.random() < 0.08 else " "), attribute)
            alike = self.having[self._value(anchor, attribute)] & ~anchor.objects
            return Node("same", (Node(ATTRIBUTES[attribute]), anchor), objects=alike)
        if step == "i":
            return _joined("intersect", self._source("r"), self._source("r"))
        if step == "u":
            kinds = self._pick("  ", "  ", "  ", "  ", "r ", " r", "rr")
            return _joined("union", *(self._group(self._source(each), bare=False) for each in kinds))
        if step == "p":
            attribute = self.random.randrange(len(ATTRIBUTES))
            first = self._having(attribute, self._pick("filter", "filter", "exclude"))
            if first.operator == "filter" and self.random.random() < 0.3:
                return _joined("union", first, self._having(attribute))
            return _joined("intersect", self._source("r"), first) if self.random.random() < 0.3 else first
        return Node("scene", objects=self.everything)

    def _having(self, attribute: int, operator: str = "filter") -> Node:
        value = self.random.choice(VALUES[ATTRIBUTES[attribute]])
        objects = self.having.get(value, 0) ^ (self.everything if operator == "exclude" else 0)
        return Node(operator, (self._source(" "),), (value,), objects)

    def _reference(self, source: Node, secret: int = _ANY) -> Node:
        """One object of `source`, by a description that needs the source if it can."""
        spoil, self._spoil = self._spoil, False
        if not source.objects:
            raise DeadEndError
        for attempt in range(_TRIES):
            words, fitting = self._description(source, secret, self.everything if spoil else source.objects, spoil)
            objects = fitting & source.objects
            idle = source.operator != "scene" and fitting == objects and attempt < _TRIES - 2
            if (objects.bit_count() != 1) if spoil else (objects.bit_count() == 1 and not idle):
                return Node("unique", (Node("filter", (source,), words, objects),), objects=objects & -objects or 1)
        raise DeadEndError

    def _group(self, source: Node, bare: bool = True) -> Node:
        """Some objects of `source`, or none. With `bare`, the description may be only "things"."""
        luck = self.random.random()
        among = source.objects if source.objects and luck < 0.6 else self.everything
        words, fitting = self._description(source, _ANY, among, luck > 0.85, sparing=True)
        if source.operator == "same" and luck < 0.25:
            words, fitting = (), self.everything
        if not words and not bare:
            raise DeadEndError
        return Node("filter", (source,), words, fitting & source.objects)

    def _description(
        self, source: Node, secret: int, among: int, altered: bool, sparing: bool = False
    ) -> tuple[tuple[str, ...], int]:
        """Some values of one object, and all the objects that have them."""
        if not among:
            raise DeadEndError
        random = self.random.random
        while not among >> (number := int(random() * len(self.values))) & 1:
            pass
        shared = ATTRIBUTES.index(source.inputs[0].operator) if source.operator == "same" else _ANY
        if shared == secret != _ANY:
            raise DeadEndError
        chance = 0.2 if source.operator == "union" else 0.42 if sparing else 0.55
        words, fitting = [], self.everything
        for attribute, value in enumerate(self.values[number]):
            if attribute != secret and attribute != shared and random() < chance:
                words.append(self.random.choice(VALUES[ATTRIBUTES[attribute]]) if altered and random() < 0.5 else value)
                fitting &= self.having.get(words[-1], 0)
        return tuple(words), fitting

    def _value(self, target: Node, attribute: int) -> str:
        return self.values[target.objects.bit_length() - 1][attribute]

    def _pick(self, *choices: Any) -> Any:
        return choices[int(self.random.random() * len(choices))]


def _joined(operator: str, first: Node, second: Node) -> Node:
    objects = first.objects | second.objects if operator == "union" else first.objects & second.objects
    return Node(operator, (first, second), objects=objects)


def _truth(holds: bool) -> str:
    return "yes" if holds else "no"
