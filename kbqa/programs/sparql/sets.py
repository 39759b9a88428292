"""Graph patterns for sets.

A set is either *listed*, by patterns that bind a variable to its members, or *tested* on a variable that is already
bound. The shapes follow what Oxigraph runs well: it joins plain triples and OPTIONAL by index look-ups, evaluates a
subquery or MINUS once, and scans whole relations for an EXISTS of more than one pattern.
"""

from __future__ import annotations

from functools import reduce

from kbqa.graph.schema import Schema
from kbqa.graph.writer import write_term
from kbqa.programs.algebra import reverse
from kbqa.programs.language import Both, Either, Ends, Follow, Hop, Instances, Path, Set, Things, Top
from kbqa.programs.sparql.conditions import Conditions
from kbqa.programs.sparql.measures import Measures
from kbqa.programs.sparql.patterns import Group, Variables, negated
from kbqa.programs.sparql.planning import Conjunction, estimated_probe, estimated_size, is_local
from kbqa.programs.sparql.vocabulary import SAME, Vocabulary
from kbqa.programs.structure import subprograms


class Sets:
    """Writes the patterns of one query."""

    def __init__(self, schema: Schema, fresh: Variables | None = None) -> None:
        self.schema, self.fresh = schema, fresh or Variables()
        self.vocabulary = Vocabulary(schema, self.fresh)
        self.measures = Measures(self)
        self.conditions = Conditions(self)

    def listed(self, members: Set, variable: str) -> Group:
        group = Group()
        match members:
            case Things():
                self._list_things(group, members, variable)
            case Instances(cls):
                self.vocabulary.instances(group, variable, cls)
                self.vocabulary.hide(group, variable, members)
            case Ends(hop):
                self.step(group, variable, reverse(hop))
                self.vocabulary.hide(group, variable, hop)
            case Follow(Things((term,)) as source, hop) if term.type == "uri" or hop.inverse:
                self.vocabulary.edge(group, write_term(term), hop, variable)
                self.vocabulary.hide(group, write_term(term), source)
                self.vocabulary.hide(group, variable, hop)
            case Follow(source, hop):
                group = self.distinct(source, start := self.vocabulary.variable(source))
                self.step(group, start, hop, variable)
            case Either():
                for index, option in enumerate(_options(members)):
                    group.nest(self.branch(option, variable).lines, "UNION" if index else "")
                group.repeats = True
            case Top():
                group = self.measures.top(members, variable)
            case _:
                group = self._list_conjunction(Conjunction().add(members), variable)
        return group

    def branch(self, members: Set, variable: str) -> Group:
        """One side of a UNION. Virtuoso loses the whole union if a side is a bare VALUES."""
        group = self.listed(members, variable)
        return Group(group.select(variable)) if group.lines[0].startswith(f"VALUES {variable} ") else group

    def distinct(self, members: Set, variable: str) -> Group:
        return self.without_repeats(self.listed(members, variable), variable)

    def without_repeats(self, group: Group, variable: str) -> Group:
        return group.subquery(f"DISTINCT {variable}") if group.repeats else group

    def counted(self, members: Set, variable: str) -> Group:
        """The set with one node for each thing, although a node may come up in several solutions."""
        group = self.listed(members, variable)
        self.vocabulary.one_twin(group, variable, members)
        return group

    def _list_things(self, group: Group, things: Things, variable: str) -> None:
        has_twins = self.schema.has_same_as and not self.vocabulary.leads_to_values(things)
        given = self.fresh("given") if has_twins else variable
        terms = " ".join(dict.fromkeys(map(write_term, things.terms)))
        group.lines.append(f"VALUES {given} {{ {terms or 0} }}")
        if not terms:  # not every store reads an empty list
            group.filter(f"{given} = 1")
        if has_twins:
            self.vocabulary.twins(group, given, variable)
        self.vocabulary.hide(group, variable, things)

    def _list_conjunction(self, parts: Conjunction, variable: str) -> Group:
        lead = min(parts.within, key=lambda part: estimated_size(part, self.schema))
        parts.within.remove(lead)
        group = self.distinct(lead, variable) if isinstance(lead, Follow | Ends | Top) else self.listed(lead, variable)
        by_group = [entry for entry in parts.conditions if self.conditions.needs_grouping(entry[1])]
        parts.conditions = [entry for entry in parts.conditions if entry not in by_group]
        self._keep_conjunction(group, parts, variable, estimated_size(lead, self.schema))
        for source, condition in by_group:
            group = self.conditions.having(group, source, condition, variable)
        return group

    def step(self, group: Group, start: str, hop: Hop, end: str | None = None) -> str:
        end = end or self.vocabulary.variable(hop)
        self.vocabulary.edge(group, start, hop, end)
        self.vocabulary.hide(group, end, hop)
        group.repeats = True
        return end

    def walk(self, group: Group, start: str, path: Path) -> list[tuple[str, Hop]]:
        """Follows a path from a bound variable, and returns each node that it reaches with the hop that led there."""
        nodes: list[tuple[str, Hop]] = []
        tests: list[tuple[str, Set]] = []
        for step in path:
            if isinstance(step, Hop):
                nodes.append((start := self.step(group, start, step), step))
            else:
                tests.append((start, step))
        # Tests come last because, inside OPTIONAL, it is the hops that bind their variables.
        for variable, members in tests:
            if isinstance(members, Ends):  # Virtuoso loses this as an EXISTS under a sum
                self.step(group, variable, reverse(members.hop))
            else:
                self.keep(group, members, variable)
        return nodes

    def reach(self, start: str, path: Path) -> tuple[Group, str]:
        """A group for OPTIONAL that binds a new variable to the ends of a path, which is not empty."""
        sets = [step for step in path if not isinstance(step, Hop)]
        if len(sets) < len(path):
            group = Group(flat=False)
            return group, self.walk(group, start, path)[-1][0]
        group = self.listed(reduce(Both, sets), start)
        group.bind(start, end := self.vocabulary.variable(sets[0]))
        return group, end

    def keep(self, group: Group, members: Set, variable: str, candidates: float = 0) -> None:
        """Keeps the solutions whose variable is in the set. About `candidates` solutions get this far."""
        if group.flat and self._add_plain_triple(group, members, variable):
            return
        if test := self.test(members, variable):
            group.filter(test)
        elif not self._worth_probing(members, candidates):
            self.join(group, members, variable)
        elif isinstance(members, Follow):
            self.keep(group, members.source, self.step(group, variable, reverse(members.hop)))
        elif isinstance(members, Ends):
            self.step(group, variable, reverse(members.hop))
        else:
            self._keep_conjunction(group, Conjunction().add(members), variable, candidates)

    def join(self, group: Group, members: Set, variable: str) -> None:
        group.nest(self.listed(members, variable).select(f"DISTINCT {variable}"))

    def drop(self, group: Group, members: Set, variable: str, candidates: float) -> None:
        """Drops the solutions whose variable is in the set."""
        if isinstance(members, Either):
            for option in _options(members):
                self.drop(group, option, variable, candidates)
        elif test := self.test(members, variable):
            group.filter(negated(test))
        elif isinstance(members, Follow) and self._worth_probing(members, candidates):
            probe, end = self.reach(variable, (reverse(members.hop), members.source))
            group.nest(probe.lines, "OPTIONAL")
            group.filter(f"!BOUND({end})")
        else:
            self.subtract(group, members, variable)

    def subtract(self, group: Group, members: Set, variable: str) -> None:
        """Virtuoso misreads groups under MINUS, and rdflib misreads a ranking under OPTIONAL."""
        dropped = self.listed(members, variable)
        if any(isinstance(step, Top) for step in subprograms(members)):
            group.nest(dropped.select(f"DISTINCT {variable}"), "MINUS")
        else:
            group.nest(dropped.select(f"DISTINCT {variable} (1 AS {(flag := self.fresh('dropped'))})"), "OPTIONAL")
            group.filter(f"!BOUND({flag})")

    def test(self, members: Set, variable: str) -> str | None:
        """An expression for membership, if one look-up tells."""
        probe = Group()
        match members:
            case Things(terms) if not terms:
                return "1 = 0"
            case Things(terms) if not self.schema.has_same_as and all(term.type == "uri" for term in terms):
                return f"{variable} IN ({', '.join(map(write_term, terms))})"
            case Things(terms):
                tests = [
                    f"EXISTS {{ {write_term(term)} {SAME}* {variable} }}"
                    if self.schema.has_same_as and term.type == "uri"
                    else f"sameTerm({variable}, {write_term(term)})"
                    for term in terms
                ]
                return tests[0] if len(tests) == 1 else f"({' || '.join(tests)})"
            case Instances(cls):
                return self.vocabulary.is_instance(variable, self.vocabulary.classes(cls))
            case Ends(hop):
                self.step(probe, variable, reverse(hop))
            case Follow(Things((_,))):
                probe = self.listed(members, variable)
            case Either():
                options = [self.test(option, variable) for option in _options(members)]
                return f"({' || '.join(filter(None, options))})" if all(options) else None
            case _:
                return None
        return probe.exists() if sum(not line.startswith("FILTER") for line in probe.lines) == 1 else None

    def _add_plain_triple(self, group: Group, members: Set, variable: str) -> bool:
        match members:
            case Instances() | Follow(Things((_,))):
                pattern = self.listed(members, variable)
                if len(pattern.lines) == 1 and not pattern.repeats:
                    group.lines += pattern.lines
                    return True
        return False

    def _worth_probing(self, members: Set, candidates: float) -> bool:
        if not is_local(members):
            return False
        return candidates * estimated_probe(members, self.schema) <= estimated_size(members, self.schema)

    def _keep_conjunction(self, group: Group, parts: Conjunction, variable: str, candidates: float) -> None:
        for members in parts.within:
            self.keep(group, members, variable, candidates)
        for source, condition in parts.conditions:
            self.conditions.keep(group, source, condition, variable)
        for members in parts.outside:
            self.drop(group, members, variable, candidates)


def _options(members: Set) -> list[Set]:
    return [*_options(members.left), *_options(members.right)] if isinstance(members, Either) else [members]
