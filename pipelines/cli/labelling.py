"""`kbqa label`, and the labellers' side of `kbqa train` and `kbqa eval`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kbqa.errors import InputError
from kbqa.pipelines.cli import options

if TYPE_CHECKING:
    from kbqa.datasets.labelled_spans import LabelledText, Span
    from kbqa.reasoners import Schedule
    from kbqa.text.documents import Document

_DOCUMENTS_AT_ONCE = 256
_SHOWN_CHARACTERS = 70


def label(
    documents: Annotated[
        list[Path], typer.Argument(metavar="DOCUMENT", help="Text, Markdown or JSON lines: files, or folders of them.")
    ],
    workspace: options.WorkspaceFolder,
    reasoner: Annotated[
        str | None, typer.Option(metavar="NAME", help="zooming or bilstm-crf. Default: the first that is trained.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Label the parts of long documents, as `kbqa train --reasoner zooming` taught."""
    from kbqa.datasets.labelled_spans import LabelledText
    from kbqa.text.documents import read_documents
    from kbqa.text.zooming import Labeller

    labeller = Labeller.from_workspace(workspace, reasoner)
    remaining = read_documents(documents)
    while some := list(islice(remaining, _DOCUMENTS_AT_ONCE)):
        texts = [LabelledText.unlabelled(each.text, str(each.path), each.sentences) for each in some]
        for document, spans in zip(some, labeller.label_many(texts), strict=True):
            (_show_json if as_json else _show_spans)(document, spans)


def train_labeller(files: Sequence[Path], workspace: Path, name: str, schedule: Schedule) -> None:
    from kbqa.pipelines.cli import terminal
    from kbqa.scoring import DEFAULT_ENCODER
    from kbqa.text.zooming.labeller import MODEL_FILE, Labeller
    from kbqa.workspace import Workspace

    documents = _read(files)
    with Workspace.open_or_create(workspace) as opened, terminal.working():
        encoder = None if schedule.from_scratch else opened.settings.encoder or DEFAULT_ENCODER
        labeller = Labeller.train(documents, name, schedule, encoder=encoder)
        with opened.publish_model(name) as folder:
            labeller.save(folder / MODEL_FILE)
    terminal.show_text(labeller.report)


def evaluate_labeller(files: Sequence[Path], workspace: Path, name: str, as_json: bool) -> None:
    from kbqa.pipelines.cli import terminal
    from kbqa.text.zooming import Labeller

    documents = _read(files)
    scores = Labeller.from_workspace(workspace, name).evaluate(documents)
    if as_json:
        terminal.show_json(scores.to_json())
        return
    terminal.show_text(f"{scores.documents:,} documents: {scores}.\n  Spans  Span F1  Sentence F1  Label")
    for each, row in scores.to_json()["labels"].items():
        terminal.show_text(f"{row['spans']:7,}  {100 * row['span_f1']:7.1f}  {100 * row['sentence_f1']:11.1f}  {each}")


def _read(files: Sequence[Path]) -> list[LabelledText]:
    from kbqa.datasets.labelled_spans import read_labelled

    if not files:
        raise InputError("name a file of documents with labelled spans")
    return [document for path in files for document in read_labelled(path)]


def _show_json(document: Document, spans: Sequence[Span]) -> None:
    from kbqa.pipelines.cli import terminal

    found = [span._asdict() | {"confidence": round(span.confidence, 4)} for span in spans]
    terminal.show_json({"id": document.title, "path": str(document.path), "spans": found, "text": document.text})


def _show_spans(document: Document, spans: Sequence[Span]) -> None:
    from kbqa.pipelines.cli import terminal

    terminal.output.print(terminal.one_line(document.title, "bold"), soft_wrap=True)
    width = max((len(span.label) for span in spans), default=0)
    for span in spans:
        words = " ".join(document.text[span.start : span.end].split())
        shown = words if len(words) <= _SHOWN_CHARACTERS else f"{words[: _SHOWN_CHARACTERS - 1]}…"
        terminal.show_text(f"{span.start:7} {span.end:7}  {span.label:{width}}  {span.confidence:.2f}  {shown}")
    if not spans:
        terminal.show_text("  No span was found.")
