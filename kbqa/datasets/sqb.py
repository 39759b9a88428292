"""SQB, the balanced split of SimpleQuestions (Wu et al. 2019): half its test asks of relations unseen in training."""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kbqa.datasets.simplequestions import SPLITS, SimpleQuestion, read_questions, read_simplequestions
from kbqa.errors import InputError, KbqaError
from kbqa.scoring.files import write_text

# The paper's counts, as shares of SimpleQuestions' 108,442 questions and 1,837 relations.
UNSEEN_TEST_SHARE = 10_000 / 108_442
UNSEEN_VALID_SHARE = 5_000 / 108_442
TEST_RELATIONS_SHARE = 300 / 1_837
SEEN_RATIO = (7, 0.5, 1)  # train, valid, test
MAX_HELD_OUT_SHARE = 0.5
MAX_DRAWS = 1_000
MIN_QUESTIONS = 20


@dataclass(frozen=True)
class Fold:
    train: Sequence[SimpleQuestion]
    valid: Sequence[SimpleQuestion]
    test: Sequence[SimpleQuestion]

    @cached_property
    def seen_relations(self) -> frozenset[str]:
        return frozenset(question.relation for question in self.train)

    def parts(self) -> Iterator[tuple[str, Sequence[SimpleQuestion]]]:
        return zip(SPLITS, (self.train, self.valid, self.test), strict=True)

    def counts(self) -> dict[str, dict[str, int]]:
        """For each part, how many of its questions and relations are seen in training, and how many are not."""
        counts = {}
        for name, part in self.parts():
            relations = {question.relation for question in part}
            seen = sum(question.relation in self.seen_relations for question in part)
            counts[name] = {
                "questions": len(part),
                "seen": seen,
                "unseen": len(part) - seen,
                "seen_relations": len(relations & self.seen_relations),
                "unseen_relations": len(relations - self.seen_relations),
            }
        return counts


def build_fold(questions: Sequence[SimpleQuestion], seed: int = 0, number: int = 0) -> Fold:
    """One independent draw: whole relations go to test and to validation, and the other questions are dealt out."""
    draws = random.Random(f"{seed}/{number}")
    to_test, to_valid = _hold_out(Counter(question.relation for question in questions), draws)
    held_out = to_test | to_valid
    rest = [question for question in questions if question.relation not in held_out]
    draws.shuffle(rest)
    valid_size, test_size = (max(1, round(len(rest) * share / sum(SEEN_RATIO))) for share in SEEN_RATIO[1:])
    test = rest[:test_size] + [question for question in questions if question.relation in to_test]
    valid = rest[test_size:][:valid_size] + [question for question in questions if question.relation in to_valid]
    draws.shuffle(test)
    draws.shuffle(valid)
    fold = Fold(rest[test_size + valid_size :], valid, test)
    check_fold(fold, questions, held_out)
    return fold


def _hold_out(sizes: Counter[str], draws: random.Random) -> tuple[set[str], set[str]]:
    """Relations for test and for validation: the first draw with enough test relations, or else the one with most."""
    total, relations = sizes.total(), sorted(sizes)
    if total < MIN_QUESTIONS or len(relations) < 3:
        raise InputError(
            f"{total} questions on {len(relations)} relations cannot be balanced. It takes {MIN_QUESTIONS} questions "
            "and 3 relations: one for training, one held out for validation and one for the test."
        )
    best: tuple[set[str], set[str]] = (set(), set())
    for _ in range(MAX_DRAWS):
        draws.shuffle(relations)
        remaining = iter(relations)
        to_test = _take(remaining, sizes, total * UNSEEN_TEST_SHARE)
        to_valid = _take(remaining, sizes, total * UNSEEN_VALID_SHARE)
        if sum(sizes[relation] for relation in to_test | to_valid) > total * MAX_HELD_OUT_SHARE:
            continue
        if len(to_test) > len(best[0]):
            best = to_test, to_valid
        if len(to_test) > round(len(relations) * TEST_RELATIONS_SHARE):
            break
    if not best[0]:
        commonest, size = sizes.most_common(1)[0]
        raise InputError(
            f"These questions cannot be balanced: in {MAX_DRAWS:,} draws, holding out whole relations always took "
            f"over {MAX_HELD_OUT_SHARE:.0%} of them. There are {len(relations)} relations, and {commonest} has "
            f"{size / total:.0%} of the questions. Add questions on other relations."
        )
    return best


def _take(relations: Iterator[str], sizes: Counter[str], wanted: float) -> set[str]:
    taken, count = set(), 0
    for relation in relations:
        taken.add(relation)
        count += sizes[relation]
        if count >= round(wanted):
            break
    return taken


def check_fold(fold: Fold, questions: Sequence[SimpleQuestion], held_out: set[str]) -> None:
    dealt = [*fold.train, *fold.valid, *fold.test]
    if len(dealt) != len(questions) or set(map(id, dealt)) != set(map(id, questions)):
        raise KbqaError("The split lost or repeated a question.")
    if leaked := held_out & fold.seen_relations:
        raise KbqaError(f"The held-out relation {min(leaked)} is in the training part.")


def build_sqb(data: str | Path, out: str | Path, seed: int = 0, folds: int = 10) -> list[dict[str, dict[str, int]]]:
    """Writes `fold-K/{train,valid,test}.txt` and `stats.json` under `out`, and returns each fold's counts."""
    questions = read_simplequestions(Path(data))
    counts = []
    for number in range(folds):
        fold = build_fold(questions, seed, number)
        for name, part in fold.parts():
            write_text(Path(out, f"fold-{number}", f"{name}.txt"), "".join(f"{question.line}\n" for question in part))
        counts.append(fold.counts())
    stats = {"seed": seed, "questions": len(questions), "folds": counts}
    write_text(Path(out, "stats.json"), json.dumps(stats, indent=1) + "\n")
    return counts


def read_fold(folder: Path, questions: Sequence[SimpleQuestion]) -> Fold:
    """A fold that was built from `questions`, which give its lines back their ids, mentions and candidates."""
    unused: defaultdict[str, list[SimpleQuestion]] = defaultdict(list)
    for question in reversed(questions):
        unused[question.line].append(question)

    def originals(split: str) -> Iterator[SimpleQuestion]:
        for question in read_questions(path := folder / f"{split}.txt", split):
            if not unused[question.line]:
                cause = "is repeated, or is not one of the data set's questions. Name the data it was built from"
                raise InputError(cause, path, int(question.id.rpartition("-")[2]))
            yield unused[question.line].pop()

    return Fold(*(list(originals(split)) for split in SPLITS))
