"""`kbqa sqb`: build the balanced split of SimpleQuestions, and run relation detectors on it."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kbqa.errors import InputError
from kbqa.scoring import DEFAULT_ENCODER

if TYPE_CHECKING:
    from kbqa.datasets.sqb import Fold
    from kbqa.evaluation.sqb.runs import Benchmark
    from kbqa.evaluation.sqb.scores import Result

MAX_FOLDS = 1_000

app = typer.Typer(help="The benchmark of relations never seen in training.", no_args_is_help=True)

Data = Annotated[Path, typer.Argument(help="The SimpleQuestions folder, or a file of questions with their relations.")]


@app.command()
def build(
    data: Data,
    out: Annotated[Path, typer.Option(help="Gets fold-K/{train,valid,test}.txt and stats.json.")],
    seed: Annotated[int, typer.Option(min=0)] = 0,
    folds: Annotated[int, typer.Option(min=1, max=MAX_FOLDS, help="Independent draws.")] = 10,
) -> None:
    """Split questions so that half of the test asks of relations that training never shows."""
    from kbqa.datasets.sqb import build_sqb

    columns = [("train", "questions"), ("train", "seen_relations"), *product(("valid", "test"), ("seen", "unseen"))]
    columns.append(("test", "unseen_relations"))
    rows = [
        [str(number), *(f"{counts[part][name]:,}" for part, name in columns)]
        for number, counts in enumerate(build_sqb(data, out, seed, folds))
    ]
    _print_table(["Fold", *(f"{part} {name}".replace("_", " ").capitalize() for part, name in columns)], rows)


@app.command()
def run(
    data: Data,
    detector: Annotated[
        list[str] | None,
        typer.Option(help="encoder (default), ensemble, hr-bilstm, adapter, another row or module:Class. Repeatable."),
    ] = None,
    seed: Annotated[list[int] | None, typer.Option(min=0, help="Of the split and of training. Repeatable.")] = None,
    folds: Annotated[int, typer.Option(min=1, max=MAX_FOLDS, help="How many folds of each seed to run.")] = 1,
    fold: Annotated[list[Path] | None, typer.Option(help="A fold that `sqb build` wrote. Repeatable.")] = None,
    graph: Annotated[
        list[Path] | None,
        typer.Option(help="FB2M, its names or another graph: gives candidates, mentions and embeddings. Repeatable."),
    ] = None,
    embeddings: Annotated[Path | None, typer.Option(help="Relation vectors. Without them, TransE is trained.")] = None,
    word_vectors: Annotated[Path | None, typer.Option(help="A GloVe or JointNRE file for HR-BiLSTM's words.")] = None,
    encoder: Annotated[str, typer.Option(help="The hub model or folder to start from.")] = DEFAULT_ENCODER,
    epochs: Annotated[int | None, typer.Option(min=1, help="In place of each detector's own number.")] = None,
    train_relations: Annotated[
        list[int] | None, typer.Option(min=1, help="Also run with only this many training relations. Repeatable.")
    ] = None,
    predictions: Annotated[Path | None, typer.Option(dir_okay=False, help="Gets a JSON line a test question.")] = None,
    plots: Annotated[Path | None, typer.Option(file_okay=False, help="A folder for the plots.")] = None,
    out: Annotated[Path, typer.Option(file_okay=False, help="Keeps checkpoints and results.")] = Path("runs/sqb"),
    catalog: Annotated[str | None, typer.Option(help="A file or URL that records runs; by default in --out.")] = None,
    device: Annotated[str | None, typer.Option(help="cpu, cuda or mps; by default the best present.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON line a run.")] = False,
) -> None:
    """Train and score detectors. The same command resumes a killed run, and never repeats a finished one."""
    from kbqa.catalog import Catalog
    from kbqa.evaluation.sqb.runs import Benchmark, Run, limit_relations, write_predictions
    from kbqa.extras import require
    from kbqa.pipelines.cli.sqb_vectors import RunVectors
    from kbqa.relations.trainable import FitOptions, find_detector
    from kbqa.scoring.devices import choose_device
    from kbqa.scoring.distributed import is_first_process
    from kbqa.scoring.files import check_writable

    # As `python -m` does, so that a user's detector is found beside them. Last, so that it shadows nothing.
    sys.path.append(str(Path.cwd()))
    detectors = list(dict.fromkeys(detector or ["encoder"]))
    for name in detectors:
        find_detector(name)
    if plots:
        require("plots", "matplotlib")
    if fold and folds > 1:
        raise InputError("Give --fold for folds already built, or --folds to draw them, not both.")
    choose_device(device)
    benchmark = Benchmark.read(data, graph or ())
    vectors = RunVectors(benchmark.names, data, graph or [], embeddings, word_vectors, out)
    if any(name != "encoder" and ":" not in name for name in detectors):
        vectors.check_sizes()
    runs = []
    for number, name, whole in _folds(benchmark, seed or [0], folds, fold or []):
        options = FitOptions(number, epochs, None, device, encoder, False, vectors.relations, vectors.words)
        parts = [whole, *(limit_relations(whole, count, number) for count in dict.fromkeys(train_relations or []))]
        for each, part in product(detectors, parts):
            runs.append(Run(benchmark, part, name, each, options, out, part is not whole, vectors.fingerprints))
    for folder in filter(None, [out, plots, predictions and predictions.parent]):
        check_writable(folder)
    _warn_of_gaps(benchmark)
    results = []
    with Catalog.open(catalog or out / "catalog.sqlite") as records:
        for number, one in enumerate(runs, 1):
            what = f"{one.detector}, seed {one.options.seed}, fold {one.fold_name}"
            _note(f"Run {number} of {len(runs)}: {what}, {'kept' if one.is_finished else 'training'} in {one.folder}")
            results.append(one.result(records))
    if not is_first_process():
        return
    if predictions:
        write_predictions(results, predictions)
    _report(results, as_json)
    if plots:
        from kbqa.evaluation.sqb.plots import draw_plots

        _note("Plots: " + ", ".join(map(str, draw_plots(runs, results, plots))))


def _folds(benchmark: Benchmark, seeds: list[int], count: int, built: list[Path]) -> Iterator[tuple[int, str, Fold]]:
    from kbqa.datasets.sqb import build_fold, read_fold

    for seed in dict.fromkeys(seeds):
        for folder in built:
            yield seed, str(folder), read_fold(folder, benchmark.questions)
        for number in range(0 if built else count):
            yield seed, str(number), build_fold(benchmark.questions, seed, number)


def _warn_of_gaps(benchmark: Benchmark) -> None:
    if not benchmark.has_candidates:
        _note("No candidates: each question chooses among all relations. For the paper's protocol, pass --graph FB2M.")
    if not any(question.mention for question in benchmark.questions):
        _note("No mentions are masked. For the paper's protocol, pass the subjects' names with --graph.")


def _report(results: Sequence[Result], as_json: bool) -> None:
    from kbqa.evaluation.sqb.scores import MEASURES, table_rows

    if not as_json:
        measures = [name.replace("_", " ").capitalize() for name in MEASURES]
        _print_table(["Detector", "Seed/fold", *measures], table_rows(results))
        return
    for result in results:
        run = {"detector": result.row, "seed": result.seed, "fold": result.fold, "questions": len(result.predictions)}
        typer.echo(json.dumps(run | result.scores))


def _note(text: str) -> None:
    from kbqa.pipelines.cli.terminal import show_note
    from kbqa.scoring.distributed import is_first_process

    if is_first_process():
        show_note(text)


def _print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """As Markdown, ready to paste, and never wrapped."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for cells in (header, ["-" * width for width in widths], *rows):
        typer.echo("| " + " | ".join(map(str.ljust, cells, widths)) + " |")
