"""Questions that ask for several columns, an order, or something about each group."""

from __future__ import annotations

import re

from kbqa.datasets.generated import english
from kbqa.datasets.generated.grammar import Slot, Unsuitable
from kbqa.datasets.generated.meanings import Counted, Group, Tally
from kbqa.datasets.generated.ontology import Attribute, Role
from kbqa.datasets.generated.questions import Draft, Questions, listed, refuse_circular
from kbqa.datasets.generated.translating import Translator
from kbqa.programs import language as lang
from kbqa.programs.language import Measure

# An attribute, a related thing, or an attribute of one.
_Column = tuple[Role | None, Attribute | None]


class TableQuestions(Questions):
    def columns(self, group: Group, count: int) -> list[_Column]:
        dice, sampler, names = self.dice, self.sampler, self.layout.names
        columns: list[_Column] = [(None, names[group.kind])] if group.kind in names and dice.chance(0.65) else []
        if group.kind in self.layout.name_parts and count > 1 and dice.chance(0.45):
            columns = [(None, part) for part in self.layout.name_parts[group.kind]]
        if group.kind in self.layout.ids and count > 1 and dice.chance(0.22):
            columns.insert(0, (None, self.layout.ids[group.kind]))
        while len(columns) < count:
            column: _Column = (None, self.column(group))
            if dice.chance(0.17):
                role = dice.pick([role for role in sampler.roles[group.kind] if role.nouns or role.only])
                column = role, dice.pick((None, None, names.get(role.target), sampler.attribute(role.target)))
            if column in columns:
                break
            columns.append(column)
        if dice.chance(0.2):
            dice.shuffle(columns)
        return columns

    def column_words(self, columns: list[_Column], many: bool) -> str:
        words = []
        for role, attribute in columns:
            if role is None:
                assert attribute is not None
                words.append(self.speaker.noun(attribute, many))
                continue
            related = self.speaker.noun(role if role.nouns else role.target, many and not attribute)
            words.append(
                self.dice.say("related_column", r=related, a=self.speaker.noun(attribute, many))
                if attribute
                else related
            )
        said = listed(words)
        if self.dice.chance(0.6):
            said = re.sub(r"\[(first|middle) names?\](?=(,| and) \[(middle|last) name)", r"[\1]", said)
        return said

    def table(self) -> Draft:
        dice, speaker, sampler = self.dice, self.speaker, self.sampler
        form = dice.weighted({"ordered": 33, "some": 37, "best": 18, "named": 12})
        if form == "named":
            group = sampler.named(sampler.witness())
        elif form == "best":
            group = sampler.best(sampler.witness(), dice.pick((0, 0, 0, 1)))
        else:
            group = self.some_group(0.7 if form == "ordered" else 0.35)
        columns = self.columns(group, dice.pick((1, 1, 1, 2, 2, 3) if form == "ordered" else (2, 2, 2, 2, 3, 3, 4)))
        slots = self.request_slots(group)
        key, descending = None, False
        if form == "ordered":
            key = sampler.attribute(group.kind, "number", "count", "date")
            if dice.chance(0.25):
                key = dice.pick([a for role, a in columns if a and not role])
            descending = dice.chance(0.45)
            slots["order"] = dice.say(
                "descending" if descending else "ascending",
                text=not key.ordered and key.type != "id",
                only=columns == [(None, key)],
                from_est=(opposite := dice.maybe(key.adjectives[descending])) and english.degree(opposite, True),
                **speaker.attribute_slots(key, not descending) | {"quantity": key.type in ("number", "count")},
            )
            if key.ordered and columns != [(None, key)] and dice.chance(0.25):
                columns = []
        elif len(columns) < 2:
            raise Unsuitable
        slots |= {
            "cs": bool(columns) and self.column_words(columns, group.many and dice.chance(0.6)),
            "themselves": not columns,
            "each": group.many and not group.ranking and (lambda: speaker.each(group)),
        }
        tally = _shown_tally(group) if columns and dice.chance(0.35) else None
        if tally:
            slots["cs"] = dice.say("and_count", cs=slots["cs"], ns=speaker.noun(tally.role.target, True))
        if not (key or tally or group.named) and dice.chance(0.15):
            rest = [(role, a) for role, a in columns if role or (a and a.type != "name")]
            text = dice.say("with_columns", **slots | {"cs": self.column_words(rest, group.many)})
            columns = [(None, None), *rest]
        else:
            text = dice.say("ordered" if key else "table", **slots)

        def translate(t: Translator) -> lang.Program:
            members = t.members(group, key or columns[-1][0] or columns[-1][1])
            order = lang.Order(Measure(t.path(key)), descending) if key else None
            counts = (t.tally(tally),) if tally else ()
            return lang.Table(members, _measures(t, columns or [(None, None)]) + counts, order)

        return Draft(text, translate)

    def joined(self) -> Draft:
        """Things beside their related things: "the names of teachers and the courses they teach"."""
        dice, speaker, names = self.dice, self.speaker, self.layout.names
        group = self.some_group(0.8)
        role = dice.pick(self.sampler.roles[group.kind])
        own = self.columns(group, dice.pick((1, 1, 2))) if dice.chance(0.75) else []
        far = dice.pick((None, names.get(role.target), names.get(role.target), self.column(Group(role.target))))
        frame, back = dice.maybe(role.frames), dice.maybe(role.reverse.frames)
        n, ns = (
            speaker.role_noun(role, many) or (role.only and speaker.noun(role.target, many)) for many in (False, True)
        )
        related = dice.say(
            "their_related",
            n=n,
            ns=ns if not role.single else n,
            kinds=speaker.noun(role.target, not role.single),
            they_verb=frame and "they " + english.finite(frame, True, dice),
            back=back and english.reduced(back, dice),
        )
        text = dice.say(
            "joined",
            x=self.phrase(group),
            each=lambda: speaker.each(group),
            cs=bool(own) and self.column_words(own, dice.chance(0.6)),
            themselves=not own,
            related=f"the {speaker.noun(far, dice.chance(0.5))} of {related}" if far else related,
            own_kind=group.bare and len(own) == 1 and not own[0][0] and speaker.nominal(group, False),
            compound=dice.say("compound", n=n, a=speaker.noun(far, True)) if far and n else None,
        )
        columns = [*(own or [(None, None)]), (role, far)]
        if columns[-1] in own:
            raise Unsuitable
        return Draft(text, lambda t: lang.Table(t.members(group, role), _measures(t, columns)))

    def per_entity(self) -> Draft:
        """ "How many films has each director made?" """
        dice, speaker = self.dice, self.speaker
        witness = self.sampler.witness()
        owners = Group(witness.kind)
        tally = self.sampler.tally(witness, restricted=dice.chance(0.12), measured=0.3)
        columns: list[_Column] = self.columns(owners, dice.pick((1, 1, 2, 2))) if dice.chance(0.5) else []
        frame = dice.maybe(tally.role.frames)
        each = speaker.each(owners)
        text = dice.say(
            "per_entity",
            each=each,
            key=speaker.noun(owners.kind),
            keys=speaker.noun(owners.kind, True),
            cs=bool(columns) and self.column_words(columns, False),
            plain=not columns,
            each_verb=frame and english.inverted(each, frame, False, dice),
            they_verb=frame and "they " + english.finite(frame, True, dice),
            back_verb=(back := dice.maybe(tally.role.reverse.frames)) and english.finite(back, True, dice),
            **speaker.tally_slots(tally),
        )

        def translate(t: Translator) -> lang.Program:
            members = None if tally.members.bare else t.members(tally.members, tally.role.reverse)
            keys = t.follow(members, t.back(tally.role)) if members else t.members(owners, tally.role)
            return lang.Table(keys, (*_measures(t, columns or [(None, None)]), t.tally(tally, members)))

        return Draft(text, translate)

    def per_value(self, forms: dict[str, float]) -> Draft:
        """Groups by a value, to show a figure for each, pick the top one, or keep those with enough members."""
        dice, speaker = self.dice, self.speaker
        group = self.some_group(0.82)
        key = self.sampler.key(group.kind)
        refuse_circular(group, key)
        form = dice.weighted(forms)
        measured = self.sampler.attribute(group.kind, "number", "count") if dice.chance(0.3) else None
        function = self.function(measured) if measured else "count"
        if form != "per_value" and function in ("minimum", "maximum"):
            function = "average"
        largest = dice.chance(0.8)
        comparison: lang.Comparison = dice.pick((">", ">", ">=", ">=", "<"))
        amount = self.sampler.amount(self.sampler.bound(group, measured, comparison))
        frame = None if key.ordered else dice.maybe(key.frames)
        if measured is key:
            raise Unsuitable
        slots: dict[str, Slot] = {
            "key": speaker.noun(key),
            "keys": speaker.noun(key, True),
            "ns": speaker.nominal(group, True),
            "counting": not measured,
            "quantity": True,
            "fa": f"{dice.say(function)} {speaker.noun(measured)}" if measured else None,
            "verb": frame and english.finite(frame, True, dice),
            "high" if largest else "low": True,
            "everything": group.bare and not group.subclass and speaker.noun(group.kind),
            **speaker.amount_slots(comparison, amount),
        }

        def translate(t: Translator) -> lang.Program:
            keys, path = t.grouped(t.members(group, key), key, measured)
            measure = Measure(path, function)
            if form == "having":
                return lang.Where(keys, lang.Compare(measure, comparison, amount.quantity))
            if form != "per_value":
                keys = lang.Top(keys, measure, largest)
            return keys if form == "commonest" else lang.Table(keys, (Measure(), measure))

        return Draft(dice.say(form, **slots), translate)

    def commonest(self) -> Draft:
        return self.per_value({"commonest": 9, "commonest_with_count": 1})

    def grouped(self) -> Draft:
        return self.per_value({"per_value": 7, "having": 3})


def _shown_tally(group: Group) -> Tally | None:
    """The count that picked the group, which a question may ask to see as well."""
    counted = [condition.tally for condition in group.conditions if isinstance(condition, Counted)]
    by = group.ranking.by if group.ranking else next(iter(counted), None)
    return by if isinstance(by, Tally) and by.members.bare and not by.attribute else None


def _measures(translator: Translator, columns: list[_Column]) -> tuple[Measure, ...]:
    return tuple(
        Measure(tuple(hop for feature in column if feature for hop in translator.path(feature))) for column in columns
    )
