"""A query whose solutions hold the triples behind an answer."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from kbqa.graph.protocol import Result
from kbqa.graph.schema import Schema
from kbqa.graph.terms import Term
from kbqa.graph.vocabulary import TYPE
from kbqa.graph.writer import write_iri, write_term
from kbqa.programs import language as lang
from kbqa.programs.sparql.conditions import Conditions
from kbqa.programs.sparql.patterns import Group, Variables, write_query
from kbqa.programs.sparql.planning import any_of
from kbqa.programs.sparql.sets import Sets
from kbqa.programs.sparql.values import Scale
from kbqa.programs.sparql.vocabulary import Vocabulary
from kbqa.programs.structure import named_terms, subprograms

Triple = tuple[Term, Term, Term]


class _Pattern(NamedTuple):
    subject: str
    predicate: str  # an IRI
    object: str
    flag: str | None  # bound only in solutions that took this pattern's branch


class _Shortcut(NamedTuple):
    """A set that is listed without the paths to its members."""

    variable: str
    members: lang.Set
    flag: str | None


class Way(NamedTuple):
    """One solution: the member that it reaches, the members of shortened sets that it builds on, and its triples."""

    end: Term | None
    starts: list[tuple[lang.Set, Term]]
    triples: list[Triple]


class Trace:
    """Paths that meet and then fan out again multiply. With `shorten`, the part before they meet is left to another
    trace, which gives the nodes at which they met as its `ends`."""

    def __init__(
        self, program: lang.Program, schema: Schema, limit: int, shorten: bool, ends: Collection[Term] = ()
    ) -> None:
        tracer = _Tracer(schema, shorten)
        self._member = tracer.fresh("member")
        group = tracer.program(program, self._member)
        if ends:
            group.filter(f"{self._member} IN ({', '.join(map(write_term, ends))})")
        self._patterns = tracer.vocabulary.patterns
        self._constants = {write_term(term): term for term in named_terms(program)} | tracer.vocabulary.constants
        parts = [self._member] * bool(ends) + [part for pattern in self._patterns for part in pattern]
        variables = dict.fromkeys(part for part in parts if isinstance(part, str) and part.startswith("?"))
        self.query = write_query(group.select(" ".join(variables), f"LIMIT {limit}")) if variables else None

    def ways(self, result: Result) -> Iterator[Way]:
        for row in result.rows:
            bound = self._constants | {f"?{name}": term for name, term in zip(result.columns, row, strict=True) if term}
            way = Way(bound.get(self._member), [], [])
            for pattern in self._patterns:
                if pattern.flag and pattern.flag not in bound:
                    continue
                if isinstance(pattern, _Shortcut):
                    if pattern.variable in bound:
                        way.starts.append((pattern.members, bound[pattern.variable]))
                elif pattern.subject in bound and pattern.object in bound:
                    way.triples.append((bound[pattern.subject], Term(pattern.predicate), bound[pattern.object]))
            yield way


class _Recorder(Vocabulary):
    """Writes hops and classes as the triples that the graph really states, and notes each one."""

    def __init__(self, schema: Schema, fresh: Variables) -> None:
        super().__init__(schema, fresh)
        self.patterns: list[_Pattern | _Shortcut] = []
        self.constants: dict[str, Term] = {}

    @contextmanager
    def branch(self) -> Iterator[Group]:
        """For patterns that a solution may skip."""
        first, group = len(self.patterns), Group()
        yield group
        group.bind("1", flag := self.fresh("taken"))
        self.patterns[first:] = [pattern._replace(flag=pattern.flag or flag) for pattern in self.patterns[first:]]

    def edge(self, group: Group, start: str, hop: lang.Hop, end: str) -> None:
        near, far = start, end
        if self.schema.has_same_as:
            self.twins(group, start, near := self.fresh("twin"))
            far = end if self.leads_to_values(hop) else self.fresh("twin")
        ways = self.spellings(hop.relation)
        for index, way in enumerate(ways):
            subject, object_ = (near, far) if way.inverse == hop.inverse else (far, near)
            if len(ways) == 1:
                self._record(group, subject, way.relation, object_)
                continue
            with self.branch() as option:
                self._record(option, subject, way.relation, object_)
            group.nest(option.lines, "UNION" if index else "")
        if far != end:
            self.twins(group, far, end)

    def _record(self, group: Group, subject: str, predicate: str, object_: str) -> None:
        group.triple(subject, write_iri(predicate), object_)
        self.patterns.append(_Pattern(subject, predicate, object_, None))

    def instances(self, group: Group, variable: str, cls: str) -> None:
        super().instances(group, variable, cls)
        self.note_class(group, variable, cls)

    def note_class(self, group: Group, variable: str, cls: str) -> None:
        """Notes the types that make a known member of a class one."""
        classes = self.classes(cls)
        if len(classes) == 1 and not self.schema.has_same_as:
            self.constants[write_iri(cls)] = Term(cls)
            self.patterns.append(_Pattern(variable, TYPE.value, write_iri(cls), None))
            return
        self._record(probe := Group(), variable, TYPE.value, stated := self.fresh("class"))
        probe.filter(f"{stated} IN ({', '.join(map(write_iri, classes))})")
        group.nest(probe.lines, "OPTIONAL")


class _Tracer(Sets):
    """Keeps every node on the way in the solutions. What is absent has no triples, so `plain` writes negations."""

    vocabulary: _Recorder

    def __init__(self, schema: Schema, shorten: bool) -> None:
        super().__init__(schema)
        self.shorten = shorten
        self.plain = Sets(schema, self.fresh)
        self.vocabulary = _Recorder(schema, self.fresh)
        self.conditions = _TracedConditions(self)

    def program(self, program: lang.Program, member: str) -> Group:
        match program:
            case lang.Difference(left, right):
                group = Group()
                for keyword, side in (("", left), ("UNION", right)):
                    with self.vocabulary.branch() as option:
                        option.lines = self.program(side, self.fresh("member")).lines
                    group.nest(option.lines, keyword)
                return group
            case lang.Aggregate(source, lang.Measure(path, "minimum" | "maximum" as function)):
                return self.program(lang.Top(source, lang.Measure(path), function == "maximum"), member)
            case lang.Aggregate(source, lang.Measure(path)):
                group = self.listed(source, member)
                self.walk(group, member, path)
                return group
            case lang.Summary(source, measures):
                return self.program(lang.Table(source, measures), member)
            case lang.Table(source, columns, order):
                group = self.listed(source, member)
                for path in dict.fromkeys(measure.path for measure in (*columns, *([order.measure] if order else []))):
                    self.note_path(group, member, path)
                return group
            case lang.Exists(source):
                return self.program(source, member)
        return self.listed(program, member)

    def note_path(self, group: Group, member: str, path: lang.Path) -> None:
        if any(isinstance(step, lang.Hop) for step in path):
            with self.vocabulary.branch() as probe:
                probe.flat = False
                self.walk(probe, member, path)
            group.nest(probe.lines, "OPTIONAL")

    def listed(self, members: lang.Set, variable: str) -> Group:
        if not isinstance(members, lang.Top):
            return super().listed(members, variable)
        group = self.plain.listed(members, variable)
        if not self._shortened(members.source, variable):
            self.keep(group, members.source, variable)
        self.note_path(group, variable, members.measure.path)
        return group

    def branch(self, members: lang.Set, variable: str) -> Group:
        with self.vocabulary.branch() as option:
            option.lines = self.listed(members, variable).lines
        return option

    def distinct(self, members: lang.Set, variable: str) -> Group:
        return (self.plain.distinct if self._shortened(members, variable) else self.listed)(members, variable)

    def _shortened(self, members: lang.Set, variable: str) -> bool:
        if shortened := self.shorten and _paths_may_meet(members):
            self.vocabulary.patterns.append(_Shortcut(variable, members, None))
        return shortened

    def without_repeats(self, group: Group, variable: str) -> Group:
        return group

    def keep(self, group: Group, members: lang.Set, variable: str, candidates: float = 0) -> None:
        match members:
            case lang.Things() | lang.Instances():
                self.plain.keep(group, members, variable)
                if isinstance(members, lang.Instances):
                    self.vocabulary.note_class(group, variable, members.cls)
            case lang.Follow(lang.Things((_,))):
                group.lines += self.listed(members, variable).lines
            case _ if self._shortened(members, variable):
                self.plain.keep(group, members, variable, candidates)
            case _:
                super().keep(group, members, variable, candidates)

    def test(self, members: lang.Set, variable: str) -> None:
        return None

    def join(self, group: Group, members: lang.Set, variable: str) -> None:
        group.nest(self.listed(members, variable).lines)

    def drop(self, group: Group, members: lang.Set, variable: str, candidates: float) -> None:
        self.plain.drop(group, members, variable, candidates)


class _TracedConditions(Conditions):
    sets: _Tracer

    def having(self, members: Group, source: lang.Set, condition: lang.Condition, variable: str) -> Group:
        assert isinstance(condition, lang.Compare)
        self.sets.plain.join(members, lang.Where(source, condition), variable)
        self.sets.note_path(members, variable, condition.measure.path)
        return members

    def keep(self, group: Group, source: lang.Set, condition: lang.Condition, variable: str) -> None:
        if isinstance(condition, lang.Not):
            self.sets.plain.conditions.keep(group, source, condition, variable)
        elif isinstance(condition, lang.AnyOf):
            self.sets.join(group, any_of([lang.Where(source, option) for option in condition.conditions]), variable)
        else:
            super().keep(group, source, condition, variable)

    def total(self, group: Group, operand: lang.Aggregate, scale: Scale) -> str:
        return self.sets.plain.measures.join_total(group, operand, scale)


def _paths_may_meet(members: lang.Set) -> bool:
    steps = subprograms(members)
    return any(isinstance(step, lang.Follow) and not isinstance(step.source, lang.Things) for step in steps)
