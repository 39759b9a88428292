"""A population written as RDF in one style, and the map from the domain to that graph."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import NamedTuple
from urllib.parse import quote

from pyoxigraph import BlankNode, Literal, NamedNode, Quad

from kbqa.datasets.generated import english
from kbqa.datasets.generated.grammar import Dice
from kbqa.datasets.generated.ontology import Attribute, Domain, Feature, Kind, Role, Worded
from kbqa.datasets.generated.population import Entity, Population, Value
from kbqa.datasets.generated.style import Style
from kbqa.graph.terms import Term
from kbqa.programs.language import Hop

_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_OWL = "http://www.w3.org/2002/07/owl#"
_XSD = "http://www.w3.org/2001/XMLSchema#"
LABEL = _RDFS + "label"
TRUE = Term("true", "literal", _XSD + "boolean")

_NAME_PARTS = (
    ["first name", "first name", "given name", "forename"],
    ["middle name", "middle name"],
    ["last name", "surname", "last name", "family name"],
)

_Node = str | BlankNode


class _SideTable(NamedTuple):
    """A second table with one row for each entity of a kind."""

    iri: str
    hop: Hop  # from an entity to its row
    rows: dict[Entity, str]


@dataclass
class Layout:
    """Where each part of the domain is in the graph. A feature with no path was withheld."""

    style: Style
    quads: list[Quad] = field(default_factory=list)
    labels: dict[Worded, str] = field(default_factory=dict)
    classes: dict[Kind, str] = field(default_factory=dict)
    subclasses: dict[Attribute, dict[str, str]] = field(default_factory=dict)
    paths: dict[Feature, tuple[Hop, ...]] = field(default_factory=dict)
    names: dict[Kind, Attribute] = field(default_factory=dict)
    ids: dict[Kind, Attribute] = field(default_factory=dict)
    shortcuts: list[Role] = field(default_factory=list)
    side_hops: set[Hop] = field(default_factory=set)
    name_parts: dict[Kind, list[Attribute]] = field(default_factory=dict)
    iris: dict[Entity, str] = field(default_factory=dict)
    values: dict[tuple[Attribute, Value], Term] = field(default_factory=dict)
    reach: dict[Hop, set[Kind]] = field(default_factory=lambda: defaultdict(set))


def backwards(path: tuple[Hop, ...]) -> tuple[Hop, ...]:
    return tuple(Hop(hop.relation, not hop.inverse) for hop in reversed(path))


def render(domain: Domain, population: Population, dice: Dice) -> Layout:
    renderer = _Renderer(domain, population, dice)
    for kind in domain.kinds:
        renderer.add_kind(kind)
    for kind in domain.kinds:
        attributes = population.attributes[kind]
        withheld = dice.sample(attributes, int(len(attributes) * dice.uniform(0.1, 0.45)))
        kept = [attribute for attribute in attributes if attribute not in withheld]
        apart = renderer.add_side_table(kind) if len(kept) > 2 and dice.chance(renderer.style.split_tables) else None
        for attribute in kept:
            renderer.add_attribute(kind, attribute, apart if dice.chance(0.7) else None)
        if renderer.style.dump and "person" in kind.flags and dice.chance(0.6):
            renderer.add_name_parts(kind)
    withheld_link = dice.pick(domain.links) if len(domain.links) > 2 and dice.chance(0.6) else None
    for link in domain.links:
        if link is not withheld_link:
            renderer.add_link(link)
    return renderer.layout


class _Renderer:
    def __init__(self, domain: Domain, population: Population, dice: Dice) -> None:
        self.population, self.dice = population, dice
        self.style = Style.draw(dice)
        self.layout = Layout(self.style)
        self.base = f"http://example.org/{dice.say('coined').lower()}/"
        self.vocabulary = self.base + dice.pick(("", "ontology#", "schema/"))
        self.language = "en" if dice.chance(0.3) else None
        self.generic = dice.pick(("located in", "part of", "is in", "in")) if dice.chance(0.4) else None
        self.minted: dict[tuple[str, str], str] = {}
        self.taken: set[str] = set()
        self.used: set[tuple[Kind, str]] = set()

    def add(self, subject: _Node, predicate: str, value: _Node | Literal) -> None:
        self.layout.quads.append(
            Quad(
                NamedNode(subject) if isinstance(subject, str) else subject,
                NamedNode(predicate),
                NamedNode(value) if isinstance(value, str) else value,
            )
        )

    def unique(self, iri: str) -> str:
        while iri in self.taken:
            iri += "_"
        self.taken.add(iri)
        return iri

    def term(self, words: str, table: str = "", is_class: bool = False) -> str:
        """The class or property of that name. Outside a dump, kinds share a property whose name they share."""
        key = ("class" if is_class else table if self.style.dump else "", words)
        if key not in self.minted:
            name = self.style.identifier(words, self.dice)
            if self.style.dump:
                iri = self.base + name if is_class else f"{table}#{name}"
            elif self.style.opaque:
                iri = f"{self.vocabulary}{'C' if is_class else 'P'}{len(self.taken)}"
            else:
                iri = self.vocabulary + (name[0].upper() + name[1:] if is_class else name)
            iri = self.minted[key] = self.unique(iri)
            if self.style.labelled_schema:
                self.add(iri, LABEL, Literal(words, language=self.language))
            if is_class and self.style.declarations:
                self.add(iri, _TYPE, _OWL + "Class")
        return self.minted[key]

    def own_property(self, kind: Kind, words: str) -> str:
        while (kind, words) in self.used:
            words = f"other {words}"
        self.used.add((kind, words))
        return self.term(words, self.layout.classes.get(kind, ""))

    def node(self, name: str, cls: str | None, number: int) -> str:
        """A new entity, named as this style names them outside a dump."""
        if self.style.dump:
            iri = f"{cls}/id={number}"
        elif self.style.opaque or not name:
            iri = f"{self.base}Q{len(self.taken) + 100}"
        else:
            iri = f"{self.base}resource/{quote(name.replace(' ', '_'))}"
        iri = self.unique(iri)
        if cls:
            self.add(iri, _TYPE, cls)
        if name and self.style.labelled_entities:
            self.add(iri, LABEL, Literal(name, language=self.language))
        return iri

    def add_kind(self, kind: Kind) -> None:
        layout, dice = self.layout, self.dice
        label = layout.labels[kind] = kind.labels[0] if dice.chance(0.5) else dice.pick(kind.labels)
        if self.style.classes:
            words = self.style.class_words(label, next(iter(layout.labels.values())), dice)
            layout.classes[kind] = self.term(words, is_class=True)
        entities = self.population.entities[kind]
        for entity in entities:
            layout.iris[entity] = self.node(entity.name, layout.classes.get(kind), entity.number)
        if kind.names:
            nouns = ["title", "name"] if "titled" in kind.flags else ["name"]
            name = layout.names[kind] = Attribute(nouns, nouns, "name")
            layout.labels[name] = nouns[0]
            layout.paths[name] = ()
            if self.style.dump:
                column = self.own_property(kind, f"{label} {nouns[0]}" if dice.chance(0.4) else nouns[0])
                layout.paths[name] = (Hop(column),)
                for entity in entities:
                    self.add(layout.iris[entity], column, Literal(entity.name))
        if self.style.dump:
            key = layout.ids[kind] = Attribute(["id"], ["id", "id", "ID", f"{label} id", "identifier"], "id")
            column = self.own_property(kind, f"{label} id" if dice.chance(0.7) else "id")
            layout.paths[key] = (Hop(column),)
            for entity in entities:
                self.add(layout.iris[entity], column, Literal(entity.number))

    def literal(self, value: Value) -> Literal:
        if isinstance(value, str) or self.style.numbers_as_text:
            return Literal(str(value))
        datatype = "date" if isinstance(value, date) else "decimal" if "." in str(value) else "integer"
        return Literal(str(value), datatype=NamedNode(_XSD + datatype))

    def add_side_table(self, kind: Kind) -> _SideTable:
        label = self.layout.labels[kind]
        table = self.term(
            f"{label} {self.dice.pick(('details', 'stats', 'specs', 'profile', 'records'))}", is_class=True
        )
        columns = self.key_columns(table, self.dice.pick(("id", f"{label} id")))
        rows = {entity: self.node("", table, entity.number) for entity in self.population.entities[kind]}
        for entity, row in rows.items():
            self.add_key(row, columns, entity)
        self.layout.side_hops.add(Hop(columns[1], True))
        return _SideTable(table, Hop(columns[1], True), rows)

    def add_name_parts(self, kind: Kind) -> None:
        """Columns for first, middle and last names, beside the whole name."""
        parts = self.layout.name_parts[kind] = []
        for nouns in _NAME_PARTS if self.dice.chance(0.4) else _NAME_PARTS[::2]:
            part = Attribute(nouns[:2], nouns, "text")
            parts.append(part)
            for entity in self.population.entities[kind]:
                part_of_name = entity.name.split()[-1] if nouns is _NAME_PARTS[-1] else entity.name.split()[0]
                entity.values[part] = self.dice.say("first") if nouns is _NAME_PARTS[1] else part_of_name
            self.add_attribute(kind, part)
        self.population.attributes[kind] += parts

    def add_attribute(self, kind: Kind, attribute: Attribute, side: _SideTable | None = None) -> None:
        layout, dice, style = self.layout, self.dice, self.style
        facts = {
            (side.rows if side else layout.iris)[entity]: entity.values[attribute]
            for entity in self.population.entities[kind]
            if attribute in entity.values
        }
        if "noun" in attribute.flags and style.classes and not style.dump and dice.chance(0.5):
            self.add_subclasses(kind, attribute, facts)
            return
        labels = attribute.labels
        if attribute.type == "date":
            years = isinstance(next(iter(facts.values())), Decimal)
            labels = [label for label in labels if ("date" if years else "year") not in label] or labels
        label = layout.labels[attribute] = dice.pick(labels)
        words = style.attribute_words(attribute, label, layout.labels[kind], dice)
        predicate = self.term(words, side.iri) if side else self.own_property(kind, words)
        path: tuple[Hop, ...] = (Hop(predicate),)
        objects: dict[Value, str | Literal] = {value: self.literal(value) for value in facts.values()}
        if attribute.type == "value" and dice.chance(style.value_nodes):
            objects = {value: self.value_node(str(value), label) for value in objects}
        elif attribute.type == "flag":
            objects = {value: Literal(value == "true") for value in objects}
        elif attribute.type == "number" and dice.chance(style.intermediates):
            path += (Hop(self.term("value")),)
        for value, written in objects.items():
            if isinstance(value, str):
                layout.values[attribute, value] = Term(written) if isinstance(written, str) else Term(value, "literal")
        for subject, value in facts.items():
            self.add_along(subject, path, objects[value])
        self.record(attribute, path, kind)
        if side:
            self.record(attribute, (side.hop, *path), kind)

    def value_node(self, value: str, label: str) -> str:
        if (label, value) not in self.minted:
            taken = any(label == self.layout.labels[kind] for kind in self.population.entities)
            cls = self.term(f"{label} type" if taken else label, is_class=True) if self.style.classes else None
            iri = self.minted[label, value] = self.node(value, cls, len(self.minted))
            if cls and self.style.dump:
                self.add(iri, self.term(f"{label} name", cls), Literal(value))
        return self.minted[label, value]

    def add_subclasses(self, kind: Kind, attribute: Attribute, facts: dict[str, Value]) -> None:
        classes = self.layout.subclasses[attribute] = {}
        for subject, value in facts.items():
            if str(value) not in classes:
                classes[str(value)] = self.term(str(value), is_class=True)
                self.add(classes[str(value)], _RDFS + "subClassOf", self.layout.classes[kind])
            self.add(subject, _TYPE, classes[str(value)])

    def add_along(self, subject: str, path: tuple[Hop, ...], value: str | Literal) -> None:
        holder: _Node = subject
        if len(path) == 2:
            holder = BlankNode(f"b{len(self.layout.quads)}")
            self.add(subject, path[0].relation, holder)
        self.add(holder, path[-1].relation, value)

    def record(self, feature: Feature, path: tuple[Hop, ...], owner: Kind) -> None:
        self.layout.paths[feature] = path
        self.layout.reach[backwards(path)[-1]].add(owner)
        if isinstance(feature, Role):
            self.layout.paths.setdefault(feature.reverse, backwards(path))
            self.layout.reach[path[-1]].add(feature.target)

    def target_label(self, role: Role) -> str | None:
        """A noun for the role's target: its own, or its kind's where no other link could be meant."""
        if role.labels and not (role.only and self.dice.chance(0.5 if self.style.dump else 0.15)):
            return self.layout.labels.setdefault(role, self.dice.pick(role.labels))
        return self.layout.labels[role.target] if role.only else None

    def pairs(self, role: Role) -> list[tuple[Entity, Entity]]:
        return [(owner, target) for owner in self.population.entities[role.owner] for target in owner.related[role]]

    def add_link(self, link: Role) -> None:
        style, dice = self.style, self.dice
        if style.dump:
            (self.add_foreign_key if link.single else self.add_junction)(link)
        elif self.generic and "within" in link.flags and style.classes:
            self.add_role(link, (Hop(self.term(self.generic)),))
        else:
            role = link.reverse if dice.chance(style.reversed_links) and self.role_words(link.reverse) else link
            words = self.role_words(role) or "related to"
            path: tuple[Hop, ...] = (Hop(self.own_property(role.owner, words)),)
            if role.reverse is role:
                if style.declarations:
                    self.add(path[0].relation, _TYPE, _OWL + "SymmetricProperty")
            elif dice.chance(style.intermediates) and role.owner is not role.target:
                path += (Hop(self.term(f"{self.layout.labels[role.target]} {dice.pick(('involved', 'entry'))}")),)
            elif dice.chance(style.inverses) and (back := self.role_words(role.reverse)) and back != words:
                inverse = Hop(self.own_property(role.target, back))
                # A declared inverse would spread to any other link that shared either property.
                if path[0] not in self.layout.reach and inverse not in self.layout.reach:
                    self.add(path[0].relation, _OWL + "inverseOf", inverse.relation)
                    self.add_role(role.reverse, (inverse,))
                    self.minted.pop(("", words), None)
                    self.minted.pop(("", back), None)
            self.add_role(role, path)

    def role_words(self, role: Role) -> str | None:
        return self.style.role_words(role, self.target_label(role), self.dice)

    def add_role(self, role: Role, path: tuple[Hop, ...]) -> None:
        for owner, target in self.pairs(role):
            self.add_along(self.layout.iris[owner], path, self.layout.iris[target])
        self.record(role, path, role.owner)

    def key_columns(self, table: str, words: str) -> tuple[str, str]:
        """A foreign key's column of values, and its link."""
        column = self.term(words, table)
        return column, self.unique(column.replace("#", "#ref-"))

    def add_key(self, row: str, columns: tuple[str, str], target: Entity) -> None:
        self.add(row, columns[0], Literal(target.number))
        self.add(row, columns[1], self.layout.iris[target])

    def add_foreign_key(self, link: Role) -> None:
        label = self.target_label(link)
        words = label + self.dice.pick((" id", " id", "")) if label else self.role_words(link) or "related id"
        columns = self.key_columns(self.layout.classes[link.owner], words)
        for owner, target in self.pairs(link):
            self.add_key(self.layout.iris[owner], columns, target)
        self.record(link, (Hop(columns[1]),), link.owner)

    def add_junction(self, link: Role) -> None:
        owner_label = self.layout.labels[link.owner]
        target_label = self.target_label(link) or f"related {self.layout.labels[link.target]}"
        words = f"{owner_label} {english.plural(target_label) if self.style.plural_classes else target_label}"
        if self.dice.chance(0.4) or not link.labels:
            words = self.style.role_words(link, None, self.dice) or words
        table = self.term(words, is_class=True)
        near, far = self.key_columns(table, f"{owner_label} id"), self.key_columns(table, f"{target_label} id")
        for number, (owner, target) in enumerate(self.pairs(link)):
            row = self.node("", table, number)
            self.add_key(row, near, owner)
            self.add_key(row, far, target)
        self.record(link, (Hop(near[1], True), Hop(far[1])), link.owner)
