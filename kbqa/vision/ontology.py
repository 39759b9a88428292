"""Everyday categories of objects, types of attributes and kinds of relations, from `ontology.txt`."""

import re
from collections import defaultdict
from functools import cache, lru_cache
from importlib.resources import files
from typing import Literal, NamedTuple

from kbqa.words import split_words, stem

Group = Literal["name", "attribute", "relation"]
GROUPS: tuple[Group, ...] = ("name", "attribute", "relation")

IRREGULAR_PLURALS = {
    **{"person": "people", "child": "children", "foot": "feet", "tooth": "teeth", "goose": "geese", "mouse": "mice"},
    **{"knife": "knives", "leaf": "leaves", "calf": "calves", "scarf": "scarves", "wolf": "wolves", "bus": "buses"},
    **{"tomato": "tomatoes", "potato": "potatoes", "mango": "mangoes", "cookie": "cookies", "brownie": "brownies"},
    **{"ski": "skis", "taxi": "taxis", "kiwi": "kiwis", "shelf": "shelves", "bookshelf": "bookshelves"},
}
_SINGULARS = {many: one for one, many in IRREGULAR_PLURALS.items()}
# One thing each, and not the plural of another.
PAIRS = frozenset({"glasses", "sunglasses", "eyeglasses", "shorts", "trunks", "pants", "trousers", "jeans", "scissors"})
_IRREGULAR_VERBS = {"lying": "lie", "flies": "fly", "worn": "wear", "ridden": "ride", "eaten": "eat"}
_CACHED_PHRASES = 1 << 16


class Concept(NamedTuple):
    """What all the spellings, numbers and synonyms of a phrase share."""

    group: Group
    key: str


class Ontology(NamedTuple):
    canonical: dict[Concept, Concept]  # from a synonym or a cue
    parents: dict[Concept, list[Concept]]
    loosely: dict[Concept, Concept]
    members: dict[Concept, list[str]]
    synonyms: dict[Concept, list[str]]
    phrases: dict[Group, list[str]]
    labels: dict[Concept, str]


def singular(name: str) -> str:
    head, of, rest = name.partition(" of ")
    front, space, word = head.rpartition(" ")
    if word in _SINGULARS:
        word = _SINGULARS[word]
    elif re.search("(^|wo|police|gentle|fire|fisher|business)men$", word):
        word = word[:-2] + "an"
    elif len(word) > 3 and (word not in PAIRS or head == "wine glasses") and not word.endswith(("ss", "us", "is")):
        word = re.sub(r"(?<=..)ies$", "y", word) if word.endswith("ies") and len(word) > 4 else word
        word = re.sub(r"(?<=ss|ch|sh|.x)es$|s$", "", word)
    return front + space + word + of + rest


def is_plural(name: str) -> bool:
    """Whether it names several things. A pair of shorts is one."""
    return singular(name) != name


def verb_stem(word: str) -> str:
    return stem(_IRREGULAR_VERBS.get(word, word))


@lru_cache(maxsize=_CACHED_PHRASES)
def lemma(group: Group, phrase: str) -> Concept:
    """The phrase without its number, or its verb's ending."""
    first, *rest = split_words(phrase) or [phrase]
    if group == "relation":
        first = verb_stem(first)
    words = " ".join([first, *rest])
    return Concept(group, singular(words) if group == "name" else words)


@lru_cache(maxsize=_CACHED_PHRASES)
def concept(group: Group, phrase: str) -> Concept:
    plain = lemma(group, phrase)
    return ontology().canonical.get(plain, plain)


def label(of: Concept) -> str:
    return ontology().labels.get(of, of.key)


def parents(of: Concept) -> list[Concept]:
    """The categories that list it. A name that is not listed at all, such as "oak tree", falls under its last words."""
    known = ontology()
    if of in known.labels or of.group != "name" or " " not in of.key:
        return known.parents.get(of, [])
    return [concept("name", of.key.split(" ", 1)[1])]


@lru_cache(maxsize=_CACHED_PHRASES)
def ancestors(of: Concept) -> frozenset[Concept]:
    loose = [ontology().loosely[of]] if of in ontology().loosely else []
    return frozenset([*loose, *(each for parent in parents(of) for each in (parent, *ancestors(parent)))])


def is_a(group: Group, phrase: str, category: str) -> bool:
    """Whether the phrase means the category, or a kind of it."""
    narrow, broad = concept(group, phrase), concept(group, category)
    return narrow == broad or broad in ancestors(narrow)


def attribute_type(word: str) -> str:
    """Such as "color" for "red", or else "attribute"."""
    return next(map(label, parents(concept("attribute", word))), "attribute")


@cache
def ontology() -> Ontology:
    known = Ontology({}, defaultdict(list), {}, {}, {}, {group: [] for group in GROUPS}, {})
    group: Group = "name"
    for line in (files(__package__) / "ontology.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            group = next(each for each in GROUPS if each == line.strip("[]"))
        elif line and not line.startswith("#"):
            head, sign, rest = re.split(r" ?([:=~>]) ", line)
            phrases, own = rest.split(", "), lemma(group, head)
            known.phrases[group] += [head, *phrases]
            known.labels[own] = head
            if sign == ":":
                known.members[own] = phrases
                for phrase in phrases:
                    known.parents[lemma(group, phrase)].append(own)
                    known.labels.setdefault(lemma(group, phrase), phrase)
            elif sign == ">":
                known.loosely.update((lemma(group, phrase), own) for phrase in phrases)
            else:
                known.canonical.update((lemma(group, phrase), own) for phrase in phrases)
            if sign == "=":
                known.synonyms[own] = [head, *phrases]
    return known
