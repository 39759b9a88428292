"""The likelihood of the answer, summed over programs, and the auxiliary losses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kbqa.programs.parsing.parser import Scored
from kbqa.text.nmn.batch import padded, passage_batch, question_batch
from kbqa.text.nmn.encoding import Encoder
from kbqa.text.nmn.language import DECLINE, Sketch, needs_reader
from kbqa.text.nmn.lessons import TOLERANCE, Lesson
from kbqa.text.nmn.network import Network, Result, argument_logits
from kbqa.text.nmn.values import Amounts, Choices, Mentions

_FLOOR = 1e-5  # of an answer's probability: a wrong label then costs only so much
_SURE = 5.0  # the logit of a word that is known to be in an argument
_SET_MODULES = ("find", "filter")  # whose marks are all the words of a set, not one word of each group
_ANY_NUMBER = ("count", "compare-count-lt", "compare-count-gt")  # which may rightly find nothing


class Weights(NamedTuple):
    """Of the auxiliary losses. The program loss is part of the answer's: only a lesson's own programs are summed."""

    window: float = 0.1
    question_attention: float = 1.0
    module_output: float = 0.5


class Run(NamedTuple):
    """Every sketch of some lessons, parsed and executed."""

    sketches: list[Sketch]
    owners: list[int]
    scored: Scored
    arguments: Tensor  # (sketches, steps, question words): whether the word is known to be in the step's argument
    results: list[list[Result]]
    likelihoods: Tensor  # of the answer, under each sketch


def run(network: Network, encoder: Encoder, store: dict[str, Tensor], lessons: Sequence[Lesson], forced: bool) -> Run:
    """`forced` gives modules their known arguments, in place of the parser's."""
    problems, device = [lesson.problem for lesson in lessons], network.device
    sketches = [sketch for lesson in lessons for sketch in lesson.sketches]
    owners = [number for number, lesson in enumerate(lessons) for _ in lesson.sketches]
    programs = [sketch.program() for sketch in sketches]
    questions = question_batch([problem.question for problem in problems], encoder, store, device)
    encoded = network.encode_questions(questions)
    scored = network.parser.score(encoded, questions.mask, programs, owners)
    table = np.zeros(scored.log_attention.shape, bool)
    for rows, sketch, owner in zip(table, sketches, owners, strict=True):
        question = problems[owner].question
        for row, step in zip(rows, sketch.steps(), strict=False):
            row[: len(question)] = question.within(step.argument)
    known, arguments = torch.from_numpy(table).to(device), argument_logits(scored.log_attention)
    if forced:
        given = torch.where(known, _SURE, torch.where(questions.mask[owners][:, None], -_SURE, arguments))
        arguments = torch.where(known.any(2, keepdim=True), given, arguments)
    read = [any(needs_reader(sketch.program()) for sketch in lesson.sketches) for lesson in lessons]
    reading = network.encode(passage_batch(problems, questions, read, encoder, store), questions, encoded)
    results = network.execute(reading, programs, owners, arguments)
    likelihoods = [
        _likelihood(lessons[owner], sketch.module, steps[0])
        for owner, sketch, steps in zip(owners, sketches, results, strict=True)
    ]
    return Run(sketches, owners, scored, known, results, torch.stack(likelihoods))


def loss(done: Run, lessons: Sequence[Lesson], weights: Weights) -> Tensor:
    joint = done.scored.log_probabilities + (done.likelihoods + _FLOOR).log()
    answer = -torch.stack([part.logsumexp(0) for part in joint.split([len(each.sketches) for each in lessons])]).sum()
    outputs = {id(result.output): result.output for steps in done.results for result in steps}.values()
    window = sum(output.stray.sum() for output in outputs if output.stray is not None)
    marks = sum(
        _module_output_loss(lessons[owner], sketch, steps)
        for owner, sketch, steps in zip(done.owners, done.sketches, done.results, strict=True)
    )
    attention = _question_attention_loss(done.scored.log_attention, done.arguments)
    auxiliary = weights.window * window + weights.module_output * marks + weights.question_attention * attention
    return (answer + auxiliary) / len(lessons)


def _likelihood(lesson: Lesson, module: str, result: Result) -> Tensor:
    value, row = result.output.value, result.row
    assert isinstance(value, Amounts | Choices)
    probabilities = value.probabilities[row]
    if isinstance(value, Amounts):
        assert lesson.number is not None
        credit = (value.values[row] - lesson.number).abs() < TOLERANCE
    elif module == DECLINE:
        credit = torch.ones(1)
    else:
        credit = torch.zeros(probabilities.shape)
        if module == "option":
            credit[: len(lesson.options), : len(lesson.options)] = torch.from_numpy(lesson.options)
        elif module == "find-date":
            credit = padded([lesson.dates], len(credit))[0]
        else:
            credit[tuple(zip(*lesson.spans, strict=True))] = torch.tensor(list(lesson.spans.values()))
    return (probabilities * credit.to(probabilities.device)).sum()


def _question_attention_loss(log_attention: Tensor, known: Tensor) -> Tensor:
    """The paper's, which wants attention on every word of an argument, and one that wants it on no other."""
    supervised = known.any(2)
    log_attention, wanted = log_attention[supervised], known[supervised].float()
    spread = -((log_attention + wanted.sum(1, keepdim=True).log()) * wanted).sum(1) / wanted.sum(1)
    errors = functional.binary_cross_entropy_with_logits(argument_logits(log_attention), wanted, reduction="sum")
    return spread.sum() / 2 + errors / 10


def _module_output_loss(lesson: Lesson, sketch: Sketch, results: Sequence[Result]) -> Tensor | float:
    total: Tensor | float = 0.0
    passage, may_be_empty = lesson.problem.passage, any(name in _ANY_NUMBER for name in sketch.program())
    for step, (output, row) in zip(sketch.steps(), results, strict=True):
        if step.module in _SET_MODULES:
            assert isinstance(output.value, Mentions)
            logits = output.value.logits[row]
            if step.marks is not None:
                wanted = torch.zeros_like(logits)
                wanted[passage.words_at(place for group in step.marks for place in group)] = 1
                total = total + functional.binary_cross_entropy_with_logits(logits, wanted, reduction="sum")
            elif not may_be_empty:
                # Only the shares of attention matter to most modules. This keeps its level meaningful: about one thing.
                level = logits.logsumexp(0)
                total = total + 0.3 * functional.softplus(1 - level) + 0.05 * (logits.sigmoid().sum() - 6).relu()
        elif step.marks:
            for group in step.marks:
                total = total - (output.attention[row, passage.words_at(group)].sum().clamp(max=1) + 0.03).log()
    return total
