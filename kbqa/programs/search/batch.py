"""Menus as padded tensors."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kbqa.programs.search.menu import Menu

UNKNOWN_WORD = 1  # 0 is padding


class Batch(NamedTuple):
    word_ids: Tensor  # (questions, tokens)
    lengths: Tensor
    word_meanings: Tensor
    token_features: Tensor
    match: Tensor  # (questions, parts, tokens, features)
    real_parts: Tensor  # (questions, parts): false for padding
    part_meanings: Tensor
    part_ids: Tensor  # rows of what the ranker has learnt about this graph's parts, or 0
    spans: Tensor  # (questions, mentions, tokens)
    rows: Tensor  # (questions, actions), into the parts and then the mentions
    roles: Tensor
    features: Tensor
    fit: Tensor


def stack(arrays: Sequence[np.ndarray], dtype: type = np.float32) -> Tensor:
    """The arrays as one tensor, padded with zeros. No axis is left empty."""
    shape = [max(1, *sizes) for sizes in zip(*(array.shape for array in arrays), strict=True)]
    padded: np.ndarray = np.zeros((len(arrays), *shape), dtype)
    for row, array in zip(padded, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return torch.from_numpy(padded)


def collate(menus: Sequence[Menu], words: Mapping[str, int], parts: Mapping[str, int], device: torch.device) -> Batch:
    most_parts = max(1, *(len(menu.chosen) for menu in menus))
    rows = [np.where(m.rows < len(m.chosen), m.rows, m.rows + most_parts - len(m.chosen)) for m in menus]
    word_ids = [np.array([words.get(token.word, UNKNOWN_WORD) for token in menu.tokens]) for menu in menus]
    part_ids = [np.array([parts.get(m.parts.keys[part], 0) for part in m.chosen] if parts else []) for m in menus]
    batch = Batch(
        stack(word_ids, np.int64),
        torch.tensor([len(menu.tokens) for menu in menus]),
        stack([np.array([word.meaning for word in menu.words]) for menu in menus]),
        stack([menu.token_features for menu in menus]),
        stack([menu.match for menu in menus]),
        stack([np.ones(len(menu.chosen), bool) for menu in menus], bool),
        stack([menu.parts.meanings[menu.chosen] for menu in menus]),
        stack(part_ids, np.int64),
        stack([menu.spans for menu in menus]),
        stack(rows, np.int64),
        stack([menu.roles for menu in menus], np.int64),
        stack([menu.features for menu in menus]),
        stack([menu.fit for menu in menus]),
    )
    return Batch(*(tensor.to(device) for tensor in batch))
