"""Batches of similar length, which shrink when memory runs out."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from kbqa.errors import ModelError
from kbqa.scoring.devices import is_out_of_memory

# Shuffled examples are sorted by length within this many batches: little padding, yet new batch mates each epoch.
SORTING_WINDOW = 32
CPU_BATCH_TOKENS = 1_024  # larger batches fall out of the cache and are slower
ACCELERATOR_BATCH_TOKENS = 32_768

Item = TypeVar("Item")


def batch_tokens(device: torch.device) -> int:
    return CPU_BATCH_TOKENS if device.type == "cpu" else ACCELERATOR_BATCH_TOKENS


def length_batches(lengths: Sequence[int], max_tokens: int) -> Iterator[list[int]]:
    """Every position once, shortest first, in batches of one item or of at most `max_tokens` when padded."""
    batch: list[int] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[position] > max_tokens:
            yield batch
            batch = []
        batch.append(position)
    if batch:
        yield batch


def shuffled_batches(
    count: int, batch_size: int, random: np.random.Generator, lengths: Sequence[int] | np.ndarray | None = None
) -> list[np.ndarray]:
    """One epoch over `count` examples. Given their lengths, each batch holds examples of similar length."""
    order = random.permutation(count)
    if lengths is not None:
        windows = np.arange(count) // (batch_size * SORTING_WINDOW)
        order = order[np.lexsort((np.asarray(lengths)[order], windows))]
    return [order[start : start + batch_size] for start in random.permutation(range(0, count, batch_size))]


def map_by_length(compute: Callable[[list[int]], Tensor], lengths: Sequence[int], max_tokens: int) -> Tensor:
    """The rows that `compute` gives for batches of positions, in input order. There must be at least one item."""
    rows: Tensor | None = None
    for batch, part in _computed(compute, lengths, max_tokens):
        if rows is None:
            rows = part.new_empty(len(lengths), *part.shape[1:])
        rows[batch] = part
    assert rows is not None
    return rows


def each_by_length(
    compute: Callable[[list[int]], Sequence[Item]], lengths: Sequence[int], max_tokens: int
) -> list[Item]:
    """As `map_by_length`, for results that are not rows of one size."""
    results: dict[int, Item] = {}
    for batch, part in _computed(compute, lengths, max_tokens):
        results.update(zip(batch, part, strict=True))
    return [results[position] for position in range(len(lengths))]


def _computed(
    compute: Callable[[list[int]], Item], lengths: Sequence[int], max_tokens: int
) -> Iterator[tuple[list[int], Item]]:
    pending = list(length_batches(lengths, max_tokens))
    while pending:
        batch = pending.pop()
        try:
            yield batch, compute(batch)
        except (RuntimeError, MemoryError) as error:
            half = halved(len(batch), error)
            pending += [batch[:half], batch[half:]]


def halved(batch_size: int, error: BaseException) -> int:
    """The batch size to try after `error`, which is raised again unless it says that memory ran out."""
    if not is_out_of_memory(error):
        raise error
    if batch_size <= 1:
        raise ModelError("Memory ran out on a batch of one. Free some, or use a smaller model or the CPU.") from error
    return (batch_size + 1) // 2


def pad(sequences: Sequence[Sequence[int]], value: int = 0) -> tuple[Tensor, Tensor]:
    """The sequences as the rows of one tensor, and the mask of their real positions."""
    lengths = np.array([len(sequence) for sequence in sequences])
    mask = np.arange(lengths.max(initial=0)) < lengths[:, None]
    padded = np.full(mask.shape, value, dtype=np.int64)
    padded[mask] = [item for sequence in sequences for item in sequence]
    return torch.from_numpy(padded), torch.from_numpy(mask)
