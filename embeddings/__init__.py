"""Graph embeddings: TransE and other models through PyKEEN, JointNRE and JointNRE*."""

from kbqa.embeddings.aligned import align, read_aligned, read_sentences
from kbqa.embeddings.jointnre import JointNRE, embed_jointly
from kbqa.embeddings.translation import EmbeddingSettings, embed_graph
from kbqa.embeddings.triples import graph_triples, number_triples, read_triples, sample_triples
from kbqa.embeddings.vectors import GraphVectors, load_vectors, load_word_vectors

__all__ = [
    "EmbeddingSettings",
    "GraphVectors",
    "JointNRE",
    "align",
    "embed_graph",
    "embed_jointly",
    "graph_triples",
    "load_vectors",
    "load_word_vectors",
    "number_triples",
    "read_aligned",
    "read_sentences",
    "read_triples",
    "sample_triples",
]
