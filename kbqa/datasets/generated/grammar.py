"""Random text from the rules in `wording/*.txt`.

A rule is a name at the margin and one indented alternative a line, with an optional weight (`3* `). An alternative may
hold choices `(a|b|)`, other rules `$name` and slots `{name}`. It is used only if all its slots are filled,
and `{?name}` asks that of a slot without saying it. Square brackets mark content words and stay in the text.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from random import Random
from typing import NamedTuple, TypeVar

T = TypeVar("T")
# A callable is called only if its alternative is chosen. True fills a slot with no text, to switch alternatives on.
Slot = str | bool | None | Callable[[], str]

_TOKEN = re.compile(r"[()|]|\$\w+|\{\??\w+\}|[^()|${]+")
_WEIGHT = re.compile(r"(?:(\d+)\* )?(.*)")


class _Part(NamedTuple):
    text: str = ""
    rule: str = ""
    slot: str = ""
    choices: tuple[tuple[_Part, ...], ...] = ()


class _Alternative(NamedTuple):
    slots: tuple[str, ...]
    parts: tuple[_Part, ...]


def data_lines(folder: str) -> Iterator[str]:
    """The lines of a folder of this package's data, without blanks and comments."""
    for file in sorted((files(__package__) / folder).iterdir(), key=lambda file: file.name):
        for line in file.read_text(encoding="utf-8").splitlines():
            if line.strip() and not line.startswith("#"):
                yield line


def _parse_choices(tokens: Iterator[str]) -> _Part:
    choices: list[list[_Part]] = [[]]
    for token in tokens:
        if token == ")":
            break
        if token == "|":
            choices.append([])
        elif token == "(":
            choices[-1].append(_parse_choices(tokens))
        elif token[0] == "$":
            choices[-1].append(_Part(rule=token[1:]))
        elif token.startswith("{?"):
            continue
        elif token[0] == "{":
            choices[-1].append(_Part(slot=token[1:-1]))
        else:
            choices[-1].append(_Part(text=token))
    return _Part(choices=tuple(map(tuple, choices)))


@cache
def _parse(template: str) -> tuple[_Part, ...]:
    whole = _parse_choices(iter(_TOKEN.findall(template)))
    return whole.choices[0] if len(whole.choices) == 1 else (whole,)


@cache
def _rules(folder: str) -> dict[str, list[_Alternative]]:
    rules: dict[str, list[_Alternative]] = {}
    for line in data_lines(folder):
        if not line.startswith(" "):
            alternatives = rules.setdefault(line.strip(), [])
            continue
        ((weight, template), *_) = _WEIGHT.findall(line.strip())
        alternatives += [_Alternative(tuple(re.findall(r"\{\??(\w+)\}", template)), _parse(template))] * int(
            weight or 1
        )
    return rules


class Unsuitable(Exception):
    """What was drawn cannot be worded or made into a program. Draw again."""


class Dice(Random):
    """Seeded choices, of items and of words."""

    wording = "wording"  # the folder of rules: one of this package, or an absolute path

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def pick(self, items: Sequence[T]) -> T:
        if not items:
            raise Unsuitable
        return items[int(self.random() * len(items))]

    def maybe(self, items: Sequence[T]) -> T | None:
        return self.pick(items) if items else None

    def weighted(self, weights: dict[T, float]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]

    def say(self, rule: str, /, **slots: Slot) -> str:
        return self._expand_rule(rule, slots)

    def fill(self, template: str) -> str:
        return self._expand(_parse(template), {})

    def _expand_rule(self, rule: str, slots: dict[str, Slot]) -> str:
        alternatives = _rules(self.wording)[rule]
        for _ in range(4):
            chosen = self.pick(alternatives)
            if all(map(slots.get, chosen.slots)):
                break
        else:
            chosen = self.pick([other for other in alternatives if all(map(slots.get, other.slots))])
        return self._expand(chosen.parts, slots)

    def _expand(self, parts: tuple[_Part, ...], slots: dict[str, Slot]) -> str:
        said = ""
        for text, rule, slot, choices in parts:
            if text:
                said += text
            elif choices:
                said += self._expand(choices[int(self.random() * len(choices))], slots)
            elif rule:
                said += self._expand_rule(rule, slots)
            elif isinstance(value := slots[slot], str):
                said += value
            elif callable(value):
                said += value()
        return said
