"""Holds a reading to the kind of thing that its question asks for: "which airlines…" must not give flights.

The ranker checks that each word is used somewhere in a program, and not that this one names what comes out.
"""

from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from kbqa.graph.schema import Schema
from kbqa.programs import language as lang
from kbqa.programs.readings import Reading
from kbqa.programs.rewriting import hops_of
from kbqa.programs.search.menu import Menu
from kbqa.words import STOP_WORDS, split_words, stem

OF_ANOTHER_KIND = 0.5  # the most confidence for a reading that gives something else
_MENDED = 0.95
_LONGEST_FOCUS = 3
_LIKELY_NAME = 0.5
_NONE = frozenset(["no", "not", "n't", "without", "out", "zero"])


class Focus(NamedTuple):
    stems: frozenset[str]
    relations: list[int]  # whose values it may be
    ports: list[int]


def focus_of(menu: Menu) -> Focus | None:
    """The words after an opening "which" or "what", if they are just the label of a class or a relation."""
    words, schema = [token.word for token in menu.tokens], menu.parts.schema
    if not words or words[0] not in ("which", "what"):
        return None
    labels = {
        part: _stems(menu.parts.labels[part])
        for part in menu.chosen.tolist()
        if part < len(schema.relations) + len(schema.classes)
    }
    for end in range(min(1 + _LONGEST_FOCUS, len(words) - 1), 1, -1):
        stems = frozenset(map(stem, words[1:end]))
        named = [part for part, label in labels.items() if label == stems]
        # In "which state capitals…" the noun goes on.
        goes_on = words[end] in ("'s", "'", "and", ",") or (
            words[end] not in STOP_WORDS and any(stem(words[end]) in label for label in labels.values())
        )
        if named and not goes_on and not _names(menu)[1:end].any():
            relations = [part for part in named if part < len(schema.relations) and not schema.relations[part].naming]
            classes = [part + len(schema.relations) for part in named if part >= len(schema.relations)]
            ports = [2 * part + 1 for part in relations] + classes
            return Focus(stems, relations, ports) if ports else None
    return None


def in_focus(reading: Reading, focus: Focus, menu: Menu) -> Reading:
    program, schema = reading.program, menu.parts.schema
    if not isinstance(program, lang.Set) or _gives(program, focus, schema):
        return reading
    if mended := _shown(program, focus, schema) or _tested(program, focus, menu):
        return replace(
            reading,
            program=mended,
            confidence=_MENDED * reading.confidence,
            confidence_if_empty=_MENDED * reading.confidence_if_empty,
        )
    return replace(
        reading,
        confidence=OF_ANOTHER_KIND * reading.confidence,
        confidence_if_empty=OF_ANOTHER_KIND * reading.confidence_if_empty,
    )


def _names(menu: Menu) -> np.ndarray:
    """For each token, whether it is likely to be part of a name."""
    likely = [not mention.links or mention.links[0].score > _LIKELY_NAME for mention in menu.mentions]
    return menu.spans[likely].sum(0) > 0


def _stems(label: str) -> frozenset[str]:
    return frozenset(stem(word) for word in split_words(label) if word not in STOP_WORDS)


def _ports(members: lang.Set, schema: Schema) -> list[int]:
    """Some that all its members have."""
    match members:
        case lang.Follow(_, hop) | lang.Ends(hop) if hop.relation in schema.relation_index:
            return [schema.relation_port(hop.relation, not hop.inverse)]
        case lang.Instances(cls):
            return [schema.class_port(cls)]
        case lang.Where(source) | lang.Top(source) | lang.Without(source):
            return _ports(source, schema)
        case lang.Both(left, right) | lang.Either(left, right):
            return _ports(left, schema) + _ports(right, schema)
    return []


def _gives(members: lang.Set, focus: Focus, schema: Schema) -> bool:
    """Unless the schema rules it out. A name or a code of a thing stands for the thing."""
    ports = _ports(members, schema)
    for port in ports:
        if port < 2 * len(schema.relations) and port & 1:
            relation = schema.relations[port // 2]
            if relation.naming or focus.stems & _stems(relation.label):
                return True
    return not ports or any(schema.overlap[port, wanted] for port in ports for wanted in focus.ports)


def _shown(members: lang.Set, focus: Focus, schema: Schema) -> lang.Set | None:
    """The asked relation of what the program found, where it has left that last step out."""
    used = {hop.relation for hop in hops_of(members)}
    for index in focus.relations:
        iri, ports = schema.relations[index].iri, _ports(members, schema)
        if iri not in used and all(2 * schema.overlap[port, 2 * index] > schema.overlap[port, port] for port in ports):
            return lang.Follow(members, lang.Hop(iri))
    return None


def _tested(members: lang.Set, focus: Focus, menu: Menu) -> lang.Set | None:
    """An amount that starts at zero can be asked of as a state: "are delayed", "are out of stock"."""
    schema = menu.parts.schema
    if not isinstance(members, lang.Follow) or members.hop.inverse or not _gives(members.source, focus, schema):
        return None
    relation = schema.relations[schema.relation_index[members.hop.relation]]
    unnamed = [token.word for token, named in zip(menu.tokens, _names(menu), strict=True) if not named]
    others = {stem(word) for word in unnamed if word.isalpha() and word not in STOP_WORDS | _NONE} - focus.stems
    if relation.bounds[:1] != (0,) or not others or not others <= _stems(relation.label):
        return None
    comparison: lang.Comparison = ">" if len(_NONE.intersection(unnamed)) % 2 == 0 else "="
    return lang.Where(members.source, lang.Compare(lang.Measure((members.hop,)), comparison, lang.Number(Decimal(0))))
