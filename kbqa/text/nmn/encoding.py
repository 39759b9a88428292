"""What the frozen reader says about words. A passage is read once for all of its questions."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kbqa.scoring.devices import DeviceName
from kbqa.text.nmn.text import Text
from kbqa.text.passages import windows
from kbqa.text.reader import Reader, Tokens

STATE_WIDTH = 256
# The top layers of an extractive reader keep little but whether a word is the answer.
_SKIPPED_LAYERS = 2
_TEXTS_AT_ONCE = 64
_LONGEST_QUESTION = 256  # tokens beside a passage; modules still see all of a longer one


class Problem(NamedTuple):
    question: Text
    passage: Text


class Projection(NamedTuple):
    """Onto the main directions of the reader's states, partly whitened."""

    mean: Tensor
    axes: Tensor


class Encoder:
    """`store` keeps what was computed, by the texts' digests. Whoever passes it decides how long it lives."""

    def __init__(self, reader_name: str, projection: Projection, device: DeviceName = None) -> None:
        self.reader_name, self.projection, self.device = reader_name, projection, device

    @classmethod
    def fit(cls, reader_name: str, texts: Sequence[Text]) -> "Encoder":
        encoder = cls(reader_name, Projection(torch.empty(0), torch.empty(0)))
        states = torch.cat(encoder._raw_states(texts))
        mean, spread = states.mean(0), states.std(0) + 1e-3
        variances, axes = torch.linalg.eigh(torch.cov(((states - mean) / spread).T))
        variances, axes = variances[-STATE_WIDTH:].clamp(min=1e-3), axes[:, -STATE_WIDTH:]
        axes = axes * variances**-0.25 / variances.sqrt().mean().sqrt() / spread[:, None]
        encoder.projection = Projection(mean.half(), axes.half())
        return encoder

    @cached_property
    def reader(self) -> Reader:
        return Reader(self.reader_name, tuned_layers=_SKIPPED_LAYERS, device=self.device)

    def states(self, texts: Sequence[Text], store: dict[str, Tensor]) -> list[Tensor]:
        """(words, STATE_WIDTH) for each text."""
        keys = [_digest(text.text) for text in texts]
        missing = list({key: text for key, text in zip(keys, texts, strict=True) if key not in store}.items())
        for start in range(0, len(missing), _TEXTS_AT_ONCE):
            new_keys, new_texts = zip(*missing[start : start + _TEXTS_AT_ONCE], strict=True)
            mean, axes = (part.float() for part in self.projection)
            for key, states in zip(new_keys, self._raw_states(new_texts), strict=True):
                store[key] = ((states - mean) @ axes).half()
        return [store[key] for key in keys]

    def pointers(self, problems: Sequence[Problem], store: dict[str, Tensor]) -> list[Tensor]:
        """(words, 2) for each passage: the logits that the answer starts and ends there, where no answer has 0."""
        keys = [_digest(f"{question.text}\0{passage.text}") for question, passage in problems]
        missing = list({key: each for key, each in zip(keys, problems, strict=True) if key not in store}.items())
        for start in range(0, len(missing), _TEXTS_AT_ONCE):
            new_keys, new_problems = zip(*missing[start : start + _TEXTS_AT_ONCE], strict=True)
            store.update(zip(new_keys, self._pointers(new_problems), strict=True))
        return [store[key] for key in keys]

    def _raw_states(self, texts: Sequence[Text]) -> list[Tensor]:
        reader = self.reader
        tokens = reader.tokenize([text.text for text in texts])
        parts = [windows(len(each.ids), reader.room([])) for each in tokens]
        inputs = [
            [*reader.opening, *each.ids[window.start : window.stop], *reader.closing]
            for each, some in zip(tokens, parts, strict=True)
            for window in some
        ]
        read, found = iter(reader.frozen_states(inputs)), []
        for text, each, some in zip(texts, tokens, parts, strict=True):
            states = _stitched([next(read)[len(reader.opening) :] for _ in some], some)
            first, last = _tokens_of_words(text, each)
            found.append((states[first].float() + states[last].float()) / 2)
        return found

    def _pointers(self, problems: Sequence[Problem]) -> list[Tensor]:
        reader = self.reader
        questions = [each.ids[:_LONGEST_QUESTION] for each in reader.tokenize([q.text for q, _ in problems])]
        tokens = reader.tokenize([passage.text for _, passage in problems])
        parts = [windows(len(each.ids), reader.room(ids)) for ids, each in zip(questions, tokens, strict=True)]
        pairs = [
            reader.pair(ids, each.ids[window.start : window.stop])
            for ids, each, some in zip(questions, tokens, parts, strict=True)
            for window in some
        ]
        logits = (reader.answer_head(states).cpu() for states in reader.read([ids for ids, _ in pairs]))
        read, found = (each[front:] - each[0] for each, (_, front) in zip(logits, pairs, strict=True)), []
        for (_, passage), each, some in zip(problems, tokens, parts, strict=True):
            whole = _stitched([next(read) for _ in some], some)
            first, last = _tokens_of_words(passage, each)
            found.append(torch.stack([whole[first, 0], whole[last, 1]], 1))
        return found


def _stitched(rows: Sequence[Tensor], parts: Sequence[range]) -> Tensor:
    """Where two windows overlap, each gives the half that is nearer its middle."""
    cuts = [0, *((before.stop + after.start) // 2 for before, after in pairwise(parts))]
    stops = [*cuts[1:], parts[-1].stop]
    return torch.cat([each[a - w.start : b - w.start] for each, w, a, b in zip(rows, parts, cuts, stops, strict=True)])


def _tokens_of_words(text: Text, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
    ends = np.array([end for _, end in tokens.offsets])
    first, last = ends.searchsorted(text.starts, "right"), ends.searchsorted(text.ends)
    return first.clip(max=len(ends) - 1), last.clip(max=len(ends) - 1)


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=12).hexdigest()
