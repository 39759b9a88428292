"""Searching for programs over the graph's relations and those that the documents state."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from kbqa.answer import Answer
from kbqa.linkers import NameLinker
from kbqa.pipelines.hybrid.execution import HybridExecutor, uses_text
from kbqa.pipelines.reasoning import Reasoning
from kbqa.pipelines.stages import RelationScoring, lexicon_of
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
        self._checked: dict[Claim, bool] = {}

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
        links = list(stated)
        for link in known:
            number = self.stated.by_term.get(link.node.term)
            ports = moved_ports(link.node.ports, self.workspace.schema, len(self.stated.relations))
            links.append(
                link._replace(node=link.node._replace(ports=ports) if number is None else self.stated.nodes[number])
            )
        # Each linker ranked its own; a near match gives way to the other's whole name.
        whole = [link for link in links if link.match == "exact"]
        kept = [
            link
            for link in links
            if not any(
                o.start <= link.start
                and link.end <= o.end
                and o.score > link.score
                and (o in stated) != (link in stated)
                for o in whole
            )
        ]
        return sorted(kept, key=lambda link: -link.score)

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
