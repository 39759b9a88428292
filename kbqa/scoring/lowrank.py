"""Low-rank deltas over a frozen backbone (Hu et al. 2021): cheap to train, small to save, free once merged."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from kbqa.errors import ModelError
from kbqa.scoring.backbones import replace_linear_layers


class LowRankLinear(nn.Module):
    """A frozen layer whose weight gains `up @ down`, which starts at zero."""

    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        outputs, inputs = layer.weight.shape
        self.weight, self.bias = layer.weight, layer.bias
        self.down = nn.Parameter(torch.randn(rank, inputs) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(outputs, rank))

    def forward(self, inputs: Tensor) -> Tensor:
        change = functional.linear(functional.linear(inputs, self.down), self.up)
        return functional.linear(inputs, self.weight, self.bias) + change


def add_deltas(backbone: nn.Module, rank: int) -> None:
    replace_linear_layers(backbone, lambda _, layer: LowRankLinear(layer, rank))


def trained_deltas(backbone: nn.Module) -> dict[str, Tensor]:
    return {name: value.detach().cpu().half() for name, value in backbone.named_parameters() if value.requires_grad}


def stack_deltas(first: Mapping[str, Tensor], second: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The deltas that do what both do; their ranks add up."""
    shared = {name: torch.cat([first[name], second[name]], int(name.endswith(".up"))) for name in first.keys() & second}
    return {**first, **second, **shared}


def merge_deltas(backbone: nn.Module, deltas: Mapping[str, Tensor]) -> None:
    for name in (name.removesuffix(".up") for name in deltas if name.endswith(".up")):
        try:
            weight = backbone.get_parameter(f"{name}.weight")
            weight.data = torch.addmm(weight.data, deltas[f"{name}.up"].float(), deltas[f"{name}.down"].float())
        except (AttributeError, KeyError, RuntimeError) as error:
            raise ModelError(f"The tuned weights do not fit this encoder at {name}. Train them again.") from error


def scaled_deltas(deltas: Mapping[str, Tensor], factor: float) -> dict[str, Tensor]:
    return {name: value * factor if name.endswith(".up") else value for name, value in deltas.items()}
