"""The trained part of perception: finer names, regions that COCO lacks, attributes and relations."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kbqa.vision.layout import areas, overlaps
from kbqa.vision.ontology import Concept, attribute_type, concept
from kbqa.vision.photographs.dino import WIDTH
from kbqa.vision.photographs.glance import COLOURS

PROTOTYPES = 256
_GEOMETRY, _NAME_WIDTH, _HIDDEN = 16, 32, 128
_SCALE = 2.5  # of DINOv2's vectors
_REACH = 0.03  # boxes that are further apart, as a share of the picture, get no relation from the head


@dataclass(frozen=True)
class Repertoire:
    """What perception can report."""

    regions: list[str]  # names that are found from patches
    labels: dict[str, list[str]]  # the names that each of COCO's labels may turn out to be
    attributes: list[str]  # those of one type are together
    relations: list[str]

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.regions, *(name for names in self.labels.values() for name in names)]))

    def number(self, name: str) -> int:
        """Its place among `names`, or that of its singular or synonym, or else -1."""
        return self._numbers.get(name, self._numbers.get(concept("name", name), -1))

    @cached_property
    def _numbers(self) -> dict[str | Concept, int]:
        return {key: n for n, name in reversed(list(enumerate(self.names))) for key in (name, concept("name", name))}

    @property
    def types(self) -> dict[str, slice]:
        runs = {
            kind: [n for n, _ in run]
            for kind, run in groupby(enumerate(self.attributes), lambda pair: attribute_type(pair[1]))
        }
        return {kind: slice(run[0], run[-1] + 1) for kind, run in runs.items()}


class Heads(nn.Module):
    name_prior: Tensor  # (labels, names), as logarithms
    attribute_prior: Tensor  # (names, attributes), as logarithms
    applies: Tensor  # (names, types): how far it makes sense to give such a thing such an attribute
    presence: Tensor  # weighs a region's peak logit, the logarithm of its area, and 1
    prototypes: Tensor  # unit vectors of typical patches
    least_familiarity: Tensor

    def __init__(self, repertoire: Repertoire) -> None:
        super().__init__()
        self.repertoire, self.types = repertoire, repertoire.types
        names, attributes = len(repertoire.names), len(repertoire.attributes)
        self.regions = nn.Sequential(nn.Dropout(0.2), nn.Linear(WIDTH, len(repertoire.regions)))
        self.names = nn.Sequential(nn.Dropout(0.3), nn.Linear(WIDTH, names, bias=False))
        self.textures = nn.Sequential(nn.Dropout(0.5), nn.Linear(WIDTH, attributes, bias=False))
        self.colours = nn.Sequential(
            nn.Linear(COLOURS, _HIDDEN), nn.ReLU(), nn.Dropout(0.3), nn.Linear(_HIDDEN, attributes)
        )
        self.roles = nn.Embedding(names, _NAME_WIDTH)
        self.relations = nn.Sequential(
            *(nn.Linear(2 * _NAME_WIDTH + _GEOMETRY, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, _HIDDEN), nn.ReLU()),
            nn.Linear(_HIDDEN, len(repertoire.relations) + 1),
        )
        for head in (self.names, self.textures):
            nn.init.zeros_(head[1].get_parameter("weight"))
        self.register_buffer("name_prior", torch.zeros(len(repertoire.labels), names))
        self.register_buffer("attribute_prior", torch.zeros(names, attributes))
        self.register_buffer("applies", torch.zeros(names, len(self.types)))
        self.register_buffer("presence", torch.tensor([1.0, 0.0, 0.0]))
        self.register_buffer("prototypes", torch.zeros(PROTOTYPES, WIDTH))
        self.register_buffer("least_familiarity", torch.zeros(()))

    def region_logits(self, patches: Tensor) -> Tensor:
        return self.regions(patches[..., :WIDTH].float() / _SCALE) - 4  # a patch seldom belongs to any one name

    def name_logits(self, labels: Tensor, looks: Tensor) -> Tensor:
        return self.name_prior[labels] + self.names(looks[:, :WIDTH] / _SCALE)

    def attribute_evidence(self, looks: Tensor) -> Tensor:
        return self.textures(looks[:, :WIDTH] / _SCALE) / 8 + self.colours(4 * looks[:, WIDTH:])

    def attribute_logs(self, names: Tensor, evidence: Tensor) -> Tensor:
        """Logarithms of probabilities that add up to 1 within each type."""
        logits = self.attribute_prior[names] + evidence
        return torch.cat([logits[:, run].log_softmax(1) for run in self.types.values()], 1)

    def relation_logits(self, names: Tensor, boxes: Tensor) -> Tensor:
        """From (pairs, 2) and (pairs, 2, 4), with the subject first. The last column stands for no relation."""
        centres, sizes = (boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2] + 0.01
        shared = (boxes[..., 2:].amin(1) - boxes[..., :2].amax(1)).clamp(min=0)
        shift = boxes[:, 0] - boxes[:, 1]
        geometry = [
            *((shared[:, None] / sizes).flatten(1), sizes.log().flatten(1) / 2, centres[..., 1]),
            *((centres[:, 0] - centres[:, 1]) / sizes.sum(1), (shift / sizes[:, 1].repeat(1, 2)).tanh()),
        ]
        return self.relations(torch.cat([self.roles(names).flatten(1) / 2, 2 * torch.cat(geometry, 1)], 1))

    def familiarity(self, patches: Tensor) -> float:
        """How like the patches of the training photographs these are."""
        vectors = functional.normalize(patches[..., :WIDTH].flatten(0, -2).float())
        return float((vectors @ self.prototypes.T).amax(1).mean())


def close_pairs(boxes: np.ndarray) -> np.ndarray:
    """(pairs, 2): each two boxes that touch or nearly do, both ways round."""
    grown = boxes + np.array([-1, -1, 1, 1]) * _REACH
    return np.argwhere((overlaps(grown, boxes) > 0) & (areas(boxes) > 0) & ~np.eye(len(boxes), dtype=bool))
