"""`kbqa index`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from kbqa.pipelines.cli import options


def index(
    workspace: options.WorkspaceFolder,
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="SOURCE", help="RDF files, tables, documents, folders of them, or an endpoint's URL."),
    ] = None,
    text: options.Text = None,
    image: options.Image = None,
    scene: options.Scene = None,
    encoder: options.Encoder = None,
    language: options.Language = None,
    synonyms: options.Synonyms = None,
    exclude: options.Exclude = None,
    table: options.Table = None,
    named_graph: Annotated[
        list[str] | None, typer.Option(metavar="IRI", help="Use only this graph of the endpoint. Repeat it for more.")
    ] = None,
    catalog: Annotated[
        str | None, typer.Option(metavar="URL", help="Keep the catalog in this PostgreSQL database.")
    ] = None,
) -> None:
    """Build or refresh a workspace from a graph, documents or both.

    With --image or --scene, the graph is that of the picture's objects.

    Indexing again keeps what was trained, and each setting that you leave out. `--exclude ''` clears the exclusions.
    """
    from kbqa.pipelines import indexing
    from kbqa.pipelines.cli import terminal

    if not (sources or text or image or scene):
        raise typer.BadParameter("name a SOURCE, or give --text, --image or --scene")
    if sum(map(bool, (sources, image, scene))) > 1:
        raise typer.BadParameter("give one of SOURCE, --image and --scene")
    with terminal.working("Indexing"):
        built = indexing.index(
            _picture_graph(image, scene) if image or scene else options.one_source(sources or []),
            workspace,
            text=text,
            encoder=encoder,
            language=language,
            synonyms=synonyms,
            exclude=_without_blanks(exclude),
            table=table,
            graphs=_without_blanks(named_graph),
            catalog_url=catalog,
        )
    with built:
        terminal.show_text(str(built.report))
    terminal.show_note(f"Next: kbqa ask -w {shlex.quote(str(workspace))}")


def _picture_graph(image: Path | None, scene: Path | None) -> Any:
    from kbqa.pipelines.pictures import scene_graph
    from kbqa.vision.scene import read_scene

    return scene_graph(image, read_scene(scene) if scene else None).to_rdflib()


def _without_blanks(values: list[str] | None) -> list[str] | None:
    return [value for value in values if value.strip()] if values else None
