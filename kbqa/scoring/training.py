"""The one training loop."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from tqdm import tqdm

from kbqa.errors import ModelError
from kbqa.scoring.batching import halved, shuffled_batches
from kbqa.scoring.checkpoints import History, RunState
from kbqa.scoring.devices import fast_dtype, mixed_precision
from kbqa.scoring.distributed import Team

__all__ = ["History", "Objective", "TrainingSettings", "seed_everything", "train"]

# Draws one epoch: each batch is an array of example numbers.
Sampler = Callable[[np.random.Generator], Sequence[np.ndarray]]


@dataclass(frozen=True)
class TrainingSettings:
    epochs: int
    batch_size: int = 64
    seed: int = 0
    patience: int | None = None  # stop after this many epochs without a better validation score
    warmup: float = 0.0  # the share of training over which learning rates rise from zero
    decay: bool = False  # whether they then fall linearly to zero
    mixed_precision: bool = True
    max_gradient_norm: float | None = None
    checkpoint: Path | None = None  # a file, written after each epoch and resumed from; the caller deletes it
    description: str = "Training"  # of the progress bar, which shows only on a terminal


@dataclass(frozen=True)
class Objective:
    """One optimiser step a batch. A GAN has two objectives, whose optimisers hold different parameters."""

    loss: Callable[[Tensor], Tensor]  # from example numbers, on the CPU, to the mean loss of those examples
    optimizer: Optimizer
    after_step: Callable[[], object] | None = None  # runs without gradients, to clip or normalise weights


def seed_everything(*seeds: int) -> None:
    """Seeds Python and torch. Call it before building a model; `train` seeds each epoch itself."""
    seed = int(np.random.SeedSequence(seeds).generate_state(1)[0])
    random.seed(seed)
    torch.manual_seed(seed)


def train(
    model: nn.Module,
    objectives: Sequence[Objective],
    examples: int | Sampler,
    settings: TrainingSettings,
    validate: Callable[[], float] | None = None,
) -> History:
    """Trains `model` on its own device, and leaves it in evaluation mode with the weights of its best epoch.

    `examples` is their number, or a sampler of batches. `validate` gives a score, where higher is better.
    Under torchrun each process takes its share of every batch, so the steps are those of a single process.
    """
    stepper = _Stepper(objectives, next(model.parameters()).device, settings)
    team = stepper.team
    plan = f"{replace(settings, checkpoint=None)} {'' if callable(examples) else examples} {stepper.rates}"
    state = RunState(model, stepper.optimizers, stepper.scaler, plan)
    if settings.checkpoint and settings.checkpoint.exists():
        state.resume(settings.checkpoint)
    team.copy_from_first(state.weights().values())
    history = state.history
    for epoch in range(len(history.losses), settings.epochs):
        if settings.patience and history.scores and epoch - history.best_epoch > settings.patience:
            break
        # Seeded by epoch, so that a resumed run draws what an unbroken one would.
        seed_everything(settings.seed, epoch, team.rank)
        draws = np.random.default_rng([settings.seed, epoch])
        batches = examples(draws) if callable(examples) else shuffled_batches(examples, settings.batch_size, draws)
        model.train()
        history.losses.append(stepper.run_epoch(batches, epoch, history))
        if validate:
            model.eval()
            with torch.no_grad():
                history.scores.append(team.total(float(validate())) / team.size)
            if history.best_epoch == epoch:
                state.keep_as_best()
        if settings.checkpoint and team.rank == 0:
            state.save(settings.checkpoint)
        team.wait()  # or a process could go on to read the checkpoint before it is written
    state.restore_best()
    stepper.scale_rates(1.0)
    model.eval().zero_grad()
    return history


def rate_factor(progress: float, settings: TrainingSettings) -> float:
    """What learning rates are multiplied by when the share `progress` of training is done."""
    if progress < settings.warmup:
        return progress / settings.warmup
    return (1 - progress) / (1 - settings.warmup) if settings.decay else 1.0


class _Stepper:
    def __init__(self, objectives: Sequence[Objective], device: torch.device, settings: TrainingSettings) -> None:
        self.objectives, self.device, self.settings = objectives, device, settings
        self.team = Team(device)
        self.optimizers = list(dict.fromkeys(objective.optimizer for objective in objectives))
        self.rates = [[group["lr"] for group in optimizer.param_groups] for optimizer in self.optimizers]
        in_float16 = settings.mixed_precision and fast_dtype(device) == torch.float16
        self.scaler = torch.GradScaler("cuda", enabled=in_float16)
        self.most_at_once: int | None = None  # examples that fit in memory, once it has run out

    def scale_rates(self, factor: float) -> None:
        for optimizer, rates in zip(self.optimizers, self.rates, strict=True):
            for group, rate in zip(optimizer.param_groups, rates, strict=True):
                group["lr"] = rate * factor

    def run_epoch(self, batches: Sequence[np.ndarray], epoch: int, history: History) -> list[float]:
        settings = self.settings
        if len(batches) == 0:
            raise ModelError("There are no examples to train on.")
        totals = np.zeros(len(self.objectives))
        title = f"{settings.description}, epoch {epoch + 1} of {settings.epochs}"
        validated = {"validation": f"{history.scores[-1]:.4f}"} if history.scores else {}
        with tqdm(batches, title, leave=False, disable=True if self.team.rank else None, unit="batch") as bar:
            for done, batch in enumerate(bar):
                self.scale_rates(rate_factor((epoch + (done + 0.5) / len(batches)) / settings.epochs, settings))
                totals += [self._step(objective, torch.as_tensor(batch)) for objective in self.objectives]
                bar.set_postfix(validated, loss=f"{totals[0] / (done + 1):.4f}", refresh=False)
        return (totals / len(batches)).tolist()

    def _step(self, objective: Objective, batch: Tensor) -> float:
        loss = self.team.total(self._backward(objective, batch[self.team.rank :: self.team.size], len(batch)))
        if not math.isfinite(loss):
            raise ModelError(f"{self.settings.description} diverged: the loss is {loss}. Lower the learning rate.")
        parameters = [parameter for group in objective.optimizer.param_groups for parameter in group["params"]]
        self.team.sum_gradients(parameters)
        if self.settings.max_gradient_norm:
            self.scaler.unscale_(objective.optimizer)
            _clip_gradients(parameters, self.settings.max_gradient_norm)
        self.scaler.step(objective.optimizer)
        self.scaler.update()
        if objective.after_step:
            with torch.no_grad():
                objective.after_step()
        return loss

    def _backward(self, objective: Objective, share: Tensor, batch_size: int) -> float:
        """Adds up the gradients of `share`, in pieces as small as memory demands."""
        while True:
            objective.optimizer.zero_grad()
            if len(share) == 0:
                return 0.0
            pieces = share.split(self.most_at_once or len(share))
            try:
                return sum(self._backward_piece(objective, piece, len(piece) / batch_size) for piece in pieces)
            except (RuntimeError, MemoryError) as error:
                self.most_at_once = halved(len(pieces[0]), error)

    def _backward_piece(self, objective: Objective, piece: Tensor, weight: float) -> float:
        with mixed_precision(self.device, self.settings.mixed_precision):
            loss = objective.loss(piece).float() * weight
        self.scaler.scale(loss).backward()
        return loss.item()


def _clip_gradients(parameters: Sequence[Tensor], limit: float) -> None:
    # torch's own clipping refuses sparse gradients.
    gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
    norm = nn.utils.get_total_norm([g.coalesce().values() if g.is_sparse else g for g in gradients])
    if norm > limit:
        for gradient in gradients:
            gradient.mul_(limit / norm.item())
