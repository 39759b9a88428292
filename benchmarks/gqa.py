"""The Neural State Machine on GQA's official questions about the test scenes and photographs."""

import argparse
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch

from kbqa.datasets import gqa
from kbqa.pipelines.shipped.nsm import EXACT, IMAGES, QUESTIONS, split, training_pictures
from kbqa.reasoners import SHIPPED_WEIGHTS
from kbqa.scoring.devices import choose_device
from kbqa.scoring.training import TrainingSettings
from kbqa.state import Example, Question
from kbqa.textfiles import read_json, read_rows
from kbqa.vision import nsm
from kbqa.vision.images import open_image
from kbqa.vision.layout import boxes_of, intersection_over_union
from kbqa.vision.nsm.batch import Problem, collate
from kbqa.vision.nsm.fitting import fit, generated_cases, grown
from kbqa.vision.nsm.graphs import Graph
from kbqa.vision.nsm.guessing import guess
from kbqa.vision.nsm.lessons import Case
from kbqa.vision.ontology import concept
from kbqa.vision.photographs import perceive
from kbqa.vision.photographs.glance import backbone_inputs, backbones
from kbqa.vision.scene import SceneGraph

THRESHOLD = 0.7


def test_examples(data: Path, photographs: bool) -> list[Example]:
    folder, test = data / "gqa", split(data / "gqa").test
    document = {key: entry for key, entry in read_json(folder / QUESTIONS).items() if entry["imageId"] in test}
    found = gqa.examples(document, folder / QUESTIONS, [folder / EXACT], folder / IMAGES if photographs else None)
    return sorted(found, key=lambda example: example.notes["imageId"])


def report(title: str, examples: list[Example], answers: list) -> None:
    for source in ("all", *sorted({example.notes["source"] for example in examples})):
        pairs = [pair for pair in zip(examples, answers, strict=True) if source in ("all", pair[0].notes["source"])]
        figures = ", ".join(f"{name} {value:.1%}" for name, value in nsm.metrics(*zip(*pairs, strict=True)).items())
        sure = [pair for pair in pairs if pair[1].confidence >= THRESHOLD]
        first = nsm.metrics(*zip(*sure, strict=True))["accuracy"] if sure else 0
        among = sum(e.answers[0][0] in [value.value for value in a.values] for e, a in sure) / max(len(sure), 1)
        print(
            f"{title}, {source} ({len(pairs)}): {figures}; answered at {THRESHOLD}: {len(sure) / len(pairs):.1%}, "
            f"of which right {first:.1%}, or {among:.1%} counting any value"
        )


def scenes(data: Path, weights: Path) -> None:
    examples = test_examples(data, False)
    report("scenes", examples, nsm.load(weights).answer([example.question for example in examples]))


def photographs(data: Path, weights: Path) -> None:
    reasoner, examples, counts = nsm.load(weights), test_examples(data, True), Counter()
    answers = []
    for image in dict.fromkeys(example.question.image for example in examples):
        some = [example for example in examples if example.question.image == image]
        answers += reasoner.answer([example.question for example in some])
        counts += _compared(SceneGraph.of(some[0].notes["scene"]), perceive(image, weights))
    report("photographs", examples, answers)
    print(
        f"{counts['declined']} of {counts['photographs']} photographs declined; "
        f"{counts['found'] / counts['objects']:.1%} of {counts['objects']} marked objects found; "
        f"{counts['colour'] / counts['coloured']:.1%} of {counts['coloured']} colours right"
    )


def _compared(true: SceneGraph, seen: SceneGraph) -> Counter:
    """An object is found by one of the same likeliest name whose box overlaps it by 0.3 or more."""
    counts = Counter(photographs=1, declined=not seen.objects, objects=len(true.objects))
    overlaps = intersection_over_union(boxes_of(true.objects), boxes_of(seen.objects))
    for each, row in zip(true.objects, overlaps, strict=True):
        alike = [n for n, other in enumerate(seen.objects) if concept("name", other.name) == concept("name", each.name)]
        if alike and row[alike].max() >= 0.3:
            colours = seen.objects[alike[row[alike].argmax()]].attributes.get("color", {"": 0})
            counts.update(found=1, coloured="color" in each.attributes)
            counts["colour"] += max(colours, key=colours.get) in each.attributes.get("color", ())
    return counts


