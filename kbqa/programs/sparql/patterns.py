"""The text of a query: groups of patterns, and the variables in them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from kbqa.errors import ProgramError
from kbqa.graph.vocabulary import OWL, XSD

# Ties and alternatives repeat their source, so a query can grow much faster than its program.
MAX_VARIABLES = 2_000
_PREFIXES = {"xsd": XSD, "owl": OWL}
_LONGEST_NAME = 24


@dataclass
class Group:
    """The lines between two braces."""

    lines: list[str] = field(default_factory=list)
    repeats: bool = False  # a member of the set may come up in several solutions
    # Oxigraph starts a group of plain triples at its first pattern with a constant. In any other group, a pattern with
    # a constant would take the lead from what is written before it, so such tests go into FILTER EXISTS.
    flat: bool = True

    def triple(self, subject: str, predicate: str, object_: str) -> None:
        self.lines.append(f"{subject} {predicate} {object_} .")

    def filter(self, expression: str) -> None:
        is_test = expression.startswith(("EXISTS", "NOT EXISTS"))
        self.lines.append(f"FILTER {expression}" if is_test else f"FILTER({expression})")

    def bind(self, expression: str, variable: str) -> None:
        self.lines.append(f"BIND({expression} AS {variable})")
        self.flat = False

    def nest(self, lines: list[str], keyword: str = "") -> None:
        self.lines += [f"{keyword} {{".lstrip(), *indented(lines), "}"]
        self.flat = False

    def exists(self) -> str:
        return f"EXISTS {{ {' '.join(self.lines)} }}"

    def select(self, projection: str, *modifiers: str) -> list[str]:
        return [f"SELECT {projection} WHERE {{", *indented(self.lines), "}", *modifiers]

    def subquery(self, projection: str, *modifiers: str) -> Group:
        outer = Group()
        outer.nest(self.select(projection, *modifiers))
        return outer


def indented(lines: Iterable[str]) -> list[str]:
    return ["  " + line for line in lines]


def negated(expression: str) -> str:
    """The opposite of an expression that is one test, or else is in brackets."""
    return f"NOT {expression}" if expression.startswith("EXISTS") else f"!({expression})"


def write_query(lines: list[str]) -> str:
    text = "\n".join(lines)
    return "".join(f"PREFIX {prefix}: <{iri}>\n" for prefix, iri in _PREFIXES.items() if f"{prefix}:" in text) + text


class Variables:
    """Hands out variables named after words, each once: stores disagree about the scope of a name used twice."""

    def __init__(self) -> None:
        self._uses: dict[str, int] = {}
        self._total = 0

    def __call__(self, words: str) -> str:
        self._total += 1
        if self._total > MAX_VARIABLES:
            raise ProgramError(
                f"the program is too large: its query needs more than {MAX_VARIABLES:,} variables; "
                "nest fewer superlatives and alternatives"
            )
        name = _identifier(words)
        uses = self._uses[name] = self._uses.get(name, 0) + 1
        return f"?{name}{uses}" if uses > 1 else f"?{name}"


@lru_cache(maxsize=4096)
def _identifier(words: str) -> str:
    return "_".join(re.findall("[a-z]+", words.lower()))[:_LONGEST_NAME].rstrip("_") or "x"
