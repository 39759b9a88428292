"""Generated questions that teach which way a relation points.

Freebase and Wikidata name relations with nouns. Other graphs also write "manages", "managed by" and "manager of", and
there only grammar tells "who manages X" from "whom does X manage".
"""

import random
from collections.abc import Iterator
from typing import NamedTuple

from kbqa.datasets.simplequestions import fill_slot
from kbqa.graph.schema import Relation
from kbqa.relations.trainable import RelationExample
from kbqa.relations.tuning import Task

# A regular verb, the noun for who does it, and what it is done to.
_VERBS = """
manage manager team, own owner company, supply supplier shop, employ employer person, supervise supervisor student,
found founder club, design designer building, publish publisher journal, operate operator line, fund funder project,
review reviewer paper, create creator dataset, coach coach athlete, host host event, sponsor sponsor race,
maintain maintainer package, control controller device, approve approver request, edit editor article,
advise advisor firm, insure insurer vehicle, follow follower account, distribute distributor product,
organize organizer meeting, translate translator book, invent inventor machine, inspect inspector site,
import importer module, call caller function, consume consumer resource, inhibit inhibitor enzyme,
replace replacement part, contain container item, cause cause disease, use user tool, train trainer horse,
paint painter picture, provide provider service, issue issuer licence, monitor monitor server
"""
_PREPOSITIONAL_VERBS = """
work for, report to, belong to, depend on, live in, refer to, apply to, contribute to, invest in, derive from,
point to, answer to, rely on, result in, subscribe to, inherit from, graduate from, participate in
"""
_PARTICIPLES = "located in, based on, assigned to, stored in, named after, enrolled in, attached to, listed on"
_ROLES = "parent, member, part, head, subsidiary, ingredient, successor, source, client, prerequisite, branch, tenant"
_NAMES = "Ana Ruiz, Kestrel, Northgate Ltd, Tom Okafor, the Aster group, Unit 12, Mei Lin, Halden, project Lumen"
SCHEMAS = 4


class _Link(NamedTuple):
    """Something that a source does or is to a target."""

    labels: list[tuple[str, bool]]  # each with whether its facts run from the source
    for_source: list[str]  # questions that name the target
    for_target: list[str]
    source: str = "thing"
    target: str = "thing"


def _items(table: str) -> list[str]:
    return [item.strip() for item in table.split(",")]


def _inflect(verb: str) -> tuple[str, str]:
    stem = verb[:-1] + "i" if verb[-1] == "y" and verb[-2] not in "aeiou" else verb
    third = stem + ("es" if stem != verb or verb.endswith("ch") else "s")
    return third, stem.removesuffix("e") + "ed"


def _role(noun: str) -> _Link:
    return _Link(
        [(noun, False), (f"{noun} of", True), (f"has {noun}", False), (f"is {noun} of", True)],
        [f"who is the {noun} of <e>", f"what is <e>'s {noun}", f"name a {noun} of <e>", f"which {noun} does <e> have"],
        [f"whose {noun} is <e>", f"what is <e> the {noun} of", f"<e> is a {noun} of what", f"who has <e> as {noun}"],
    )


def _links() -> Iterator[_Link]:
    for verb, noun, target in map(str.split, _items(_VERBS)):
        (does, done), role = _inflect(verb), _role(noun)
        yield _Link(
            [(does, True), (f"{done} by", False), *role.labels[:2], (done, True)],
            [
                f"who {does} <e>",
                f"what {done} <e>",
                f"who is <e> {done} by",
                f"who {does} the {target} <e>",
                f"how many {verb} <e>",
                *role.for_source[:2],
            ],
            [
                f"who does <e> {verb}",
                f"what did <e> {verb}",
                f"who is {done} by <e>",
                f"which {target} does <e> {verb}",
                f"list everything that <e> {does}",
                f"{target}s {done} by <e>",
                role.for_target[1],
            ],
            "person",
            target,
        )
    for verb, to in map(str.split, _items(_PREPOSITIONAL_VERBS)):
        does = f"{_inflect(verb)[0]} {to}"
        yield _Link(
            [(does, True)],
            [f"who {does} <e>", f"what {does} <e>", f"how many {verb} {to} <e>", f"list those that {verb} {to} <e>"],
            [
                f"who does <e> {verb} {to}",
                f"what does <e> {verb} {to}",
                f"{to} what does <e> {verb}",
                f"<e> {does} what",
            ],
        )
    for state in _items(_PARTICIPLES):
        yield _Link(
            [(state, True), (f"is {state}", True)],
            [
                f"what is {state} <e>",
                f"who is {state} <e>",
                f"how many are {state} <e>",
                f"show everything {state} <e>",
            ],
            [f"what is <e> {state}", f"who is <e> {state}", f"<e> is {state} what", f"which one was <e> {state}"],
        )
    yield from map(_role, _items(_ROLES))


def direction_tasks(share: float) -> list[Task]:
    """Schemas that name the same links in different ways, so that no schema holds two names for one."""
    draws, tasks = random.Random(0), []
    for schema in range(SCHEMAS):
        relations, examples = [], []
        for number, link in enumerate(_links()):
            label, from_source = link.labels[(number + schema) % len(link.labels)]
            # Often one class at both ends, so that classes cannot give the direction away.
            ends = draws.choice([(link.source, link.target), (link.target, link.target), ("person", "person")])
            domain, range_ = ends if from_source else ends[::-1]
            relations.append(Relation(label, label, domain=(domain,), range=(range_,)))
            for wordings, inverse in ((link.for_source, from_source), (link.for_target, not from_source)):
                for wording in wordings:
                    question = fill_slot(wording + draws.choice(["", "?"]), draws.choice(_items(_NAMES)))
                    examples.append(RelationExample(*question, (2 * number + inverse,)))
        classes = {name: name for relation in relations for name in relation.domain + relation.range}
        tasks.append(Task(relations, classes, examples, share / SCHEMAS))
    return tasks
