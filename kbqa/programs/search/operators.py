"""The operators that a draft can apply, and when each makes sense."""

from enum import IntEnum
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from kbqa.programs import language as lang


class Op(IntEnum):
    STOP = 0
    MOVE = 1
    GROUP = 2  # move, and remember the way back
    MEMBERS = 3  # take that way back
    OTHER = 4  # move, leaving out the topic entity
    NOT = 5
    OR = 6
    HAS = 7
    COUNT = 8
    SUM = 9
    AVERAGE = 10
    MINIMUM = 11
    MAXIMUM = 12
    LARGEST = 13
    SMALLEST = 14
    EQUAL = 15
    BELOW = 16
    AT_MOST = 17
    ABOVE = 18
    AT_LEAST = 19
    CONTAINS = 20
    STARTS = 21
    ENDS = 22
    HOLD = 23  # put the set aside and start another
    HELD = 24  # use the set put aside
    TYPICAL = 25  # compare with the average
    COLUMN = 26
    ASCENDING = 27
    DESCENDING = 28
    WHETHER = 29
    DIFFERENCE = 30


OPS = len(Op)
FUNCTIONS: dict[int, lang.Function] = {
    Op.COUNT: "count",
    Op.SUM: "sum",
    Op.AVERAGE: "average",
    Op.MINIMUM: "minimum",
    Op.MAXIMUM: "maximum",
}
COMPARISONS: dict[int, lang.Comparison] = {
    Op.EQUAL: "=",
    Op.BELOW: "<",
    Op.AT_MOST: "<=",
    Op.ABOVE: ">",
    Op.AT_LEAST: ">=",
}
MATCHES: dict[int, Literal["contains", "starts", "ends"]] = {
    Op.CONTAINS: "contains",
    Op.STARTS: "starts",
    Op.ENDS: "ends",
}


class Situation(NamedTuple):
    """All that decides which operators a draft can take."""

    path: bool
    one_hop: bool
    kind: str
    function: bool
    many: bool
    flagged: bool
    negate: bool
    joinable: bool
    topic: bool
    bare: bool
    pair: bool
    grouped: bool
    held: bool
    held_fits: bool
    may_hold: bool
    ordered: bool
    columns: int  # none, some, or no room for more
    summary: bool
    whole_count: bool
    texts: bool


@lru_cache(maxsize=16_384)
def open_operators(now: Situation) -> np.ndarray:
    shaping = now.ordered or now.columns > 0
    plain = not now.function and not now.flagged
    narrowing = not shaping and not now.function
    at_set = not now.path and narrowing
    measured = now.path and now.kind in ("number", "date")
    # A function of a single value tells members apart no better than the value does.
    telling = measured and (now.many or not now.function)
    # A count of the whole set goes only with other aggregates of it.
    may_show = not now.flagged and not now.held and (now.function or not now.whole_count)
    rules = {
        Op.STOP: may_show and (now.path or now.function or not now.bare),
        Op.MOVE: now.path and plain and not shaping,
        Op.GROUP: now.one_hop and plain and not shaping,
        Op.MEMBERS: now.grouped and not now.path and not now.function,
        Op.OTHER: now.topic and now.path and plain and not shaping and now.kind == "node",
        Op.NOT: at_set and not now.negate,
        Op.OR: at_set and now.joinable and not now.flagged,
        Op.HAS: now.path and narrowing,
        Op.COUNT: not now.function
        and (now.path or (not now.flagged and not now.ordered and (now.summary or now.columns == 0))),
        Op.HOLD: at_set and plain and now.may_hold and not now.bare,
        Op.HELD: now.held_fits and narrowing and (now.path or now.negate),
        Op.COLUMN: may_show and now.columns < 2 and (now.path or not now.function or now.summary),
        Op.WHETHER: plain and not shaping and not now.held and (now.path or not now.bare),
        Op.DIFFERENCE: now.pair and now.path and now.kind == "number" and not (now.flagged or shaping or now.held),
    }
    for op in (Op.SUM, Op.AVERAGE):
        rules[op] = now.path and now.kind == "number" and not now.function
    for op in (Op.MINIMUM, Op.MAXIMUM):
        rules[op] = measured and not now.function
    for op in (Op.LARGEST, Op.SMALLEST):
        rules[op] = telling and not now.flagged and not shaping
    for op in (Op.ASCENDING, Op.DESCENDING):
        sortable = telling or not now.function
        rules[op] = sortable and not (now.flagged or shaping or now.held)
    rules |= dict.fromkeys(COMPARISONS, telling and not shaping)  # type: ignore[arg-type]
    rules |= dict.fromkeys(MATCHES, now.texts and now.path and narrowing and now.kind == "text")  # type: ignore[arg-type]
    return np.array([rules.get(op, False) for op in Op], bool)
