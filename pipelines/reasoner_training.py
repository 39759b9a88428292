"""Training and scoring the reasoners over documents and images."""

from __future__ import annotations

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256

from kbqa.answer import Answer
from kbqa.errors import InputError
from kbqa.evaluation.report import Evaluation, Outcome
from kbqa.pipelines.reasoning import Reasoning
from kbqa.reasoners import Schedule, reasoner_module
from kbqa.state import Example
from kbqa.workspace import Workspace

_SAMPLED = 32  # examples that decide which reasoner a file is for


def reasoner_for(reasoning: Reasoning, examples: Sequence[Example]) -> str:
    """The one that the pipeline would pick for most of them."""
    choices = reasoning.choices([example.question for example in examples[:: len(examples) // _SAMPLED + 1]])
    if refusal := next((choice for choice in choices if isinstance(choice, InputError)), None):
        raise refusal
    return Counter(choice[0] for choice in choices if isinstance(choice, tuple)).most_common(1)[0][0]


def train_reasoner(
    reasoning: Reasoning, workspace: Workspace, examples: Sequence[Example], name: str, schedule: Schedule
) -> str:
    """Publishes the weights in the workspace. Run again after a break, it resumes from its last epoch."""
    module = reasoner_module(name)
    known = [example for example in examples if example.answers is not None]
    if not known:
        raise InputError("no example has `answers` to learn from")
    for example, choice in zip(
        known, reasoning.choices([replace(e.question, reasoner=name) for e in known]), strict=True
    ):
        if isinstance(choice, InputError):
            raise InputError(f"“{example.question.text}”: {choice.cause}")
    job = sha256(repr((name, schedule, [(each.question.text, each.answers) for each in known])).encode()).hexdigest()
    checkpoints = workspace.cache_directory / f"training-{job[:16]}"
    checkpoints.mkdir(exist_ok=True)
    schedule = replace(schedule, checkpoints=schedule.checkpoints or checkpoints)
    with workspace.publish_model(name) as folder:
        if name == "cogqa":
            from kbqa.text.cogqa import train

            report = train(known, folder, schedule, reasoning.collection)
        else:
            supplied = [replace(each, question=reasoning.with_passages(each.question)) for each in known]
            report = module.train([each for each in supplied if each.question.has_context], folder, schedule)
    shutil.rmtree(checkpoints, ignore_errors=True)
    workspace.catalog.record_run("train", {"reasoner": name, "epochs": schedule.epochs, "seed": schedule.seed}, report)
    return report


def evaluate_reasoner(
    examples: Sequence[Example], guesses: Sequence[Answer], name: str, min_confidence: float
) -> Evaluation:
    """By the official metrics of that reasoner's task. An example with no answers is right when it is declined."""
    module, outcomes = reasoner_module(name), []
    pairs = [(example, guess) for example, guess in zip(examples, guesses, strict=True) if example.answers is not None]
    if not pairs:
        raise InputError("no example has answers to score against: add `answers` to each")
    for example, guess in pairs:
        if example.answers:
            exact, *rest = module.metrics([example], [guess]).items()
            right, f1 = exact[1] == 1, next((value for figure, value in rest if figure.endswith("f1")), exact[1])
        else:
            f1 = right = guess.status == "declined" or (
                guess.status == "answered" and guess.confidence < min_confidence
            )
        failure = None if right else "input" if guess.status == "error" else "reason"
        outcomes.append(Outcome(example, guess, right, float(f1), right, None, failure))
    answerable = [pair for pair in pairs if pair[0].answers]
    figures = dict(module.metrics(*zip(*answerable, strict=True))) if answerable else {}
    return Evaluation(outcomes, min_confidence, len(examples) - len(pairs), figures)
