"""MAC (Hudson and Manning 2018): memory, attention and composition, for rendered scenes."""

from pathlib import Path

from kbqa.reasoners import SHIPPED_WEIGHTS
from kbqa.vision.mac.model import Mac
from kbqa.vision.mac.network import Design
from kbqa.vision.mac.reasoner import MacReasoner
from kbqa.vision.mac.training import train
from kbqa.vision.rendered.grading import metrics

__all__ = ["Design", "MacReasoner", "load", "metrics", "train"]


def load(folder: Path = SHIPPED_WEIGHTS) -> MacReasoner:
    return MacReasoner(Mac.load(Path(folder)), Path(folder))
