"""From guesses and the nodes behind them to one question's scored, bounded list of links."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from kbqa.catalog.names import Named
from kbqa.graph.terms import Term
from kbqa.linkers.mentions import Span, Wording
from kbqa.linkers.plausibility import Plausibility
from kbqa.linkers.whole_names import Guess
from kbqa.state import Link
from kbqa.words import STOP_WORDS, UNSPACED, fold, split_words

MAX_LINKS = 24
MIN_SCORE = 0.001
_UNLIKELY = 0.02
_NAMESAKES_IF_UNLIKELY = 3
_SOURCE_QUALITY = {"label": 1.0, "property": 1.0, "value": 0.97, "iri": 0.97, "alias": 0.93}
_WITHOUT_BRACKETS = 0.88
_SHORTENED = 0.65
_INITIALS = 0.6
_OTHER_SPACING = 0.75
_OTHER_DIGIT_GROUPS = 0.12
_OTHER_PUNCTUATION = 0.95
_SYMBOL_LEFT_OVER = 0.5  # "C#" is not C
_OTHER_CASE = 0.9
_BESIDE_SPELT_NAME = 0.6
_INSIDE_LONGER = 0.9  # the share of its score that a span loses to a certain, longer one
_DIGITS = re.compile(r"\d+")


def rank_links(
    wording: Wording, plausibility: Plausibility, guesses: Sequence[Guess], named: Mapping[str, Sequence[Named]]
) -> list[Link]:
    """Scored links, given the spelt guesses before the looser ones."""
    by_span: dict[Span, list[Link]] = {}
    spelt: set[Span] = set()
    for guess in guesses:
        score = guess.quality * plausibility(guess.first, guess.last)
        if guess.kind != "spelt" and (guess.first, guess.last) in spelt:
            score *= _BESIDE_SPELT_NAME
        namesakes = named.get(guess.key, ())[: None if score >= _UNLIKELY else _NAMESAKES_IF_UNLIKELY]
        if score >= MIN_SCORE and (links := list(_links(wording, guess, score, namesakes))):
            by_span.setdefault((guess.first, guess.last), []).extend(links)
            if guess.kind == "spelt" and any(link.match != "partial" for link in links):
                spelt.add((guess.first, guess.last))
    best = {span: max(link.score for link in links) for span, links in by_span.items()}
    ranked: list[Link] = []
    for (first, last), links in by_span.items():
        longer = [
            # "The" before a name is as likely the question's own.
            score / 2 if (start + 1, end) == (first, last) and wording.words[start] == "the" else score
            for (start, end), score in best.items()
            if start <= first < last <= end and end - start > last - first
        ]
        ranked += _among_namesakes(links, 1 - _INSIDE_LONGER * max(longer, default=0.0))
    return ranked


def bounded(links: Sequence[Link]) -> list[Link]:
    """The best links, best first. Every span has its turn before a crowded one has more."""
    ranked = sorted(links, key=lambda link: -link.score)
    if len(ranked) <= MAX_LINKS:
        return ranked
    taken: Counter[Span] = Counter()
    ports: dict[Span, set[int]] = defaultdict(set)
    turns = []
    for link in ranked:
        span = link.start, link.end
        taken[span] += 1
        if taken[span] == 1 and link.score >= _UNLIKELY:
            turns.append(1 + link.score)
        else:
            # The relation asked for cannot single out a namesake that adds no port.
            turns.append(link.score / taken[span] ** (1 if ports[span].issuperset(link.node.ports) else 0.3))
        ports[span].update(link.node.ports)
    kept = sorted(range(len(ranked)), key=lambda index: -turns[index])[:MAX_LINKS]
    return [ranked[index] for index in sorted(kept)]


def _links(wording: Wording, guess: Guess, score: float, namesakes: Sequence[Named]) -> Iterator[Link]:
    start, end = wording.starts[guess.first], wording.ends[guess.last - 1]
    written = wording.text[start:end]
    for node, name, form in namesakes:
        quality = _SOURCE_QUALITY[name.source]
        if form == "initials":
            typed_as_initials = written.isupper() or (len(guess.key) > 2 and guess.last - guess.first == 1)
            if guess.kind == "spelt" and typed_as_initials:
                quality *= _INITIALS if written.isupper() else _INITIALS / 3
                yield Link(start, end, node, "partial", score * quality, name.source)
        elif guess.kind in ("partial", "misspelt"):
            if form == "whole":
                yield Link(start, end, node, guess.kind, score * quality, name.source)
        elif form == "shortened":
            quality *= _WITHOUT_BRACKETS if name.text.endswith((")", "）")) else _SHORTENED
            quality *= _spacing(wording, guess, name.text) if guess.kind == "spelt" else 1.0
            yield Link(start, end, node, "partial", score * quality, name.source)
        elif guess.kind == "inflected":
            yield Link(start, end, node, "alias", score * quality, name.source)
        else:
            place, agreement = _agreement(wording, guess, name.text)
            match: Literal["alias", "exact"] = "alias" if name.source == "alias" else "exact"
            yield Link(*place, node, match, score * quality * agreement, name.source)


def _agreement(wording: Wording, guess: Guess, name: str) -> tuple[Span, float]:
    """The characters that write the name, its outer punctuation included ("C++"), and how closely they do."""
    text, start, end = wording.text, wording.starts[guess.first], wording.ends[guess.last - 1]
    written = text[start:end]
    case = 1.0 if written == name else _OTHER_CASE if wording.capitals[guess.first] else 0.99
    lower = name.lower()
    if written.lower() == lower:
        return (start, end), case * (_SYMBOL_LEFT_OVER if text.startswith(("+", "#"), end) else 1.0)
    if (inset := lower.find(written.lower())) >= 0 and start >= inset:
        around = text[start - inset : start - inset + len(name)]
        if around.lower() == lower:
            return (start - inset, start - inset + len(name)), 1.0 if around == name else case
    if fold(written) == fold(name):
        return (start, end), 0.98 * case
    return (start, end), _OTHER_PUNCTUATION * case * _spacing(wording, guess, name)


def _spacing(wording: Wording, guess: Guess, name: str) -> float:
    """Keys ignore spaces, which suits "spider man" but not "is a" for Isa, nor "1.5" for 15."""
    words, name_words = wording.words[guess.first : guess.last], split_words(name)
    if f" {' '.join(words)} " in f" {' '.join(name_words)} ":
        return 1.0
    if _DIGITS.findall(" ".join(words)) != _DIGITS.findall(" ".join(name_words)):
        return _OTHER_DIGIT_GROUPS
    if STOP_WORDS.issuperset(words) and not any(wording.capitals[guess.first : guess.last]):
        return 0.0
    joined_stop_word = any(word in STOP_WORDS and word not in name_words for word in words)
    if joined_stop_word and (" " in wording.written(guess.first, guess.last) and len(words) > len(name_words)):
        return _OTHER_SPACING / 5
    return 1.0 if UNSPACED.match(words[0]) else _OTHER_SPACING


def _among_namesakes(links: list[Link], factor: float) -> Iterable[Link]:
    """One link for each node of a span, the prominent ones ahead."""
    top_degree = math.log(2 + max(link.node.degree for link in links))
    kept: dict[Term, Link] = {}
    for start, end, node, match, score, source in links:
        score *= factor * (0.8 + 0.2 * math.log(2 + node.degree) / top_degree)
        if score >= MIN_SCORE and (node.term not in kept or score > kept[node.term].score):
            kept[node.term] = Link(start, end, node, match, score, source)
    return kept.values()
