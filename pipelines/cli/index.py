"""`kbqa index`."""

import shlex
from typing import Annotated

import typer

from kbqa.pipelines.cli import options


def index(
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE", help="RDF files, tables, folders of them, or an endpoint's URL.")
    ],
    workspace: options.WorkspaceFolder,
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
    """Build or refresh a workspace from a graph.

    Indexing again keeps what was trained, and each setting that you leave out. `--exclude ''` clears the exclusions.
    """
    from kbqa.pipelines import indexing
    from kbqa.pipelines.cli import terminal

    with terminal.working("Indexing"):
        built = indexing.index(
            options.one_source(sources),
            workspace,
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


def _without_blanks(values: list[str] | None) -> list[str] | None:
    return [value for value in values if value.strip()] if values else None
