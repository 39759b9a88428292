"""Questions that a world's graph cannot answer, most of them close to ones that it can."""

from __future__ import annotations

import re
from collections.abc import Callable

from kbqa.datasets.generated.grammar import Unsuitable
from kbqa.datasets.generated.meanings import Group
from kbqa.datasets.generated.ontology import Attribute, domains
from kbqa.datasets.generated.population import unused_name
from kbqa.datasets.generated.questions import Draft
from kbqa.datasets.generated.tables import TableQuestions
from kbqa.datasets.generated.translating import Translator, Withheld

_TRIES = 12


class Unanswerable:
    def __init__(self, answerable: TableQuestions, overreaching: TableQuestions) -> None:
        """`overreaching` also draws the features that were withheld from the graph."""
        self.answerable, self.overreaching = answerable, overreaching
        self.dice, self.sampler, self.speaker = answerable.dice, answerable.sampler, answerable.speaker
        self.names = {entity.name for entity in self.sampler.entities}
        self.words = {
            word
            for kind in self.sampler.population.entities
            for thing in (kind, *kind.roles, *self.sampler.population.attributes[kind])
            for word in _words(thing.nouns + getattr(thing, "frames", []) + getattr(thing, "asks", []))
        }

    def forms(self) -> dict[Callable[[], str], float]:
        return {
            self.unknown_entity: 24,
            self.withheld_feature: 30,
            self.foreign_attribute: 14,
            self.extra_condition: 14,
            self.off_topic: 10,
            self.beyond_facts: 8,
        }

    def simple(self, questions: TableQuestions) -> Draft:
        forms = (questions.fact, questions.fact, questions.chain, questions.filtered, questions.superlative)
        return self.dice.pick((*forms, *forms, questions.aggregate, questions.table))()

    def unknown_entity(self) -> str:
        text = self.simple(self.answerable).text
        entity = self.dice.pick(
            [entity for entity in self.sampler.entities if entity.name and f"[{entity.name}]" in text]
        )
        name = unused_name(entity.kind, self.names, self.dice)
        if " " in entity.name and self.dice.chance(0.35):
            name = f"{entity.name.rpartition(' ')[0]} {self.dice.say('surname')}"
        if any(known and (known in name or name in known) for known in self.names):
            raise Unsuitable
        return text.replace(f"[{entity.name}]", f"[{name}]")

    def withheld_feature(self) -> str:
        for _ in range(_TRIES):
            try:
                draft = self.simple(self.overreaching)
                draft.translate(Translator(self.sampler.layout, draft.text))
            except Withheld:
                return draft.text
            except Unsuitable:
                continue
        raise Unsuitable

    def foreign_attribute(self) -> str:
        """Asks for an attribute of some other domain."""
        dice, witness = self.dice, self.sampler.witness()
        kind = dice.pick(dice.pick(domains()).kinds)
        attribute: Attribute = dice.pick(dice.pick(kind.attributes))
        alike = ("person" in kind.flags) == ("person" in witness.kind.flags)
        if (
            not alike
            or attribute.type == "flag"
            or any(attribute.adjectives)
            or _words(attribute.nouns + attribute.frames) & self.words
        ):
            raise Unsuitable
        return self.answerable.attribute_of(self.sampler.chain(witness, dice.pick((0, 0, 0, 1))), attribute).text

    def extra_condition(self) -> str:
        text = self.simple(self.answerable).text
        kind = self.dice.pick([k for k in self.sampler.population.entities if f"[{k.nouns[0]}" in text])
        noun = re.search(rf"\[{re.escape(kind.nouns[0])}s?\](?! ['\"]?\[[A-Z]|'| (named|called|of))", text)
        if not noun:
            raise Unsuitable
        person = "person" in kind.flags
        extra = self.dice.say("extra_condition", n="@", person=person, thing=not person)
        if _words([extra]) & self.words:
            raise Unsuitable
        return text[: noun.start()] + extra.replace("@", noun[0]) + text[noun.end() :]

    def off_topic(self) -> str:
        dice = self.dice
        kind = dice.pick(dice.pick(domains()).kinds)
        attribute = dice.pick(dice.pick(kind.attributes))
        if dice.chance(0.55) or attribute.type == "flag" or _words(kind.nouns + attribute.nouns) & self.words:
            return dice.say("off_topic")
        if dice.chance(0.5):
            return self.answerable.listing_or_count(Group(kind), 0.5).text
        return self.answerable.attribute_of(Group(kind), attribute).text

    def beyond_facts(self) -> str:
        witness = self.sampler.witness()
        person = "person" in witness.kind.flags
        return self.dice.say(
            "beyond_facts",
            x=self.speaker.phrase(self.sampler.named(witness)),
            n=self.speaker.noun(witness.kind),
            ns=self.speaker.noun(witness.kind, True),
            a=self.speaker.noun(self.sampler.attribute(witness.kind)),
            person=person,
            thing=not person,
        )


def _words(phrases: list[str]) -> set[str]:
    """Crude stems of the longer words."""
    return {word[:5] for phrase in phrases for word in re.findall("[a-z]{4,}", phrase)}
