"""The first stages of a pretrained ResNet, frozen, with its normalisation folded into its convolutions."""

from collections.abc import Callable
from functools import lru_cache

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor
from torch.nn import functional

from kbqa.errors import ModelError
from kbqa.scoring.devices import fast_dtype
from kbqa.scoring.hub import model_folder

WIDTHS = (256, 512, 1_024)  # of the maps, whose strides are 4, 8 and 16
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's
_EPSILON = 1e-5


class ResNet:
    """Reads the weights of a bottleneck ResNet of any depth, as the transformers library saves them.

    For weights that were saved in another way, `rename` gives each tensor's name in that library.
    """

    def __init__(
        self, name: str, device: torch.device, stages: int = len(WIDTHS), rename: Callable[[str], str] = str
    ) -> None:
        self.device, self.dtype, self.stages = device, fast_dtype(device), stages
        self._layers: dict[str, tuple[Tensor, Tensor]] = {}
        try:
            with safe_open(model_folder(name) / "model.safetensors", "pt") as file:
                keys = {rename(key): key for key in file.keys()}  # noqa: SIM118
                for key in keys:
                    if key.endswith(".convolution.weight") and f".stages.{stages}." not in key:
                        self._fold(lambda part: file.get_tensor(keys[part]), key.removesuffix(".convolution.weight"))
        except (OSError, SafetensorError) as error:
            raise ModelError(f"The model {name} cannot be loaded ({error}). Fetch it again.") from error
        if "encoder.stages.2.layers.0.layer.2" not in self._layers:
            raise ModelError(f"{name} is not a bottleneck ResNet, such as microsoft/resnet-50.")

    def _fold(self, read: Callable[[str], Tensor], layer: str) -> None:
        gain, bias, mean, variance = (
            read(f"{layer}.normalization.{part}") for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / (variance + _EPSILON).sqrt()
        weight = read(f"{layer}.convolution.weight") * scale[:, None, None, None]
        weight = weight.to(self.device, self.dtype, memory_format=torch.channels_last)
        self._layers[layer.removeprefix("resnet.")] = weight, (bias - mean * scale).to(weight)

    @torch.no_grad()
    def __call__(self, pixels: Tensor) -> list[Tensor]:
        """From (pictures, 3, height, width), between 0 and 1. A map's cell n is centred on pixel n times its stride."""
        state = standardised(pixels).to(self.dtype, memory_format=torch.channels_last)
        state = functional.max_pool2d(self._convolve("embedder.embedder", state, 2).relu_(), 3, 2, 1)
        maps = []
        for stage in range(self.stages):
            number = 0
            while f"{(block := f'encoder.stages.{stage}.layers.{number}')}.layer.0" in self._layers:
                stride = 2 if stage and not number else 1
                inner = self._convolve(f"{block}.layer.0", state).relu_()
                inner = self._convolve(f"{block}.layer.1", inner, stride).relu_()
                shortcut = state if number else self._convolve(f"{block}.shortcut", state, stride)
                state = self._convolve(f"{block}.layer.2", inner).add_(shortcut).relu_()
                number += 1
            maps.append(state)
        return maps

    def _convolve(self, layer: str, state: Tensor, stride: int = 1) -> Tensor:
        weight, bias = self._layers[layer]
        return functional.conv2d(state, weight, bias, stride, weight.shape[-1] // 2)


def standardised(pixels: Tensor) -> Tensor:
    mean, deviation = (pixels.new_tensor(values)[:, None, None] for values in (_MEAN, _DEVIATION))
    return (pixels - mean) / deviation


@lru_cache(maxsize=2)
def shared_resnet(name: str, device: torch.device) -> ResNet:
    return ResNet(name, device)
