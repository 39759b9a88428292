"""IRIs and labels for what a table names. The same text always gives the same IRI."""

import re
import unicodedata
from collections.abc import Collection
from urllib.parse import quote, unquote

from pyoxigraph import NamedNode

from kbqa.graph.exclusion import name_key
from kbqa.graph.rdf_files import repair_iri

ENTITY = "urn:kbqa:entity/"
RELATION = "urn:kbqa:relation/"
CLASS = "urn:kbqa:class/"

_UNSEEN = str.maketrans("\xa0\u202f", "  ", "\0\x1a\u200b\ufeff")
_UNSAFE = re.compile(r"[^\w.~-]+")
_FULL_IRI = re.compile(r"<([a-zA-Z][\w+.-]*:[^\s<>]+)>|((?:https?://|urn:)[^\s<>]+)")


def escape(text: str) -> str:
    """One segment of an IRI. Letters of every script stay readable."""
    return _UNSAFE.sub(lambda match: quote(match.group(), safe=""), text) if text.strip(".") else "%2E" * len(text)


def as_it_looks(cell: str) -> str:
    """Cells that look the same are the same, however their accents and spaces are encoded."""
    if cell.startswith('="') and cell.endswith('"') and '"' not in cell[2:-1]:  # keeps a spreadsheet off leading zeros
        cell = cell[2:-1]
    if cell.isascii() and cell.isprintable():
        return cell
    return unicodedata.normalize("NFC", cell).translate(_UNSEEN).strip()


def cell_text(iri: str) -> str:
    """The cell of a triples table that an IRI was made from. Any other IRI comes back unchanged."""
    return unquote(iri.split("/", 1)[1]) if iri.startswith((ENTITY, RELATION)) else iri


def full_iri(cell: str) -> NamedNode | None:
    """The IRI that a cell spells out, bare or in angle brackets."""
    match = _FULL_IRI.fullmatch(cell)
    try:
        return repair_iri(match[1] or match[2]) if match else None
    except ValueError:
        return None


def is_excluded(exclude: Collection[str], iri: str, *names: str) -> bool:
    """Whether a column or relation is to be left out, so that its cells must not name anything either."""
    return not {name_key(entry).strip("<>") for entry in exclude}.isdisjoint(map(name_key, (iri, *names)))
