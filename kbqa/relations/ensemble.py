"""The encoder detector and the Adapter, voting. They stumble on different relations that have no examples."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

from kbqa.graph.schema import Relation
from kbqa.relations.ablation import RecurrentDetector
from kbqa.relations.encoder import EncoderDetector
from kbqa.relations.trainable import FitOptions, RelationExample, TrainableDetector
from kbqa.scoring import saving

KIND = "ensemble detector"
SEEN_PENALTY = 1.0  # off the Adapter's logit for a relation with examples, which it favours too much


class EnsembleDetector:
    def __init__(self, relations: Sequence[Relation], class_labels: Mapping[str, str]) -> None:
        self.relations = relations
        self.adapter = RecurrentDetector(relations, class_labels)
        self.encoder = EncoderDetector(relations, class_labels)
        self._seen = np.zeros(len(relations), np.float32)

    @property
    def _members(self) -> dict[str, TrainableDetector]:
        # The Adapter first, so that bad vectors are refused before any training.
        return {"adapter": self.adapter, "encoder": self.encoder}

    def fit(
        self,
        examples: Sequence[RelationExample],
        validation: Sequence[RelationExample] = (),
        options: FitOptions | None = None,
    ) -> None:
        for member in self._members.values():
            member.fit(examples, validation, options or FitOptions())
        self._seen[:] = 0
        self._seen[[port // 2 for example in examples for port in example.ports]] = 1

    def score(self, texts: Sequence[str], mentions: Sequence[tuple[int, int] | None]) -> np.ndarray:
        adapted = self.adapter.score(texts, mentions) - SEEN_PENALTY * self._seen.repeat(2)
        return (adapted + self.encoder.score(texts, mentions)) / 2

    def save(self, path: Path) -> None:
        """Each member's own file is kept whole, as a tensor of bytes."""
        files = {}
        with tempfile.TemporaryDirectory() as folder:
            for name, member in self._members.items():
                member.save(Path(folder, name))
                files[name] = torch.from_numpy(np.fromfile(Path(folder, name), np.uint8))
        seen = [self.relations[number].iri for number in self._seen.nonzero()[0].tolist()]
        saving.save(Path(path), KIND, {"seen": seen}, files)

    def load(self, path: Path) -> None:
        data, files = saving.load(Path(path), KIND)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            for name, member in self._members.items():
                files[name].numpy().tofile(Path(folder, name))
                member.load(Path(folder, name))
        seen = set(data["seen"])
        self._seen[:] = [relation.iri in seen for relation in self.relations]
