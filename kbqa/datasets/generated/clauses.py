"""Words for one restriction or ranking: as a predicate, or as a modifier after a noun."""

from __future__ import annotations

from abc import ABC, abstractmethod

from kbqa.datasets.generated import english
from kbqa.datasets.generated.grammar import Dice, Slot, Unsuitable
from kbqa.datasets.generated.meanings import (
    Alternatives,
    Amount,
    Compared,
    Counted,
    Excepting,
    Flagged,
    Group,
    Ranking,
    Related,
    Restriction,
    Sharing,
    Spelled,
    Tally,
    Valued,
)
from kbqa.datasets.generated.ontology import Attribute, Role, Worded
from kbqa.datasets.generated.population import Entity
from kbqa.datasets.generated.rendering import Layout
from kbqa.programs.language import Comparison, Period

_COMPARISON_RULES = {">": "above", "<": "below", ">=": "from", "<=": "upto", "=": "equal"}


class Clauses(ABC):
    def __init__(self, layout: Layout, dice: Dice) -> None:
        self.layout, self.dice = layout, dice
        # People who know a database's columns use their names.
        self.named_by_head: list[Tally] = []  # "which director has the most films" needs no verb
        self.literalness = 0.6 if layout.style.dump else 0.4 if layout.style.classes else 0.3

    @abstractmethod
    def phrase(self, group: Group, determiner: str | None = None) -> str: ...

    @abstractmethod
    def nominal(self, group: Group, many: bool) -> str: ...

    @abstractmethod
    def name(self, entity: Entity) -> str: ...

    def noun(self, thing: Worded, many: bool = False) -> str:
        noun = self.layout.labels.get(thing)
        if not noun or not self.dice.chance(self.literalness):
            noun = self.dice.pick(thing.nouns)
        if isinstance(thing, Attribute) and thing.type == "date" and noun.endswith(("ed", "built", "born")):
            noun = self.dice.pick(thing.nouns)  # a label such as "founded" makes a poor noun
        if isinstance(thing, Attribute) and thing.type == "count":
            return f"{self.dice.pick(('number of ', 'number of ', 'number of ', ''))}[{noun}]"
        return f"[{english.plural(noun) if many else noun}]"

    def role_noun(self, role: Role, many: bool = False) -> Slot:
        return bool(role.nouns) and (lambda: self.noun(role, many))

    def implicit(self, role: Role) -> bool:
        """Whether "has" or "of" is enough to say it."""
        return role.only and role in self.layout.paths

    def quoted(self, text: str, probability: float) -> str:
        quote = self.dice.pick("''\"") if self.dice.chance(probability) else ""
        return f"{quote}[{text}]{quote}"

    def attribute_slots(self, attribute: Attribute, high: bool = True) -> dict[str, Slot]:
        dice = self.dice
        adjective = dice.maybe(attribute.adjectives[high])
        if adjective in ("big", "large", "small") and attribute not in self.layout.paths:
            adjective = None
        return {
            "a": lambda: self.noun(attribute),
            "things": attribute.type == "count" and f"[{dice.pick(attribute.nouns)}]",
            "verb": dice.maybe([frame for frame in attribute.frames if "#" not in frame]),
            "adjective": adjective and english.mark(adjective),
            "er": adjective and english.degree(adjective, False),
            "est": adjective and english.degree(adjective, True),
            "date" if attribute.type == "date" else "quantity": True,
            "high" if high else "low": True,
            "much": attribute.type == "number" and not any("[ra" in frame for frame in attribute.frames),
        }

    def predicate(self, condition: Restriction) -> str:
        if isinstance(condition, Alternatives | Excepting):
            raise Unsuitable
        if condition.negated and isinstance(condition, Related) and condition.group.bare and self.dice.chance(0.4):
            return self.dice.say("has_none", **self.related_slots(condition))
        rule, slots = self.rule_and_slots(condition)
        if condition.negated and isinstance(condition, Related) and condition.group.conditions:
            inner = condition.group
            if not inner.ranking and not condition.role.single and self.dice.chance(0.7):
                none = self.dice.chance(0.4)
                slots["x"] = lambda: self.phrase(inner, "no" if none else "any")
                return "!" * (not none) + self.dice.say("is_related", **slots)
        return "!" * condition.negated + self.dice.say(f"is_{rule}", **slots)

    def finite(self, condition: Restriction, many: bool) -> str:
        if not isinstance(condition, Alternatives):
            return english.finite(self.predicate(condition), many, self.dice)
        first, second = (self.finite(option, many) for option in condition.options)
        return f"{self.dice.pick(('', '', '', 'either '))}{first} or {second}"

    def relative(self, predicate: str, group: Group, many: bool) -> str:
        short = english.reduced(predicate, self.dice) if self.dice.chance(0.58) else None
        return short or f"{self.pronoun(group)} {english.finite(predicate, many, self.dice)}"

    def pronoun(self, group: Group) -> str:
        return self.dice.pick(
            ("who", "who", "who", "that") if "person" in group.kind.flags else ("that", "that", "which")
        )

    def modifier(self, condition: Restriction, group: Group, many: bool) -> str:
        dice = self.dice
        if isinstance(condition, Excepting):
            return dice.say("except", x=self.name(condition.entity))
        if isinstance(condition, Alternatives):
            if dice.chance(0.6):
                return f"{self.pronoun(group)} {self.finite(condition, many)}"
            return " or ".join(self.modifier(option, group, many) for option in condition.options)
        if dice.chance(0.55 if isinstance(condition, Related) else 0.3):
            rule, slots = self.rule_and_slots(condition)
            try:
                return dice.say(
                    f"{'without' if condition.negated else 'with'}_{rule}", that=self.pronoun(group), **slots
                )
            except Unsuitable:
                pass
        return self.relative(self.predicate(condition), group, many)

    def rule_and_slots(self, condition: Restriction) -> tuple[str, dict[str, Slot]]:
        match condition:
            case Related(_, inner):
                return "any" if inner.bare else "related", self.related_slots(condition)
            case Flagged(attribute):
                return "flagged", {"a": self.noun(attribute)}
            case Valued():
                return "valued", self.valued_slots(condition)
            case Compared(attribute, comparison, Amount() as amount):
                return "compared", self.compared_slots(attribute, comparison, amount)
            case Compared(attribute, comparison, Group() | None as other):
                slots = self.attribute_slots(attribute, comparison == ">")
                return ("than_other", {**slots, "x": lambda: self.phrase(other)}) if other else ("than_average", slots)
            case Counted(tally, comparison, amount):
                return "counted", self.tally_slots(tally, amount.text in ("1", "one")) | self.amount_slots(
                    comparison, amount
                )
            case Spelled(attribute, text, how):
                piece = self.dice.say("letter" if len(text) == 1 else "substring", x=self.quoted(text, 0.85))
                return "spelled", {"a": self.noun(attribute), "x": piece, how: True}
            case Sharing():
                return "sharing", self.sharing_slots(condition)
        raise Unsuitable

    def related_slots(self, condition: Related) -> dict[str, Slot]:
        role, inner, dice = condition.role, condition.group, self.dice
        back = dice.maybe(role.reverse.frames)
        several = len(inner.named) > 1 or inner.many
        slots: dict[str, Slot] = {
            "verb": dice.maybe(role.frames),
            "r": self.role_noun(role),
            "rs": self.role_noun(role, not role.single),
            "q": self.role_noun(role.reverse),
            "the" if role.reverse.single else "one_of": True,
            "single" if role.single else "multiple": True,
            "implicit": self.implicit(role),
            "prep": role in self.layout.paths and dice.maybe(role.prepositions),
        }
        if inner.bare:
            anyone = "person" in inner.kind.flags and dice.pick(
                ("anyone", "anybody") if condition.negated else ("someone",)
            )
            return slots | {
                "n": lambda: self.nominal(inner, False),
                "ns": lambda: self.nominal(inner, True),
                "anyone": anyone,
                "any": dice.pick(
                    ("any", "any", "any", "a") if condition.negated else ("any", "some", "a", "at least one")
                ),
                "positive": not condition.negated,
            }
        slots |= {"x": lambda: self.phrase(inner), "named": bool(inner.named), "described": not inner.named}
        if back and (inner.named or dice.chance(0.3)):
            negation = "!" * condition.negated
            stem, preposition = english.split_preposition(back)
            slots["x_verb"] = lambda: f"{self.phrase(inner)} {english.finite(negation + back, several, dice)}"
            slots["x_stem"] = lambda: f"{self.phrase(inner)} {english.finite(negation + stem, several, dice)}"
            slots["back_prep"] = preposition
            slots["where"] = "place" in role.owner.flags and preposition in ("in", "at")
        return slots

    def valued_slots(self, condition: Valued) -> dict[str, Slot]:
        attribute, dice = condition.attribute, self.dice
        often = 0.7 if attribute.type == "text" else 0.3 if self.layout.style.dump else 0.06
        value = " or ".join(self.quoted(value, often) for value in condition.values)
        return {
            "a": self.noun(attribute),
            "v": "either " + value if len(condition.values) > 1 and dice.chance(0.3) else value,
            "verb": dice.maybe(attribute.frames),
            "adjective": "adjective" in attribute.flags and self.value_adjective(condition),
            "noun": "noun" in attribute.flags and value,
        }

    def value_adjective(self, condition: Valued) -> str:
        return " or ".join(f"[{condition.attribute.values.get(value, value)}]" for value in condition.values)

    def amount_slots(self, comparison: Comparison, amount: Amount, unit: str = "") -> dict[str, Slot]:
        rule = "between" if amount.upper_text else _COMPARISON_RULES[comparison]
        n, m = f"[{amount.text}]", f"[{amount.upper_text}]"
        if amount.alternative:
            rule, n = "either", f"{n} or [{amount.alternative.text}]"
        day = isinstance(amount.quantity, Period) and amount.quantity.first == amount.quantity.last
        return {
            "n": n + unit,
            "amount": lambda: self.dice.say(f"amount_{rule}", n=n, m=m) + unit,
            "level": lambda: self.dice.say(f"level_{rule}", n=n + unit * (rule != "between"), m=m + unit),
            "time": lambda: self.dice.say(
                f"time_{rule}", n=n, m=m, on="on" if day else "in", year=amount.text.isdigit()
            ),
            "equal" if amount.alternative else rule: True,
        }

    def compared_slots(self, attribute: Attribute, comparison: Comparison, amount: Amount) -> dict[str, Slot]:
        dice = self.dice
        unit = f" [{dice.pick(attribute.units)}]" if attribute.units and dice.chance(0.5) else ""
        slots = self.attribute_slots(attribute, comparison != "<") | self.amount_slots(comparison, amount, unit)
        slots["strict"], slots["unit"] = comparison in ("<", ">"), bool(unit)
        slots["stage"] = "level" in attribute.flags
        if template := dice.maybe([frame for frame in attribute.frames if "#" in frame]):
            bare = self.amount_slots(comparison, amount)
            slots["whole"] = lambda: template.replace("#", dice.say("just_amount", **bare))
        return slots

    def tally_slots(self, tally: Tally, one: bool = False) -> dict[str, Slot]:
        role, members, function, attribute = tally
        dice = self.dice
        back = dice.maybe(role.reverse.frames)
        slots: dict[str, Slot] = {
            "verb": dice.maybe(role.frames),
            "ns": lambda: self.nominal(members, not one),
            "implicit": self.implicit(role) or tally in self.named_by_head,
            "rs": members.bare and self.role_noun(role, not one),
            "back": back and english.reduced(back, dice),
        }
        if attribute is None:
            return slots | {"counting": True}
        return slots | {"fa": lambda: f"{dice.say(function)} {self.noun(attribute)}"}

    def sharing_slots(self, condition: Sharing) -> dict[str, Slot]:
        feature, dice = condition.feature, self.dice
        slots: dict[str, Slot] = {"x": lambda: self.name(condition.entity), "verb": dice.maybe(feature.frames)}
        if isinstance(feature, Attribute):
            if feature.type == "date":
                slots["verb"] = None
            return slots | {"a": self.noun(feature), "n": self.noun(feature)}
        kind = self.noun(feature.target)
        return slots | {
            "a": self.role_noun(feature) or (feature.only and kind),
            "n": kind,
            "together": "person" in feature.owner.flags and not feature.single and "place" not in feature.target.flags,
            "peer": dice.maybe(feature.peer_frames),
        }

    def ranking_predicate(self, ranking: Ranking) -> str:
        dice = self.dice
        extreme: dict[str, Slot] = {"high" if ranking.largest else "low": True}
        if isinstance(ranking.by, Tally):
            return dice.say("is_top_tally", **self.tally_slots(ranking.by), **extreme, quantity=True)
        slots = self.attribute_slots(ranking.by, ranking.largest)
        if template := dice.maybe([frame for frame in ranking.by.frames if "#" in frame and not frame.endswith("#")]):
            slots["whole"] = template.replace("#", dice.say("most", **extreme))
        return dice.say("is_top", **slots)
