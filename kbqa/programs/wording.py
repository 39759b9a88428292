"""Programs, their steps and their columns in plain English."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import date
from decimal import Decimal

from kbqa.graph.schema import Schema
from kbqa.graph.terms import Term
from kbqa.programs.holdings import at_end, held_by, relation_of
from kbqa.programs.language import (
    Aggregate,
    AnyOf,
    Both,
    Compare,
    Condition,
    Difference,
    Either,
    Ends,
    Exists,
    Follow,
    Has,
    Hop,
    Instances,
    Matches,
    Measure,
    Not,
    Number,
    Path,
    Period,
    Program,
    Quantity,
    Range,
    Set,
    Summary,
    Table,
    Things,
    Top,
    Where,
    Without,
)
from kbqa.programs.naming import local_name
from kbqa.programs.phrases import RelationPhrase, listed, plural
from kbqa.programs.stored_values import MONTHS, period_of

_FUNCTIONS = {"sum": "total", "average": "average", "minimum": "lowest", "maximum": "highest"}
_FUNCTIONS_OF_DATES = _FUNCTIONS | {"minimum": "earliest", "maximum": "latest"}
_COMPARISONS = {"=": "equal to", "<": "less than", "<=": "at most", ">": "more than", ">=": "at least"}
_COMPARISONS_OF_DATES = {"=": "in", "<": "before", "<=": "no later than", ">": "after", ">=": "no earlier than"}
_MATCHES = {"contains": "containing", "starts": "starting with", "ends": "ending with", "equals": "equal to"}
_MOST_NAMES = 5


class Wording:
    """A program in `numbers` is called by its number, such as #1; any other is spelt out."""

    def __init__(
        self, schema: Schema, label: Callable[[Term], str], numbers: Mapping[Program, int] | None = None
    ) -> None:
        self.schema, self.label, self.numbers = schema, label, numbers or {}

    def question(self, program: Program) -> str:
        return f"{self._question(program)}?"

    def _question(self, program: Program) -> str:
        match program:
            case Follow(source, Hop(iri, inverse=True) as hop):
                return f"Which {self._kind(hop)} {self._phrase(iri).predicate(self.name(source))}"
            case Follow(source, hop):
                several = not isinstance(source, Things | Top)
                return self._phrase(hop.relation).question(self.name(source), several)
            case Where(source, condition):
                return f"Which {self._among(source)} {self._predicate(source, condition)}"
            case Both(left, right):
                return f"Which {self._among(left)} are also among {self.name(right)}"
            case Without(left, right):
                return f"Which {self._among(left)} are not {self._one_of(right)}"
            case Top(source, k=k):
                subject = f"{k} {self._among(source)} have" if k and k > 1 else f"of {self.name(source)} has"
                return f"Which {subject} {self._superlative(program)}"
            case Aggregate(Follow(_, Hop(inverse=True)) | Where() as source, Measure((), "count")) if (
                source not in self.numbers
            ):
                return f"How many{self._question(source).removeprefix('Which')}"
            case Aggregate(source, Measure((), "count")):
                return f"How many {self._among(source)} are there"
            case Exists(source):
                return f"Are there any {self._among(source)}"
        return f"What {'is' if isinstance(program, Aggregate | Difference) else 'are'} {self._spelt_out(program)}"

    def name(self, program: Program) -> str:
        return f"#{self.numbers[program]}" if program in self.numbers else self._spelt_out(program)

    def _spelt_out(self, program: Program) -> str:
        match program:
            case Things(terms):
                names = list(dict.fromkeys(map(self.label, terms)))
                if len(names) > _MOST_NAMES + 1:
                    names[_MOST_NAMES:] = [f"{len(names) - _MOST_NAMES} others"]
                return listed(names) or "nothing"
            case Instances(cls):
                return f"the {plural(self._class(cls))}"
            case Ends(Hop(iri, inverse) as hop):
                phrase = self._phrase(iri)
                return f"the {self._kind(hop)} that {phrase.predicate(None)}" if inverse else phrase.of("anything")
            case Follow(source, Hop(iri, inverse=True) as hop):
                return f"the {self._kind(hop)} that {self._phrase(iri).predicate(self.name(source))}"
            case Follow(source, hop):
                phrase, several = self._phrase(hop.relation), not isinstance(source, Things | Top)
                if phrase.form == "noun":
                    return phrase.of(self.name(source))
                return f"the {self._kind(hop)} that {phrase.clause(self.name(source), several)}"
            case Where(source, condition):
                return self._narrowed(source, self._predicate(source, condition))
            case Both(left, right):
                return self._narrowed(left, f"are {self._one_of(right)}")
            case Either(left, right):
                return f"{self.name(left)} together with {self.name(right)}"
            case Without(left, right):
                return f"{self.name(left)}, other than {self.name(right)}"
            case Top(source, k=k):
                return f"the {k if k and k > 1 else 'one'} with {self._superlative(program)} among {self.name(source)}"
            case Aggregate(source, measure):
                return f"the {self._total(source, measure)} of {self.name(source)}"
            case Summary(source, measures):
                return f"the {listed([self._total(source, measure) for measure in measures])} of {self.name(source)}"
            case Table(source, columns, order):
                titles = listed([self.title(source, column) for column in columns if column != Measure()])
                text = self.name(source) + (f", with their {titles}" if titles else "")
                if Measure() not in columns:
                    text = f"the {titles} of each of {self.name(source)}"
                direction = "descending" if order and order.descending else "ascending"
                return f"{text}, by {direction} {self.title(source, order.measure)}" if order else text
            case Difference(left, right):
                return f"the difference between {self.name(left)} and {self.name(right)}"
        return self._question(program)

    def columns(self, program: Table | Summary) -> tuple[str, ...]:
        if isinstance(program, Summary):
            return tuple(self._total(program.source, measure) for measure in program.measures)
        return tuple(self.title(program.source, column) for column in program.columns)

    def title(self, source: Set, measure: Measure) -> str:
        path = measure.path
        if measure.function == "count":
            return f"number of {self._ends(source, path, several=True)}"
        functions = _FUNCTIONS_OF_DATES if self._is_date(source, measure) else _FUNCTIONS
        return f"{functions.get(measure.function or '', '')} {self._ends(source, path)}".strip()

    def _total(self, source: Set, measure: Measure) -> str:
        return "number" if measure == Measure((), "count") else self.title(source, measure)

    def _ends(self, source: Set, path: Path, several: bool = False) -> str:
        """What a path leads to, with no article: "population of their capital"."""
        if not path:
            return plural(self._noun(source)) if several else self._noun(source)
        stem, last = path[:-1], path[-1]
        if not isinstance(last, Hop):
            return f"{self._ends(source, stem, several)} (among {self.name(last)})"
        phrase, noun = self._phrase(last.relation), self._noun(last)
        noun = plural(noun) if several else noun
        if phrase.form != "noun" and held_by(last, self.schema).kind == "node":
            noun += (
                f" that {phrase.predicate('them')}" if last.inverse else f" that {phrase.clause('they', several=True)}"
            )
        elif last.inverse:
            noun += f" (by {phrase.label})"
        return f"{noun} of their {self._ends(source, stem)}" if stem else noun

    def _predicate(self, source: Set, condition: Condition, negative: bool = False) -> str:
        """What members do or have, in the plural."""
        have = "have no" if negative else "have"
        match condition:
            case Has(path):
                return self._reaching(path, negative)
            case Compare(measure, comparison, operand):
                is_date = self._is_date(source, measure) or isinstance(operand, Period)
                words = (_COMPARISONS_OF_DATES if is_date else _COMPARISONS)[comparison]
                other = self.name(operand) if isinstance(operand, Aggregate) else _quantity(operand, is_date)
                if comparison == "=" and " to " in other and not isinstance(operand, Aggregate):
                    words = "from"
                if measure.function == "count":
                    words = "exactly" if words == "equal to" else words
                    counted = self._ends(source, measure.path, several=True)
                    return f"{'do not ' * negative}have {words} {other} {counted}"
                return f"{have} {self.title(source, measure)} {words} {other}"
            case Matches(path, text, how):
                return f'{have} {self._ends(source, path)} {_MATCHES[how]} "{text}"'
            case Not(inner):
                return self._predicate(source, inner, not negative)
            case AnyOf(options):
                parts = [self._predicate(source, option, negative) for option in options]
                return " and ".join(parts) if negative else "either " + " or ".join(parts)

    def _reaching(self, path: Path, negative: bool = False) -> str:
        if not path:
            return "do not exist" if negative else "exist"
        first, rest = path[0], path[1:]
        if not isinstance(first, Hop):
            among = f"are {'not ' * negative}{self._one_of(first)}"
            return f"{among} {'or' if negative else 'and'} {self._reaching(rest, negative)}" if rest else among
        target = None
        if rest and isinstance(rest[0], Hop):
            target = f"{self._kind(first)} that {self._reaching(rest)}"
        elif rest and not isinstance(rest[0], Hop):
            target = self._narrowed(rest[0], self._reaching(rest[1:])) if rest[1:] else self.name(rest[0])
        phrase = self._phrase(first.relation)
        return (phrase.reverse_predicate if first.inverse else phrase.predicate)(target, negative)

    def _superlative(self, top: Top) -> str:
        if top.measure.function == "count":
            return f"the {'most' if top.largest else 'fewest'} {self._ends(top.source, top.measure.path, several=True)}"
        words = ("earliest", "latest") if self._is_date(top.source, top.measure) else ("smallest", "largest")
        return f"the {words[top.largest]} {self.title(top.source, top.measure)}"

    def _narrowed(self, source: Set, predicate: str) -> str:
        if isinstance(source, Instances):
            return f"{self.name(source)} that {predicate}"
        if isinstance(source, Where) and source not in self.numbers:
            return f"{self.name(source)} and {predicate}"
        return f"those of {self.name(source)} that {predicate}"

    def _among(self, source: Set) -> str:
        is_bare = isinstance(source, Instances) or (isinstance(source, Where) and source not in self.numbers)
        name = self.name(source)
        return name.removeprefix("the ") if is_bare and name.startswith("the ") else f"of {name}"

    def _one_of(self, members: Set) -> str:
        return self.name(members) if isinstance(members, Things) else f"among {self.name(members)}"

    def _is_date(self, source: Set, measure: Measure) -> bool:
        return measure.function != "count" and at_end(source, measure.path, self.schema).kind == "date"

    def _phrase(self, iri: str) -> RelationPhrase:
        relation = relation_of(iri, self.schema)
        return RelationPhrase.of_label(relation.label if relation else local_name(iri))

    def _class(self, iri: str) -> str:
        index = self.schema.class_index.get(iri)
        return local_name(iri) if index is None else self.schema.classes[index].label

    def _kind(self, hop: Hop) -> str:
        return plural(self._noun(hop))

    def _noun(self, step: Set | Hop) -> str:
        match step:
            case Hop(iri, inverse):
                relation, phrase = relation_of(iri, self.schema), self._phrase(iri)
                classes = (relation.domain if inverse else relation.range) if relation else ()
                if not inverse and (phrase.form == "noun" or held_by(step, self.schema).kind != "node"):
                    return phrase.label
                return self._class(classes[0]) if classes else "thing"
            case Instances(cls):
                return self._class(cls)
            case Things():
                return "thing"
            case Ends(hop) | Follow(_, hop):
                return self._noun(hop)
            case Where(source) | Top(source) | Without(source) | Both(source) | Either(source):
                return self._noun(source)


def _quantity(quantity: Quantity, is_date: bool) -> str:
    match quantity:
        case Number(value):
            return _number(value, is_date)
        case Range(low, high):
            return f"{_number(low, is_date)} to {_number(high, is_date)}"
        case Period(first, last):
            if (first.month, first.day, last.month, last.day) == (1, 1, 12, 31):
                return str(first.year) if first.year == last.year else f"{first.year} to {last.year}"
            if quantity == period_of(first.year, first.month):
                return _day(first).partition(" ")[2]
            return _day(first) if first == last else f"{_day(first)} to {_day(last)}"


def _number(value: Decimal, is_year: bool) -> str:
    return f"{value:f}" if is_year or abs(value) < 10_000 else f"{value:,f}"


def _day(day: date) -> str:
    return f"{day.day} {MONTHS[day.month - 1].title()} {day.year}"
