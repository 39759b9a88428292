"""The paper's two plots: where relations lie, and what more training relations bring."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure

from kbqa.evaluation.sqb.runs import SPACES_FILE, SPACES_KIND, Run
from kbqa.evaluation.sqb.scores import Result
from kbqa.scoring import saving
from kbqa.scoring.files import replacing


def draw_plots(runs: Sequence[Run], results: Sequence[Result], folder: Path) -> list[Path]:
    """Accuracy against training relations, and the first relation space of each detector that has one."""
    figures = {"training-relations.png": accuracy_figure(results)}
    for run in runs:
        name = f"space-{run.detector.replace(':', '.')}.png"
        if name not in figures and (run.folder / SPACES_FILE).exists():
            data, spaces = saving.load(run.folder / SPACES_FILE, SPACES_KIND)
            figures[name] = space_figure({title: spaces[title].numpy() for title in data["titles"]}, data["seen"])
    for name, figure in figures.items():
        with replacing(folder / name) as draft:
            figure.savefig(draft)
    return [folder / name for name in figures]


def space_figure(spaces: dict[str, np.ndarray], seen: Sequence[bool]) -> Figure:
    """Each space on its own first two principal components."""
    figure = Figure(figsize=(4 * len(spaces), 4), dpi=110, layout="constrained")
    mask = np.array(seen)
    for axes, (title, vectors) in zip(figure.subplots(1, len(spaces), squeeze=False)[0], spaces.items(), strict=True):
        centred = vectors - vectors.mean(0)
        points = centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
        axes.scatter(*points[mask].T, s=7, alpha=0.5, linewidths=0, label="seen")
        axes.scatter(*points[~mask].T, s=9, alpha=0.7, linewidths=0, marker="^", label="unseen")
        axes.set(title=title, xticks=[], yticks=[])
    figure.axes[0].legend(frameon=False, markerscale=2)
    return figure


def accuracy_figure(results: Sequence[Result]) -> Figure:
    """Mean accuracy over folds, at each size of the training part."""
    figure = Figure(figsize=(8, 4), dpi=110, layout="constrained")
    for axes, part in zip(figure.subplots(1, 2, sharey=True), ("unseen", "seen"), strict=True):
        for detector in dict.fromkeys(result.detector for result in results):
            sizes = defaultdict(list)
            for result in results:
                if result.detector == detector and (score := result.scores[f"{part}_macro"]) is not None:
                    # Whole training parts differ a little in size, and make one point.
                    sizes[result.limited and result.train_relations].append((result.train_relations, score))
            points = sorted([fmean(column) for column in zip(*runs, strict=True)] for runs in sizes.values())
            axes.plot([x for x, _ in points], [y for _, y in points], "o-", label=detector)
        axes.set(title=f"{part.capitalize()} relations", xlabel="Relations in training")
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("Macro accuracy, %")
    figure.axes[0].legend(frameon=False)
    return figure
