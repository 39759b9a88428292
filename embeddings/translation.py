"""TransE, or any other PyKEEN model, trained with sparse updates and negatives that a batch shares."""

import hashlib
import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import ERModel, TransE, model_resolver
from pykeen.triples import TriplesFactory
from torch import Tensor
from torch.nn import functional

from kbqa.embeddings.sparse import RowAdagrad, as_real_rows, make_sparse
from kbqa.embeddings.vectors import GraphVectors
from kbqa.errors import InputError, ModelError
from kbqa.relations.vectors import DIMENSION
from kbqa.scoring.devices import choose_device
from kbqa.scoring.training import Objective, TrainingSettings, seed_everything, train

NEGATIVES = 128  # shared by a batch
BROADCAST_NEGATIVES = 16  # for models that build a vector for every pair of a triple and a negative
SHARPNESS = 10.0  # turns TransE's distances between unit vectors into logits
BATCH_SIZE = 1_024
MIN_BATCHES = 16  # in an epoch, so that a small graph also gets enough steps
MAX_DIMENSION = 4_096


@dataclass(frozen=True)
class EmbeddingSettings:
    dimension: int = DIMENSION
    epochs: int = 10
    seed: int = 0
    folder: Path | None = None  # for a checkpoint, written after each epoch and resumed from

    def __post_init__(self) -> None:
        if not 2 <= self.dimension <= MAX_DIMENSION or self.epochs < 1 or self.seed < 0:
            raise InputError(
                f"The dimension must be from 2 to {MAX_DIMENSION:,}, the epochs at least 1 and the seed at least 0."
            )

    def for_training(self, title: str, examples: int, triples: TriplesFactory, text: object = None) -> TrainingSettings:
        checkpoint = None
        if self.folder:
            # Named by what is learnt, so that a run on changed data starts again.
            digest = hashlib.sha256(triples.mapped_triples.numpy().tobytes() + ascii(text).encode()).hexdigest()
            checkpoint = self.folder / f"{title.lower()}-{digest[:12]}.checkpoint"
        return TrainingSettings(
            self.epochs,
            min(BATCH_SIZE, max(2, math.ceil(examples / MIN_BATCHES))),
            self.seed,
            mixed_precision=False,  # distances between close vectors need all of float32's digits
            checkpoint=checkpoint,
            description=title,
        )


def build_model(name: str, triples: TriplesFactory, settings: EmbeddingSettings) -> ERModel:
    try:
        kind = model_resolver.lookup(name)
    except KeyError as error:
        choices = ", ".join(sorted(model_resolver.lookup_dict))
        raise InputError(f"There is no model called '{name}'. Choose jointnre, jointnre-star, {choices}.") from error
    options: dict[str, Any] = {"scoring_fct_norm": 2} if kind is TransE else {}
    if "embedding_dim" in inspect.signature(kind).parameters:
        options["embedding_dim"] = settings.dimension
    try:
        model = kind(triples_factory=triples, random_seed=settings.seed, **options)
    except (TypeError, ValueError, AssertionError, AttributeError) as error:
        raise ModelError(f"PyKEEN cannot build {name} from plain triples ({error}). Choose another model.") from error
    if not isinstance(model, ERModel) or not model.entity_representations or not model.relation_representations:
        raise ModelError(f"{name} does not learn both entity and relation vectors. Choose another model.")
    return model.to(choose_device())


def link_logits(model: ERModel, batch: Tensor, negatives: Tensor, side: int) -> Tensor:
    """The score of each triple, then its scores with each negative in column `side`: 0 is the head, 2 the tail."""
    if not isinstance(model, TransE):
        if side == 2:
            others = model.score_t(batch[:, :2], tails=negatives)
        else:
            others = model.score_h(batch[:, 1:], heads=negatives)
        return torch.cat([model.score_hrt(batch), others], 1)
    # The Euclidean distance expands into one matrix product, where PyKEEN would subtract every pair of vectors.
    entities = model.entity_representations[0](torch.cat([batch[:, 2 - side], batch[:, side], negatives]))
    known, wanted, others = entities.split([len(batch), len(batch), len(negatives)])
    guess = torch.add(known, model.relation_representations[0](batch[:, 1]), alpha=side - 1)
    return -SHARPNESS * torch.cat([(guess - wanted).norm(dim=1, keepdim=True), torch.cdist(guess, others)], 1)


def link_loss(model: ERModel, batch: Tensor) -> Tensor:
    """The sampled softmax of P(head | relation, tail) or of P(tail | head, relation), whichever a coin picks."""
    side = 2 * int(torch.randint(2, ()))
    count = NEGATIVES if isinstance(model, TransE) else BROADCAST_NEGATIVES
    negatives = torch.randint(model.num_entities, (count,), device=batch.device)
    logits = link_logits(model, batch, negatives, side)
    is_target = functional.pad(batch[:, side, None] == negatives, (1, 0))
    loss = -logits.masked_fill(is_target, -math.inf).log_softmax(1)[:, 0].mean()
    return loss + model.collect_regularization_term()


def fit_model(
    model: ERModel, triples: TriplesFactory, settings: EmbeddingSettings, validate: Callable[[], float] | None = None
) -> None:
    facts = triples.mapped_triples.to(model.device)
    objective = Objective(lambda batch: link_loss(model, facts[batch]), RowAdagrad(model), make_sparse(model))
    train(model, [objective], len(facts), settings.for_training(type(model).__name__, len(facts), triples), validate)


def model_vectors(model: ERModel, triples: TriplesFactory) -> GraphVectors:
    with torch.no_grad():
        entities, relations = (
            as_real_rows(tables[0]()).cpu().clone()
            for tables in (model.entity_representations, model.relation_representations)
        )
    return GraphVectors(
        type(model).__name__,
        dict(zip(triples.relation_to_id, relations.numpy(), strict=True)),
        dict(zip(triples.entity_to_id, entities.numpy(), strict=True)),
    )


def embed_graph(
    triples: TriplesFactory, model: str = "transe", settings: EmbeddingSettings | None = None
) -> GraphVectors:
    """Trains the PyKEEN model of that name."""
    settings = settings or EmbeddingSettings()
    seed_everything(settings.seed)
    network = build_model(model, triples, settings)
    fit_model(network, triples, settings)
    return model_vectors(network, triples)


def link_prediction(model: ERModel, test: Tensor, known: list[Tensor]) -> dict[str, float]:
    """Filtered MRR and Hits@10 over heads and tails, by PyKEEN's evaluator. `known` are the other true triples."""
    results = RankBasedEvaluator().evaluate(model, test, batch_size=16, use_tqdm=False, additional_filter_triples=known)
    return {name: results.get_metric(name) for name in ("mrr", "hits@10")}
