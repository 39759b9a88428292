"""The words for a graph's relations and classes."""

import re
from typing import NamedTuple

import numpy as np

from kbqa.graph.schema import Name
from kbqa.indexing import vocabulary as v
from kbqa.indexing.facts import Facts, Ids
from kbqa.indexing.iris import term_words
from kbqa.indexing.labels import Stated, language_rank, ranked_names, standard_names
from kbqa.words import identifier_words

MAX_ALIASES = 16
MAX_COMMENT_CHARACTERS = 400

_IDENTIFIER = re.compile(r"\S*(?:_|[a-z][A-Z])\S*")


class Wording(NamedTuple):
    label: str
    aliases: tuple[str, ...]
    comment: str
    context: str


def wordings(facts: Facts, terms: Ids, language: str) -> dict[int, Wording]:
    # Wikibase describes a property on one IRI and uses another in its facts.
    described_by = dict(zip(*(side.tolist() for side in reversed(facts.pairs(v.DIRECT_CLAIM))), strict=True))
    wanted = facts.mask(terms, list(described_by.values()), facts.pairs(v.LITERAL_FORM)[0])
    about = facts.where(wanted[facts.subjects])
    names = ranked_names(about, standard_names(about), language)
    comments = ranked_names(about, (Stated("property", *about.pairs(iri)) for iri in v.COMMENTS), language)
    found = {}
    for term in np.unique(terms).tolist():
        twin = described_by.get(term, term)
        comment = comments.get(twin) or comments.get(term)
        text = " ".join(comment[0].text.split())[:MAX_COMMENT_CHARACTERS] if comment else ""
        found[term] = _wording(facts.terms[term].value, names.get(twin) or names.get(term, []), text, language)
    return found


def _wording(iri: str, names: list[Name], comment: str, language: str) -> Wording:
    from_iri, context = term_words(iri)
    if not names:
        return Wording(from_iri, (), comment, context)
    best = language_rank(names[0].language, language)
    foreign = best == language_rank("und", language)
    texts = [_in_words(name.text) for name in names if language_rank(name.language, language) <= best]
    if names[0].source == "alias" or (foreign and from_iri.replace(" ", "").isalpha()):
        texts.insert(0, from_iri)
    elif from_iri.replace(" ", "").isalpha():
        texts.append(from_iri)
    distinct: dict[str, str] = {}
    for text in texts:
        distinct.setdefault(text.lower(), text)
    label, *aliases = distinct.values()
    return Wording(label, tuple(aliases[:MAX_ALIASES]), comment, context)


def _in_words(label: str) -> str:
    return (identifier_words(label) or label) if _IDENTIFIER.fullmatch(label) else label
