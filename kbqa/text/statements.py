"""Where the documents speak of the graph's things, and in which relations. With these a program can be planned."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import quote

import numpy as np
from scipy import sparse

from kbqa.catalog.stored_schema import with_tuples
from kbqa.graph.schema import Name, Node, Relation, Schema, ValueKind
from kbqa.graph.terms import Term
from kbqa.graph.vocabulary import XSD
from kbqa.state import MAX_QUESTION_CHARACTERS, Linker
from kbqa.text.clauses import Clause, Mention, clauses_in, mentions_in, relation_key
from kbqa.text.passages import Paragraph

MAX_RELATIONS = 200  # the most often stated
NAMESPACE = "urn:kbqa:text:"
_FILE = "statements.json"
_PARAGRAPHS_AT_ONCE = 256


class Statement(NamedTuple):
    relation: int
    subject: int  # numbers of nodes
    object: int
    paragraph: int
    sentence: int
    start: int  # the characters of the sentence that a reader should find, asked about the subject
    end: int


@dataclass
class Statements:
    """Its relations follow the graph's, so a node's ports here are those of `extend(schema)`."""

    relations: list[Relation]
    nodes: list[Node]
    statements: list[Statement]

    @classmethod
    def of(cls, paragraphs: Sequence[Paragraph], linker: Linker, schema: Schema) -> Self:
        groups: dict[tuple[str, ValueKind], list[tuple[Clause, int, int]]] = defaultdict(list)
        for clause, paragraph, sentence in _clauses(paragraphs, linker):
            value = clause.object.value
            kind: ValueKind = "node" if not value else "date" if value.datatype == XSD + "date" else "number"
            groups[relation_key(clause.label), kind].append((clause, paragraph, sentence))
        touching = [
            pair for pair in groups.items() if any(each.subject.node or each.object.node for each, _, _ in pair[1])
        ]
        kept = sorted(touching, key=lambda pair: -len(pair[1]))[:MAX_RELATIONS]
        made, numbers = cls([], [], []), dict[Term, int]()

        def number(mention: Mention) -> int:
            node = _node(mention)
            if node.term not in numbers:
                numbers[node.term] = len(made.nodes)
                made.nodes.append(node._replace(ports=moved_ports(node.ports, schema, len(kept))))
            return numbers[node.term]

        for index, ((key, kind), found) in enumerate(kept):
            wordings = Counter((clause.label, clause.active) for clause, _, _ in found)
            # "Stars" makes a better label than "starring", however often each is written.
            (label, active), *others = sorted(wordings, key=lambda each: (each[0].endswith("ing"), -wordings[each]))
            aliases = tuple(other for other, _ in others[:2])
            for clause, paragraph, sentence in found:
                one, other = clause.subject, clause.object
                turned = clause.active != active and kind == "node"
                extent = (one.start, one.end) if turned else clause.extent
                ends = (number(other), number(one)) if turned else (number(one), number(other))
                made.statements.append(Statement(index, *ends, paragraph, sentence, *extent))
            made.relations.append(Relation(f"{NAMESPACE}{kind}:{quote(key)}", label, aliases, kind=kind))
        made._describe(schema)
        return made

    def _describe(self, schema: Schema) -> None:
        """Gives the nodes their new ports, and the relations what the search knows of the graph's."""
        ports: dict[int, set[int]] = defaultdict(set)
        first_class = 2 * (len(schema.relations) + len(self.relations))

        def classes(numbers: set[int]) -> tuple[str, ...]:
            counts = Counter(port for number in numbers for port in self.nodes[number].ports if port >= first_class)
            return tuple(schema.classes[port - first_class].iri for port, _ in counts.most_common(3))

        for index, relation in enumerate(self.relations):
            pairs = {(each.subject, each.object) for each in self.by_relation[relation.iri]}
            subjects, objects = map(set, zip(*pairs, strict=True))
            for side, numbers in enumerate((subjects, objects)):
                for number in numbers:
                    ports[number].add(2 * (len(schema.relations) + index) + side)
            terms = [self.nodes[number].term for number in objects]
            values = [float(term.value) for term in terms] if relation.kind == "number" else []
            self.relations[index] = replace(
                relation,
                domain=classes(subjects),
                range=classes(objects),
                datatypes=tuple(sorted({term.datatype for term in terms if term.datatype})),
                triples=len(pairs),
                bounds=(min(values), max(values)) if values else (),
                years=bool(values) and all(1000 <= value <= 2100 and not value % 1 for value in values),
            )
        self.nodes = [
            node._replace(ports=tuple(sorted({*node.ports, *ports[at]}))) for at, node in enumerate(self.nodes)
        ]

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (folder / _FILE).exists():  # indexed without a linker
            return cls([], [], [])
        relations, nodes, statements = json.loads((folder / _FILE).read_bytes())
        return cls(
            [Relation(**with_tuples(each)) for each in relations],
            [Node(Term(*term), label, tuple(ports), degree) for term, label, ports, degree in nodes],
            [Statement(*each) for each in statements],
        )

    def save(self, folder: Path) -> None:
        content = [list(map(asdict, self.relations)), [node[:4] for node in self.nodes], self.statements]
        (folder / _FILE).write_text(json.dumps(content), encoding="utf-8")

    def new_nodes(self) -> list[Node]:
        """Those that only the documents name."""
        return [node._replace(names=(Name(node.label, "label"),)) for node in self.nodes if is_stated(node.term)]

    @cached_property
    def by_term(self) -> dict[Term, int]:
        return {node.term: number for number, node in enumerate(self.nodes)}

    @cached_property
    def by_relation(self) -> dict[str, list[Statement]]:
        found = defaultdict(list)
        for statement in self.statements:
            found[self.relations[statement.relation].iri].append(statement)
        return found

    @cached_property
    def by_node(self) -> dict[int, list[Statement]]:
        found = defaultdict(list)
        for statement in self.statements:
            for number in {statement.subject, statement.object}:
                found[number].append(statement)
        return found

    def extend(self, schema: Schema) -> Schema:
        """The graph's schema with these relations in it."""
        first, added = 2 * len(schema.relations), 2 * len(self.relations)
        size = schema.overlap.shape[0] + added
        old = schema.overlap.tocoo()
        places = np.array(moved_ports(range(size - added), schema, len(self.relations)), int)
        overlap = sparse.csr_array((old.data, (places[old.row], places[old.col])), (size, size))
        rows, ports = np.array([(at, port) for at, node in enumerate(self.nodes) for port in node.ports]).T
        held = sparse.csr_array((np.ones(len(rows), int), (rows, ports)), (len(self.nodes), size))
        met = (held.T @ held).tocoo()
        is_new = (np.arange(size) >= first) & (np.arange(size) < first + added)
        is_value = np.zeros(size, bool)
        is_value[first + 1 : first + added : 2] = [relation.kind != "node" for relation in self.relations]
        kept = (is_new[met.row] | is_new[met.col]) & ((met.row == met.col) | ~(is_value[met.row] | is_value[met.col]))
        overlap = overlap + sparse.csr_array((met.data[kept], (met.row[kept], met.col[kept])), (size, size))
        return replace(schema, relations=(*schema.relations, *self.relations), overlap=overlap.tocsr())


