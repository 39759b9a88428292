"""Programs, their steps and their columns in plain English."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import date
from decimal import Decimal

from kbqa.graph.schema import Schema
from kbqa.graph.terms import Term
from kbqa.programs import language as lang
from kbqa.programs.algebra import ends_of
from kbqa.programs.holdings import at_end, held_by, relation_of
from kbqa.programs.naming import local_name
from kbqa.programs.phrases import RelationPhrase, is_participle, listed, plural, with_article, yes_or_no
from kbqa.programs.sparql.planning import estimated_size
from kbqa.programs.stored_values import MONTHS, period_of

_FUNCTIONS = {"sum": "total", "average": "average", "minimum": "lowest", "maximum": "highest"}
_FUNCTIONS_OF_DATES = _FUNCTIONS | {"minimum": "earliest", "maximum": "latest"}
_COMPARISONS = {"=": "equal to", "<": "less than", "<=": "at most", ">": "more than", ">=": "at least"}
_COMPARISONS_OF_DATES = {"=": "in", "<": "before", "<=": "no later than", ">": "after", ">=": "no earlier than"}
_MATCHES = {"contains": "containing", "starts": "starting with", "ends": "ending with", "equals": "equal to"}
_MOST_NAMES = 5
_ABOUT_TWO = 1.5


class Wording:
    """A program in `numbers` is called by its number, such as #1; any other is spelt out."""

    def __init__(
        self, schema: Schema, label: Callable[[Term], str], numbers: Mapping[lang.Program, int] | None = None
    ) -> None:
        self.schema, self.label, self.numbers = schema, label, numbers or {}

    def question(self, program: lang.Program) -> str:
        return f"{self._question(program)}?"

    def _question(self, program: lang.Program) -> str:
        match program:
            case lang.Follow(source, lang.Hop(iri, inverse=True) as hop):
                return f"Which {self._kind(hop)} {self._phrase(iri).predicate(self.name(source))}"
            case lang.Follow(source, hop):
                several = self._is_several(source)
                if event := self._event(source, lang.Measure((hop,))):
                    return f"When {'were' if several else 'was'} {self.name(source)} {event}"
                return self._phrase(hop.relation).question(self.name(source), several, self._is_several(program))
            case lang.Where(source, condition):
                return f"Which {self._among(source)} {self._predicate(source, condition)}"
            case lang.Both(left, right):
                return f"Which {self._among(left)} are also among {self.name(right)}"
            case lang.Without(left, right):
                return f"Which {self._among(left)} are not {self._one_of(right)}"
            case lang.Top(source, measure, largest, k):
                several = k is not None and k > 1
                subject = f"{k} {self._among(source)}" if several else f"of {self.name(source)}"
                if event := self._event(source, measure):
                    return f"Which {subject} {'were' if several else 'was'} {event} {'last' if largest else 'first'}"
                return f"Which {subject} {'have' if several else 'has'} {self._superlative(program)}"
            case lang.Aggregate(source, lang.Measure(path, "count")) if path:
                return self._question(lang.Aggregate(ends_of(source, path), lang.Measure((), "count")))
            case lang.Aggregate(
                lang.Follow(_, lang.Hop(inverse=True)) | lang.Where() as source, lang.Measure((), "count")
            ) if source not in self.numbers:
                return f"How many{self._question(source).removeprefix('Which')}"
            case lang.Aggregate(lang.Follow(start, hop) as source, lang.Measure((), "count")) if (
                source not in self.numbers
            ):
                asked = self._phrase(hop.relation).inverted(self.name(start), self._is_several(start))
                return f"How many {self._kind(hop)} {asked}"
            case lang.Aggregate(source, lang.Measure((), "count")):
                return f"How many {self._among(source)} are there"
            case lang.Exists(source):
                return self._whether(source)
        verb = "is" if isinstance(program, lang.Aggregate | lang.Difference) else "are"
        return f"What {verb} {self._spelt_out(program)}"

    def _whether(self, source: lang.Set) -> str:
        asked = None
        match source:
            case lang.Where(lang.Things((_,)) as thing, condition):
                asked = yes_or_no(self.name(thing), self._predicate(thing, condition))
            case lang.Both(lang.Things((_,)) as thing, others) | lang.Both(others, lang.Things((_,)) as thing):
                asked = f"Is {self.name(thing)} {self._one_of(others)}"
        if asked is None and source in self.numbers:
            return f"Is there anything in {self.name(source)}"
        return asked or f"Are there any {self._among(source)}"

    def name(self, program: lang.Program) -> str:
        return f"#{self.numbers[program]}" if program in self.numbers else self._spelt_out(program)

    def _spelt_out(self, program: lang.Program) -> str:
        match program:
            case lang.Things(terms):
                names = list(dict.fromkeys(map(self.label, terms)))
                if len(names) > _MOST_NAMES + 1:
                    names[_MOST_NAMES:] = [f"{len(names) - _MOST_NAMES} others"]
                return listed(names) or "nothing"
            case lang.Instances(cls):
                return f"the {plural(self._class(cls))}"
            case lang.Ends(lang.Hop(iri, inverse) as hop):
                phrase = self._phrase(iri)
                if phrase.form == "noun" and not inverse:
                    return f"the {plural(phrase.label)}"
                clause = phrase.predicate(None) if inverse else phrase.clause("something", several=False)
                return f"the {self._kind(hop)} that {clause}"
            case lang.Follow(source, lang.Hop(iri, inverse=True) as hop):
                return f"the {self._kind(hop)} that {self._phrase(iri).predicate(self.name(source))}"
            case lang.Follow(source, hop):
                phrase, several = self._phrase(hop.relation), self._is_several(source)
                if phrase.form == "noun":
                    return (
                        f"the {self._kind(hop) if self._is_several(program) else phrase.label} of {self.name(source)}"
                    )
                return f"the {self._kind(hop)} that {phrase.clause(self.name(source), several)}"
            case lang.Where(source, condition):
                return self._narrowed(source, self._predicate(source, condition))
            case lang.Both(left, right):
                return self._narrowed(left, f"are {self._one_of(right)}")
            case lang.Either(left, right):
                return f"{self.name(left)} together with {self.name(right)}"
            case lang.Without(left, right):
                return f"{self.name(left)}, other than {self.name(right)}"
            case lang.Top(source, k=k):
                return f"the {k if k and k > 1 else 'one'} with {self._superlative(program)} among {self.name(source)}"
            case lang.Aggregate(source, lang.Measure(path, function)) if len(path) > 1 or (
                path and function == "count"
            ):
                stem, last = (path, ()) if function == "count" else (path[:-1], path[-1:])
                return self._spelt_out(lang.Aggregate(ends_of(source, stem), lang.Measure(last, function)))
            case lang.Aggregate(source, measure):
                return f"the {self._total(source, measure)} of {self.name(source)}"
            case lang.Summary(source, measures):
                return f"the {listed([self._total(source, measure) for measure in measures])} of {self.name(source)}"
            case lang.Table(source, columns, order):
                titles = listed([self.title(source, column) for column in columns if column != lang.Measure()])
                text = self.name(source) + (f", with their {titles}" if titles else "")
                if lang.Measure() not in columns:
                    text = f"the {titles} of each of {self.name(source)}"
                direction = "descending" if order and order.descending else "ascending"
                return f"{text}, by {direction} {self.title(source, order.measure)}" if order else text
            case lang.Difference(left, right):
                return f"the difference between {self.name(left)} and {self.name(right)}"
        return self._question(program)

    def columns(self, program: lang.Table | lang.Summary) -> tuple[str, ...]:
        if isinstance(program, lang.Summary):
            return tuple(self._total(program.source, measure) for measure in program.measures)
        return tuple(self.title(program.source, column) for column in program.columns)

    def title(self, source: lang.Set, measure: lang.Measure) -> str:
        path = measure.path
        if measure.function == "count":
            return f"number of {self._ends(source, path, several=True)}"
        functions = _FUNCTIONS_OF_DATES if self._is_date(source, measure) else _FUNCTIONS
        return f"{functions.get(measure.function or '', '')} {self._ends(source, path)}".strip()

    def _total(self, source: lang.Set, measure: lang.Measure) -> str:
        return "number" if measure == lang.Measure((), "count") else self.title(source, measure)

    def _ends(self, source: lang.Set, path: lang.Path, several: bool = False) -> str:
        """What a path leads to, with no article: "population of their capital"."""
        if not path:
            return plural(self._noun(source)) if several else self._noun(source)
        stem, last = path[:-1], path[-1]
        if not isinstance(last, lang.Hop):
            return f"{self._ends(source, stem, several)} (among {self.name(last)})"
        phrase, noun = self._phrase(last.relation), self._noun(last)
        has_clause = phrase.form != "noun" and held_by(last, self.schema).kind == "node"
        if has_clause:
            clause = phrase.predicate("them") if last.inverse else phrase.clause("they", several=True)
            noun = f"{plural(noun)} that {clause}"
        elif self._event(source, lang.Measure(path), nested=True):
            noun = f"{'dates' if several else 'date'} {noun}"
        else:
            noun = plural(noun) if several else noun
            # "Cities" is enough for states that are their "state".
            if last.inverse and phrase.label != self._noun(ends_of(source, stem)):
                noun += f" (by {phrase.label})"
        if not stem:
            return noun
        owner = self._ends(source, stem)
        return f"{noun} of {'the' if ' that ' in owner else 'their'} {owner}"

    def _event(self, source: lang.Set, measure: lang.Measure, nested: bool = False) -> str | None:
        """A label such as "founded" or "born" that holds the date on which it happened."""
        last = measure.path[-1] if measure.path and (nested or len(measure.path) == 1) else None
        if not isinstance(last, lang.Hop) or measure.function or not self._is_date(source, measure):
            return None
        label = self._phrase(last.relation).label
        return label if is_participle(label) else None

    def _predicate(self, source: lang.Set, condition: lang.Condition, negative: bool = False) -> str:
        """What members do or have, in the plural."""

        def have(noun: str) -> str:
            return f"have no {noun}" if negative else f"have {with_article(noun)}"

        match condition:
            case lang.Has(path):
                return self._reaching(path, negative)
            case lang.Compare(measure, comparison, operand):
                is_date = self._is_date(source, measure) or isinstance(operand, lang.Period)
                words = (_COMPARISONS_OF_DATES if is_date else _COMPARISONS)[comparison]
                if isinstance(operand, lang.Aggregate):
                    other = self.name(operand)
                else:
                    low, to, high = (other := _quantity(operand, is_date)).partition(" to ")
                    if to and comparison == "=":
                        words = "from"
                    elif to:
                        other = low if comparison in ("<", ">=") else high
                if measure.function == "count":
                    words = "exactly" if words == "equal to" else words
                    counted = self._ends(source, measure.path, several=True)
                    return f"{'do not ' * negative}have {words} {other} {counted}"
                if event := self._event(source, measure):
                    return f"were {'not ' * negative}{event} {words} {other}"
                if not is_date and words != "from":
                    words = "of" if comparison == "=" else f"of {words}"
                return f"{have(self.title(source, measure))} {words} {other}"
            case lang.Matches(path, text, how):
                return f'{have(self._ends(source, path))} {_MATCHES[how]} "{text}"'
            case lang.Not(inner):
                return self._predicate(source, inner, not negative)
            case lang.AnyOf(options):
                parts = [self._predicate(source, option, negative) for option in options]
                return " and ".join(parts) if negative else "either " + " or ".join(parts)

    def _reaching(self, path: lang.Path, negative: bool = False) -> str:
        if not path:
            return "do not exist" if negative else "exist"
        first, rest = path[0], path[1:]
        if not isinstance(first, lang.Hop):
            among = f"are {'not ' * negative}{self._one_of(first)}"
            return f"{among} {'or' if negative else 'and'} {self._reaching(rest, negative)}" if rest else among
        target = None
        if rest and isinstance(rest[0], lang.Hop):
            target = f"{self._kind(first)} that {self._reaching(rest)}"
        elif rest and not isinstance(rest[0], lang.Hop):
            target = self._narrowed(rest[0], self._reaching(rest[1:])) if rest[1:] else self.name(rest[0])
        phrase = self._phrase(first.relation)
        return (phrase.reverse_predicate if first.inverse else phrase.predicate)(target, negative)

    def _superlative(self, top: lang.Top) -> str:
        if top.measure.function == "count":
            return f"the {'most' if top.largest else 'fewest'} {self._ends(top.source, top.measure.path, several=True)}"
        words = ("earliest", "latest") if self._is_date(top.source, top.measure) else ("smallest", "largest")
        is_implied = top.measure.function == ("maximum" if top.largest else "minimum")
        measure = lang.Measure(top.measure.path) if is_implied else top.measure
        return f"the {words[top.largest]} {self.title(top.source, measure)}"

    def _narrowed(self, source: lang.Set, predicate: str) -> str:
        if isinstance(source, lang.Instances):
            return f"{self.name(source)} that {predicate}"
        if isinstance(source, lang.Where) and source not in self.numbers:
            return f"{self.name(source)} and {predicate}"
        return f"those of {self.name(source)} that {predicate}"

    def _among(self, source: lang.Set) -> str:
        is_bare = isinstance(source, lang.Instances) or (isinstance(source, lang.Where) and source not in self.numbers)
        name = self.name(source)
        return name.removeprefix("the ") if is_bare and name.startswith("the ") else f"of {name}"

    def _one_of(self, members: lang.Set) -> str:
        return self.name(members) if isinstance(members, lang.Things) else f"among {self.name(members)}"

    def _is_several(self, members: lang.Set) -> bool:
        return not isinstance(members, lang.Things) and estimated_size(members, self.schema) >= _ABOUT_TWO

    def _is_date(self, source: lang.Set, measure: lang.Measure) -> bool:
        last = measure.path[-1] if measure.path else None
        relation = relation_of(last.relation, self.schema) if isinstance(last, lang.Hop) else None
        holds_dates = at_end(source, measure.path, self.schema).kind == "date" or bool(relation and relation.years)
        return holds_dates and measure.function != "count"

    def _phrase(self, iri: str) -> RelationPhrase:
        relation = relation_of(iri, self.schema)
        return RelationPhrase.of_label(relation.label if relation else local_name(iri))

    def _class(self, iri: str) -> str:
        index = self.schema.class_index.get(iri)
        return local_name(iri) if index is None else self.schema.classes[index].label

    def _kind(self, hop: lang.Hop) -> str:
        return plural(self._noun(hop))

    def _noun(self, step: lang.Set | lang.Hop) -> str:
        match step:
            case lang.Hop(iri, inverse):
                relation, phrase = relation_of(iri, self.schema), self._phrase(iri)
                classes = (relation.domain if inverse else relation.range) if relation else ()
                if not inverse and (phrase.form == "noun" or held_by(step, self.schema).kind != "node"):
                    return phrase.label
                return self._class(classes[0]) if classes else "thing"
            case lang.Instances(cls):
                return self._class(cls)
            case lang.Things():
                return "thing"
            case lang.Ends(hop) | lang.Follow(_, hop):
                return self._noun(hop)
            case lang.Where(source) | lang.Top(source) | lang.Without(source) | lang.Both(source) | lang.Either(source):
                return self._noun(source)


def _quantity(quantity: lang.Quantity, is_date: bool) -> str:
    match quantity:
        case lang.Number(value):
            return _number(value, is_date)
        case lang.Range(low, high):
            return f"{_number(low, is_date)} to {_number(high, is_date)}"
        case lang.Period(first, last):
            if (first.month, first.day, last.month, last.day) == (1, 1, 12, 31):
                return str(first.year) if first.year == last.year else f"{first.year} to {last.year}"
            if quantity == period_of(first.year, first.month):
                return _day(first).partition(" ")[2]
            return _day(first) if first == last else f"{_day(first)} to {_day(last)}"


def _number(value: Decimal, is_year: bool) -> str:
    return f"{value:f}" if is_year or abs(value) < 10_000 else f"{value:,f}"


def _day(day: date) -> str:
    return f"{day.day} {MONTHS[day.month - 1].title()} {day.year}"
