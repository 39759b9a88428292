"""Everything that the Neural State Machine learns, in one file."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from kbqa.scoring import saving
from kbqa.scoring.devices import choose_device
from kbqa.vision.nsm.concepts import Table, Vocabulary
from kbqa.vision.nsm.machine import Machine
from kbqa.vision.rendered.weights import in_float16

FILE, KIND = "nsm.safetensors", "neural state machine"


@dataclass
class Model:
    vocabulary: Vocabulary
    machine: Machine
    calibration: dict[str, list[float]] = field(default_factory=dict)  # for "scene" and for "photograph"

    def save(self, folder: Path) -> None:
        vocabulary = self.vocabulary
        data = {"phrases": vocabulary.phrases, "words": vocabulary.words, "answers": vocabulary.answers}
        data |= {"texts": vocabulary.table.texts, "calibration": self.calibration}
        saving.save(folder / FILE, KIND, data, in_float16(self.machine) | {"vectors": vocabulary.table.vectors.half()})

    @classmethod
    def load(cls, folder: Path) -> Model:
        data, tensors = saving.load(folder / FILE, KIND)
        table = Table(data["texts"], tensors.pop("vectors"))
        machine = Machine(table.vectors.shape[1])
        machine.load_state_dict(tensors)
        vocabulary = Vocabulary(data["phrases"], data["words"], data["answers"], table)
        return cls(vocabulary, machine.to(choose_device()).eval(), data["calibration"])
