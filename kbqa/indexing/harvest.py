"""Learn a graph's schema and its nameable nodes from its facts."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.sparse import csr_array, diags_array

from kbqa.errors import InputError
from kbqa.graph.schema import Class, Name, Node, Relation, Schema
from kbqa.indexing import vocabulary as v
from kbqa.indexing.facts import Facts, Ids, Mask, links, row_of
from kbqa.indexing.iris import IriName, entity_name
from kbqa.indexing.labels import Stated, language_rank, ranked_names, standard_names
from kbqa.indexing.name_properties import Choice, NameProperties, find_name_properties
from kbqa.indexing.ontology import Ontology
from kbqa.indexing.values import Values
from kbqa.indexing.wording import wordings

MAX_DOMAIN_CLASSES = 24
MAX_PORTS = 5_000  # of one thing: the schema records each pair of them
MAX_IRI_NAMESAKES = 20  # an ending that more IRIs share, such as "#this", is no name

# Such relations point at pages about a thing, whose addresses would only repeat its name.
_REFERENCE = re.compile(
    r"(same ?as|see also|(exact|close) match|home ?page|web ?site|primary topic of"
    r"|\b(page|url|depiction|thumbnail|image))$",
    re.IGNORECASE,
)


class Harvest:
    """What the facts say, worked out as it is asked for."""

    def __init__(self, stated: Facts, language: str = "en") -> None:
        self._language = language
        self._ontology = Ontology(stated)
        self.facts = self._ontology.entailed_facts()
        self._values = Values.read(stated)
        self._instances, self._types = self._ontology.memberships(inherited=True)
        self._relations, self._classes = np.unique(self.facts.predicates), np.unique(self._types)
        self._words = wordings(stated, np.concatenate([self._relations, self._classes]), language)
        self._profiles = {
            relation: self._values.profile(self._objects(relation), self._words[relation].label.lower())
            for relation in self._relations.tolist()
        }
        self._label_properties = set(stated.ids([*v.LABELS, v.LITERAL_FORM]))
        self._alias_properties = set(stated.ids(v.ALIASES))

    @cached_property
    def schema(self) -> Schema:
        overlap = self._overlap()
        return Schema(
            tuple(self._describe_relations(overlap)),
            tuple(self._describe_classes(overlap)),
            overlap,
            self._ontology.has_same_as,
        )

    def nodes(self) -> Iterator[Node]:
        """Entities, then text values, each in sorted order."""
        facts, names, iri_names = self.facts, self._names, self._iri_names
        starts, ports = self._ports.indptr.tolist(), self._ports.indices
        shared: dict[bytes, tuple[int, ...]] = {}
        degrees, canonical = self._degrees.tolist(), self._ontology.canonical
        numbers = np.concatenate([np.flatnonzero(self._entities[canonical]), self._text_values()])
        for number, main in zip(numbers.tolist(), canonical[numbers].tolist(), strict=True):
            term, row = facts.terms[number], ports[starts[main] : starts[main + 1]]
            own_ports = shared.get(key := row.tobytes()) or shared.setdefault(key, tuple(row.tolist()))
            own_names: tuple[Name, ...]
            if term.type == "literal":
                label, own_names = term.value, (Name(term.value, "value", term.language),)
            elif main in iri_names:
                label, _, typable = iri_names[main]
                own_names = (*([Name(label, "iri")] if typable else []), *names.get(main, ()))
            else:
                label, own_names = names[main][0].text, tuple(names[main])
            # Only one of the IRIs that are the same thing is linked, or they would pass for namesakes.
            yield Node(term, label, own_ports, degrees[main], own_names if number == main else ())

    @property
    def entity_count(self) -> int:
        return int(self._entities.sum())

    @property
    def fact_count(self) -> int:
        return len(self._ontology.facts)

    def unnamed_entities(self) -> list[str]:
        """The IRIs that have facts of their own, but neither a name nor a readable ending."""
        described = self.facts.mask(self.facts.subjects, self._instances)
        return list(self.facts.iris(np.flatnonzero(self._entities & self._unnamed & described).tolist()))

    def _objects(self, relation: int) -> Ids:
        return self.facts.objects[self.facts.rows(relation)]

    @cached_property
    def _degrees(self) -> Ids:
        stated_types = self._ontology.memberships(inherited=False)[0]
        ends = np.concatenate([self.facts.subjects, self.facts.objects, stated_types])
        return np.bincount(ends, minlength=len(self.facts.terms))

    @cached_property
    def _entities(self) -> Mask:
        """The canonical IRIs that are things."""
        marked = self._degrees > 0
        marked[self.facts.iri_count :] = False
        marked[self.facts.pairs(*v.INDIRECT_LABELS, *v.INDIRECT_ALIASES)[1]] = False
        return marked

    def _incidence(self, with_object: Mask | slice) -> csr_array:
        """From terms to their ports. Only the chosen facts give their object a port."""
        facts, outgoing = self.facts, 2 * self._relations.searchsorted(self.facts.predicates).astype(np.int32)
        first_class = 2 * len(self._relations)
        class_ports = first_class + self._classes.searchsorted(self._types).astype(np.int32)
        return links(
            np.concatenate([facts.subjects, facts.objects[with_object], self._instances]),
            np.concatenate([outgoing, outgoing[with_object] + 1, class_ports]),
            (len(facts.terms), first_class + len(self._classes)),
        )

    @cached_property
    def _ports(self) -> csr_array:
        return self._incidence(slice(None))

    def _overlap(self) -> csr_array:
        facts = self.facts
        joins = facts.objects < facts.resource_count
        for relation, profile in self._profiles.items():
            if profile.datatypes:
                rows = facts.rows(relation)
                joins[rows] |= self._values.is_text(facts.objects[rows], profile.kind)
        joining = self._incidence(joins).astype(np.int64)
        widths = np.diff(joining.indptr)
        if widths.max(initial=0) > MAX_PORTS:
            raise InputError(
                f"{facts.terms[widths.argmax()].value[:200]} has {widths.max():,} different relations and classes, and "
                f"the limit is {MAX_PORTS:,}. Turn a table that wide into one with a row for each cell"
            )
        overlap = joining.T @ joining
        if overlap.shape[0]:
            sizes = np.bincount(self._ports.indices, minlength=overlap.shape[0])
            overlap = overlap + diags_array(sizes - overlap.diagonal(), dtype=np.int64)
        overlap = csr_array(overlap)
        overlap.sort_indices()
        return overlap

    @cached_property
    def _standard_names(self) -> list[Stated]:
        return standard_names(self.facts)

    @cached_property
    def _labelled(self) -> Mask:
        count = self.facts.resource_count
        return self.facts.mask(*(s.things[s.literals >= count] for s in self._standard_names if s.source == "label"))

    @cached_property
    def _iri_endings(self) -> dict[int, IriName]:
        """How the entities without a label read."""
        facts = self.facts
        references = facts.mask([r for r in self._profiles if _REFERENCE.search(self._words[r].label)])[
            facts.predicates
        ]
        in_other_facts = facts.mask(facts.subjects, facts.objects[~references], self._instances)
        numbers = np.flatnonzero(self._entities & ~self._labelled)
        endings = {
            number: entity_name(iri) if used else IriName(iri, False, False)
            for number, iri, used in zip(
                numbers.tolist(), facts.iris(numbers.tolist()), in_other_facts[numbers].tolist(), strict=True
            )
        }
        counts = Counter(ending.text for ending in endings.values())
        for number, ending in endings.items():
            if counts[ending.text] > MAX_IRI_NAMESAKES:
                endings[number] = IriName(facts.terms[number].value, False, False)
        return endings

    @cached_property
    def _name_properties(self) -> NameProperties:
        facts = self.facts
        instances, types = self._ontology.memberships(inherited=False)
        untyped = np.flatnonzero(facts.mask(facts.subjects) & ~facts.mask(instances))
        groups = links(
            np.concatenate([instances, untyped]),
            np.concatenate([self._classes.searchsorted(types), np.full(len(untyped), len(self._classes))]),
            (len(facts.terms), len(self._classes) + 1),
        )
        words = {
            relation: (self._words[relation].label, self._words[relation].context)
            for relation, profile in self._profiles.items()
            if profile.kind == "text" and relation not in self._label_properties | self._alias_properties
        }
        labels = [self._words[number].label for number in self._classes.tolist()] + [""]
        readable = facts.mask([number for number, ending in self._iri_endings.items() if ending.readable])
        return find_name_properties(facts, self._values, words, groups, labels, self._labelled, readable)

    @cached_property
    def _names(self) -> dict[int, list[Name]]:
        facts, found = self.facts, self._name_properties
        stated = [
            *self._standard_names,
            *(
                self._stated(choice.predicates[0], choice.things)
                for choice in found.choices
                if len(choice.predicates) == 1
            ),
            *(Stated("alias", facts.subjects[rows], facts.objects[rows]) for rows in map(facts.rows, found.aliases)),
        ]
        names = ranked_names(facts, stated, self._language)
        for choice in found.choices:
            if len(choice.predicates) == 2:
                for thing, name in self._full_names(choice):
                    own = names.setdefault(thing, [])
                    own.append(name)
                    own.sort(key=lambda name: (name.source == "alias", language_rank(name.language, self._language)))
        return names

    def _stated(self, predicate: int, things: Ids) -> Stated:
        rows = self.facts.rows(predicate)
        keep = np.isin(self.facts.subjects[rows], things)
        return Stated("property", self.facts.subjects[rows][keep], self.facts.objects[rows][keep])

    def _full_names(self, choice: Choice) -> Iterator[tuple[int, Name]]:
        parts = [ranked_names(self.facts, [self._stated(p, choice.things)], self._language) for p in choice.predicates]
        for thing in choice.things.tolist():
            if best := [part[thing][0] for part in parts if thing in part]:
                yield thing, best[0]._replace(text=" ".join(name.text for name in best))

    @cached_property
    def _iri_names(self) -> dict[int, IriName]:
        """The entities that are shown by their IRI's ending, for want of anything better."""
        names, shown = self._names, {}
        for number in np.flatnonzero(self._entities).tolist():
            own = names.get(number)
            if not own or own[0].source == "alias":
                ending = self._iri_endings.get(number) or entity_name(self.facts.terms[number].value)
                if not own or ending.readable:
                    shown[number] = ending
        return shown

    @cached_property
    def _unnamed(self) -> Mask:
        marked = self.facts.mask([number for number, ending in self._iri_names.items() if not ending.readable])
        marked[: self.facts.resource_count] |= ~self._entities[: self.facts.resource_count]
        return marked

    def _text_values(self) -> Ids:
        facts = self.facts
        found: list[Ids] = [np.empty(0, np.int32)]
        for relation, profile in self._profiles.items():
            if profile.datatypes:
                rows = facts.rows(relation)
                objects = facts.objects[rows]
                if relation in self._label_properties | self._alias_properties:
                    # A blank node cannot be linked, so a question reaches it through its label.
                    blank = facts.subjects[rows] >= facts.iri_count
                    objects = objects[blank & (facts.terms[relation].value != v.LITERAL_FORM)]
                found.append(self._values.mentionable(objects, profile.kind, self._words[relation].label.lower()))
        return np.unique(np.concatenate(found))

    def _describe_relations(self, overlap: csr_array) -> Iterator[Relation]:
        facts, relations, ontology = self.facts, self._relations, self._ontology
        sizes = overlap.diagonal()
        unnamed = np.bincount(self._ports[self._unnamed.nonzero()[0]].indices, minlength=len(sizes)) / sizes
        below = ontology.implied_hops[2 * relations][:, 2 * relations].T.tocsr().sorted_indices()
        opposite = ontology.implied_hops[2 * relations][:, 2 * relations + 1].T.tocsr().sorted_indices()
        naming: dict[int, Literal["label", "name"]] = {
            predicate: "name" for choice in self._name_properties.choices for predicate in choice.predicates
        }
        naming.update(dict.fromkeys(self._label_properties, "label"))
        for index, number in enumerate(relations.tolist()):
            words, profile = self._words[number], self._profiles[number]
            yield Relation(
                iri=facts.terms[number].value,
                label=words.label,
                aliases=words.aliases,
                comment=words.comment,
                context=words.context,
                domain=self._classes_at(overlap, 2 * index, sizes),
                range=self._classes_at(overlap, 2 * index + 1, sizes),
                kind=profile.kind,
                datatypes=profile.datatypes,
                naming=naming.get(number),
                triples=len(self._objects(number)),
                unnamed_objects=float(unnamed[2 * index + 1]),
                unnamed_subjects=float(unnamed[2 * index]),
                subproperties=facts.iris(n for n in relations[row_of(below, index)].tolist() if n != number),
                inverses=facts.iris(relations[row_of(opposite, index)].tolist()),
                bounds=profile.bounds,
                years=profile.years,
            )

    def _classes_at(self, overlap: csr_array, port: int, sizes: Ids) -> tuple[str, ...]:
        """The classes that meet a port, commonest first and then narrowest first."""
        span, first_class = slice(*overlap.indptr[port : port + 2]), 2 * len(self._relations)
        is_class = overlap.indices[span] >= first_class
        ports, counts = overlap.indices[span][is_class], overlap.data[span][is_class]
        best = ports[np.lexsort((sizes[ports], -counts))[:MAX_DOMAIN_CLASSES]]
        return self.facts.iris(self._classes[best - first_class].tolist())

    def _describe_classes(self, overlap: csr_array) -> Iterator[Class]:
        classes, sizes = self._classes, overlap.diagonal()[2 * len(self._relations) :]
        below = self._ontology.superclasses[classes][:, classes].T.tocsr().sorted_indices()
        for index, number in enumerate(classes.tolist()):
            words = self._words[number]
            subclasses = self.facts.iris(n for n in classes[row_of(below, index)].tolist() if n != number)
            iri = self.facts.terms[number].value
            yield Class(iri, words.label, words.aliases, words.comment, int(sizes[index]), subclasses)
