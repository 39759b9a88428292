"""Updates that touch only the rows a batch used, so that a step costs the same however large the graph is."""

from collections.abc import Callable
from typing import Any

import torch
from pykeen.models import ERModel
from pykeen.nn import Embedding
from torch import Tensor, nn

# A row's first step has this length. Entity rows have length 1.
TABLE_RATE = 0.5
LAYER_RATE = 0.05


class RowAdagrad(torch.optim.Optimizer):
    """Adagrad with one accumulator a row (Lerer et al. 2019), for sparse and dense gradients alike."""

    def __init__(self, model: nn.Module) -> None:
        tables = {module.weight for module in model.modules() if isinstance(module, nn.Embedding)}
        trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
        groups: list[dict[str, Any]] = [
            {"params": [parameter for parameter in trainable if parameter in tables], "lr": TABLE_RATE},
            {"params": [parameter for parameter in trainable if parameter not in tables], "lr": LAYER_RATE},
        ]
        super().__init__(groups, {})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    self._update(parameter, parameter.grad, group["lr"])

    def _update(self, parameter: Tensor, gradient: Tensor, rate: float) -> None:
        weights = torch.atleast_1d(parameter)
        # Repeated rows are left unmerged: sorting them would cost more than the whole update.
        rows, values = used_rows(gradient), gradient._values() if gradient.is_sparse else torch.atleast_1d(gradient)
        state = self.state[parameter]
        if not state:
            state["squares"] = weights.new_full([len(weights)], 1e-20)
        state["squares"].index_add_(0, rows, torch.linalg.vector_norm(values[..., None].flatten(1), dim=1).square())
        steps = -rate * state["squares"][rows].rsqrt()
        weights.index_add_(0, rows, values * steps.view(-1, *[1] * (values.dim() - 1)))


def used_rows(gradient: Tensor) -> Tensor:
    if gradient.is_sparse:
        return gradient._indices()[0]
    return torch.arange(len(torch.atleast_1d(gradient)), device=gradient.device)


def make_sparse(model: ERModel) -> Callable[[], None]:
    """Gives a PyKEEN model sparse gradients. Call the result after each step, to constrain the rows that moved."""
    constrainers = {}
    for table in model.modules():
        if isinstance(table, Embedding):
            table._embeddings.sparse, table.unique = True, False
            if table.constrainer:
                constrainers[table], table.constrainer = table.constrainer, None
            else:
                # Some models start with rows so long that steps of a fixed length would hardly move them.
                table._embeddings.weight.data.renorm_(2, 0, 1 + 1e-6)

    def constrain() -> None:
        for table, constrainer in constrainers.items():
            weight = table._embeddings.weight
            if weight.grad is not None:
                rows = used_rows(weight.grad).unique()
                weight.index_copy_(0, rows, as_real_rows(constrainer(table._plain_forward(rows))))
        model.post_parameter_update()

    return constrain


def as_real_rows(vectors: Tensor) -> Tensor:
    """Matrices and complex vectors as flat real ones."""
    return (torch.view_as_real(vectors) if vectors.is_complex() else vectors).reshape(len(vectors), -1)
