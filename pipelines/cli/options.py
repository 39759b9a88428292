"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import typer

from kbqa.errors import InputError


def _probability(value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:  # a plain range would let NaN through
        raise typer.BadParameter("must be from 0 to 1")
    return value


def _folder(path: Path | None) -> Path | None:
    if path and path.is_file():
        raise typer.BadParameter(f"{path} is a file. Build a workspace folder with `kbqa index {path} -w DIR`")
    return path


WorkspaceFolder = Annotated[
    Path, typer.Option("--workspace", "-w", metavar="DIR", callback=_folder, help="The workspace folder.")
]
WorkspaceOrDemo = Annotated[
    Path | None,
    typer.Option(
        "--workspace", "-w", metavar="DIR", callback=_folder, help="The workspace folder. Default: the demo graph."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
Brief = Annotated[bool, typer.Option("--brief", help="Skip steps, evidence and other readings, which is faster.")]
MinConfidence = Annotated[
    float | None,
    typer.Option(metavar="P", callback=_probability, help="Decline below this confidence. 0 gives the best guess."),
]
Encoder = Annotated[
    str | None, typer.Option(metavar="NAME", help="The text encoder: a Hugging Face model's name, or its folder.")
]
Language = Annotated[str | None, typer.Option(metavar="TAG", help="The language of the labels shown. Default: en.")]
Table = Annotated[
    Literal["triples", "rows"] | None, typer.Option(help="Whether a three-column table holds triples or rows.")
]
Synonyms = Annotated[Path | None, typer.Option(metavar="FILE", help="Your own synonyms and definitions.")]
Exclude = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="A predicate, class or named graph to leave out. Repeat it for more."),
]


def one_source(sources: list[str]) -> str | list[Path]:
    """Command-line sources as the library takes them: one endpoint's URL, or files."""
    if not any(source.lower().startswith(("http://", "https://")) for source in sources):
        return [Path(source) for source in sources]
    if len(sources) > 1:
        raise InputError("name either one endpoint or any number of files")
    return sources[0]
