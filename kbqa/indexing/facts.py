"""A graph's triples as arrays of term numbers, the same whichever store they came from."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from itertools import chain, compress, count
from operator import ne
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from kbqa.graph.terms import Term

Ids = NDArray[np.integer]
Mask = NDArray[np.bool_]


class Numbering:
    """Numbers the terms of triples as they come, whatever their Python type."""

    def __init__(self) -> None:
        self._numbers: dict[Any, int] = defaultdict(count().__next__)
        self._runs = [np.empty(0, np.int32)]

    def add(self, triples: Iterable[Iterable[Hashable]]) -> None:
        self._runs.append(np.fromiter(map(self._numbers.__getitem__, chain.from_iterable(triples)), np.int32))

    def finish(self) -> tuple[list[Any], Ids]:
        terms = list(self._numbers)
        self._numbers.clear()
        return terms, np.concatenate(self._runs)


@dataclass(frozen=True, eq=False)
class Facts:
    """Distinct triples, sorted by predicate, subject and object.

    Terms are numbered in sorted order: IRIs, then blank nodes, then literals.
    """

    terms: list[Term]
    iri_count: int
    resource_count: int
    subjects: Ids
    predicates: Ids
    objects: Ids

    @classmethod
    def of(cls, triples: Iterable[Iterable[Term]]) -> Facts:
        numbering = Numbering()
        numbering.add(triples)
        return cls.numbered(*numbering.finish())

    @classmethod
    def numbered(cls, terms: list[Term], flat: Ids) -> Facts:
        """From triples given as runs of three places in `terms`, where a literal may stand more than once."""
        iris, blanks, literals = (
            [number for number, term in enumerate(terms) if term.type == kind] for kind in ("uri", "bnode", "literal")
        )
        iris.sort(key=lambda number: terms[number].value)
        literals.sort(key=lambda number: (terms[number].datatype or "", terms[number].language or ""))
        literals.sort(key=lambda number: terms[number].value)
        order = iris + blanks + literals
        ordered = [terms[number] for number in order]
        is_new = list(map(ne, ordered, chain([None], ordered)))
        rank = np.empty(len(order), np.int32)
        rank[order] = np.cumsum(is_new) - 1
        flat = rank[flat]
        predicates, subjects, objects = distinct_triples(flat[1::3], flat[0::3], flat[2::3])
        return cls(list(compress(ordered, is_new)), len(iris), len(iris) + len(blanks), subjects, predicates, objects)

    def __len__(self) -> int:
        return len(self.subjects)

    def ids(self, iris: Iterable[str]) -> list[int]:
        """The numbers of those IRIs that occur."""
        places = ((self._place(iri), iri) for iri in iris)
        return [place for place, iri in places if place < self.iri_count and self.terms[place].value == iri]

    def ids_under(self, *namespaces: str) -> list[int]:
        return [n for prefix in namespaces for n in range(self._place(prefix), self._place(prefix + "\U0010ffff"))]

    def _place(self, iri: str) -> int:
        return bisect_left(self.terms, iri, hi=self.iri_count, key=lambda term: term.value)

    def iris(self, ids: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.terms[number].value for number in ids)

    def mask(self, *groups: Ids | list[int]) -> Mask:
        """For each term, whether it is in one of the groups."""
        marked = np.zeros(len(self.terms), bool)
        for group in groups:
            marked[group] = True
        return marked

    def rows(self, predicate: int) -> slice:
        return slice(*self.predicates.searchsorted(np.array([predicate, predicate + 1], self.predicates.dtype)))

    def pairs(self, *predicates: str) -> tuple[Ids, Ids]:
        """The subjects and objects of these predicates."""
        spans = [slice(0), *map(self.rows, self.ids(predicates))]
        return np.concatenate([self.subjects[s] for s in spans]), np.concatenate([self.objects[s] for s in spans])

    def where(self, keep: Mask) -> Facts:
        return replace(self, subjects=self.subjects[keep], predicates=self.predicates[keep], objects=self.objects[keep])

    def with_triples(self, subjects: Ids, predicates: Ids, objects: Ids) -> Facts:
        """Other triples over the same terms."""
        predicates, subjects, objects = distinct_triples(predicates, subjects, objects)
        return replace(self, subjects=subjects, predicates=predicates, objects=objects)


def distinct_triples(first: Ids, second: Ids, third: Ids) -> tuple[Ids, Ids, Ids]:
    leading = first.astype(np.int64) << 32 | second
    order = np.lexsort((third, leading))
    leading, last = leading[order], third[order]
    new = np.ones(len(order), bool)
    new[1:] = (leading[1:] != leading[:-1]) | (last[1:] != last[:-1])
    order = order[new]
    return first[order].astype(np.int32), second[order].astype(np.int32), third[order].astype(np.int32)


def links(rows: Ids, columns: Ids, shape: tuple[int, int]) -> csr_array:
    """A boolean matrix that is true at the given places, each row's columns sorted."""
    return csr_array((np.ones(len(rows), bool), (rows, columns)), shape=shape)


def row_of(matrix: csr_array, row: int) -> Ids:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]
