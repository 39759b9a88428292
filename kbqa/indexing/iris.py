"""Read words out of IRIs."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from kbqa.words import identifier_words

_SEGMENT = re.compile(r"[/#]")
_CAMEL_JOINT = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_WORD = re.compile(r"(?<![^\W_])[^\W\d_]{2,}(?![^\W_])|[^\W\d_]{4,}|[^\x00-\x7f]")
_MACHINE_MADE = re.compile(r"[=?&]|^[mg]\.\w*\d|(?=[a-f]*\d)[0-9a-f]{12}|\.(?:html?|php|jpe?g|png|svg|pdf|xml)$", re.I)
_CODE = re.compile(r"[^\W\d_]+[-_]?\d[\w-]{0,12}|\d+[^\W\d_]{1,3}")
_KEY_COLUMN = re.compile(r"\w+=([^;&=]{1,40}?)(?:\.0)?")


class IriName(NamedTuple):
    text: str
    readable: bool  # it is words
    typable: bool  # someone might write it in a question: words, a code such as "A320", or "order 1042"


def _last_segments(iri: str) -> tuple[str, str]:
    segments = _SEGMENT.split(iri.rstrip("/#")) if "/" in iri or "#" in iri else iri.split(":")
    # The host is no part of a name.
    parent = segments[-2] if len(segments) > (4 if "://" in iri else 1) else ""
    return unquote(parent), unquote(segments[-1])


def entity_name(iri: str) -> IriName:
    parent, tail = _last_segments(iri)
    if tail.isdigit():
        return IriName(f"{identifier_words(parent)} {tail}".strip(), False, parent.isalpha())
    if key := _KEY_COLUMN.fullmatch(tail):  # the column's own value is what questions mention
        return IriName(f"{identifier_words(parent)} {key[1]}".strip(), False, False)
    if _MACHINE_MADE.search(tail):
        return IriName(tail, False, False)
    text = " ".join(tail.split("_") if "_" in tail else _CAMEL_JOINT.split(tail)).strip() or iri
    readable = bool(_WORD.search(tail))
    return IriName(text, readable, readable or bool(_CODE.fullmatch(tail)))


def term_words(iri: str) -> tuple[str, str]:
    """A relation's or class's label, and the words that its IRI puts before it."""
    parent, tail = _last_segments(iri)
    *path, last = [part for part in re.split(r"__+|/|(?<=\w\w)\.(?=[^\W\d])|(?<=^\w)\.(?=\w\w)", tail) if part] or [iri]
    # Mappings from SQL name a column `table#column`, and a foreign key `table#ref-column`.
    if not path and "#" in iri and not _is_namespace(parent):
        path = [parent]
    label = identifier_words(last.removeprefix("ref-")) or last
    return label, identifier_words(" ".join(path))


def _is_namespace(segment: str) -> bool:
    words = identifier_words(segment).split()
    generic = {"ns", "core", "ontology", "onto", "schema", "vocab", "vocabulary", "terms", "def", "owl", "rdf", "ttl"}
    return not words or words[-1] in generic or words[-1][-1].isdigit()
