"""What perception might have made of a scene's photograph. A reasoner learns to doubt from many more of these."""

import torch
from torch.nn import functional

from kbqa.vision.layout import boxes_of
from kbqa.vision.ontology import singular
from kbqa.vision.photographs.perception import Perception
from kbqa.vision.photographs.repertoire import attribute_words
from kbqa.vision.scene import SceneGraph

# The chance that an object is found, and the range of its presence then.
_DETECTED, _FROM_PATCHES = (0.85, 0.6, 1.0), (0.55, 0.12, 0.65)
_FALSE_OBJECTS, _FALSE_PRESENCE = 6, 0.4
_EVIDENCE, _NOISE = 2.2, 1.2  # in logits, for the true name and attributes


def simulate(perception: Perception, scene: SceneGraph) -> SceneGraph:
    """Draws from torch's generator."""
    repertoire, heads, regions = perception.repertoire, perception.heads, len(perception.repertoire.regions)
    numbers = torch.tensor([repertoire.number(singular(each.name)) for each in scene.objects], dtype=torch.long)
    chance, low, high = torch.where(numbers[:, None] < regions, torch.tensor(_FROM_PATCHES), torch.tensor(_DETECTED)).T
    kept = (numbers >= 0) & (torch.rand(len(numbers)) < chance)
    presence = torch.cat(
        [(low + torch.rand(len(low)) * (high - low))[kept], torch.rand(_FALSE_OBJECTS) * _FALSE_PRESENCE]
    )

    # The commonest names come first, and are the likeliest to be seen in error.
    numbers = torch.cat([numbers[kept], (torch.rand(_FALSE_OBJECTS) ** 2 * regions).long()])
    false_boxes = torch.rand(_FALSE_OBJECTS, 2, 2).sort(1).values.flatten(1)
    boxes = torch.cat([torch.from_numpy(boxes_of(scene.objects))[kept], false_boxes])
    true = functional.one_hot(numbers, len(repertoire.names)).float()
    logits = (
        heads.name_prior[heads.name_prior[:, numbers].argmax(0)]
        + _EVIDENCE * true
        + _NOISE * torch.randn_like(true) / 2
    )
    names = torch.where(numbers[:, None] < regions, true, logits.softmax(1))

    words = [attribute_words([each]) for each, keep in zip(scene.objects, kept, strict=True) if keep]
    stated = torch.tensor([[word in own for word in repertoire.attributes] for own in words + [[]] * _FALSE_OBJECTS])
    return perception.assemble(boxes, names, presence, _EVIDENCE * stated + _NOISE * torch.randn(stated.shape))
