"""System 1: reads one paragraph with the question and its clue, and extracts next hops and answers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from kbqa.scoring.batching import batch_tokens, each_by_length
from kbqa.text.passages import Paragraph, windows
from kbqa.text.reader import Reader

TUNED_LAYERS = 3
LONGEST_SPAN = 24  # tokens
SPANS_KEPT = 4
_QUESTION_TOKENS, _CLUE_TOKENS, _TITLE_TOKENS = 256, 72, 40
_HIDDEN = 64
_NEVER = -1e4


class Visit(NamedTuple):
    """What System 1 is asked to read. The clue is the sentences that led here, under their own title."""

    question: str
    paragraph: Paragraph
    clue: str = ""


class Span(NamedTuple):
    start: int  # characters of the paragraph's `body`
    end: int
    sentence: int  # -1 for the title
    margin: float  # by how much its logits exceed the null threshold


@dataclass
class Extraction:
    answers: list[Span]  # best first, as are the hops
    hops: list[Span]
    sentences: np.ndarray  # for each, the logit that it supports the answer
    relevance: float  # that logit for the whole paragraph


def heading(paragraph: Paragraph) -> str:
    return f"{paragraph.title[:200]}: " if paragraph.title else ""


def body(paragraph: Paragraph) -> str:
    """The text in which spans lie. The title is part of it, since a heading can be an answer."""
    return heading(paragraph) + paragraph.text


@dataclass
class Window:
    """A visit's tokens, or as many as fit."""

    visit: int
    ids: list[int]
    first: int  # the position of the body's first token
    offsets: np.ndarray  # the characters of each body token
    sentences: np.ndarray  # and its sentence

    def tokens_of(self, start: int, end: int) -> tuple[int, int] | None:
        """The first and last body token of these characters, if the window holds them all."""
        inside = np.flatnonzero((self.offsets[:, 1] > start) & (self.offsets[:, 0] < end))
        whole = len(inside) and self.offsets[inside[0], 0] <= start and self.offsets[inside[-1], 1] >= end
        return (int(inside[0]), int(inside[-1])) if whole else None


def windows_of(reader: Reader, visits: Sequence[Visit]) -> list[Window]:
    texts = list(
        dict.fromkeys(text for visit in visits for text in (visit.question, visit.clue, body(visit.paragraph)))
    )
    # The reader knows a line break or a tab as a rare token, and a space as the start of a word.
    tokens = dict(zip(texts, reader.tokenize([text.translate(_SPACES) for text in texts]), strict=True))
    (separator,) = reader.tokenize([" |"])
    found = []
    for number, (question, paragraph, clue) in enumerate(visits):
        asked, whole = tokens[question].ids[:_QUESTION_TOKENS], tokens[body(paragraph)]
        lead = [*tokens[clue].ids[:_CLUE_TOKENS], *separator.ids] if clue else []
        offsets = np.array(whole.offsets).reshape(-1, 2)
        ends = list(accumulate(map(len, [heading(paragraph), *paragraph.sentences[:-1]])))
        sentences = np.searchsorted(ends, offsets[:, 1] - 1, side="right") - 1
        title = min(int((sentences < 0).sum()), _TITLE_TOKENS)
        for stretch in windows(len(whole.ids) - title, reader.room(asked) - len(lead) - title):
            kept = [*range(title), *range(title + stretch.start, title + stretch.stop)]
            ids, first = reader.pair(asked, lead + [whole.ids[position] for position in kept])
            found.append(Window(number, ids, first + len(lead), offsets[kept], sentences[kept]))
    return found


_SPACES = str.maketrans("\n\r\t\xa0", "    ")


class Logits(NamedTuple):
    """Of a batch of windows. Those of spans are relative to the null threshold."""

    spans: Tensor  # windows, body tokens, (answer start, answer end, hop start, hop end)
    sentences: Tensor  # windows, sentences from each window's first
    relevance: Tensor


