"""What the machine's instructions can say. The generator writes plans, and the decoder learns to read them."""

from typing import Literal, NamedTuple, get_args

from kbqa.vision.ontology import Group

Kind = Literal["name", "attribute", "choose", "all", "any", "same", "different", "count", "other"]
KINDS: tuple[Kind, ...] = get_args(Kind)

CHAINS, HOPS = 2, 3
SLOT_GROUPS: tuple[Group, ...] = ("name", "attribute", "attribute", "relation")  # the instructions of one hop
SLOTS = len(SLOT_GROUPS)
# The last hop leads nowhere, so its last instruction holds the chain's topic instead.
TOPIC = (HOPS - 1, SLOTS - 1)


class Hop(NamedTuple):
    """A description of objects, and how they relate to those of the next hop."""

    name: str | None = None
    attributes: tuple[tuple[str, bool], ...] = ()  # each with whether it is negated
    relation: str | None = None
    inverse: bool = False  # whether the next hop's object is the relation's subject

    def having(self, attribute: str, negated: bool = False) -> "Hop":
        return self._replace(attributes=(*self.attributes, (attribute, negated)))


Chain = tuple[Hop, ...]  # from the objects that are asked about, outwards


class Plan(NamedTuple):
    kind: Kind
    chains: tuple[Chain, ...] = ()
    topics: tuple[tuple[Group, str], ...] = ()  # for each chain: what is asked of it, or the option it stands for
