"""The stage that turns links and relation scores into ranked readings."""

from collections.abc import Sequence

import torch

from kbqa.graph.schema import Node
from kbqa.programs.language import Program
from kbqa.programs.readings import Reading
from kbqa.programs.search.beam import Beam, Found, search
from kbqa.programs.search.cost import estimate_rows
from kbqa.programs.search.focus import focus_of, in_focus
from kbqa.programs.search.judge import Case, describe
from kbqa.programs.search.mentions import CROWD, Mention
from kbqa.programs.search.menu import Menu, build_menus
from kbqa.programs.search.model import Model
from kbqa.programs.search.operators import OPS
from kbqa.programs.search.parts import Parts
from kbqa.state import State

# A program may join this many rows, or a few times its graph's largest relation if that is more.
MAX_JOINED_ROWS = 500_000
_SCANS = 4
_NAMING_WORDS = ("named", "called", "titled")


class ProgramSearch:
    needs = ("links", "relation_scores")
    gives = ("readings",)

    def __init__(self, parts: Parts, model: Model, beam: Beam = Beam()) -> None:  # noqa: B008
        self.parts, self.model, self.beam = parts, model, beam
        self._most_rows = max(MAX_JOINED_ROWS, *(_SCANS * part.triples for part in parts.schema.relations), 0)
        self._familiar = frozenset(model.knowledge.familiar_words)

    def __call__(self, states: Sequence[State]) -> Sequence[State]:
        menus = self.menus(states)
        found = self.find(menus, self.beam)
        for state, readings in zip(states, self.readings(menus, found), strict=True):
            state.readings = readings
        return states

    def menus(self, states: Sequence[State]) -> list[Menu]:
        scores = [state.relation_scores for state in states if state.relation_scores is not None]
        return build_menus(self.parts, [s.question.text for s in states], [s.links for s in states], scores)

    def find(self, menus: Sequence[Menu], beam: Beam) -> list[list[Found]]:
        """Each menu's best programs, of those that are safe to run."""
        return [
            [found for found in programs if estimate_rows(program_of(found), self.parts) <= self._most_rows]
            for programs in search(self.model.ranker, menus, beam)
        ]

    @torch.inference_mode()
    def logits(self, cases: Sequence[Case]) -> torch.Tensor:
        return self.model.judge(*self.model.judge.tensors(cases)) if cases else torch.zeros(0, 2)

    def readings(self, menus: Sequence[Menu], found: Sequence[Sequence[Found]]) -> list[list[Reading]]:
        cases = [describe(menu, programs, self._familiar) for menu, programs in zip(menus, found, strict=True)]
        scale, shift = self.model.knowledge.calibration.get(self.parts.lexicon.encoder.name, (1.0, 0.0))
        chances = iter((self.logits([case for some in cases for case in some]) * scale + shift).sigmoid().tolist())
        results = []
        for menu, programs, some in zip(menus, found, cases, strict=True):
            readings = [self._reading(menu, *each, *next(chances)) for each in zip(programs, some, strict=True)]
            if focus := focus_of(menu):
                readings = [in_focus(reading, focus, menu) for reading in readings]
            results.append(sorted(readings, key=lambda reading: -reading.confidence))
        return results

    def _reading(self, menu: Menu, found: Found, case: Case, confidence: float, if_empty: float) -> Reading:
        unexplained = tuple(menu.text[menu.tokens[at].start : menu.tokens[at].end] for at in case.unexplained)
        namesakes = namesakes_of(menu, found, self.model.knowledge.pools_namesakes)
        return Reading(program_of(found), confidence, min(if_empty, confidence), namesakes, unexplained)


def program_of(found: Found) -> Program:
    assert found.draft.program is not None
    return found.draft.program


def namesakes_of(menu: Menu, found: Found, pooled: bool = False) -> tuple[tuple[Node, ...], ...]:
    """The program's mentions that fit several nodes, where the question speaks of one.

    It speaks of them all when the name is a plain column, as in a table, or when it says "named". A crowd is never
    taken as one set, since some of it may be missing.
    """
    first = OPS + menu.first_mention
    mentions = [menu.mentions[action - first] for action in found.draft.actions if action >= first]
    return tuple(
        mention.nodes
        for mention in mentions
        if len(mention.links) >= CROWD or (len(mention.links) > 1 and not (pooled or _means_all(mention, menu.text)))
    )


def _means_all(mention: Mention, text: str) -> bool:
    is_column = mention.links[0].source in ("property", "value") and mention.links[0].match == "exact"
    return is_column or text[: mention.start].rstrip(" '\"").lower().endswith(_NAMING_WORDS)
