"""Questions whose answer is yes or no, and those that the machine must refuse."""

from kbqa.datasets.generated.grammar import Slot, Unsuitable
from kbqa.vision.layout import CONVERSES
from kbqa.vision.nsm.generator.asked import Asked
from kbqa.vision.nsm.generator.choices import OPPOSITE_PLACES
from kbqa.vision.nsm.generator.open_questions import NAMED_TYPES, weather_of
from kbqa.vision.nsm.generator.speaker import Speaker, one_of, place_kinds
from kbqa.vision.nsm.plans import HOPS, Chain, Hop, Kind, Plan
from kbqa.vision.ontology import attribute_type, is_a, singular


def attribute(s: Speaker) -> Asked:
    number = s.thing()
    word = _maybe_false(s, number, s.pick(s.facts.attributes[number]), 0.5)
    kind, name = attribute_type(word), s.facts.names[number]
    if s.chance(0.07):
        return _check(s, s.say("verify_this", a=one_of(name, word)), "all", (Hop(name).having(word),))
    reference = s.refer(number, hidden=kind, attributes=1)
    kinds = {"type": kind in NAMED_TYPES and kind, "material": kind == "material"}
    question = s.say("verify", attribute=s.spell("attribute", word), **kinds, **reference.slots)
    return _check(s, question, "all", reference.having(word))


def attributes(s: Speaker) -> Asked:
    number = s.thing()
    first = s.pick(s.facts.attributes[number])
    second = s.pick([word for word in s.facts.attributes[number] if attribute_type(word) != attribute_type(first)])
    a, b = (_maybe_false(s, number, word, 0.3) for word in (first, second))
    reference = s.refer(number, hidden=attribute_type(a), attributes=1)
    atype, btype = (attribute_type(word) in NAMED_TYPES and attribute_type(word) for word in (a, b))
    question = s.say(
        "verify_both", a=s.spell("attribute", a), b=s.spell("attribute", b), atype=atype, btype=btype, **reference.slots
    )
    return _check(s, question, "all", reference.having(a), reference.having(b))


def side(s: Speaker) -> Asked:
    word, reference = s.pick(list(OPPOSITE_PLACES)), s.refer(s.thing(), 1, hidden="position", attributes=1)
    question = s.say("verify_side", attribute=word, **place_kinds(word), **reference.slots)
    return _check(s, question, "all", reference.having(word))


def setting(s: Speaker) -> Asked:
    truth = weather_of(s)
    word = truth if s.chance(0.5) else s.rival(truth)
    plan = Plan("all", ((Hop().having(word),),))
    return Asked(s.say("verify_setting", attribute=word), plan, "yes" if word == truth else "no")


def relation(s: Speaker) -> Asked:
    """ "Is the man wearing a hat?" """
    edge = s.statement(0.4)
    own, link, false = s.refer(edge.subject, HOPS - 1, apart_from=edge.object), edge.relation, s.chance(0.55)
    if false and link in CONVERSES and s.chance(0.55):
        link, false = CONVERSES[link], False
    if false or s.chance(0.45):
        name = s.pick(s.habits.objects[link]) if false else s.facts.names[edge.object]
        word = s.maybe(s.facts.attributes[edge.object]) if s.chance(0.1) else None
        text = one_of(s.spell("name", name), word or "") if singular(name) == name or word else name
        other: Chain = (Hop(name).having(word) if word else Hop(name),)
    else:
        text, other, _ = s.refer(edge.object, HOPS - 1, apart_from=edge.subject)
    question = s.say("verify_relation", y=text, **s.relation(link), **own.slots)
    onwards, back = (
        (own.chain[0]._replace(relation=link, inverse=False), *other),
        (other[0]._replace(relation=link, inverse=True), *own.chain),
    )
    # A chain has no branches, so where both ends have relations of their own, each gets a chain.
    chains = [onwards] if len(own.chain) == 1 else [back] if len(other) == 1 else [back, onwards]
    return _check(s, question, "all", *chains)


def related(s: Speaker) -> Asked:
    """ "Are there any cups to the left of the man?" """
    edge = s.statement(0.6)
    name, link, other = (
        s.facts.names[edge.subject],
        edge.relation,
        s.refer(edge.object, HOPS - 1, apart_from=edge.subject),
    )
    if s.chance(0.55):
        if link in CONVERSES and s.chance(0.5):
            link = CONVERSES[link]
        else:
            name = s.pick(s.habits.subjects[link])
    name = s.category(name) if s.chance(0.1) else name
    word = s.maybe(s.facts.attributes[edge.subject]) if s.chance(0.08) else None
    question = s.say("exists_related", y=other.text, **_indefinite(s, name, word or ""), **s.relation(link))
    return _check(s, question, "all", (Hop(name, ((word, False),) if word else (), link), *other.chain))


