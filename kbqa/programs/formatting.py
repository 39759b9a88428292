"""Writes a program in its text form."""

from __future__ import annotations

import json

from kbqa.graph.schema import Schema
from kbqa.graph.terms import Term
from kbqa.programs import language as lang
from kbqa.programs.naming import class_names, relation_names


def format_program(program: lang.Program, schema: Schema | None = None) -> str:
    """The text that `parse_program` reads back. With a schema, relations and classes go by name instead of IRI."""
    return _Formatter(schema).program(program)


class _Formatter:
    def __init__(self, schema: Schema | None) -> None:
        self.schema = schema

    def program(self, program: lang.Program) -> str:
        match program:
            case lang.Things((term,)):
                return _term(term)
            case lang.Things(terms):
                return f"{{{', '.join(map(_term, terms))}}}"
            case lang.Instances(cls):
                return f"all({class_names(self.schema).write(cls) if self.schema else f'<{cls}>'})"
            case lang.Ends(hop):
                return f"ends({self.path((hop,))})"
            case lang.Follow(source, hop):
                return self.call(source, "follow", self.path((hop,)))
            case lang.Where(source, condition):
                return self.call(source, "where", self.condition(condition))
            case lang.Both(left, right):
                return self.call(left, "and", self.program(right))
            case lang.Either(left, right):
                return self.call(left, "or", self.program(right))
            case lang.Without(left, right):
                return self.call(left, "without", self.program(right))
            case lang.Top(source, measure, largest, k):
                count = () if k is None else (str(k),)
                return self.call(source, "largest" if largest else "smallest", self.measure(measure), *count)
            case lang.Aggregate(source, measure):
                return f"{self.program(source)}.{self.measure(measure)}"
            case lang.Summary(source, measures):
                return self.call(source, "summary", *map(self.measure, measures))
            case lang.Table(source, columns, None):
                return self.call(source, "table", *map(self.measure, columns))
            case lang.Table(source, columns, order) if order:
                direction = "descending" if order.descending else "ascending"
                return self.call(lang.Table(source, columns), direction, self.measure(order.measure))
            case lang.Exists(source):
                return self.call(source, "exists")
            case lang.Difference(left, right):
                return f"difference({self.program(left)}, {self.program(right)})"
        raise TypeError(f"{program!r} is not a program")

    def call(self, source: lang.Program, step: str, *arguments: str) -> str:
        return f"{self.program(source)}.{step}({', '.join(arguments)})"

    def path(self, path: lang.Path) -> str:
        text = "" if path and isinstance(path[0], lang.Hop) else "it"
        for step in path:
            if isinstance(step, lang.Hop):
                name = relation_names(self.schema).write(step.relation) if self.schema else f"<{step.relation}>"
                text += "/" * bool(text) + "^" * step.inverse + name
            else:
                text += f"[{self.program(step)}]"
        return text

    def measure(self, measure: lang.Measure) -> str:
        if measure.function:
            return f"{measure.function}({self.path(measure.path) if measure.path else ''})"
        return self.path(measure.path)

    def condition(self, condition: lang.Condition) -> str:
        match condition:
            case lang.Has(path):
                return f"has({self.path(path)})"
            case lang.Compare(measure, comparison, operand):
                other = self.program(operand) if isinstance(operand, lang.Aggregate) else _quantity(operand)
                return f"{self.measure(measure)} {comparison} {other}"
            case lang.Matches(path, text, how):
                return f"{self.path(path)} {how} {_quoted(text)}"
            case lang.Not(inner):
                return f"not {self.bracketed(inner)}"
            case lang.AnyOf(options) if len(options) > 1:
                return " or ".join(map(self.bracketed, options))
            case lang.AnyOf(options):
                return f"any({', '.join(map(self.condition, options))})"

    def bracketed(self, condition: lang.Condition) -> str:
        text = self.condition(condition)
        return f"({text})" if isinstance(condition, lang.AnyOf) else text


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _term(term: Term) -> str:
    if term.type != "literal":
        return f"<{term.value}>"
    if term.language:
        return f"{_quoted(term.value)}@{term.language}"
    return f"{_quoted(term.value)}^^<{term.datatype}>" if term.datatype else f"text({_quoted(term.value)})"


def _quantity(quantity: lang.Quantity) -> str:
    match quantity:
        case lang.Number(value):
            return f"{value:f}"
        case lang.Range(low, high):
            return f"{low:f}..{high:f}"
        case lang.Period(first, last):
            return str(first) if first == last else f"{first}..{last}"
