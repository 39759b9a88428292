"""What a question describes, in the domain's terms: apart from any wording and any graph."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from kbqa.datasets.generated.ontology import Attribute, Feature, Kind, Role
from kbqa.datasets.generated.population import Entity
from kbqa.programs.language import Comparison, Function, Quantity


@dataclass(frozen=True)
class Amount:
    quantity: Quantity
    text: str
    upper_text: str = ""  # the other end of a range
    alternative: Amount | None = None  # "9 or 10"


@dataclass(eq=False)
class Group:
    """Some things of one kind: those named, or those that meet the conditions and then the ranking."""

    kind: Kind
    named: tuple[Entity, ...] = ()
    conditions: list[Restriction] = field(default_factory=list)
    ranking: Ranking | None = None
    subclass: tuple[Attribute, str] | None = None
    many: bool = True
    definite: bool = True
    # Set by the wording. A program keeps to a class only if the question says so.
    kind_said: bool = False

    @property
    def bare(self) -> bool:
        return not (self.named or self.conditions or self.ranking)


class Tally(NamedTuple):
    """How many related things there are, or a function of one of their attributes."""

    role: Role
    members: Group
    function: Function = "count"
    attribute: Attribute | None = None


class Ranking(NamedTuple):
    by: Attribute | Tally
    largest: bool
    k: int | None = None


@dataclass(eq=False)
class Restriction:
    negated: bool = field(default=False, kw_only=True)


@dataclass(eq=False)
class Related(Restriction):
    role: Role
    group: Group


@dataclass(eq=False)
class Valued(Restriction):
    attribute: Attribute
    values: tuple[str, ...]


@dataclass(eq=False)
class Flagged(Restriction):
    attribute: Attribute


@dataclass(eq=False)
class Compared(Restriction):
    attribute: Attribute
    comparison: Comparison
    operand: Amount | Group | None  # None is the average


@dataclass(eq=False)
class Counted(Restriction):
    tally: Tally
    comparison: Comparison
    amount: Amount


@dataclass(eq=False)
class Spelled(Restriction):
    attribute: Attribute
    text: str
    how: Literal["contains", "starts", "ends"]


@dataclass(eq=False)
class Sharing(Restriction):
    """Having the same value or related thing as an entity, and not being that entity."""

    feature: Feature
    entity: Entity


@dataclass(eq=False)
class Excepting(Restriction):
    entity: Entity


@dataclass(eq=False)
class Alternatives(Restriction):
    options: tuple[Restriction, ...]
