"""Questions that offer two answers."""

from kbqa.datasets.generated.grammar import Unsuitable
from kbqa.vision.layout import CONVERSES
from kbqa.vision.nsm.concepts import SHORT_RELATIONS
from kbqa.vision.nsm.generator.asked import Asked
from kbqa.vision.nsm.generator.open_questions import NAMED_TYPES, weather_of
from kbqa.vision.nsm.generator.speaker import Speaker, one_of, place_kinds
from kbqa.vision.nsm.plans import HOPS, Chain, Hop, Plan
from kbqa.vision.ontology import Group, attribute_type, concept, is_a, ontology, singular

OPPOSITE_PLACES = {"left": "right", "right": "left", "top": "bottom", "bottom": "top"}


def attribute(s: Speaker) -> Asked:
    number = s.thing()
    word = s.pick(s.facts.attributes[number])
    kind, rival = attribute_type(word), s.rival(word, s.facts.names[number])
    reference, (a, b) = s.refer(number, hidden=kind, attributes=1), _shuffled(s, word, rival)
    if s.facts.verdict(reference.having(rival)) is not False or (kind in ("gender", "age") and s.chance(0.7)):
        raise Unsuitable
    kinds = {
        "type": kind in NAMED_TYPES and kind,
        "material": kind == "material",
        "doing": kind in ("pose", "activity"),
    }
    question = s.say("attribute_choice", a=a, b=b, **kinds, **reference.slots)
    return _choice(question, "attribute", {each: reference.having(each) for each in (a, b)}, word)


def side(s: Speaker) -> Asked:
    number = s.thing()
    word = s.pick([each for each in OPPOSITE_PLACES if s.facts.places[number][each] > 0.8])
    reference = s.refer(number, 1 + s.chance(0.15), hidden="position", attributes=1)
    a, b = _shuffled(s, word, OPPOSITE_PLACES[word])
    question = s.say("side_choice", a=a, b=b, **place_kinds(word), **reference.slots)
    return _choice(question, "attribute", {each: reference.having(each) for each in (a, b)}, word)


def relation(s: Speaker) -> Asked:
    edge = s.edge([each for each in s.facts.edges[s.thing()] if each.relation in CONVERSES], 0.5)
    own, other = s.refer(edge.subject, 1), s.refer(edge.object, HOPS - 1, apart_from=edge.subject)
    options, sideways = _shuffled(s, edge.relation, CONVERSES[edge.relation]), edge.relation.startswith("to the ")
    a, b = (SHORT_RELATIONS[each] if sideways else each for each in options)
    if a == "in front of" and s.chance(0.7):
        a = "in front"
    question = s.say("relation_choice", a=a, b=b, y=other.text, sideways=sideways, upright=not sideways, **own.slots)
    chains = {each: (own.chain[0]._replace(relation=each), *other.chain) for each in options}
    return _choice(question, "relation", chains, SHORT_RELATIONS.get(edge.relation, edge.relation))


def name(s: Speaker) -> Asked:
    places = s.facts.select((Hop("place"),)) if s.chance(0.3) else None
    number = s.thing() if places is None else s.pick(sorted(places))
    own = singular(s.facts.names[number])
    category = s.category(own) if places is None else "place"
    a, b = _shuffled(s, own, _absent(s, category))
    if places is None and s.facts.attributes[number] and s.chance(0.15):
        word = s.pick(s.facts.attributes[number])
        question = s.say("category_that_choice", category=category, attribute=word, a=a, b=b)
        return _choice(question, "name", {each: (Hop(each).having(word),) for each in (a, b)}, own)
    question = s.say("name_choice", a=one_of(a), b=one_of(b), category=category, place=places is not None)
    asked = _choice(question, "name", {each: (Hop(each),) for each in (a, b)}, own)
    return asked._replace(hidden=tuple(places)) if places and s.chance(0.5) else asked


def target(s: Speaker) -> Asked:
    """ "What fruit is the man holding, an orange or a banana?" """
    edge = s.statement(0.05)
    own, actor = singular(s.facts.names[edge.object]), s.refer(edge.subject, HOPS - 1, apart_from=edge.object)
    category = s.category(own)
    a, b = _shuffled(s, own, _absent(s, category))
    slots = {"category": category, "unit": s.unit(category, False), **s.relation(edge.relation), **actor.slots}
    question = s.say(s.pick(("category_choice", "object_choice")), a=one_of(a), b=one_of(b), **slots)
    return _choice(question, "name", {each: (Hop(each, (), edge.relation, True), *actor.chain) for each in (a, b)}, own)


def setting(s: Speaker) -> Asked:
    if location := s.chance(0.3):
        signs = [f"{word}s" for word in ("indoor", "outdoor") if s.facts.select((Hop(f"{word} thing"),))]
        word = s.facts.scene.setting.get("location") or s.pick(signs if len(signs) == 1 else [])
    else:
        word = weather_of(s)
    a, b = _shuffled(s, word, s.rival(word))
    question = s.say("setting_choice", a=a, b=b, location=location, weather=not location)
    return _choice(question, "attribute", {each: (Hop().having(each),) for each in (a, b)}, word)


def _absent(s: Speaker, category: str) -> str:
    rival = s.pick(ontology().members.get(concept("name", category), []))
    if s.facts.verdict((Hop(rival),)) is not False or is_a("name", category, rival):
        raise Unsuitable
    return rival


def _shuffled(s: Speaker, one: str, other: str) -> tuple[str, str]:
    return (one, other) if s.chance(0.5) else (other, one)


def _choice(question: str, group: Group, chains: dict[str, Chain], answer: str) -> Asked:
    return Asked(question, Plan("choose", tuple(chains.values()), tuple((group, each) for each in chains)), answer)
