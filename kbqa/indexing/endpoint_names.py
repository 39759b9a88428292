"""Names and ports looked up on an endpoint as questions come, for a graph too large to index."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from string import capwords

from kbqa.catalog.names import MAX_NAMESAKES, Named, Names
from kbqa.graph.protocol import Graph, Result
from kbqa.graph.schema import Name, Node, Schema
from kbqa.graph.terms import Term
from kbqa.graph.vocabulary import XSD
from kbqa.graph.writer import write_term
from kbqa.indexing import vocabulary as v
from kbqa.indexing.endpoint_sample import description_query, is_writable, neighbours_query, one_of, readable_languages
from kbqa.indexing.iris import entity_name
from kbqa.indexing.labels import language_rank
from kbqa.words import STOP_WORDS

MAX_LOOKED_UP_WORDS = 8
_ASSUMED_NAMES = 1_000_000
_REMEMBERED_NODES = 50_000


class EndpointNames:
    """Finds whole names, as typed or in their usual capitals: SPARQL has no quick search for parts or misspellings."""

    def __init__(self, graph: Graph, schema: Schema, sample: Names, language: str) -> None:
        self._graph, self._schema, self._sample, self._language = graph, schema, sample, language
        known = schema.relation_index
        self._labels = [iri for iri in v.LABELS if iri in known] + [
            r.iri for r in schema.relations if r.naming == "name"
        ]
        self._aliases = [iri for iri in v.ALIASES if iri in known]
        self._nodes: dict[Term, Node | None] = {}
        # From a stated predicate or class to all the ports that it gives its subject.
        self._ports: dict[str, set[int]] = defaultdict(set)
        self._class_ports: dict[str, set[int]] = defaultdict(set)
        for relation in schema.relations:
            for iri in (relation.iri, *relation.subproperties):
                self._ports[iri].add(schema.relation_port(relation.iri))
            for iri in relation.inverses:
                self._ports[iri].add(schema.relation_port(relation.iri, inverse=True))
        for cls in schema.classes:
            for iri in (cls.iri, *cls.subclasses):
                self._class_ports[iri].add(schema.class_port(cls.iri))

    @property
    def size(self) -> int:
        return max(_ASSUMED_NAMES, self._sample.size)

    def labels(self, terms: Sequence[Term]) -> list[str | None]:
        entities = [term for term in dict.fromkeys(terms) if term.type == "uri" and is_writable(term)]
        results = self._graph.query_many([self._description_query(term) for term in entities])
        labels = {term: self._label(term, result) for term, result in zip(entities, results, strict=True)}
        return [labels.get(term) for term in terms]

    def nodes(self, terms: Sequence[Term]) -> list[Node | None]:
        if len(self._nodes) > _REMEMBERED_NODES:
            self._nodes = {}
        known = self._nodes
        new = [term for term in dict.fromkeys(terms) if term not in known and is_writable(term)]
        results = iter(self._graph.query_many([query for term in new for query in self._node_queries(term)]))
        for term in new:
            known[term] = self._node(term, *(next(results) for _ in self._node_queries(term)))
        return [known.get(term) for term in terms]

    def complete(self, prefix: str, limit: int) -> list[Node]:
        return self._sample.complete(prefix, limit)

    def named(self, phrases: Mapping[str, str]) -> dict[str, list[Named]]:
        found: dict[str, dict[Term, Name]] = defaultdict(dict)
        for key, matches in self._sample.named(phrases).items():
            found[key].update((match.node.term, match.name) for match in matches if match.form == "whole")
        asked = [(key, query) for key, phrase in phrases.items() for query in self._name_queries(phrase)]
        for (key, _), result in zip(asked, self._graph.query_many([query for _, query in asked]), strict=True):
            for term, predicate, text in result.rows:
                if predicate and text:
                    found[key].update(self._match(term, predicate.value, text))
        terms = [term for matches in found.values() for term in matches]
        nodes = dict(zip(terms, self.nodes(terms), strict=True))
        named = {
            key: [Named(node, name) for term, name in matches.items() if (node := nodes[term])]
            for key, matches in found.items()
        }
        return {
            key: sorted(own, key=lambda n: (-n.node.degree, n.node.term.value)) for key, own in named.items() if own
        }

    def containing(self, words: Collection[str]) -> dict[str, list[str]]:
        return {}

    def similar_words(self, words: Collection[str]) -> dict[str, list[str]]:
        return {}

    def _name_queries(self, phrase: str) -> list[str]:
        """One query for the things with that name, and one for the relations with that value."""
        words = phrase.split()
        if len(words) > MAX_LOOKED_UP_WORDS or STOP_WORDS.issuperset(phrase.lower().split()):
            return []
        as_title = " ".join(
            w.lower() if place and w.lower() in STOP_WORDS else capwords(w, "-") for place, w in enumerate(words)
        )
        spellings = dict.fromkeys(
            [phrase, phrase.lower(), phrase.upper(), phrase.capitalize(), capwords(phrase), as_title]
        )
        literals = [
            Term(text, "literal", None, tag or None) for text in spellings for tag in readable_languages(self._language)
        ]
        literals += [
            Term(text, "literal", XSD + "string") for text in spellings
        ]  # Virtuoso tells these from plain text
        values = f"VALUES ?text {{ {' '.join(map(write_term, filter(is_writable, literals)))} }}"
        hidden = self._schema.hidden_classes
        pattern = "?thing ?p ?text" + (
            f" FILTER NOT EXISTS {{ ?thing a ?c FILTER(?c IN ({_listed(hidden)})) }}" if hidden else ""
        )
        queries = [f"SELECT DISTINCT ?none ?p ?text WHERE {{ {values} {pattern} }} LIMIT 100"]
        if naming := self._labels + self._aliases:
            where = f"{values} {one_of('p', naming)} {pattern}"
            queries.append(f"SELECT ?thing ?p ?text WHERE {{ {where} }} LIMIT {2 * MAX_NAMESAKES}")
        return queries

    def _match(self, thing: Term | None, predicate: str, text: Term) -> dict[Term, Name]:
        if thing:
            return {thing: Name(text.value, "alias" if predicate in self._aliases else "label", text.language)}
        is_value = predicate in self._ports and predicate not in (*v.LABELS, *v.ALIASES)
        return {text: Name(text.value, "value", text.language)} if is_value else {}

    def _description_query(self, term: Term) -> str:
        return description_query(term, [v.TYPE, *self._labels], self._language)

    def _node_queries(self, term: Term) -> list[str]:
        incoming = neighbours_query(term, incoming=True)
        if term.type == "literal":
            return [incoming]
        return [incoming, neighbours_query(term, incoming=False), self._description_query(term)]

    def _node(self, term: Term, incoming: Result, *of_entity: Result) -> Node | None:
        if term.value in self._schema.relation_index or term.value in self._schema.class_index:
            return None
        ports: set[int] = set()
        degree = 0
        for backwards, result in zip((1, 0), (incoming, *of_entity), strict=False):
            for predicate, _, count in result.rows:
                if predicate and count and predicate.value in self._ports:
                    ports.update(port ^ backwards for port in self._ports[predicate.value])
                    degree += int(count.value)
        label: str | None = term.value
        if of_entity:
            label = self._label(term, of_entity[1])
            ports.update(port for cls in _classes(of_entity[1]) for port in self._class_ports.get(cls, ()))
        return Node(term, label, tuple(sorted(ports)), degree) if ports and label else None

    def _label(self, term: Term, description: Result) -> str | None:
        """None for an instance of a hidden class."""
        if not _classes(description).isdisjoint(self._schema.hidden_classes):
            return None
        ranked = [
            (language_rank(text.language, self._language), self._labels.index(predicate.value), text.value)
            for predicate, text in description.rows
            if predicate and text and text.type == "literal" and predicate.value != v.TYPE
        ]
        return min(ranked)[2] if ranked else entity_name(term.value).text


def _classes(description: Result) -> set[str]:
    return {cls.value for predicate, cls in description.rows if predicate and cls and predicate.value == v.TYPE}


def _listed(iris: Iterable[str]) -> str:
    return ", ".join(write_term(Term(iri)) for iri in iris)
