"""A generated question."""

from typing import NamedTuple

from kbqa.vision.nsm.plans import Plan


class Asked(NamedTuple):
    text: str
    plan: Plan
    answer: str | None
    hidden: tuple[int, ...] = ()  # objects to leave out of the scene, so that the answer must be inferred from the rest
