"""A MAC network with its vocabularies, and the sets of vectors that it reads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from kbqa.scoring import saving
from kbqa.scoring.devices import choose_device
from kbqa.vision.mac.network import Design, MacNetwork
from kbqa.vision.rendered.lexicon import Lexicon, usual_word, words_of
from kbqa.vision.rendered.perception import APPEARANCE, GRID_STRIDE
from kbqa.vision.rendered.views import cell_places
from kbqa.vision.rendered.weights import copy_into, in_float16, weights_file
from kbqa.vision.scene import CLEVR_RELATIONS, CLEVR_SIZE, SceneGraph

FILE, KIND = "mac.safetensors", "MAC network"
NO_ANSWER = ""  # the first class: the question has a false premise, or makes no sense

# The objects of a scene or of a picture's scene graph; the cells of a picture; or, as a baseline, nothing.
Reads = Literal["objects", "grid", "nothing"]

_PLACE = 2  # the numbers that say where an item is, which come before those that say what it is
_AXES = {"left": (0, -1), "right": (0, 1), "front": (1, -1), "behind": (1, 1)}
_PULLS = {CLEVR_RELATIONS[name]: pull for name, pull in _AXES.items()}
_LEXICON = Lexicon()


def tokens_of(text: str) -> list[str]:
    return [_LEXICON.base(word) for word in words_of(text) if word != "the"]


@dataclass(frozen=True)
class Vocabulary:
    words: tuple[str, ...] = ()
    values: tuple[str, ...] = ()  # of objects' attributes
    answers: tuple[str, ...] = (NO_ANSWER,)
    most_objects: int = 0


class Mac:
    def __init__(self, vocabulary: Vocabulary, design: Design, reads: Reads, temperature: float = 1.0) -> None:
        self.vocabulary, self.design, self.reads, self.temperature = vocabulary, design, reads, temperature
        self.features = _PLACE + (APPEARANCE if reads == "grid" else len(vocabulary.values))
        self.device = choose_device()
        self.network = MacNetwork(max(len(vocabulary.words), 1), self.features, len(vocabulary.answers), design)
        self.network.to(self.device).eval()
        self.numbers = {word: number for number, word in enumerate(vocabulary.words)}
        self._columns = {value: column for column, value in enumerate(vocabulary.values, _PLACE)}

    @classmethod
    def load(cls, folder: Path) -> Mac:
        data, tensors = saving.load(weights_file(folder, FILE), KIND)
        words, values, answers = (tuple(data["vocabulary"][name]) for name in ("words", "values", "answers"))
        vocabulary = Vocabulary(words, values, answers, data["vocabulary"]["most_objects"])
        model = cls(vocabulary, Design(**data["design"]), data["reads"], data["temperature"])
        model.network.load_state_dict(tensors)
        return model

    def save(self, folder: Path) -> None:
        data = {"vocabulary": asdict(self.vocabulary), "design": asdict(self.design), "reads": self.reads}
        saving.save(folder / FILE, KIND, data | {"temperature": self.temperature}, in_float16(self.network))

    def extended(self, words: Sequence[str], values: Sequence[str], answers: Sequence[str], objects: int) -> Mac:
        """With room for those that are new."""
        old = self.vocabulary
        pairs = ((old.words, words), (old.values, values), (old.answers, answers))
        words, values, answers = (tuple(dict.fromkeys([*known, *given])) for known, given in pairs)
        vocabulary = Vocabulary(tuple(words), tuple(values), tuple(answers), max(old.most_objects, objects))
        grown = Mac(vocabulary, self.design, self.reads, self.temperature)
        copy_into(grown.network, self.network)
        return grown

    def reading(self, reads: Reads) -> Mac:
        """A copy that reads something else. For the grid, the first layer starts again."""
        other = Mac(self.vocabulary, self.design, reads)
        weights = self.network.state_dict()
        if other.features != self.features:
            del weights["stem.0.weight"]
        other.network.load_state_dict(weights, strict=False)
        return other

    def object_items(self, graph: SceneGraph) -> Tensor:
        """An object's place is its rank from left to right and from front to back, which is all that a scene says."""
        items = np.zeros((len(graph.objects), self.features), np.float32)
        for subject, relation, _, probability in graph.edges:
            axis, sign = _PULLS[relation]
            items[subject, axis] += sign * probability / 4
        for row, each in enumerate(graph.objects):
            for values in (each.names, *each.attributes.values()):
                for value, probability in values.items():
                    items[row, self._columns[usual_word(value)]] = probability
        return torch.from_numpy(items)


def values_in(graph: SceneGraph) -> set[str]:
    return {
        usual_word(value)
        for each in graph.objects
        for kind in (each.names, *each.attributes.values())
        for value in kind
    }


def grid_items(grid: Tensor) -> Tensor:
    places = (cell_places(GRID_STRIDE).view(-1, 2) + GRID_STRIDE / 2) / torch.tensor(CLEVR_SIZE)
    return torch.cat([(places - 0.5) * torch.tensor([6, -6]), grid], 1)
