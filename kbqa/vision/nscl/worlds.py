"""What programs run on: for each scene, the probability of every concept of every object."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor


class Worlds(NamedTuple):
    """The first axis is the scenes. All but `presence` suppose that the objects are there."""

    presence: Tensor  # (scenes, objects); 0 pads
    concepts: Tensor  # (scenes, objects, concepts)
    values: Tensor  # (scenes, objects, attributes, concepts): that the concept is the value of the attribute
    relations: Tensor  # (scenes, relations, objects i, objects j): that j is, say, left of i


def stacked(worlds: Sequence[Worlds]) -> Worlds:
    """Padded to the most objects and concepts that any has, and to at least one object."""
    if len(worlds) == 1 and worlds[0].presence.shape[1]:
        return worlds[0]
    tables = []
    for parts in zip(*worlds, strict=True):
        shape = [max(1, *sides) for sides in zip(*(part.shape[1:] for part in parts), strict=True)]
        table, start = parts[0].new_zeros(sum(map(len, parts)), *shape), 0
        for part in parts:
            table[(slice(start, start + len(part)), *map(slice, part.shape[1:]))] = part
            start += len(part)
        tables.append(table)
    return Worlds(*tables)
