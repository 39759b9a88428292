"""Training from examples: perception where photographs come with scenes, then the machine, then its confidence."""

from __future__ import annotations

import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from kbqa.errors import InputError
from kbqa.reasoners import SHIPPED_WEIGHTS, Schedule
from kbqa.scoring.training import TrainingSettings, seed_everything
from kbqa.state import Example
from kbqa.vision.images import ImageSource
from kbqa.vision.nsm.batch import Problem
from kbqa.vision.nsm.confidence import calibrated
from kbqa.vision.nsm.doubts import refusal
from kbqa.vision.nsm.fitting import fit, generated_cases, grown
from kbqa.vision.nsm.graphs import Graph
from kbqa.vision.nsm.guessing import guess
from kbqa.vision.nsm.lessons import Case
from kbqa.vision.nsm.model import Model
from kbqa.vision.nsm.reasoner import StateMachine
from kbqa.vision.photographs.perception import Perception, load_perception
from kbqa.vision.photographs.simulation import simulate
from kbqa.vision.photographs.training import Photograph, fit_perception, glances
from kbqa.vision.scene import SceneGraph

LEAST_PHOTOGRAPHS, MOST_PHOTOGRAPHS = 100, 2_000  # with scenes, from which perception is trained anew
LEAST_TO_HOLD_OUT = 200  # examples. With fewer, all are learnt from and the confidence stays as it was
MOST_GENERATED = 200_000
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 5_000
_MOST_SIMULATED, _SIMULATED_SHARE = 5_000, 0.35
_QUESTIONS_A_PHOTOGRAPH = 40
_MOST_REPEATS = 40


class Recipe(NamedTuple):
    epochs: int
    batch_size: int
    rate: float
    questions_a_scene: int
    least_generated: int
    own_share: float  # the examples are repeated until there are this many for each generated question


FROM_SCRATCH, TUNING = Recipe(2, 96, 4e-3, 15, 20_000, 0.08), Recipe(3, 32, 1e-3, 5, 1_000, 0.5)


@dataclass(eq=False)
class Picture:
    scene: SceneGraph | None
    image: ImageSource | None
    asked: list[tuple[str, str]]  # questions and their answers
    seen: SceneGraph | None = None  # what perception makes of the image


def train(examples: Sequence[Example], folder: Path, schedule: Schedule) -> str:
    pictures = pictures_of(examples)
    count, held = sum(len(each.asked) for each in pictures), []
    if count >= LEAST_TO_HOLD_OUT:
        room = min(_HELD_OUT_SHARE * count, _MOST_HELD_OUT)
        for each in sorted(pictures, key=lambda each: zlib.crc32(each.asked[0][0].encode(errors="replace"))):
            if len(each.asked) <= room:
                held.append(each)
                room -= len(each.asked)
    return train_on(pictures, held, folder, schedule)


def pictures_of(examples: Sequence[Example]) -> list[Picture]:
    """With the questions about each. Of several answers, the first is learnt."""
    pictures: dict[object, Picture] = {}
    for example in examples:
        question = example.question
        if not example.answers or not example.answers[0]:
            continue
        scene: Mapping[str, Any] | None = example.notes.get("scene") if question.scene is None else question.scene
        try:
            if scene is None and question.image is None:
                raise InputError("the reasoner nsm needs an image or a scene")
            # Each line of a file holds its own copy of a scene.
            key = question.image or (id(scene) if "imageId" in example.notes else repr(scene))
            if key not in pictures:
                pictures[key] = Picture(None if scene is None else SceneGraph.of(scene), question.image, [])
        except InputError as error:
            raise InputError(f"“{question.text}”: {error}") from None
        pictures[key].asked.append((question.text, example.answers[0][0].strip().lower()))
    if not pictures:
        raise InputError("no example has `answers` to learn from")
    return list(pictures.values())


def train_on(pictures: Sequence[Picture], held: Collection[Picture], folder: Path, schedule: Schedule) -> str:
    """The machine learns nothing from the `held` pictures, which calibrate its confidence."""
    recipe, checkpoints = FROM_SCRATCH if schedule.from_scratch else TUNING, schedule.checkpoints
    perception, report = _perceive(pictures, folder, schedule)
    held_out = set(held)
    seed_everything(schedule.seed)
    own, generated = _cases([each for each in pictures if each not in held_out], perception, recipe, schedule.seed)
    repeats = min(max(round(recipe.own_share * len(generated) / max(len(own), 1)), 1), _MOST_REPEATS)
    model = grown(None if schedule.from_scratch else Model.load(SHIPPED_WEIGHTS), own + generated, schedule.seed)
    checkpoint = checkpoints and checkpoints / "machine.safetensors"
    settings = TrainingSettings(
        schedule.epochs or recipe.epochs, recipe.batch_size, schedule.seed, checkpoint=checkpoint
    )
    history = fit(model, own * repeats + generated, settings, recipe.rate)
    report.append(
        f"Learnt from {len(own):,} questions and {len(generated):,} generated ones; loss {history.losses[-1][0]:.3f}."
    )
    if held:
        model, lines = calibrate(model, held, folder)
        report += lines
    model.save(folder)
    return "\n".join(report)


