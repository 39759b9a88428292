"""Recognising Virtuoso, and getting back the digits that its replies drop."""

import re
from collections.abc import Callable

from kbqa.graph.protocol import Result
from kbqa.graph.remote.transport import QueryRefusedError
from kbqa.graph.terms import Term
from kbqa.graph.vocabulary import XSD

_FLOAT, _DOUBLE = XSD + "float", XSD + "double"
_OWN_FUNCTION = 'ASK { FILTER(<bif:length>("a") = 1) }'
_PROLOGUE = re.compile(r"(?:\s*(?:PREFIX\s+[^\s:]*:|BASE)\s*<[^>]*>|\s*#[^\n]*)*", re.IGNORECASE)
_PLAIN_PROJECTION = re.compile(r"\s*SELECT(?:\s+DISTINCT|\s+REDUCED)?(?:\s+\?\w+)+(?=\s*(?:WHERE|\{))", re.IGNORECASE)


def is_virtuoso(server: str, query: Callable[[str], Result]) -> bool:
    """A proxy may replace the Server header, so an unknown server is asked for a function that only Virtuoso has."""
    if known := re.search("virtuoso|oxigraph|fuseki", server.lower()):
        return known[0] == "virtuoso"
    try:
        return query(_OWN_FUNCTION).rows == [(Term("true", "literal", XSD + "boolean"),)]
    except QueryRefusedError:
        return False


def has_floating_point(result: Result) -> bool:
    return any(term and term.datatype in (_FLOAT, _DOUBLE) for row in result.rows for term in row)


def with_all_digits(sparql: str, columns: tuple[str, ...], query: Callable[[str], Result]) -> Result:
    """Virtuoso writes six digits of a floating-point number, but all of them in its STR."""
    prologue = _PROLOGUE.match(sparql)
    start = prologue.end() if prologue else 0
    texts = "".join(f" (STR(?{name}) AS ?kbqa_text_{name})" for name in columns)
    if head := _PLAIN_PROJECTION.match(sparql, start):  # a subquery could lose the order of its rows
        result = query(sparql[: head.end()] + texts + sparql[head.end() :])
    else:
        variables = " ".join(f"?{name}" for name in columns)
        result = query(f"{sparql[:start]} SELECT {variables}{texts} WHERE {{ {{ {sparql[start:]}\n}} }}")
    width = len(columns)
    return Result(columns, [tuple(map(_in_full, row[:width], row[width:])) for row in result.rows], result.complete)


def _in_full(term: Term | None, text: Term | None) -> Term | None:
    if term is None or text is None or term.datatype not in (_FLOAT, _DOUBLE) or not text.value[-1:].isdigit():
        return term
    # Past these digits, the text shows only how the number is stored.
    return term._replace(value=f"{float(text.value):.{7 if term.datatype == _FLOAT else 15}g}")
