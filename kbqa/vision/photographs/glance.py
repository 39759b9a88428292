"""What the frozen backbones see in a photograph. No training changes it, so it can be kept."""

import colorsys
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from kbqa.scoring.devices import choose_device
from kbqa.vision.photographs.detr import Detr
from kbqa.vision.photographs.dino import PATCH, WIDTH, Dino

_DETR_PIXELS, _PATCHES = 360_000, 640
_MOST_ELONGATED = 4.0  # a picture of other proportions is squeezed to these
_LEAST_DETECTION = 0.3
_SHADES = [(0.0, 0.0, level / 6) for level in range(7)] + [
    (hue, saturation, value)
    for hue in (0, 0.05, 0.1, 0.16, 0.27, 0.42, 0.55, 0.63, 0.76, 0.9)
    for saturation in (0.35, 0.8)
    for value in (0.3, 0.6, 0.9)
]
# To brightness and two differences of colour, which count for more.
_OPPONENTS = torch.tensor([[0.3, 0.59, 0.11], [1.2, -1.2, 0.0], [0.6, 0.6, -1.2]]).T
COLOURS = len(_SHADES)
LOOKS = WIDTH + COLOURS


class Glance(NamedTuple):
    """On the CPU."""

    boxes: Tensor  # (detections, 4)
    labels: list[str]  # COCO's
    scores: Tensor
    patches: Tensor  # (rows, columns, LOOKS) in float16: DINOv2's vector, then a histogram of colours

    def coverage(self, boxes: Tensor) -> Tensor:
        """(boxes, patches): the share of each patch that lies in each box."""
        spans = []
        for axis, cells in ((1, self.patches.shape[0]), (0, self.patches.shape[1])):
            starts = torch.arange(cells)
            low, high = boxes[:, axis, None] * cells, boxes[:, axis + 2, None] * cells
            spans.append((torch.minimum(high, starts + 1) - torch.maximum(low, starts)).clamp(min=0))
        return (spans[0][:, :, None] * spans[1][:, None]).flatten(1)

    def looks(self, boxes: Tensor) -> Tensor:
        """(boxes, LOOKS), from the patches of each box that are more like its middle than like its surroundings."""
        patches = self.patches.flatten(0, 1).float()
        margins = (boxes[:, 2:] - boxes[:, :2]).repeat(1, 2) * torch.tensor([-0.2, -0.2, 0.2, 0.2])
        inside, middle = self.coverage(boxes), self.coverage(boxes - margins)
        around = self.coverage(boxes + margins) - inside
        vectors = functional.normalize(patches[:, :WIDTH])
        contrast = functional.normalize(middle @ vectors) - functional.normalize(around @ vectors)
        weights = (inside + middle) * torch.sigmoid(10 * contrast @ vectors.T)
        pooled = functional.normalize(weights, p=1) @ patches
        return torch.cat([pooled[:, :WIDTH], pooled[:, WIDTH:].sqrt()], 1)


@lru_cache(maxsize=2)
def backbones(device: torch.device) -> tuple[Detr, Dino]:
    return Detr(device), Dino(device)


def backbone_inputs(image: Image.Image) -> tuple[Tensor, Tensor]:
    """For DETR and for DINOv2."""
    return _pixels(image, _DETR_PIXELS / 32**2, 32), _pixels(image, _PATCHES, PATCH)


def glance_at(image: Image.Image) -> Glance:
    detr, dino = backbones(choose_device())
    large, small = backbone_inputs(image)
    boxes, probabilities = (each.cpu() for each in detr(large))
    scores, labels = probabilities.max(1)
    kept = scores.argsort(descending=True)[: int((scores >= _LEAST_DETECTION).sum())]
    patches = torch.cat([dino(small).cpu(), _colours(small)], 2).half()
    return Glance(boxes[kept], [detr.labels[label] for label in labels[kept]], scores[kept], patches)


def _pixels(image: Image.Image, cells: float, side: int) -> Tensor:
    shape = min(max(image.width / image.height, 1 / _MOST_ELONGATED), _MOST_ELONGATED)
    size = side * round(math.sqrt(cells * shape)), side * round(math.sqrt(cells / shape))
    return torch.from_numpy(np.array(image.resize(size, Image.Resampling.BICUBIC))).permute(2, 0, 1) / 255


def _colours(pixels: Tensor) -> Tensor:
    shades = torch.tensor([colorsys.hsv_to_rgb(*shade) for shade in _SHADES]) @ _OPPONENTS
    points = functional.avg_pool2d(pixels, 2).permute(1, 2, 0) @ _OPPONENTS
    shares = ((2 * points @ shades.T - shades.square().sum(1)) / 0.01).softmax(2)
    return functional.avg_pool2d(shares.permute(2, 0, 1), PATCH // 2).permute(1, 2, 0)
