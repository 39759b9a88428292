"""The whole network: it encodes words, parses questions and runs programs."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kbqa.programs.parsing.grammar import Program
from kbqa.programs.parsing.parser import Parser
from kbqa.text.nmn.batch import COMPARISON_CHANNELS, Batch, Questions
from kbqa.text.nmn.encoding import STATE_WIDTH
from kbqa.text.nmn.language import GRAMMAR
from kbqa.text.nmn.layers import QUESTION_WIDTH, WIDTH, BothWays, Calls, Reading
from kbqa.text.nmn.modules import Modules, Output
from kbqa.text.nmn.text import Kind
from kbqa.text.nmn.values import NEVER, Amounts, Value

_SPELLINGS = 4_096  # hashed stems of question words
_DROPOUT = 0.2
# Some passages are trained on without their states, so that matching and nearness work alone in an unknown domain.
_BLINDED = 0.08


class Result(NamedTuple):
    """Where the result of one step lies."""

    output: Output
    row: int


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.ask, self.tell = nn.Linear(STATE_WIDTH, QUESTION_WIDTH), nn.Linear(STATE_WIDTH, WIDTH)
        self.spellings = nn.Embedding(_SPELLINGS, QUESTION_WIDTH // 2)
        self.question_kinds, self.passage_kinds = (nn.Embedding(len(Kind), w) for w in (QUESTION_WIDTH, WIDTH))
        self.question_sequence = BothWays(QUESTION_WIDTH, QUESTION_WIDTH)
        self.asked = nn.Linear(2 + COMPARISON_CHANNELS, WIDTH)
        self.neighbours = nn.Conv1d(WIDTH, WIDTH, 5, padding=2)
        self.parser = Parser(GRAMMAR, QUESTION_WIDTH, 96, dropout=0.1)
        self.library = Modules()
        nn.init.normal_(self.spellings.weight, std=0.05)
        for kinds in (self.question_kinds, self.passage_kinds):
            nn.init.normal_(kinds.weight, std=0.4)

    @property
    def device(self) -> torch.device:
        return self.ask.weight.device

    def encode_questions(self, questions: Questions) -> Tensor:
        spellings = self.spellings(questions.keys[..., 0] % _SPELLINGS)
        spellings = functional.dropout1d(spellings, _DROPOUT, self.training)  # whole words
        states = self.ask(functional.dropout(questions.states, _DROPOUT, self.training))
        words = states + self.question_kinds(questions.kinds) + 2 * spellings.repeat(1, 1, 2)
        return words / 2 + self.question_sequence(words, questions.mask)

    def encode(self, batch: Batch, questions: Questions, encoded: Tensor) -> Reading:
        states = batch.states
        if (
            self.training
        ):  # one mask for a whole passage, since drawing one for each word would cost as much as the rest
            kept = functional.dropout(torch.ones_like(states[:, :1]), _DROPOUT)
            states = states * (kept * (torch.rand_like(kept[..., :1]) > _BLINDED))
        content = (questions.mask & (questions.kinds <= Kind.DATE))[:, :, None]
        asked = [(batch.matches[..., channel] * content).amax(1)[..., None] for channel in (0, -1)]
        words = (
            self.tell(states) + self.passage_kinds(batch.kinds) + self.asked(torch.cat([*asked, batch.comparisons], 2))
        )
        words = words * batch.mask[..., None]
        passage = (words + self.neighbours(words.mT).mT.relu()) / 2
        return Reading(batch, encoded, questions.mask, questions.kinds == Kind.NUMBER, passage)

    def execute(
        self, reading: Reading, programs: Sequence[Program], owners: Sequence[int], arguments: Tensor
    ) -> list[list[Result]]:
        """The result of each step of each program, given `argument_logits`. Equal modules at a level run together."""
        inputs = [GRAMMAR.inputs(program) for program in programs]
        levels: dict[tuple[int, str], list[tuple[int, int]]] = defaultdict(list)
        takes_text = torch.zeros(arguments.shape[:2], dtype=torch.bool)
        for number, program in enumerate(programs):
            takes_text[number, : len(program)] = torch.tensor([GRAMMAR.operators[name].text for name in program])
            heights = [0] * len(program)
            for step in reversed(range(len(program))):
                heights[step] = 1 + max((heights[each] for each in inputs[number][step]), default=0)
                levels[heights[step], program[step]].append((number, step))
        questions = torch.tensor(owners, device=self.device)
        used = (arguments.sigmoid() * takes_text.to(self.device)[..., None]).amax(1)
        rest = (1 - used.detach()) * reading.question_mask[questions]
        done: dict[tuple[int, int], Result] = {}
        for (_, name), places in sorted(levels.items()):
            numbers, steps = torch.tensor(places, device=self.device).T
            calls = Calls(reading, questions[numbers], arguments[numbers, steps], rest[numbers])
            sides = zip(
                *([done[number, each] for each in inputs[number][step]] for number, step in places), strict=True
            )
            output = self.library.named(name)(calls, *map(_gathered, sides))
            done.update((place, Result(output, row)) for row, place in enumerate(places))
        return [[done[number, step] for step in range(len(program))] for number, program in enumerate(programs)]


def argument_logits(log_attention: Tensor) -> Tensor:
    """From the parser's attention, the logit that each word is in a step's argument: it has a sixth of the peak."""
    return (2.5 * (log_attention - log_attention.amax(-1, keepdim=True) + 1.8)).clamp(min=NEVER)


def _gathered(results: Sequence[Result]) -> Value:
    """The values of earlier steps as one, with a row for each."""
    parts = list({id(result.output): result.output.value for result in results}.items())
    sizes = torch.tensor([0, *(len(value[0]) for _, value in parts)]).cumsum(0).tolist()
    starts = {key: start for (key, _), start in zip(parts, sizes, strict=False)}
    rows = torch.tensor([starts[id(result.output)] + result.row for result in results])
    sources = [value.likeliest() if isinstance(value, Amounts) else value for _, value in parts]
    width = max(value[0].shape[1] for value in sources)
    sources = [value.widened(width) if isinstance(value, Amounts) else value for value in sources]
    fields = (torch.cat(field) for field in zip(*sources, strict=True))
    return type(sources[0])(*(field.index_select(0, rows.to(field.device)) for field in fields))
