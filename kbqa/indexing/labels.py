"""Gather the names that a graph states, best first."""

from collections.abc import Iterable
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from kbqa.graph.schema import Name
from kbqa.indexing import vocabulary as v
from kbqa.indexing.facts import Facts, Ids, links


class Stated(NamedTuple):
    """Things and the literals that name them."""

    source: Literal["label", "alias", "property"]
    things: Ids
    literals: Ids


@cache
def language_rank(language: str | None, wanted: str) -> int:
    """The asked language, its regional forms, `mul`, no language, English, then any other."""
    tag, wanted = (language or "").lower(), wanted.lower().replace("_", "-")
    base = tag.partition("-")[0]
    return [tag == wanted, base == wanted.partition("-")[0], tag == "mul", not tag, base == "en", True].index(True)


def standard_names(facts: Facts) -> list[Stated]:
    """The names given by standard label and alias properties, best property first."""
    return [
        *(Stated("label", *facts.pairs(predicate)) for predicate in v.LABELS),
        Stated("label", *_indirect(facts, v.INDIRECT_LABELS)),
        Stated("alias", *facts.pairs(*v.ALIASES)),
        Stated("alias", *_indirect(facts, v.INDIRECT_ALIASES)),
    ]


def _indirect(facts: Facts, predicates: tuple[str, ...]) -> tuple[Ids, Ids]:
    things, labels = facts.pairs(*predicates)
    if not len(things):
        return things, labels
    rows, literals = links(*facts.pairs(v.LITERAL_FORM), (len(facts.terms),) * 2)[labels].nonzero()
    return things[rows], literals


def ranked_names(facts: Facts, stated: Iterable[Stated], language: str) -> dict[int, list[Name]]:
    """Each thing's names: labels before aliases, then by language, then in the order stated."""
    groups = list(stated)
    things, literals = np.concatenate([g.things for g in groups]), np.concatenate([g.literals for g in groups])
    places = np.repeat(np.arange(len(groups)), [len(group.things) for group in groups])
    is_alias = np.array([group.source == "alias" for group in groups])[places]
    terms = [facts.terms[literal] for literal in literals.tolist()]
    ranks = np.array([language_rank(term.language, language) for term in terms], np.int8)
    order = np.lexsort((literals, places, ranks, is_alias, things))
    order = order[literals[order] >= facts.resource_count]
    names: dict[int, list[Name]] = {}
    for row, thing, place in zip(order.tolist(), things[order].tolist(), places[order].tolist(), strict=True):
        term = terms[row]
        if text := term.value.strip():
            names.setdefault(thing, []).append(Name(text, groups[place].source, term.language))
    return names
