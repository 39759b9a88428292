"""Turns questions with known programs into lessons, through the same stages that will answer."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyoxigraph

from kbqa.datasets.generated import GeneratedQuestion, generate_world
from kbqa.pipelines.stages import graph_stages, run_stages
from kbqa.programs.search.derivation import derive
from kbqa.programs.search.fitting import Lesson, replay
from kbqa.programs.search.menu import Menu
from kbqa.programs.search.model import Model
from kbqa.programs.search.searcher import ProgramSearch
from kbqa.state import Question, Stage, State
from kbqa.workspace import Workspace

_BATCH = 512


def menus_for(stages: Sequence[Stage], texts: Sequence[str]) -> list[Menu]:
    """The menus that the search stage would see, in half precision since training keeps them all."""
    position, search = next((at, stage) for at, stage in enumerate(stages) if isinstance(stage, ProgramSearch))
    menus = []
    for start in range(0, len(texts), _BATCH):
        states = run_stages(stages[:position], [State(Question(text)) for text in texts[start : start + _BATCH]])
        for state in states:  # an earlier stage may have answered it already
            if state.relation_scores is None:
                state.relation_scores = np.zeros(2 * search.parts.relations, np.float32)
        for menu in search.menus(states):
            menu.match, menu.features, menu.fit = (a.astype(np.float16) for a in (menu.match, menu.features, menu.fit))
            menus.append(menu)
    return menus


@contextmanager
def workspace_of(quads: Iterable[pyoxigraph.Quad], encoder: str | None = None) -> Iterator[Workspace]:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "graph.nq"
        pyoxigraph.serialize(quads, path, pyoxigraph.RdfFormat.N_QUADS)
        with Workspace.build(path, encoder=encoder) as workspace:
            yield workspace


def lessons_from(stages: Sequence[Stage], questions: Sequence[GeneratedQuestion]) -> Iterator[Lesson]:
    """A question whose program is out of the search's reach is left out."""
    for question, menu in zip(questions, menus_for(stages, [question.text for question in questions]), strict=True):
        marked = [any(start < t.end and t.start < end for start, end in question.content) for t in menu.tokens]
        content = np.array(marked) if question.content else None
        if question.program is None:
            yield Lesson(menu, (), content)
        elif actions := derive(question.program, menu):
            yield Lesson(menu, [replay(menu, actions)], content)


def generated_lessons(seeds: Iterable[int], count: int, model: Model, encoder: str | None = None) -> Iterator[Lesson]:
    """Lessons from `count` questions on the world of each seed."""
    for seed in seeds:
        world = generate_world(seed)
        with workspace_of(world.quads, encoder) as workspace:
            yield from lessons_from(graph_stages(workspace, model), world.questions(count, seed))
