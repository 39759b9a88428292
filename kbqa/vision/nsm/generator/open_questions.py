"""Questions whose answer is a name, an attribute or a number."""

from kbqa.datasets.generated.grammar import Unsuitable
from kbqa.vision.nsm.generator.asked import Asked
from kbqa.vision.nsm.generator.speaker import Speaker, agreement, negation, plural_of
from kbqa.vision.nsm.plans import HOPS, Chain, Hop, Plan
from kbqa.vision.ontology import PAIRS, attribute_type, concept, is_a, is_plural, singular

_DEGREES = {
    **{"size": ("large", "big"), "height": ("tall",), "length": ("long",), "width": ("wide",), "age": ("old",)},
    **{"cleanliness": ("clean",), "thickness": ("thick",), "fatness": ("fat",), "hardness": ("hard",)},
    **{"weight": ("heavy",), "depth": ("deep",)},
}
NAMED_TYPES = ("color", "material", "size", "height", "length", "width", "shape", "pattern", "gender", "age", "flavor")


def subject(s: Speaker) -> Asked:
    """ "Who is wearing the hat?" """
    edge = s.statement(0.08)
    name, other = s.facts.names[edge.subject], s.refer(edge.object, HOPS - 1, apart_from=edge.subject)
    text = other.text
    if other.chain == (Hop(text.removeprefix("the ")),) and s.chance(0.4):
        text = text.replace("the ", "" if other.many else "a ", 1)
    person = is_a("name", name, "person") and s.chance(0.95)
    chain = (Hop("person" if person else None, (), edge.relation), *other.chain)
    question = s.say("who" if person else "what_subject", y=text, **s.relation(edge.relation), **agreement(False))
    return _naming(s, question, chain, name)


def category_subject(s: Speaker) -> Asked:
    edge = s.statement(0.35)
    name, other = s.facts.names[edge.subject], s.refer(edge.object, HOPS - 1, apart_from=edge.subject)
    category, many = s.category(name), is_plural(name) and s.chance(0.7)
    slots = s.relation(edge.relation, many) | agreement(many)
    question = s.say("category_subject", y=other.text, category=category, unit=s.unit(category, many), **slots)
    return _naming(s, question, (Hop(category, (), edge.relation), *other.chain), name)


def target(s: Speaker) -> Asked:
    """ "What is the man holding?" """
    edge = s.statement(0.03)
    name, actor = s.facts.names[edge.object], s.refer(edge.subject, HOPS - 1, apart_from=edge.object)
    slots, hop = s.relation(edge.relation, actor.many) | actor.slots, Hop(None, (), edge.relation, True)
    ground = is_a("name", name, "place") or name in ("grass", "ground", "snow", "sand", "water", "floor")
    if is_a("relation", edge.relation, "where") and s.chance(0.7 if ground else 0.1):
        if slots["base"] and s.chance(0.4):
            return _naming(s, s.say("where_object", **slots), (hop, *actor.chain), name)
        return _naming(s, s.say("where", **slots), (hop._replace(relation="where"), *actor.chain), name)
    person = is_a("name", name, "person")
    question = s.say("what_object", wh="who" if person else "what", **slots)
    return _naming(s, question, (hop._replace(name="person" if person else None), *actor.chain), name)


def category_target(s: Speaker) -> Asked:
    edge = s.statement(0.1)
    name, actor = s.facts.names[edge.object], s.refer(edge.subject, HOPS - 1, apart_from=edge.object)
    category, many = s.category(name), is_plural(name) and s.chance(0.7)
    slots = s.relation(edge.relation, actor.many) | actor.slots
    question = s.say(
        "category_object", category=category, unit=s.unit(category, many), ybe=agreement(many)["be"], **slots
    )
    return _naming(s, question, (Hop(category, (), edge.relation, True), *actor.chain), name)


def category(s: Speaker) -> Asked:
    """ "What animal is this?" """
    name = s.facts.names[s.thing()]
    kind, many = s.category(name), is_plural(name) and s.chance(0.7)
    return _naming(s, s.say("category", category=kind, unit=s.unit(kind, many), **agreement(many)), (Hop(kind),), name)


def place(s: Speaker) -> Asked:
    found = s.facts.select((Hop("place"),))
    name = s.facts.names[s.pick(sorted(found))]
    kind = "room" if is_a("name", name, "room") and s.chance(0.4) else "place"
    asked = _naming(s, s.say("place", category=kind, general=kind == "place"), (Hop(kind),), name)
    # A scene often leaves its place unsaid.
    return asked._replace(hidden=tuple(found)) if s.chance(0.4) else asked


