"""Fetches every fact on which some programs' results depend, a hop at a time for all of them together."""

from __future__ import annotations

from collections.abc import Generator, Iterable

from kbqa.graph.excerpt import Excerpt, Lookup
from kbqa.graph.protocol import Graph
from kbqa.graph.schema import Schema
from kbqa.graph.terms import Term
from kbqa.graph.vocabulary import OWL, TYPE
from kbqa.programs import language as lang
from kbqa.programs.algebra import reverse
from kbqa.programs.sparql.patterns import Variables
from kbqa.programs.sparql.planning import Conjunction, estimated_size
from kbqa.programs.sparql.vocabulary import Vocabulary

Nodes = set[Term]
# It stops at the lookups that it needs, goes on once they are fetched, and ends with the nodes that it reached.
Walk = Generator[list[Lookup], None, Nodes]


def gather(programs: Iterable[lang.Program], graph: Graph, schema: Schema) -> Excerpt:
    """An excerpt on which the programs give what they give on the whole graph."""
    excerpt = Excerpt(graph)
    for lookups in _together(map(_Walker(excerpt, schema).program, dict.fromkeys(programs))):
        excerpt.fetch(lookups)
    return excerpt


def _together(walks: Iterable[Walk]) -> Walk:
    """Advances the walks in step, so that they share round trips."""
    waiting, reached = list(walks), Nodes()
    while waiting:
        lookups: list[Lookup] = []
        for walk in list(waiting):
            try:
                lookups += next(walk)
            except StopIteration as end:
                waiting.remove(walk)
                reached |= end.value
        if waiting:
            yield lookups
    return reached


class _Walker:
    """No condition is evaluated on the way, so the nodes of a set are its members and perhaps others."""

    def __init__(self, excerpt: Excerpt, schema: Schema) -> None:
        self.excerpt, self.schema = excerpt, schema
        self.vocabulary = Vocabulary(schema, Variables())

    def program(self, program: lang.Program) -> Walk:
        match program:
            case lang.Aggregate(source, measure):
                return self._measured(source, [measure])
            case lang.Summary(source, measures):
                return self._measured(source, measures)
            case lang.Table(source, columns, order):
                return self._measured(source, [*columns, *([order.measure] if order else [])])
            case lang.Exists(source):
                return self._listed(source)
            case lang.Difference(left, right):
                return _together([self.program(left), self.program(right)])
        return self._listed(program)

    def _measured(self, source: lang.Set, measures: Iterable[lang.Measure]) -> Walk:
        nodes = yield from self._listed(source)
        yield from _together(self._along(nodes, measure.path) for measure in measures)
        return nodes

    def _listed(self, members: lang.Set) -> Walk:
        match members:
            case lang.Things(terms):
                nodes = set(terms)
            case lang.Instances(cls):
                nodes = yield from self._ends([Lookup(TYPE.value, True, [*map(Term, self.vocabulary.classes(cls))])])
            case lang.Ends(hop):
                yield from self._step(None, reverse(hop))
                return (yield from self._step(None, hop))
            case lang.Follow(source, hop):
                return (yield from self._step((yield from self._listed(source)), hop))
            case lang.Either(left, right):
                return (yield from _together([self._listed(left), self._listed(right)]))
            case lang.Top(source, measure):
                return (yield from self._measured(source, [measure]))
            case _:
                parts = Conjunction().add(members)
                lead = min(parts.within, key=lambda part: estimated_size(part, self.schema))
                parts.within.remove(lead)
                nodes = yield from self._listed(lead)
                yield from self._tested_on_all(nodes, parts)
                return nodes
        return (yield from self._with_twins(nodes))

    def _tested(self, nodes: Nodes, members: lang.Set) -> Walk:
        """Fetches what tells which of the nodes are in the set."""
        if isinstance(members, lang.Top | lang.Things) or estimated_size(members, self.schema) < len(nodes):
            return (yield from self._listed(members))
        match members:
            case lang.Instances():
                yield [Lookup(TYPE.value, False, nodes)]
            case lang.Ends(hop):
                yield from self._step(nodes, reverse(hop))
            case lang.Follow(source, hop):
                yield from self._along(nodes, (reverse(hop), source))
            case lang.Either(left, right):
                yield from _together([self._tested(nodes, left), self._tested(nodes, right)])
            case _:
                yield from self._tested_on_all(nodes, Conjunction().add(members))
        return nodes

    def _tested_on_all(self, nodes: Nodes, parts: Conjunction) -> Walk:
        tests = [self._tested(nodes, members) for members in (*parts.within, *parts.outside)]
        return _together([*tests, *(self._checked(nodes, condition) for _, condition in parts.conditions)])

    def _checked(self, nodes: Nodes, condition: lang.Condition) -> Walk:
        match condition:
            case lang.Has(path) | lang.Matches(path):
                return self._along(nodes, path)
            case lang.Compare(measure, _, operand):
                others = [self.program(operand)] if isinstance(operand, lang.Aggregate) else []
                return _together([self._along(nodes, measure.path), *others])
            case lang.Not(inner):
                return self._checked(nodes, inner)
            case lang.AnyOf(options):
                return _together(self._checked(nodes, option) for option in options)

    def _along(self, nodes: Nodes, path: lang.Path) -> Walk:
        for step in path:
            if isinstance(step, lang.Hop):
                nodes = yield from self._step(nodes, step)
            else:
                yield from self._tested(nodes, step)
        return nodes

    def _step(self, nodes: Nodes | None, hop: lang.Hop) -> Walk:
        ways = self.vocabulary.spellings(hop.relation)
        ends = yield from self._ends([Lookup(way.relation, way.inverse != hop.inverse, nodes) for way in ways])
        return (yield from self._with_twins(ends))

    def _with_twins(self, nodes: Nodes) -> Walk:
        """Also fetches the types that could hide them."""
        new = {node for node in nodes if node.type != "literal"}
        while self.schema.has_same_as and new:
            twins = yield from self._ends([Lookup(OWL + "sameAs", inverse, new) for inverse in (False, True)])
            new = {twin for twin in twins - nodes if twin.type != "literal"}
            nodes = nodes | new
        if self.schema.hidden_classes:
            yield [Lookup(TYPE.value, False, nodes)]
        return nodes

    def _ends(self, lookups: list[Lookup]) -> Walk:
        yield lookups
        return Nodes().union(*map(self.excerpt.ends, lookups))
