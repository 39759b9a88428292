"""pyoxigraph's terms as ours."""

from typing import Any

from pyoxigraph import BlankNode, Literal, NamedNode

from kbqa.graph.protocol import Result
from kbqa.graph.terms import Term
from kbqa.graph.vocabulary import XSD

XSD_STRING = XSD + "string"

_new = tuple.__new__  # skips the Python-level constructor of a NamedTuple, which would double the cost of a cell


def to_term(node: Any) -> Term | None:
    """Convert a pyoxigraph term, or None for an unbound variable. A triple term becomes its text."""
    kind = type(node)
    if kind is NamedNode:
        return _new(Term, (node.value, "uri", None, None))
    if kind is Literal:
        if language := node.language:
            return _new(Term, (node.value, "literal", None, language))
        datatype = node.datatype.value
        return _new(Term, (node.value, "literal", None if datatype == XSD_STRING else datatype, None))
    if kind is BlankNode:
        return _new(Term, (node.value, "bnode", None, None))
    return None if node is None else Term(f"<<( {node} )>>", "literal")


def boolean_result(answer: bool, complete: bool | None = True) -> Result:
    return Result(("boolean",), [(Term("true" if answer else "false", "literal", XSD + "boolean"),)], complete)
