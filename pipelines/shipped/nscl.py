"""Rebuilds the shipped concept learner and its perception: `python -m kbqa.pipelines.shipped.nscl DATA`."""

import argparse
from pathlib import Path

from kbqa.pipelines.shipped import clevr
from kbqa.reasoners import SHIPPED_WEIGHTS
from kbqa.scoring.devices import choose_device
from kbqa.vision.nscl import learner as learner_file
from kbqa.vision.nscl.concept_training import CURRICULUM, STEPS, fit_concepts
from kbqa.vision.nscl.concepts import Concepts
from kbqa.vision.nscl.learner import Learner
from kbqa.vision.nscl.new_words import admit_words, fit_new_concepts, judge_words
from kbqa.vision.nscl.parser_training import improve_parser, pretrained_parser
from kbqa.vision.nscl.reasoner import ConceptLearner
from kbqa.vision.rendered import perception as perception_file
from kbqa.vision.rendered.lessons import accuracy, centres_in
from kbqa.vision.rendered.lexicon import VALUES
from kbqa.vision.rendered.perception_training import fit_perception
from kbqa.vision.rendered.stores import working_folder

_QUESTIONS_A_PICTURE = 300


def parser_taught(data: Path, cache: Path) -> ConceptLearner:
    """Its concepts are untrained, which scenes do not need."""
    if not (cache / learner_file.FILE).exists():
        parser = pretrained_parser(seed=0)
        concepts = Concepts([value for values in VALUES.values() for value in values]).to(choose_device())
        Learner(parser, concepts, cache).save(cache)
    reasoner, official = ConceptLearner(Learner.load(cache)), clevr.official_questions(data)
    before = accuracy(reasoner.answer, official)
    words = admit_words(reasoner.learner, reasoner.answer, official)
    fit_new_concepts(reasoner.learner, words)
    improve_parser(reasoner.learner, official, seed=0)
    print("New words:", judge_words(reasoner.learner, reasoner.answer, words))
    after = accuracy(reasoner.answer, official)
    print(f"Official training questions: {before:.2%} before learning from their answers, {after:.2%} after")
    return reasoner


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the benchmarks' data folder")
    parser.add_argument("--out", type=Path, default=SHIPPED_WEIGHTS)
    parser.add_argument("--cache", type=Path, help="a folder for features and finished parts, to resume from")
    arguments = parser.parse_args()
    pictures = clevr.pictures(arguments.data)
    with working_folder(arguments.cache) as cache:
        reasoner = parser_taught(arguments.data, cache)
        if not (cache / perception_file.FILE).exists():
            fit_perception(list(pictures), [centres_in(scene) for scene in pictures.values()], cache).save(cache)
        fit_concepts(
            reasoner.learner, clevr.picture_questions(pictures, _QUESTIONS_A_PICTURE), CURRICULUM, STEPS, cache
        )
        reasoner.save(arguments.out)


if __name__ == "__main__":
    main()
