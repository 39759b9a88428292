"""Searching for programs over the graph's relations and those that the documents state."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from kbqa.answer import Answer
from kbqa.graph.schema import Node
from kbqa.linkers import NameLinker
from kbqa.pipelines.hybrid.execution import HybridExecutor, uses_text
from kbqa.pipelines.reasoning import Reasoning
from kbqa.pipelines.stages import LIKELY_MENTION, RelationScoring, lexicon_of
from kbqa.programs.execution import Executor
from kbqa.programs.readings import Reading
from kbqa.programs.search.parts import Parts
from kbqa.programs.search.searcher import ProgramSearch
from kbqa.relations.encoder import EncoderDetector
from kbqa.scoring import DEFAULT_ENCODER
from kbqa.state import Link, Question, State
from kbqa.text.checking import Claim, check_claims
from kbqa.text.statements import Statements, moved_ports
from kbqa.workspace import Workspace

_READINGS_TRIED = 3
_WITH_NAMESAKES = 0.5


class Planner:
    def __init__(
        self, workspace: Workspace, stated: Statements, search: ProgramSearch, graph: Executor, reasoning: Reasoning
    ) -> None:
        assert reasoning.collection is not None
        self.workspace, self.stated, self.reasoning = workspace, stated, reasoning
        schema, encoder = stated.extend(workspace.schema), workspace.settings.encoder or DEFAULT_ENCODER
        labels = {cls.iri: cls.label for cls in schema.classes}
        self.linker = NameLinker(workspace.text_names("stated"), workspace.settings.language)
        self.scoring = RelationScoring(
            EncoderDetector(schema.relations, labels, encoder, cache=workspace.cache_directory)
        )
        self.search = ProgramSearch(Parts(schema, lexicon_of(encoder), search.parts.aliases), search.model)
        self.executor = HybridExecutor(graph, schema, stated, reasoning.collection, self._check)
        self._checked: dict[Claim, bool] = {}  # at most one for each statement

    def answers(self, states: Sequence[State], floors: Sequence[float]) -> list[Answer | None]:
        """For each question whose best reading that finds something needs the text, and is surer than its floor."""
        found = self.linker.link([state.question.text for state in states])
        own = [
            State(state.question, links=self._links(state.links, more))
            for state, more in zip(states, found, strict=True)
        ]
        self.search(self.scoring(own))
        return [
            self._first_answer(state.question, state.readings, floor) for state, floor in zip(own, floors, strict=True)
        ]

    def _links(self, known: Sequence[Link], stated: Sequence[Link]) -> list[Link]:
        moved = [link._replace(node=self._extended(link.node)) for link in known]
        # Each linker has ranked only its own, so a part of a name gives way to the other's whole one.
        kept = [
            link
            for own, others in ((moved, stated), (stated, moved))
            for link in own
            if not any(_outranks(other, link) for other in others)
        ]
        return sorted(kept, key=lambda link: -link.score)

    def _extended(self, node: Node) -> Node:
        if (number := self.stated.by_term.get(node.term)) is not None:
            return self.stated.nodes[number]
        return node._replace(ports=moved_ports(node.ports, self.workspace.schema, len(self.stated.relations)))

    def _first_answer(self, question: Question, readings: Sequence[Reading], floor: float) -> Answer | None:
        for reading in readings[:_READINGS_TRIED]:
            if reading.confidence < floor:
                break
            if uses_text(reading.program) and (answer := self.executor.answer(question, reading.program)):
                return replace(answer, confidence=reading.confidence * (_WITH_NAMESAKES if reading.namesakes else 1))
        return None

    def _check(self, claims: Sequence[Claim]) -> list[bool]:
        if new := [claim for claim in claims if claim not in self._checked]:
            self._checked.update(
                zip(new, check_claims(self.reasoning.reasoner("cogqa").plain_reader, new), strict=True)
            )
        return [self._checked[claim] for claim in claims]


def _outranks(whole: Link, other: Link) -> bool:
    covers = whole.match == "exact" and whole.start <= other.start and other.end <= whole.end
    return covers and whole.score >= LIKELY_MENTION and (other.match != "exact" or whole[:2] != other[:2])
