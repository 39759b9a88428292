"""From a question to programs whose filters and relations point at its concept words."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from kbqa.programs.parsing.grammar import Program
from kbqa.programs.parsing.parser import Parse, Parser
from kbqa.scoring.batching import each_by_length, pad
from kbqa.vision.rendered.language import GRAMMAR
from kbqa.vision.rendered.lexicon import ADJECTIVES, PLURAL, RELATION, SINGULAR
from kbqa.vision.rendered.sentences import SentenceEncoder
from kbqa.vision.rendered.weights import copy_into

Tokens = tuple[str, ...]

FILLER = "<filler>"  # a word that means nothing, which is what a new word starts as
_MENTIONS = (ADJECTIVES, SINGULAR, PLURAL, RELATION)
_WIDTH = 96
_BATCH_TOKENS = 16_384  # counting each place in the beam


class Candidate(NamedTuple):
    program: Program
    mentions: tuple[int, ...]  # for each mention of the question, the position of the operator that takes it
    log_probability: float = 0.0


class QuestionParser(nn.Module):
    def __init__(self, vocabulary: Sequence[str]) -> None:
        super().__init__()
        self.vocabulary = {word: number for number, word in enumerate(dict.fromkeys([FILLER, *_MENTIONS, *vocabulary]))}
        self.encoder = SentenceEncoder(len(self.vocabulary), _WIDTH)
        self.decoder = Parser(GRAMMAR, _WIDTH, _WIDTH)

    def extended(self, words: Sequence[str]) -> QuestionParser:
        grown = QuestionParser([*self.vocabulary, *words]).to(self.encoder.words.weight.device)
        grown.encoder.words.weight.data[:] = self.encoder.words.weight.data[self.vocabulary[FILLER]]
        copy_into(grown, self)
        return grown.train(self.training)

    def score(self, questions: Sequence[Tokens], candidates: Sequence[Candidate], owners: Sequence[int]) -> Tensor:
        """The log-probability of each candidate, pointers and all, for the question that `owners` gives it."""
        scored = self.decoder.score(*self._encode(questions), [each.program for each in candidates], owners)
        places = [_mention_places(tokens) for tokens in questions]
        pointers = [
            (row, position, place)
            for row, (candidate, owner) in enumerate(zip(candidates, owners, strict=True))
            for position, place in zip(candidate.mentions, places[owner], strict=False)
        ]
        rows, positions, tokens = torch.tensor(pointers, dtype=torch.long).view(-1, 3).to(scored[0].device).T
        return scored.log_probabilities.index_add(0, rows, scored.log_attention[rows, positions, tokens])

    @torch.no_grad()
    def parse(self, questions: Sequence[Tokens], beam: int = 4) -> list[list[Candidate]]:
        """The programs in the beam that use each mention exactly once, best first. There may be none."""
        distinct = [tokens for tokens in dict.fromkeys(questions) if _mention_places(tokens)]

        def search(batch: list[int]) -> list[list[Candidate]]:
            chosen = [distinct[number] for number in batch]
            beams = self.decoder.search(*self._encode(chosen), beam)
            found = [[_pointed(parse, tokens) for parse in each] for tokens, each in zip(chosen, beams, strict=True)]
            return [sorted(filter(None, each), key=lambda each: -each.log_probability) for each in found]

        parsed = each_by_length(search, [beam * len(tokens) for tokens in distinct], _BATCH_TOKENS)
        by_tokens = dict(zip(distinct, parsed, strict=True))
        return [by_tokens.get(tokens, []) for tokens in questions]

    def _encode(self, questions: Sequence[Tokens]) -> tuple[Tensor, Tensor]:
        numbers = pad([[self.vocabulary[token] for token in tokens] for tokens in questions])
        words, mask = (part.to(self.encoder.words.weight.device) for part in numbers)
        return self.encoder(words, mask)[0], mask


def _mention_places(tokens: Tokens) -> list[int]:
    return [place for place, token in enumerate(tokens) if token in _MENTIONS]


def _pointed(parse: Parse, tokens: Tokens) -> Candidate | None:
    """Gives each operator that takes words the free mention of its kind to which it attends most."""
    free, attention = _mention_places(tokens), parse.attention.tolist()
    takers, log_probability = {}, parse.log_probability
    for position, operator in enumerate(parse.program):
        if GRAMMAR.operators[operator].text:
            fitting = [place for place in free if (tokens[place] == RELATION) == (operator == "relate")]
            if not fitting:
                return None
            free.remove(place := max(fitting, key=attention[position].__getitem__))
            takers[place] = position
            log_probability += math.log(attention[position][place] + 1e-9)
    return None if free else Candidate(parse.program, tuple(takers[place] for place in sorted(takers)), log_probability)
