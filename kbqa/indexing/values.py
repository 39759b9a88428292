"""What literals are when read by value, whatever datatype they were given."""

import math
import re
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from kbqa.graph.schema import ValueKind
from kbqa.graph.terms import Term
from kbqa.graph.vocabulary import XSD
from kbqa.indexing.facts import Facts, Ids, Mask
from kbqa.programs.holdings import DATE_TYPES, DECIMAL, FLOATING_TYPES, NUMBER_TYPES
from kbqa.programs.stored_values import ISO_DATE, NUMBER, read_date, read_number

MAX_VALUE_CHARACTERS = 120  # longer text is prose, which no question quotes
MAX_IDENTIFIERS = 200_000  # integer values of one relation that questions can mention

_NUMBER = re.compile(NUMBER)
_PLAIN_DATE = re.compile(ISO_DATE, re.IGNORECASE)
_TYPED_INTEGER = re.compile("[+-]?[0-9]+")
_TYPED_FRACTION = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_EARLY_DIGIT = re.compile("[^0-9]{0,16}[0-9]")
_DATE_SHAPE = re.compile(r"[\w ,./-]{0,18}\d{4} *| *\d{4}[-./].{1,36}")  # spares most text the slower reading
_YEAR = re.compile(r"(?:1\d|20|21)\d\d(?:\.0)?")
_WHOLE = re.compile(r"\d+(?:\.0)?")
_PLACEHOLDERS = frozenset(["", "-", "?", "null", "none", "nan", "n/a", "na", "unknown", "\\n"])
_IDENTIFIER_WORDS = frozenset(["id", "identifier", "code", "number", "no", "nr", "key", "zip", "postcode", "sku"])
_YEARS_SAMPLED = 200


class Kind(IntEnum):
    NODE = 0
    TEXT = 1
    NUMBER = 2
    DATE = 3
    BOOLEAN = 4
    MISSING = 5  # a placeholder such as "null", which says nothing about its relation's kind


_KINDS: tuple[ValueKind, ...] = ("node", "text", "number", "date", "boolean")


class Profile(NamedTuple):
    kind: ValueKind
    datatypes: tuple[str, ...]
    years: bool
    bounds: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class Values:
    """Arrays over all of a graph's terms."""

    facts: Facts
    kinds: Ids
    lengths: Ids
    datatypes: Ids  # places in `datatype_iris`
    datatype_iris: list[str]

    @classmethod
    def read(cls, facts: Facts) -> "Values":
        literals = facts.terms[facts.resource_count :]
        iris = sorted({term.datatype for term in literals if term.datatype} - {XSD + "string"})
        places = {iri: place for place, iri in enumerate(iris, 1)}
        columns = np.zeros((3, len(facts.terms)), np.int32)
        columns[0, facts.resource_count :] = list(map(_kind, literals))
        columns[1, facts.resource_count :] = [len(term.value) for term in literals]
        columns[2, facts.resource_count :] = [places.get(_true_datatype(term), 0) for term in literals]
        return cls(facts, columns[0], columns[1], columns[2], [XSD + "string", *iris])

    def profile(self, objects: Ids, label: str) -> Profile:
        """What a relation with these objects holds."""
        literals = objects[objects >= self.facts.resource_count]
        if not len(literals):
            return Profile("node", (), False)
        kind = int(np.bincount(self.kinds[objects], minlength=len(Kind))[: Kind.MISSING].argmax())
        if kind == Kind.NODE and len(literals) == len(objects):
            kind = Kind.TEXT
        counts = np.bincount(self.datatypes[literals])
        datatypes = tuple(self.datatype_iris[place] for place in np.argsort(-counts, kind="stable") if counts[place])
        numbers = np.unique(literals[self.kinds[literals] == kind]) if kind == Kind.NUMBER else literals[:0]
        years = datatypes[0] == XSD + "gYear" or (kind == Kind.NUMBER and self._are_years(numbers, label))
        read = (read_number(self.facts.terms[number].value) for number in numbers.tolist())
        finite = [value for number in read if number is not None and math.isfinite(value := float(number))]
        return Profile(_KINDS[kind], datatypes, years, (min(finite), max(finite)) if finite else ())

    def _are_years(self, numbers: Ids, label: str) -> bool:
        sample = [self.facts.terms[number].value for number in numbers[:: len(numbers) // _YEARS_SAMPLED + 1]]
        words = label.split()
        if not all(map(_WHOLE.fullmatch, sample)) or is_identifier(label):
            return False
        share = sum(bool(_YEAR.fullmatch(text)) for text in sample) / len(sample)
        if "year" in words or "date" in words:
            return share >= 0.5
        # Four-digit weights and prices look alike, so without the word only recent years count.
        return share == 1 and all("1700" <= text < "2100" for text in sample)

    def is_text(self, objects: Ids, kind: ValueKind) -> Mask:
        """Which of a relation's objects are text: not numbers, dates or typed truth values."""
        if kind in ("number", "date"):
            return self.kinds[objects] == Kind.TEXT
        strings = (objects >= self.facts.resource_count) & (self.datatypes[objects] == 0)
        return strings | (self.kinds[objects] == Kind.TEXT)

    def mentionable(self, objects: Ids, kind: ValueKind, label: str) -> Ids:
        """The literals among a relation's objects that a question could quote."""
        short = np.unique(objects[(self.lengths[objects] > 0) & (self.lengths[objects] <= MAX_VALUE_CHARACTERS)])
        text = self.is_text(short, kind)
        if is_identifier(label):
            text |= self.datatypes[short] == 0
        numbers = short[~text & (self.kinds[short] == Kind.NUMBER)]
        if not is_identifier(label) or len(numbers) > MAX_IDENTIFIERS:
            numbers = numbers[self.datatypes[numbers] == 0]
        digits = [number for number in numbers.tolist() if self.facts.terms[number].value.isdigit()]
        return np.concatenate([short[text], np.array(digits, np.int32)])


def is_identifier(label: str) -> bool:
    """Whether a relation's numbers tell things apart, as an order number does, rather than measure them."""
    *_, last = ["", *label.split()]
    return last in _IDENTIFIER_WORDS or (last.endswith("id") and not last.endswith(("aid", "lid", "uid", "bid", "cid")))


def _true_datatype(term: Term) -> str:
    """A number or date that its datatype does not allow counts as a string, so that queries read it as one."""
    datatype = term.datatype or ""
    if datatype in DATE_TYPES:
        return datatype if _PLAIN_DATE.match(term.value) else ""
    if datatype in NUMBER_TYPES:
        allowed = _TYPED_FRACTION if datatype in FLOATING_TYPES or datatype == DECIMAL else _TYPED_INTEGER
        return datatype if allowed.fullmatch(term.value) else ""
    return datatype


def _kind(term: Term) -> Kind:
    text = term.value
    if term.datatype:
        if term.datatype in DATE_TYPES:
            return Kind.DATE
        if term.datatype == XSD + "boolean":
            return Kind.BOOLEAN
    if _EARLY_DIGIT.match(text):
        if _NUMBER.match(text):
            return Kind.NUMBER
        is_date = _PLAIN_DATE.match(text) or (_DATE_SHAPE.fullmatch(text) and read_date(text))
        return Kind.DATE if is_date else Kind.TEXT
    if len(text) < 8:
        lower = text.lower()
        return Kind.BOOLEAN if lower in ("true", "false") else Kind.MISSING if lower in _PLACEHOLDERS else Kind.TEXT
    return Kind.TEXT
