"""Questions and their passages as padded tensors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kbqa.text.nmn.encoding import Encoder, Problem
from kbqa.text.nmn.text import Kind, Text

MATCH_CHANNELS = 9
COMPARISON_CHANNELS = 2
_LENGTH_MULTIPLE = 32  # oneDNN compiles a kernel for each new shape
_RELATED_WORD = 0.7  # how well a word matches one that only begins alike
_COUNTED_WITHIN = 3  # words, from a number to the thing that it may count


class Questions(NamedTuple):
    states: Tensor
    kinds: Tensor
    keys: Tensor

    @property
    def mask(self) -> Tensor:
        return self.kinds != Kind.PADDING


class Candidates(NamedTuple):
    """The numbers or the dates of each passage."""

    words: Tensor
    mask: Tensor
    values: Tensor  # float64, so on the CPU; NaN on padding


class Batch(NamedTuple):
    states: Tensor  # of the passages' words
    kinds: Tensor
    sentence: Tensor
    clause: Tensor
    matches: Tensor  # (questions, their words, passage words, MATCH_CHANNELS); first by spelling, last by meaning
    rarity: Tensor  # of each question word in its passage, as a logit
    comparisons: Tensor  # whether a number lies above or below the question's first and last number
    pointers: Tensor  # the reader's start and end logits, for the questions that need them
    numbers: Candidates
    dates: Candidates
    percent: Tensor  # as in `Amounts`, for each number; on the CPU
    counted_by: Tensor  # for each word, which number stands just before it, or -1

    @property
    def mask(self) -> Tensor:
        return self.kinds != Kind.PADDING


def question_batch(
    texts: Sequence[Text], encoder: Encoder, store: dict[str, Tensor], device: torch.device
) -> Questions:
    fields = (encoder.states(texts, store), [text.kinds for text in texts], [text.keys for text in texts])
    states, kinds, keys = (padded(rows, max(map(len, texts))).to(device) for rows in fields)
    return Questions(states.float(), kinds, keys)


def passage_batch(
    problems: Sequence[Problem], questions: Questions, read: Sequence[bool], encoder: Encoder, store: dict[str, Tensor]
) -> Batch:
    """`read` tells for which questions the reader's pointers are needed."""
    device, texts = questions.states.device, [problem.passage for problem in problems]
    length = -(-max(map(len, texts)) // _LENGTH_MULTIPLE) * _LENGTH_MULTIPLE

    def table(rows: Sequence[np.ndarray | Tensor], fill: float = 0) -> Tensor:
        return padded(rows, length, fill).to(device)

    states, kinds = table(encoder.states(texts, store)).float(), table([text.kinds for text in texts])
    sentence, clause = table([text.sentence for text in texts]), table([text.clause for text in texts])
    same = questions.keys[:, :, None] == table([text.keys for text in texts], -1)[:, None]
    spelling = torch.maximum(same[..., 0].float(), _RELATED_WORD * same[..., 1])
    meaning = (functional.normalize(questions.states, dim=2) @ functional.normalize(states, dim=2).mT).relu()
    pointers = iter(encoder.pointers([each for each, wanted in zip(problems, read, strict=True) if wanted], store))
    numbers = _candidates([(t.number_words, np.array([each.value for each in t.numbers])) for t in texts], device)
    return Batch(
        states,
        kinds,
        sentence,
        clause,
        _matches(spelling, meaning, sentence, clause),
        -0.5 * spelling.sum(2).clamp(1, 20).log() - 2.0 * (questions.kinds > Kind.DATE),
        table([_comparisons(*problem) for problem in problems]),
        table([next(pointers) if wanted else torch.zeros(0, 2) for wanted in read], -30),
        numbers,
        _candidates([(text.date_words, text.date_table) for text in texts], device),
        padded([_percent(text) for text in texts], numbers.words.shape[1]),
        table([_counted_by(text) for text in texts], -1),
    )


def padded(rows: Sequence[np.ndarray | Tensor], length: int, fill: float = 0) -> Tensor:
    first = torch.as_tensor(rows[0])
    table = first.new_full((len(rows), length, *first.shape[1:]), fill)
    for place, row in zip(table, rows, strict=True):
        place[: len(row)] = torch.as_tensor(row)
    return table


def _matches(spelling: Tensor, meaning: Tensor, sentence: Tensor, clause: Tensor) -> Tensor:
    """How well each question word is matched at each passage word, and around it."""

    def near(scores: Tensor, width: int) -> Tensor:
        return functional.max_pool1d(scores, width, 1, width // 2)

    def inside(scores: Tensor, parts: Tensor) -> Tensor:
        parts = parts[:, None].expand_as(scores)
        best = scores.new_zeros(*scores.shape[:2], int(parts.max()) + 1)
        return best.scatter_reduce_(2, parts, scores, "amax").gather(2, parts)

    around = functional.pad(spelling, (1, 1, 1, 1))
    in_phrase = spelling * torch.maximum(around[:, :-2, :-2], around[:, 2:, 2:])
    by_spelling = [spelling, near(spelling, 7), inside(spelling, sentence), in_phrase, near(spelling, 17)]
    return torch.stack(
        [*by_spelling, inside(spelling, clause), inside(meaning, sentence), near(meaning, 7), meaning], 3
    )


def _comparisons(question: Text, passage: Text) -> np.ndarray:
    signs = np.zeros((len(passage), COMPARISON_CHANNELS), np.float32)
    if question.numbers:
        values = np.array([number.value for number in passage.numbers])
        signs[passage.number_words] = np.sign(values[:, None] - [question.numbers[0].value, question.numbers[-1].value])
    return signs


def _percent(text: Text) -> np.ndarray:
    written = (text.text[number.start : number.end].lower() for number in text.numbers)
    return np.array([1 if each.endswith(("%", "cent")) else -1 for each in written], np.float32)


def _counted_by(text: Text) -> np.ndarray:
    numbers = np.full(len(text), -1)
    for number, word in enumerate(text.words_at(figure.end - 1 for figure in text.numbers)):
        numbers[word + 1 : word + 1 + _COUNTED_WITHIN] = number
    return numbers


def _candidates(found: Sequence[tuple[np.ndarray, np.ndarray]], device: torch.device) -> Candidates:
    width = max(1, *(len(words) for words, _ in found))
    words = padded([words for words, _ in found], width, -1).to(device)
    return Candidates(words.clamp(min=0), words >= 0, padded([values for _, values in found], width, torch.nan))
