"""Texts as unit vectors."""

import threading
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from kbqa.scoring import DEFAULT_ENCODER
from kbqa.scoring.backbones import load_backbone, prepare_for_inference
from kbqa.scoring.batching import batch_tokens, map_by_length
from kbqa.scoring.devices import DeviceName, choose_device, fast_dtype
from kbqa.scoring.hub import model_folder
from kbqa.scoring.lowrank import merge_deltas

__all__ = ["DEFAULT_ENCODER", "TextEncoder", "load_encoder", "tokenize"]

TOKENIZER_BATCH = 4_096  # the tokenizer's own records of a text are far larger than its ids

_loading = threading.Lock()


def tokenize(tokenizer: Tokenizer, texts: Sequence[str]) -> list[list[int]]:
    ids: list[list[int]] = []
    for start in range(0, len(texts), TOKENIZER_BATCH):
        # JSON can carry half a surrogate pair, which the tokenizer refuses.
        batch = [text.encode(errors="replace").decode() for text in texts[start : start + TOKENIZER_BATCH]]
        encodings = tokenizer.encode_batch_fast(batch) if len(batch) > 1 else [tokenizer.encode(batch[0])]
        ids += [encoding.ids or [0] for encoding in encodings]
    return ids


class TextEncoder:
    """A frozen hub or local model, with low-rank `deltas` merged in if there are any. Threads may share it."""

    def __init__(
        self,
        name_or_folder: str | Path = DEFAULT_ENCODER,
        device: DeviceName = None,
        deltas: Mapping[str, Tensor] | None = None,
    ) -> None:
        self.name = str(name_or_folder)
        self.device = choose_device(device)
        self.tokenizer, self._backbone = load_backbone(model_folder(self.name))
        self.dimension = self._backbone.dimension
        merge_deltas(self._backbone, deltas or {})
        prepare_for_inference(self._backbone, self.device, fast_dtype(self.device))

    def encode(self, texts: Sequence[str]) -> Tensor:
        """A mean-pooled float32 row of unit length for each text, on the CPU."""
        if len(texts) == 0:
            return torch.empty(0, self.dimension)
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        ids = tokenize(self.tokenizer, list(rows))
        budget = batch_tokens(self.device)
        with torch.inference_mode():
            vectors = map_by_length(lambda batch: self._backbone([ids[i] for i in batch]), list(map(len, ids)), budget)
        # Outside inference mode, so that callers can train on the result.
        vectors = functional.normalize(vectors.cpu())
        return vectors if len(rows) == len(texts) else vectors[[rows[text] for text in texts]]


_shared_encoder = cache(TextEncoder)


def load_encoder(name_or_folder: str | Path = DEFAULT_ENCODER) -> TextEncoder:
    """The process's one copy of an encoder."""
    with _loading:
        return _shared_encoder(str(name_or_folder))
