"""The only way that text reaches a query."""

import re
from functools import lru_cache

import pyoxigraph

from kbqa.errors import InputError
from kbqa.graph.terms import Term

_LANGUAGE = re.compile(r"[a-zA-Z]+(-[a-zA-Z0-9]+)*")
# SPARQL expands \u escapes before it parses, even after an escaped backslash, so that `u` must be escaped itself.
# Code points take the long form because rdflib reads eight digits after \u where it can.
_SPECIAL = re.compile(r'["\\\x00-\x1f\ud800-\udfff]|(?<=\\)[uU]')
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def _escape(match: re.Match[str]) -> str:
    character = match.group()
    if "\ud800" <= character <= "\udfff":
        raise InputError(f"{match.string!a} is not valid Unicode text")
    return _ESCAPES.get(character) or f"\\U{ord(character):08X}"


def write_string(text: str) -> str:
    """A quoted string that every store reads back as `text`."""
    return f'"{_SPECIAL.sub(_escape, text)}"'


@lru_cache(maxsize=1 << 16)
def write_iri(iri: str) -> str:
    """An absolute IRI in angle brackets. Any other text is refused: SPARQL has no escape for it."""
    try:
        return str(pyoxigraph.NamedNode(iri))
    except ValueError as error:
        raise InputError(f"{iri!r} cannot be used as an IRI: {error}") from None


def write_term(term: Term) -> str:
    if term.type == "uri":
        return write_iri(term.value)
    if term.type == "bnode":
        raise InputError("a blank node cannot be named in a query, where it would match everything")
    text = write_string(term.value)
    if term.language:
        if not _LANGUAGE.fullmatch(term.language):
            raise InputError(f"{term.language!r} is not a language tag")
        return f"{text}@{term.language}"
    return f"{text}^^{write_iri(term.datatype)}" if term.datatype else text
