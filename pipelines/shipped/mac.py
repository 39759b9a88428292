"""Rebuilds the shipped MAC network: `python -m kbqa.pipelines.shipped.mac DATA`."""

import argparse
from itertools import chain
from pathlib import Path

from kbqa.pipelines.shipped import clevr
from kbqa.reasoners import SHIPPED_WEIGHTS
from kbqa.scoring.training import TrainingSettings, seed_everything
from kbqa.vision.mac.fitting import Lessons, calibrate, fit
from kbqa.vision.mac.model import Mac, Vocabulary
from kbqa.vision.mac.network import Design
from kbqa.vision.mac.reasoner import MacReasoner
from kbqa.vision.mac.training import RATE, extended_for, practice
from kbqa.vision.rendered.lessons import accuracy, split_examples
from kbqa.vision.rendered.stores import working_folder

_GENERATED, _EPOCHS = 640_000, 7
_OFFICIAL_REPEATS = 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the benchmarks' data folder")
    parser.add_argument("--out", type=Path, default=SHIPPED_WEIGHTS)
    parser.add_argument("--cache", type=Path, help="a folder for the checkpoint, to resume from")
    arguments = parser.parse_args()
    official, validation = split_examples(clevr.official_questions(arguments.data), seed=0)
    validation += practice(2_000, seed=1)
    seed_everything(0)
    blank = Mac(Vocabulary(), Design(), "objects")
    reasoner = MacReasoner(extended_for(blank, [*official, *practice(30_000, seed=0)]), arguments.out)
    with working_folder(arguments.cache) as cache:
        lessons = Lessons(reasoner, chain(official * _OFFICIAL_REPEATS, practice(_GENERATED, seed=0)), cache)
        settings = TrainingSettings(_EPOCHS, 256, checkpoint=cache / "mac-checkpoint.safetensors")
        scores = fit(lessons, settings, RATE, True, lambda: accuracy(reasoner.answer, validation))
        calibrate(Lessons(reasoner, validation, cache))
    print("Validation accuracy by epoch:", ", ".join(f"{score:.1%}" for score in scores))
    reasoner.model.save(arguments.out)


if __name__ == "__main__":
    main()
