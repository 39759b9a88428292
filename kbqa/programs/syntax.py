"""Reads the text form of a program, such as `"Texas".follow(borders).largest(area)`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from functools import reduce
from typing import Any, TypeVar, get_args

from pyoxigraph import Literal

from kbqa.errors import ProgramError
from kbqa.graph.schema import Schema
from kbqa.graph.terms import Term
from kbqa.programs import language as lang
from kbqa.programs.algebra import ends_of
from kbqa.programs.formatting import format_program
from kbqa.programs.holdings import held_by
from kbqa.programs.naming import Names, class_names, relation_names
from kbqa.programs.quantities import find_quantities
from kbqa.programs.stored_values import period_of, read_date
from kbqa.programs.tokens import Token, Tokens
from kbqa.programs.typing import MAX_DEPTH, check_program, check_size

__all__ = ["check_program", "format_program", "parse_program"]

MAX_PROGRAM_CHARACTERS = 100_000

_FUNCTIONS = get_args(lang.Function)
_SET_OPERATIONS: dict[str, Callable[[lang.Set, lang.Set], lang.Set]] = {
    "and": lang.Both,
    "or": lang.Either,
    "without": lang.Without,
}
_SET_STEPS = ("follow", "where", *_SET_OPERATIONS, "largest", "smallest", *_FUNCTIONS, "summary", "table", "exists")
_ORDERS = ("ascending", "descending")
_MATCHES = ("contains", "starts", "ends", "equals")

Resolver = Callable[[str], Iterable[Term]]
T = TypeVar("T")


def parse_program(text: str, schema: Schema, resolve: Resolver | None = None) -> lang.Program:
    """Reads a program; `check_program` then says whether it suits the graph.

    `resolve` gives the nodes that a quoted name stands for. Without it, a quoted name is a plain string.
    """
    if len(text) > MAX_PROGRAM_CHARACTERS:
        raise ProgramError(f"the program has {len(text):,} characters, and the limit is {MAX_PROGRAM_CHARACTERS:,}")
    parser = _Parser(Tokens(text), schema, resolve)
    program = parser.program()
    parser.tokens.take("end", "a step that starts with '.', or the end of the program")
    check_size(program)
    return program


class _Parser:
    def __init__(self, tokens: Tokens, schema: Schema, resolve: Resolver | None) -> None:
        self.tokens, self.schema, self.resolve = tokens, schema, resolve
        self.depth = 0

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.tokens.error(f"the program nests more than {MAX_DEPTH} deep", self.tokens.peek())
        yield
        self.depth -= 1

    def closed(self, value: T, bracket: str = ")") -> T:
        self.tokens.expect(bracket)
        return value

    def several(self, read: Callable[[], T], bracket: str = ")") -> tuple[T, ...]:
        items: list[T] = []
        while not self.tokens.accept(bracket):
            items.append(read())
            if self.tokens.expect(",", bracket) == bracket:
                break
        return tuple(items)

    def program(self) -> lang.Program:
        with self.nested():
            program = self.start()
            while self.tokens.accept("."):
                token = self.tokens.peek()
                step = self.tokens.accept_call(*_SET_STEPS, *_ORDERS)
                if step is None:
                    raise self.tokens.expected(f"a step: {', '.join(f'{name}()' for name in _SET_STEPS + _ORDERS)}")
                program = self.step(program, step, token)
            return program

    def typed(self, kind: Any, what: str) -> Any:
        token = self.tokens.peek()
        if not isinstance(program := self.program(), kind):
            raise self.tokens.error(f"expected {what} here", token)
        return program

    def set(self) -> lang.Set:
        return self.typed(lang.Set, "a set of things")

    def aggregate(self) -> lang.Aggregate:
        return self.typed(lang.Aggregate, "one value, such as a set's .count() or .maximum(relation),")

    def start(self) -> lang.Program:
        tokens = self.tokens
        if tokens.accept("("):
            return self.closed(self.program())
        if tokens.accept("{"):
            return lang.Things(tuple(term for terms in self.several(self.terms, "}") for term in terms))
        match tokens.accept_call("all", "ends", "difference"):
            case "all":
                return self.closed(lang.Instances(self.name(class_names(self.schema), "a class")))
            case "ends":
                return self.closed(lang.Ends(self.hop()))
            case "difference":
                return self.closed(lang.Difference(self.closed(self.aggregate(), ","), self.aggregate()))
        return lang.Things(self.terms())

    def step(self, source: lang.Program, step: str, token: Token) -> lang.Program:
        if step in _ORDERS:
            if isinstance(source, lang.Set):
                source = lang.Table(source, (lang.Measure(),))
            if not isinstance(source, lang.Table) or source.order:
                raise self.tokens.error(f"the step .{step}() needs a set, or a table with no order yet", token)
            return lang.Table(
                source.source, source.columns, lang.Order(self.closed(self.measure()), step == "descending")
            )
        if not isinstance(source, lang.Set):
            raise self.tokens.error(f"the step .{step}() needs a set, but the step before it ends the program", token)
        match step:
            case "follow":
                return ends_of(source, self.closed(self.path()))
            case "where":
                options = self.closed(self.alternatives())
                return (
                    reduce(lang.Where, options[0], source)
                    if len(options) == 1
                    else lang.Where(source, _any_of(options))
                )
            case "largest" | "smallest":
                measure = self.measure()
                k = self.whole_number() if self.tokens.accept(",") else None
                return self.closed(lang.Top(source, measure, step == "largest", k))
            case "summary":
                return lang.Summary(source, self.several(self.measure))
            case "table":
                return lang.Table(source, self.several(self.measure))
            case "exists":
                return self.closed(lang.Exists(source))
            case _ if step in _SET_OPERATIONS:
                return _SET_OPERATIONS[step](source, self.closed(self.set()))
        return lang.Aggregate(source, self.function(step))

    def whole_number(self) -> int:
        if not self.tokens.peek().text.isdecimal() or len(self.tokens.peek().text) > 9:
            raise self.tokens.expected("how many to keep")
        return int(self.tokens.next().text)

    def terms(self) -> tuple[Term, ...]:
        tokens, token = self.tokens, self.tokens.peek()
        if token.kind == "iri":
            return (Term(tokens.next().text[1:-1]),)
        if tokens.accept_call("text"):
            return (Term(self.closed(tokens.string()), "literal"),)
        if token.kind != "string":
            raise tokens.expected('a "name" in quotes, an <IRI>, all(class) or ends(relation)')
        text = tokens.string()
        if tokens.peek().kind == "language":
            return (Term(text, "literal", language=self.language()),)
        if tokens.accept("^^"):
            return (Term(text, "literal", tokens.take("iri", "the <IRI> of a datatype").text[1:-1]),)
        terms = tuple(self.resolve(text)) if self.resolve else (Term(text, "literal"),)
        if not terms:
            raise tokens.error(f"nothing in the graph is named {text!r}", token)
        return terms

    def language(self) -> str:
        token = self.tokens.next()
        try:
            return str(Literal("", language=token.text[1:]).language)
        except ValueError as error:
            raise self.tokens.error(f"{token.text} is not a language tag: {error}", token) from None

    def name(self, names: Names, what: str) -> str:
        if self.tokens.peek().kind not in ("iri", "word", "label", "string"):
            raise self.tokens.expected(what)
        token = self.tokens.next()
        if token.kind == "iri":
            return token.text[1:-1]
        try:
            return names.find(token.text if token.kind == "word" else token.text[1:-1])
        except ProgramError as error:
            raise self.tokens.error(str(error), token) from None

    def hop(self) -> lang.Hop:
        inverse = bool(self.tokens.accept("^"))
        return lang.Hop(self.name(relation_names(self.schema), "a relation"), inverse)

    def path(self) -> lang.Path:
        steps: list[lang.Hop | lang.Set] = [] if self.tokens.accept("it") else [self.hop()]
        while symbol := self.tokens.accept("/", "["):
            steps.append(self.hop() if symbol == "/" else self.closed(self.set(), "]"))
        return tuple(steps)

    def measure(self) -> lang.Measure:
        function = self.tokens.accept_call(*_FUNCTIONS)
        return self.function(function) if function else lang.Measure(self.path())

    def function(self, name: Any) -> lang.Measure:
        return lang.Measure(() if self.tokens.accept(")") else self.closed(self.path()), name)

    def alternatives(self) -> list[list[lang.Condition]]:
        """Conditions joined by `and`, in groups joined by `or`."""
        options = [[self.condition()]]
        while joiner := self.tokens.accept("and", "or"):
            if joiner == "or":
                options.append([])
            options[-1].append(self.condition())
        return options

    def condition(self) -> lang.Condition:
        tokens = self.tokens
        with self.nested():
            if tokens.accept("not"):
                return lang.Not(self.condition())
            if tokens.accept("("):
                return _any_of(self.closed(self.alternatives()))
            if tokens.accept_call("any"):
                return lang.AnyOf(self.several(lambda: _any_of(self.alternatives())))
            if tokens.accept_call("has"):
                return lang.Has(self.closed(self.path()))
            measure = self.measure()
            how: Any = None if measure.function else tokens.accept(*_MATCHES)
            if how:
                tokens.accept("with")
                return lang.Matches(measure.path, tokens.string(), how)
            symbol = tokens.accept(*get_args(lang.Comparison), "==", "!=")
            if symbol is None:
                raise tokens.expected(f"one of = != < <= > >= {' '.join(_MATCHES)}")
            condition = self.comparison(measure, "=" if symbol in ("==", "!=") else symbol)
            return lang.Not(condition) if symbol == "!=" else condition

    def comparison(self, measure: lang.Measure, comparison: Any) -> lang.Condition:
        token = self.tokens.peek()
        if token.kind in ("number", "date"):
            return lang.Compare(measure, comparison, self.quantity())
        may_be_a_set = comparison == "=" and not measure.function
        hops = [step for step in measure.path if isinstance(step, lang.Hop)]
        by_value = not may_be_a_set or (hops and held_by(hops[-1], self.schema).kind in ("number", "date"))
        following = self.tokens.peek(1)
        if by_value and token.kind == "string" and following.text not in (".", "^^") and following.kind != "language":
            return lang.Compare(measure, comparison, self.quantity_in_words())
        operand = self.typed(lang.Set | lang.Aggregate, "a set or one value") if may_be_a_set else self.aggregate()
        return (
            lang.Compare(measure, comparison, operand)
            if isinstance(operand, lang.Aggregate)
            else lang.Has((*measure.path, operand))
        )

    def quantity(self) -> lang.Quantity:
        low = self.tokens.next()
        high = self.tokens.take(low.kind, f"the {low.kind} that ends the range") if self.tokens.accept("..") else low
        if low.kind == "number":
            return lang.Number(Decimal(low.text)) if high is low else lang.Range(Decimal(low.text), Decimal(high.text))
        first, last = (period_of(*map(int, token.text.split("-"))) for token in (low, high))
        if first is None or last is None:
            raise self.tokens.error("the calendar has no such date", high if first else low)
        return lang.Period(first.first, last.last)

    def quantity_in_words(self) -> lang.Quantity:
        token = self.tokens.peek()
        text = self.tokens.string().strip().removeprefix("the ")
        found = find_quantities(text)
        quantity = found[0].quantity if found and found[0][:2] == (0, len(text)) else read_date(text)
        if quantity is None:
            raise self.tokens.error(f"{text!r} is not one number or unambiguous date; write dates as 2024-12-31", token)
        return quantity


def _any_of(options: list[list[lang.Condition]]) -> lang.Condition:
    conditions = tuple(
        parts[0] if len(parts) == 1 else lang.Not(lang.AnyOf(tuple(map(lang.Not, parts)))) for parts in options
    )
    return conditions[0] if len(conditions) == 1 else lang.AnyOf(conditions)
