"""The linker that matches a question's words against the names in a graph."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from types import MappingProxyType
from typing import TYPE_CHECKING

from kbqa.catalog.name_keys import name_key
from kbqa.catalog.names import Named, Names
from kbqa.graph.schema import Name
from kbqa.graph.terms import Term
from kbqa.linkers.mentions import MentionReader, Wording
from kbqa.linkers.near_names import NearNames
from kbqa.linkers.plausibility import Plausibility
from kbqa.linkers.ranking import bounded, rank_links
from kbqa.linkers.whole_names import Guess, Phrases
from kbqa.state import MAX_QUESTION_CHARACTERS, Link, State

if TYPE_CHECKING:
    from spacy.language import Language

_QUESTIONS_A_LOOK_UP = 64
_SETTLED = 0.3  # the plausibility from which a whole name accounts for its words
_SYMBOL_SCORE = 0.6


class NameLinker:
    """Links whole, partial and misspelt names of nodes and text values.

    `nlp` is a spaCy pipeline whose entities count as evidence. `synonyms` maps a phrase to the names or IRIs that it
    stands for.
    """

    needs: tuple[str, ...] = ()
    gives = ("links",)

    def __init__(
        self,
        names: Names,
        language: str = "en",
        nlp: Language | None = None,
        synonyms: Mapping[str, Sequence[str]] = MappingProxyType({}),
    ) -> None:
        self.names = names
        self._reader = MentionReader(language, nlp)
        self._synonyms = synonyms

    def __call__(self, states: Sequence[State]) -> Sequence[State]:
        for state, links in zip(states, self.link([state.question.text for state in states]), strict=True):
            state.links = links
        return states

    def link(self, texts: Sequence[str]) -> list[list[Link]]:
        """The links of each text, best first."""
        links: list[list[Link]] = []
        for start in range(0, len(texts), _QUESTIONS_A_LOOK_UP):
            some = [text[:MAX_QUESTION_CHARACTERS] for text in texts[start : start + _QUESTIONS_A_LOOK_UP]]
            links += self._link(self._reader.read(some))
        return links

    def _link(self, wordings: Sequence[Wording]) -> list[list[Link]]:
        judges = [Plausibility(wording, self._reader.stop_words, self.names.size) for wording in wordings]
        phrases = [Phrases(wording) for wording in wordings]
        named = self._whole_names(phrases)
        guesses = [some.guesses(named) for some in phrases]
        searches = []
        for wording, judge, found in zip(wordings, judges, guesses, strict=True):
            wording.entities.update((guess.first, guess.last) for guess in found if guess.key in self._synonym_nodes)
            settled = [(guess.first, guess.last) for guess in found if judge(guess.first, guess.last) >= _SETTLED]
            searches.append(NearNames(wording, judge.odds, settled))
        near = self._near_names(searches)
        named |= self.names.named({guess.key: guess.key for guess in chain(*near) if guess.key not in named})
        links = []
        for wording, judge, some, whole, close in zip(wordings, judges, phrases, guesses, near, strict=True):
            symbols = [
                Link(start, end, node, "exact", _SYMBOL_SCORE, name.source)
                for start, end, key in some.symbols
                for node, name, _ in named.get(key, ())
            ]
            links.append(bounded(rank_links(wording, judge, whole + close, named) + symbols))
        return links

    def _whole_names(self, phrases: Sequence[Phrases]) -> dict[str, list[Named]]:
        spellings: dict[str, str] = {}
        for some in phrases:
            spellings |= some.spellings()
        named = self.names.named(spellings)
        for key in self._synonym_nodes.keys() & spellings.keys():
            named[key] = self._synonym_nodes[key] + named.get(key, [])
        return named

    def _near_names(self, searches: Sequence[NearNames]) -> list[list[Guess]]:
        holders = self.names.containing({word for search in searches for _, word in search.anchors})
        unknown = [search.unknown_words(holders) for search in searches]
        similar = self.names.similar_words(set(chain(*unknown)))
        holders |= self.names.containing(set(chain(*similar.values())) - holders.keys())
        return [
            search.guesses(holders, {word: similar[word] for word in words if word in similar})
            for search, words in zip(searches, unknown, strict=True)
        ]

    @cached_property
    def _synonym_nodes(self) -> dict[str, list[Named]]:
        """Synonyms that stand for no node are left out: they may be for a relation or a class."""
        targets = list(dict.fromkeys(chain(*self._synonyms.values())))
        by_iri = dict(zip(targets, self.names.nodes([Term(target) for target in targets]), strict=True))
        by_name = self.names.named({name_key(target): target for target in targets})
        found: dict[str, list[Named]] = {}
        for phrase, meant in self._synonyms.items():
            for target in meant:
                whole = [named.node for named in by_name.get(name_key(target), ()) if named.form == "whole"]
                for node in [identified] if (identified := by_iri[target]) else whole:
                    found.setdefault(name_key(phrase), []).append(Named(node, Name(phrase, "alias")))
        return found
