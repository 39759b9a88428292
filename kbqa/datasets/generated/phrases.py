"""Words for a whole group: a noun phrase, or a question that asks for its members."""

from __future__ import annotations

import re

from kbqa.datasets.generated import english
from kbqa.datasets.generated.clauses import Clauses
from kbqa.datasets.generated.grammar import Slot, Unsuitable
from kbqa.datasets.generated.meanings import (
    Alternatives,
    Amount,
    Compared,
    Excepting,
    Flagged,
    Group,
    Ranking,
    Related,
    Restriction,
    Sharing,
    Tally,
    Valued,
)
from kbqa.datasets.generated.ontology import Attribute, Role
from kbqa.datasets.generated.population import Entity

_COUNTS = {2: "two", 3: "three", 4: "four", 5: "five", 10: "ten"}
_MAX_POSSESSOR_WORDS = 5


class Speaker(Clauses):
    def name(self, entity: Entity) -> str:
        dump, kind = self.layout.style.dump, entity.kind
        name = self.quoted(entity.name, 0.25 if dump else 0.04)
        if not self.dice.chance(0.35 if dump else 0.14):
            return (
                name
                if "person" in kind.flags or entity.name.startswith("The") or self.dice.chance(0.9)
                else f"the {name}"
            )
        person, place = "person" in kind.flags, "place" in kind.flags
        return self.dice.say(
            "mention", x=name, n=self.noun(kind), thing=not person, place=place, titled="titled" in kind.flags
        )

    def phrase(self, group: Group, determiner: str | None = None) -> str:
        if group.named and isinstance(pin := next(iter(group.conditions), None), Related):
            links = [f" {word} " for word in pin.role.prepositions] + [" ", ", "] * ("place" in pin.group.kind.flags)
            return f"[{group.named[0].name}]{self.dice.pick(links)}[{pin.group.named[0].name}]"
        if group.named:
            return (" and " if group.many else " or ").join(map(self.name, group.named))
        if determiner is None:
            determiner = (
                "the"
                if group.definite or group.ranking
                else self.dice.pick(("", "", "", "any", "some"))
                if group.many
                else "a"
            )
        return self.described(group, group.many, determiner)

    def nominal(self, group: Group, many: bool) -> str:
        return self.described(group, many, "")

    def described(self, group: Group, many: bool, determiner: str, conditions: list[Restriction] | None = None) -> str:
        """A noun phrase with the group's ranking and conditions, or with only the given conditions."""
        dice = self.dice
        ranking = group.ranking if conditions is None else None
        left = list(group.conditions if conditions is None else conditions)
        retold = [self.out_and_back(condition) or condition for condition in left]
        other, left = retold != left, retold
        head, owner = self.head(group, many, left)
        for condition in list(left):
            if before := self.premodifier(condition):
                head = f"{before} {head}"
                left.remove(condition)
        if other or (any(isinstance(condition, Sharing) for condition in left) and dice.chance(0.3)):
            head = f"other {head}"
        last = ""
        if ranking:
            head, last = self.ranked(ranking, head, group, many)
        if last and any(isinstance(c, Related) and not c.group.named for c in group.conditions) and dice.chance(0.8):
            raise Unsuitable  # it would seem to rank the related things
        if owner:
            if (
                determiner == "the"
                and len(owner.split()) <= _MAX_POSSESSOR_WORDS
                and owner.endswith("]")
                and dice.chance(0.4)
            ):
                determiner = english.possessive(owner)
            else:
                head = f"{head} of {owner}"
        return " ".join(filter(None, (determiner, head, self.modifiers(left, group, many), last)))

    def out_and_back(self, condition: Restriction) -> Related | None:
        """Now and then, sharing told as two hops: "other films by the director of X"."""
        if isinstance(condition, Sharing) and isinstance(role := condition.feature, Role) and self.dice.chance(0.25):
            topic = Group(role.owner, named=(condition.entity,), many=False)
            return Related(role, Group(role.target, conditions=[Related(role.reverse, topic)], many=not role.single))
        return None

    def head(self, group: Group, many: bool, left: list[Restriction]) -> tuple[str, str]:
        """The noun, and whose it is. A condition that the noun expresses is taken from `left`."""
        dice = self.dice
        group.kind_said = False
        if group.subclass:
            noun = group.subclass[1]
            return f"[{english.plural(noun) if many else noun}]", ""
        for condition in left:
            noun = owner = ""
            if condition.negated:
                continue
            if isinstance(condition, Related):
                role, inner = condition.role.reverse, condition.group
                if role.nouns and dice.chance(0.3 if inner.bare else 0.6):
                    noun, owner = self.noun(role, many), "" if inner.bare else self.phrase(inner)
                elif self.implicit(role) and not inner.bare and dice.chance(0.14):
                    noun, owner, group.kind_said = self.noun(group.kind, many), self.phrase(inner), True
            elif isinstance(condition, Valued) and "noun" in condition.attribute.flags and dice.chance(0.55):
                noun = " or ".join(f"[{english.plural(value) if many else value}]" for value in condition.values)
            elif isinstance(condition, Sharing) and isinstance(condition.feature, Role):
                peer = dice.maybe(condition.feature.peer_nouns)
                if peer and dice.chance(0.5):
                    noun, owner = f"[{english.plural(peer) if many else peer}]", self.name(condition.entity)
            if noun:
                left.remove(condition)
                return noun, owner
        group.kind_said = True
        return self.kind_noun(group, many), ""

    def kind_noun(self, group: Group, many: bool) -> str:
        """The class's noun, or that of a role which the rest of the description implies: "which actors starred in"."""
        by = group.ranking.by if group.ranking and group.ranking.largest else None
        if isinstance(by, Tally) and by.role.reverse.nouns and self.dice.chance(0.5):
            self.named_by_head = [by]
            return self.noun(by.role.reverse, many)
        for condition in group.conditions:
            related = isinstance(condition, Related) and not condition.negated and condition.role.reverse
            if related and related.nouns and related.frames and "person" in group.kind.flags and self.dice.chance(0.25):
                return self.noun(related, many)
        return self.noun(group.kind, many)

    def premodifier(self, condition: Restriction) -> str | None:
        dice = self.dice
        if isinstance(condition, Valued) and condition.attribute.type == "value":
            if dice.chance(0.55 if "adjective" in condition.attribute.flags else 0.2):
                if not condition.negated:
                    return self.value_adjective(condition)
                return f"non-{self.value_adjective(condition)}" if dice.chance(0.2) else None
        elif condition.negated:
            return None
        elif isinstance(condition, Flagged) and dice.chance(0.65):
            return self.noun(condition.attribute)
        elif isinstance(condition, Related) and len(condition.group.named) == 1:
            if self.implicit(condition.role) and condition.role.single and dice.chance(0.1):
                return f"[{condition.group.named[0].name}]"
        elif isinstance(condition, Compared) and condition.comparison == "=" and dice.chance(0.25):
            amount, attribute = condition.operand, condition.attribute
            if isinstance(amount, Amount) and amount.text.isdigit() and not (amount.upper_text or amount.alternative):
                if "level" in attribute.flags:
                    return f"{self.noun(attribute)} [{amount.text}]"
                if attribute.type == "count":
                    return f"[{amount.text}]{dice.pick('  -')}[{attribute.nouns[0].removesuffix('s')}]"
                if attribute.type == "date" and attribute.labels[0].startswith(("release", "model", "publication")):
                    return f"[{amount.text}]" if attribute in self.layout.paths else None
        return None

    def ranked(self, ranking: Ranking, head: str, group: Group, many: bool) -> tuple[str, str]:
        """The noun with what a ranking puts before it, and what the ranking puts last."""
        dice, last = self.dice, ""
        count = f"[{dice.pick((str(ranking.k), _COUNTS[ranking.k]))}]" if ranking.k else ""
        slots = self.attribute_slots(ranking.by, ranking.largest) if isinstance(ranking.by, Attribute) else {}
        if slots.get("est") and dice.chance(0.62):
            head = f"{slots['est']} {head}"
        elif slots and dice.chance(0.2 if count else 0.07):
            before, _, last = dice.say("top_by", k=bool(count), **slots).partition("~")
            return (before.replace("#", count) if "#" in before else f"{count} {before}") + f" {head}", last
        else:
            last = self.relative(self.ranking_predicate(ranking), group, many)
        if count:
            head = f"{'top ' if dice.chance(0.35) else ''}{count} {head}"
        return head, last

    def modifiers(self, conditions: list[Restriction], group: Group, many: bool) -> str:
        dice = self.dice
        if len(conditions) > 1 and dice.chance(0.4) and not any(isinstance(c, Excepting) for c in conditions):
            return f"{self.pronoun(group)} {self.conjoined(conditions, many)}"
        said = ""
        for modifier in sorted((self.modifier(condition, group, many) for condition in conditions), key=_heaviness):
            said += f" and {modifier}" if said and (_heaviness(said)[0] or dice.chance(0.3)) else f" {modifier}"
        return said.strip()

    def conjoined(self, conditions: list[Restriction], many: bool) -> str:
        first, second = conditions[0], conditions[-1]
        if len(conditions) == 2 and isinstance(first, Related) and isinstance(second, Related):
            frame = self.dice.maybe(first.role.frames)
            if frame and first.role is second.role and not first.negated and self.dice.chance(0.7):
                link = "{} but not {}" if second.negated else self.dice.pick(("both {} and {}", "{} and {}"))
                objects = link.format(self.phrase(first.group), self.phrase(second.group))
                return english.finite(f"{frame} {objects}", many, self.dice)
        said = self.finite(first, many)
        for condition in conditions[1:]:
            link = (
                "but" if condition.negated and self.dice.chance(0.6) else self.dice.pick(("and",) * 9 + ("and also",))
            )
            said += f" {link} {self.finite(condition, many)}"
        return said

    def which(self, group: Group, counting: bool = False) -> str:
        """ "Which ... ?" or "How many ... ?", with no question mark."""
        dice = self.dice
        many = counting or group.many
        word = "how many" if counting else dice.pick(("which", "which", "what"))
        if counting and dice.chance(0.08):
            word += dice.pick((" different", " distinct"))
        if group.ranking:
            return self.which_ranked(group, group.ranking, word)
        candidates = [condition for condition in group.conditions if not isinstance(condition, Excepting)]
        main = dice.pick(candidates)
        if dice.chance(0.6):
            main = next((condition for condition in candidates if isinstance(condition, Related)), main)
        rest = [condition for condition in group.conditions if condition is not main]
        if rest and len(candidates) == len(group.conditions) and dice.chance(0.35):
            return f"{word} {self.described(group, many, '', [])} {self.conjoined(candidates, many)}"
        if not rest and (retold := self.out_and_back(main)) and (frame := dice.maybe(retold.role.reverse.frames)):
            inner, things = retold.group, self.described(group, many, "", [])
            return dice.say(
                "other_things",
                which=f"{word} other {things}",
                which_plain=f"{word} {things}",
                what=not (counting or group.subclass) and ("who" if "person" in group.kind.flags else "what"),
                x_verb=lambda: english.inverted(self.phrase(inner), frame, inner.many, dice),
                also=not frame.lstrip("^").startswith("be ")
                and (lambda: f"{self.phrase(inner)} also {english.finite(frame, inner.many, dice)}"),
            )
        if isinstance(main, Sharing) and dice.chance(0.3):
            word += " other"
        who = not (rest or counting or group.subclass) and "person" in group.kind.flags and dice.chance(0.6)
        if isinstance(main, Related) and not main.group.bare and not main.negated and dice.chance(0.6):
            asked = self.fronted(group, main, rest, word, who, counting)
            if asked:
                return asked
        if who:
            group.kind_said = False
            return f"who {'else ' if isinstance(main, Sharing) and dice.chance(0.4) else ''}{self.finite(main, False)}"
        subject = f"{word} {self.described(group, many, '', rest)}"
        if dice.chance(0.12 if counting else 0.03) and not isinstance(main, Alternatives):
            modifier = self.modifier(main, group, many)
            if counting or not _heaviness(modifier)[0]:
                return dice.say(
                    "there_are", which=subject, modifier=modifier, many=many, light=not _heaviness(modifier)[0]
                )
        return f"{subject} {self.finite(main, many)}"

    def which_ranked(self, group: Group, ranking: Ranking, word: str) -> str:
        dice = self.dice
        if ranking.k:
            word += f" [{dice.pick((str(ranking.k), _COUNTS[ranking.k]))}]"

        def wins() -> str:
            return english.finite(self.ranking_predicate(ranking), group.many, dice)

        if (
            "person" in group.kind.flags
            and not (group.conditions or group.subclass or group.many)
            and dice.chance(0.25)
        ):
            return f"who {wins()}"
        return dice.say(
            "which_top",
            word=word,
            wins=wins,
            n=lambda: self.described(group, group.many, "", group.conditions),
            all=not ranking.k
            and bool(group.conditions)
            and (lambda: self.described(group, True, "the", group.conditions)),
        )

    def fronted(
        self, group: Group, main: Related, rest: list[Restriction], word: str, who: bool, counting: bool
    ) -> str:
        """A question whose subject is the related group: "which films did Ann direct"."""
        dice, role, inner = self.dice, main.role.reverse, main.group
        plain = not (rest or counting or group.subclass)
        many = counting or group.many
        frame = dice.maybe(role.frames)
        stem, preposition = english.split_preposition(frame or "")
        group.kind_said = False

        def asked(predicate: str | None) -> Slot:
            return predicate and (lambda: english.inverted(self.phrase(inner), predicate, inner.many, dice))

        ask = dice.maybe(role.asks) if plain else None
        if not (frame or role.nouns or self.implicit(role)):
            return ""
        return dice.say(
            "fronted",
            which=lambda: "who" if who else f"{word} {self.described(group, many, '', rest)}",
            which_role=not (rest or group.subclass)
            and bool(role.nouns)
            and (lambda: f"{word} {self.noun(role, many)}"),
            x_verb=asked(frame),
            x_stem=asked(stem if preposition else None),
            x_have=asked("have"),
            x_be=asked("be"),
            statement=frame and (lambda: f"{self.phrase(inner)} {english.finite(frame, inner.many, dice)}"),
            prep=not who and preposition,
            any_prep=preposition,
            bare_prep=role in self.layout.paths and dice.maybe(role.prepositions),
            implicit=not who and self.implicit(role),
            place=plain and "place" in group.kind.flags,
            at=preposition in ("in", "at"),
            source=preposition in ("from", "to"),
            thing=plain and not {"person", "place"} & group.kind.flags,
            ask=ask and (lambda: self.about(ask, inner)),
        )

    def about(self, ask: str, group: Group) -> str:
        """One of a domain's own questions, about this group."""
        if group.many:
            ask = re.sub(r"\b(does|is|was|has) @", lambda verb: _PLURAL_VERBS[verb[1]] + " @", ask)
        return ask.replace("@", self.phrase(group))

    def each(self, group: Group) -> str:
        return self.described(group, False, self.dice.pick(("each", "each", "every")))


_PLURAL_VERBS = {"does": "do", "is": "are", "was": "were", "has": "have"}


def _heaviness(modifier: str) -> tuple[bool, int]:
    """Clauses come after phrases, and long ones last."""
    return modifier.lstrip().startswith(("that ", "who", "which ", "where ")), len(modifier)
