"""Reading and changing the parts of a program."""

from collections.abc import Collection, Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any

from kbqa.graph.terms import Term
from kbqa.programs.language import Hop, Program, Things


def keep_only(program: Program, term: Term, namesakes: Collection[Term]) -> Program:
    """The program with `term` in the place of all its namesakes."""

    def rewrite(part: Any) -> Any:
        if isinstance(part, Things):
            return Things(tuple(each for each in part.terms if each == term or each not in namesakes))
        if isinstance(part, tuple):
            return tuple(map(rewrite, part))
        if is_dataclass(part) and not isinstance(part, type):
            return replace(part, **{field.name: rewrite(getattr(part, field.name)) for field in fields(part)})
        return part

    return rewrite(program)


def hops_of(part: Any) -> Iterator[Hop]:
    if isinstance(part, Hop):
        yield part
    elif isinstance(part, tuple) or is_dataclass(part):
        for inner in part if isinstance(part, tuple) else vars(part).values():
            yield from hops_of(inner)
