"""What words a question and a paragraph share, and which titles a text names."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from kbqa.text.passages import Paragraph, terms_of
from kbqa.words import STOP_WORDS, WORD, split_words, stem

_NAME_END = re.compile(r"\s*[,:]\s.*")
_OPENS_WITH_VERB = re.compile(
    r"(?:^|[,;]\s*)(?:is|are|was|were|do|does|did|has|have|had|can|could|will|would|should|must|may)\b", re.IGNORECASE
)
_ASKING_WORDS = frozenset(["what", "which", "who", "whom", "whose", "when", "where", "why", "how"])


@dataclass(frozen=True)
class Words:
    """A text, ready to be compared."""

    phrase: str  # its folded words, with a space on both sides of each
    terms: frozenset[str]
    pairs: frozenset[tuple[str, str]]  # neighbouring terms
    names: frozenset[str]  # the terms written with a capital or a digit

    def holds(self, other: Words) -> bool:
        return bool(other.terms) and other.phrase in self.phrase

    def has(self, *words: str) -> bool:
        return any(f" {word} " in self.phrase for word in words)


@lru_cache(maxsize=32_768)
def words_of(text: str) -> Words:
    words = split_words(text)
    terms = [stem(word) for word in words if word not in STOP_WORDS]
    names = terms_of(" ".join(word for word in WORD.findall(text) if not word[0].islower()))
    return Words(f" {' '.join(words)} ", frozenset(terms), frozenset(pairwise(terms)), frozenset(names))


def share(part: frozenset[str], within: frozenset[str]) -> float:
    return len(part & within) / len(part) if part else 0.0


def naming(text: Words, paragraph: Paragraph) -> float:
    """How surely a text names this paragraph's title: 1 in full, less for a part of it."""
    name = words_of(paragraph.name)
    if not name.terms & text.terms:
        return 0.0
    if text.holds(name):
        return 1.0 if name.terms & text.names or not text.names else 0.7
    if text.holds(words_of(_NAME_END.sub("", paragraph.name))):
        return 0.8
    return 0.6 * share(name.terms, text.terms) ** 2


def find_name(paragraph: Paragraph, text: str) -> list[tuple[int, int]]:
    """Where a text writes this paragraph's title: the longest runs of its words, if they are half of it or more."""
    wanted, found = split_words(paragraph.name), list(WORD.finditer(text))
    words = split_words(text)
    runs = []
    for start, word in enumerate(words):
        if (word in wanted and word not in STOP_WORDS) or word in wanted[:1]:
            end = start + 1
            while end < len(words) and end - start < len(wanted) and words[end] in wanted:
                end += 1
            while end > start and words[end - 1] in STOP_WORDS and words[end - 1] != wanted[-1]:
                end -= 1
            if not STOP_WORDS.issuperset(words[start:end]):
                runs.append((start, end))
    longest = max((end - start for start, end in runs), default=0)
    kept = [run for run in runs if run[1] - run[0] == longest and 2 * longest >= len(wanted)]
    return [(found[start].start(), found[end - 1].end()) for start, end in kept]


def asks_whether(question: str) -> bool:
    words = split_words(question)
    opens = _OPENS_WITH_VERB.match(question.strip())
    return bool(opens or (_OPENS_WITH_VERB.search(question) and _ASKING_WORDS.isdisjoint(words)))
