"""`kbqa train` and `kbqa eval`."""

import json
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from kbqa.errors import InputError
from kbqa.extras import require
from kbqa.pipelines.cli import options
from kbqa.pipelines.cli.asking import language_of, open_pipeline

_FORMATS = "Questions with answers: JSON lines, CSV, QALD JSON or a SimpleQuestions file."


def train(
    workspace: options.WorkspaceFolder,
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="EXAMPLES", help=f"{_FORMATS} Feedback alone needs none.")
    ] = None,
    detector: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The relation detector to train: encoder, ensemble, adapter or hr-bilstm."),
    ] = None,
) -> None:
    """Learn from examples and from the feedback that the server stored."""
    from kbqa.datasets.examples import read_examples
    from kbqa.pipelines.cli import terminal

    language = language_of(workspace)
    examples = [example for path in files or () for example in read_examples(path, language)]
    with closing(open_pipeline(workspace)) as pipeline, terminal.working():
        report = pipeline.train(examples, detector=detector)
    terminal.show_text(str(report))


def evaluate(
    files: Annotated[list[Path], typer.Argument(metavar="EXAMPLES", help=_FORMATS)],
    workspace: options.WorkspaceOrDemo = None,
    as_json: options.AsJson = False,
    min_confidence: options.MinConfidence = None,
    detector: Annotated[
        str | None, typer.Option(metavar="NAME", help="Fail unless the workspace answers with this relation detector.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw accuracy against coverage: a .png, .svg or .pdf file.")
    ] = None,
    mistakes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every wrong best guess here, as JSON lines.")
    ] = None,
) -> None:
    """Score the answers to questions whose answers you know."""
    from kbqa.datasets.examples import read_examples
    from kbqa.pipelines.cli import terminal, views

    if plot:
        require("plots", "matplotlib")
    for target in filter(None, (plot, mistakes)):
        if not target.parent.is_dir():
            raise InputError("its folder does not exist", target)
        if target.resolve() in map(Path.resolve, files):
            raise InputError("is one of the examples files; name another file to write", target)
    if detector:
        _check_detector(workspace, detector)
    language = language_of(workspace)
    examples = [example for path in files for example in read_examples(path, language)]
    with closing(open_pipeline(workspace)) as pipeline:
        with terminal.working(f"Asking {len(examples):,} questions"):
            evaluation = pipeline.evaluate(examples, min_confidence=min_confidence)
        if as_json:
            terminal.show_json(evaluation.to_json())
        else:
            views.show_evaluation(evaluation)
        if mistakes:
            wrong = (outcome.to_json() for outcome in evaluation.outcomes if not outcome.exact)
            mistakes.write_text("".join(json.dumps(record) + "\n" for record in wrong), encoding="utf-8")
    if plot:
        evaluation.plot(plot)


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
