"""Triple patterns for hops and classes that honour subproperties, inverses, subclasses and owl:sameAs."""

from __future__ import annotations

from kbqa.graph.schema import Schema
from kbqa.graph.writer import write_iri
from kbqa.programs.holdings import held_by, relation_of
from kbqa.programs.language import Both, Either, Ends, Follow, Hop, Instances, Set, Things, Top, Where, Without
from kbqa.programs.sparql.patterns import Group, Variables, negated

SAME = "(owl:sameAs|^owl:sameAs)"


class Vocabulary:
    """Under owl:sameAs a set holds all the twins of its members, and `one_twin` picks one wherever they are counted."""

    def __init__(self, schema: Schema, fresh: Variables) -> None:
        self.schema, self.fresh = schema, fresh

    def variable(self, step: Set | Hop) -> str:
        return self.fresh(self._words(step))

    def _words(self, step: Set | Hop) -> str:
        match step:
            case Hop(iri, inverse):
                relation = relation_of(iri, self.schema)
                if relation is None or (inverse and not relation.domain):
                    return "thing"
                return self._words(Instances(relation.domain[0])) if inverse else relation.label
            case Instances(cls):
                index = self.schema.class_index.get(cls)
                return "thing" if index is None else self.schema.classes[index].label
            case Things():
                return "thing"
            case Ends(hop) | Follow(_, hop):
                return self._words(hop)
            case Where(source) | Top(source) | Without(source) | Both(source) | Either(source):
                return self._words(source)

    def spellings(self, iri: str) -> list[Hop]:
        """The ways in which a fact of the relation may be stated."""
        found = [Hop(iri)]
        for hop in found:
            if relation := relation_of(hop.relation, self.schema):
                implied = [Hop(other, hop.inverse) for other in relation.subproperties]
                implied += [Hop(other, not hop.inverse) for other in relation.inverses]
                found += [other for other in dict.fromkeys(implied) if other not in found]
        return found

    def classes(self, cls: str) -> list[str]:
        index = self.schema.class_index.get(cls)
        return list(dict.fromkeys([cls, *(() if index is None else self.schema.classes[index].subclasses)]))

    def edge(self, group: Group, start: str, hop: Hop, end: str) -> None:
        ways = ["^" * way.inverse + write_iri(way.relation) for way in self.spellings(hop.relation)]
        predicate = ways[0] if len(ways) == 1 else f"({'|'.join(ways)})"
        group.repeats |= len(ways) > 1
        if self.schema.has_same_as:
            # One alternative, since Oxigraph would split a bare sequence and start with a scan of its middle.
            tail = "" if self.leads_to_values(Hop(hop.relation)) else f"/{SAME}*"
            predicate = f"({predicate}{tail}|{SAME}+/{predicate}{tail})"
            group.repeats, group.flat = True, False
        group.triple(*((end, predicate, start) if hop.inverse else (start, predicate, end)))

    def instances(self, group: Group, variable: str, cls: str) -> None:
        """Binds the variable to each member of a class."""
        classes = [write_iri(iri) for iri in self.classes(cls)]
        if len(classes) > 1:
            group.lines.append(f"VALUES {(target := self.fresh('class'))} {{ {' '.join(classes)} }}")
            group.repeats = True
        else:
            target = classes[0]
        self._type(group, variable, target)

    def is_instance(self, variable: str, classes: list[str] | tuple[str, ...]) -> str:
        group = Group()
        if len(classes) == 1:
            self._type(group, variable, write_iri(classes[0]))
        else:
            self._type(group, variable, cls := self.fresh("class"))
            group.filter(f"{cls} IN ({', '.join(map(write_iri, classes))})")
        return group.exists()

    def _type(self, group: Group, variable: str, cls: str) -> None:
        group.triple(variable, f"(a|{SAME}+/a)" if self.schema.has_same_as else "a", cls)
        if self.schema.has_same_as:
            group.repeats, group.flat = True, False

    def twins(self, group: Group, known: str, variable: str) -> None:
        group.triple(known, f"{SAME}*", variable)
        group.repeats, group.flat = True, False

    def one_twin(self, group: Group, variable: str, step: Set | Hop) -> None:
        """Keeps the first twin that is the subject of owl:sameAs, since graphs point from their own IRIs to others'."""
        if self.schema.has_same_as and not self.leads_to_values(step):
            twin, other = self.fresh("twin"), self.fresh("other")
            better = Group()
            better.triple(variable, f"(^owl:sameAs|{SAME}+/^owl:sameAs)", twin)
            better.filter(f"STR({twin}) < STR({variable}) || NOT EXISTS {{ {variable} owl:sameAs {other} }}")
            group.filter(negated(better.exists()))

    def hide(self, group: Group, node: str, step: Set | Hop) -> None:
        if self.schema.hidden_classes and not (isinstance(step, Things) and self.leads_to_values(step)):
            group.filter(negated(self.is_instance(node, self.schema.hidden_classes)))

    def leads_to_values(self, step: Set | Hop) -> bool:
        if isinstance(step, Things):
            return all(term.type == "literal" for term in step.terms)
        return held_by(step, self.schema).kind in ("number", "date", "boolean")
