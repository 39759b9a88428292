"""Training the heads on photographs with scene graphs. Relations also learn from scenes without pixels."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from kbqa.errors import InputError
from kbqa.scoring import saving
from kbqa.scoring.devices import choose_device
from kbqa.scoring.logistic import fit_logistic
from kbqa.scoring.training import Objective, TrainingSettings, seed_everything, train
from kbqa.vision.images import ImageSource, digest, image_bytes, open_image
from kbqa.vision.layout import areas, boxes_of, overlaps
from kbqa.vision.photographs.dino import WIDTH
from kbqa.vision.photographs.glance import Glance, backbones, glance_at
from kbqa.vision.photographs.heads import PROTOTYPES, Heads, close_pairs
from kbqa.vision.photographs.perception import Perception
from kbqa.vision.photographs.repertoire import attribute_words, choose_repertoire, is_sideways
from kbqa.vision.scene import SceneGraph

FOLDS = 3
_GLANCE = "glance at a photograph"
_MOST_PATCHES, _MOST_SCENES = 300_000, 30_000
_UNRELATED_PAIRS = 1.5  # for each related one. Far fewer than there are, since most true relations are not written down
_USUAL_TYPE = 0.2  # the share of things of one name that have a type of attribute, from which it fully applies
_STRANGE_SHARE = 0.02  # of unseen photographs, that fall below the least familiarity


class Photograph(NamedTuple):
    glance: Glance
    scene: SceneGraph


def glances(images: Sequence[ImageSource], cache: Path | None) -> Iterable[Glance]:
    for image in tqdm(images, "Looking at photographs", leave=False, disable=None):
        path = cache and cache / f"{digest(image_bytes(image))[:32]}.safetensors"
        if path and path.exists():
            data, tensors = saving.load(path, _GLANCE)
            yield Glance(tensors["boxes"], data["labels"], tensors["scores"], tensors["patches"])
            continue
        glance = glance_at(open_image(image))
        if path:
            tensors = glance._asdict()
            saving.save(path, _GLANCE, {"labels": tensors.pop("labels")}, tensors)
        yield glance


def fit_perception(
    photographs: Sequence[Photograph], others: Sequence[SceneGraph], seed: int = 0
) -> tuple[Perception, list[SceneGraph]]:
    """Also gives each photograph's graph as heads that never saw it make it, for a reasoner to learn their mistakes."""
    seed_everything(seed)
    pictured = [each.scene for each in photographs]
    scenes = [*pictured, *others[:_MOST_SCENES]]
    repertoire = choose_repertoire(backbones(choose_device())[0].labels, pictured, scenes)
    if not (repertoire.regions and repertoire.attributes and repertoire.relations):
        raise InputError("to teach perception, the photographs' scenes need attributes, relations and names that recur")
    heads = Heads(repertoire).to(choose_device())
    _count_priors(heads, scenes)
    _fit_relations(heads, scenes, seed)
    folds = [
        _fit_looks(heads, [each for number, each in enumerate(photographs) if number % FOLDS != fold], seed)
        for fold in range(FOLDS)
    ]
    unseen = [(folds[number % FOLDS], each) for number, each in enumerate(photographs)]
    final, presence = _fit_looks(heads, photographs, seed), _fit_presence(unseen)
    familiarities = [fold.heads.familiarity(each.glance.patches) for fold, each in unseen]
    for perception in (final, *folds):
        perception.heads.presence.copy_(presence)
        perception.heads.least_familiarity.fill_(float(np.quantile(familiarities, _STRANGE_SHARE)))
    return final, [fold.graph(each.glance) for fold, each in unseen]


def _count_priors(heads: Heads, scenes: Sequence[SceneGraph]) -> None:
    repertoire, number_of = heads.repertoire, heads.repertoire.number
    columns = {word: number for number, word in enumerate(repertoire.attributes)}
    # The last row takes the names outside the repertoire.
    named, described = np.zeros(len(repertoire.names) + 1), np.zeros((len(repertoire.names) + 1, len(columns)))
    for each in (each for scene in scenes for each in scene.objects):
        named[number_of(each.name)] += 1
        described[number_of(each.name), [columns[word] for word in attribute_words([each]) if word in columns]] += 1
    heads.name_prior.fill_(-30)
    for row, names in enumerate(repertoire.labels.values()):
        numbers = [number_of(name) for name in names]
        heads.name_prior[row, numbers] = torch.tensor(np.log(named[numbers] + 1)).to(heads.name_prior)
    for column, (kind, run) in enumerate(heads.types.items()):
        counts = described[:, run]
        smoothed = counts[:-1] + 5 * (counts.sum(0) + 1) / (counts.sum(0) + 1).sum()
        heads.attribute_prior[:, run] = torch.tensor(np.log(smoothed / smoothed.sum(1, keepdims=True)))
        applies = counts[:-1].sum(1) / (named[:-1] + 5) / _USUAL_TYPE
        heads.applies[:, column] = 1 if kind == "color" else torch.tensor(applies.clip(max=1))


def _fit(
    parts: Sequence[nn.Module],
    loss: Callable[..., Tensor],
    columns: Sequence[Tensor],
    settings: TrainingSettings,
    rate: float,
    decay: float,
) -> None:
    """`loss` takes a batch of rows from each of `columns`."""
    if len(columns[0]):
        model = nn.ModuleList(parts)
        device = next(model.parameters()).device
        optimizer = torch.optim.AdamW(model.parameters(), rate, weight_decay=decay)
        objective = Objective(lambda batch: loss(*(column[batch].to(device) for column in columns)), optimizer)
        train(model, [objective], len(columns[0]), settings)


