"""Leaving predicates, classes and named graphs out of a graph before it is stored."""

import difflib
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from pyoxigraph import BlankNode, Literal, NamedNode, Quad, RdfFormat, Triple, parse, serialize

from kbqa.errors import InputError
from kbqa.graph.vocabulary import LABEL, OWL, RDF, RDFS, TYPE

_NARROWER = {NamedNode(RDFS + "subClassOf"), NamedNode(RDFS + "subPropertyOf")}
_EQUAL = {NamedNode(OWL + name) for name in ("equivalentClass", "equivalentProperty", "inverseOf")}
_SAME_AS = NamedNode(OWL + "sameAs")
# A node that points at a hidden term through one of these is an instance of it, or restates a fact about it.
_MEMBERSHIP = {
    TYPE,
    *(NamedNode(RDF + name) for name in ("subject", "predicate", "object", "reifies")),
    *(NamedNode(OWL + name) for name in ("annotatedSource", "annotatedProperty", "annotatedTarget")),
}

Scan = Callable[[], Iterable[Quad]]


def name_key(name: str) -> str:
    """What `Born country`, `born_country` and `bornCountry` have in common."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def match_exclusions(entries: Collection[str], candidates: Mapping[str, Iterable[str]]) -> set[str]:
    """The IRIs that `entries` name by IRI, local name or label. `candidates` maps IRIs to their labels.

    An entry that names nothing is an error, since a typo would leave the data exposed.
    """
    named: dict[str, set[str]] = defaultdict(set)
    for iri, labels in candidates.items():
        local = unquote(re.split(r"[/#:]", iri.rstrip("/#"))[-1])
        for name in (local, *labels):
            named[name_key(name)].add(iri)
    matched: set[str] = set()
    for entry in entries:
        iri = entry.strip().removeprefix("<").removesuffix(">")
        found = {iri} if iri in candidates else named.get(name_key(entry))
        if not found:
            close = difflib.get_close_matches(name_key(re.split(r"[/#:]", iri)[-1]), named, n=3)
            hint = f"; did you mean {' or '.join(min(named[key]) for key in close)}?" if close else ""
            raise InputError(f"cannot exclude {entry!r}: no predicate, class or named graph has that name{hint}")
        matched |= found
    return matched


def without_excluded(quads: Iterable[Quad], exclude: Collection[str]) -> Iterator[Quad]:
    """Drop the facts of the predicates, classes and named graphs in `exclude`.

    That takes in narrower, equivalent and inverse terms, every fact about or pointing at an instance, and blank nodes
    that only dropped facts lead to, such as the amount and currency of a salary.
    """
    # The last quad can hide the first, so this takes several passes; a spool keeps blank nodes the same in each.
    with tempfile.TemporaryFile() as spool:
        serialize(quads, spool, RdfFormat.N_QUADS)

        def scan() -> Iterable[Quad]:
            spool.seek(0)
            return parse(spool, RdfFormat.N_QUADS, lenient=True)

        hidden = _hidden_terms(scan, exclude)
        hidden |= _orphans(scan, hidden)
        yield from (quad for quad in scan() if not _mentions(quad, hidden))


def _mentions(statement: Quad | Triple, hidden: set[Any]) -> bool:
    value = statement.object
    return not hidden.isdisjoint(statement) or (isinstance(value, Triple) and _mentions(value, hidden))


def _reachable(start: Iterable[Any], edges: Mapping[Any, list[Any]]) -> set[Any]:
    found = set(start)
    pending = list(found)
    while pending:
        fresh = set(edges.get(pending.pop(), ())) - found
        found |= fresh
        pending += fresh
    return found


def _hidden_terms(scan: Scan, exclude: Collection[str]) -> set[Any]:
    vocabulary: set[Any] = set()
    hides: dict[Any, list[Any]] = defaultdict(list)
    for subject, predicate, value, graph in scan():
        vocabulary.update((predicate, graph))
        if predicate in _MEMBERSHIP:
            for term in value if isinstance(value, Triple) else [value]:
                hides[term].append(subject)
            if predicate == TYPE:
                vocabulary.add(value)
        elif predicate in _NARROWER or predicate in _EQUAL or predicate == _SAME_AS:
            hides[value].append(subject)
            if predicate not in _NARROWER:
                hides[subject].append(value)
            if predicate != _SAME_AS:
                vocabulary.update((subject, value))
    labels: dict[str, list[str]] = {term.value: [] for term in vocabulary if isinstance(term, NamedNode)}
    for subject, predicate, value, _ in scan():
        if predicate == LABEL and isinstance(value, Literal) and subject.value in labels:
            labels[subject.value].append(value.value)
    return _reachable(map(NamedNode, match_exclusions(exclude, labels)), hides)


def _orphans(scan: Scan, hidden: set[Any]) -> set[Any]:
    children: dict[Any, list[Any]] = defaultdict(list)
    cut_off, kept = set(), []
    for quad in scan():
        if isinstance(value := quad.object, BlankNode):
            if _mentions(quad, hidden):
                cut_off.add(value)
            else:
                children[quad.subject].append(value)
                kept.append((quad.subject, value))
    doubtful = _reachable(cut_off, children)
    return doubtful - _reachable((value for subject, value in kept if subject not in doubtful), children)
