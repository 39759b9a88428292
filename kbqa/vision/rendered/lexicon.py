"""The words that name concepts, and where a question uses them. What they mean is learnt elsewhere."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import NamedTuple

from kbqa.vision.rendered.language import RELATIONS

VALUES = {
    "size": ("small", "large"),
    "color": ("gray", "red", "blue", "green", "brown", "purple", "cyan", "yellow"),
    "material": ("rubber", "metal"),
    "shape": ("cube", "sphere", "cylinder"),
}
THING = "thing"  # the noun that fits every object
SYNONYMS = {
    "small": ("tiny", "little"),
    "large": ("big",),
    "gray": ("grey",),
    "rubber": ("matte",),
    "metal": ("metallic", "shiny"),
    "cube": ("block", "box"),
    "sphere": ("ball",),
    THING: ("object", "item"),
    "color": ("colour",),
}
ADJECTIVES, SINGULAR, PLURAL, RELATION = "<adjectives>", "<singular>", "<plural>", "<relation>"

_USUAL = {synonym: word for word, synonyms in SYNONYMS.items() for synonym in synonyms}
_REWRITES = {"how big": "what size", "how large": "what size", "anything": "any thing", "'s": " is", "n't": " not"}
_rewritten = re.compile(rf"(?:{'|'.join(_REWRITES)})\b")
_word = re.compile(r"""\w+|[^\w\s?.,;:!'"“”-]""")


class Mention(NamedTuple):
    position: int  # among the tokens
    concepts: tuple[str, ...]  # all of which must hold; or one relation
    text: str


class Reading(NamedTuple):
    """A question in which each run of concept words is one token, so that the parser need not know the concepts."""

    tokens: tuple[str, ...]
    mentions: tuple[Mention, ...]


def words_of(text: str) -> list[str]:
    plain = " ".join(unicodedata.normalize("NFKC", text).lower().replace("’", "'").split())
    return _word.findall(_rewritten.sub(lambda match: _REWRITES[match[0]], plain))


def usual_word(word: str) -> str:
    return _USUAL.get(word, word)


@dataclass(frozen=True)
class Lexicon:
    adjectives: frozenset[str] = frozenset(VALUES["size"] + VALUES["color"] + VALUES["material"])
    nouns: frozenset[str] = frozenset({*VALUES["shape"], THING})

    def __contains__(self, word: str) -> bool:
        return word in self.adjectives or word in self.nouns

    def extended(self, adjectives: Iterable[str] = (), nouns: Iterable[str] = ()) -> Lexicon:
        return Lexicon(self.adjectives.union(adjectives), self.nouns.union(nouns))

    def base(self, word: str) -> str:
        """The usual synonym, and for a noun of this lexicon the singular."""
        if word.endswith("s") and word not in self:
            for stem in (word[:-1], word.removesuffix("es")):
                if usual_word(stem) in self.nouns:
                    return usual_word(stem)
        return usual_word(word)

    def read(self, text: str) -> Reading:
        tokens: list[str] = []
        mentions: list[Mention] = []
        for word in words_of(text):
            continues = bool(tokens) and tokens[-1] == ADJECTIVES
            base = THING if continues and word in ("one", "ones") else self.base(word)
            if base in RELATIONS:
                mentions.append(Mention(len(tokens), (base,), word))
                tokens.append(RELATION)
            elif base in self:
                mention = Mention(len(tokens), () if base == THING else (base,), word)
                if continues:
                    tokens.pop()
                    start = mentions.pop()
                    mention = Mention(start.position, start.concepts + mention.concepts, f"{start.text} {word}")
                mentions.append(mention)
                plural = word.endswith("s") and word != base
                tokens.append(ADJECTIVES if base not in self.nouns else PLURAL if plural else SINGULAR)
            else:
                tokens.append(base)
        return Reading(tuple(tokens), tuple(mentions))


def unknown_words_reason(unknown: Iterable[str], concepts: Collection[str]) -> str:
    words = list(dict.fromkeys(unknown))[:5]
    listed = ", ".join(f'"{word[:40]}"' for word in words)
    close = get_close_matches(words[0], [*concepts, *_USUAL], 1, 0.75)
    hint = f'Did you mean "{close[0]}"?' if close else f"The concepts that it knows are {', '.join(sorted(concepts))}."
    return f"The model does not know the word{'s' * (len(words) > 1)} {listed}. {hint}"
