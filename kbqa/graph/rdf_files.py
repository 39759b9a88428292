"""RDF files, read with no access to the network or to other files."""

import codecs
import logging
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, Triple, parse

from kbqa.errors import InputError
from kbqa.graph.guards import check_json_ld, check_triple_terms, check_xml
from kbqa.textfiles import file_suffix, open_bytes

FORMATS = {
    ".ttl": RdfFormat.TURTLE,
    ".turtle": RdfFormat.TURTLE,
    ".n3": RdfFormat.TURTLE,  # N3 beyond Turtle holds rules and quoted formulas, which are not facts
    ".nt": RdfFormat.N_TRIPLES,
    ".ntriples": RdfFormat.N_TRIPLES,
    ".nq": RdfFormat.N_QUADS,
    ".nquads": RdfFormat.N_QUADS,
    ".trig": RdfFormat.TRIG,
    ".rdf": RdfFormat.RDF_XML,
    ".rdfs": RdfFormat.RDF_XML,
    ".owl": RdfFormat.RDF_XML,
    ".xml": RdfFormat.RDF_XML,
    ".jsonld": RdfFormat.JSON_LD,
    ".json": RdfFormat.JSON_LD,
}

_IRI_FAULT = re.compile(r"Invalid IRI (code point|percent encoding)")
_NOT_IN_IRI = re.compile(r"[^\w\-.~:/?#@!$&'()*+,;=%]|%(?![0-9a-fA-F]{2})")
_WEB_PAGE = re.compile(rb"\s*<(!doctype\s+)?html[\s>]", re.IGNORECASE)
_ADVICE = {
    "UTF-8": "save the file as UTF-8, and let any XML declaration say so",
    "XML namespaces are required": "this is other XML, such as OWL/XML or records, so save it as Turtle or as CSV",
}

logger = logging.getLogger(__name__)


def read_rdf(path: Path) -> Iterator[Quad]:
    """A file's quads, with blank nodes of its own."""
    rdf_format = _checked_format(path)
    try:
        deque(_parse(path, rdf_format), maxlen=0)
    except InputError as error:
        if not _IRI_FAULT.search(error.cause):
            raise
        return _repaired(_parse(path, rdf_format, lenient=True), error)
    return _parse(path, rdf_format)


@lru_cache(maxsize=1 << 16)
def repair_iri(iri: str) -> NamedNode:
    """The IRI, with what it may not hold percent-encoded. Raises ValueError if that does not make it valid."""
    try:
        return NamedNode(iri)
    except ValueError:
        start, mark, fragment = _NOT_IN_IRI.sub(lambda match: quote(match.group()), iri.strip()).partition("#")
        return NamedNode(start + mark + fragment.replace("#", "%23"))


def _checked_format(path: Path) -> RdfFormat:
    rdf_format = FORMATS[file_suffix(path)]
    with _open(path) as stream:
        head = stream.read(4096)
    if _WEB_PAGE.match(head):
        raise InputError("is a web page, not RDF; download the raw file", path)
    if file_suffix(path) == ".owl" and not re.match(rb"\s*<(\?xml|!|[\w:]+\s)", head):
        rdf_format = RdfFormat.TURTLE  # ontology editors give every syntax this suffix
    if rdf_format == RdfFormat.RDF_XML:
        check_xml(path)
    elif rdf_format == RdfFormat.JSON_LD:
        check_json_ld(path)
    else:
        check_triple_terms(path)
    return rdf_format


@contextmanager
def _open(path: Path) -> Iterator[IO[bytes]]:
    with open_bytes(path) as stream:
        if stream.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
            stream.seek(0)
        try:
            yield stream
        except SyntaxError as error:
            cause = re.sub(r"^Parser error [^:]*: ", "", error.msg)
            advice = next((f"; {advice}" for sign, advice in _ADVICE.items() if sign in cause), "")
            raise InputError(cause + advice, path, error.lineno) from None
        except MemoryError as error:  # how the parser reports a token that never ends
            raise InputError(f"a term is too long or is never closed: {error}", path) from None


def _parse(path: Path, rdf_format: RdfFormat, lenient: bool = False) -> Iterator[Quad]:
    with _open(path) as stream:
        yield from parse(stream, rdf_format, base_iri=path.resolve().as_uri(), rename_blank_nodes=True, lenient=lenient)


def _repaired(quads: Iterator[Quad], first_fault: InputError) -> Iterator[Quad]:
    earlier = f"the file's first fault is on line {first_fault.line}: {first_fault.cause}"
    try:
        for quad in quads:
            yield Quad(*map(_repair_term, quad))
    except InputError as error:
        raise InputError(f"{error.cause} ({earlier})", error.path, error.line) from None
    except ValueError as error:
        raise InputError(f"{error} after {quad.subject} ({earlier})", first_fault.path) from None
    logger.warning("%s. Characters that an IRI cannot hold were percent-encoded throughout the file.", first_fault)


def _repair_term(term: Any) -> Any:
    if isinstance(term, NamedNode):
        # An IRI that spans lines is an unclosed bracket that has swallowed the statements after it.
        if "\n" in term.value.strip() or "<" in term.value:
            raise ValueError("an IRI lacks its closing >")
        return repair_iri(term.value)
    if isinstance(term, Literal):
        if term.language:
            return Literal(term.value, language=term.language, direction=term.direction)
        return Literal(term.value, datatype=repair_iri(term.datatype.value))
    return Triple(*map(_repair_term, term)) if isinstance(term, Triple) else term
