"""Links that people speak of as one though the graph takes two: a hotel is in a country because its city is."""

from __future__ import annotations

from dataclasses import replace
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
    for link in links + joins:
        personal = "person" in link.target.flags and "person" not in link.owner.flags
        if link.only and (link.single or link in joins) and not personal and dice.chance(0.35):
            _borrow(link, population, layout, dice)


def _borrow(link: Role, population: Population, layout: Layout, dice: Dice) -> None:
    """Lets a kind be asked about an attribute of what it links to: the currency of a city."""
    own = {word for attribute in population.attributes[link.owner] for word in " ".join(attribute.nouns).split()}
    # A number belongs to its owner, unless one of the two is only a record about the other.
    types = ("value",) if link.owner.names and link.target.names else ("value", "date", "number")
    offered = [
        attribute
        for attribute in population.attributes[link.target]
        if attribute.type in types
        and len(layout.paths.get(attribute, ())) == 1
        and own.isdisjoint(" ".join(attribute.nouns).split())
    ]
    if not offered:
        return
    lent = dice.pick(offered)
    borrowed = replace(lent, frames=[], asks=[], flags=frozenset())
    population.attributes[link.owner].append(borrowed)
    layout.paths[borrowed] = layout.paths[link] + layout.paths[lent]
    layout.values |= {(borrowed, value): term for (owner, value), term in layout.values.items() if owner is lent}
    for entity in population.entities[link.owner]:
        if entity.related[link] and lent in (values := entity.related[link][0].values):
            entity.values[borrowed] = values[lent]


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
