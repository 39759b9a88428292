"""Plots of an evaluation."""

from os import PathLike

from kbqa.errors import InputError
from kbqa.evaluation.report import Evaluation
from kbqa.extras import require


def plot_coverage(evaluation: Evaluation, path: str | PathLike[str]) -> None:
    require("plots", "matplotlib")
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(6, 4), dpi=150, layout="constrained")
    axes = figure.subplots()
    axes.plot([point.coverage for point in evaluation.curve], [point.accuracy for point in evaluation.curve])
    if evaluation.precision is not None:
        label = f"confidence ≥ {evaluation.min_confidence:.2f}"
        axes.plot(evaluation.coverage, evaluation.precision, "o", label=label, clip_on=False)
        axes.legend(loc="lower left", frameon=False)
    axes.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="Questions answered", ylabel="Answers exactly right")
    axes.set_title(f"Accuracy against coverage, {len(evaluation.outcomes):,} questions")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    try:
        figure.savefig(path)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot save the plot: {error}", path) from error
