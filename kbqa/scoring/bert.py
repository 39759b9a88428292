"""BERT's forward pass without padding, which also spares the seconds that importing transformers takes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

# oneDNN compiles a kernel for each new matrix shape, so large batches are filled up to a multiple of this many tokens.
ROW_MULTIPLE = 32
SHORT_TEXT = 64  # tokens
_MODEL_PREFIX = re.compile(r"^(bert|roberta)\.")


def is_plain_bert(config: Mapping[str, Any]) -> bool:
    return (
        config.get("model_type") in ("bert", "roberta")
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
        and "auto_map" not in config
    )


class _Checkpoint:
    """Builds frozen modules around a checkpoint's tensors, with no copy and no random start."""

    def __init__(self, file: Path, epsilon: float) -> None:
        self.tensors = {
            _MODEL_PREFIX.sub("", name).replace(".gamma", ".weight").replace(".beta", ".bias"): tensor
            for name, tensor in safetensors.torch.load_file(file).items()
        }
        self.epsilon = epsilon

    def linear(self, *names: str) -> nn.Module:
        return self._filled(nn.Linear(1, 1, device="meta"), names)

    def norm(self, name: str) -> nn.Module:
        return self._filled(nn.LayerNorm(len(self.tensors[f"{name}.bias"]), self.epsilon), [name])

    def _filled(self, module: nn.Module, names: Sequence[str]) -> nn.Module:
        for field in ("weight", "bias"):
            parts = [self.tensors[f"{name}.{field}"] for name in names]
            value = torch.cat(parts) if len(parts) > 1 else parts[0]
            setattr(module, field, nn.Parameter(value.float(), requires_grad=False))
        return module


class Layer(nn.Module):
    def __init__(self, checkpoint: _Checkpoint, prefix: str, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attend = checkpoint.linear(*(f"{prefix}.attention.self.{part}" for part in ("query", "key", "value")))
        self.mix = checkpoint.linear(f"{prefix}.attention.output.dense")
        self.mix_norm = checkpoint.norm(f"{prefix}.attention.output.LayerNorm")
        self.widen = checkpoint.linear(f"{prefix}.intermediate.dense")
        self.narrow = checkpoint.linear(f"{prefix}.output.dense")
        self.narrow_norm = checkpoint.norm(f"{prefix}.output.LayerNorm")

    def forward(self, tokens: Tensor, runs: Sequence[tuple[int, int]]) -> Tensor:
        """`tokens` holds texts end to end, and `runs` the (count, length) of each stretch of equally long ones."""
        parts = self.attend(tokens).split([count * length for count, length in runs])
        attended = [self._attention(part, *run) for part, run in zip(parts, runs, strict=True)]
        tokens = self.mix_norm(tokens + self.mix(torch.cat(attended) if len(runs) > 1 else attended[0]))
        return self.narrow_norm(tokens + self.narrow(functional.gelu(self.widen(tokens))))

    def _attention(self, projected: Tensor, count: int, length: int) -> Tensor:
        query, key, value = projected.view(count, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4).unbind()
        if not projected.is_cpu or length > SHORT_TEXT:
            attended = functional.scaled_dot_product_attention(query, key, value)
        else:
            # The CPU's fused kernel has a fixed cost for each text and head, which dominates for short texts. A lone
            # text comes this way too, or its vector would differ from the one that it gets in a batch.
            attended = (query * query.shape[-1] ** -0.5 @ key.mT).softmax(-1) @ value
        return attended.transpose(1, 2).reshape(count * length, -1)


class Bert(nn.Module):
    """Maps token ids to the mean of the last layer. Texts sorted by length are fastest."""

    words: Tensor
    positions: Tensor

    def __init__(self, folder: Path, config: Mapping[str, Any]) -> None:
        super().__init__()
        checkpoint = _Checkpoint(folder / "model.safetensors", config.get("layer_norm_eps", 1e-12))
        words, positions, types = (
            checkpoint.tensors[f"embeddings.{table}_embeddings.weight"] for table in ("word", "position", "token_type")
        )
        if config["model_type"] == "roberta":  # it numbers positions from after its padding token
            positions = positions[config["pad_token_id"] + 1 :]
        self.register_buffer("words", words, persistent=False)
        self.register_buffer("positions", positions.float() + types[0], persistent=False)
        self.norm = checkpoint.norm("embeddings.LayerNorm")
        self.layers = nn.ModuleList(
            Layer(checkpoint, f"encoder.layer.{number}", config["num_attention_heads"])
            for number in range(config["num_hidden_layers"])
        )
        self.dimension: int = config["hidden_size"]
        self.dtype = torch.float32

    def set_precision(self, dtype: torch.dtype) -> None:
        # The word table keeps its type: it then stays mapped from disk, and only the rows in use are ever read.
        self.layers.to(dtype)
        self.dtype = dtype

    def forward(self, texts: Sequence[Sequence[int]]) -> Tensor:
        runs = _runs(map(len, texts))
        parts = self.states(texts).float().split([count * length for count, length in runs])
        return torch.cat([part.view(*run, -1).mean(1) for part, run in zip(parts, runs, strict=True)])

    def states(self, texts: Sequence[Sequence[int]]) -> Tensor:
        """The last layer's state of each token, with the texts end to end."""
        lengths = list(map(len, texts))
        places = np.concatenate([np.tile(np.arange(length), count) for count, length in _runs(lengths)])
        rows = torch.from_numpy(np.stack([list(chain.from_iterable(texts)), places]))
        word_rows, position_rows = rows.to(self.words.device)
        tokens = self.norm(self.words[word_rows] + self.positions[position_rows]).to(self.dtype)
        return self.through(self.layers, tokens, lengths)

    @staticmethod
    def through(layers: Iterable[nn.Module], tokens: Tensor, lengths: Sequence[int]) -> Tensor:
        runs, total = _runs(lengths), len(tokens)
        if total > 2 * ROW_MULTIPLE and (filler := -total % ROW_MULTIPLE):
            runs.append((1, filler))
            tokens = functional.pad(tokens, (0, 0, 0, filler))
        for layer in layers:
            tokens = layer(tokens, runs)
        return tokens[:total]


def _runs(lengths: Iterable[int]) -> list[tuple[int, int]]:
    return [(len(list(group)), length) for length, group in groupby(lengths)]
