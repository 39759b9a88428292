"""The modules' names and types, and programs whose steps carry supervision."""

from __future__ import annotations

from typing import NamedTuple

from kbqa.programs.parsing.grammar import Grammar, Operator, Program

MENTIONS, NUMBER, DATE, WORDS = "mentions", "number", "date", "words"
TIME_UNITS = {"": "years", "-months": "months", "-days": "days"}  # by the ending of a module's name
DECLINE = "decline"  # the program of a question that no other program answers
_ONE, _TWO = (MENTIONS,), (MENTIONS, MENTIONS)

GRAMMAR = Grammar(
    [
        Operator("find", (), MENTIONS, text=True),
        Operator("filter", _ONE, MENTIONS, text=True),
        Operator("relocate", _ONE, MENTIONS, text=True),
        *(Operator(f"find-{rank}-num", _ONE, MENTIONS) for rank in ("max", "min", "second-max", "second-min")),
        *(Operator(f"compare-{by}-{to}", _TWO, MENTIONS) for by in ("num", "date", "count") for to in ("lt", "gt")),
        *(Operator(name, _ONE, NUMBER) for name in ("find-num", "count", "sum")),
        *(Operator(f"time-diff{unit}", _TWO, NUMBER) for unit in TIME_UNITS),
        *(Operator(f"duration{unit}", _ONE, NUMBER) for unit in TIME_UNITS),
        *(Operator(name, (NUMBER, NUMBER), NUMBER) for name in ("add", "subtract")),
        Operator("hundred", (), NUMBER),
        Operator("find-date", _ONE, DATE),
        *(Operator(name, _ONE, WORDS) for name in ("span", "option")),
        *(Operator(name, (), WORDS) for name in ("read", DECLINE)),
    ],
    answers=[NUMBER, DATE, WORDS],
    max_length=9,
)

Stretch = tuple[int, int]  # of characters


class Sketch(NamedTuple):
    """A program as a tree, with what is known of each step."""

    module: str
    inputs: tuple[Sketch, ...] = ()
    argument: tuple[Stretch, ...] = ()  # of the question
    # Where in the passage the step should attend: to one of the places in each group, and to nothing else.
    marks: tuple[tuple[int, ...], ...] | None = None

    def steps(self) -> list[Sketch]:
        return [self, *(step for each in self.inputs for step in each.steps())]

    def program(self) -> Program:
        return tuple(step.module for step in self.steps())


def call(module: str, *inputs: Sketch) -> Sketch:
    return Sketch(module, inputs)


def needs_reader(program: Program) -> bool:
    """Whether the pretrained reader has to read the question together with the passage."""
    return not {"read", "span", "relocate"}.isdisjoint(program)
