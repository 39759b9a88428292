"""Puts a program into English, in one of many ways."""

from __future__ import annotations

import re
from random import Random

from kbqa.vision.rendered.language import ATTRIBUTES, RELATIONS
from kbqa.vision.rendered.lexicon import SYNONYMS, THING, VALUES
from kbqa.vision.rendered.phrasebook import HELD_OUT, PHRASES
from kbqa.vision.rendered.sampling import Node

_USUAL = {key: [each for each in choices if not each.startswith(HELD_OUT)] for key, choices in PHRASES.items()}
_RESERVED = {key: [each[1:] for each in choices if each.startswith(HELD_OUT)] for key, choices in PHRASES.items()}
_marker = re.compile(r"<(\d+)>")
_article = re.compile(r"\ba(?= [aeiou])")


class Speaker:
    """With `held_out`, it prefers the wordings that are kept from training."""

    def __init__(self, random: Random, held_out: bool = False) -> None:
        self.random, self.held_out = random, held_out
        self._mentioned: list[Node] = []
        self._topic: Node | None = None  # the object that is introduced first, and then called "it"

    def say(self, program: Node) -> tuple[str, list[Node]] | None:
        """The question, and the nodes that take words from it, in the order of those words.

        None if a held-out wording was wanted and this program has none.
        """
        self._mentioned = []
        self._topic = self._topic_of(program) if self._chance(0.25) else None
        question = self._question(program)
        if self._topic:
            question = self._phrase("topic", g=self._group(self._topic.inputs[0]), question=question)
        elif self._chance(0.06):
            question = self._phrase("setting", question=question)
        if self.held_out and HELD_OUT not in question:
            return None
        order = [self._mentioned[int(number)] for number in _marker.findall(question)]
        text = _article.sub("an", _marker.sub("", question).replace(HELD_OUT, ""))
        text = text.replace(" an other ", " another ")
        return f"{text[0].upper()}{text[1:]}?", order

    def say_unclear(self, nodes: list[Node]) -> str:
        """A question that no program expresses, about the filters among `nodes`."""
        self._topic = None
        filters = [Node("filter", (Node("scene"),), node.words) for node in nodes if node.operator == "filter"]
        first, second = self.random.choice(filters), self.random.choice(filters)
        n, o, g, h = (self._noun(node, plural) for plural in (False, True) for node in (first, second))
        a, b = self.random.sample(ATTRIBUTES, 2)
        v, w = (self._predicate_value(value, False) for value in self.random.sample(VALUES[a], 2))
        side = self.random.choice(("left", "right"))
        r = self._modifier(Node("relate", (Node("unique", (second,)),), (self.random.choice(RELATIONS),)), False)
        fields = {"x": f"the {n}", "y": f"the {o}", "n": n, "o": o, "g": g, "h": h, "a": a, "b": b, "v": v, "w": w}
        return _marker.sub("", self._phrase("unclear", side=side, r=r, **fields)) + "?"

    def _topic_of(self, program: Node) -> Node | None:
        if program.operator in ("query", "match"):
            return program.inputs[1]
        if program.operator in ("count", "exist") and (source := program.inputs[0].inputs[0]).operator == "relate":
            return source.inputs[0]
        return program.inputs[0] if program.operator == "member" else None

    def _question(self, node: Node) -> str:
        if node.operator == "count":
            return self._count(node.inputs[0])
        if node.operator == "exist":
            return self._exist(node.inputs[0])
        if node.operator == "member":
            return self._phrase("member", x=self._object(node.inputs[0]), m=self._modifier(node.inputs[1], False))
        if node.operator in ("query", "match"):
            return self._about_attribute(node)
        first, second = (self._group(count.inputs[0], plural=True) for count in node.inputs)
        return self._phrase(node.operator, g=first, h=second)

    def _about_attribute(self, node: Node) -> str:
        attribute, subject = node.inputs[0].operator, node.inputs[1]
        word, x = self._word(attribute), self._object(subject)
        key = "match pair" if node.operator == "match" and not self._topic and self._chance(0.35) else node.operator
        if f"{key} {attribute}" in PHRASES and self._chance(0.35):
            key = f"{key} {attribute}"
        owned = f"its {word}" if subject is self._topic else f"the {word} of {x}"
        return self._phrase(key, a=word, x=x, xs=owned, y=self._object(node.inputs[2]) if node.inputs[2:] else "")

    def _count(self, group: Node) -> str:
        if group.operator == "union":
            joint = self.random.choice((" and ", " or "))
            return self._phrase("count", g=joint.join(self._group(part, True) for part in group.inputs))
        source = group.inputs[0]
        if source.operator == "scene":
            return self._phrase("count scene" if self._chance(0.2) else "count", g=self._group(group, True))
        noun = self._noun(group, True, source.operator == "same" and self._chance(0.5))
        if source.operator == "intersect" and source.inputs[1].operator != "relate":
            noun = f"{noun} {self._modifier(source.inputs[0], True)}"
            return f"how many {noun} {self._predicate(source.inputs[1], True)}"
        if self._chance(0.15):
            return self._phrase("count", g=f"{noun} {self._clause(source, True)}")
        return self._phrase("count predicate", n=noun, p=self._predicate(source, True), m=self._clause(source, True))

    def _exist(self, group: Node) -> str:
        source = group.inputs[0]
        if source.operator == "intersect" and source.inputs[1].operator != "relate":
            noun = f"{self._noun(group, True)} {self._modifier(source.inputs[0], True)}"
            return self._phrase("exist predicate", n=noun, m=self._modifier(source.inputs[1], True))
        if source.operator != "scene" and self._chance(0.08):
            return self._phrase("exist predicate", n=self._noun(group, True), m=self._modifier(source, True))
        if source.operator != "scene" and not group.words and self._chance(0.35):
            anything = self._mark(group, "anything else" if source.operator == "same" else "anything")
            return f"is there {anything} {self._clause(source, False)}"
        plural = self._chance(0.5)
        return self._phrase("exist plural" if plural else "exist", g=self._group(group, plural))

    def _object(self, node: Node) -> str:
        return "it" if node is self._topic else f"the {self._group(node.inputs[0])}"

    def _group(self, node: Node, plural: bool = False) -> str:
        source = node.inputs[0]
        noun = self._noun(node, plural, source.operator == "same" and self._chance(0.35))
        return noun if source.operator == "scene" else f"{noun} {self._clause(source, plural)}"

    def _noun(self, node: Node, plural: bool, other: bool = False) -> str:
        named = node.words[-1:] and node.words[-1] in VALUES["shape"]
        words = [self._word(word) for word in (node.words if named else (*node.words, THING))]
        if plural:
            words[-1] += "es" if words[-1].endswith("x") else "s"
        if len(words) > 2 and self._chance(0.1):
            words[:-1] = self.random.sample(words[:-1], len(words) - 1)
        return ("other " if other else "") + self._mark(node, " ".join(words))

    def _clause(self, node: Node, plural: bool) -> str:
        """What follows a noun to narrow it down to the set `node`."""
        if node.operator in ("relate", "same", "intersect") and self._chance(0.3 if node.operator == "same" else 0.5):
            return self._modifier(node, plural)
        return f"{self._phrase('relative')} {self._predicate(node, plural)}"

    def _predicate(self, node: Node, plural: bool) -> str:
        be, have = ("are", "have") if plural else ("is", "has")
        if node.operator == "same":
            a, x = self._word(node.inputs[0].operator), self._object(node.inputs[1])
            return self._phrase("alike predicate", be=be, have=have, a=a, x=x, m=self._modifier(node, plural))
        opening = {"intersect": "both ", "union": "either "}.get(node.operator, "") if self._chance(0.5) else ""
        return f"{be} {opening}{self._modifier(node, plural)}"

    def _modifier(self, node: Node, plural: bool) -> str:
        """What follows "is" or "are"."""
        if node.operator == "relate":
            relation = node.words[0]
            key = relation if relation in PHRASES else "side"
            place = self._phrase(key, side=self._mark(node, relation), x=self._object(node.inputs[0]))
            return f"{self._phrase('placed')} {place}" if self._chance(0.02) else place
        if node.operator == "same":
            attribute = node.inputs[0].operator
            key = "alike material" if attribute == "material" and self._chance(0.5) else "alike"
            return self._phrase(key, a=self._word(attribute), x=self._object(node.inputs[1]))
        if node.operator in ("intersect", "union"):
            joint = " and " if node.operator == "intersect" else " or "
            return joint.join(self._modifier(part, plural) for part in node.inputs)
        if len(node.words) == 1 and _is_plain(node) and (node.operator == "exclude" or not plural or self._chance(0.4)):
            return "not " * (node.operator == "exclude") + self._mark(
                node, self._predicate_value(node.words[0], plural)
            )
        return self._group(node, True) if plural else f"a {self._group(node)}"

    def _predicate_value(self, value: str, plural: bool) -> str:
        if value in VALUES["shape"]:
            return f"{value}s" if plural else f"a {self._word(value)}"
        return f"made of {value}" if value in VALUES["material"] and self._chance(0.3) else self._word(value)

    def _word(self, word: str) -> str:
        synonyms = SYNONYMS.get(word)
        return self.random.choice(synonyms) if synonyms and self._chance(0.5) else word

    def _mark(self, node: Node, words: str) -> str:
        self._mentioned.append(node)
        return f"<{len(self._mentioned) - 1}>{words}"

    def _phrase(self, key: str, **fields: str) -> str:
        reserved = self.held_out and _RESERVED[key]
        template = self.random.choice(reserved or _USUAL[key])
        if "{picture}" in template:
            fields["picture"] = self._phrase("picture")
        # A mark, because some phrases that are made are then not used.
        return HELD_OUT * bool(reserved) + template.format_map(fields)

    def _chance(self, probability: float) -> bool:
        return self.random.random() < probability


def _is_plain(node: Node) -> bool:
    return node.inputs[0].operator == "scene"
