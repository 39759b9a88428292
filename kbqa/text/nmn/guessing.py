"""Running the parser's likeliest programs, and pooling what they give."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kbqa.evaluation.drop import normalise
from kbqa.programs.parsing.grammar import Program
from kbqa.programs.parsing.parser import Parse
from kbqa.scoring.batching import each_by_length
from kbqa.text.nmn.batch import passage_batch, question_batch
from kbqa.text.nmn.encoding import Encoder, Problem
from kbqa.text.nmn.language import DECLINE, needs_reader
from kbqa.text.nmn.network import Network, Result, argument_logits
from kbqa.text.nmn.problems import unit_of
from kbqa.text.nmn.values import TINY, Amounts, Mentions

BEAM = 4
_WORTH_RUNNING = 0.05  # of the likeliest program's probability
_OUTCOMES = 24  # read from each distribution
_BATCH_WORDS = 8_192


class Done(NamedTuple):
    """What one step did."""

    module: str
    argument: np.ndarray  # which words of the question it took
    attention: np.ndarray  # over the words of the passage
    outcomes: dict[str, float]  # the likeliest values, with their probabilities; none for mentions


@dataclass
class Guess:
    problem: Problem
    text: str
    probability: float  # of the answer, summed over programs
    runner_up: float  # that of the next answer
    program_probability: float
    steps: list[Done]  # of the program that adds most to the answer's probability

    @property
    def program(self) -> Program:
        return tuple(step.module for step in self.steps)


@torch.no_grad()
def guess(
    network: Network, encoder: Encoder, store: dict[str, Tensor], problems: Sequence[Problem]
) -> list[Guess | None]:
    """None where no program gives anything."""
    encoder.states([text for problem in problems for text in problem], store)  # in larger batches than those below
    return each_by_length(
        lambda batch: _guess_batch(network, encoder, store, [problems[each] for each in batch]),
        [len(problem.passage) + len(problem.question) for problem in problems],
        _BATCH_WORDS,
    )


def _guess_batch(
    network: Network, encoder: Encoder, store: dict[str, Tensor], problems: Sequence[Problem]
) -> list[Guess | None]:
    questions = question_batch([problem.question for problem in problems], encoder, store, network.device)
    encoded = network.encode_questions(questions)
    beams = [_worth_running(parses) for parses in network.parser.search(encoded, questions.mask, BEAM)]
    parses, owners = [parse for beam in beams for parse in beam], [n for n, beam in enumerate(beams) for _ in beam]
    attention = torch.nn.utils.rnn.pad_sequence([parse.attention for parse in parses], batch_first=True)
    arguments = argument_logits((attention + 1e-30).log())
    read = [any(needs_reader(parse.program) for parse in beam) for beam in beams]
    reading = network.encode(passage_batch(problems, questions, read, encoder, store), questions, encoded)
    results = network.execute(reading, [parse.program for parse in parses], owners, arguments.to(network.device))
    runs = zip(results, arguments, strict=True)
    return [
        _pooled(problem, [(parse, *next(runs)) for parse in beam])
        for problem, beam in zip(problems, beams, strict=True)
    ]


def _worth_running(parses: Sequence[Parse]) -> list[Parse]:
    """`decline` gives no answer, but the probability that it takes is lost to the others."""
    useful = [parse for parse in parses if parse.program != (DECLINE,)]
    return [parse for parse in useful if parse.log_probability > useful[0].log_probability + math.log(_WORTH_RUNNING)]


def _pooled(problem: Problem, runs: Sequence[tuple[Parse, list[Result], Tensor]]) -> Guess | None:
    shares: dict[str, list[tuple[float, str, int]]] = {}
    for number, (parse, results, _) in enumerate(runs):
        for text, probability in outcomes_of(problem, parse.program[0], results[0]).items():
            if key := normalise(text):
                shares.setdefault(key, []).append((probability * math.exp(parse.log_probability), text, number))
    if not shares:
        return None
    totals = sorted(((sum(share for share, _, _ in each), key) for key, each in shares.items()), reverse=True)
    _, text, number = max(shares[totals[0][1]])
    parse, results, arguments = runs[number]
    steps = [
        Done(
            module,
            (argument[: len(problem.question)] > 0).numpy(),
            result.output.attention[result.row, : len(problem.passage)].cpu().numpy().copy(),
            outcomes_of(problem, module, result),
        )
        for module, result, argument in zip(parse.program, results, arguments, strict=False)
    ]
    runner_up = totals[1][0] if len(totals) > 1 else 0.0
    return Guess(problem, text, totals[0][0], runner_up, math.exp(parse.log_probability), steps)


def outcomes_of(problem: Problem, module: str, result: Result) -> dict[str, float]:
    outcomes: dict[str, float] = {}
    for text, probability in _likeliest(problem, module, result):
        outcomes[text] = outcomes.get(text, 0.0) + probability
    return outcomes


def _likeliest(problem: Problem, module: str, result: Result) -> Iterator[tuple[str, float]]:
    value, (question, passage) = result.output.value, problem
    if isinstance(value, Mentions):
        return
    table = value.probabilities[result.row]
    probabilities, places = table.flatten().topk(min(_OUTCOMES, table.numel()))
    for probability, place in zip(probabilities.tolist(), places.tolist(), strict=True):
        if probability < TINY:
            return
        first, last = divmod(place, table.shape[-1])
        if isinstance(value, Amounts):
            yield _written(value.values[result.row, place].item() / unit_of(question.text)), probability
        elif module == "find-date":
            yield str(passage.dates[place]), probability
        elif module == "option" and last < len(question):
            yield question.excerpt(first, last), probability
        elif module != "option" and first + last < len(passage):
            yield passage.excerpt(first, first + last), probability


def _written(number: float) -> str:
    """Without the noise of binary fractions."""
    return np.format_float_positional(round(number, 9) + 0.0, precision=13, fractional=False, trim="-")
