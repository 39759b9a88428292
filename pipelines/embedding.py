"""Embedding the sources that `kbqa index` reads, with text that our linker aligns."""

from collections.abc import Sequence
from pathlib import Path

from kbqa import embeddings
from kbqa.errors import InputError
from kbqa.graph.sources import read_quads
from kbqa.graph.tables import TableKind
from kbqa.scoring import DEFAULT_ENCODER
from kbqa.workspace import Workspace

JOINT_MODELS = {"jointnre": False, "jointnre-star": True, "jointnre*": True}  # whether it fills in what text misses


def embed_source(
    source: str | list[Path],
    model: str = "transe",
    settings: embeddings.EmbeddingSettings | None = None,
    *,
    texts: Sequence[Path] = (),
    aligned: Sequence[Path] = (),
    encoder: str | None = None,
    table: TableKind | None = None,
    exclude: Sequence[str] = (),
) -> embeddings.GraphVectors:
    """`source` is files, or an endpoint's URL. Every input is read and checked before training starts."""
    joint = model.lower() in JOINT_MODELS
    if joint and not (texts or aligned):
        raise InputError("JointNRE learns from text too. Give documents with --text, or sentences with --aligned.")
    if not joint and (texts or aligned):
        raise InputError(f"{model} reads no text. Choose --model jointnre, or leave out --text and --aligned.")
    plain = [sentence for path in texts for sentence in embeddings.read_sentences(path)]
    triples = None if isinstance(source, str) else embeddings.graph_triples(read_quads(source, table, exclude))
    sentences = []
    if triples is None or plain:
        from kbqa.linkers import NameLinker

        with Workspace.build(source, table=table, exclude=exclude) as workspace:
            triples = triples or embeddings.sample_triples(workspace.graph, workspace.schema)
            sentences += embeddings.align(plain, triples, NameLinker(workspace.names)) if plain else []
    if not joint:
        return embeddings.embed_graph(triples, model, settings)
    sentences += [sentence for path in aligned for sentence in embeddings.read_aligned(path, triples)]
    star = JOINT_MODELS[model.lower()]
    return embeddings.embed_jointly(triples, sentences, settings, encoder or DEFAULT_ENCODER, star)
