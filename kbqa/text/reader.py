"""A pretrained extractive reader, split into frozen layers, whose states can be cached, and tunable ones."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import safetensors
import torch
from torch import Tensor, nn

from kbqa.errors import ModelError
from kbqa.scoring.backbones import load_tokenizer, pack_linear_layers
from kbqa.scoring.batching import batch_tokens, each_by_length
from kbqa.scoring.bert import Bert, is_plain_bert
from kbqa.scoring.devices import DeviceName, choose_device, fast_dtype
from kbqa.scoring.hub import model_folder
from kbqa.scoring.lowrank import add_deltas, merge_deltas, trained_deltas

DEFAULT_READER = "deepset/tinyroberta-squad2"
WINDOW = 512  # tokens that a reader takes at once


class Tokens(NamedTuple):
    ids: list[int]
    offsets: list[tuple[int, int]]  # the characters of each token


class Pretrained(nn.Module):
    """The frozen network: its tokenizer, its layers and its head for answer spans."""

    def __init__(self, name: str) -> None:
        super().__init__()
        folder = model_folder(name)
        config = json.loads((folder / "config.json").read_bytes())
        with safetensors.safe_open(folder / "model.safetensors", "pt") as file:
            names = file.keys()
            if not is_plain_bert(config) or "qa_outputs.weight" not in names:
                raise ModelError(f"{name} is not a BERT or RoBERTa model trained to extract answers.")
            self.head = {part: file.get_tensor(f"qa_outputs.{part}").float() for part in ("weight", "bias")}
        self.bert = Bert(folder, config)
        self.tokenizer = load_tokenizer(folder)
        self.tokenizer.no_truncation()
        pair = self.tokenizer.encode("a", "a")
        first, second = (pair.sequence_ids.index(sequence) for sequence in (0, 1))
        self.opening, self.between, self.closing = pair.ids[:first], pair.ids[first + 1 : second], pair.ids[-1:]


class Reader(nn.Module):
    """With `rank`, the top `tuned_layers` gain low-rank deltas to train. With `deltas`, trained ones are merged in."""

    def __init__(
        self,
        name: str = DEFAULT_READER,
        tuned_layers: int = 0,
        rank: int = 0,
        deltas: Mapping[str, Tensor] | None = None,
        device: DeviceName = None,
    ) -> None:
        super().__init__()
        self.name, self.device = name, choose_device(device)
        self.dtype = fast_dtype(self.device)
        pretrained = Pretrained(name)
        self.tokenizer, self.dimension = pretrained.tokenizer, pretrained.bert.dimension
        self.opening, self.between, self.closing = pretrained.opening, pretrained.between, pretrained.closing
        self.answer_head = nn.Linear(self.dimension, 2).requires_grad_(bool(rank))  # start and end logits
        self.answer_head.load_state_dict(pretrained.head)
        bert, split = pretrained.bert, len(pretrained.bert.layers) - tuned_layers
        self.top, bert.layers = bert.layers[split:], bert.layers[:split]
        merge_deltas(self.top, deltas or {})
        bert.set_precision(self.dtype)
        self.top.to(self.dtype)
        pack_linear_layers(bert.to(self.device), self.device)
        if rank:
            add_deltas(self.top, rank)
        self.to(self.device)
        if not rank:
            pack_linear_layers(self.top, self.device)
        self._frozen = (bert,)  # in a tuple, so that checkpoints leave it out

    def tokenize(self, texts: Sequence[str]) -> list[Tokens]:
        """Without special tokens, and never cut."""
        cleaned = [text.encode(errors="replace").decode() for text in texts]
        return [
            Tokens(each.ids, each.offsets) for each in self.tokenizer.encode_batch(cleaned, add_special_tokens=False)
        ]

    def pair(self, question: Sequence[int], passage: Sequence[int]) -> tuple[list[int], int]:
        """The ids to read, and the position of the passage's first token."""
        front = [*self.opening, *question, *self.between]
        return [*front, *passage, *self.closing], len(front)

    def room(self, question: Sequence[int]) -> int:
        """How many tokens of a passage fit beside this question."""
        return WINDOW - len(self.opening) - len(question) - len(self.between) - len(self.closing)

    def frozen_states(self, texts: Sequence[Sequence[int]]) -> list[Tensor]:
        """Each text's states below the tunable layers, on the CPU, in the fast precision."""
        (bert,) = self._frozen

        def compute(batch: list[int]) -> Sequence[Tensor]:
            return bert.states([texts[position] for position in batch]).cpu().split([len(texts[i]) for i in batch])

        with torch.no_grad():
            return each_by_length(compute, list(map(len, texts)), batch_tokens(self.device))

    def forward(self, frozen: Sequence[Tensor]) -> list[Tensor]:
        """The last layer's states, in float32, from `frozen_states`. Train under `mixed_precision`."""
        (bert,), lengths = self._frozen, [len(states) for states in frozen]
        tokens = bert.through(self.top, torch.cat(list(frozen)).to(self.device), lengths)
        return list(tokens.float().split(lengths))

    def read(self, texts: Sequence[Sequence[int]]) -> list[Tensor]:
        """Each text's last states, without gradients."""
        with torch.no_grad():
            return each_by_length(
                lambda batch: self(self.frozen_states([texts[position] for position in batch])),
                list(map(len, texts)),
                batch_tokens(self.device),
            )

    def deltas(self) -> dict[str, Tensor]:
        return trained_deltas(self.top)
