"""The names by which a written program refers to relations and classes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache

from kbqa.errors import ProgramError
from kbqa.graph.schema import Class, Relation, Schema

BARE_NAME = re.compile(r"[^\W\d]\w*")
RESERVED = frozenset({"it", "not", "and", "or"})
_not_a_letter = re.compile(r"[\W_]+")
_MOST_SUGGESTIONS = 5


def local_name(iri: str) -> str:
    return re.split("[/#:]", iri.rstrip("/#"))[-1]


def _key(name: str) -> str:
    return _not_a_letter.sub("", name.casefold())


class Names:
    """Labels come before local names, and those before aliases. Letter case and separators do not matter."""

    def __init__(self, what: str, entries: Sequence[Relation | Class]) -> None:
        self._what = what
        self._labels = {entry.iri: entry.label for entry in entries}
        self._iris: dict[str, list[str]] = {}
        for tier in (
            [(entry.label, entry.iri) for entry in entries],
            [(local_name(entry.iri), entry.iri) for entry in entries],
            [(alias, entry.iri) for entry in entries for alias in entry.aliases],
        ):
            found: dict[str, list[str]] = {}
            for name, iri in dict.fromkeys((_key(name), iri) for name, iri in tier):
                found.setdefault(name, []).append(iri)
            self._iris = found | self._iris

    def find(self, name: str) -> str:
        iris = self._iris.get(_key(name), [])
        if len(iris) > 1:
            iris = [iri for iri in iris if local_name(iri) == name] or iris
        if len(iris) == 1:
            return iris[0]
        if iris:
            choices = ", ".join(f"<{iri}>" for iri in iris[:_MOST_SUGGESTIONS])
            raise ProgramError(f"{name!r} names more than one {self._what}: write one of {choices}")
        close = get_close_matches(_key(name), self._iris, _MOST_SUGGESTIONS)
        suggestions = ", ".join(dict.fromkeys(self.write(self._iris[key][0]) for key in close))
        raise ProgramError(f"the graph has no {self._what} {name!r}" + (f"; did you mean {suggestions}?" * bool(close)))

    def write(self, iri: str) -> str:
        """The most readable name that means only this IRI."""
        if iri in self._labels:
            for name in (self._labels[iri], local_name(iri)):
                if self._iris.get(_key(name)) == [iri] and name.isprintable() and "`" not in name and name.strip():
                    bare = name.replace(" ", "_")
                    return bare if BARE_NAME.fullmatch(bare) and bare.lower() not in RESERVED else f"`{name}`"
        return f"<{iri}>"


@lru_cache(maxsize=32)
def relation_names(schema: Schema) -> Names:
    return Names("relation", schema.relations)


@lru_cache(maxsize=32)
def class_names(schema: Schema) -> Names:
    return Names("class", schema.classes)
