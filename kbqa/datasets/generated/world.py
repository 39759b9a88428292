"""One invented graph, and the questions that can be drawn about it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from pyoxigraph import Quad

from kbqa.datasets.generated.grammar import Dice, Unsuitable
from kbqa.datasets.generated.ontology import domains
from kbqa.datasets.generated.phrases import Speaker
from kbqa.datasets.generated.population import Population, populate
from kbqa.datasets.generated.questions import Draft
from kbqa.datasets.generated.rendering import Layout, render
from kbqa.datasets.generated.sampling import Sampler
from kbqa.datasets.generated.shortcuts import add_shortcuts
from kbqa.datasets.generated.surface import typed
from kbqa.datasets.generated.tables import TableQuestions
from kbqa.datasets.generated.translating import Translator
from kbqa.datasets.generated.unanswerable import Unanswerable
from kbqa.programs.language import Program

UNANSWERABLE_SHARE = 0.12
MAX_WORDS = 34
# A form is drawn again until it works, so that the mix holds; some worlds lack what a form needs.
_TRIES = 12


@dataclass(frozen=True)
class GeneratedQuestion:
    text: str
    program: Program | None  # None if the graph cannot answer it
    content: tuple[tuple[int, int], ...]  # spans of the words that name a relation, class, entity, value or number


@dataclass(frozen=True)
class World:
    name: str
    population: Population
    layout: Layout

    @property
    def quads(self) -> list[Quad]:
        return self.layout.quads

    def questions(self, count: int, seed: int) -> list[GeneratedQuestion]:
        dice = Dice(f"questions {seed} {len(self.quads)}")
        speaker = Speaker(self.layout, dice)
        ask, overreach = (
            TableQuestions(Sampler(self.population, self.layout, dice, withheld), speaker) for withheld in (False, True)
        )
        tabular = 1.5 if self.layout.style.dump else 0.75
        answerable = {
            ask.fact: 18 / tabular,
            ask.chain: 20 / tabular if self.layout.style.classes else 42,
            ask.filtered: 22,
            ask.superlative: 14,
            ask.commonest: 2 * tabular,
            ask.aggregate: 8,
            ask.table: 8 * tabular,
            ask.joined: 2.5 * tabular,
            ask.shared_values: 1.2 * tabular,
            ask.grouped: 3.6 * tabular,
            ask.per_entity: 2 * tabular,
            ask.yes_or_no: 1.8,
            ask.pair: 1.4,
        }
        unanswerable = Unanswerable(ask, overreach).forms()
        questions: list[GeneratedQuestion] = []
        while len(questions) < count:
            if dice.chance(UNANSWERABLE_SHARE):
                draw = partial(_declined, dice.weighted(unanswerable))
            else:
                draw = partial(self._answered, dice.weighted(answerable))
            for _ in range(_TRIES):
                try:
                    marked, program = draw()
                except Unsuitable:
                    continue
                if marked.count(" ") < MAX_WORDS:
                    text, content = typed(marked, dice)
                    questions.append(GeneratedQuestion(text, program, content))
                    break
        return questions

    def _answered(self, form: Callable[[], Draft]) -> tuple[str, Program | None]:
        draft = form()
        return draft.text, draft.translate(Translator(self.layout, draft.text))


def _declined(form: Callable[[], str]) -> tuple[str, Program | None]:
    return form(), None


def generate_world(seed: int) -> World:
    """Consecutive seeds go through the domains in turn, each time with other facts in another style."""
    domain = domains()[seed % len(domains())]
    dice = Dice(f"world {seed}")
    population = populate(domain, dice)
    layout = render(domain, population, dice)
    add_shortcuts(domain, population, layout, dice)
    return World(domain.name, population, layout)
