"""Graphs built around public single-fact questions, so that the ranker meets real wording and vast schemas."""

import json
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from pyoxigraph import Literal, NamedNode, Quad

from kbqa.datasets.generated import GeneratedQuestion
from kbqa.datasets.simplequestions import read_simplequestions
from kbqa.graph.terms import Term
from kbqa.programs.language import Follow, Hop, Things
from kbqa.textfiles import read_lines

_LABEL = NamedNode("http://www.w3.org/2000/01/rdf-schema#label")
_BASE = "http://example.org/"
_MOST_DISTRACTORS = 8


class Asked(NamedTuple):
    text: str
    subject: str
    relation: str
    inverse: bool
    object: str


class Corpus(NamedTuple):
    questions: list[Asked]
    labels: Mapping[str, str]  # of entities and relations


def freebase(data: Path, split: str) -> Corpus:
    rows = [row for row in read_simplequestions(data / "simplequestions") if row.id.startswith(split) and row.mention]
    labels = {row.subject: row.text[slice(*row.mention)] for row in rows if row.subject and row.mention}
    return Corpus([Asked(r.text, r.subject, r.relation, False, r.object or r.id) for r in rows if r.subject], labels)


def wikidata(data: Path, split: str) -> Corpus:
    def rows(name: str) -> Iterator[list[str]]:
        return (line.split("\t") for _, line in read_lines(data / "wikidata_simplequestions" / name))

    labels = {row[0]: row[1] for name in ("entity", "property") for row in rows(f"{name}_labels.tsv.gz")}
    questions = [
        Asked(text, subject, f"P{relation[1:]}", relation[0] == "R", object_)
        for subject, relation, object_, text in rows(f"annotated_wd_data_{split}.txt.gz")
    ]
    return Corpus([each for each in questions if each.subject in labels and each.relation in labels], labels)


def kgclue(data: Path, split: str) -> Corpus:
    records = [json.loads(line) for _, line in read_lines(data / "kgclue" / f"{split}.json.gz")]
    facts = [(record["question"], *record["answer"].split(" ||| ", 2)) for record in records]
    labels = {name: name for _, *names in facts for name in names}
    return Corpus(
        [Asked(text, subject, relation, False, object_) for text, subject, relation, object_ in facts], labels
    )


def build_graph(
    corpus: Corpus, count: int, withheld: float = 0.0, seed: int = 0
) -> tuple[list[Quad], list[GeneratedQuestion]]:
    """A graph and `count` questions on it. The share `withheld` lose their relation, and so cannot be answered."""
    draws = random.Random(seed)
    sample = draws.sample(corpus.questions, min(len(corpus.questions), 3 * count))
    asked, relations = sample[:count], sorted({each.relation for each in sample})
    gone = set(draws.sample(relations, int(withheld * len(relations))))
    companions = _companions(corpus.questions)
    facts = list(sample)
    for each in asked:
        others = companions.get((each.relation, each.inverse), corpus.questions)
        for other in draws.choices(others, k=draws.randint(0, _MOST_DISTRACTORS)):
            facts.append(other._replace(subject=each.subject))
    quads = [_quad(fact) for fact in facts if fact.relation not in gone]
    named = dict.fromkeys(name for fact in facts for name in (fact.subject, fact.relation, fact.object))
    unnamed = {fact.object for fact in facts}.difference(corpus.labels)
    labels = {**{name: f"Item {name}" for name in unnamed}, **corpus.labels}
    quads += [Quad(_node(name), _LABEL, Literal(labels[name])) for name in named if name in labels]
    return quads, [
        GeneratedQuestion(each.text, None if each.relation in gone else _program(each), ()) for each in asked
    ]


def _companions(questions: Iterable[Asked]) -> dict[tuple[str, bool], Sequence[Asked]]:
    """For each relation, the facts of other relations that its subjects have."""
    by_subject = defaultdict(list)
    for each in questions:
        by_subject[each.subject].append(each)
    companions: dict[tuple[str, bool], list[Asked]] = defaultdict(list)
    for facts in by_subject.values():
        distinct = {(each.relation, each.inverse): each for each in facts}
        for key in distinct:
            companions[key] += [other for other_key, other in distinct.items() if other_key != key]
    return {key: facts for key, facts in companions.items() if facts}


def _node(name: str) -> NamedNode:
    return NamedNode(_BASE + quote(name, safe=""))


def _quad(fact: Asked) -> Quad:
    start, end = (fact.object, fact.subject) if fact.inverse else (fact.subject, fact.object)
    return Quad(_node(start), _node(fact.relation), _node(end))


def _program(fact: Asked) -> Follow:
    return Follow(Things((Term(_node(fact.subject).value),)), Hop(_node(fact.relation).value, fact.inverse))
