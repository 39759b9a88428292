"""From a rendered picture to its objects' places and looks."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kbqa.reasoners import SHIPPED_WEIGHTS
from kbqa.scoring import saving
from kbqa.scoring.devices import choose_device
from kbqa.vision.images import ImageSource, remembered
from kbqa.vision.rendered.detector import Detector, doubled, find_objects, object_masks
from kbqa.vision.rendered.resnet import WIDTHS, shared_resnet
from kbqa.vision.rendered.views import pixels_of
from kbqa.vision.rendered.weights import in_float16, weights_file

FILE, KIND = "rendered.safetensors", "perception of rendered scenes"
BACKBONE = "microsoft/resnet-50"

COMPONENTS = (16, 128, 256)  # principal components kept of each of the backbone's maps
_TINTS = torch.tensor([(r, g, 7 - r - g) for r in range(7) for g in range(7) if 0 < r + g <= 7]) / 7
_TINT_SPREAD = 0.1
_LOOKS = COMPONENTS[1] + len(_TINTS) + 3
FINE, COARSE = _LOOKS + 4 * COMPONENTS[0], COMPONENTS[2]
APPEARANCE = _LOOKS + COARSE  # the numbers that describe an object, or a cell of the grid
GRID_STRIDE = 32
SUMMARY = WIDTHS[1] + WIDTHS[2] + 1


class Maps(NamedTuple):
    fine: Tensor  # (pictures, FINE, rows, columns), at a stride of 8
    coarse: Tensor  # (pictures, COARSE, rows / 2, columns / 2)
    summary: Tensor  # (pictures, SUMMARY): the backbone's mean response, then how the light falls


class Sight(NamedTuple):
    """What was seen in one picture, on the CPU."""

    centres: Tensor  # (objects, 2), in pixels of a 480 by 320 picture
    presence: Tensor  # (objects): the probability that each is an object
    appearance: Tensor  # (objects, APPEARANCE)
    grid: Tensor  # (cells, APPEARANCE), row by row
    strangeness: float  # up to 1 in a picture like those of training
    grey: bool

    @property
    def familiar(self) -> bool:
        return self.strangeness <= 1 and bool((self.presence > 0.5).any())


class Perception(nn.Module):
    usual: Tensor
    variation: Tensor  # scaled so that a familiar summary lies within 1 of `usual`

    def __init__(self, backbone: str = BACKBONE) -> None:
        super().__init__()
        self.backbone = backbone
        self.compress = nn.ModuleList(nn.Conv2d(*pair, 1) for pair in zip(WIDTHS, COMPONENTS, strict=True))
        self.compress.requires_grad_(False)
        self.detector = Detector(FINE, COARSE)
        self.register_buffer("usual", torch.zeros(SUMMARY))
        self.register_buffer("variation", torch.ones(SUMMARY))

    def raw_maps(self, pixels: Tensor) -> list[Tensor]:
        return shared_resnet(self.backbone, self.usual.device)(pixels.to(self.usual.device))

    @torch.no_grad()
    def maps(self, pixels: Tensor) -> Maps:
        raw = [each.float() for each in self.raw_maps(pixels)]
        detail, middle, coarse = (compress(each) for compress, each in zip(self.compress, raw, strict=True))
        fine = torch.cat([middle, _colours(pixels.to(middle.device)), functional.pixel_unshuffle(detail, 2)], 1)
        response = torch.cat([each.mean((2, 3)) for each in raw[1:]], 1).clamp(min=0).sqrt()
        return Maps(fine, coarse, torch.cat([response, _lighting(pixels).to(response)], 1))

    def strangeness(self, summaries: Tensor) -> Tensor:
        """Of the response and of the lighting: (pictures, 2)."""
        distances = ((summaries - self.usual) / self.variation).square()
        return torch.stack([distances[:, :-1].mean(1), distances[:, -1]], 1).sqrt()

    @torch.no_grad()
    def look(self, pixels: Tensor) -> Sight:
        maps = self.maps(pixels[None])
        ballot = self.detector(maps.fine, maps.coarse)
        centres, presence = find_objects(ballot)
        centres, presence = centres[presence > 0], presence[presence > 0]
        looks = torch.cat([maps.fine[:, :_LOOKS], doubled(maps.coarse)], 1)
        appearance = object_masks(ballot, centres[None])[0] @ looks[0].flatten(1).T
        grid = functional.avg_pool2d(looks, 4)[0].flatten(1).T
        grey = bool((pixels.amax(0) - pixels.amin(0)).amax() < 0.01)
        strangeness = float(self.strangeness(maps.summary).max())
        return Sight(centres.cpu(), presence.cpu(), appearance.cpu(), grid.cpu(), strangeness, grey)

    def see(self, image: ImageSource) -> Sight:
        """A picture that was seen lately is not looked at again. Raises an InputError if it cannot be read."""
        return remembered(image, self, lambda picture: self.look(pixels_of(picture)))

    def save(self, folder: Path) -> None:
        saving.save(folder / FILE, KIND, {"backbone": self.backbone}, in_float16(self))


def load_perception(folder: Path = SHIPPED_WEIGHTS) -> Perception:
    """One for each file, so that all reasoners share what it has seen. Do not change it."""
    path = weights_file(folder, FILE)
    return _loaded(path, path.stat().st_mtime_ns if path.exists() else 0, choose_device())


@lru_cache(maxsize=4)
def _loaded(path: Path, _modified: int, device: torch.device) -> Perception:
    data, tensors = saving.load(path, KIND)
    perception = Perception(data["backbone"])
    perception.load_state_dict(tensors)
    return perception.to(device).eval()


def _lighting(pixels: Tensor) -> Tensor:
    """The log of how much lighter the bottom is than the top. The mean response misses a picture upside down."""
    top, bottom = (band.mean(1).flatten(1).quantile(0.5, 1) for band in (pixels[:, :, :32:4], pixels[:, :, -64::4]))
    return ((bottom + 0.02) / (top + 0.02)).log()[:, None]


def _colours(pixels: Tensor) -> Tensor:
    """A soft histogram of tints, and the mean colour, for each cell. The backbone is nearly blind to both."""
    small = functional.avg_pool2d(pixels, 3, 2, 1, count_include_pad=False) + 0.02
    tints = (small / small.sum(1, keepdim=True)).movedim(1, -1)
    distances = torch.cdist(tints.flatten(1, 2), _TINTS.to(tints)[None]).view(*tints.shape[:3], -1)
    both = torch.cat([4 * torch.exp(-((distances / _TINT_SPREAD) ** 2) / 2).movedim(-1, 1), 4 * small - 2], 1)
    return functional.avg_pool2d(both, 3, 4, 1, count_include_pad=False)
