"""The measures of Wu et al. (2019), and tables of them over folds."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import NamedTuple

MEASURES = ("seen_micro", "seen_macro", "unseen_micro", "unseen_macro", "all_micro", "all_macro", "seen_rate")

Scores = dict[str, float | None]  # in percent; None where there is no question to measure


class Prediction(NamedTuple):
    id: str
    gold: str
    predicted: str
    seen: bool  # whether the gold relation has training questions
    predicted_seen: bool


@dataclass(frozen=True)
class Result:
    """One detector on one fold."""

    detector: str
    seed: int
    fold: str
    train_relations: int
    limited: bool  # whether the training part was cut down to that many relations
    predictions: Sequence[Prediction]

    @property
    def row(self) -> str:
        return f"{self.detector}, {self.train_relations} relations" if self.limited else self.detector

    @property
    def scores(self) -> Scores:
        return score_predictions(self.predictions)


def score_predictions(predictions: Sequence[Prediction]) -> Scores:
    unseen = [each for each in predictions if not each.seen]
    scores: Scores = {}
    for name, part in {
        "seen": [each for each in predictions if each.seen],
        "unseen": unseen,
        "all": predictions,
    }.items():
        scores[f"{name}_micro"] = _macro(("", each.predicted == each.gold) for each in part)
        scores[f"{name}_macro"] = _macro((each.gold, each.predicted == each.gold) for each in part)
    return scores | {"seen_rate": _macro((each.gold, each.predicted_seen) for each in unseen)}


def _macro(outcomes: Iterable[tuple[str, bool]]) -> float | None:
    """The mean, over groups, of the share of each group that is true."""
    groups = defaultdict(list)
    for group, outcome in outcomes:
        groups[group].append(outcome)
    return 100 * fmean(map(fmean, groups.values())) if groups else None


class Spread(NamedTuple):
    mean: float
    deviation: float | None  # the sample's; None for a single fold


def spreads(folds: Sequence[Scores]) -> dict[str, Spread | None]:
    summary: dict[str, Spread | None] = {}
    for measure in MEASURES:
        values = [value for scores in folds if (value := scores[measure]) is not None]
        summary[measure] = Spread(fmean(values), stdev(values) if len(values) > 1 else None) if values else None
    return summary


def by_row(results: Iterable[Result]) -> dict[str, dict[tuple[int, str], Scores]]:
    rows: dict[str, dict[tuple[int, str], Scores]] = {}
    for result in results:
        rows.setdefault(result.row, {})[result.seed, result.fold] = result.scores
    return rows


def paired_differences(row: Mapping[tuple[int, str], Scores], base: Mapping[tuple[int, str], Scores]) -> list[Scores]:
    """`row` less `base` on each fold that both ran. Folds differ far more than detectors do, so means alone mislead."""

    def less(a: float | None, b: float | None) -> float | None:
        return None if a is None or b is None else a - b

    return [{name: less(row[fold][name], base[fold][name]) for name in MEASURES} for fold in row if fold in base]


def table_rows(results: Sequence[Result]) -> list[list[str]]:
    """A line for each run, each row's mean and deviation, and its paired difference from the first row."""
    rows, lines = by_row(results), []
    first = next(iter(rows))
    for name, folds in rows.items():
        lines += [[name, f"{seed}/{fold}", *_cells([scores])] for (seed, fold), scores in folds.items()]
        if len(folds) > 1:
            lines.append([name, "mean", *_cells(list(folds.values()))])
        if name != first:
            lines.append([name, f"less {first}", *_cells(paired_differences(folds, rows[first]), "+")])
    return lines


def _cells(folds: Sequence[Scores], sign: str = "") -> list[str]:
    return [
        "-" if s is None else f"{s.mean:{sign}.1f}" + ("" if s.deviation is None else f" ±{s.deviation:.1f}")
        for s in spreads(folds).values()
    ]
