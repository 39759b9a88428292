"""Typed operators, and the programs that they make."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from kbqa.errors import ProgramError
from kbqa.programs.tokens import Tokens

# Operator names, top-down and left to right. Their arities fix the tree.
Program = tuple[str, ...]

_CACHED_PREFIXES = 1 << 16


class Operator(NamedTuple):
    name: str
    arguments: tuple[str, ...]  # their types
    result: str
    text: bool = False  # whether it also takes words of the question


class Gap(NamedTuple):
    """Where the next operator of an unfinished program goes."""

    slot: int  # a row of `Grammar.slots`
    room: int  # the most operators that may fill it, so that the rest of the program still fits


class Grammar:
    def __init__(self, operators: Sequence[Operator], answers: Sequence[str], max_length: int) -> None:
        """A program has at most `max_length` operators, and a result of one of the types in `answers`."""
        self.operators = {operator.name: operator for operator in operators}
        self.numbers = {name: number for number, name in enumerate(self.operators)}
        self.max_length = max_length
        if len(self.operators) < len(operators):
            raise ProgramError("two operators have the same name")
        # The types that each place accepts: first the root, then every argument of every operator.
        self.slots: list[tuple[str, ...]] = [tuple(answers)]
        self._slots_of: dict[str, range] = {}
        for operator in operators:
            self._slots_of[operator.name] = range(len(self.slots), len(self.slots) + len(operator.arguments))
            self.slots += [(argument,) for argument in operator.arguments]
        self._shortest = dict.fromkeys((kind for slot in self.slots for kind in slot), max_length + 1)
        for _ in operators:
            for operator in operators:
                known = self._shortest.get(operator.result, max_length + 1)
                self._shortest[operator.result] = min(known, self.shortest(operator))
        if impossible := [kind for kind, length in self._shortest.items() if length > max_length]:
            raise ProgramError(f"no program of at most {max_length} operators gives a {impossible[0]}")
        self._open_slots = lru_cache(_CACHED_PREFIXES)(self._find_open_slots)

    def __deepcopy__(self, memo: object) -> Grammar:
        return self

    def shortest(self, operator: Operator) -> int:
        """The length of the shortest program that starts with `operator`."""
        return 1 + sum(self._shortest[kind] for kind in operator.arguments)

    def gap(self, prefix: Program) -> Gap | None:
        """None if the program is complete. Raises a ProgramError if it is ill-typed or cannot end in time."""
        slots, owed = self._open_slots(prefix)
        return Gap(slots[0], self.max_length - len(prefix) - owed) if slots else None

    def gaps(self, program: Program) -> list[Gap]:
        """The gap that each operator fills. Raises a ProgramError unless the program is whole and well-typed."""
        gaps = [self.gap(program[:length]) for length in range(len(program) + 1)]
        if unfilled := gaps[-1]:
            raise ProgramError(f"the program ends where it needs a {' or '.join(self.slots[unfilled.slot])}")
        return [gap for gap in gaps if gap]

    def _find_open_slots(self, prefix: Program) -> tuple[tuple[int, ...], int]:
        """The slots still to fill, in order, and the fewest operators that all but the first need."""
        if not prefix:
            return (0,), 0
        gap, operator = self.gap(prefix[:-1]), self.operators.get(prefix[-1])
        if operator is None:
            raise ProgramError(f"there is no operator called {prefix[-1]}")
        if gap is None:
            raise ProgramError(f"{operator.name} comes after the end of the program")
        if operator.result not in self.slots[gap.slot]:
            needed = " or ".join(self.slots[gap.slot])
            raise ProgramError(f"{operator.name} gives a {operator.result}, where a {needed} is needed")
        if self.shortest(operator) > gap.room:
            raise ProgramError(f"the program has more than {self.max_length} operators")
        slots = (*self._slots_of[operator.name], *self._open_slots(prefix[:-1])[0][1:])
        return slots, sum(self._shortest[self.slots[slot][0]] for slot in slots[1:])

    def inputs(self, program: Program) -> list[tuple[int, ...]]:
        """For each operator, the positions of those that give its arguments. They come after it: run backwards."""
        done: list[int] = []
        inputs = []
        for position in reversed(range(len(program))):
            inputs.append(tuple(done.pop() for _ in self.operators[program[position]].arguments))
            done.append(position)
        return inputs[::-1]

    def write(self, program: Program, texts: Sequence[str | None] | None = None) -> str:
        """Such as `count(filter("red", scene))`. `texts` has an item for each operator; most need none."""
        inputs = self.inputs(program)

        def written(position: int) -> str:
            name, text = program[position], texts[position] if texts else None
            quoted = [json.dumps(text, ensure_ascii=False)] if text and self.operators[name].text else []
            parts = quoted + [written(each) for each in inputs[position]]
            return f"{name}({', '.join(parts)})" if parts else name

        return written(0)

    def read(self, text: str) -> tuple[Program, list[str | None]]:
        """The reverse of `write`."""
        tokens = Tokens(text)
        names: list[str] = []
        texts: list[str | None] = []

        def call() -> None:
            token = tokens.take("word", "an operator")
            names.append(token.text)
            try:
                self.gap(tuple(names))
            except ProgramError as error:
                raise tokens.error(str(error), token) from None
            operator = self.operators[token.text]
            opened = tokens.expect("(") if operator.arguments else tokens.accept("(")
            quoted = bool(opened) and operator.text and tokens.peek().kind == "string"
            texts.append(tokens.string() if quoted else None)
            for number in range(len(operator.arguments)):
                if number or quoted:
                    tokens.expect(",")
                call()
            if opened:
                tokens.expect(")")

        call()
        tokens.take("end", "the end of the program")
        return tuple(names), texts