def is_stated(term: Term) -> bool:
    return term.type == "uri" and term.value.startswith(NAMESPACE)


def moved_ports(ports: Sequence[int], schema: Schema, added_relations: int) -> tuple[int, ...]:
    """Classes' ports come after all the relations'."""
    return tuple(port + 2 * added_relations * (port >= 2 * len(schema.relations)) for port in ports)


def _node(mention: Mention) -> Node:
    if mention.node and mention.node.term.type != "literal":
        return mention.node
    return Node(mention.value or Term(f"{NAMESPACE}name:{quote(mention.text)}"), mention.text, (), 1)


def _clauses(paragraphs: Sequence[Paragraph], linker: Linker) -> Iterator[tuple[Clause, int, int]]:
    numbered = enumerate(paragraphs)
    while some := list(islice(numbered, _PARAGRAPHS_AT_ONCE)):
        texts = {
            text for _, each in some for text in (each.name, *each.sentences) if len(text) <= MAX_QUESTION_CHARACTERS
        }
        listed = sorted(texts)
        mentions = {text: mentions_in(text, links) for text, links in zip(listed, linker.link(listed), strict=True)}
        for number, paragraph in some:
            topic = next((each for each in mentions.get(paragraph.name, ()) if each.text == paragraph.name), None)
            for place, sentence in enumerate(paragraph.sentences):
                found = mentions.get(sentence, [])
                yield from ((clause, number, place) for clause in clauses_in(sentence, found, topic))
                if found and not found[0].value and not sentence[: found[0].start].strip():
                    topic = found[0]
