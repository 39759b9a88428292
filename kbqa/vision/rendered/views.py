"""Pictures as tensors, and the altered views of them that training sees."""

from __future__ import annotations

import io
import math
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from kbqa.vision.scene import CLEVR_SIZE

WIDTH, HEIGHT = CLEVR_SIZE
_BLURRED_SHARE = _COMPRESSED_SHARE = 0.2


def pixels_of(image: Image.Image) -> Tensor:
    """(3, HEIGHT, WIDTH), between 0 and 1. Other proportions are stretched, as CLEVR's square copies were."""
    return torch.from_numpy(np.array(image.resize(CLEVR_SIZE, Image.Resampling.BICUBIC))).permute(2, 0, 1) / 255


def in_grey(pixels: Tensor) -> Tensor:
    return (pixels * pixels.new_tensor([0.299, 0.587, 0.114])[:, None, None]).sum(0).expand(3, -1, -1)


class View(NamedTuple):
    """A change that is too slight to alter an object's size or colour, or to push it out of the frame."""

    matrix: Tensor  # with `shift`, takes a place relative to the picture's middle to its place in the view
    shift: Tensor
    gain: float
    resolution: float
    quality: int | None  # of a JPEG that it passes through

    @classmethod
    def numbered(cls, picture: int, number: int, mirrors: bool = True) -> View:
        """Always the same for the same numbers. View 0 changes nothing."""
        if number == 0:
            return cls(torch.eye(2), torch.zeros(2), 1.0, 1.0, None)
        random = np.random.default_rng([picture, number])
        scale, angle = random.uniform(0.88, 1.1), random.uniform(-0.04, 0.04)
        cos, sin, side = scale * math.cos(angle), scale * math.sin(angle), -1 if mirrors and number % 2 else 1
        matrix = torch.tensor([[side * cos, -sin], [side * sin, cos]]).float()
        resolution = random.uniform(0.35, 0.8) if random.random() < _BLURRED_SHARE else 1.0
        quality = int(random.integers(30, 85)) if random.random() < _COMPRESSED_SHARE else None
        shift = torch.tensor(random.uniform(-12, 12, 2)).float()
        return cls(matrix, shift, random.uniform(0.85, 1.2), resolution, quality)

    def forward(self, places: Tensor) -> Tensor:
        middle = places.new_tensor(CLEVR_SIZE) / 2
        return (places - middle) @ self.matrix.T + middle + self.shift

    def back(self, places: Tensor) -> Tensor:
        middle = places.new_tensor(CLEVR_SIZE) / 2
        return (places - middle - self.shift) @ self.matrix.inverse().T + middle

    def of(self, pixels: Tensor) -> Tensor:
        sources = 2 * self.back(cell_places(1) + 0.5) / torch.tensor(CLEVR_SIZE) - 1
        view = functional.grid_sample(pixels[None], sources[None], "bicubic", "border", align_corners=False)
        if self.resolution < 1:
            view = functional.interpolate(view, scale_factor=self.resolution, mode="bilinear", antialias=True)
            view = functional.interpolate(view, (HEIGHT, WIDTH), mode="bicubic")
        view = (view[0] * self.gain).clamp(0, 1)
        if self.quality is None:
            return view
        content = io.BytesIO()
        Image.fromarray((255 * view).round().byte().permute(1, 2, 0).numpy()).save(
            content, "JPEG", quality=self.quality
        )
        return pixels_of(Image.open(content))


def cell_places(stride: int, device: torch.device | None = None) -> Tensor:
    """The x and y, in pixels, of each cell of a map: (rows, columns, 2)."""
    columns, rows = (torch.arange(0, side, stride, device=device).float() for side in CLEVR_SIZE)
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1)
