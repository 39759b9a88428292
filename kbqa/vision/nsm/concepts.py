"""The concept vocabulary, in which both questions and scenes are written."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from kbqa.scoring.encoder import load_encoder
from kbqa.vision.ontology import GROUPS, Concept, Group, ancestors, concept, label, lemma, parents, verb_stem
from kbqa.words import STOP_WORDS, split_words

SHORT_RELATIONS = {"to the left of": "left", "to the right of": "right", "in front of": "front"}  # as answers
YES_NO = ("yes", "no")
_NEAR_SYNONYM = 0.78  # the cosine from which an unknown word is taken for a known concept


class Kinship(IntEnum):
    """What a term of the scene is to a concept in the question."""

    FOREIGN = 0  # of another group
    UNRELATED = 1
    SIBLING = 2
    BROADER = 3
    NARROWER = 4  # from here on, the term fits the concept
    SYNONYM = 5
    INFLECTED = 6
    SAME = 7


class Term(NamedTuple):
    """A phrase as a name, an attribute or a relation."""

    group: Group
    phrase: str
    lemma: Concept
    concept: Concept
    parents: frozenset[Concept]
    ancestors: frozenset[Concept]

    def kinship(self, other: Term) -> Kinship:
        if other.concept == self.concept:
            same = Kinship.SAME if other.phrase == self.phrase or self.group != "name" else Kinship.INFLECTED
            return same if other.lemma == self.lemma else Kinship.SYNONYM
        if self.concept in other.ancestors:
            return Kinship.NARROWER
        if other.concept in self.ancestors:
            return Kinship.BROADER
        return Kinship.UNRELATED if self.parents.isdisjoint(other.parents) else Kinship.SIBLING


@lru_cache(maxsize=1 << 16)
def term(group: Group, phrase: str) -> Term:
    own = concept(group, phrase)
    return Term(group, phrase, lemma(group, phrase), own, frozenset(parents(own)), ancestors(own))


class Mention(NamedTuple):
    """The words from `start` up to `end`. Mentions overlap: the instructions choose among them."""

    start: int
    end: int
    term: Term | None  # None for a word that is no concept


class Phrasebook:
    """Tells which runs of words are among some terms."""

    def __init__(self, terms: Iterable[Term]) -> None:
        self.terms = {each.lemma: each for each in terms}
        stems = [
            tuple(map(verb_stem, split_words(each.phrase))) for each in self.terms.values() if " " in each.lemma.key
        ]
        self.beginnings = {each[:length] for each in stems for length in range(1, len(each))}


class Vocabulary:
    """Concepts, other words and possible answers, each with a vector from the sentence encoder."""

    def __init__(
        self, phrases: Mapping[Group, Sequence[str]], words: Sequence[str], answers: Sequence[str], table: Table
    ) -> None:
        self.phrases, self.words, self.answers = phrases, words, answers
        self.book = Phrasebook(term(group, phrase) for group in GROUPS for phrase in phrases[group])
        self._familiar = STOP_WORDS | {*words}
        self.table = table.including([*(each for some in phrases.values() for each in some), *words, *answers, *YES_NO])

    def tag(self, words: Sequence[str], scene: Phrasebook) -> list[Mention]:
        """Every run of words that is a concept here or in the scene."""
        mentions, stems = [], tuple(map(verb_stem, words))
        for start in range(len(words)):
            for end in range(start + 1, len(words) + 1):
                phrase = " ".join(words[start:end])
                for group in GROUPS:
                    if (plain := lemma(group, phrase)) in self.book.terms or plain in scene.terms:
                        mentions.append(Mention(start, end, term(group, phrase)))
                if stems[start:end] not in self.book.beginnings and stems[start:end] not in scene.beginnings:
                    break
        for start, joined in enumerate(map("".join, pairwise(words))):  # "dish washer"
            if (
                words[start] not in STOP_WORDS
                and words[start + 1] not in STOP_WORDS
                and lemma("name", joined) in self.book.terms
            ):
                mentions.append(Mention(start, start + 2, term("name", joined)))
        tagged = {place for each in mentions for place in range(each.start, each.end)}
        for place, word in enumerate(words):
            if place not in tagged and word not in STOP_WORDS:
                near = None if word in self._familiar else self._near(word, scene)
                mentions.append(Mention(place, place + 1, near))
        return mentions

    def is_familiar(self, word: str) -> bool:
        return word in self._familiar

    def as_answer(self, option: Term, scene: Collection[str]) -> str:
        """An option of the question, worded as GQA answers."""
        usual = label(option.concept) if option.concept != option.lemma or option.group == "relation" else option.phrase
        if option.group == "relation":
            return SHORT_RELATIONS.get(usual, usual)
        return option.phrase if option.phrase in self._answers or option.phrase in scene else usual

    def typed(self, attribute: str) -> Term:
        """The attribute or, if the ontology gives it no type, the closest that has one: "magenta" is like "purple"."""
        if (own := term("attribute", attribute)).parents:
            return own
        terms, vectors = self._concepts
        rows = [row for row, each in enumerate(terms) if each.group == "attribute" and each.parents]
        table = self.table.including([attribute])
        return terms[rows[int((vectors[rows] @ table.vectors[table.rows[attribute]]).argmax())]]

    @cached_property
    def _answers(self) -> set[str]:
        return set(self.answers)

    @cached_property
    def _concepts(self) -> tuple[list[Term], Tensor]:
        terms = [each for each in self.book.terms.values() if each.group != "relation"]
        return terms, self.table.vectors[[self.table.rows[each.phrase] for each in terms]]

    def _near(self, word: str, scene: Phrasebook) -> Term | None:
        own = [each for each in scene.terms.values() if each.group != "relation" and each.phrase not in self.table.rows]
        terms, vectors = self._concepts
        closeness = torch.cat([vectors, *(_vector(each.phrase)[None] for each in own)]) @ _vector(word)
        return [*terms, *own][int(closeness.argmax())] if closeness.max() >= _NEAR_SYNONYM else None


class Table:
    """Texts and their unit vectors. The encoder is loaded only when a text is new."""

    def __init__(self, texts: Sequence[str] = (), vectors: Tensor | None = None) -> None:
        self.texts, self.rows = texts, {text: row for row, text in enumerate(texts)}
        self.vectors = torch.empty(0) if vectors is None else vectors.float()

    def including(self, texts: Iterable[str]) -> Table:
        new = [text for text in dict.fromkeys(texts) if text not in self.rows]
        if not new:
            return self
        vectors = torch.stack(list(map(_vector, new))) if len(new) < 8 else load_encoder().encode(new)
        return Table([*self.texts, *new], torch.cat([self.vectors, vectors]))


@lru_cache(maxsize=4_096)
def _vector(text: str) -> Tensor:
    return load_encoder().encode([text])[0]
