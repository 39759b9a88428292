"""Attribute operators and concept embeddings: what the concept words mean in a picture."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from kbqa.vision.nscl.worlds import Worlds
from kbqa.vision.rendered.language import ATTRIBUTES, RELATIONS
from kbqa.vision.rendered.lexicon import usual_word
from kbqa.vision.rendered.perception import APPEARANCE
from kbqa.vision.rendered.weights import copy_into
from kbqa.vision.scene import CLEVR_RELATIONS, CLEVR_SIZE, SceneGraph

SPACE = 32  # the dimensions of an attribute's space
_HIDDEN = 256
_SHARPNESS = 10.0  # of a cosine, as a logit
_BELONGING_RATE = 8.0  # lets a concept settle on its attribute well before the embeddings settle
_RELATION_NUMBERS = {CLEVR_RELATIONS[name]: number for number, name in enumerate(RELATIONS)}


class Concepts(nn.Module):
    """`values` can answer a query, and are rivals within the attribute that each learns to belong to.

    `categories`, such as "warm", overlap freely. Each is a function of an object's values, which carries over between
    pictures and scenes, and of its looks, for what the values do not tell apart.
    """

    def __init__(self, values: Sequence[str], categories: Sequence[str] = ()) -> None:
        super().__init__()
        self.values, self.categories = list(values), list(categories)
        self.names = [*values, *categories]
        self.operators = nn.Sequential(
            nn.Dropout(0.1),
            nn.Linear(APPEARANCE, _HIDDEN),
            nn.GELU(),
            nn.Dropout(0.2),
            nn.Linear(_HIDDEN, len(ATTRIBUTES) * SPACE),
        )
        self.embeddings = nn.Parameter(torch.randn(len(values), len(ATTRIBUTES), SPACE) / SPACE**0.5)
        self.belongings = nn.Parameter(torch.zeros(len(values), len(ATTRIBUTES)))
        self.margins = nn.Parameter(torch.zeros(len(values)))
        self.by_values = nn.Parameter(torch.zeros(len(categories), len(values)))
        self.by_looks = nn.Parameter(torch.zeros(len(categories), len(ATTRIBUTES) * SPACE))
        self.by_default = nn.Parameter(torch.zeros(len(categories)))
        # A centre's place in the picture does not fix a place on the floor: a taller object's centre is higher.
        self.stature = nn.Linear(len(values), 1)
        self.bend = nn.Sequential(nn.Linear(3, 24), nn.Tanh(), nn.Linear(24, len(RELATIONS)))
        self.axes = nn.Linear(3, len(RELATIONS), bias=False)
        self.steepness = nn.Parameter(torch.zeros(()))
        for parameter in (self.stature.weight, self.axes.weight, *self.bend[2].parameters()):
            nn.init.normal_(parameter, std=0.02)

    def extended(self, values: Sequence[str], categories: Sequence[str]) -> Concepts:
        grown = Concepts([*self.values, *values], [*self.categories, *categories]).to(self.margins.device)
        copy_into(grown, self)
        return grown.train(self.training)

    def belonging(self) -> Tensor:
        """(values, attributes): the probability that each is a value of each."""
        return (_BELONGING_RATE * self.belongings).softmax(1)

    def forward(self, appearance: Tensor, centres: Tensor, presence: Tensor) -> Worlds:
        """From what perception found in some pictures: (pictures, objects, ...)."""
        looks = functional.normalize(self.operators(appearance).unflatten(2, (len(ATTRIBUTES), SPACE)), dim=3)
        belonging = self.belonging()
        embeddings = functional.normalize(self.embeddings, dim=2) * belonging[..., None]
        odds = (_SHARPNESS * (looks.flatten(2) @ embeddings.flatten(1).T - self.margins)).exp()
        rivalry = belonging @ belonging.T * (1 - torch.eye(len(belonging), device=odds.device))
        values = odds / (1 + odds + odds @ rivalry)
        categories = self._categories(values, looks.flatten(2) @ self.by_looks.T)
        by_attribute = functional.pad(values[:, :, None] * belonging.T, (0, len(self.categories)))
        return Worlds(presence, torch.cat([values, categories], 2), by_attribute, self._relations(centres, values))

    def stated(self, graph: SceneGraph) -> tuple[Worlds, list[str]]:
        """The world of a scene that says what its objects are, and its concepts: ours, then any others that it has."""
        columns = {name: column for column, name in enumerate(self.names)}
        facts = [
            (number, row, columns.setdefault(usual_word(value), len(columns)))
            for number, each in enumerate(graph.objects)
            for row, attribute in enumerate(ATTRIBUTES)
            for value in each.attributes.get(attribute, each.names)
        ]
        edges = [(_RELATION_NUMBERS[edge.relation], edge.object, edge.subject) for edge in graph.edges]
        count, device = len(graph.objects), self.margins.device
        values = _marked(facts, (count, len(ATTRIBUTES), len(columns))).to(device)
        concepts = values.amax(2)
        if self.categories:
            own = slice(len(self.values), len(self.names))
            # A scene that uses a category's name as a value has the last word.
            inferred = self._categories(concepts[..., : own.start], 0.0) * (concepts[..., own].sum(1, True) == 0)
            concepts = concepts + functional.pad(inferred, (own.start, len(columns) - own.stop))
        relations = _marked(edges, (len(RELATIONS), count, count)).to(device)
        return Worlds(torch.ones(1, count, device=device), concepts, values, relations), list(columns)

    def _categories(self, values: Tensor, looks: Tensor | float) -> Tensor:
        return torch.sigmoid(_SHARPNESS * (values @ self.by_values.T + self.by_default) + looks)

    def _relations(self, centres: Tensor, values: Tensor) -> Tensor:
        """Each relation gives every object a position on a line, and holds from the earlier to the later."""
        places = torch.cat([2 * centres / centres.new_tensor(CLEVR_SIZE) - 1, self.stature(values.detach())], 2)
        positions = (self.axes(places) + self.bend(places) / 2).mT * _SHARPNESS * (4 * self.steepness).exp()
        return torch.sigmoid(positions[:, :, None] - positions[..., None])


def _marked(places: Sequence[tuple[int, int, int]], shape: tuple[int, int, int]) -> Tensor:
    table = torch.zeros(shape).numpy()
    if places:
        table[tuple(zip(*places, strict=True))] = 1
    return torch.from_numpy(table)[None]
