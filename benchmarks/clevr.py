"""NS-CL and MAC on the test parts of CLEVR, with the shipped weights."""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

import torch

from kbqa.pipelines.shipped import clevr
from kbqa.reasoners import Reasoner
from kbqa.scoring.training import TrainingSettings, seed_everything
from kbqa.state import Example, Question
from kbqa.vision import mac, nscl
from kbqa.vision.images import ImageFolder, image_bytes, open_image
from kbqa.vision.mac.fitting import Lessons, fit
from kbqa.vision.nscl.learner import Job, execute_jobs, readable
from kbqa.vision.rendered import is_familiar
from kbqa.vision.rendered.contexts import QUESTIONS_AT_ONCE
from kbqa.vision.rendered.generator import generated_examples
from kbqa.vision.rendered.grading import is_right, metrics
from kbqa.vision.rendered.lessons import centres_in
from kbqa.vision.rendered.lexicon import VALUES
from kbqa.vision.rendered.views import pixels_of

THRESHOLD = 0.7
MATCH_PIXELS = 12  # between a centre that was found and the true one
SHIPPED = {"NS-CL": nscl.load, "MAC": mac.load}


def report(title: str, reasoner: Reasoner, examples: Sequence[Example]) -> None:
    answers = reasoner.answer([each.question for each in examples])
    sure = [is_right(*pair) for pair in zip(examples, answers, strict=True) if pair[1].confidence >= THRESHOLD]
    figures = metrics(examples, answers) | {"answered": len(sure) / len(answers)}
    figures["right when answered"] = sum(sure) / max(len(sure), 1)
    print(f"{title}, {len(examples):,} questions:", ", ".join(f"{k} {100 * v:.1f}" for k, v in figures.items()))


def scenes_of_test(data: Path) -> list[dict]:
    return list({id(e.question.scene): e.question.scene for e in clevr.official_questions(data, test=True)}.values())


def picture_questions(data: Path) -> list[Example]:
    return clevr.picture_questions(clevr.pictures(data, test=True), 50, seed=1)


def scenes(data: Path) -> None:
    random, known = Random(1), scenes_of_test(data)
    sets = {
        "official": clevr.official_questions(data, test=True),
        "third-party": clevr.official_questions(data, True, "generated_val_questions.json.gz"),
        "generated": [each for scene in known for each in generated_examples(scene, 8, random)],
        "held-out wordings": [each for scene in known for each in generated_examples(scene, 8, random, held_out=True)],
    }
    flawed = [each.question for scene in known for each in generated_examples(scene, 4, random, unanswerable=1)]
    for name, load in SHIPPED.items():
        for title, examples in sets.items():
            report(f"{name} on scenes, {title}", load(), examples)
        declined = sum(answer.confidence < THRESHOLD for answer in load().answer(flawed))
        print(f"{name} declines {declined} of {len(flawed)} generated questions that have no answer")


def pixels(data: Path) -> None:
    reasoner, counts = nscl.load(), Counter[str]()
    for name, load in SHIPPED.items():
        report(f"{name} from pixels", load(), picture_questions(data))
    for file, scene in clevr.pictures(data, test=True).items():
        sight = reasoner.learner.perception().see(file)
        found = sight.centres[sight.presence >= 0.5]
        distances, nearest = torch.cdist(torch.tensor(centres_in(scene)), found).min(1)
        matched = {int(nearest[n]): each for n, each in enumerate(scene["objects"]) if distances[n] < MATCH_PIXELS}
        counts.update(objects=len(scene["objects"]), found=len(matched), invented=len(found) - len(matched))
        with torch.no_grad():
            holds = reasoner.learner.world_seen(sight).concepts[0, sight.presence >= 0.5] > 0.5
        for number, gold in matched.items():
            names = {name for name, true in zip(reasoner.learner.concepts.names, holds[number], strict=True) if true}
            counts.update(attribute for attribute, values in VALUES.items() if names & set(values) == {gold[attribute]})
    print(
        f"Detector: found {counts['found']} of {counts['objects']} objects, and {counts['invented']} that are not there"
    )
    for base in ("found", "objects"):
        shares = {attribute: counts[attribute] / counts[base] for attribute in VALUES}
        listed = ", ".join(f"{attribute} {100 * share:.1f}" for attribute, share in shares.items())
        print(f"Concepts right, of all {base}: {100 * sum(shares.values()) / len(shares):.1f} ({listed})")


