"""What boxes alone say: where in the picture an object is, and which objects lie beside or above which."""

from collections.abc import Sequence

import numpy as np

from kbqa.vision.scene import Edge, SceneObject

PLACES = ("left", "right", "top", "bottom", "middle")
CONVERSES = {"to the left of": "to the right of", "above": "below", "in front of": "behind"}
CONVERSES |= {converse: relation for relation, converse in CONVERSES.items()}

# Below the 1 of a relation that a scene states, which a question most likely means.
_SURE_BESIDE, _SURE_ABOVE = 0.8, 0.6
_LEAST_PROBABLE = 0.15


def boxes_of(objects: Sequence[SceneObject]) -> np.ndarray:
    return np.array([each.region.box for each in objects], np.float32).reshape(-1, 4)


def places(boxes: np.ndarray) -> np.ndarray:
    """For each box, the probability of each of `PLACES`."""
    x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2 - 0.5).T
    logits = np.stack([-25 * x, 25 * x, -25 * y, 25 * y, 25 * (0.17 - abs(x))], 1)
    return 1 / (1 + np.exp(-logits))


def box_relations(boxes: np.ndarray) -> dict[str, np.ndarray]:
    """For "to the left of" and "above", how probable it is of each box (the row) towards each other."""
    centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    # 1 where two boxes just touch, and 0 where their centres are level.
    apart = (centres[None] - centres[:, None]) / ((sizes[None] + sizes[:, None]) / 2 + 1e-6)
    beside = _SURE_BESIDE * apart[..., 0].clip(0, 1)
    above = _SURE_ABOVE * apart[..., 1].clip(0, 1) * (abs(apart[..., 0]) < 0.8)
    return {name: np.where(p >= _LEAST_PROBABLE, p, 0) for name, p in (("to the left of", beside), ("above", above))}


def box_edges(boxes: np.ndarray) -> list[Edge]:
    edges = []
    for relation, probabilities in box_relations(boxes).items():
        for subject, other in np.argwhere(probabilities).tolist():
            probability = float(probabilities[subject, other])
            edges += [
                Edge(subject, relation, other, probability),
                Edge(other, CONVERSES[relation], subject, probability),
            ]
    return edges


def overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The area that each box shares with each other."""
    low, high = np.maximum(boxes[:, None, :2], others[None, :, :2]), np.minimum(boxes[:, None, 2:], others[None, :, 2:])
    return (high - low).clip(0).prod(-1)


def areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2:] - boxes[:, :2]).prod(-1)


def intersection_over_union(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    shared = overlaps(boxes, others)
    return shared / (areas(boxes)[:, None] + areas(others)[None] - shared + 1e-9)