def _settings(description: str, epochs: int, batch_size: int, seed: int) -> TrainingSettings:
    return TrainingSettings(epochs, batch_size, seed, decay=True, mixed_precision=False, description=description)


def _fit_relations(heads: Heads, scenes: Sequence[SceneGraph], seed: int) -> None:
    number_of, random = heads.repertoire.number, np.random.default_rng(seed)
    kinds = {relation: number for number, relation in enumerate(heads.repertoire.relations)}
    rows = []
    for scene in scenes:
        names, boxes = np.array([number_of(each.name) for each in scene.objects], int), boxes_of(scene.objects)
        stated = {(e.subject, e.object): kinds.get(e.relation, -1) for e in scene.edges if not is_sideways(e.relation)}
        pairs = close_pairs(boxes)
        pairs = pairs[(names[pairs] >= 0).all(1)]
        rows.append(
            (names[pairs], boxes[pairs], np.array([stated.get((a, b), len(kinds)) for a, b in pairs.tolist()], int))
        )
    names, boxes, targets = map(np.concatenate, zip(*rows, strict=True))
    unrelated = targets == len(kinds)
    share = _UNRELATED_PAIRS * (~unrelated).sum() / max(unrelated.sum(), 1)
    kept = (targets >= 0) & (~unrelated | (random.random(len(targets)) < share))

    def loss(names: Tensor, boxes: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(heads.relation_logits(names, boxes), targets)

    columns = [torch.from_numpy(column[kept]) for column in (names, boxes, targets)]
    _fit([heads.roles, heads.relations], loss, columns, _settings("Relations", 8, 256, seed), 5e-3, 0.05)


def _fit_looks(start: Heads, photographs: Sequence[Photograph], seed: int) -> Perception:
    heads, number_of = copy.deepcopy(start), start.repertoire.number
    _fit_regions(heads, photographs, seed)
    objects = [each for photograph in photographs for each in photograph.scene.objects]
    looks = torch.cat([glance.looks(torch.from_numpy(boxes_of(scene.objects))) for glance, scene in photographs])
    names = torch.tensor([number_of(each.name) for each in objects])

    def naming(labels: Tensor, looks: Tensor, names: Tensor) -> Tensor:
        return functional.cross_entropy(heads.name_logits(labels, looks), names)

    possible, labels = heads.name_prior.cpu().max(0)
    detected = (names >= 0) & (possible[names] >= 0)
    columns = [labels[names[detected]], looks[detected], names[detected]]
    _fit([heads.names], naming, columns, _settings("Names", 10, 32, seed), 1e-3, 1.0)

    def describing(names: Tensor, looks: Tensor, targets: Tensor) -> Tensor:
        return -(heads.attribute_logs(names, heads.attribute_evidence(looks)) * targets).sum(1).mean()

    words = [set(attribute_words([each])) for each in objects]
    targets = torch.tensor([[word in own for word in heads.repertoire.attributes] for own in words]).float()
    described = (names >= 0) & targets.any(1)
    columns = [names[described], looks[described], targets[described]]
    _fit([heads.textures, heads.colours], describing, columns, _settings("Attributes", 20, 32, seed), 2e-3, 0.3)
    return Perception(heads)


def _fit_regions(heads: Heads, photographs: Sequence[Photograph], seed: int) -> None:
    number_of, count = heads.repertoire.number, len(heads.repertoire.regions)
    rows = []
    for glance, scene in photographs:
        patches = glance.patches[..., :WIDTH].flatten(0, 1)
        targets, weights = torch.zeros(len(patches), count), torch.ones(len(patches), count)
        for each, covered in zip(
            scene.objects, glance.coverage(torch.from_numpy(boxes_of(scene.objects))), strict=True
        ):
            if 0 <= (name := number_of(each.name)) < count:
                targets[:, name] = torch.maximum(targets[:, name], covered)
                # Or the sky would count a hundred times as much as a hat.
                weights[covered > 0, name] = float(len(patches) / (covered.sum() + 1)) ** 0.5
        kept = torch.randperm(len(patches))[: _MOST_PATCHES // len(photographs)]
        rows.append((patches[kept], targets[kept].half(), weights[kept].half()))

    def loss(patches: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        logits = heads.region_logits(patches)
        return functional.binary_cross_entropy_with_logits(logits, targets.float(), weights.float())

    columns = [torch.cat(column) for column in zip(*rows, strict=True)]
    _fit([heads.regions], loss, columns, _settings("Regions", 3, 512, seed), 2e-3, 3.0)
    heads.prototypes.copy_(_cluster(functional.normalize(columns[0][torch.randperm(len(columns[0]))[:30_000]].float())))


def _cluster(vectors: Tensor) -> Tensor:
    centres = vectors[torch.arange(PROTOTYPES) % len(vectors)]
    for _ in range(5):
        centres = functional.normalize(centres.index_add(0, (vectors @ centres.T).argmax(1), vectors))
    return centres


def _fit_presence(unseen: Sequence[tuple[Perception, Photograph]]) -> Tensor:
    """A region is right when most of it lies in boxes of its name."""
    evidence, right = [], []
    number_of = unseen[0][0].heads.repertoire.number
    for perception, (glance, scene) in unseen:
        names, boxes = np.array([number_of(each.name) for each in scene.objects]), boxes_of(scene.objects)
        for proposal in perception.proposals(glance):
            box = np.array([proposal.box])
            evidence.append(proposal.evidence)
            right.append(overlaps(box, boxes[names == proposal.name]).sum() > 0.3 * areas(box)[0])
    return torch.tensor(fit_logistic(np.reshape(evidence, (-1, 3)), np.array(right), np.array([1.0, 0.0, 0.0])))
