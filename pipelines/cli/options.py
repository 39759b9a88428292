"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal

import typer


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
Text = Annotated[
    list[Path] | None,
    typer.Option(metavar="PATH", help="A text, Markdown or JSON-lines file, or a folder of them. Repeat it for more."),
]
Image = Annotated[Path | None, typer.Option(metavar="FILE", help="A PNG, JPEG or WebP picture.")]
Scene = Annotated[Path | None, typer.Option(metavar="FILE", help="A CLEVR or GQA scene, in place of a picture.")]
Scenes = Annotated[
    list[Path] | None, typer.Option(metavar="FILE", help="The scenes that a CLEVR or GQA questions file is about.")
]
Images = Annotated[Path | None, typer.Option(metavar="PATH", help="Its images: a folder or a zip file.")]


def one_source(sources: list[str]) -> str | list[Any]:
    """Command-line sources as the library takes them: files, or an endpoint's URL and perhaps documents."""
    if not any(source.lower().startswith(("http://", "https://")) for source in sources):
        return [Path(source) for source in sources]
    return sources[0] if len(sources) == 1 else list(sources)
