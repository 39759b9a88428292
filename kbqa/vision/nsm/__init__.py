"""The Neural State Machine (Hudson and Manning 2019), over GQA scenes and photographs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from kbqa.reasoners import SHIPPED_WEIGHTS, Schedule

if TYPE_CHECKING:
    from kbqa.answer import Answer
    from kbqa.state import Example
    from kbqa.vision.nsm.reasoner import StateMachine


def load(folder: Path = SHIPPED_WEIGHTS) -> StateMachine:
    from kbqa.vision.nsm.model import Model
    from kbqa.vision.nsm.reasoner import StateMachine

    return StateMachine(Model.load(folder), folder)


def train(examples: Sequence[Example], folder: Path, schedule: Schedule) -> str:
    from kbqa.vision.nsm import training

    return training.train(examples, folder, schedule)


def metrics(examples: Sequence[Example], answers: Sequence[Answer]) -> Mapping[str, float]:
    """GQA's accuracy, on the first value of each answer: over all, and over yes/no questions and the others."""
    parts: dict[str, list[bool]] = {"accuracy": [], "yes/no": [], "other": []}
    for example, answer in zip(examples, answers, strict=True):
        accepted = {row[0].strip().lower() for row in example.answers or () if row}
        right = bool(answer.values) and answer.values[0].value in accepted
        for part in ("accuracy", "yes/no" if accepted <= {"yes", "no"} else "other"):
            parts[part].append(right)
    return {part: sum(rights) / len(rights) for part, rights in parts.items() if rights}
