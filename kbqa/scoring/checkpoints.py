"""All that a training run needs to go on after it was killed."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from kbqa.scoring import saving

KIND = "training checkpoint"

logger = logging.getLogger(__name__)


@dataclass
class History:
    losses: list[list[float]] = field(default_factory=list)  # for each epoch, the mean of each objective
    scores: list[float] = field(default_factory=list)  # for each epoch, if there is validation

    @property
    def best_epoch(self) -> int:
        """Counted from 0: the first epoch with the highest score, or the last one if none has a score."""
        return self.scores.index(max(self.scores)) if self.scores else len(self.losses) - 1


class RunState:
    def __init__(self, model: nn.Module, optimizers: Sequence[Optimizer], scaler: torch.GradScaler, plan: str) -> None:
        """`plan` describes the run: a checkpoint of another plan, or of another model, is not resumed."""
        self.model, self.optimizers, self.scaler = model, optimizers, scaler
        self.plan = f"{plan} {[(name, *value.shape) for name, value in self.weights().items()]}"
        self.history = History()
        self.best: dict[str, Tensor] = {}

    def weights(self) -> dict[str, Tensor]:
        """What training can change: the trainable parameters and the buffers."""
        state = self.model.state_dict(keep_vars=True)
        return {n: v.detach() for n, v in state.items() if v.requires_grad or not isinstance(v, nn.Parameter)}

    def keep_as_best(self) -> None:
        self.best = {name: value.to("cpu", copy=True) for name, value in self.weights().items()}

    def restore_best(self) -> None:
        self.model.load_state_dict(self.best, strict=False)

    def save(self, path: Path) -> None:
        tensors = {f"model/{name}": value for name, value in self.weights().items()}
        tensors |= {f"best/{name}": value for name, value in self.best.items()}
        numbers: dict[str, Any] = {}
        for number, optimizer in enumerate(self.optimizers):
            for parameter, state in optimizer.state_dict()["state"].items():
                for name, value in state.items():
                    (tensors if isinstance(value, Tensor) else numbers)[f"{number}/{parameter}/{name}"] = value
        tensors = {name: value.to_dense() for name, value in tensors.items()}
        data = {"plan": self.plan, "history": asdict(self.history), "scaler": self.scaler.state_dict()}
        saving.save(path, KIND, data | {"numbers": numbers}, tensors)

    def resume(self, path: Path) -> None:
        data, tensors = saving.load(path, KIND)
        if data["plan"] != self.plan:
            logger.warning("%s is the checkpoint of other settings, so training starts again.", path)
            return
        self.history = History(**data["history"])
        if data["scaler"]:
            self.scaler.load_state_dict(data["scaler"])
        self.model.load_state_dict(_under("model", tensors), strict=False)
        self.best = _under("best", tensors)
        for number, optimizer in enumerate(self.optimizers):
            state: dict[int, dict[str, Any]] = {}
            for key, value in _under(str(number), tensors | data["numbers"]).items():
                parameter, name = key.split("/")
                state.setdefault(int(parameter), {})[name] = value
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})


def _under(folder: str, values: dict[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(f"{folder}/"): value for name, value in values.items() if name.startswith(f"{folder}/")}
