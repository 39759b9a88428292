"""The encoder detector: a question's vector against the vector of each relation's text. It needs no examples."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kbqa.errors import ModelError
from kbqa.graph.schema import Relation
from kbqa.relations.adjustment import Adjustment, fit_adjustment
from kbqa.relations.trainable import FitOptions, RelationExample
from kbqa.relations.tuning import LOGIT_SCALE, Task, Tuning, tune
from kbqa.relations.wording import Wording, port_text, question_text
from kbqa.scoring import DEFAULT_ENCODER, saving
from kbqa.scoring.encoder import TextEncoder, load_encoder
from kbqa.scoring.hub import model_fingerprint, model_folder
from kbqa.scoring.lowrank import stack_deltas

SHIPPED_WEIGHTS = Path(__file__).parents[1] / "weights" / "relations.safetensors"
KIND = "encoder detector"
CACHE_KIND = "relation vectors"
_WORDINGS_KEPT = 4_096  # with their subjects masked, people's questions recur

FROM_HUB = Tuning(shows_mention=True)
# Of the logits after such a tuning, which costs the encoder some of its sense of relations that have no examples.
FROZEN_SHARE = 1 / 3
# Gentler, and with the shipped weights' own noise, so that what they know survives a few examples.
FROM_SHIPPED = Tuning(epochs=3, epoch_size=6_000, batch_size=32, rank=16, learning_rate=3e-4, unmasked=0.2)


@dataclass(eq=False)
class Weights:
    """Low-rank deltas for one encoder, and what they were tuned to read."""

    encoder: str
    deltas: Mapping[str, Tensor] = field(default_factory=dict)
    shows_mention: bool = False
    adjustment: Adjustment | None = None
    device: str | None = None
    frozen_share: float = 0.0  # of the logits, given by the encoder without the deltas

    @cached_property
    def model(self) -> TextEncoder:
        return TextEncoder(self.encoder, self.device, self.deltas) if self.deltas else load_encoder(self.encoder)

    @cached_property
    def digest(self) -> str:
        samples = [self.deltas[name][0].tolist() for name in sorted(self.deltas)]
        return hashlib.sha256(f"{_fingerprint(self.encoder)}{samples}".encode()).hexdigest()

    def save(self, path: Path) -> None:
        data: dict[str, Any] = {"encoder": self.encoder, "fingerprint": _fingerprint(self.encoder)}
        learnt: dict[str, Any] = self.adjustment._asdict() if self.adjustment else {"ports": None}
        data |= {"shows_mention": self.shows_mention, "ports": learnt.pop("ports"), "frozen_share": self.frozen_share}
        saving.save(path, KIND, data, {**self.deltas, **learnt})


def _fingerprint(encoder: str) -> str:
    return model_fingerprint(model_folder(encoder))


@lru_cache(maxsize=4)
def _read_weights(path: Path, version: object, encoder: str) -> Weights:
    """Cached, so that detectors share one merged model. `version` changes when the file does."""
    data, deltas = saving.load(path, KIND)
    # By content, so that a local folder stands in for the hub's copy.
    fits = data["fingerprint"] == _fingerprint(encoder)
    if path == SHIPPED_WEIGHTS and not fits:
        return Weights(encoder)
    adjustment = data["ports"] and Adjustment(data["ports"], *map(deltas.pop, Adjustment._fields[1:]))
    encoder = encoder if fits else _checked_encoder(data, path)
    return Weights(encoder, deltas, data["shows_mention"], adjustment, frozen_share=data.get("frozen_share", 0.0))


def _checked_encoder(data: Mapping[str, str], path: Path) -> str:
    if _fingerprint(data["encoder"]) != data["fingerprint"]:
        raise ModelError(f"{path} was tuned on another version of {data['encoder']}. Train it again.")
    return data["encoder"]


def _weights(path: Path, encoder: str) -> Weights:
    status = path.stat() if path.exists() else None
    return _read_weights(path, status and (status.st_mtime_ns, status.st_ino), encoder)


class EncoderDetector:
    """With no `weights`, the default encoder has the shipped ones and any other is frozen.

    `cache` is a folder for the relations' vectors, which are computed when they are first needed.
    """

    def __init__(
        self,
        relations: Sequence[Relation],
        class_labels: Mapping[str, str],
        encoder: str = DEFAULT_ENCODER,
        weights: Path | None = None,
        cache: Path | None = None,
    ) -> None:
        self.relations, self.class_labels, self.encoder, self.cache = relations, class_labels, str(encoder), cache
        self._loaded: Weights | None = None
        self._wordings: dict[str, Tensor] = {}
        self._ports: tuple[Tensor, Tensor] | None = None
        self._frozen: EncoderDetector | None = None
        if weights:
            self.load(weights)

    @property
    def weights(self) -> Weights:
        if self._loaded is None:
            self._loaded = _weights(SHIPPED_WEIGHTS, self.encoder)
        return self._loaded

    def use(self, weights: Weights) -> None:
        self._loaded, self._ports, self._frozen = weights, None, None
        self._wordings.clear()
        if weights.frozen_share:
            self._frozen = EncoderDetector(self.relations, self.class_labels, cache=self.cache)
            self._frozen.use(Weights(weights.encoder))

    def score(self, texts: Sequence[str], mentions: Sequence[tuple[int, int] | None]) -> np.ndarray:
        if self._ports is None:
            vectors, adjustment = self._port_vectors(), self.weights.adjustment
            self._ports = adjustment.apply(self.relations, vectors) if adjustment else (vectors, torch.zeros(()))
        vectors, biases = self._ports
        logits = self._encode(texts, mentions) @ vectors.T + biases
        if self._frozen:
            logits.lerp_(torch.from_numpy(self._frozen.score(texts, mentions)), self.weights.frozen_share)
        return logits.numpy()

    def _encode(self, texts: Sequence[str], mentions: Sequence[tuple[int, int] | None]) -> Tensor:
        shown = self.weights.shows_mention
        wordings = [question_text(*pair, shown) for pair in zip(texts, mentions, strict=True)]
        if not 0 < len(wordings) <= _WORDINGS_KEPT:
            return self.weights.model.encode(wordings)
        if len(self._wordings) > _WORDINGS_KEPT:
            self._wordings.clear()
        new = [wording for wording in wordings if wording not in self._wordings]
        self._wordings.update(zip(new, self.weights.model.encode(new), strict=True))
        return torch.stack([self._wordings[wording] for wording in wordings])

    def _port_vectors(self) -> Tensor:
        texts = [
            port_text(r, inverse, self.class_labels, Wording()) for r in self.relations for inverse in (False, True)
        ]
        if self.cache is None:
            return LOGIT_SCALE * self.weights.model.encode(texts)
        key = hashlib.sha256(json.dumps([self.weights.digest, LOGIT_SCALE, texts]).encode()).hexdigest()[:20]
        path = Path(self.cache) / f"relations-{key}.safetensors"
        # A cache that is missing, damaged or read-only costs only time.
        with suppress(ModelError):
            return saving.load(path, CACHE_KIND)[1]["vectors"]
        vectors = LOGIT_SCALE * self.weights.model.encode(texts)
        with suppress(ModelError):
            saving.save(path, CACHE_KIND, {}, {"vectors": vectors})
        return vectors

    def fit(
        self,
        examples: Sequence[RelationExample],
        validation: Sequence[RelationExample] = (),
        options: FitOptions | None = None,
    ) -> None:
        """Tunes on `examples`, in place of any earlier fit. `validation` sets how far common relations are favoured."""
        if not examples:
            raise ModelError("There are no examples to train on.")
        options = options or FitOptions()
        options = replace(options, encoder=self.encoder if options.encoder == DEFAULT_ENCODER else options.encoder)
        start = _weights(SHIPPED_WEIGHTS, options.encoder).deltas if options.shipped_weights else {}
        task = Task(self.relations, self.class_labels, examples)
        tuning, frozen_share = (FROM_SHIPPED, 0.0) if start else (FROM_HUB, FROZEN_SHARE)
        deltas = stack_deltas(start, tune([task], tuning, options, start))
        self.use(
            Weights(options.encoder, deltas, tuning.shows_mention, device=options.device, frozen_share=frozen_share)
        )
        vectors = self._port_vectors()
        adjustment = fit_adjustment(
            self.relations,
            vectors,
            lambda some: self._encode([each.text for each in some], [each.mention for each in some]),
            examples,
            validation,
        )
        self.weights.adjustment = adjustment
        self._ports = adjustment.apply(self.relations, vectors)

    def save(self, path: Path) -> None:
        self.weights.save(Path(path))

    def load(self, path: Path) -> None:
        self.use(_weights(Path(path), self.encoder))
