"""CogQA (Ding et al. 2019): multi-hop reading by a reader, System 1, and a graph network, System 2."""

from pathlib import Path

from kbqa.evaluation.hotpotqa import metrics
from kbqa.reasoners import SHIPPED_WEIGHTS
from kbqa.text.cogqa.reasoner import CogQA
from kbqa.text.cogqa.training import train

__all__ = ["CogQA", "load", "metrics", "train"]


def load(folder: Path = SHIPPED_WEIGHTS) -> CogQA:
    return CogQA.load(folder)
