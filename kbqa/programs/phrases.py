"""Just enough English grammar to put a relation's label into a sentence."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

_PREPOSITION_LIST = "about after as at before by for from in into of on over through to under with within"
_PREPOSITIONS = frozenset(_PREPOSITION_LIST.split())
# Alone, a word in -s is taken for a plural noun unless it is one of these.
_VERB_LIST = """
adjoins attends borders buys causes cites connects contains controls covers crosses depicts describes directs employs
feeds follows holds includes influences knows leads likes makes manages mentions offers operates owns plays precedes
produces provides publishes requires sells serves speaks supervises supplies supports teaches traverses treats uses
writes
"""
_VERBS = frozenset(_VERB_LIST.split())
_PARTICIPLES = frozenset(["born", "built", "made", "sold", "written", "held", "begun", "sent", "paid", "won"])
_IRREGULAR_PLURALS = {"person": "people", "child": "children", "man": "men", "woman": "women"}


def plural(noun: str) -> str:
    head, of, rest = noun.partition(" of ")
    stem, space, word = head.rpartition(" ")
    if word.lower() in _IRREGULAR_PLURALS:
        word = _IRREGULAR_PLURALS[word.lower()]
    elif word.endswith(("ss", "us", "x", "ch", "sh")):
        word += "es"
    elif word.endswith("y") and word[-2:-1] not in "aeiou" and word not in _PREPOSITIONS:
        word = word[:-1] + "ies"
    elif word.isascii() and word.isalpha() and not word.endswith("s") and word not in _PREPOSITIONS:
        word += "s"
    return stem + space + word + of + rest


def with_article(noun: str) -> str:
    if noun.endswith("s") and not noun.endswith(("ss", "us")):
        return noun
    return f"{'an' if noun[:1].lower() in 'aeio' else 'a'} {noun}"


def is_participle(label: str) -> bool:
    return label in _PARTICIPLES or (label.isalpha() and label.endswith("ed") and not label.endswith("eed"))


def yes_or_no(subject: str, predicate: str) -> str | None:
    """Asks a plural predicate of one thing: "are in Texas" gives "Is Austin in Texas"."""
    verb, _, rest = predicate.partition(" ")
    if verb == "either" or " and " in predicate:
        return None
    rest = rest.replace(" their ", " its ").replace(" them", " it")
    singular = {"are": "Is", "were": "Was", "do": "Does"}
    return f"{singular[verb]} {subject} {rest}" if verb in singular else f"Does {subject} {verb} {rest}".strip()


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


@dataclass(frozen=True)
class RelationPhrase:
    """A label as a noun ("capital"), a verb ("flows through") or a state ("located in")."""

    label: str
    form: Literal["noun", "verb", "state"]

    @classmethod
    def of_label(cls, label: str) -> RelationPhrase:
        words = label.split() or [label]
        if len(words) > 1 and words[0] in ("has", "is", "was"):
            words = words[1:]
        first, label = words[0], " ".join(words)
        if first in _VERBS or (words[-1] in _PREPOSITIONS and first.endswith("s") and not first.endswith("ss")):
            return cls(label, "verb")
        return cls(label, "state" if words[-1] in _PREPOSITIONS else "noun")

    @property
    def _infinitive(self) -> str:
        verb, space, rest = self.label.partition(" ")
        if verb.endswith("ies") and len(verb) > 4:
            return verb[:-3] + "y" + space + rest
        return verb[: -2 if verb.endswith(("sses", "ches", "shes", "xes", "oes")) else -1] + space + rest

    def of(self, subject: str, several: bool = False) -> str:
        if self.form == "noun":
            return f"the {self.label} of {subject}"
        return f"what {self.clause(subject, several)}"

    def clause(self, subject: str, several: bool) -> str:
        """A sentence that lacks its object, for a verb or a state: "they flow through"."""
        if self.form == "verb":
            return f"{subject} {self._infinitive if several else self.label}"
        return f"{subject} {'are' if several else 'is'} {self.label}"

    def question(self, subject: str, several: bool, several_answers: bool) -> str:
        if self.form != "noun":
            return f"What {self.inverted(subject, several)}"
        return f"What are the {plural(self.label)} of {subject}" if several_answers else f"What is {self.of(subject)}"

    def inverted(self, subject: str, several: bool) -> str:
        """The end of a question about the relation's objects: "does Texas border"."""
        if self.form == "state":
            return f"{'are' if several else 'is'} {subject} {self.label}"
        return f"{'do' if several else 'does'} {subject} {self._infinitive if self.form == 'verb' else 'have'}"

    def predicate(self, value: str | None, negative: bool = False) -> str:
        """Of the relation's subjects."""
        if self.form == "noun":
            if value is None:
                return f"have no {self.label}" if negative else f"have {with_article(self.label)}"
            return f"{'do not ' * negative}have {value} as their {self.label}"
        value = value or ("anything" if negative else "something")
        if self.form == "verb":
            return f"{'do not ' * negative}{self._infinitive} {value}"
        return f"are {'not ' * negative}{self.label} {value}"

    def reverse_predicate(self, subject: str | None, negative: bool = False) -> str:
        """Of the relation's objects."""
        return f"are {'not ' * negative}{self.of(subject or ('anything' if negative else 'something'))}"
