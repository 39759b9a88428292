"""The actions that build a given program, so that the ranker can learn from it."""

from decimal import Decimal

from kbqa.programs import language as lang
from kbqa.programs.search.grammar import MAX_PATH_HOPS, TRUE, Draft, Grammar
from kbqa.programs.search.menu import Menu
from kbqa.programs.search.operators import COMPARISONS, FUNCTIONS, MATCHES, OPS, Op

_OP_OF = {name: op for table in (FUNCTIONS, COMPARISONS, MATCHES) for op, name in table.items()}


class _UnreachableError(Exception):
    """The program needs something that the menu or the grammar lacks."""


def derive(program: lang.Program, menu: Menu) -> tuple[int, ...] | None:
    """The actions, or None if the search could not build this program for this question."""
    grammar, draft = Grammar(menu), Draft()
    try:
        actions = _Deriver(menu).program(program)
    except _UnreachableError:
        return None
    for action in actions:
        if grammar.allowed(draft)[action]:
            draft = grammar.apply(draft, action)
        elif not (len(menu.hops) <= action - OPS < menu.first_mention and grammar.fit(draft)[action - OPS] >= 1):
            return None  # whereas a class that narrows nothing can be left out
    return draft.actions


class _Deriver:
    def __init__(self, menu: Menu) -> None:
        self.menu = menu
        self.actions: list[int] = []
        self.held: list[int] = []
        self.pending = 0  # hops not yet moved along
        self.origin: lang.Set | None = None
        self.ways_back: list[lang.Path] = []
        self.members: lang.Set | None = None
        self.mentioned: set[int] = set()

    def program(self, program: lang.Program) -> list[int]:
        match program:
            case lang.Aggregate(source, lang.Measure((), "count")):
                self.spine(source)
                self.actions += [Op.COUNT, Op.STOP]
            case lang.Aggregate(source, measure):
                self.columns(source, (measure,), None)
            case lang.Summary(source, measures):
                self.columns(source, measures, None)
            case lang.Table(source, columns, order):
                self.columns(source, columns, order)
            case lang.Exists(source):
                self.spine(source)
                self.actions.append(Op.WHETHER)
            case lang.Difference(lang.Aggregate(lang.Things(left), measure), lang.Aggregate(lang.Things(right), _)):
                self.spine(lang.Things(left + right))
                self.measure(measure if measure.function == "count" else lang.Measure(measure.path))
                self.actions.append(Op.DIFFERENCE)
            case lang.Difference():
                raise _UnreachableError
            case _:
                self.spine(program)
                self.actions.append(Op.STOP)
        return self.held + self.actions

    def columns(self, source: lang.Set, columns: tuple[lang.Measure, ...], order: lang.Order | None) -> None:
        self.settled(source, *(measure.path for measure in (*columns, *([order.measure] if order else []))))
        if order:
            self.measure(order.measure)
            self.actions.append(Op.DESCENDING if order.descending else Op.ASCENDING)
        for position, column in enumerate(columns, 1):
            self.measure(column)
            if position < len(columns) or (column == lang.Measure() and position > 1):
                self.actions.append(Op.COLUMN)
        self.actions.append(Op.STOP)

    def settled(self, source: lang.Set, *paths: lang.Path) -> None:
        """Builds a set that these paths will lead on from."""
        self.ways_back += paths
        self.spine(source)
        if self.pending:
            self.move(Op.MOVE)

    def move(self, op: Op) -> None:
        self.actions.append(op)
        self.pending = 0

    def spine(self, members: lang.Set) -> None:
        match members:
            case lang.Things():
                self.actions += self.things(members)
                self.origin = members
            case lang.Instances():
                self.actions.append(self.named_set(members))
            case lang.Ends(hop):
                self.actions.append(self.hop(hop))
            case lang.Follow(source, hop) if any(path[1:2] == (source,) for path in self.ways_back):
                self.settled(source)
                self.actions += [self.hop(hop), Op.GROUP]
                self.members = source
            case lang.Follow(source, hop):
                self.spine(source)
                if self.pending == MAX_PATH_HOPS:
                    self.move(Op.MOVE)
                self.actions.append(self.hop(hop))
                self.pending += 1
            case lang.Both(source, narrower):
                self.spine(source)
                self.actions.append(self.named_set(narrower))
            case lang.Without(source, others):
                self.without(source, others)
            case lang.Where(source, condition):
                self.settled(source, *_paths(condition))
                self.condition(condition)
            case lang.Top(source, measure, largest, k):
                self.settled(source, measure.path)
                self.measure(measure)
                self.actions.append(Op.LARGEST if largest else Op.SMALLEST)
                if k is not None:
                    self.actions.append(self.mention(lang.Number(Decimal(k))))
            case _:
                raise _UnreachableError

    def without(self, source: lang.Set, others: lang.Set) -> None:
        self.spine(source)
        if others == self.origin and self.pending:
            return self.move(Op.OTHER)
        if self.pending:
            self.move(Op.MOVE)
        for action in [self.named_set(others)] if isinstance(others, lang.Instances) else self.other_set(others):
            self.actions += [Op.NOT, action]
        return None

    def condition(self, condition: lang.Condition, negated: bool = False) -> None:
        match condition:
            case lang.Not(inner):
                self.condition(inner, not negated)
            case lang.AnyOf(conditions):
                for position, inner in enumerate(conditions):
                    self.actions += [Op.OR] * (position > 0 and not negated)
                    self.condition(inner, negated)
            case lang.Has() if self.is_open(condition):
                self.actions += [Op.NOT] * negated
                self.path(condition.path[:-1] if condition.path[-1] == TRUE else condition.path)
                self.actions.append(Op.HAS)
            case lang.Has((*path, last)):
                assert not isinstance(last, lang.Hop)
                for position, action in enumerate(self.other_set(last)):
                    self.actions += [Op.NOT] if negated else [Op.OR] * (position > 0)
                    self.path(tuple(path))
                    self.actions.append(action)
            case lang.Matches(steps, text, how) if how in _OP_OF:
                self.actions += [Op.NOT] * negated
                self.path(steps)
                self.actions += [_OP_OF[how], self.mention(text)]
            case lang.Compare(measure, comparison, operand):
                self.actions += [Op.NOT] * negated
                self.measure(measure)
                self.actions += [_OP_OF[comparison], self.operand(operand)]
            case _:
                raise _UnreachableError

    def is_open(self, condition: lang.Has) -> bool:
        last = condition.path[-1]
        return isinstance(last, lang.Hop | lang.Instances) or last in (self.members, TRUE)

    def operand(self, operand: lang.Quantity | lang.Aggregate) -> int:
        if not isinstance(operand, lang.Aggregate):
            return self.mention(operand)
        return Op.TYPICAL if operand.measure.function == "average" else self.other_set(operand.source)[0]

    def other_set(self, members: lang.Set) -> list[int]:
        if isinstance(members, lang.Things):
            return self.things(members)
        if self.held:
            raise _UnreachableError
        nested = _Deriver(self.menu)
        nested.mentioned = self.mentioned
        nested.settled(members)
        self.held = [*nested.held, *nested.actions, Op.HOLD]
        return [Op.HELD]

    def measure(self, measure: lang.Measure) -> None:
        self.path(measure.path)
        if measure.function:
            self.actions.append(_OP_OF[measure.function])

    def path(self, path: lang.Path) -> None:
        if self.members is not None and path[1:2] == (self.members,):
            self.actions.append(Op.MEMBERS)
            path = path[2:]
        self.actions += [self.hop(step) if isinstance(step, lang.Hop) else self.named_set(step) for step in path]

    def hop(self, hop: lang.Hop) -> int:
        schema = self.menu.parts.schema
        port = schema.relation_port(hop.relation, hop.inverse) if hop.relation in schema.relation_index else -1
        if port not in self.menu.hops:
            raise _UnreachableError
        return OPS + self.menu.hops.index(port)

    def named_set(self, members: lang.Set) -> int:
        for position, chosen in enumerate(self.menu.sets):
            if self.menu.parts.sets[chosen] == members:
                return OPS + len(self.menu.hops) + position
        raise _UnreachableError

    def things(self, things: lang.Things) -> list[int]:
        """One mention for each term, in the question's order."""
        found = set()
        for term in things.terms:
            naming = [at for at, each in enumerate(self.menu.mentions) if any(n.term == term for n in each.nodes)]
            if not naming:
                raise _UnreachableError
            found.add(naming[0])
        ordered = sorted(found, key=lambda at: self.menu.mentions[at].start)
        return [OPS + self.menu.first_mention + at for at in ordered]

    def mention(self, value: lang.Quantity | str) -> int:
        for at, mention in enumerate(self.menu.mentions):
            same = mention.value.lower() == str(value).lower() if isinstance(mention.value, str) else False
            if at not in self.mentioned and (same or mention.value == value):
                self.mentioned.add(at)
                return OPS + self.menu.first_mention + at
        raise _UnreachableError


def _paths(condition: lang.Condition) -> list[lang.Path]:
    match condition:
        case lang.Not(inner):
            return _paths(inner)
        case lang.AnyOf(conditions):
            return [path for inner in conditions for path in _paths(inner)]
        case lang.Compare(measure):
            return [measure.path]
    return [condition.path]
