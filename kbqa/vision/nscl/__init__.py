"""The neuro-symbolic concept learner (Mao et al. 2019), for rendered scenes."""

from pathlib import Path

from kbqa.reasoners import SHIPPED_WEIGHTS
from kbqa.vision.nscl.learner import Learner
from kbqa.vision.nscl.reasoner import ConceptLearner
from kbqa.vision.nscl.training import train
from kbqa.vision.rendered.grading import metrics

__all__ = ["ConceptLearner", "load", "metrics", "train"]


def load(folder: Path = SHIPPED_WEIGHTS) -> ConceptLearner:
    return ConceptLearner(Learner.load(Path(folder)))
