"""An optimiser that needs fewer steps than Adam for small networks that are trained from nothing."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

_SMALLEST_SIDE = 32  # of a matrix whose steps are orthogonalised
_QUINTIC = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.AdamW):
    """Muon (Jordan et al. 2024) for the inner matrices and AdamW for the rest. Torch needs an optimiser for each."""

    def __init__(
        self, model: nn.Module, rate: float, weight_decay: float = 0.01, embedding_rate: float | None = None
    ) -> None:
        tables = [module.weight for module in model.modules() if isinstance(module, nn.Embedding)]
        matrices, others = list[Tensor](), list[Tensor]()
        for each in model.parameters():
            if not any(each is table for table in tables):
                (matrices if each.ndim == 2 and min(each.shape) >= _SMALLEST_SIDE else others).append(each)
        groups: list[dict[str, Any]] = [{"params": matrices}, {"params": others}]
        groups.append({"params": tables, "lr": embedding_rate or rate})
        super().__init__(groups, rate, (0.9, 0.98), weight_decay=weight_decay)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[0]
        for matrix in _with_gradients(group["params"]):
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            self.state[matrix].setdefault("step", torch.zeros(()))  # which AdamW expects of a state that it loads
            momentum.lerp_(matrix.grad, 0.05)
            direction = _orthogonalised(matrix.grad.lerp(momentum, 0.95))
            # Scaled to the size of a step of Adam's, so that one rate serves both.
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.add_(direction, alpha=-0.2 * group["lr"] * max(matrix.shape) ** 0.5)
            matrix.grad = None
        return super().step(closure)


def _with_gradients(parameters: Iterable[Tensor]) -> list[Any]:
    return [each for each in parameters if each.grad is not None]


def _orthogonalised(matrix: Tensor) -> Tensor:
    """With all singular values near 1, by Newton-Schulz iteration."""
    tall = matrix.shape[0] > matrix.shape[1]
    wide = (matrix.T if tall else matrix) / (matrix.norm() + 1e-12)
    a, b, c = _QUINTIC
    for _ in range(5):
        gram = wide @ wide.T
        wide = torch.addmm(wide, torch.addmm(gram, gram, gram, beta=b, alpha=c), wide, beta=a)
    return wide.T if tall else wide
