"""Random small graphs and programs, and a naive evaluator that says what each program must give."""

import operator
import random
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import numpy as np
from scipy.sparse import csr_array

from kbqa.graph.schema import Class, Relation, Schema
from kbqa.graph.terms import Term
from kbqa.graph.vocabulary import OWL, TYPE, XSD
from kbqa.graph.writer import write_term
from kbqa.programs import language as lang

COMPARISONS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def literal(text, datatype=None, language=None):
    return Term(text, "literal", datatype and XSD + datatype, language)


# Each relation's possible values, with what they are when read: a number, (year, month, day), text, or None.
VALUES = {
    "size": {literal(str(n), "integer"): n for n in (-3, 0, 2, 5, 40)} | {literal("2.5", "decimal"): 2.5},
    "price": {
        literal("1,200"): 1200,
        literal("$5"): 5,
        literal("2.50"): 2.5,
        literal("n/a"): None,
        literal("7", "integer"): 7,
    },
    "born": {
        literal("1990-03-05", "date"): (1990, 3, 5),
        literal("1950-12-31", "date"): (1950, 12, 31),
        literal("1990", "gYear"): (1990, 0, 0),
        literal("2001-01-01T10:30:00Z", "dateTime"): (2001, 1, 1),
        literal("-0044-03-15", "date"): (-44, 3, 15),
    },
    "opened": {
        literal("August 8, 1986"): (1986, 8, 8),
        literal("5 Mar 1990"): (1990, 3, 5),
        literal("25/12/2001"): (2001, 12, 25),
        literal("1950-02-01"): (1950, 2, 1),
        literal("01/02/1990"): None,
    },
    "name": {literal(text): text for text in ("Ada", "Adam", 'Bo "{x}"')} | {literal("Cy", language="en"): "Cy"},
}
KINDS = {"size": "number", "price": "number", "born": "date", "opened": "date", "name": "text"}
READ = {term: value for values in VALUES.values() for term, value in values.items()}
LINKS = ("knows", "likes", "loves", "liked_by")
CLASSES = ("Animal", "Bird", "City")
QUANTITIES = {
    "number": [lang.Number(Decimal(n)) for n in ("0", "1", "2", "2.5", "5")] + [lang.Range(Decimal(2), Decimal(7))],
    "date": [
        lang.Number(Decimal(1990)),
        lang.Number(Decimal(-44)),
        lang.Period(date(1990, 3, 1), date(1990, 3, 31)),
        lang.Period(date(1950, 1, 1), date(1989, 12, 31)),
    ],
}


