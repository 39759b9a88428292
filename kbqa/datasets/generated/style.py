"""How one graph's authors chose to model and spell things."""

from __future__ import annotations

import re
from dataclasses import dataclass

from kbqa.datasets.generated import english
from kbqa.datasets.generated.grammar import Dice
from kbqa.datasets.generated.ontology import Attribute, Role

_ABBREVIATIONS = {
    "number": "num", "description": "desc", "department": "dept", "quantity": "qty", "amount": "amt", "year": "yr",
    "average": "avg", "maximum": "max", "minimum": "min", "address": "addr", "population": "pop", "date": "dt",
    "telephone": "tel", "manager": "mgr", "employee": "emp", "category": "cat", "weight": "wt", "height": "ht",
    "percentage": "pct", "temperature": "temp", "language": "lang", "organization": "org", "customer": "cust",
}  # fmt: skip


@dataclass(frozen=True)
class Style:
    dump: bool  # a database's tables and columns
    classes: bool
    opaque: bool  # IRIs say nothing, so everything has a label
    labelled_schema: bool
    labelled_entities: bool
    case: str
    plural_classes: bool
    numbers_as_text: bool
    declarations: bool
    # The shares of properties that get each treatment.
    abbreviated: float
    prefixed: float
    has_forms: float
    verbs: float
    reversed_links: float
    inverses: float
    value_nodes: float
    intermediates: float
    noisy_tables: float
    split_tables: float

    @classmethod
    def draw(cls, dice: Dice) -> Style:
        shape = dice.weighted({"dump": 35, "table": 20, "ontology": 45})
        dump, ontology = shape == "dump", shape == "ontology"
        opaque = not dump and dice.chance(0.2)
        return cls(
            dump=dump,
            classes=shape != "table",
            opaque=opaque,
            labelled_schema=opaque or (ontology and dice.chance(0.5)),
            labelled_entities=opaque or (not dump and dice.chance(0.75)),
            case=dice.weighted({"camel": 6 if ontology else 1, "snake": 2 if ontology else 6, "joined": 1}),
            plural_classes=dump and dice.chance(0.5),
            numbers_as_text=dice.chance(0.15 if ontology else 0.3),
            declarations=dump or (ontology and dice.chance(0.5)),
            abbreviated=0 if opaque else dice.pick((0, 0, 0.1, 0.3 if dump else 0)),
            prefixed=dice.pick((0, 0, 0.2, 0.7 if dump else 0, 0.9 if ontology else 0)),
            has_forms=0 if dump else dice.pick((0, 0, 0.3, 0.9)),
            verbs=0.1 if dump else dice.pick((0.1, 0.5, 0.9)),
            reversed_links=0 if dump else dice.pick((0.1, 0.3, 0.5)),
            inverses=dice.pick((0, 0, 0.2, 0.7)) if ontology else 0,
            value_nodes=dice.pick((0, 0, 0.3) if dump else (0, 0.5, 1)),
            intermediates=dice.pick((0, 0, 0, 0.25)) if ontology else 0,
            noisy_tables=dice.pick((0, 0.3, 0.7)) if dump else 0,
            split_tables=dice.pick((0, 0, 0.5)) if dump else 0,
        )

    def identifier(self, words: str, dice: Dice) -> str:
        parts = re.findall(r"\w+", words)
        if dice.chance(self.abbreviated):
            parts = [_ABBREVIATIONS.get(part, part[:4] if len(part) > 7 else part) for part in parts if part != "of"]
        if self.case == "camel":
            return parts[0] + "".join(part.capitalize() for part in parts[1:])
        return ("_" if self.case == "snake" or len(parts) > 2 else "").join(parts)

    def class_words(self, label: str, subject: str, dice: Dice) -> str:
        """`subject` is what the whole database is about, which its other tables may repeat."""
        words = english.plural(label) if self.plural_classes else label
        if not dice.chance(self.noisy_tables):
            return words
        if subject not in label and dice.chance(0.45):
            return f"{subject} {words}"
        return dice.fill("(@ data|@ list|@ info|@ master|@ table|ref @|tbl @|dim @|all @)").replace("@", words)

    def attribute_words(self, attribute: Attribute, label: str, owner: str, dice: Dice) -> str:
        if attribute.type == "flag":
            return dice.pick(("is ", "is ", "")) + label
        if attribute.type == "count":
            label = dice.fill("(number of |number of |num |no of |total |||)") + label
        elif attribute.type in ("date", "value") and attribute.frames and dice.chance(self.verbs / 3):
            return _verb_words(dice.pick(attribute.frames), dice) or label
        elif attribute.units and dice.chance(0.08):
            label += dice.pick((" ", " in ")) + attribute.units[0]
        if dice.chance(self.prefixed) and owner not in label:
            return f"{owner} {label}"
        return f"has {label}" if dice.chance(self.has_forms) else label

    def role_words(self, role: Role, label: str | None, dice: Dice) -> str | None:
        """Words for a property from the role's owner to its target, given a noun for the target if there is one."""
        if role.frames and (not label or dice.chance(self.verbs)):
            return _verb_words(dice.pick(role.frames), dice) or label
        if role.reverse.labels and role.reverse is not role and (not label or dice.chance(0.12)):
            return f"{dice.pick(('is ', ''))}{dice.pick(role.reverse.labels)} of"
        if label and dice.chance(self.has_forms):
            return f"has {label}"
        return english.plural(label) if label and not role.single and dice.chance(0.25) else label


def _verb_words(frame: str, dice: Dice) -> str | None:
    if "[" not in frame:
        return None
    words = english.present_or_past(frame).replace("[", "").replace("]", "")
    return words if dice.chance(0.2) else re.sub("^(is|was) (an? |the )?", "", words)
