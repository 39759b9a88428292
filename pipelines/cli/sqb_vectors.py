"""The vectors of an SQB run: read from the files named, or trained once when a detector first asks."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kbqa.datasets.freebase import freebase_id
from kbqa.datasets.subjects import read_facts
from kbqa.errors import InputError
from kbqa.evaluation.sqb.runs import file_digest
from kbqa.relations.trainable import Vectors
from kbqa.relations.vectors import check_same_size, vector_size
from kbqa.scoring.distributed import is_first_process


class RunVectors:
    def __init__(
        self, names: Sequence[str], data: Path, graph: list[Path], relations: Path | None, words: Path | None, out: Path
    ) -> None:
        """Named files are read at once, so that a bad one stops the command before anything is trained."""
        self._names, self._out = names, out
        beside = data.resolve().parent / "freebase" / "embedding_graph.tsv.gz"
        self._graph = graph or ([beside] if beside.exists() else [])
        files = {"embeddings": [relations]} if relations else {"graph": self._graph}
        files |= {"word_vectors": [words]} if words else {}
        self.fingerprints = {name: file_digest(paths) for name, paths in files.items()}
        self._relations: Vectors | None = None
        self._words: Vectors = {}
        if relations:
            self._load(relations)
        if words:
            from kbqa.embeddings import load_word_vectors

            self._words = load_word_vectors(words)

    def check_sizes(self) -> None:
        if self._relations and self._words:
            check_same_size(vector_size(self._words), vector_size(self._relations))

    def relations(self) -> Vectors:
        return self._relations or self._load(self._trained())

    def words(self) -> Vectors:
        return self._words

    def _load(self, path: Path) -> Vectors:
        from kbqa.embeddings import load_vectors

        self._relations = {freebase_id(name): vector for name, vector in load_vectors(path).relations.items()}
        if self._relations.keys().isdisjoint(self._names):
            raise InputError(f"has no vector for any of the questions' relations, such as {self._names[0]}", path)
        return self._relations

    def _trained(self) -> Path:
        from kbqa.embeddings import EmbeddingSettings, embed_graph, number_triples

        if not self._graph:
            raise InputError("This detector needs relation vectors. Pass --embeddings FILE, or --graph to train them.")
        dimension = vector_size(self._words)  # HR-BiLSTM reads both with one layer
        path = self._out / f"transe-{dimension}-{self.fingerprints['graph']}.safetensors"
        if not path.exists():
            triples = number_triples(fact for fact in read_facts(self._graph) if not fact.is_name)
            folder = path.with_suffix("")
            # Only the relations' vectors are kept: FB2M's entities would take gigabytes.
            trained = embed_graph(triples, settings=EmbeddingSettings(dimension, folder=folder))
            replace(trained, entities={}).save(path)
            if is_first_process():
                shutil.rmtree(folder, ignore_errors=True)
        return path