def familiarity(data: Path) -> None:
    photographs = sorted(ImageFolder(next((data / "gqa").glob("*.zip"))).files.values(), key=lambda f: int(f.stem))
    for name, files in (("CLEVR", clevr.pictures(data, test=True)), ("GQA", photographs[-135:])):
        print(f"{name}'s test pictures: {sum(map(is_familiar, files))} of {len(files)} familiar")


def new_concepts(data: Path) -> None:
    """Each is taught by counting questions on training pictures, and tested with other questions on test pictures."""
    meanings: dict[str, Callable[[dict], bool]] = {
        "crimson": lambda each: each["color"] == "red",
        "warm": lambda each: each["color"] in ("red", "yellow", "brown"),
        "heavy": lambda each: each["size"] == "large" and each["material"] == "metal",
    }
    training, test = (list(clevr.pictures(data, test).items()) for test in (False, True))

    def counting(pictures: Sequence[tuple[Path, dict]], words: Sequence[str], noun: str) -> list[Example]:
        return [
            Example(Question(f"How many {word} {noun}s are there?", image=file), ((str(count),),))
            for file, scene in pictures
            for word in words
            for count in [sum(meanings[word](each) and noun in ("thing", each["shape"]) for each in scene["objects"])]
        ]

    for shots in (5, 10, 20):
        reasoner = nscl.load()
        for word in meanings:
            reasoner.learn(counting(training[:shots], [word], "thing"))
        examples = counting(test, list(meanings), "cube")
        report(f"Three new concepts, from {shots} examples each", reasoner, examples)


def milliseconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return 1_000 * (time.process_time() - start)


@torch.no_grad()
def speed(data: Path) -> None:
    reasoner = nscl.load()
    read = readable(reasoner.learner, clevr.official_questions(data, test=True))
    parses = reasoner.learner.parser.parse([each.reading.tokens for each in read])
    jobs = [Job(e.question, s, r, found[0]) for (e, s, r), found in zip(read, parses, strict=True) if found]

    def running(size: int) -> float:
        batches = [jobs[start : start + size] for start in range(0, len(jobs), size)]
        return min(milliseconds(lambda: list(map(execute_jobs, batches))) for _ in range(5))

    batched, single = running(QUESTIONS_AT_ONCE), running(1)
    print(f"{len(jobs):,} programs: {batched:.0f} ms batched, {single:.0f} ms one at a time, {single / batched:.1f}x")
    perception, times = reasoner.learner.perception(), Counter[str]()
    files = list(clevr.pictures(data))[-21:]
    for number, file in enumerate(files):
        image, tensor = image_bytes(file), pixels_of(open_image(file))[None]
        first, second = (
            Question("How many red cubes are there?", image=image),
            Question("Is there a ball?", image=image),
        )
        taken = {
            "backbone alone": milliseconds(lambda tensor=tensor: perception.raw_maps(tensor)),
            "first question": milliseconds(lambda first=first: reasoner.answer([first])),
            "second question": milliseconds(lambda second=second: reasoner.answer([second])),
        }
        times.update(taken if number else {})  # the first warms up
    print("A picture:", ", ".join(f"{name} {total / (len(files) - 1):.1f} ms" for name, total in times.items()))


def baselines(data: Path) -> None:
    """Both start from the shipped MAC, and read the feature grid or nothing in the place of objects."""
    training, test = clevr.pictures(data), picture_questions(data)
    for reads, count, rate in (("nothing", 300, 2e-3), ("grid", 400, 3e-3)):
        seed_everything(0)
        reasoner = mac.load()
        reasoner.model = reasoner.model.reading(reads)
        examples = clevr.picture_questions(training, count)
        with tempfile.TemporaryDirectory() as cache:
            fit(Lessons(reasoner, examples, Path(cache)), TrainingSettings(1, 64 if reads == "grid" else 256), rate)
        report(f"MAC reading {reads}, from pixels", reasoner, test)
        if reads == "nothing":
            report("MAC reading nothing, official", reasoner, clevr.official_questions(data, test=True))


def main() -> None:
    parts = {part.__name__: part for part in (scenes, pixels, familiarity, new_concepts, speed, baselines)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.data)


if __name__ == "__main__":
    main()