class Extractor(nn.Module):
    def __init__(self, reader: Reader, heads: Mapping[str, Tensor] | None = None) -> None:
        super().__init__()
        self.reader = reader
        size = reader.dimension
        self.heads = nn.ModuleDict(
            {
                "spans": nn.Linear(size, 4),
                "sentence": nn.Sequential(nn.Linear(2 * size, _HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, 1)),
                "relevance": nn.Sequential(nn.Linear(3 * size, _HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, 1)),
            }
        ).to(reader.device)
        # Hops, too, start as what the pretrained reader takes for an answer.
        pretrained = {name: torch.cat([value, value]) for name, value in reader.answer_head.state_dict().items()}
        self.heads["spans"].load_state_dict(pretrained)
        if heads:
            self.heads.load_state_dict(heads)

    def forward(self, batch: Sequence[Window], frozen: Sequence[Tensor]) -> Logits:
        states = self.reader(frozen)
        opening = torch.stack([each[0] for each in states])
        asked = torch.stack([each[: window.first].mean(0) for window, each in zip(batch, states, strict=True)])
        tokens = pad_sequence([each[w.first : -1] for w, each in zip(batch, states, strict=True)], batch_first=True)
        numbers = pad_sequence([torch.from_numpy(_from_first(w.sentences)) for w in batch], True, -2).to(tokens.device)
        spans = self.heads["spans"](tokens).float() - self.heads["spans"](opening).float()[:, None]
        members = (
            numbers[:, None] == torch.arange(max(int(numbers.max()), 0) + 1, device=tokens.device)[:, None]
        ).float()
        sentences = members @ tokens / members.sum(2, keepdim=True).clamp(min=1)
        whole = (tokens * (numbers > -2)[..., None]).sum(1) / (numbers > -2).sum(1, keepdim=True)
        return Logits(
            spans.masked_fill((numbers == -2)[..., None], _NEVER),
            self.heads["sentence"](torch.cat([sentences, sentences - whole[:, None]], 2))[..., 0].float(),
            self.heads["relevance"](torch.cat([opening, asked, whole], 1))[:, 0].float(),
        )

    @torch.no_grad()
    def extract(self, visits: Sequence[Visit], frozen: dict[tuple[int, ...], Tensor]) -> list[Extraction]:
        """`frozen` holds the lower layers' states by token ids. What it lacks is added."""
        cut = windows_of(self.reader, visits)
        states = cached_states(self.reader, cut, frozen)

        def compute(positions: list[int]) -> list[tuple[list[Span], list[Span], np.ndarray, float]]:
            batch = [cut[position] for position in positions]
            logits = self(batch, [states[position] for position in positions])
            answers, hops = best_spans(batch, logits.spans[..., :2]), best_spans(batch, logits.spans[..., 2:])
            return list(zip(answers, hops, logits.sentences.cpu().numpy(), logits.relevance.tolist(), strict=True))

        results = [Extraction([], [], np.full(len(v.paragraph.sentences), -9, np.float32), -np.inf) for v in visits]
        parts = each_by_length(compute, [len(window.ids) for window in cut], batch_tokens(self.reader.device))
        for window, (answers, hops, sentences, relevance) in zip(cut, parts, strict=True):
            result = results[window.visit]
            result.answers, result.hops = _merged(result.answers, answers), _merged(result.hops, hops)
            seen = result.sentences[first_sentence(window.sentences) : window.sentences[-1] + 1]
            np.maximum(seen, sentences[: len(seen)], out=seen)
            result.relevance = max(result.relevance, relevance)
        return results


def cached_states(reader: Reader, cut: Sequence[Window], frozen: dict[tuple[int, ...], Tensor]) -> list[Tensor]:
    keys = [tuple(window.ids) for window in cut]
    missing = list(dict.fromkeys(key for key in keys if key not in frozen))
    frozen.update(zip(missing, reader.frozen_states(missing), strict=True))
    return [frozen[key] for key in keys]


def first_sentence(sentences: np.ndarray) -> int:
    return int(next(iter(sentences[sentences >= 0]), 0))


def _from_first(sentences: np.ndarray) -> np.ndarray:
    return np.where(sentences < 0, -1, sentences - first_sentence(sentences))


def best_spans(batch: Sequence[Window], logits: Tensor) -> list[list[Span]]:
    """Each window's best spans that stay within a sentence, from start and end logits."""
    numbers = pad_sequence([torch.from_numpy(window.sentences) for window in batch], True, -2).to(logits.device)

    def ahead(values: Tensor, filler: float) -> Tensor:
        return functional.pad(values, (0, LONGEST_SPAN - 1), value=filler).unfold(1, LONGEST_SPAN, 1)

    margins = logits[..., :1] + ahead(logits[..., 1], _NEVER)
    margins = margins.masked_fill((ahead(numbers, -3) != numbers[..., None]) | (numbers == -2)[..., None], _NEVER)
    values, places = margins.flatten(1).topk(SPANS_KEPT)
    found = []
    for window, some, where in zip(batch, values.tolist(), places.tolist(), strict=True):
        tokens = [(*divmod(place, LONGEST_SPAN), margin) for place, margin in zip(where, some, strict=True)]
        found.append(
            [
                Span(int(window.offsets[at, 0]), int(window.offsets[at + more, 1]), int(window.sentences[at]), margin)
                for at, more, margin in tokens
                if margin > _NEVER / 2
            ]
        )
    return found


def _merged(earlier: list[Span], later: list[Span]) -> list[Span]:
    best = {span[:2]: span for span in sorted([*earlier, *later], key=lambda span: span.margin)}
    return sorted(best.values(), key=lambda span: -span.margin)[:SPANS_KEPT]
