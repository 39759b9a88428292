"""What a reasoner over documents or images is, and the ones that kbqa has."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from kbqa.errors import InputError

if TYPE_CHECKING:
    from kbqa.answer import Answer
    from kbqa.state import Example, Question

TEXT_REASONERS = {"cogqa": "kbqa.text.cogqa", "nmn": "kbqa.text.nmn"}
IMAGE_REASONERS = {"nscl": "kbqa.vision.nscl", "mac": "kbqa.vision.mac", "nsm": "kbqa.vision.nsm"}
REASONERS = TEXT_REASONERS | IMAGE_REASONERS
SHIPPED_WEIGHTS = Path(__file__).parent / "weights"


@dataclass(frozen=True)
class Schedule:
    """How a reasoner is trained."""

    epochs: int | None = None  # None leaves it to the reasoner
    seed: int = 0
    from_scratch: bool = False  # rather than from the shipped weights
    checkpoints: Path | None = None  # a folder, from which a broken run resumes


class Reasoner(Protocol):
    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        """Each question's best guess and its confidence, whatever that is: the pipeline applies the threshold.

        `declined` is for a question with no guess at all, and `error` for one whose context cannot be read.
        """


class ReasonerModule(Protocol):
    """What each module in `REASONERS` offers. Its folder holds safetensors files named as the shipped ones are."""

    def load(self, folder: Path = SHIPPED_WEIGHTS) -> Reasoner: ...

    def train(self, examples: Sequence[Example], folder: Path, schedule: Schedule) -> str:
        """Writes the trained weights into `folder`, and says in a few lines how it went."""

    def metrics(self, examples: Sequence[Example], answers: Sequence[Answer]) -> Mapping[str, float]:
        """The task's official figures, from 0 to 1. The first is the share of answers that are exactly right."""


def check_reasoner(name: str) -> None:
    if name not in REASONERS:
        raise InputError(f"there is no reasoner called {name}. Choose from {', '.join(REASONERS)}")


def reasoner_module(name: str) -> ReasonerModule:
    check_reasoner(name)
    return cast(ReasonerModule, import_module(REASONERS[name]))
