"""Rewrites between programs that mean the same."""

from __future__ import annotations

from functools import reduce

from kbqa.programs.language import Both, Ends, Follow, Hop, Path, Set


def reverse(hop: Hop) -> Hop:
    return Hop(hop.relation, not hop.inverse)


def ends_of(source: Set, path: Path) -> Set:
    """What a path leads to from the members of a set."""
    return reduce(_extend, path, source)


def starts_of(path: Path) -> Set:
    """Everything from which a path, which is not empty, leads somewhere."""
    last, *rest = (reverse(step) if isinstance(step, Hop) else step for step in reversed(path))
    return ends_of(Ends(last) if isinstance(last, Hop) else last, tuple(rest))


def _extend(source: Set, step: Hop | Set) -> Set:
    return Follow(source, step) if isinstance(step, Hop) else Both(source, step)
