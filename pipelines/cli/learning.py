"""`kbqa train` and `kbqa eval`."""

import json
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from kbqa.errors import InputError
from kbqa.extras import require
from kbqa.pipelines.cli import options
from kbqa.pipelines.cli.asking import language_of, open_pipeline
from kbqa.reasoners import REASONERS, Schedule, check_reasoner
from kbqa.state import Example

_FORMATS = "Questions with answers: JSON lines, CSV, or a QALD, SimpleQuestions, HotpotQA, DROP, CLEVR or GQA file."
_LABELLERS = ("zooming", "bilstm-crf")
_Reasoner = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help=f"One of {', '.join(REASONERS)}; or, for labelled spans, {' or '.join(_LABELLERS)}.",
    ),
]


def train(
    workspace: options.WorkspaceFolder,
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="EXAMPLES", help=f"{_FORMATS} Feedback alone needs none.")
    ] = None,
    detector: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The relation detector to train: encoder, ensemble, adapter or hr-bilstm."),
    ] = None,
    reasoner: _Reasoner = None,
    scenes: options.Scenes = None,
    images: options.Images = None,
    epochs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="A reasoner's passes over the examples.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", min=0, help="A reasoner's random seed.")] = None,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Start without shipped weights or, to label, word vectors.")
    ] = False,
) -> None:
    """Learn from examples and from the feedback that the server stored.

    For examples that bring their own text or pictures, the workspace is made if it does not exist.
    """
    from kbqa.pipelines.cli import terminal
    from kbqa.workspace import Workspace

    given: dict[str, Any] = {"epochs": epochs, "seed": seed, "from_scratch": from_scratch}
    schedule = {name: value for name, value in given.items() if value}
    if reasoner in _LABELLERS:
        from kbqa.pipelines.cli.labelling import train_labeller

        train_labeller(files or [], workspace, reasoner, Schedule(**schedule))
        return
    examples = _read(files or [], workspace, reasoner, scenes, images)
    if examples and all(example.question.has_context for example in examples):
        Workspace.open_or_create(workspace).close()
    with closing(open_pipeline(workspace)) as pipeline, terminal.working():
        report = pipeline.train(examples, detector, reasoner, **schedule)
    terminal.show_text(str(report))


def evaluate(
    files: Annotated[list[Path], typer.Argument(metavar="EXAMPLES", help=_FORMATS)],
    workspace: options.WorkspaceOrDemo = None,
    as_json: options.AsJson = False,
    min_confidence: options.MinConfidence = None,
    detector: Annotated[
        str | None, typer.Option(metavar="NAME", help="Fail unless the workspace answers with this relation detector.")
    ] = None,
    reasoner: _Reasoner = None,
    scenes: options.Scenes = None,
    images: options.Images = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw accuracy against coverage: a .png, .svg or .pdf file.")
    ] = None,
    mistakes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every wrong best guess here, as JSON lines.")
    ] = None,
) -> None:
    """Score the answers to questions whose answers you know."""
    from kbqa.pipelines.cli import terminal, views

    if reasoner in _LABELLERS:
        from kbqa.pipelines.cli.labelling import evaluate_labeller

        if workspace is None or plot or mistakes:
            raise InputError("a labeller is scored with -w DIR, and without --plot or --mistakes")
        evaluate_labeller(files, workspace, reasoner, as_json)
        return
    if plot:
        require("plots", "matplotlib")
    for target in filter(None, (plot, mistakes)):
        if not target.parent.is_dir():
            raise InputError("its folder does not exist", target)
        if target.resolve() in map(Path.resolve, files):
            raise InputError("is one of the examples files; name another file to write", target)
    if detector:
        _check_detector(workspace, detector)
    examples = _read(files, workspace, reasoner, scenes, images)
    needs_source = not all(example.question.has_context for example in examples)
    with closing(open_pipeline(workspace, needs_source=needs_source)) as pipeline:
        with terminal.working(f"Asking {len(examples):,} questions"):
            evaluation = pipeline.evaluate(examples, min_confidence, reasoner)
        if as_json:
            terminal.show_json(evaluation.to_json())
        else:
            views.show_evaluation(evaluation)
        if mistakes:
            wrong = (outcome.to_json() for outcome in evaluation.outcomes if not outcome.exact)
            mistakes.write_text("".join(json.dumps(record) + "\n" for record in wrong), encoding="utf-8")
    if plot:
        evaluation.plot(plot)


def _read(
    files: list[Path], workspace: Path | None, reasoner: str | None, scenes: list[Path] | None, images: Path | None
) -> list[Example]:
    from kbqa.datasets.examples import read_examples
    from kbqa.indexing.folder import MANIFEST

    if reasoner:
        check_reasoner(reasoner)
    language = language_of(workspace if workspace and (workspace / MANIFEST).exists() else None)
    return [example for path in files for example in read_examples(path, language, scenes or (), images)]


def _check_detector(directory: Path | None, wanted: str) -> None:
    from kbqa.pipelines.detectors import detector_name
    from kbqa.pipelines.stages import DETECTOR_MODEL
    from kbqa.workspace import Workspace

    used = "encoder"
    if directory:
        with Workspace.open(directory) as workspace:
            if trained := workspace.model_path(DETECTOR_MODEL):
                used = detector_name(trained)
    if used != wanted:
        raise InputError(f"this workspace answers with the detector {used}. Run `kbqa train --detector {wanted}` first")
