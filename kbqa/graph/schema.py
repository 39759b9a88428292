"""What a graph holds: its relations, its classes, and which of them meet on a node.

A *port* is one thing that can be true of a node: it has a relation going out, it has one coming in, or it is in a
class. Relation `i` owns ports `2i` (out) and `2i + 1` (in), and class `j` owns port `2 * len(relations) + j`. Knowing
which ports meet on a node lets a search stay on paths that the data allows without asking the store.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from kbqa.graph.terms import Term

if TYPE_CHECKING:
    from scipy.sparse import csr_array

ValueKind = Literal["node", "number", "date", "text", "boolean"]


@dataclass(frozen=True)
class Relation:
    """A predicate that has facts. Statements about the vocabulary, and rdf:type, are not relations."""

    iri: str
    label: str  # in words: "place of birth"
    aliases: tuple[str, ...] = ()
    comment: str = ""
    context: str = ""  # words that the IRI adds to the label: "people person"
    domain: tuple[str, ...] = ()  # class IRIs, commonest first
    range: tuple[str, ...] = ()
    kind: ValueKind = "node"  # what most of its objects are when read by value: "12" is a number
    datatypes: tuple[str, ...] = ()  # of its literals, commonest first; xsd:string for plain and tagged ones
    naming: Literal["label", "name"] | None = None  # a standard label property, or an ordinary one that acts as a name
    triples: int = 0
    unnamed_objects: float = 0.0  # the share of its objects that are blank nodes or have no readable name
    unnamed_subjects: float = 0.0
    subproperties: tuple[str, ...] = ()  # transitive
    inverses: tuple[str, ...] = ()  # declared; a symmetric property is its own
    bounds: tuple[float, ...] = ()  # its least and greatest number, if it holds numbers
    years: bool = False  # its values are whole years, such as 1984 or "1984"^^xsd:gYear


@dataclass(frozen=True)
class Class:
    """A class that has instances, its own or its subclasses'."""

    iri: str
    label: str
    aliases: tuple[str, ...] = ()
    comment: str = ""
    instances: int = 0
    subclasses: tuple[str, ...] = ()  # transitive


@dataclass(frozen=True, eq=False)
class Schema:
    relations: tuple[Relation, ...]
    classes: tuple[Class, ...]
    # overlap[a, b] counts the nodes that have both ports, after subclasses, subproperties, inverses and owl:sameAs.
    # Text values count as nodes. Numbers and dates count on the diagonal only.
    overlap: csr_array
    has_same_as: bool = False
    hidden_classes: tuple[str, ...] = ()  # excluded, yet still in the store: queries must leave their instances out

    @cached_property
    def relation_index(self) -> dict[str, int]:
        return {relation.iri: index for index, relation in enumerate(self.relations)}

    @cached_property
    def class_index(self) -> dict[str, int]:
        return {cls.iri: index for index, cls in enumerate(self.classes)}

    def relation_port(self, iri: str, inverse: bool = False) -> int:
        return 2 * self.relation_index[iri] + inverse

    def class_port(self, iri: str) -> int:
        return 2 * len(self.relations) + self.class_index[iri]


class Name(NamedTuple):
    """One way to write a node. A text value is named by itself, with the source `value`."""

    text: str
    source: Literal["label", "alias", "property", "iri", "value"]
    language: str | None = None


class Node(NamedTuple):
    """An entity or a text value that a question can mention."""

    term: Term
    label: str  # the name to show, in the workspace's language
    ports: tuple[int, ...]
    degree: int  # how many facts it is in
    names: tuple[Name, ...] = ()  # filled while indexing only
