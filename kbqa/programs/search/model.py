"""All that the search has learnt, and its file."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

import torch
from torch import nn

from kbqa.programs.search.judge import Judge
from kbqa.programs.search.ranker import Ranker
from kbqa.scoring import saving
from kbqa.scoring.devices import choose_device

SHIPPED_MODEL = Path(__file__).parents[2] / "weights" / "ranker.safetensors"
_KIND = "program ranker"


@dataclass
class Knowledge:
    """What is learnt beside the weights."""

    # By encoder: the scale and shift of the judge's logits.
    calibration: dict[str, list[float]] = field(default_factory=dict)
    familiar_words: list[str] = field(default_factory=list)
    trained_relations: list[str] = field(default_factory=list)
    definitions: dict[str, str] = field(default_factory=dict)  # a phrase and its program, as text
    pools_namesakes: bool = False  # whether the examples mean all the things of one name


class Model(nn.Module):
    def __init__(self, ranker: Ranker, knowledge: Knowledge | None = None) -> None:
        super().__init__()
        self.ranker, self.judge, self.knowledge = ranker, Judge(), knowledge or Knowledge()

    def save(self, path: Path) -> None:
        data = {"words": list(self.ranker.words), "parts": list(self.ranker.parts), **asdict(self.knowledge)}
        saving.save(path, _KIND, data, {name: weight.half() for name, weight in self.state_dict().items()})

    @classmethod
    def load(cls, path: Path) -> Model:
        data, weights = saving.load(path, _KIND)
        with torch.random.fork_rng([]):  # initialising layers must not disturb a user's seeded run
            model = cls(Ranker(data.pop("words"), data.pop("parts")), Knowledge(**data))
        model.load_state_dict(weights)
        return model.to(choose_device()).eval()


@cache
def shipped_model() -> Model:
    """Shared, so not to be trained."""
    return Model.load(SHIPPED_MODEL)
