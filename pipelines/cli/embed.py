"""`kbqa embed`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from kbqa.errors import InputError
from kbqa.pipelines.cli import options


def embed(
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="RDF files, tables, folders of them, or an endpoint's URL.")
    ],
    model: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="transe, jointnre, jointnre-star or any PyKEEN model. `import` converts a text file of vectors.",
        ),
    ] = "transe",
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="The file to write.")] = Path(
        "embeddings.safetensors"
    ),
    text: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="For JointNRE: plain text to align. Repeat it for more.")
    ] = None,
    aligned: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="For JointNRE: aligned sentences, or patterns. Repeat it for more."),
    ] = None,
    dimension: Annotated[int, typer.Option(metavar="N", help="The numbers in a vector.")] = 300,
    epochs: Annotated[int, typer.Option(metavar="N", help="Passes over the graph and the text.")] = 10,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same vectors.")] = 0,
    encoder: options.Encoder = None,
    table: options.Table = None,
    exclude: options.Exclude = None,
) -> None:
    """Train vectors for a graph's entities and relations.

    If a run is killed, the same command goes on from its last epoch.
    """
    from kbqa.embeddings import EmbeddingSettings, load_vectors
    from kbqa.pipelines.cli import terminal
    from kbqa.pipelines.embedding import embed_source
    from kbqa.scoring.distributed import is_first_process

    if out.is_dir():
        out /= "embeddings.safetensors"
    if out.resolve() in {Path(path).resolve() for path in (*sources, *(text or ()), *(aligned or ()))}:
        raise InputError("is one of the inputs; name another file with --out", out)
    checkpoints = out.with_name(f".{out.name}.training")
    with terminal.working("Embedding"):
        if model.lower() != "import":
            vectors = embed_source(
                options.one_source(sources),
                model,
                EmbeddingSettings(dimension, epochs, seed, checkpoints),
                texts=text or (),
                aligned=aligned or (),
                encoder=encoder,
                table=table,
                exclude=exclude or (),
            )
        elif len(sources) == 1:
            vectors = load_vectors(sources[0])
        else:
            raise InputError("import one file of vectors at a time")
    if is_first_process():
        vectors.save(out)
        shutil.rmtree(checkpoints, ignore_errors=True)
        counts = f"{len(vectors.relations):,} relations and {len(vectors.entities):,} entities"
        terminal.show_text(f"Saved {vectors.model} vectors for {counts} in {out}")
