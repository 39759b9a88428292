"""What two nodes say that a comparison turns on. The reader cannot order dates or numbers, so that is done here."""

from __future__ import annotations

import re

import numpy as np

from kbqa.text.cogqa.inquiry import Inquiry, Node
from kbqa.text.cogqa.wording import share, words_of
from kbqa.text.passages import terms_of

CHOICE_FEATURES, AGREEMENT_FEATURES = 5, 12

_EARLIER = ("first", "earlier", "earliest", "older", "oldest", "elder", "before", "sooner", "prior")
_LATER = ("later", "latest", "younger", "youngest", "newer", "newest", "recent", "recently", "last", "second", "after")
_MORE = ("more", "most", "larger", "largest", "bigger", "higher", "highest", "taller", "longer", "longest", "greater")
_FEWER = ("fewer", "fewest", "less", "least", "smaller", "smallest", "lower", "shorter", "cheaper")
_ALIKE = ("same", "share", "common", "similar")
_IDLE = frozenset(terms_of(" ".join([*_EARLIER, *_LATER, *_MORE, *_FEWER, *_ALIKE, "type kind known considered"])))
_YEAR = re.compile(r"(?<![\d,.])(?:1\d|20)\d\d(?![\d]|,\d)")
_COUNT_WORDS = "one two three four five six seven eight nine ten eleven twelve"
_COUNTS = {word: number for number, word in enumerate(_COUNT_WORDS.split(), 1)} | {"duo": 2, "trio": 3, "quartet": 4}
_AMOUNT = re.compile(rf"\b(\d+(?:,\d{{3}})*(?:\.\d+)?|{'|'.join(_COUNTS)})\b(?: (million|billion))?", re.IGNORECASE)
_SCALES = {"million": 1e6, "billion": 1e9}
_NEAR = 45  # characters around a number that say what it counts


class Side:
    """What one node says of the things that the question compares."""

    def __init__(self, inquiry: Inquiry, node: Node, predicate: frozenset[str]) -> None:
        text, own = node.paragraph.text, words_of(node.paragraph.name).terms
        support = [words for words, logit in zip(node.sentences, node.sentence_logits, strict=True) if logit > 0]
        lead = support[0] if support else node.sentences[0]
        self.stated = share(predicate, node.words.terms)
        self.stated_in_lead = share(predicate, lead.terms)
        self.names_stated = (
            share(predicate & inquiry.asked.names, node.words.terms) if predicate & inquiry.asked.names else 1
        )
        self.names = frozenset(name for name in lead.names - own if not name.isdigit())
        self.words = lead.terms - lead.names
        # Where a thing is from tends to open its description: "is an American singer".
        origin = re.search(r"\b(?:is|was|are|were) (?:an?|the) (?:[a-z\d-]+ ){0,2}([A-Z][a-z]+)", text)
        self.origin = origin and origin[1]
        years = list(_YEAR.finditer(text))
        dying = inquiry.asked.has("die", "died", "death")
        self.year = _described(text, years[1:2] if dying else years, predicate, default=True)
        amounts = [found for found in _AMOUNT.finditer(text) if not _YEAR.fullmatch(found[0])]
        self.amount = _described(text, amounts, predicate, default=False)


def _described(text: str, numbers: list[re.Match[str]], predicate: frozenset[str], default: bool) -> float | None:
    """The number with the most of the predicate's words around it; with `default`, the first if none has any."""
    votes = [
        len(predicate & set(terms_of(text[max(each.start() - _NEAR, 0) : each.end() + _NEAR]))) for each in numbers
    ]
    if not numbers or not (default or any(votes)):
        return None
    digits, _, scale = numbers[int(np.argmax(votes))][0].lower().partition(" ")
    return float(_COUNTS.get(digits) or digits.replace(",", "")) * _SCALES.get(scale, 1)


def _sign(first: float | None, second: float | None) -> float:
    return 0.0 if first is None or second is None else float(np.sign(first - second))


def _overlap(first: frozenset[str], second: frozenset[str]) -> float:
    return len(first & second) / max(min(len(first), len(second)), 1)


def compare(inquiry: Inquiry, first: Node, second: Node) -> tuple[list[float], list[float]]:
    """Why the first rather than the second is the answer, and why the answer about both is yes."""
    asked = inquiry.asked
    predicate = asked.terms - _IDLE - words_of(first.paragraph.title).terms - words_of(second.paragraph.title).terms
    one, other = Side(inquiry, first, predicate), Side(inquiry, second, predicate)
    later = asked.has(*_LATER) - (asked.has(*_EARLIER) and not asked.has("recent", "recently"))
    more = 0 if later else asked.has(*_MORE) - asked.has(*_FEWER)
    plain, alike = not later and not more, asked.has(*_ALIKE)
    choice = [
        later * _sign(one.year, other.year),
        more * _sign(one.amount, other.amount),
        more * _sign(other.year, one.year) * asked.has("longer", "longest"),
        plain * _sign(one.stated, other.stated),
        more * _sign(len(first.paragraph.sentences[0]), len(second.paragraph.sentences[0])),
    ]
    same_origin = (1 if one.origin == other.origin else -1) if one.origin and other.origin else 0
    of_origin, of_time = asked.has("nationality", "country", "origin"), asked.has("year", "decade", "century")
    agreement = [
        *(
            (not alike) * value
            for value in (
                1,
                min(one.stated, other.stated),
                min(one.stated_in_lead, other.stated_in_lead),
                one.stated != other.stated,
                min(one.names_stated, other.names_stated),
                same_origin,
            )
        ),
        *(
            alike * value
            for value in (
                1,
                of_origin * same_origin,
                (not of_origin) * _overlap(one.names, other.names),
                (not of_origin) * _overlap(one.words, other.words),
                of_time * (1 if one.year == other.year else -1),
            )
        ),
        later * _sign(one.year, other.year) * _sign(_place(inquiry, second), _place(inquiry, first)),
    ]
    return choice, agreement


def _place(inquiry: Inquiry, node: Node) -> int:
    return inquiry.asked.phrase.find(words_of(node.paragraph.name).phrase)
