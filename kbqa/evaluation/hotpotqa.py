"""HotpotQA's official metrics: answers by their words, supporting facts as sets, and the two jointly."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from kbqa.answer import Answer, Sentence
from kbqa.state import Example

_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(a|an|the)\b")
_ALL_OR_NOTHING = {"yes", "no", "noanswer"}


class Match(NamedTuple):
    exact: float
    precision: float
    recall: float

    @property
    def f1(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall) if self.precision else 0.0


def normalised(text: str) -> str:
    return " ".join(_ARTICLE.sub(" ", text.lower().translate(_PUNCTUATION)).split())


def answer_match(given: str, gold: str) -> Match:
    given, gold = normalised(given), normalised(gold)
    shared = (Counter(given.split()) & Counter(gold.split())).total()
    if not shared or (given != gold and _ALL_OR_NOTHING & {given, gold}):
        return Match(given == gold, 0, 0)
    return Match(given == gold, shared / len(given.split()), shared / len(gold.split()))


def accepted_answers(example: Example) -> list[str]:
    """The ways to write an example's answer. An example with none should be declined."""
    return [{"true": "yes", "false": "no"}.get(row[0], row[0]) for row in example.answers or () if row[0].strip()]


def best_match(given: str | None, example: Example) -> Match:
    accepted = accepted_answers(example)
    if given is None or not accepted:
        return Match(*[given is None and not accepted] * 3)
    return max((answer_match(given, gold) for gold in accepted), key=lambda match: (match.f1, match.exact))


def support_match(answer: Answer, example: Example) -> Match:
    given = {(each.title, each.number) for each in answer.evidence if isinstance(each, Sentence)}
    gold = {(title, number) for title, number in example.notes["supporting_facts"]}
    shared = len(given & gold)
    return Match(given == gold, shared / max(len(given), 1), shared / max(len(gold), 1))


def metrics(examples: Sequence[Example], answers: Sequence[Answer]) -> dict[str, float]:
    """Support is scored on the examples that have `supporting_facts`."""
    matches: dict[str, list[Match]] = {"answer": [], "support": [], "joint": []}
    for example, answer in zip(examples, answers, strict=True):
        said = best_match(answer.values[0].label if answer.values else None, example)
        matches["answer"].append(said)
        if "supporting_facts" in example.notes:
            shown = support_match(answer, example)
            matches["support"].append(shown)
            matches["joint"].append(Match(*(first * second for first, second in zip(said, shown, strict=True))))
    return {
        f"{name}_{figure}": fmean(getattr(match, figure) for match in some)
        for name, some in matches.items()
        for figure in ("exact", "f1")
        if some
    }
