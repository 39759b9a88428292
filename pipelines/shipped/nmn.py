"""Rebuilds the shipped module network: `python -m kbqa.pipelines.shipped.nmn DATA`."""

import argparse
import gc
from collections.abc import Sequence
from pathlib import Path
from random import Random

from kbqa.datasets import drop
from kbqa.reasoners import SHIPPED_WEIGHTS
from kbqa.scoring import saving
from kbqa.scoring.training import seed_everything
from kbqa.text.nmn.encoding import Encoder, Projection
from kbqa.text.nmn.fitting import Round, Trainer, held_out
from kbqa.text.nmn.generated import generated_lessons
from kbqa.text.nmn.language import DECLINE
from kbqa.text.nmn.lessons import Lesson, lessons_of
from kbqa.text.nmn.model import Model
from kbqa.text.reader import DEFAULT_READER
from kbqa.textfiles import read_json, read_lines
from kbqa.words import split_words

OPENING = Round(3, 3e-3, opening=True, generated_share=0.5)
CLOSING = Round(5, 2.5e-3, generated_share=0.4)
_HELD_OUT = 0.12
_GENERATED_PASSAGES = 720
_LOOK_UPS = 2_000
_CACHE_KIND = "reader states"


def drop_lessons(data: Path) -> tuple[list[Lesson], list[Lesson]]:
    """Those to train on and those held out. A question in both files is taken with the notes of `nmn_train`."""
    paths = [data / "drop" / f"{name}.json.gz" for name in ("train", "nmn_train")]
    examples = {
        (each.question.passages[0].title, *split_words(each.question.text)): each
        for path in paths
        for each in drop.examples(read_json(path), path)
    }
    return held_out(lessons_of(list(examples.values())), _HELD_OUT)


def prepared_trainer(lessons: Sequence[Lesson], cache: Path | None) -> Trainer:
    """With a new network, and with the lessons read."""
    file = cache and cache / "states.safetensors"
    if file and file.exists():
        _, store = saving.load(file, _CACHE_KIND)
        encoder = Encoder(DEFAULT_READER, Projection(store["mean"], store["axes"]))
    else:
        texts = list({id(text): text for lesson in Random(0).sample(lessons, 150) for text in lesson.problem}.values())
        encoder = Encoder.fit(DEFAULT_READER, texts)
        store = encoder.projection._asdict()
    seed_everything(0)
    trainer, known = Trainer(Model(encoder), store), len(store)
    trainer.read(lessons)
    if file and len(store) > known:
        saving.save(file, _CACHE_KIND, {}, store)
    return trainer


def routing_questions(data: Path, lessons: Sequence[Lesson]) -> tuple[list[str], list[str]]:
    """Those that need modules, and those that need only reading or look-ups."""
    suited, others = set(), set()
    for lesson in lessons:
        modules = [sketch.module for sketch in lesson.sketches]
        if modules == ["read"]:
            others.add(lesson.problem.question.text)
        elif (
            modules
            and modules != [DECLINE]
            and [sketch.program() for sketch in lesson.sketches] != [("find-num", "find")]
        ):
            suited.add(lesson.problem.question.text)
    for name in ("train_distractor", "train_titles_only"):
        others.update(entry["question"] for entry in read_json(data / "hotpotqa" / f"{name}.json.gz"))
    facts = [line for _, line in read_lines(data / "simplequestions" / "annotated_fb_data_train.txt.gz")]
    others.update(line.split("\t")[-1] for line in Random(0).sample(facts, _LOOK_UPS))
    return sorted(suited), sorted(others)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the benchmarks' data folder")
    parser.add_argument("--out", type=Path, default=SHIPPED_WEIGHTS, help="a folder")
    parser.add_argument(
        "--cache", type=Path, help="a folder for the reader's states and for checkpoints to resume from"
    )
    arguments = parser.parse_args()
    cache = arguments.cache
    if cache:
        cache.mkdir(parents=True, exist_ok=True)
    (kept, aside), generated = drop_lessons(arguments.data), generated_lessons(_GENERATED_PASSAGES)
    trainer = prepared_trainer([*kept, *aside, *generated], cache)
    gc.freeze()  # or every collection would walk all the lessons
    trainer.fit(kept, generated, OPENING, cache and cache / "opening.safetensors")
    trainer.fit(trainer.searched(kept), generated, CLOSING, cache and cache / "closing.safetensors")
    trainer.calibrate(aside)
    trainer.model.suitability.fit(*routing_questions(arguments.data, [*kept, *generated]))
    trainer.model.save(arguments.out)
    print(f"F1 on {len(aside):,} held-out questions: {100 * trainer.f1(aside):.1f}")


if __name__ == "__main__":
    main()