def anything(s: Speaker) -> Asked:
    """ "Is the man holding anything?" """
    number, form = s.thing(), s.random()
    if form < 0.3:
        word = _maybe_false(s, number, s.pick(s.facts.attributes[number]), 0.5)
        return _check(s, s.say("exists_anything", attribute=word), "all", (Hop().having(word),))
    edge, inverse = s.statement(0.1), form < 0.6
    known = s.refer(number if s.chance(0.5) else edge.subject if inverse else edge.object, HOPS - 1)
    slots = s.relation(edge.relation) | known.slots
    question = s.say("verify_anything" if inverse else "exists_anything", y=known.text, **slots)
    return _check(s, question, "all", (Hop(None, (), edge.relation, inverse), *known.chain))


def exists(s: Speaker) -> Asked:
    if s.chance(0.45):
        name = _some_name(s, 0.5)
        return _check(s, s.say("exists", **_indefinite(s, name)), "all", (Hop(name),))
    number = s.thing()
    name, negated = s.facts.names[number], s.chance(0.15)
    word = _maybe_false(s, number, s.pick(s.facts.attributes[number]), 0.5)
    if negated or s.chance(0.5):
        clause, clauses = (s.attribute_clause(word, negated, many) for many in (False, True))
        question = s.say("exists_that", clause=clause, clauses=clauses, **_indefinite(s, name))
    else:
        question = s.say("exists", **_indefinite(s, name, s.spell("attribute", word)))
    return _check(s, question, "all", (Hop(name).having(word, negated),))


def two_exist(s: Speaker) -> Asked:
    both, number = s.chance(0.25), s.thing()
    described = not both and s.chance(0.3)
    names = [_some_name(s, 0.7 if both else 0.3) for _ in range(2)]
    if described:
        names[s.chance(0.5)] = s.facts.names[number]
    if is_a("name", names[0], names[1]) or is_a("name", names[1], names[0]):
        raise Unsuitable
    second = _indefinite(s, names[1])
    slots = _indefinite(s, names[0]) | {"other": second["one"], "others": second["many"], "second": second["noun"]}
    if not described:
        return _check(
            s, s.say("both" if both else "either", **slots), "all" if both else "any", *((Hop(name),) for name in names)
        )
    word, negated = _maybe_false(s, number, s.pick(s.facts.attributes[number]), 0.5), s.chance(0.1)
    question = s.say(
        "either_attribute", attribute=not negated and word, clauses=s.attribute_clause(word, negated, True), **slots
    )
    return _check(s, question, "any", *((Hop(name).having(word, negated),) for name in names))


def comparison(s: Speaker) -> Asked:
    kind, first = s.pick(("color",) * 5 + ("material", "shape")), s.thing()
    values = [{word for word in words if attribute_type(word) == kind} for words in s.facts.attributes]
    alike = s.chance(0.5)
    others = [n for n, own in enumerate(values) if n != first and len(own) == 1 and (own == values[first]) == alike]
    second = s.pick(others if len(values[first]) == 1 else [])
    x, y = (s.refer(number, 1 + s.chance(0.3), hidden=kind) for number in (first, second))
    asked: Kind = "same" if s.chance(0.55) else "different"
    question = s.say(asked, y=y.text, type=kind, material=kind == "material", **x.slots)
    plan = Plan(asked, (x.chain, y.chain), (("attribute", kind),) * 2)
    return Asked(question, plan, "yes" if alike == (asked == "same") else "no")


def other(s: Speaker) -> Asked:
    """What needs knowledge from outside the scene, or an operation that the machine lacks."""
    number, name = s.thing(), _some_name(s, 0.5)
    slots = _indefinite(s, name) | {"others": s.unit(_some_name(s, 0.5), True), "rel": s.pick(list(s.habits.subjects))}
    x, y = s.refer(number, 1 + s.chance(0.2)).text, s.refer(s.thing(), 1).text
    question = s.say("other", x=x, y=y, attribute=s.maybe(s.facts.attributes[number]), **slots)
    if s.chance(0.1):
        words = f"{question} {s.pick(('is', 'what', 'are there', 'which'))} {x}".split()
        question = " ".join(s.sample(words, len(words)))
    return Asked(question, Plan("other"), None)


def _maybe_false(s: Speaker, number: int, word: str, chance: float) -> str:
    if word in ("male", "female") and s.chance(0.7):
        raise Unsuitable  # everyone has one of these
    return s.rival(word, s.facts.names[number]) if s.chance(chance) else word


def _some_name(s: Speaker, present: float) -> str:
    name = s.facts.names[s.thing()] if s.chance(present) else s.pick(s.habits.names)
    return s.category(name) if s.chance(0.06) else name


def _indefinite(s: Speaker, name: str, attribute: str = "") -> dict[str, Slot]:
    name = singular(s.spell("name", name))
    noun, many = (f"{attribute} {s.unit(name, several)}".strip() for several in (False, True))
    return {"one": one_of(name, attribute), "noun": noun, "many": many}


def _check(s: Speaker, question: str, kind: Kind, *chains: Chain) -> Asked:
    verdicts = [s.facts.verdict(chain) for chain in chains]
    if None in verdicts:
        raise Unsuitable
    return Asked(question, Plan(kind, chains), "yes" if (all if kind == "all" else any)(verdicts) else "no")
