"""Grows a program one action at a time, along relations that the data has, so that every finished draft is valid.

A draft holds a set and a path that leads on from it. Hops lengthen the path, and an operator then says what it was
for: to move along, to test, to rank by or to show. "The longest river in Peru" is
`Peru, flows through (backwards), MOVE, length, LARGEST, STOP`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbqa.graph.terms import Term
from kbqa.programs import language as lang
from kbqa.programs.search.menu import MOSTLY, Menu
from kbqa.programs.search.operators import COMPARISONS, FUNCTIONS, MATCHES, OPS, Op, Situation, open_operators

MAX_ACTIONS = 26
MAX_PATH_HOPS = 4
MAX_COLUMNS = 8
MAX_TOP = 1_000
TRUE = lang.Things((Term("true", "literal", "http://www.w3.org/2001/XMLSchema#boolean"),))

_Free = Sequence[tuple[int, object]]  # the mentions not yet used: each one's action and value


class Place(NamedTuple):
    """Where a set or a path has arrived."""

    fit: np.ndarray  # a row of the menu's
    kind: str = "node"
    hop: int = -1  # the action that led here, if a hop did


class Draft(NamedTuple):
    actions: tuple[int, ...] = ()
    source: lang.Set | None = None
    home: Place | None = None
    origin: lang.Set | None = None  # what the source started from
    topic: int = -1  # the action that mentioned the origin
    path: lang.Path = ()
    end: Place | None = None
    many: bool = False  # whether the path can have several ends
    function: lang.Function | None = None
    test: int | None = None  # a comparison or match that waits for its operand
    negate: bool = False
    disjoin: bool = False
    members: tuple[lang.Path, Place] | None = None
    held: tuple[lang.Set, Place] | None = None
    order: lang.Order | None = None
    columns: tuple[lang.Measure, ...] = ()
    used: int = 0  # a bit for each token that a mention has used
    program: lang.Program | None = None


class Grammar:
    """The moves open to the drafts of one question."""

    def __init__(self, menu: Menu) -> None:
        self.menu = menu
        self._hops, self._first_mention = len(menu.hops), menu.first_mention
        self._token_bits = [sum(1 << int(at) for at in np.flatnonzero(span)) for span in menu.spans]
        self._anywhere = np.ones(len(menu.rows), np.float32)

    def fit(self, draft: Draft) -> np.ndarray:
        return draft.end.fit if draft.end else self._anywhere

    def allowed(self, draft: Draft) -> np.ndarray:
        """A flag for each action."""
        allowed = np.zeros(OPS + len(self.menu.rows), bool)
        others = allowed[OPS:]
        free = [
            (self._first_mention + at, mention.value)
            for at, mention in enumerate(self.menu.mentions)
            if not self._token_bits[at] & draft.used
        ]
        things = [at for at, value in free if isinstance(value, lang.Things)]
        if draft.source is None or draft.end is None:
            # A class is the better start wherever there is one.
            others[: self._hops] = ~(self.menu.fit[: self._hops, self._hops : self._first_mention] > MOSTLY).any(1)
            others[self._hops : self._first_mention] = True
            others[things] = True
            return allowed
        kind = "number" if draft.function in ("count", "sum", "average") else draft.end.kind
        if draft.test is not None:
            self._allow_operands(draft, kind, free, allowed)
            return allowed
        fit, hops = draft.end.fit, sum(isinstance(step, lang.Hop) for step in draft.path)
        shaping = bool(draft.columns or draft.order)
        if draft.function is None:
            if hops < MAX_PATH_HOPS:
                others[: self._hops] = fit[: self._hops] != 0
            if draft.path or not shaping:
                classes = fit[self._hops : self._first_mention]
                narrows = (classes < 1) | (self.menu.sets >= np.int64(len(self.menu.parts.schema.classes)))
                others[self._hops : self._first_mention] = (classes > 0) & narrows
            if not shaping:
                self._allow_mentions(draft, free, others)
        allowed[:OPS] = open_operators(
            Situation(
                path=bool(draft.path),
                one_hop=hops == 1 and isinstance(draft.path[-1], lang.Hop) and len(draft.path) == 1,
                kind=kind,
                function=draft.function is not None,
                many=bool(draft.many),
                flagged=draft.negate or draft.disjoin,
                negate=draft.negate,
                joinable=isinstance(draft.source, lang.Where),
                topic=draft.topic >= 0 and bool(fit[draft.topic] > 0),
                bare=isinstance(draft.source, lang.Things),
                pair=isinstance(draft.source, lang.Things) and len(draft.source.terms) == 2,
                grouped=draft.members is not None,
                held=draft.held is not None,
                held_fits=draft.held is not None and bool(((draft.held[1].fit > 0) & (fit > 0)).any()),
                may_hold=Op.HOLD not in draft.actions,
                ordered=draft.order is not None,
                columns=min(len(draft.columns), 1) + (len(draft.columns) >= MAX_COLUMNS - 1),
                summary=_is_summary(draft.columns, draft.members),
                whole_count=lang.Measure((), "count") in draft.columns,
                texts=any(isinstance(value, str) for _, value in free),
            )
        )
        if draft.columns and lang.Measure(draft.path, draft.function) in draft.columns:
            allowed[Op.COLUMN] = False
            allowed[Op.STOP] &= not (draft.path or draft.function)
        return allowed

    def _allow_mentions(self, draft: Draft, free: _Free, others: np.ndarray) -> None:
        assert draft.end is not None
        fit = draft.end.fit
        for at, value in free:
            if isinstance(value, lang.Things):
                if draft.path or (draft.negate and not isinstance(draft.source, lang.Things)):
                    others[at] = fit[at] != 0
                elif isinstance(draft.source, lang.Things) and not draft.negate:
                    others[at] = ((self.menu.fit[at] > 0) & (fit > 0)).any()
            elif isinstance(value, lang.Number) and draft.actions[-1] in (Op.LARGEST, Op.SMALLEST):
                others[at] = 1 <= value.value <= MAX_TOP and value.value == int(value.value)

    def _allow_operands(self, draft: Draft, kind: str, free: _Free, allowed: np.ndarray) -> None:
        ordering = draft.test in COMPARISONS and draft.test != Op.EQUAL
        first_hop = self.first_hop(draft)
        for at, value in free:
            if isinstance(value, lang.Things):
                allowed[OPS + at] = ordering and first_hop is not None and self.menu.fit[at, first_hop] > 0
            elif draft.test in MATCHES:
                allowed[OPS + at] = isinstance(value, str)
            elif not isinstance(value, str):
                allowed[OPS + at] = _comparable(value, kind, draft.function)
        if ordering and first_hop is not None:
            allowed[Op.TYPICAL] = kind == "number" and draft.function is None
            allowed[Op.HELD] = draft.held is not None and draft.held[1].fit[first_hop] > 0

    def first_hop(self, draft: Draft) -> int | None:
        """The action that opened the path."""
        steps = len(draft.path) + (draft.function is not None) + (draft.test is not None)
        first = draft.actions[-steps] - OPS if draft.path else -1
        return first if 0 <= first < self._hops and Op.MEMBERS not in draft.actions[-steps:] else None

    def apply(self, draft: Draft, action: int) -> Draft:
        grown = draft._replace(actions=(*draft.actions, action))
        if action < OPS:
            return _operate(grown, action, self)
        at, menu = action - OPS, self.menu
        if at < self._hops:
            port = menu.hops[at]
            hop = menu.parts.hops[port]
            place = Place(menu.fit[at], "node" if port & 1 else menu.parts.schema.relations[port // 2].kind, at)
            if draft.source is None:
                return _start(grown, lang.Ends(hop), place)
            return grown._replace(path=(*draft.path, hop), end=place, many=draft.many or menu.parts.fans_out[port])
        if at < self._first_mention:
            members = menu.parts.sets[menu.sets[at - self._hops]]
            if draft.source is None or draft.end is None:
                return _start(grown, members, Place(menu.fit[at]))
            place = draft.end._replace(fit=np.where(draft.end.fit > 0, menu.fit[at], 0))
            if draft.path:
                return grown._replace(path=(*draft.path, members), end=place)
            if draft.negate:
                return _settle(grown, lang.Without(draft.source, members))
            return _settle(grown._replace(home=place), lang.Both(draft.source, members))
        return self._mention(grown._replace(used=draft.used | self._token_bits[at - self._first_mention]), at)

    def _mention(self, draft: Draft, at: int) -> Draft:
        value, source = self.menu.mentions[at - self._first_mention].value, draft.source
        if isinstance(value, str):
            assert draft.test is not None
            return _require(draft, lang.Matches(draft.path, value, MATCHES[draft.test]))
        if not isinstance(value, lang.Things):
            if draft.test is not None:
                return _compare(draft, value)
            assert isinstance(source, lang.Top) and isinstance(value, lang.Number)
            return draft._replace(source=lang.Top(source.source, source.measure, source.largest, int(value.value)))
        if source is None or draft.home is None:
            return _start(draft._replace(topic=at), value, Place(self.menu.fit[at]))
        if draft.test is not None or draft.path or draft.negate:
            return _relate(draft, value)
        assert isinstance(source, lang.Things)
        fit = np.where(self.menu.fit[at] > 0, self.menu.fit[at], draft.home.fit)
        return _settle(draft._replace(home=Place(fit)), lang.Things(source.terms + value.terms))

    def way_back(self, hop: int) -> lang.Hop:
        return self.menu.parts.hops[self.menu.hops[hop] ^ 1]


def _comparable(quantity: object, kind: str, function: lang.Function | None) -> bool:
    if isinstance(quantity, lang.Period):
        return function != "count"
    if kind == "number":
        return True
    assert isinstance(quantity, lang.Number | lang.Range)
    bounds = (quantity.value,) if isinstance(quantity, lang.Number) else (quantity.low, quantity.high)
    return all(bound == int(bound) and 1 <= bound <= 9999 for bound in bounds)


def _start(draft: Draft, source: lang.Set, place: Place) -> Draft:
    return draft._replace(source=source, origin=source, home=place, end=place)


def _settle(draft: Draft, source: lang.Set) -> Draft:
    """The draft back at its set, with nothing pending."""
    return draft._replace(
        source=source, path=(), end=draft.home, many=False, function=None, test=None, negate=False, disjoin=False
    )


def _require(draft: Draft, condition: lang.Condition) -> Draft:
    source = draft.source
    assert source is not None
    condition = lang.Not(condition) if draft.negate else condition
    if draft.disjoin and isinstance(source, lang.Where):
        earlier = source.condition.conditions if isinstance(source.condition, lang.AnyOf) else (source.condition,)
        return _settle(draft, lang.Where(source.source, lang.AnyOf((*earlier, condition))))
    return _settle(draft, lang.Where(source, condition))


def _compare(draft: Draft, operand: lang.Quantity | lang.Aggregate) -> Draft:
    assert draft.test is not None
    return _require(draft, lang.Compare(lang.Measure(draft.path, draft.function), COMPARISONS[draft.test], operand))


def _relate(draft: Draft, other: lang.Set) -> Draft:
    """Uses another set: as what to compare with, as the end of the path, or as what to leave out."""
    assert draft.source is not None
    if draft.test is not None:
        extreme: lang.Function = "maximum" if draft.test in (Op.ABOVE, Op.AT_LEAST) else "minimum"
        return _compare(draft, lang.Aggregate(other, lang.Measure(draft.path, draft.function or extreme)))
    if draft.path:
        return _require(draft, lang.Has((*draft.path, other)))
    return _settle(draft, lang.Without(draft.source, other))


def _followed(draft: Draft) -> lang.Set:
    source = draft.source
    assert source is not None
    for step in draft.path:
        source = lang.Follow(source, step) if isinstance(step, lang.Hop) else lang.Both(source, step)
    return source


def _operate(draft: Draft, op: int, grammar: Grammar) -> Draft:
    source, measure = draft.source, lang.Measure(draft.path, draft.function)
    assert source is not None and draft.end is not None and draft.home is not None and draft.origin is not None
    if op in FUNCTIONS:
        return draft._replace(function=FUNCTIONS[op])
    if op in COMPARISONS or op in MATCHES:
        return draft._replace(test=op)
    match op:
        case Op.STOP:
            return draft._replace(program=_finish(draft, measure))
        case Op.MOVE | Op.GROUP | Op.OTHER:
            moved = lang.Without(_followed(draft), draft.origin) if op == Op.OTHER else _followed(draft)
            members = ((grammar.way_back(draft.end.hop), source), draft.home) if op == Op.GROUP else None
            return _settle(draft._replace(home=draft.end, members=members), moved)
        case Op.MEMBERS:
            assert draft.members is not None
            return draft._replace(path=draft.members[0], end=draft.members[1]._replace(hop=-1), many=True)
        case Op.NOT:
            return draft._replace(negate=True)
        case Op.OR:
            return draft._replace(disjoin=True)
        case Op.HAS:
            return _require(draft, lang.Has((*draft.path, TRUE) if draft.end.kind == "boolean" else draft.path))
        case Op.LARGEST | Op.SMALLEST:
            return _settle(draft, lang.Top(source, measure, op == Op.LARGEST))
        case Op.HOLD:
            return Draft(draft.actions, held=(source, draft.home), used=draft.used)
        case Op.HELD:
            assert draft.held is not None
            return _relate(draft._replace(held=None), draft.held[0])
        case Op.TYPICAL:
            first = grammar.first_hop(draft._replace(actions=draft.actions[:-1]))
            assert first is not None
            same_things = isinstance(draft.origin, lang.Instances) and draft.home.hop < 0
            everyone = draft.origin if same_things else lang.Ends(grammar.way_back(first))
            return _compare(draft, lang.Aggregate(everyone, lang.Measure(draft.path, "average")))
        case Op.COLUMN:
            return _settle(draft._replace(columns=(*draft.columns, measure)), source)
        case Op.ASCENDING | Op.DESCENDING:
            return _settle(draft._replace(order=lang.Order(measure, op == Op.DESCENDING)), source)
        case Op.WHETHER:
            return draft._replace(program=lang.Exists(_followed(draft)))
    assert isinstance(source, lang.Things)
    measure = lang.Measure(draft.path, draft.function or "maximum")
    left, right = (lang.Aggregate(lang.Things((term,)), measure) for term in source.terms)
    return draft._replace(program=lang.Difference(left, right))


def _is_summary(columns: tuple[lang.Measure, ...], members: object) -> bool:
    return members is None and all(column.function for column in columns)


def _finish(draft: Draft, last: lang.Measure) -> lang.Program:
    assert draft.source is not None
    if not draft.columns and draft.order is None:
        if last.function == "count" and draft.members is None:
            return lang.Aggregate(_followed(draft), lang.Measure((), "count"))
        if last.function and draft.members and last.path:
            return lang.Table(draft.source, (last,))
        return lang.Aggregate(draft.source, last) if last.function else _followed(draft)
    columns = (*draft.columns, last) if last.path or last.function or not draft.columns else draft.columns
    if draft.order is None and _is_summary(columns, draft.members):
        return lang.Summary(draft.source, columns)
    # "Authors and their books' titles" pairs things up, so it leaves out whoever has nothing to be paired with.
    paired = [column.path[:1] for column in columns if _is_pairing(column)] if draft.members is None else []
    source = draft.source
    for first in dict.fromkeys(paired):
        source = lang.Where(source, lang.Has(first))
    return lang.Table(source, columns, draft.order)


def _is_pairing(column: lang.Measure) -> bool:
    first = column.path[0] if len(column.path) > 1 else None
    return isinstance(first, lang.Hop) and first.inverse and column.function != "count"