def described(s: Speaker) -> Asked:
    """ "Which kind of clothing is white?" """
    number = s.thing()
    name, word = s.facts.names[number], s.pick(s.facts.attributes[number])
    if negated := s.chance(0.12):
        word = s.rival(word, name)
    slots = {"attribute": s.spell("attribute", word), "positive": not negated, **negation(negated)}
    if is_a("name", name, "person") and word not in ("male", "female"):
        return _naming(s, s.say("who_is", **slots), (Hop("person").having(word, negated),), name)
    if not negated and s.chance(0.05):
        return _naming(s, s.say("what_is_that", **slots), (Hop().having(word),), name)
    kind, many = s.category(name), is_plural(name) and s.chance(0.7)
    slots |= {"material": attribute_type(word) == "material", **agreement(many)}
    question = s.say("category_that", category=kind, unit=s.unit(kind, many), **slots)
    return _naming(s, question, (Hop(kind).having(word, negated),), name)


def attribute(s: Speaker) -> Asked:
    """ "What color is the hat?" """
    number, wanted = s.thing(), s.chance(0.35)
    word = s.pick([each for each in s.facts.attributes[number] if not wanted or attribute_type(each) != "color"])
    kind = topic = attribute_type(word)
    if sum(attribute_type(each) == kind for each in s.facts.attributes[number]) > 1 or (
        kind in ("gender", "age") and s.chance(0.8)
    ):
        raise Unsuitable
    slots = s.refer(number, hidden=kind)
    if kind in ("pose", "activity"):
        question, topic = s.say("doing", **slots.slots), "doing"
    elif kind == "material" and s.chance(0.7):
        question = s.say("material", **slots.slots)
    elif kind in _DEGREES and s.chance(0.7):
        topic = s.pick(_DEGREES[kind])
        question = s.say("how", attribute=topic, **slots.slots)
    elif kind in NAMED_TYPES:
        question = s.say("attribute", type="colour" if kind == "color" and s.chance(0.1) else kind, **slots.slots)
    else:
        raise Unsuitable
    return Asked(question, Plan("attribute", (slots.chain,), (("attribute", topic),)), word)


def side(s: Speaker) -> Asked:
    number = s.thing()
    answer = s.pick([word for word in ("left", "right") if s.facts.places[number][word] > 0.8])
    reference = s.refer(number, 1 + s.chance(0.2), hidden="position")
    return Asked(
        s.say("side", **reference.slots), Plan("attribute", (reference.chain,), (("attribute", "side"),)), answer
    )


def weather_of(s: Speaker) -> str:
    skies = [word for number in s.facts.select((Hop("sky"),)) for word in s.facts.attributes[number]]
    return s.facts.scene.setting.get("weather") or s.pick([word for word in skies if attribute_type(word) == "weather"])


def weather(s: Speaker) -> Asked:
    return Asked(s.say("weather"), Plan("attribute", ((Hop(),),), (("attribute", "weather"),)), weather_of(s))


def listing(s: Speaker) -> Asked:
    return Asked(s.say("listing"), Plan("name", ((Hop(),),)), None)


def count(s: Speaker) -> Asked:
    number = s.thing()
    name = s.pick(s.habits.names) if s.chance(0.1) else s.facts.names[number]
    name = s.category(name) if s.chance(0.25) else singular(name)
    general, form = s.pick(("objects", "things", "items")) if s.chance(0.15) else None, s.random()
    many = general or s.unit(name, True)
    if form < 0.25:
        edge = s.statement(0.3)
        name, other = singular(s.facts.names[edge.subject]), s.refer(edge.object, HOPS - 1)
        question = s.say("count_related", many=general or plural_of(name), y=other.text, **s.relation(edge.relation))
        chain: Chain = (Hop(name, (), edge.relation), *other.chain)
    elif form < 0.5:
        word = s.pick(s.facts.attributes[number])
        question = (
            s.say("count", many=f"{word} {many}") if s.chance(0.7) else s.say("count_that", many=many, attribute=word)
        )
        chain = (Hop(name).having(word),)
    else:
        question, chain = s.say("count", many=many), (Hop(name),)
    chain = (chain[0]._replace(name=None), *chain[1:]) if general else chain
    found = s.facts.select(chain)
    countable = found == s.facts.select(chain, True) and not any(is_plural(s.facts.names[each]) for each in found)
    return Asked(question, Plan("count", (chain,)), str(len(found)) if countable and name not in PAIRS else None)


def _naming(s: Speaker, question: str, chain: Chain, name: str) -> Asked:
    """GQA sometimes asks for one of several that fit."""
    names = {concept("name", s.facts.names[number]) for number in s.facts.select(chain)}
    if concept("name", name) not in names or (len(names) > 1 and s.chance(0.85)):
        raise Unsuitable
    return Asked(question, Plan("name", (chain,), (("name", chain[0].name),) if chain[0].name else ()), name)
