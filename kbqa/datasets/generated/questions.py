"""The forms of question. Each draws a meaning and words it, and says how to translate it once the text is known."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from kbqa.datasets.generated import english
from kbqa.datasets.generated.grammar import Slot, Unsuitable
from kbqa.datasets.generated.meanings import Amount, Compared, Group, Ranking, Related, Sharing, Valued
from kbqa.datasets.generated.ontology import Attribute
from kbqa.datasets.generated.phrases import Speaker
from kbqa.datasets.generated.sampling import Sampler, adds_up
from kbqa.datasets.generated.translating import Translator
from kbqa.programs import language as lang
from kbqa.programs.language import Measure


class Draft(NamedTuple):
    text: str
    translate: Callable[[Translator], lang.Program]


class Questions:
    """Questions whose answer is one set or one value."""

    def __init__(self, sampler: Sampler, speaker: Speaker) -> None:
        self.sampler, self.speaker = sampler, speaker
        self.dice, self.layout = sampler.dice, sampler.layout

    def fact(self) -> Draft:
        witness = self.sampler.witness()
        if self.dice.chance(0.5):
            topic = self.sampler.topic(witness)
            if self.dice.chance(0.04):
                topic = Group(witness.kind, named=(witness, self.sampler.peer(witness)))
            return self.attribute_of(topic, self.sampler.fact(witness)[0])
        return self.listing_or_count(self.sampler.chain(witness, 1), 0.12)

    def chain(self) -> Draft:
        witness, hops = self.sampler.witness(), self.dice.weighted({2: 66, 3: 31, 4: 3})
        if self.dice.chance(0.42):
            return self.attribute_of(self.sampler.chain(witness, hops - 1), self.sampler.fact(witness)[0])
        return self.listing_or_count(self.sampler.chain(witness, hops), 0.1)

    def filtered(self) -> Draft:
        group = self.sampler.filtered(self.sampler.witness(), self.dice.weighted({0: 11, 1: 60, 2: 26, 3: 3}))
        if self.dice.chance(0.2):
            return self.attribute_of(group, self.column(group))
        return self.listing_or_count(group, 0.5 if group.bare else 0.33)

    def superlative(self) -> Draft:
        sampler, dice = self.sampler, self.dice
        witness = sampler.witness()
        group = sampler.best(witness, dice.weighted({0: 58, 1: 39, 2: 3}))
        for odds in (0.2, 0.15) if self.layout.style.dump else (0.36, 0.25):
            if not dice.chance(odds):
                break
            role, witness = sampler.step(witness)
            many = group.many or not role.single
            group = Group(role.target, conditions=[Related(role.reverse, group)], many=many)
            if many and dice.chance(0.4):
                by = sampler.attribute(role.target, "number", "count", "date")
                group.ranking, group.many = Ranking(by, dice.chance(0.65)), False
        if dice.chance(0.3):
            return self.attribute_of(group, self.column(group))
        return self.listing_or_count(group, 0.25 if group.many and not group.ranking else 0)

    def some_group(self, odds_of_all: float) -> Group:
        witness = self.sampler.witness()
        if self.dice.chance(odds_of_all):
            return self.sampler.everything(witness)
        if self.dice.chance(0.65):
            return self.sampler.filtered(witness, self.dice.pick((1, 1, 1, 1, 2)))
        group = self.sampler.chain(witness, self.dice.pick((1, 1, 1, 2)))
        if not group.many:
            raise Unsuitable
        return group

    def column(self, group: Group) -> Attribute:
        if group.kind in self.layout.ids and self.dice.chance(0.15):
            return self.layout.ids[group.kind]
        return self.sampler.attribute(group.kind)

    def phrase(self, group: Group) -> Callable[[], str]:
        """The group as the thing asked about."""
        determiner = self.dice.pick(("the", "the", "the", "", "", "all", "all the"))
        return lambda: self.speaker.phrase(group, determiner if group.many and not group.ranking else None)

    def request_slots(self, group: Group) -> dict[str, Slot]:
        return {
            "x": self.phrase(group),
            "is": "are" if group.many else "is",
            "many" if group.many else "one": True,
            "person": "person" in group.kind.flags,
            "their": "their"
            if group.many
            else self.dice.pick(("their", "his or her", "the"))
            if "person" in group.kind.flags
            else "its",
            "which": not (group.bare or group.named) and (lambda: self.speaker.which(group)),
            "bare": group.bare and (lambda: self.speaker.nominal(group, True)),
        }

    def listing_or_count(self, group: Group, odds_of_count: float) -> Draft:
        dice, speaker = self.dice, self.speaker
        if group.many and dice.chance(odds_of_count):
            text = dice.say(
                "count",
                how_many=not group.bare and (lambda: speaker.which(group, counting=True)),
                xs=lambda: speaker.nominal(group, True),
                bare=group.bare,
            )
            return Draft(text, lambda t: lang.Aggregate(t.members(group), Measure((), "count")))
        if group.kind in self.layout.names and dice.chance(0.35 if self.layout.style.dump else 0.07):
            return self.attribute_of(group, self.layout.names[group.kind])
        first = group.conditions[0] if len(group.conditions) == 1 and not group.ranking else None
        example = bool(first) and group.many and (lambda: speaker.described(group, False, "a"))
        slots = self.request_slots(group)
        return Draft(
            dice.say("listing", example=example, nominal=lambda: speaker.nominal(group, group.many), **slots),
            lambda t: t.members(group),
        )

    def attribute_of(self, group: Group, attribute: Attribute) -> Draft:
        dice, speaker = self.dice, self.speaker
        refuse_circular(group, attribute)
        slots = self.request_slots(group) | speaker.attribute_slots(attribute)
        frame, ask = dice.maybe(attribute.frames), dice.maybe(attribute.asks)

        def asked(predicate: str) -> Slot:
            return lambda: english.inverted(speaker.phrase(group), predicate, group.many, dice)

        if attribute.type == "value" and group.many and dice.chance(0.2):
            slots["different"] = True
        stem, preposition = english.split_preposition(frame or "")
        simple = bool(group.named) or (group.bare and not group.many)
        slots |= {
            "as": lambda: speaker.noun(attribute, group.many and dice.chance(0.75)),
            "ask": ask and (lambda: speaker.about(ask, group)),
            "x_verb": frame and "#" not in frame and asked(frame),
            "x_stem": preposition and "#" not in stem and asked(stem),
            "x_have": attribute.type not in ("name", "id") and asked("have"),
            "x_be": asked("be"),
            "prep": preposition,
            "whose": lambda: _whose(speaker.phrase(group)),
            "each": group.many and not (group.ranking or group.named) and (lambda: speaker.each(group)),
            "named": simple,
            "kind": lambda: speaker.noun(group.kind),
            "classifies": bool({"kind", "type"} & set(attribute.nouns)),
            "unit": dice.maybe(attribute.units),
            "number": attribute.type == "number",
            "value": attribute.type == "value",
            "nominal": not group.named and group.bare and (lambda: speaker.nominal(group, False)),
        }
        return Draft(dice.say("attribute", **slots), lambda t: t.follow(t.members(group, attribute), t.path(attribute)))

    def function(self, attribute: Attribute) -> lang.Function:
        if attribute.type == "date":
            return self.dice.pick(("minimum", "maximum"))
        return self.dice.weighted({"average": 40, "sum": 28 * adds_up(attribute), "maximum": 20, "minimum": 12})

    def function_word(self, function: lang.Function, attribute: Attribute) -> str:
        return self.dice.say(f"{function}_date" if attribute.type == "date" else function)

    def aggregate(self) -> Draft:
        dice, speaker = self.dice, self.speaker
        group = self.some_group(0.4)
        if dice.chance(0.2):
            return self.distinct_values(group)
        attribute = self.sampler.attribute(group.kind, "number", "count", dice.pick(("number", "number", "date")))
        function = self.function(attribute)
        measured = [(function, attribute)]
        slots = self.request_slots(group) | speaker.attribute_slots(attribute, function != "minimum")
        if dice.chance(0.28):
            other = attribute if dice.chance(0.7) else self.sampler.attribute(group.kind, "number", "count")
            for _ in range(dice.pick((1, 1, 2)) if other is attribute else 1):
                if (extra := (self.function(other), other)) not in measured:
                    measured.append(extra)
        words = [self.function_word(*pair) for pair in measured]
        if len(measured) == 1:
            frame, ask = slots["verb"], dice.maybe(attribute.asks)
            slots |= {
                function: True,
                "x_have": lambda: english.inverted(speaker.phrase(group), "have", True, dice),
                "x_verb": isinstance(frame, str) and english.inverted(speaker.phrase(group), frame, True, dice),
                "ask": ask and (lambda: speaker.about(ask, group)),
                "as": lambda: speaker.noun(attribute, True),
            }
        if measured[-1][1] is attribute:
            asked = f"{listed(words)} {speaker.noun(attribute)}"
        else:
            asked = listed([f"{word} {speaker.noun(a)}" for word, (_, a) in zip(words, measured, strict=True)])
        slots |= {"fa": asked, "singular": lambda: speaker.described(group, False, "a"), "everything": group.bare}

        def translate(t: Translator) -> lang.Program:
            members = t.members(group, attribute)
            measures = tuple(Measure(t.path(a), f) for f, a in measured)
            return lang.Summary(members, measures) if len(measures) > 1 else lang.Aggregate(members, measures[0])

        return Draft(dice.say("aggregate", **slots), translate)

    def distinct_values(self, group: Group) -> Draft:
        attribute = self.sampler.key(group.kind)
        refuse_circular(group, attribute)
        slots = self.request_slots(group) | {"as": self.speaker.noun(attribute, True)}
        if self.dice.chance(0.4):
            text = self.dice.say("different", **slots)
            return Draft(text, lambda t: t.follow(t.members(group, attribute), t.path(attribute)))
        text = self.dice.say("distinct", **slots)
        return Draft(
            text,
            lambda t: lang.Aggregate(t.follow(t.members(group, attribute), t.path(attribute)), Measure((), "count")),
        )

    def shared_values(self) -> Draft:
        """The values that things of one description have, and things of another have too, or never."""
        dice, speaker = self.dice, self.speaker
        witness = self.sampler.witness()
        attribute = self.sampler.attribute(witness.kind, "value")
        one = self.sampler.compared(witness) if dice.chance(0.6) else self.sampler.condition(witness)
        other = self.sampler.condition(dice.pick(self.sampler.population.entities[witness.kind]))
        if isinstance(one, Compared) and isinstance(one.operand, Amount):
            other = self.sampler.opposite(one)
        if one.negated or other.negated:
            raise Unsuitable
        first, second = Group(witness.kind, conditions=[one]), Group(witness.kind, conditions=[other])
        refuse_circular(first, attribute)
        refuse_circular(second, attribute)
        never = dice.chance(0.2)
        words: dict[str, Slot] = {"as": speaker.noun(attribute, dice.chance(0.8))}
        text = dice.say(
            "unshared_values" if never else "shared_values",
            xs=speaker.nominal(first, True),
            ys=speaker.nominal(second, True),
            **words,
        )

        def translate(t: Translator) -> lang.Program:
            values, back = t.follow(t.members(first), t.path(attribute)), t.back(attribute)
            condition = t.positive(other, second, back + t.narrowing(back, second))
            return lang.Where(values, lang.Not(condition) if never else condition)

        return Draft(text, translate)

    def yes_or_no(self) -> Draft:
        dice, speaker, sampler = self.dice, self.speaker, self.sampler
        witness = sampler.witness()
        if dice.chance(0.22):
            group = sampler.filtered(witness, dice.pick((1, 1, 2)))
            text = dice.say("exists", xs=lambda: speaker.nominal(group, True), x=lambda: speaker.nominal(group, False))
            return Draft(text, lambda t: lang.Exists(t.members(group)))
        subject = sampler.named(witness if dice.chance(0.6) else sampler.peer(witness))
        condition = sampler.condition(witness)
        if condition.negated or (isinstance(condition, Valued) and len(condition.values) > 1):
            raise Unsuitable
        name, predicate = speaker.phrase(subject), speaker.predicate(condition)
        text = dice.say(
            "whether",
            question=english.inverted(name, predicate, False, dice),
            statement=f"{name} {english.finite(predicate, False, dice)}",
        )
        return Draft(text, lambda t: lang.Exists(lang.Where(t.members(subject), t.condition(condition, subject))))

    def pair(self) -> Draft:
        dice, speaker, sampler = self.dice, self.speaker, self.sampler
        first = sampler.witness()
        second = sampler.peer(first)
        both = sampler.named(first, second)
        slots: dict[str, Slot] = {
            "x": speaker.name(first),
            "y": speaker.name(second),
            "which": "who"
            if "person" in first.kind.flags
            else dice.fill(f"(which|which|which one|which {speaker.noun(first.kind)})"),
        }
        largest = dice.chance(0.7)
        if dice.chance(0.15):
            tally = sampler.tally(first, measured=0)
            text = dice.say("pair_tally", more="more" if largest else "fewer", **slots, **speaker.tally_slots(tally))
            return Draft(text, lambda t: lang.Top(t.members(both), t.tally(tally), largest))
        attribute = sampler.attribute(first.kind, "number", "count", "date")
        slots |= speaker.attribute_slots(attribute, largest)
        frame = slots["verb"]
        slots["verbs"] = isinstance(frame, str) and english.present_or_past(frame)
        if attribute.type == "date" or dice.chance(0.6):
            text = dice.say("pair", **slots)
            return Draft(text, lambda t: lang.Top(t.members(both), Measure(t.path(attribute)), largest))

        def translate(t: Translator) -> lang.Program:
            measure = Measure(t.path(attribute), "maximum")
            return lang.Difference(lang.Aggregate(t.things(first), measure), lang.Aggregate(t.things(second), measure))

        return Draft(dice.say("difference", **slots), translate)


def listed(items: list[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"


def refuse_circular(group: Group, attribute: Attribute) -> None:
    """Nobody asks for the colour of the red cars."""
    for condition in group.conditions:
        if attribute is (
            condition.attribute
            if isinstance(condition, Valued)
            else isinstance(condition, Sharing) and condition.feature
        ):
            raise Unsuitable


def _whose(phrase: str) -> str:
    if len(phrase.split()) > 5 or not phrase.endswith("]"):
        raise Unsuitable
    return english.possessive(phrase)
