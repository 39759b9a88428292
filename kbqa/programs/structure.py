"""The parts that a program is made of."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import is_dataclass

from kbqa.graph.terms import Term
from kbqa.programs.language import Program, Things


def parts_of(node: object) -> Iterator[object]:
    """The programs, conditions, measures, hops and quantities directly inside one of these."""
    if not isinstance(node, Things):
        for value in vars(node).values():
            yield from (part for part in (value if isinstance(value, tuple) else (value,)) if is_dataclass(part))


def inputs_of(node: object) -> Iterator[Program]:
    """The nearest programs inside a program or condition."""
    for part in parts_of(node):
        if isinstance(part, Program):
            yield part
        else:
            yield from inputs_of(part)


def subprograms(program: Program) -> list[Program]:
    """The program and all those inside it, once each, and each after its inputs."""
    return list(dict.fromkeys([*(inner for part in inputs_of(program) for inner in subprograms(part)), program]))


def named_terms(program: Program) -> Iterator[Term]:
    """The entities and values that the program starts from."""
    if isinstance(program, Things):
        yield from program.terms
    for part in inputs_of(program):
        yield from named_terms(part)
