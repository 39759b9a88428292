"""What an index can answer, told to the person who made it."""

from __future__ import annotations

import heapq
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from kbqa.graph.schema import Node, Relation, Schema
from kbqa.indexing.values import is_identifier
from kbqa.indexing.vocabulary import ALIASES
from kbqa.words import STOP_WORDS

EXAMPLES = 4
_LISTED = 12
_PROMINENT = 2_000
_PLAIN_NAME = re.compile(r"[^\W\d_]{2}.{0,38}")
_VERB_FORM = re.compile(r"\w{3,}ed|won|wrote|knows|owns|likes|contains|encloses|borders|works|lives|manages")


@dataclass(frozen=True)
class Report:
    facts: int
    entities: int
    relations: tuple[tuple[str, int], ...]  # labels with their counts, commonest first
    classes: tuple[tuple[str, int], ...]
    unnamed: int  # entities that have no name for a question to use
    unnamed_examples: tuple[str, ...]
    examples: tuple[str, ...]  # questions
    notes: tuple[str, ...] = ()
    documents: int = 0
    paragraphs: int = 0

    @classmethod
    def of(
        cls, schema: Schema, nodes: Sequence[Node], facts: int, entities: int, unnamed: list[str], notes: Sequence[str]
    ) -> Report:
        relations = _commonest([(r.label, r.triples) for r in schema.relations if _is_ordinary(r)])
        classes = _commonest([(cls.label, cls.instances) for cls in schema.classes])
        spread = tuple(unnamed[:: len(unnamed) // 3 + 1])
        return cls(facts, entities, relations, classes, len(unnamed), spread, _examples(schema, nodes), tuple(notes))

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Report:
        return cls(**{name: _as_tuples(value) for name, value in fields.items()})

    def __str__(self) -> str:
        read = [f"Documents indexed: {self.documents:,}. Paragraphs: {self.paragraphs:,}."] if self.documents else []
        if read and not self.facts:
            return "\n".join([*read, *self.notes])
        lines = [f"Indexed {self.facts:,} facts about {self.entities:,} things.", *read]
        if self.classes:
            lines.append(f"Kinds of thing: {_listing([f'{label} ({count:,})' for label, count in self.classes])}")
        if self.relations:
            lines.append(f"You can ask about: {_listing([label for label, _ in self.relations])}")
        else:
            lines.append("Nothing can be asked: the graph has no facts besides names and vocabulary.")
        if self.unnamed:
            lines.append(
                f"Without a name: {self.unnamed:,}, such as {self.unnamed_examples[0]}. Questions reach them only "
                "through their facts; give them an rdfs:label or a synonym to ask by name."
            )
        lines += self.notes
        if self.examples:
            lines += ["Try:", *(f"  {question}" for question in self.examples)]
        return "\n".join(lines)


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def _commonest(counts: list[tuple[str, int]]) -> tuple[tuple[str, int], ...]:
    totals: Counter[str] = Counter()
    for label, count in counts:
        totals[label] += count
    return tuple(totals.most_common())


def _listing(items: list[str]) -> str:
    return ", ".join(items[:_LISTED]) + (f" and {len(items) - _LISTED:,} more" if len(items) > _LISTED else "")


def _examples(schema: Schema, nodes: Sequence[Node]) -> tuple[str, ...]:
    counted = sorted((cls for cls in schema.classes if _is_noun(cls.label)), key=lambda cls: -cls.instances)
    counts = [f"How many {_plural(cls.label.lower())} are there?" for cls in counted[:1]]
    return (*islice(_fact_questions(schema, nodes), EXAMPLES - len(counts)), *counts)


def _fact_questions(schema: Schema, nodes: Sequence[Node]) -> Iterator[str]:
    """Questions on common relations, each about another well-described thing that has no namesake."""
    named = [node for node in nodes if node.term.type == "uri" and node.names]
    namesakes = Counter(node.label for node in named)
    plain = (node for node in named if namesakes[node.label] == 1 and _PLAIN_NAME.fullmatch(node.label))
    prominent = heapq.nlargest(_PROMINENT, plain, key=lambda node: (_described_by(node, schema), node.degree))
    askable = [(index, relation) for index, relation in enumerate(schema.relations) if _is_askable(relation)]
    asked = set()
    for index, relation in heapq.nlargest(10 * EXAMPLES, askable, key=lambda pair: pair[1].triples):
        node = next((node for node in prominent if 2 * index in node.ports), None)
        if node and relation.label not in asked:
            prominent.remove(node)
            asked.add(relation.label)
            label = relation.label.removeprefix("has ")
            verb = "are" if re.search("[^sui]s$", label.partition(" of ")[0]) else "is"
            yield f"What {verb} the {label} of {node.label}?"


def _described_by(node: Node, schema: Schema) -> int:
    """How many relations go out of it. A hub such as a genre has a high degree but little to ask about."""
    return sum(port % 2 == 0 and port < 2 * len(schema.relations) for port in node.ports)


def _is_ordinary(relation: Relation) -> bool:
    return not relation.naming and relation.iri not in ALIASES


def _is_askable(relation: Relation) -> bool:
    label = relation.label.removeprefix("has ")
    return _is_ordinary(relation) and relation.unnamed_objects < 0.1 and _is_noun(label) and not is_identifier(label)


def _is_noun(label: str) -> bool:
    words = label.lower().split() or [""]
    ends_are_nouns = words[0] not in STOP_WORDS and words[-1] not in STOP_WORDS and not _VERB_FORM.fullmatch(words[0])
    return ends_are_nouns and len(words) <= 4 and all(map(str.isalpha, words))


def _plural(noun: str) -> str:
    if noun.endswith(("person", "people")):
        return noun[:-6] + "people"
    if re.search("[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("ss", "us", "x", "ch", "sh")) else "" if noun.endswith("s") else "s")