def blind(data: Path, _weights: Path) -> None:
    """The same machine, trained and asked with every scene empty."""
    (pictures, _), nothing = training_pictures(data / "gqa"), Graph(SceneGraph([], []), perceived=True)
    official = [Case(text, nothing, answer) for picture in pictures for text, answer in picture.asked]
    generated = generated_cases([picture.scene for picture in pictures], 40_000, 0)
    cases = official + [case._replace(graph=nothing) for case in generated]
    model, examples = grown(None, cases, 0), test_examples(data, False)
    fit(model, cases, TrainingSettings(2, 96), 4e-3)
    guesses = guess(model, [Problem.of(example.question.text, nothing, model.vocabulary) for example in examples])
    for source in ("all", *sorted({example.notes["source"] for example in examples})):
        pairs = zip(guesses, examples, strict=True)
        right = [made.answer == each.answers[0][0] for made, each in pairs if source in ("all", each.notes["source"])]
        print(f"question only, {source} ({len(right)}): accuracy {sum(right) / len(right):.1%}")


def unanswerable(data: Path, weights: Path) -> None:
    reasoner, asked = nsm.load(weights), [example.question for example in test_examples(data, False)]
    trivia = [row.cells[3] for row in read_rows(data / "simplequestions" / "annotated_fb_data_valid.txt.gz")]
    kinds = {
        "SimpleQuestions": [replace(question, text=text) for question, text in zip(asked, trivia, strict=False)],
        "an invented adjective": [
            replace(each, text=each.text.replace(" the ", " the florby ", 1)) for each in asked if " the " in each.text
        ],
    }
    for kind, questions in kinds.items():
        declined = sum(answer.confidence < THRESHOLD for answer in reasoner.answer(questions))
        print(f"{kind}: {declined} of {len(questions)} declined")


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


@torch.no_grad()
def speed(data: Path, weights: Path) -> None:
    reasoner, asked = nsm.load(weights), [example.question for example in test_examples(data, False)]
    reasoner.answer(asked)
    together, apart = _seconds(lambda: reasoner.answer(asked)), _seconds(lambda: [reasoner.answer([q]) for q in asked])
    print(f"scenes, whole: {len(asked) / together:.0f} questions a second batched, {len(asked) / apart:.0f} singly")

    model, graphs = reasoner.model, {id(each.scene): Graph(SceneGraph.of(each.scene)) for each in asked}
    problems = [Problem.of(each.text, graphs[id(each.scene)], model.vocabulary) for each in asked]
    problems.sort(key=lambda problem: len(problem.words))
    table = model.vocabulary.table.including(text for problem in problems for text in problem.texts())
    times = []
    for size in (64, 1):
        starts = range(0, len(problems), size)
        batches = [collate(problems[at : at + size], table, model.vocabulary.answers, choose_device()) for at in starts]
        model.machine(batches[0])
        times.append(_seconds(lambda batches=batches: [model.machine(batch) for batch in batches]))
    print(f"machine alone: batches of 64 are {times[1] / times[0]:.1f} times as fast as one question at a time")

    warming, *images = list(dict.fromkeys(example.question.image for example in test_examples(data, True)))[:11]
    (detr, dino), totals = backbones(choose_device()), Counter()
    reasoner.answer([Question("Is there a man?", image=warming)])
    for image in images:
        large, small = backbone_inputs(open_image(image))
        detr(large), dino(small)  # kernels are compiled for each new shape
        totals["bare backbones"] += _seconds(lambda large=large, small=small: (detr(large), dino(small)))
        for turn, text in (("first question", "What color is the shirt?"), ("second", "Is there a dog?")):
            totals[turn] += _seconds(lambda text=text, image=image: reasoner.answer([Question(text, image=image)]))
    print("a photograph:", ", ".join(f"{name} {1000 * total / len(images):.0f} ms" for name, total in totals.items()))


def main() -> None:
    parts = {part.__name__: part for part in (scenes, speed, photographs, blind, unanswerable)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--weights", type=Path, default=SHIPPED_WEIGHTS)
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.data, arguments.weights)


if __name__ == "__main__":
    main()
