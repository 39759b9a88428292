"""The last stage of a pipeline that has a graph and documents. The graph has the first word."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from kbqa.answer import Answer
from kbqa.pipelines.answering import Answering
from kbqa.pipelines.hybrid.planning import Planner
from kbqa.pipelines.hybrid.splitting import split_answers
from kbqa.pipelines.reasoning import SURE, Reasoning, at_threshold
from kbqa.pipelines.stages import run_stages
from kbqa.programs.search.searcher import ProgramSearch
from kbqa.state import Question, Stage, State
from kbqa.text.statements import Statements
from kbqa.workspace import Workspace

_CLEARLY_BETTER = 0.05  # by which a reading that needs the text must beat a sure one of the graph alone


class HybridAnswering(Answering):
    """`searching` holds the stages before it, which it runs again on sub-questions."""

    def __init__(self, workspace: Workspace, searching: Sequence[Stage]) -> None:
        super().__init__(workspace)
        self.searching, self.reasoning = searching, Reasoning(workspace)

    @cached_property
    def planner(self) -> Planner | None:
        assert self.workspace.documents_path is not None
        stated = Statements.load(self.workspace.documents_path)
        search = next(stage for stage in self.searching if isinstance(stage, ProgramSearch))
        return Planner(self.workspace, stated, search, self.executor, self.reasoning) if stated.relations else None

    def __call__(self, states: Sequence[State]) -> Sequence[State]:
        super().__call__(states)
        graphs = [state.answer for state in states if state.answer]
        others: dict[int, Answer] = {}

        def standing(position: int) -> float:
            return others[position].confidence if position in others else _standing(graphs[position])

        def offer(position: int, answer: Answer | None) -> None:
            if answer and answer.status == "answered" and answer.confidence > standing(position):
                others[position] = answer

        def unsure() -> list[int]:
            return [at for at, state in enumerate(states) if standing(at) < max(SURE, state.min_confidence)]

        if self.planner:
            floors = [standing(at) + _CLEARLY_BETTER * (standing(at) >= SURE) for at in range(len(states))]
            for position, answer in enumerate(self.planner.answers(states, floors)):
                offer(position, answer)
        if positions := unsure():
            for at, answer in split_answers(
                [states[at] for at in positions], self._ask_graph, self.reasoning.guesses
            ).items():
                offer(positions[at], answer)
        if positions := unsure():
            for position, answer in zip(
                positions, self.reasoning.guesses([states[at].question for at in positions]), strict=True
            ):
                offer(position, answer)
        for position, answer in others.items():
            state, alone = states[position], graphs[position]
            if answer.confidence >= state.min_confidence:
                state.answer = answer
            elif alone.status == "declined":
                declined = at_threshold(answer, state.min_confidence)
                state.answer = replace(declined, reason=f"{alone.reason} {declined.reason}")
        return states

    def _ask_graph(self, questions: Sequence[Question]) -> list[Answer]:
        states = run_stages(self.searching, [State(question) for question in questions])
        return [state.answer for state in Answering.__call__(self, states) if state.answer]


def _standing(answer: Answer) -> float:
    """That the graph holds nothing on a matter is no reason to leave the documents unread."""
    return (
        min(answer.confidence, SURE - 0.01) if answer.status == "answered" and not answer.values else answer.confidence
    )
