"""Training a relation detector on a workspace's graph, and loading it again."""

import random
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from kbqa.errors import InputError, ModelError
from kbqa.graph.tables.naming import cell_text
from kbqa.relations.encoder import EncoderDetector
from kbqa.relations.trainable import FitOptions, RelationExample, TrainableDetector, Vectors, find_detector
from kbqa.scoring import DEFAULT_ENCODER, saving
from kbqa.state import RelationDetector
from kbqa.workspace import Workspace

WEIGHTS_FILE, NAME_FILE = "detector.safetensors", "name.safetensors"
NAME_KIND = "detector name"
VALIDATION_SIZE = 400
MIN_EXAMPLES_TO_VALIDATE = 4_000


def train_detector(
    name: str, workspace: Workspace, examples: Sequence[tuple[str, tuple[int, int] | None, int]], folder: Path
) -> None:
    """Learns from (text, mention, relation port) and saves into `folder`. A killed run goes on where it stopped."""
    detector = _build(name, workspace)
    shuffled = [RelationExample(text, mention, (port,)) for text, mention, port in examples]
    random.Random(0).shuffle(shuffled)
    held_out = VALIDATION_SIZE if len(shuffled) >= MIN_EXAMPLES_TO_VALIDATE else 0
    checkpoints = workspace.cache_directory / "training"
    options = FitOptions(
        folder=checkpoints,
        encoder=workspace.settings.encoder or DEFAULT_ENCODER,
        relation_vectors=partial(_relation_vectors, workspace, checkpoints),
    )
    detector.fit(shuffled[held_out:], shuffled[:held_out], options)
    detector.save(folder / WEIGHTS_FILE)
    saving.save(folder / NAME_FILE, NAME_KIND, {"name": name}, {})
    shutil.rmtree(checkpoints, ignore_errors=True)


def detector_name(folder: Path) -> str:
    return saving.load(folder / NAME_FILE, NAME_KIND)[0]["name"]


def load_detector(workspace: Workspace, folder: Path) -> RelationDetector:
    try:
        detector = _build(detector_name(folder), workspace)
    except InputError as error:
        raise ModelError(f"This workspace was trained with another detector. {error}") from error
    detector.load(folder / WEIGHTS_FILE)
    return detector


def _build(name: str, workspace: Workspace) -> TrainableDetector:
    schema = workspace.schema
    labels = {cls.iri: cls.label for cls in schema.classes}
    factory = find_detector(name)
    if factory is EncoderDetector:
        encoder = workspace.settings.encoder or DEFAULT_ENCODER
        return EncoderDetector(schema.relations, labels, encoder, cache=workspace.cache_directory)
    # Checked before it is called, since the name may come from a workspace that someone else made.
    if ":" in name and not all(hasattr(factory, method) for method in ("fit", "score", "save", "load")):
        raise InputError(f"The detector {name} must be a class with the methods fit, score, save and load.")
    return factory(schema.relations, labels)


def _relation_vectors(workspace: Workspace, checkpoints: Path) -> Vectors:
    from kbqa.embeddings import EmbeddingSettings, embed_graph, sample_triples

    triples = sample_triples(workspace.graph, workspace.schema)
    vectors = embed_graph(triples, "transe", EmbeddingSettings(folder=checkpoints)).relations
    return {r.iri: vectors[name] for r in workspace.schema.relations if (name := cell_text(r.iri)) in vectors}
