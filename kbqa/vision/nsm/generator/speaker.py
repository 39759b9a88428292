"""Referring to the objects of a scene in words."""

from pathlib import Path
from typing import NamedTuple

from kbqa.datasets.generated.english import plural, present_or_past
from kbqa.datasets.generated.grammar import Dice, Slot, Unsuitable
from kbqa.vision.layout import PLACES, areas
from kbqa.vision.nsm.generator.facts import Facts, Habits
from kbqa.vision.nsm.plans import HOPS, Chain, Hop
from kbqa.vision.ontology import (
    IRREGULAR_PLURALS,
    PAIRS,
    Group,
    ancestors,
    attribute_type,
    concept,
    is_a,
    is_plural,
    label,
    ontology,
    parents,
    singular,
    verb_stem,
)
from kbqa.vision.scene import Edge

_BASE_FORMS = """wear hold sit stand carry walk ride hang look lie watch eat cover use fly cross swing lean pull
drive grow play touch face throw hit cut wait surround talk rest catch float graze read reach swim work feed push
sleep drink run"""
_VERBS = {verb_stem(verb): verb for verb in _BASE_FORMS.split()}
_PASSIVES = {
    "holding": "held",
    "wearing": "worn",
    "riding": "ridden",
    "carrying": "carried",
    "eating": "eaten",
    "using": "used",
}
_NOT_PREDICATES = ("of", "with", "contain")
_UNSPOKEN = ("male person", "female person", "adult", "worker", "outdoor thing", "indoor thing", "body part", "place")
_UNITS = {"furniture": "(piece|item)# of furniture", "clothing": "(clothing item#|(item|article|piece)# of clothing)"}
_UNCOUNTED = ("furniture", "clothing", "food", "fast food", "meat", "footwear", "tableware", "sheep", "grass", "water")
_MODIFIER_CHANCES = (0.17, 0.35, 0.5, 0.5, 0.6)  # at each try to tell an object from its namesakes


class Reference(NamedTuple):
    text: str
    chain: Chain
    many: bool

    @property
    def slots(self) -> dict[str, Slot]:
        return {
            "x": self.text,
            "bare": self.chain[0].relation is None and " that " not in self.text,
            **agreement(self.many),
        }

    def having(self, attribute: str) -> Chain:
        return (self.chain[0].having(attribute), *self.chain[1:])


