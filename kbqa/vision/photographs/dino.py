"""DINOv2 (Oquab et al. 2023), frozen: a vector for each patch, from which a few examples teach a new name."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from kbqa.vision.photographs.frozen import FrozenLayers, attend
from kbqa.vision.rendered.resnet import standardised

DINO = "facebook/dinov2-small"
PATCH, WIDTH = 14, 384
_HEADS = 6


class Dino:
    def __init__(self, device: torch.device) -> None:
        self._layers = FrozenLayers(DINO, device, 1e-6)

    @torch.no_grad()
    def __call__(self, pixels: Tensor) -> Tensor:
        """From (3, height, width), between 0 and 1 and in whole patches, to (rows, columns, WIDTH)."""
        layers, grid = self._layers, (pixels.shape[1] // PATCH, pixels.shape[2] // PATCH)
        patches = functional.unfold(standardised(pixels.to(layers.device)), PATCH, stride=PATCH).T
        state = layers.linear("embeddings.patch_embeddings.projection", patches)
        state = torch.cat([layers.tensors["embeddings.cls_token"][0], state]) + self._positions(grid)
        for number in range(layers.count("encoder.layer")):
            layer = f"encoder.layer.{number}"
            normed = layers.norm(f"{layer}.norm1", state)
            queries, keys, values = (
                layers.linear(f"{layer}.attention.attention.{part}", normed) for part in ("query", "key", "value")
            )
            read = layers.linear(f"{layer}.attention.output.dense", attend(queries, keys, values, _HEADS))
            state = state + read * layers.tensors[f"{layer}.layer_scale1.lambda1"]
            inner = functional.gelu(layers.linear(f"{layer}.mlp.fc1", layers.norm(f"{layer}.norm2", state)))
            state = state + layers.linear(f"{layer}.mlp.fc2", inner) * layers.tensors[f"{layer}.layer_scale2.lambda1"]
        return layers.norm("layernorm", state)[1:].unflatten(0, grid)

    def _positions(self, grid: tuple[int, int]) -> Tensor:
        trained = self._layers.tensors["embeddings.position_embeddings"][0].float()
        side = math.isqrt(len(trained) - 1)
        square = trained[1:].T.reshape(1, WIDTH, side, side)
        return torch.cat([trained[:1], functional.interpolate(square, grid, mode="bicubic")[0].flatten(1).T])