def calibrate(model: Model, held: Collection[Picture], folder: Path) -> tuple[Model, list[str]]:
    cases = [case for each in held for graph in _graphs(each) for case in _own(each, graph)]
    guesses = guess(model, [Problem.of(case.text, case.graph, model.vocabulary) for case in cases])
    lines = []
    for perceived, source in ((False, "scenes"), (True, "photographs")):
        if right := [
            g.answer == c.answer for g, c in zip(guesses, cases, strict=True) if c.graph.perceived == perceived
        ]:
            lines.append(f"Held out, from {source}: {sum(right) / len(right):.1%} of {len(right):,} are right.")
    # The questions about a few photographs are too few, and too alike, to calibrate on alone.
    extra = [case for case in _about_photographs(held, 0) if case.answer]
    guesses += guess(model, [Problem.of(case.text, case.graph, model.vocabulary) for case in extra])
    cases, reasoner = cases + extra, StateMachine(model, folder)
    trusted = [
        (made, case.answer in dict(made.all_answers()))
        for made, case in zip(guesses, cases, strict=True)
        if not refusal(made, model.vocabulary) and not reasoner.doubt(made)
    ]
    return calibrated(model, [made for made, _ in trusted], [right for _, right in trusted]), lines


def _perceive(pictures: Sequence[Picture], folder: Path, schedule: Schedule) -> tuple[Perception, list[str]]:
    """Fills in what is seen in each image."""
    cache = schedule.checkpoints and schedule.checkpoints / "glances"
    labelled = [(each, each.image, each.scene) for each in pictures if each.image and each.scene][:MOST_PHOTOGRAPHS]
    if len(labelled) >= LEAST_PHOTOGRAPHS:
        taught, images, scenes = zip(*labelled, strict=True)
        photographs = list(map(Photograph, glances(images, cache), scenes))
        others = [each.scene for each in pictures if each.scene and not each.image]
        perception, graphs = fit_perception(photographs, others, schedule.seed)
        perception.save(folder)
        for each, graph in zip(taught, graphs, strict=True):
            each.seen = graph
        report = [f"Perception learnt {len(perception.repertoire.names):,} names from {len(taught):,} photographs."]
    else:
        perception, report = load_perception(), []
    unseen = [(each, each.image) for each in pictures if each.image and each.seen is None]
    # Not cached: at full size the features would fill 40 GB.
    for (each, _), glance in zip(unseen, glances([image for _, image in unseen], None), strict=True):
        each.seen = perception.graph(glance)
    return perception, report


def _graphs(picture: Picture) -> list[Graph]:
    return [Graph(scene, scene is picture.seen) for scene in (picture.scene, picture.seen) if scene]


def _own(picture: Picture, graph: Graph) -> list[Case]:
    return [Case(text, graph, answer) for text, answer in picture.asked]


def _cases(
    pictures: Sequence[Picture], perception: Perception, recipe: Recipe, seed: int
) -> tuple[list[Case], list[Case]]:
    """Those of the examples, and generated ones, which teach the instructions and keep what was learnt before."""
    own = [case for each in pictures for graph in _graphs(each) for case in _own(each, graph)]
    scenes = [scene for each in pictures if (scene := each.scene or (each.seen and each.seen.likely()))]
    count = min(max(recipe.questions_a_scene * len(scenes), recipe.least_generated), MOST_GENERATED)
    simulated = [Graph(simulate(perception, scene), True) for scene in scenes[:_MOST_SIMULATED]]
    generated = list(
        generated_cases(scenes, count, seed, [*simulated, *[None] * (len(scenes) - len(simulated))], _SIMULATED_SHARE)
    )
    return own, generated + _about_photographs(pictures, seed + 1)


def _about_photographs(pictures: Collection[Picture], seed: int) -> list[Case]:
    """Generated from the true scenes, and asked of what perception saw."""
    pairs = [(each.scene, each.seen) for each in pictures if each.scene and each.seen][:MOST_PHOTOGRAPHS]
    stated, seen = [scene for scene, _ in pairs], [Graph(graph, True) for _, graph in pairs]
    return list(generated_cases(stated, _QUESTIONS_A_PHOTOGRAPH * len(pairs), seed, seen))