@dataclass
class World:
    """`loves` is a subproperty of `likes`, `liked_by` is its inverse, and a Bird is an Animal."""

    seed: int
    twins: bool = False
    hidden: bool = False
    scale: int = 1  # some of Virtuoso's faults need more than a few rows

    def __post_init__(self):
        self.random = pick = random.Random(self.seed)
        self.base = f"http://example.org/{self.seed}/"
        self.nodes = nodes = [self.term(f"n{index}") for index in range(7 * self.scale)]
        facts = [
            (pick.choice(nodes), self.term(name), pick.choice(nodes))
            for name in ("knows", *LINKS)
            for _ in range(5 * self.scale)
        ]
        facts += [
            (pick.choice(nodes), self.term(name), pick.choice([*VALUES[name]]))
            for name in VALUES
            for _ in range(7 * self.scale)
        ]
        facts += [
            (pick.choice(nodes), Term(TYPE.value), self.term(name)) for name in CLASSES for _ in range(3 * self.scale)
        ]
        facts += [(nodes[6], Term(TYPE.value), self.term("Secret"))]
        self.same = {nodes[1]: nodes[0], nodes[2]: nodes[0]} if self.twins else {}
        links = [(nodes[0], nodes[1]), (nodes[2], nodes[1])] if self.twins else []
        self.facts = {*facts, *((a, Term(OWL + "sameAs"), b) for a, b in links)}
        self.banned = {nodes[6]} if self.hidden else set()
        self.schema = self._schema()

    def term(self, name):
        return Term(self.base + name)

    def ntriples(self):
        return "".join(sorted(" ".join(map(write_term, fact)) + " .\n" for fact in self.facts))

    def _schema(self):
        base = self.base
        declared = {
            "likes": {"subproperties": (base + "loves",), "inverses": (base + "liked_by",)},
            "liked_by": {"inverses": (base + "likes",)},
        }
        # Random sizes send the compiler down each of its plans.
        sizes = lambda: self.random.choice([1, 5, 500])  # noqa: E731
        relations = [
            Relation(base + name, name.replace("_", " "), triples=sizes(), **declared.get(name, {})) for name in LINKS
        ]
        for name, values in VALUES.items():
            datatypes = tuple({term.datatype or XSD + "string" for term in values})
            relations.append(Relation(base + name, name, kind=KINDS[name], datatypes=datatypes, triples=sizes()))
        classes = [
            Class(base + name, name.lower(), instances=sizes(), subclasses=(base + "Bird",) * (name == "Animal"))
            for name in CLASSES
        ]
        overlap = csr_array(np.eye(2 * len(relations) + len(classes), dtype=int) * 5)
        return Schema(tuple(relations), tuple(classes), overlap, self.twins, (base + "Secret",) * self.hidden)

    # Random programs

    def hop(self):
        return lang.Hop(self.base + self.random.choice(LINKS), self.random.random() < 0.5)

    def set(self, depth):
        pick, inner = self.random, lambda: self.set(pick.randrange(depth))
        if depth == 0:
            things = lang.Things(tuple(pick.sample(self.nodes, pick.choice([1, 1, 3]))))
            return pick.choice([things, lang.Instances(self.base + pick.choice(CLASSES)), lang.Ends(self.hop())])
        kind = pick.choice([lang.Follow] * 2 + [lang.Where] * 4 + [lang.Both, lang.Either, lang.Without, lang.Top])
        if kind is lang.Top:
            return lang.Top(inner(), self.measure(depth - 1)[0], pick.random() < 0.5, pick.choice([None, None, 2]))
        other = self.hop() if kind is lang.Follow else self.condition(depth - 1) if kind is lang.Where else inner()
        return kind(inner(), other)

    def path(self, depth, hops):
        steps = []
        for _ in range(hops):
            steps.append(self.hop())
            if self.random.random() < 0.4:
                steps.append(self.set(depth))
        return tuple(steps)

    def measure(self, depth, functions=(None, None, "count", "sum", "average", "minimum", "maximum"), kinds=KINDS):
        pick = self.random
        function = pick.choice(functions)
        if function == "count":
            return lang.Measure(self.path(depth, pick.choice([1, 1, 2])), "count"), "number"
        allowed = ("number",) if function in ("sum", "average") else set(KINDS.values()) if kinds is KINDS else kinds
        name = pick.choice([name for name in KINDS if KINDS[name] in allowed])
        return lang.Measure((*self.path(depth, pick.choice([0, 0, 1])), lang.Hop(self.base + name)), function), KINDS[
            name
        ]

    def aggregate(self, depth, kinds=KINDS):
        functions = ("minimum", "maximum") + ("count", "sum", "average") * (kinds != ("date",))
        return lang.Aggregate(self.set(depth), self.measure(0, functions, kinds)[0])

    def condition(self, depth, nesting=2):
        pick = self.random
        kind = pick.choice(["has", "compare"] * 2 + ["matches"] + ["not", "not", "any"] * bool(nesting))
        if kind == "has":
            return lang.Has(self.path(depth, pick.choice([1, 1, 2])))
        if kind == "matches":
            how = pick.choice(["contains", "starts", "ends", "equals"])
            return lang.Matches((lang.Hop(self.base + "name"),), pick.choice(["ADA", "a", '"{X}"']), how)
        if kind == "not":
            return lang.Not(self.condition(depth, nesting - 1))
        if kind == "any":
            return lang.AnyOf(tuple(self.condition(depth, nesting - 1) for _ in range(2)))
        measure, holds = self.measure(depth, kinds=("number", "date"))
        operand = self.aggregate(0, (holds,)) if pick.random() < 0.2 else pick.choice(QUANTITIES[holds])
        return lang.Compare(measure, pick.choice([*COMPARISONS]), operand)

    def program(self):
        pick, depth = self.random, self.random.choice([1, 2, 2, 3])
        match pick.choice(
            ["set"] * 5 + ["aggregate", "aggregate", "table", "table", "summary", "exists", "difference"]
        ):
            case "aggregate":
                return self.aggregate(depth - 1)
            case "table":
                columns = (lang.Measure(), self.measure(0)[0], self.measure(0, ("count", "sum", "maximum"))[0])
                order = pick.choice([None, lang.Order(columns[2], pick.random() < 0.5)])
                return lang.Table(self.set(depth - 1), columns, order)
            case "summary":
                return lang.Summary(self.set(depth - 1), (lang.Measure((), "count"), self.aggregate(0).measure))
            case "exists":
                return lang.Exists(self.set(depth))
            case "difference":
                return lang.Difference(self.aggregate(0, ("number",)), self.aggregate(0, ("number",)))
        return self.set(depth)

    # The naive evaluator

    def stated(self, predicate):
        pairs = {(self.same.get(s, s), self.same.get(o, o)) for s, p, o in self.facts if p.value == predicate}
        return {pair for pair in pairs if self.banned.isdisjoint(pair)}

    def pairs(self, hop):
        pairs = self.stated(hop.relation)
        if hop.relation in (self.base + "likes", self.base + "liked_by"):
            pairs = self.stated(self.base + "likes") | self.stated(self.base + "loves")
            pairs |= {(o, s) for s, o in self.stated(self.base + "liked_by")}
            hop = lang.Hop(hop.relation, hop.inverse != hop.relation.endswith("by"))
        return {(o, s) for s, o in pairs} if hop.inverse else pairs

    def members(self, members):
        match members:
            case lang.Things(terms):
                return {self.same.get(term, term) for term in terms} - self.banned
            case lang.Instances(cls):
                classes = {cls, self.base + "Bird"} if cls.endswith("Animal") else {cls}
                return {s for s, o in self.stated(TYPE.value) if o.value in classes}
            case lang.Ends(hop):
                return {o for _, o in self.pairs(hop)}
            case lang.Follow(source, hop):
                return {way[-1] for way in self.ways(self.members(source), (hop,))}
            case lang.Where(source, condition):
                return {member for member in self.members(source) if self.holds(member, condition)}
            case lang.Top(source, measure, largest, k):
                keys = {member: self.measured({member}, measure) for member in sorted(self.members(source))}
                best = {member: (max if largest else min)(values) for member, values in keys.items() if values}
                ranked = sorted(best, key=best.get, reverse=largest)
                return set(ranked[:k]) if k else {member for member in ranked if best[member] == best[ranked[0]]}
        combine = {lang.Both: operator.and_, lang.Either: operator.or_, lang.Without: operator.sub}[type(members)]
        return combine(self.members(members.left), self.members(members.right))

    def ways(self, starts, path):
        ways = [(start,) for start in starts]
        for step in path:
            if isinstance(step, lang.Hop):
                pairs = self.pairs(step)
                ways = [(*way, o) for way in ways for s, o in pairs if s == way[-1]]
            else:
                kept = self.members(step)
                ways = [way for way in ways if way[-1] in kept]
        return ways

    def measured(self, starts, measure):
        ends = [way[-1] for way in self.ways(starts, measure.path)]
        if measure.function == "count":
            return [len(set(ends))]
        values = [READ[end] for end in ends if READ[end] is not None]
        functions = {"sum": sum, "average": lambda values: sum(values) / len(values), "minimum": min, "maximum": max}
        return [functions[measure.function](values)] if measure.function and values else values

    def holds(self, member, condition):
        match condition:
            case lang.Has(path):
                return bool(self.ways({member}, path))
            case lang.Not(inner):
                return not self.holds(member, inner)
            case lang.AnyOf(options):
                return any(self.holds(member, option) for option in options)
            case lang.Matches(path, text, how):
                test = {
                    "contains": str.__contains__,
                    "starts": str.startswith,
                    "ends": str.endswith,
                    "equals": str.__eq__,
                }[how]
                return any(test(way[-1].value.lower(), text.lower()) for way in self.ways({member}, path))
        return any(
            self.compares(value, condition.comparison, condition.operand)
            for value in self.measured({member}, condition.measure)
        )

    def compares(self, value, comparison, operand):
        match operand:
            case lang.Aggregate(source, measure):
                return any(
                    COMPARISONS[comparison](value, other) for other in self.measured(self.members(source), measure)
                )
            case lang.Number(number):
                return COMPARISONS[comparison](value[0] if isinstance(value, tuple) else value, number)
            case lang.Period(first, last):
                value, low, high = (value[0], value[1] or 1, value[2] or 1), first.timetuple()[:3], last.timetuple()[:3]
            case lang.Range(low, high):
                value = value[0] if isinstance(value, tuple) else value
        return {
            "=": low <= value <= high,
            "<": value < low,
            "<=": value <= high,
            ">": value > high,
            ">=": value >= low,
        }[comparison]

    def expected(self, program):
        match program:
            case lang.Exists(source):
                return [("true" if self.members(source) else "false",)]
            case lang.Aggregate(source, measure):
                return [(value,) for value in self.measured(self.members(source), measure)]
            case lang.Summary(source, measures):
                return [tuple((self.measured(self.members(source), measure) or [None])[0] for measure in measures)]
            case lang.Difference(left, right):
                return [(abs(a - b),) for (a,) in self.expected(left) for (b,) in self.expected(right)]
            case lang.Table(source, (_, second, third)):
                return [
                    (member.value, cell, last)
                    for member in self.members(source)
                    for cell in self.cells(member, second)
                    for last in self.cells(member, third)
                ]
        return [(member.value,) for member in self.members(program)]

    def cells(self, member, column):
        if column.function:
            return self.measured({member}, column) or [None]
        return [READ[end] for end in {way[-1] for way in self.ways({member}, column.path)}] or [None]


_READ_TEXT = {term.value: value for term, value in READ.items()} | {"-044-03-15": (-44, 3, 15)}


def read_cell(term):
    if term is None or term.value in _READ_TEXT:
        return term and _READ_TEXT[term.value]
    try:
        return float(term.value)
    except ValueError:
        return _READ_TEXT.get(term.value.replace("+00:00", "Z"), term.value)


def comparable(rows):
    return sorted(
        repr([round(cell + 0.0, 6) if isinstance(cell, int | float) else cell for cell in row]) for row in rows
    )
