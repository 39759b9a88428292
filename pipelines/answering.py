"""The last stage: the graph decides between a question's readings, and the best is answered or declined."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from kbqa.answer import Answer
from kbqa.graph.protocol import Result
from kbqa.graph.schema import Node
from kbqa.graph.terms import Term
from kbqa.pipelines.declining import explain_decline
from kbqa.pipelines.stages import LIKELY_MENTION, likely_mention
from kbqa.programs.execution import Executor
from kbqa.programs.language import Aggregate, Program
from kbqa.programs.readings import Reading
from kbqa.programs.rewriting import keep_only
from kbqa.programs.search.mentions import CROWD
from kbqa.state import Question, State
from kbqa.workspace import Workspace

MAX_NAMESAKES_TRIED = 12
MAX_ALTERNATIVES = 8
_WHOLE_CROWD = 0.4  # the chance that no namesake which the linker left out would change the answer
_WITH_A_NAME_DROPPED = 0.5
_HOPELESS = 0.05  # of the confidence that an answer needs
_CLOSE = 0.3  # an alternative has at least this share of the best reading's confidence


class Outcome(NamedTuple):
    reading: Reading
    program: Program
    result: Result
    confidence: float
    namesake: Node | None = None


def is_empty(program: Program, result: Result) -> bool:
    if len(result.rows) != 1:
        return not result.rows
    first = result.rows[0][0]
    counted = isinstance(program, Aggregate) and program.measure.function == "count"
    return not any(result.rows[0]) or (counted and first is not None and first.value == "0")


class Answering:
    needs = ("readings",)
    gives = ("answer",)

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.executor = Executor(workspace.graph, workspace.schema, workspace.names.labels)

    def __call__(self, states: Sequence[State]) -> Sequence[State]:
        # Most first readings find something and cannot be beaten; only the others cost a second round.
        outcomes = self._run([[] if _is_hopeless(state) else state.readings[:1] for state in states])
        rivals = [
            [reading for reading in state.readings[1:] if tried and reading.confidence > tried[0].confidence]
            for state, tried in zip(states, outcomes, strict=True)
        ]
        for tried, more in zip(outcomes, self._run(rivals), strict=True):
            tried += more
            tried.sort(key=lambda outcome: -outcome.confidence)
        for state, tried in zip(states, outcomes, strict=True):
            state.answer = self._answer(state, [*self._by_namesake(tried[0]), *tried[1:]] if tried else [])
        return states

    def _run(self, readings: Sequence[Sequence[Reading]]) -> list[list[Outcome]]:
        programs = [reading.program for some in readings for reading in some]
        results = iter(self.executor.results(programs) if programs else ())
        return [[_outcome(reading, next(results)) for reading in some] for some in readings]

    def _by_namesake(self, outcome: Outcome) -> list[Outcome]:
        """One outcome for each namesake that gives an answer of its own. They share the confidence by prominence."""
        outcomes = [outcome]
        for nodes in outcome.reading.namesakes:
            best, terms = outcomes[0], [node.term for node in nodes]
            if is_empty(best.program, best.result):
                break
            nodes = nodes[:MAX_NAMESAKES_TRIED]
            programs = [keep_only(best.program, node.term, terms) for node in nodes]
            found: dict[frozenset[tuple[Term | None, ...]], Outcome] = {}
            for node, program, result in zip(nodes, programs, self.executor.results(programs), strict=True):
                if not is_empty(program, result):
                    same = found.setdefault(frozenset(result.rows), Outcome(best.reading, program, result, 0, node))
                    found[frozenset(result.rows)] = same._replace(confidence=same.confidence + node.degree + 1)
            total = sum(each.confidence for each in found.values())
            shared = [each._replace(confidence=best.confidence * each.confidence / total) for each in found.values()]
            if len(shared) == 1 and frozenset(best.result.rows) in found:
                shared = [shared[0]._replace(namesake=None)]
            # With none, or one that leaves some of the answer out, the namesakes beyond those tried matter.
            elif len(shared) <= 1:
                continue
            outcomes[:1] = sorted(shared, key=lambda each: -each.confidence)
        return outcomes

    def _answer(self, state: State, outcomes: list[Outcome]) -> Answer:
        question = state.question
        if not outcomes:
            stage, reason = explain_decline(state, next(iter(state.readings), None), (), self.workspace.schema)
            return Answer(question.text, question.id, "declined", reason, stage)
        best = outcomes[0]
        crowd = next((nodes for nodes in best.reading.namesakes if len(nodes) >= CROWD), ())
        if crowd and not best.namesake:
            best = outcomes[0] = best._replace(confidence=best.confidence * _WHOLE_CROWD)
        if _drops_a_name(state, best.reading):
            best = outcomes[0] = best._replace(confidence=min(best.confidence, _WITH_A_NAME_DROPPED))
        others = partial(self._alternatives, question, state.readings, outcomes)
        if best.confidence >= state.min_confidence:
            return self.executor.answer(question, best.program, best.result, best.confidence, lambda: others()[1:])
        namesakes = [outcome.namesake for outcome in outcomes if outcome.namesake] or crowd
        ambiguous = namesakes if best.reading.confidence >= state.min_confidence else ()
        stage, reason = explain_decline(state, best.reading, ambiguous, self.workspace.schema)
        guess = self.executor.answer(question, best.program, best.result, best.confidence, others)
        return replace(guess, status="declined", reason=reason, stage=stage, values=[], table=None, sparql=None)

    def _alternatives(self, question: Question, readings: Sequence[Reading], outcomes: list[Outcome]) -> list[Answer]:
        """The best outcome, then the close ones that answer differently."""
        floor, tried = _CLOSE * outcomes[0].confidence, {id(outcome.reading) for outcome in outcomes}
        untried = [reading for reading in readings if id(reading) not in tried and reading.confidence >= floor]
        rest = sorted([*outcomes[1:], *self._run([untried])[0]], key=lambda each: (not each.namesake, -each.confidence))
        distinct: dict[object, Outcome] = {}
        for outcome in (outcomes[0], *(each for each in rest if each.namesake or each.confidence >= floor)):
            distinct.setdefault(frozenset(outcome.result.rows), outcome)
        kept = list(distinct.values())[: MAX_ALTERNATIVES + 1]
        return [self.executor.answer(question, each.program, each.result, each.confidence) for each in kept]


def _is_hopeless(state: State) -> bool:
    """Without a name to start from, a query scans whole classes: too much work for a guess that nobody would take."""
    best = max((reading.confidence for reading in state.readings), default=0)
    return best < _HOPELESS * state.min_confidence and not likely_mention(state.links)


def _drops_a_name(state: State, reading: Reading) -> bool:
    """A word that the reading leaves unexplained, and that may name something in the graph, is likely a condition."""
    likely = (link for link in state.links if link.score >= LIKELY_MENTION)
    return any(state.question.text[link.start : link.end] in reading.unexplained for link in likely)


def _outcome(reading: Reading, result: Result) -> Outcome:
    confidence = reading.confidence_if_empty if is_empty(reading.program, result) else reading.confidence
    return Outcome(reading, reading.program, result, confidence)
