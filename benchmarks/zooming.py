"""The Zooming Network, with and without hints, beside a BiLSTM-CRF of the same size, inputs and training time."""

import argparse
import math
import random
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import torch

from kbqa.evaluation.spans import covered_share
from kbqa.reasoners import Schedule
from kbqa.text.zooming import LabelledText, Labeller, read_labelled

SETS = ("india_jurix2019", "uk_marro", "judge_zh")
SPEED_ROUNDS = 3
CONFIDENT = 0.7

Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def baseline_epochs(documents: Sequence[LabelledText], seconds: float) -> int:
    """As many as fit into that CPU time, rounded up, judged from two epochs on a quarter of the documents."""
    _, probe = timed(partial(Labeller.train, documents[::4], "bilstm-crf", Schedule(2), encoder=None))
    share = sum(len(each.text) for each in documents[::4]) / sum(len(each.text) for each in documents)
    return math.ceil(seconds / (probe / 2 / share))


def report(name: str, labeller: Labeller, seconds: float, test: Sequence[LabelledText]) -> None:
    found = zip(labeller.label_many(test), test, strict=True)
    spans = [(span.confidence, covered_share(span, document.spans)) for spans, document in found for span in spans]
    sure = [share for confidence, share in spans if confidence >= CONFIDENT]
    print(f"  {name}: {labeller.evaluate(test)}")
    print(f"    {labeller.network.size:,} weights beside word vectors, trained in {seconds:.0f} CPU-seconds")
    print(
        f"    {len(spans)} spans: mean confidence {sum(confidence for confidence, _ in spans) / len(spans):.2f}, "
        f"share right {sum(share for _, share in spans) / len(spans):.2f}; "
        f"{len(sure)} at {CONFIDENT} or more, share right {sum(sure) / max(len(sure), 1):.2f}",
        flush=True,
    )


def compare(documents: list[LabelledText], seed: int, ablate: bool) -> None:
    random.Random(seed).shuffle(documents)
    test, training = documents[: len(documents) // 5], documents[len(documents) // 5 :]
    zooming, seconds = timed(partial(Labeller.train, training, "zooming", Schedule(seed=seed)))
    report("zooming", zooming, seconds, test)
    if test[0].sentence_starts:
        unsplit = [LabelledText(each.text, each.spans) for each in test]
        print(f"    finding the sentences itself: {zooming.evaluate(unsplit)}")
    schedule = Schedule(baseline_epochs(training, seconds), seed)
    baseline, seconds = timed(partial(Labeller.train, training, "bilstm-crf", schedule))
    report(f"bilstm-crf, {schedule.epochs} epochs", baseline, seconds, test)
    # In turns, so that both meet the same load. The time runs from the text to its spans.
    rounds = [[timed(partial(each.label_many, test))[1] for each in (zooming, baseline)] for _ in range(SPEED_ROUNDS)]
    fast, slow = (zooming.evaluate(test).tokens / min(times) for times in zip(*rounds, strict=True))
    print(f"  tokens a CPU-second: {fast:,.0f} against {slow:,.0f}, {fast / slow:.1f} times", flush=True)
    if ablate:
        report("no hints", *timed(partial(Labeller.train, training, "zooming", Schedule(seed=seed), hints=False)), test)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", choices=SETS)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="each draws a fifth to hold out")
    parser.add_argument("--ablate", action="store_true", help="also train without hints")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for name in arguments.sets:
        for seed in arguments.seeds:
            print(f"{name}, seed {seed}")
            compare(read_labelled(arguments.data / "long_documents" / f"{name}.json.gz"), seed, arguments.ablate)


if __name__ == "__main__":
    main()
