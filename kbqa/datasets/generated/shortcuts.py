"""Links that people speak of as one though the graph takes two: a hotel is in a country because its city is."""

from __future__ import annotations

from itertools import product

from kbqa.datasets.generated.grammar import Dice
from kbqa.datasets.generated.ontology import Domain, Role
from kbqa.datasets.generated.population import Population
from kbqa.datasets.generated.rendering import Layout


def add_shortcuts(domain: Domain, population: Population, layout: Layout, dice: Dice) -> None:
    links = [link for link in domain.links if link in layout.paths]
    # A kind without names, such as a booking, mostly serves to join two others.
    joins = [link.reverse for link in links if not link.owner.names]
    for first, second in product(links + joins, links):
        known = (*first.owner.roles, *(role for role in layout.shortcuts if role.owner is first.owner))
        if first.target is not second.owner or not second.single or first.owner is second.target:
            continue
        if any(role.target is second.target for role in known):
            continue
        inside = "within" in second.flags and "place" in first.target.flags and bool(first.frames)
        if dice.chance(0.7 if inside else 0.4 if first.only and second.only else 0):
            _add(first, second, inside, population, layout)


def _add(first: Role, second: Role, inside: bool, population: Population, layout: Layout) -> None:
    def role(near: Role, far: Role, words: Role) -> Role:
        frames, prepositions = (words.frames, words.prepositions) if inside else ([], [])
        shortcut = Role([], [], near.owner, far.target, near.single and far.single, frames, prepositions, [])
        shortcut.only = first.only
        layout.paths[shortcut] = layout.paths[near] + layout.paths[far]
        layout.shortcuts.append(shortcut)
        for entity in population.entities[near.owner]:
            ends = (end for middle in entity.related[near] for end in middle.related[far])
            entity.related[shortcut] = list(dict.fromkeys(ends))
        return shortcut

    forward, backward = role(first, second, first), role(second.reverse, first.reverse, first.reverse)
    forward.reverse, backward.reverse = backward, forward