class Speaker(Dice):
    wording = str(Path(__file__).parent / "wording")
    facts: Facts
    habits: Habits

    def spell(self, group: Group, phrase: str) -> str:
        """The phrase, or now and then a synonym."""
        synonyms = ontology().synonyms.get(concept(group, phrase))
        if not synonyms or not self.chance(0.2):
            return phrase
        return plural_of(self.pick(synonyms)) if group == "name" and is_plural(phrase) else self.pick(synonyms)

    def category(self, name: str) -> str:
        own = concept("name", name)
        broader = parents(own) if self.chance(0.5) else sorted(ancestors(own))
        return self.pick([word for word in map(label, broader) if word not in _UNSPOKEN])

    def unit(self, category: str, many: bool) -> str:
        """One or several of a category: "pieces of furniture"."""
        if category in _UNITS:
            return self.fill(_UNITS[category]).replace("#", "s" * many)
        return plural_of(category) if many else category

    def thing(self) -> int:
        """Large objects are asked about more."""
        if not self.facts.names:
            raise Unsuitable
        return self.choices(range(len(self.facts.names)), (areas(self.facts.boxes) ** 0.4 + 0.01).tolist())[0]

    def edge(self, edges: list[Edge], sideways: float) -> Edge:
        """Nine edges in ten say left or right, so `sideways` sets their share."""
        others = [edge for edge in edges if not edge.relation.startswith("to the ")]
        return self.pick(edges if self.chance(sideways) else others)

    def statement(self, sideways: float) -> Edge:
        edge = self.edge(self.facts.edges[self.thing()], sideways)
        if edge.relation in _NOT_PREDICATES:
            raise Unsuitable
        return edge

    def relation(self, relation: str, many: bool = False) -> dict[str, Slot]:
        said = self.spell("relation", relation)
        first, space, rest = said.partition(" ")
        verb = _VERBS.get(verb_stem(first)) if first.endswith("ing") else None
        base = verb and verb + space + rest
        finite = base and (base if many else present_or_past(base))
        return {
            "rel": said,
            "base": base,
            "finite": finite,
            "verb": verb and first,
            "passive": _PASSIVES.get(said),
            "still": not first.endswith(("ing", "ed")),
        }

    def refer(
        self, number: int, hops: int = HOPS, hidden: str | None = None, apart_from: int = -1, attributes: int = 2
    ) -> Reference:
        """Words that fit this object alone. They do not give away the type `hidden`, nor mention `apart_from`."""
        for chance in _MODIFIER_CHANCES:
            try:
                reference = self._describe(number, chance, hops, hidden, apart_from, attributes)
            except Unsuitable:
                continue
            if self.facts.select(reference.chain) == {number}:
                return reference
        raise Unsuitable

    def attribute_clause(self, attribute: str, negated: bool, many: bool) -> str:
        material = attribute_type(attribute) == "material"
        kinds = {"material": material, "plain": not material, "positive": not negated}
        return self.say(
            "attribute_clause",
            attribute=self.spell("attribute", attribute),
            **kinds,
            **negation(negated),
            **agreement(many),
        )

    def rival(self, attribute: str, name: str = "") -> str:
        """Another attribute of the same type, preferably one that things of this name often have."""
        kind = attribute_type(attribute)
        rivals = ontology().members.get(concept("attribute", kind), [])
        usual = [self.pick(self.habits.attributes[name]) for _ in range(6)] if self.habits.attributes.get(name) else []
        for word in (*usual, self.pick(rivals), self.pick(rivals)):
            if word in rivals and not is_a("attribute", word, attribute) and not is_a("attribute", attribute, word):
                return word
        raise Unsuitable

    def _describe(
        self, number: int, chance: float, hops: int, hidden: str | None, apart_from: int, room: int
    ) -> Reference:
        name = self.facts.names[number]
        many = is_plural(name) or name in PAIRS
        if not many and self.chance(0.05) and (pronoun := self._pronoun(name)):
            return Reference(pronoun, (Hop(pronoun),), False)
        if self.chance(0.35 if is_a("name", name, "person") else 0.15) and parents(concept("name", name)):
            name, many = self.category(name), is_plural(name)
            text = self.unit(name, many)
        else:
            name = text = self.spell("name", name)
        hop, after = Hop(name), ""
        words = [word for word in self.facts.attributes[number] if attribute_type(word) != hidden]
        if room and words and self.chance(chance * 1.6):
            hop, text, after = self._with_attributes(hop, text, words, many, room)
        if not after and len(hop.attributes) < room and hidden != "position" and self.chance(chance / 3):
            place = self.pick([word for word in PLACES if self.facts.places[number][word] > 0.7])
            hop, after = (
                hop.having(place),
                self.say(
                    "side_clause", attribute=self.spell("attribute", place), **place_kinds(place), **agreement(many)
                ),
            )
        if hops > 1 and not after and self.chance(chance * 1.6):
            return self._with_relation(number, Reference(text, (hop,), many), hops, apart_from)
        article = self.pick(("the",) * 18 + (("these", "those") if many else ("this", "that")))
        other = "other " if apart_from >= 0 and self.facts.names[apart_from] == name and self.chance(0.7) else ""
        return Reference(f"{article} {other}{text} {after}".strip(), (hop,), many)

    def _pronoun(self, name: str) -> str | None:
        if is_a("name", name, "male person"):
            return self.pick(("he", "he", "him"))
        return self.pick(("she", "she", "her")) if is_a("name", name, "female person") else None

    def _with_attributes(self, hop: Hop, noun: str, words: list[str], many: bool, room: int) -> tuple[Hop, str, str]:
        word = self.pick(words)
        if self.chance(0.1):
            rival = self.rival(word)
            return hop.having(rival, True), noun, self.attribute_clause(rival, True, many)
        if room > 1 and len(words) > 1 and self.chance(0.25):
            second = self.pick([other for other in words if other != word])
            both = hop.having(word).having(second)
            if self.chance(0.4):
                return both, noun, f"that {agreement(many)[self.pick(('be', 'look'))]} {word} and {second}"
            return both, f"{word}{self.pick((' ', ' ', ' and '))}{second} {noun}", ""
        if self.chance(0.25):
            return hop.having(word), noun, self.attribute_clause(word, False, many)
        return hop.having(word), f"{self.spell('attribute', word)} {noun}", ""

    def _with_relation(self, number: int, bare: Reference, hops: int, apart_from: int) -> Reference:
        edge = self.edge(
            [each for each in self.facts.edges[number] if apart_from not in (each.subject, each.object)], 0.35
        )
        inverse, predicate = edge.object == number, edge.relation not in _NOT_PREDICATES
        if inverse and (not predicate or (edge.relation.startswith("to the ") and self.chance(0.85))):
            raise Unsuitable
        other = self.refer(edge.subject if inverse else edge.object, hops - 1, apart_from=number)
        if edge.relation == "wearing" and not inverse and self.chance(0.25):
            edge, predicate = edge._replace(relation=self.pick(("in", "with"))), False
        chain = (bare.chain[0]._replace(relation=edge.relation, inverse=inverse), *other.chain)
        if edge.relation == "of" and other.text in ("he", "him", "she", "her"):
            return Reference(f"{'his' if other.text in ('he', 'him') else 'her'} {bare.text}", chain, bare.many)
        if edge.relation == "of" and other.slots["bare"] and " " in other.text and self.chance(0.5):
            return Reference(f"{other.text}'s {bare.text}", chain, bare.many)
        slots = self.relation(edge.relation, other.many if inverse else bare.many) | agreement(bare.many)
        rule = "object_clause" if inverse else "subject_clause"
        clause = self.say(
            rule,
            y=other.text,
            ybe=other.slots["be"],
            predicate=predicate,
            person=predicate and is_a("name", self.facts.names[number], "person"),
            **slots,
        )
        return Reference(f"the {bare.text} {clause}", chain, bare.many)


def agreement(many: bool) -> dict[str, Slot]:
    forms = ("are", "do", "have", "look") if many else ("is", "does", "has", "looks")
    return dict(zip(("be", "do", "have", "look"), forms, strict=True))


def negation(negated: bool) -> dict[str, Slot]:
    # True fills a slot with no text.
    return {"not": "not " if negated else True, "nt": "n't" if negated else True}


def place_kinds(place: str) -> dict[str, Slot]:
    return {"sideways": place in ("left", "right"), "upright": place in ("top", "bottom"), "middle": place == "middle"}


def plural_of(name: str) -> str:
    front, space, word = name.rpartition(" ")
    if is_plural(name) or name in _UNCOUNTED:
        return name
    many = front + space + IRREGULAR_PLURALS[word] if word in IRREGULAR_PLURALS else plural(name)
    if singular(many) != name and name not in PAIRS:
        raise Unsuitable  # as "glasses" would be read as something else
    return many


def one_of(name: str, attribute: str = "") -> str:
    """With its article: "an orange cat"."""
    words = f"{attribute} {singular(name)}".strip()
    if name in PAIRS or name in _UNCOUNTED:
        return words
    return f"{'an' if words[0] in 'aeiou' else 'a'} {words}"
