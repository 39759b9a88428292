"""From a meaning to its one canonical program on a rendered graph.

A program has one spine. It starts at the most deeply nested positive mention (the first in the text among equals), or
else at a class, and runs outward to the answer. Everything else hangs on it as conditions.
"""

from __future__ import annotations

from functools import reduce

from kbqa.datasets.generated import meanings
from kbqa.datasets.generated.grammar import Unsuitable
from kbqa.datasets.generated.meanings import Amount, Group, Related, Restriction, Sharing, Tally, Valued
from kbqa.datasets.generated.ontology import Attribute, Feature, Kind, Role
from kbqa.datasets.generated.population import Entity
from kbqa.datasets.generated.rendering import LABEL, TRUE, Layout, backwards
from kbqa.graph.terms import Term
from kbqa.programs import language as lang
from kbqa.programs.language import Hop, Measure, Path

MAX_CONDITION_HOPS = 3
MAX_SPINE_HOPS = 5


class Withheld(Exception):
    """The meaning needs a feature that the graph lacks."""


class Translator:
    """Translates the meaning of one question."""

    def __init__(self, layout: Layout, text: str) -> None:
        self.layout, self.text = layout, text
        self.nested_sets = self.spine_hops = 0

    def path(self, feature: Feature) -> tuple[Hop, ...]:
        if feature not in self.layout.paths:
            raise Withheld
        return self.layout.paths[feature]

    def back(self, feature: Feature) -> tuple[Hop, ...]:
        return self.path(feature.reverse) if isinstance(feature, Role) else backwards(self.path(feature))

    def follow(self, source: lang.Set, path: tuple[Hop, ...]) -> lang.Set:
        self.spine_hops += len(path)
        if self.spine_hops > MAX_SPINE_HOPS:
            raise Unsuitable
        if (
            path
            and path[0] in self.layout.side_hops
            and isinstance(source, lang.Follow)
            and (source.hop,) == backwards(path[:1])
        ):
            source, path = source.source, path[1:]  # already at the side table's rows
        return reduce(lang.Follow, path, source)

    def grouped(self, members: lang.Set, key: Attribute, measured: Attribute | None) -> tuple[lang.Set, Path]:
        """The keys, and the path from a key back to its members or on to their attribute."""
        *approach, last = self.path(key)
        further = self.path(measured) if measured else ()
        members = self.follow(members, tuple(approach))
        if approach and further:
            further = further[1:] if further[0] == approach[0] else backwards(tuple(approach)) + further
        return self.follow(members, (last,)), (*backwards((last,)), members, *further)

    def things(self, *entities: Entity) -> lang.Things:
        return lang.Things(tuple(Term(self.layout.iris[entity]) for entity in entities))

    def values(self, condition: Valued) -> lang.Things:
        self.path(condition.attribute)
        return lang.Things(tuple(self.layout.values[condition.attribute, value] for value in condition.values))

    def members(self, group: Group, then: Feature | None = None) -> lang.Set:
        """The group as a spine. `then` is what will be asked of it, which may stand in for a missing class."""
        if group.named:
            named: lang.Set = self.things(*group.named)
            return reduce(lang.Where, (self.condition(pin, group) for pin in group.conditions), named)
        conditions = list(group.conditions)
        tallies = [c.tally for c in conditions if isinstance(c, meanings.Counted)]
        if group.ranking and isinstance(group.ranking.by, Tally):
            tallies.append(group.ranking.by)
        grouped = next((tally for tally in tallies if not tally.members.bare), None)
        keyed = None
        if grouped:
            keyed = self.members(grouped.members, grouped.role.reverse)
            spine = self.arrive(keyed, self.back(grouped.role), group)
        elif (start := max(conditions, key=self.priority, default=None)) and self.priority(start)[0]:
            conditions.remove(start)
            spine = self.start(start, group)
        else:
            spine = self.everything(group, then)
            if isinstance(spine, lang.Ends):
                implied = lang.Has(backwards((spine.hop,)))
                conditions = [c for c in conditions if not _is_any(c) or self.condition(c, group) != implied]
        for condition in conditions:
            if isinstance(condition, meanings.Excepting):
                spine = lang.Without(spine, self.things(condition.entity))
            else:
                spine = lang.Where(spine, self.condition(condition, group, keyed))
        if group.ranking:
            by, largest, k = group.ranking
            spine = lang.Top(
                spine, self.tally(by, keyed) if isinstance(by, Tally) else Measure(self.path(by)), largest, k
            )
        return spine

    def priority(self, condition: Restriction) -> tuple[int, int, int]:
        """Its claim to start the spine: 2 for a mention and 1 for a described set, then its depth and earliness."""
        if condition.negated:
            return 0, 0, 0
        if isinstance(condition, Valued):
            return 2, 1, -self.text.find(condition.values[0])
        if isinstance(condition, Sharing):
            return 2, 2, -self.text.find(condition.entity.name)
        if not isinstance(condition, Related) or condition.group.bare:
            return 0, 0, 0
        if condition.group.named:
            return 2, 1, -self.text.find(condition.group.named[0].name)
        claim, depth, position = max(map(self.priority, condition.group.conditions), default=(0, 0, 0))
        return max(claim, 1), depth + 1, position

    def start(self, condition: Restriction, group: Group) -> lang.Set:
        if isinstance(condition, Valued):
            return self.arrive(self.values(condition), self.back(condition.attribute), group)
        if isinstance(condition, Sharing):
            topic = self.things(condition.entity)
            shared = self.follow(topic, self.path(condition.feature))
            return self.arrive(shared, self.back(condition.feature), group, without=topic)
        assert isinstance(condition, Related)
        return self.arrive(self.members(condition.group, condition.role.reverse), self.back(condition.role), group)

    def arrive(
        self, source: lang.Set, path: tuple[Hop, ...], group: Group, without: lang.Set | None = None
    ) -> lang.Set:
        spine = self.follow(source, path)
        if without:
            spine = lang.Without(spine, without)
        return reduce(lang.Both, self.narrowing(path, group), spine)

    def narrowing(self, path: tuple[Hop, ...], group: Group) -> tuple[lang.Set, ...]:
        """The group's class, where the path alone would also reach other things."""
        if not group.subclass and (not group.kind_said or self.layout.reach[path[-1]] <= {group.kind}):
            return ()
        if not self.layout.style.classes:
            raise Unsuitable
        return (self.everything(group),)

    def everything(self, group: Group, then: Feature | None = None) -> lang.Set:
        if group.subclass:
            attribute, value = group.subclass
            return lang.Instances(self.layout.subclasses[attribute][value])
        if self.layout.style.classes:
            return lang.Instances(self.layout.classes[group.kind])
        return lang.Ends(self.defining_hop(group.kind, [*_features(group), then]))

    def defining_hop(self, kind: Kind, used: list[Feature | None]) -> Hop:
        """A hop that reaches this kind alone: one that the question uses, or one whose label names the kind."""
        naming = [role for role in kind.roles if set(role.reverse.nouns) & set(kind.nouns)]
        for feature in (*used, *naming, *kind.roles):
            if (
                feature
                and self.layout.paths.get(feature)
                and self.layout.reach[hop := self.back(feature)[-1]] == {kind}
            ):
                return hop
        raise Unsuitable

    def tally(self, tally: Tally, members: lang.Set | None = None) -> Measure:
        path = self.path(tally.role)
        within = self.narrowing(path, tally.members) if tally.members.bare else (members,)
        if None in within:
            raise Unsuitable
        further = self.path(tally.attribute) if tally.attribute else ()
        return Measure(_short((*path, *filter(None, within), *further)), tally.function)

    def nested(self, group: Group) -> lang.Set:
        self.nested_sets += not group.named
        if self.nested_sets > 1:
            raise Unsuitable
        return self.members(group)

    def condition(self, condition: Restriction, group: Group, keyed: lang.Set | None = None) -> lang.Condition:
        positive = self.positive(condition, group, (), keyed)
        return lang.Not(positive) if condition.negated else positive

    def positive(
        self, condition: Restriction, group: Group, via: Path, keyed: lang.Set | None = None
    ) -> lang.Condition:
        """The condition, as it holds of what lies at the end of `via`."""
        match condition:
            case Valued(attribute):
                return lang.Has(_short((*via, *self.path(attribute), self.values(condition))))
            case meanings.Compared(attribute, "=", Amount(alternative=Amount() as second) as first):
                measure = Measure(_short((*via, *self.path(attribute))))
                return lang.AnyOf(tuple(lang.Compare(measure, "=", amount.quantity) for amount in (first, second)))
            case meanings.Compared(attribute, comparison, operand):
                measure = Measure(_short((*via, *self.path(attribute))))
                return lang.Compare(
                    measure,
                    comparison,
                    self.operand(condition, group) if not isinstance(operand, Amount) else operand.quantity,
                )
            case meanings.Flagged(attribute):
                return lang.Has(_short((*via, *self.path(attribute), lang.Things((TRUE,)))))
            case meanings.Spelled(attribute, text, how):
                if not self.path(attribute) and not self.layout.style.labelled_entities:
                    raise Unsuitable
                return lang.Matches(_short((*via, *(self.path(attribute) or (Hop(LABEL),)))), text, how)
            case meanings.Counted(tally, comparison, amount) if not via:
                return lang.Compare(self.tally(tally, keyed), comparison, amount.quantity)
            case meanings.Alternatives(options) if not via:
                return lang.AnyOf(tuple(self.condition(option, group) for option in options))
            case Related(role, inner):
                path = (*via, *self.path(role))
                if (
                    inner.named
                    or inner.ranking
                    or len(inner.conditions) > 1
                    or any(c.negated for c in inner.conditions)
                ):
                    return lang.Has(_short((*path, self.nested(inner))))
                path += self.narrowing(self.path(role), inner)
                return self.positive(inner.conditions[0], inner, path) if inner.conditions else lang.Has(_short(path))
        raise Unsuitable

    def operand(self, condition: meanings.Compared, group: Group) -> lang.Aggregate:
        path = self.path(condition.attribute)
        if isinstance(condition.operand, Group):
            extreme: lang.Function = "maximum" if condition.comparison == ">" else "minimum"
            return lang.Aggregate(self.nested(condition.operand), Measure(path, extreme))
        # After a mention, "the average" could be that of the class or of the things mentioned.
        if any(self.priority(other)[0] for other in group.conditions):
            raise Unsuitable
        return lang.Aggregate(self.everything(group), Measure(path, "average"))


def _is_any(condition: Restriction) -> bool:
    return isinstance(condition, Related) and condition.group.bare


def _features(group: Group) -> list[Feature]:
    """The features that all of the group's members have."""
    features: list[Feature] = []
    for condition in group.conditions:
        if isinstance(condition, meanings.Compared) or (isinstance(condition, Related) and not condition.negated):
            features.append(condition.role if isinstance(condition, Related) else condition.attribute)
        elif isinstance(condition, meanings.Counted):
            features.append(condition.tally.role)
    if group.ranking:
        features.append(group.ranking.by if isinstance(group.ranking.by, Attribute) else group.ranking.by.role)
    return features


def _short(path: Path) -> Path:
    if sum(isinstance(step, Hop) for step in path) > MAX_CONDITION_HOPS:
        raise Unsuitable
    return path
