"""What a graph says about its own vocabulary, and the facts that follow from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from kbqa.graph.vocabulary import RDF
from kbqa.indexing import vocabulary as v
from kbqa.indexing.facts import Facts, Ids, Mask, links

MAX_PLACES = 99  # of a container, rdf:_1 to rdf:_99, that are relations


@dataclass(frozen=True, eq=False)
class Ontology:
    facts: Facts

    @cached_property
    def superclasses(self) -> csr_array:
        """From each class to all those that include it."""
        lower, upper = self._hierarchy(v.SUBCLASS, v.EQUIVALENT_CLASS)
        return _transitive(lower, upper, len(self.facts.terms))

    @cached_property
    def inverse_pairs(self) -> tuple[Ids, Ids]:
        """Declared inverses, both ways round."""
        left, right = self.facts.pairs(v.INVERSE)
        symmetric = self.typed(self.with_subclasses(self.facts.ids([v.SYMMETRIC])))
        return np.concatenate([left, right, symmetric]), np.concatenate([right, left, symmetric])

    @cached_property
    def implied_hops(self) -> csr_array:
        """From each hop to all those that it implies. Predicate `p` owns the hops `2p` and, backwards, `2p + 1`."""
        lower, upper = self._hierarchy(v.SUBPROPERTY, v.EQUIVALENT_PROPERTY)
        left, right = self.inverse_pairs
        sources = np.concatenate([2 * lower, 2 * lower + 1, 2 * left, 2 * left + 1])
        targets = np.concatenate([2 * upper, 2 * upper + 1, 2 * right + 1, 2 * right])
        return _transitive(sources, targets, 2 * len(self.facts.terms))

    def _hierarchy(self, below: str, equivalent: str) -> tuple[Ids, Ids]:
        lower, upper = self.facts.pairs(below, equivalent)
        left, right = self.facts.pairs(equivalent)
        return np.concatenate([lower, right]), np.concatenate([upper, left])

    def with_subclasses(self, classes: list[int]) -> Mask:
        marked = self.facts.mask(classes)
        return marked | (self.superclasses @ marked)

    def typed(self, classes: Mask) -> Ids:
        instances, types = self.facts.pairs(v.TYPE)
        return instances[classes[types]]

    @cached_property
    def meta_classes(self) -> Mask:
        return self.with_subclasses(self.facts.ids(v.META_CLASSES))

    @cached_property
    def structural(self) -> Mask:
        """Predicates that are never relations."""
        facts = self.facts
        # Each place in a long rdf:Seq is a predicate of its own.
        far = [n for n in facts.ids_under(RDF + "_") if len(facts.terms[n].value) > len(f"{RDF}_{MAX_PLACES}")]
        return facts.mask(facts.ids([v.TYPE, *v.AXIOMS, *v.UNIVERSAL]), facts.ids_under(v.OWL, v.SHACL), far)

    @cached_property
    def vocabulary(self) -> Mask:
        """Classes, properties, ontologies and shapes, except those that the data also treats as things."""
        facts = self.facts
        instances, types = facts.pairs(v.TYPE)
        declared = facts.mask(self.typed(self.meta_classes))
        marked = facts.mask(facts.predicates, types, facts.pairs(*v.AXIOMS)[0])
        marked[facts.pairs(v.SUBCLASS, v.SUBPROPERTY, v.EQUIVALENT_CLASS, v.EQUIVALENT_PROPERTY, v.INVERSE)[1]] = True
        # An undeclared class with a type of its own is a thing too: a species, a product model.
        marked[instances[~facts.mask(facts.ids(v.UNIVERSAL))[types]]] = False
        marked = self._with_blank_parts(marked | declared)
        ordinary = ~marked[facts.subjects] & ~self.structural[facts.predicates]
        marked[facts.objects[ordinary]] = False
        return marked

    def _with_blank_parts(self, marked: Mask) -> Mask:
        """Add the restrictions, lists and property shapes that hang from the marked terms."""
        facts = self.facts
        blank = (facts.objects >= facts.iri_count) & (facts.objects < facts.resource_count)
        owners, parts = facts.subjects[blank], facts.objects[blank]
        while (reached := marked[owners] & ~marked[parts]).any():
            marked[parts[reached]] = True
        return marked

    @cached_property
    def canonical(self) -> Ids:
        """For each term, the one that stands for all that are the same as it: the IRI with the most facts."""
        facts, size = self.facts, len(self.facts.terms)
        left, right = facts.pairs(v.SAME_AS)
        keep = (right < facts.resource_count) & ~self.vocabulary[left] & ~self.vocabulary[right]
        if not keep.any():
            return np.arange(size, dtype=np.int32)
        _, component = connected_components(links(left[keep], right[keep], (size, size)), directed=False)
        order = np.lexsort((-self._own_degree, np.arange(size) >= facts.iri_count))
        _, first = np.unique(component[order], return_index=True)
        return order[first][component].astype(np.int32)

    @cached_property
    def _own_degree(self) -> Ids:
        facts = self.facts
        counted = ~facts.mask(facts.ids([v.SAME_AS]))[facts.predicates]
        return np.bincount(
            np.concatenate([facts.subjects[counted], facts.objects[counted]]), minlength=len(facts.terms)
        )

    @property
    def has_same_as(self) -> bool:
        """Whether owl:sameAs brings any facts together. A bare link to another dataset does not."""
        return bool(self._own_degree[self.canonical != np.arange(len(self.canonical))].any())

    def entailed_facts(self) -> Facts:
        """The relations' facts, with those that subproperties and inverses imply, between canonical terms."""
        facts = self.facts
        stated = facts.where(~self.vocabulary[facts.subjects] & ~self.structural[facts.predicates])
        subjects, objects = self.canonical[stated.subjects], self.canonical[stated.objects]
        rows, hops = self.implied_hops[2 * stated.predicates].nonzero()
        predicates, backwards = hops // 2, hops % 2 == 1
        starts = np.where(backwards, objects[rows], subjects[rows])
        ends = np.where(backwards, subjects[rows], objects[rows])
        keep = (starts < facts.resource_count) & (predicates < facts.iri_count) & ~self.structural[predicates]
        return facts.with_triples(
            np.concatenate([subjects, starts[keep]]),
            np.concatenate([stated.predicates, predicates[keep]]),
            np.concatenate([objects, ends[keep]]),
        )

    def memberships(self, inherited: bool) -> tuple[Ids, Ids]:
        """Canonical things and their classes: the stated ones, and if `inherited` their superclasses too."""
        facts = self.facts
        instances, types = facts.pairs(v.TYPE)
        keep = ~self.vocabulary[instances] & ~self.meta_classes[types]
        instances, types = self.canonical[instances[keep]], types[keep]
        if inherited:
            rows, above = self.superclasses[types].nonzero()
            instances, types = np.concatenate([instances, instances[rows]]), np.concatenate([types, above])
        keep = (types < facts.iri_count) & ~facts.mask(facts.ids(v.UNIVERSAL))[types]
        return instances[keep], types[keep]


def _transitive(sources: Ids, targets: Ids, size: int) -> csr_array:
    reach = links(sources, targets, (size, size))
    while reach.nnz and (wider := reach + reach @ reach).nnz > reach.nnz:
        reach = wider
    return reach
