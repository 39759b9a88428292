"""Freebase's identifiers and relations, as SimpleQuestions and WebQSP write them."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path

from kbqa.errors import InputError
from kbqa.graph.schema import Relation, ValueKind
from kbqa.textfiles import read_rows
from kbqa.words import identifier_words

_PREFIX = re.compile(r"(?:https?://)?(?:www\.freebase\.com|rdf\.freebase\.com/ns)/|fb:|/", re.IGNORECASE)
_KINDS: dict[str, ValueKind] = {
    "type.int": "number",
    "type.float": "number",
    "type.datetime": "date",
    "type.boolean": "boolean",
}

Types = Mapping[str, tuple[str, str]]  # a relation's domain and range, either of which may be empty


@lru_cache(maxsize=8_192)  # relations recur on every line
def freebase_id(text: str) -> str:
    """`people.person.gender` for every way to write it. Another graph's identifier stays as it is."""
    text = text.removeprefix("<").removesuffix(">")
    return text[prefix.end() :].replace("/", ".") if (prefix := _PREFIX.match(text)) else text


def read_types(path: Path) -> Types:
    """A table of relation, domain and range."""
    types = {}
    for line, cells in read_rows(path):
        if len(cells) > 3:
            raise InputError(f"has {len(cells)} columns, not relation, domain and range", path, line)
        relation, domain, range_ = map(freebase_id, [*cells, "", ""][:3])
        if relation.lower() != "relation":
            types[relation] = domain, range_
    return types


def describe_relations(names: Iterable[str], types: Types) -> tuple[list[Relation], dict[str, str]]:
    """The relations, and the labels of their classes. `a..b` is WebQSP's path through an unnamed node."""
    relations = [_relation(name, types) for name in names]
    classes = {name for relation in relations for name in relation.domain + relation.range}
    return relations, {name: identifier_words(name.rpartition(".")[2]) for name in classes}


def _relation(name: str, types: Types) -> Relation:
    if "://" in name:
        return Relation(name, identifier_words(re.split("[/#]", name.rstrip("/#"))[-1]))
    steps = name.split("..")
    owner = steps[0].rpartition(".")[0]
    domain = types.get(steps[0], ("", ""))[0] or owner
    range_ = types.get(steps[-1], ("", ""))[1]
    return Relation(
        name,
        ", ".join(identifier_words(step.rpartition(".")[2]) for step in steps),
        context=identifier_words(owner),
        domain=(domain,) if domain else (),
        range=(range_,) if range_ else (),
        kind=_KINDS.get(range_, "node"),
    )
