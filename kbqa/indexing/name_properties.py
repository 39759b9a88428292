"""Find the ordinary properties that act as names, from their words and their values."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from kbqa.indexing.facts import Facts, Ids, Mask
from kbqa.indexing.values import Kind, Values
from kbqa.words import stem

MAX_MEAN_NAME_CHARACTERS = 80

_NAME = re.compile(
    r"(?:has)?(?:full|display|common|preferred|official|legal|canonical|primary)?"
    r"(?:name|label|nom|nombre|nome|naam|navn|namn|nazwa|bezeichnung|имя|название|名称|名字|姓名|名前|이름)(?:en)?"
)
_TITLE = re.compile(r"(?:has)?(?:title|titel|titre|titulo|título|titolo|headline|标题)")
_GIVEN = re.compile(r".*(?:first|given|fore|christian)name|fname|vorname|pr[eé]nom")
_FAMILY = re.compile(r".*(?:last|family|sur)name|lname|nachname|apellidos?")
_ALIAS = re.compile(
    r"(?:has)?(?:alias(?:es)?|aka|alsoknownas|synonyms?|acronym|abbreviation|别名|"
    r"(?:nick|short|other|former|alt|alternate|alternative)(?:name|label|title)s?)"
)
_NEVER_NAMES = re.compile(
    r"mail|phone|mobile|url|link|date|time|password|note|comment|detail|remark|text|middle|first|last|sur|family|given"
)
# These may well differ from member to member, but they say where it is or who made it.
_OTHER_THINGS = re.compile(r"(?:city|town|state|province|county|country|region|location|place|nationality|by|author)$")

# How sure a property's words make us. Below _CERTAIN, it names only classes whose members have no label.
_CERTAIN, _FULL_NAME, _TITLED, _CLASS_WORD, _QUALIFIED, _DESCRIBED, _UNIQUE = 7, 6, 5, 4, 3, 2, 1
_MIN_DISTINCT = {_TITLED: 0.5, _CLASS_WORD: 0.5, _QUALIFIED: 0.6, _DESCRIBED: 0.9, _UNIQUE: 0.75}


class Choice(NamedTuple):
    """One property, or a given and a family name, and the things that it names."""

    predicates: tuple[int, ...]
    things: Ids


@dataclass
class NameProperties:
    choices: list[Choice] = field(default_factory=list)
    aliases: list[int] = field(default_factory=list)


class _Candidate(NamedTuple):
    predicate: int
    label: str
    context: str
    distinct: float
    subjects: Ids
    covered: int  # members of the group that have it


def find_name_properties(
    facts: Facts,
    values: Values,
    words: Mapping[int, tuple[str, str]],
    groups: csr_array,
    group_labels: list[str],
    labelled: Mask,
    readable: Mask,
) -> NameProperties:
    """Choose the best name for each group of things: a class, or with an empty label all things that have none.

    `words` gives the label and context of the relations to consider, `groups` leads from terms to their groups, and
    the masks say which terms have a standard label and a readable IRI.
    """
    found = NameProperties()
    candidates: dict[int, list[_Candidate]] = defaultdict(list)
    for predicate, (label, context) in words.items():
        rows = facts.rows(predicate)
        objects = facts.objects[rows]
        text = values.kinds[objects] == Kind.TEXT
        if text.mean() < 0.5 or values.lengths[objects].mean() > MAX_MEAN_NAME_CHARACTERS:
            continue
        if _ALIAS.fullmatch(_joined(label)):
            found.aliases.append(predicate)
            continue
        subjects, distinct = np.unique(facts.subjects[rows]), len(np.unique(objects)) / len(objects)
        for group, covered in zip(*np.unique(groups[subjects].indices, return_counts=True), strict=True):
            candidates[group].append(_Candidate(predicate, label, context, distinct, subjects, covered))

    members = groups.T.tocsr().astype(np.int32)
    sizes, with_label, with_any = np.diff(members.indptr), members @ labelled, members @ (labelled | readable)
    chosen: dict[tuple[int, ...], list[int]] = defaultdict(list)
    subjects_of = {candidate.predicate: candidate.subjects for group in candidates.values() for candidate in group}
    for group, own in sorted(candidates.items()):
        size, label = sizes[group], group_labels[group]
        least = _FULL_NAME if with_label[group] > size / 2 else _CLASS_WORD if with_any[group] > size / 2 else _UNIQUE
        ranked = sorted(_options(own, label, size), key=lambda option: option[0], reverse=True)
        options = [(rank[0], predicates) for rank, predicates in ranked if rank[0] >= least]
        # Things without a class are of many kinds, each with its own name property.
        for place, (score, predicates) in enumerate(options):
            if place == 0 or score >= (_FULL_NAME if label else _TITLED):
                chosen[predicates].append(group)
    for predicates, its_groups in chosen.items():
        subjects = np.unique(np.concatenate([subjects_of[predicate] for predicate in predicates]))
        found.choices.append(Choice(predicates, subjects[np.diff(groups[subjects][:, its_groups].indptr) > 0]))
    return found


def _options(
    candidates: list[_Candidate], label: str, size: int
) -> Iterator[tuple[tuple[float, ...], tuple[int, ...]]]:
    given, family = (
        min((c for c in candidates if part.fullmatch(_joined(c.label))), key=lambda c: len(c.label), default=None)
        for part in (_GIVEN, _FAMILY)
    )
    if given and family:
        yield (_FULL_NAME,), (given.predicate, family.predicate)
    for candidate in candidates:
        score = _score(candidate.label, label or candidate.context)
        widespread = candidate.covered >= (0.9 if score == _UNIQUE else 0.5) * size
        if not label and score < _CLASS_WORD:
            widespread = widespread and score == _QUALIFIED
        if candidate.distinct >= _MIN_DISTINCT.get(score, 0) and (score >= _CLASS_WORD or widespread):
            yield (score, candidate.distinct, candidate.covered), (candidate.predicate,)


def _score(label: str, class_label: str) -> int:
    """How strongly a property's words say that it names the members of a class."""
    own = _joined(label)
    class_words = [word for word in class_label.lower().split() if word not in ("ref", "tbl")]
    prefixes = {"".join(class_words), *class_words}
    prefixes |= {singular for word in prefixes for singular in _singulars(word)}
    rests = {own, *(own.removeprefix(prefix) for prefix in prefixes)}
    if any(map(_NAME.fullmatch, rests)):
        return _CERTAIN
    if any(map(_TITLE.fullmatch, rests)):
        return _TITLED
    if "" in rests or stem(own) in map(stem, class_words):
        return _CLASS_WORD
    if _NEVER_NAMES.search(own):
        return 0
    if own.endswith(("name", "title")):
        return _QUALIFIED
    if _OTHER_THINGS.search(own):
        return 0
    return _DESCRIBED if rests & {"description", "desc"} else _UNIQUE


def _singulars(word: str) -> tuple[str, ...]:
    return word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word)


def _joined(label: str) -> str:
    return "".join(filter(str.isalnum, label.lower()))
