"""RDF terms, the same for every store."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    import rdflib.term


class Term(NamedTuple):
    """An IRI, a blank node or a literal in its lexical form. A plain string has no datatype."""

    value: str
    type: Literal["uri", "literal", "bnode"] = "uri"
    datatype: str | None = None
    language: str | None = None

    def to_rdflib(self) -> rdflib.term.Identifier:
        import rdflib

        if self.type == "literal":
            return rdflib.Literal(self.value, lang=self.language, datatype=self.datatype, normalize=False)
        return rdflib.URIRef(self.value) if self.type == "uri" else rdflib.BNode(self.value)
