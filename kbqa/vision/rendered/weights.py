"""Where the models of rendered scenes keep their weights."""

from pathlib import Path

from torch import Tensor, nn

from kbqa.reasoners import SHIPPED_WEIGHTS


def weights_file(folder: Path, name: str) -> Path:
    """The shipped file stands in for a part that training left alone."""
    return folder / name if (folder / name).exists() else SHIPPED_WEIGHTS / name


def in_float16(model: nn.Module) -> dict[str, Tensor]:
    return {name: value.half() if value.is_floating_point() else value for name, value in model.state_dict().items()}


def copy_into(model: nn.Module, source: nn.Module) -> None:
    """Gives `model` the weights of `source`, whose tables may have fewer rows or columns."""
    targets = model.state_dict()
    for name, value in source.state_dict().items():
        targets[name][tuple(map(slice, value.shape))] = value
