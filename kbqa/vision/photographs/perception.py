"""From a photograph to a probabilistic scene graph."""

from __future__ import annotations

from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from kbqa.answer import Region
from kbqa.reasoners import SHIPPED_WEIGHTS
from kbqa.scoring import saving
from kbqa.vision.images import ImageSource, remembered
from kbqa.vision.layout import box_edges, boxes_of, intersection_over_union
from kbqa.vision.photographs.glance import Glance, glance_at
from kbqa.vision.photographs.heads import Heads, Repertoire, close_pairs
from kbqa.vision.rendered.weights import in_float16, weights_file
from kbqa.vision.scene import Edge, SceneGraph, SceneObject

FILE, KIND = "photographs.safetensors", "perception of photographs"
MAX_DETECTIONS, MAX_REGIONS = 25, 20

_SAME_OBJECT = 0.7  # the overlap at which two detections are one
_DETECTION_SHIFT = 1.5  # DETR's scores are too high: its usual threshold is 0.9 rather than 0.5
_SURE_DETECTION = 0.9
_LATITUDE = 0.85  # of the least familiarity among photographs like those of training
_BEYOND_DRAWINGS = 0.45  # a familiarity that drawings, renders and screenshots do not reach
_LEAST_PEAK, _OUTLINE = -1.5, 1.5  # in logits: a region is the patches this far below its peak or less
_LEAST_NAME, _LEAST_ATTRIBUTE, _LEAST_RELATION, _LEAST_PRESENCE = 0.03, 0.08, 0.1, 0.1


class Proposal(NamedTuple):
    """A run of neighbouring patches that look like one name."""

    name: int
    box: tuple[float, float, float, float]
    evidence: tuple[float, float, float]  # what `Heads.presence` weighs


class Perception:
    """The heads are small, so they stay on the CPU."""

    def __init__(self, heads: Heads) -> None:
        self.heads, self.repertoire = heads.cpu().eval(), heads.repertoire
        self._names, self._labels = self.repertoire.names, list(self.repertoire.labels)

    def see(self, image: ImageSource) -> SceneGraph:
        """It has no objects if nothing in the picture is known. A picture seen lately is not looked at again."""
        return remembered(image, self, lambda picture: self.graph(glance_at(picture)))

    @torch.no_grad()
    def graph(self, glance: Glance) -> SceneGraph:
        if not self._is_familiar(glance):
            return SceneGraph([], [])
        boxes, names, presence = map(torch.cat, zip(self._detections(glance), self._regions(glance), strict=True))
        seen = self.assemble(boxes, names, presence, self.heads.attribute_evidence(glance.looks(boxes)))
        return SceneGraph(seen.objects, [*seen.edges, *box_edges(boxes_of(seen.objects))])

    @torch.no_grad()
    def assemble(self, boxes: Tensor, names: Tensor, presence: Tensor, evidence: Tensor) -> SceneGraph:
        """From each object's box, probability of each name and of being there, and logit for each attribute."""
        likeliest = names.argmax(1)
        attributes = self.heads.attribute_logs(likeliest, evidence).exp()
        objects = []
        for number, name in enumerate(likeliest.tolist()):
            typed = {
                kind: _probable(self.repertoire.attributes[run], attributes[number, run] * applies, _LEAST_ATTRIBUTE)
                for (kind, run), applies in zip(self.heads.types.items(), self.heads.applies[name], strict=True)
            }
            region = Region(str(number), self._names[name], tuple(boxes[number].tolist()))
            named = _probable(self._names, names[number], _LEAST_NAME)
            objects.append(SceneObject(region, named, {k: v for k, v in typed.items() if v}, float(presence[number])))
        return SceneGraph(objects, self._relations(likeliest, boxes))

    @torch.no_grad()
    def proposals(self, glance: Glance) -> list[Proposal]:
        logits = self.heads.region_logits(glance.patches).permute(2, 0, 1)
        logits = (logits + functional.avg_pool2d(logits, 3, 1, 1, count_include_pad=False)) / 2
        rows, columns = logits.shape[1:]
        found = []
        for name, scores in enumerate(logits.numpy()):
            if scores.max() < _LEAST_PEAK:
                continue
            parts, _ = ndimage.label(scores > max(min(scores.max() - _OUTLINE, 0), _LEAST_PEAK - 0.5), np.ones((3, 3)))
            for number, (down, across) in enumerate(ndimage.find_objects(parts), 1):
                own = scores[parts == number]
                box = across.start / columns, down.start / rows, across.stop / columns, down.stop / rows
                found.append(Proposal(name, box, (float(own.max()), float(np.log(own.size / scores.size)), 1.0)))
        return found

    def save(self, folder: Path) -> None:
        saving.save(folder / FILE, KIND, asdict(self.repertoire), in_float16(self.heads))

    def _is_familiar(self, glance: Glance) -> bool:
        familiarity, sure = self.heads.familiarity(glance.patches), bool((glance.scores >= _SURE_DETECTION).any())
        return familiarity >= max(_LATITUDE * float(self.heads.least_familiarity), 0 if sure else _BEYOND_DRAWINGS)

    def _detections(self, glance: Glance) -> tuple[Tensor, Tensor, Tensor]:
        overlap = intersection_over_union(glance.boxes.numpy(), glance.boxes.numpy())
        kept: list[int] = []
        for number, label in enumerate(glance.labels):
            if label in self._labels and len(kept) < MAX_DETECTIONS and (overlap[number, kept] < _SAME_OBJECT).all():
                kept.append(number)
        labels = torch.tensor([self._labels.index(glance.labels[number]) for number in kept], dtype=torch.long)
        names = self.heads.name_logits(labels, glance.looks(glance.boxes[kept])).softmax(1)
        return glance.boxes[kept], names, (glance.scores[kept].logit(1e-4) - _DETECTION_SHIFT).sigmoid()

    def _regions(self, glance: Glance) -> tuple[Tensor, Tensor, Tensor]:
        proposals = self.proposals(glance)
        presence = (torch.tensor([each.evidence for each in proposals]).view(-1, 3) @ self.heads.presence).sigmoid()
        kept = presence.argsort(descending=True)[: min(int((presence >= _LEAST_PRESENCE).sum()), MAX_REGIONS)]
        names = torch.eye(len(self._names))[[proposals[number].name for number in kept]]
        return torch.tensor([proposals[number].box for number in kept]).view(-1, 4), names, presence[kept]

    def _relations(self, names: Tensor, boxes: Tensor) -> list[Edge]:
        pairs = torch.from_numpy(close_pairs(boxes.numpy()))
        probabilities = self.heads.relation_logits(names[pairs], boxes[pairs]).softmax(1)[:, :-1]
        return [
            Edge(
                int(pairs[pair, 0]),
                self.repertoire.relations[kind],
                int(pairs[pair, 1]),
                float(probabilities[pair, kind]),
            )
            for pair, kind in (probabilities >= _LEAST_RELATION).nonzero().tolist()
        ]


def load_perception(folder: Path = SHIPPED_WEIGHTS) -> Perception:
    """One for each file, so that all callers share what it has seen."""
    path = weights_file(folder, FILE)
    return _loaded(path, path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=4)
def _loaded(path: Path, _modified: int) -> Perception:
    data, tensors = saving.load(path, KIND)
    heads = Heads(Repertoire(**data))
    heads.load_state_dict(tensors)
    return Perception(heads)


def _probable(words: list[str], probabilities: Tensor, least: float) -> dict[str, float]:
    return {word: p for word, p in zip(words, probabilities.tolist(), strict=True) if p >= least}
