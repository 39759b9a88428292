"""The domains in `domains/*.txt`: kinds of things, their attributes and links, and the words for each.

    = films                                  a domain; kinds that it names but lacks come from the domain "shared"
    film, movie / flick: $title; FLAGS       a kind: nouns (those after / are never labels) and a pattern for names
      number budget: 1000-9000; OPTIONS      also count (its nouns are the things counted) and date (a range of years)
      value genre: comedy, France=French     a value, with the adjective for it if that differs
      text slogan: $title
      flag restored, remastered:             true or false, and said as an adjective
      one person: director; OPTIONS          a link to one or `many` of a kind, with the nouns for what it leads to
      + price age|born                       attributes of the shared kind "trait", by their first noun

Flags of a kind: person, place, titled. A kind with no pattern has no names.
Options of an attribute: `verb` (predicates; # stands for the amount, ^ for the past), `adj high / low`, `unit`, `ask`
(whole questions about @), and the flags size (what "biggest" means), level (one is "in grade 9"), and adjective and
noun (how values can be used).
Options of a link: `verb` and `prep` from the owner, `back`, `backprep` and `as` (nouns) from the other end, `ask`,
`peer` and `peers` (verbs and nouns for owners that share a target) with their `back` forms, and the flags mutual and
within.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache, cached_property

from kbqa.datasets.generated import english
from kbqa.datasets.generated.grammar import data_lines

_KIND_OPTIONS = {"person", "place", "titled"}
_ATTRIBUTE_OPTIONS = {"verb", "adj", "unit", "ask", "size", "level", "adjective", "noun"}
_LINK_OPTIONS = {"verb", "prep", "back", "backprep", "as", "ask", "backask", "mutual", "within"} | {
    side + key for side in ("", "back") for key in ("peer", "peers")
}


@dataclass(eq=False)
class Worded:
    labels: list[str]  # what a graph may call it
    nouns: list[str]  # what people may call it


@dataclass(eq=False)
class Attribute(Worded):
    type: str  # number, count, date, value, text, flag, or the name or id that a rendering adds
    source: str = ""  # its range, values or pattern
    frames: list[str] = field(default_factory=list)
    asks: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    adjectives: tuple[list[str], list[str]] = field(default_factory=lambda: ([], []))  # for little, for much
    flags: frozenset[str] = frozenset()
    values: dict[str, str] = field(default_factory=dict)  # each with its adjective

    @property
    def ordered(self) -> bool:
        return self.type in ("number", "count", "date")

    @property
    def discrete(self) -> bool:
        """Whether things often have the very same number."""
        if self.type == "date":
            return any("year" in label for label in self.labels)
        return self.ordered and "." not in self.source and int(self.source.partition("-")[2]) <= 25


@dataclass(eq=False)
class Kind(Worded):
    names: str
    flags: frozenset[str]
    attributes: list[list[Attribute]] = field(default_factory=list)  # a world takes at most one of each list
    roles: list[Role] = field(default_factory=list)


@dataclass(eq=False)
class Role(Worded):
    """One direction of a link. Its nouns say what the target is to the owner; the owner is its frames' subject."""

    owner: Kind
    target: Kind
    single: bool
    frames: list[str]
    prepositions: list[str]
    asks: list[str]
    flags: frozenset[str] = frozenset()
    peer_frames: list[str] = field(default_factory=list)
    peer_nouns: list[str] = field(default_factory=list)
    reverse: Role = field(init=False, repr=False)

    @cached_property
    def only(self) -> bool:
        """Whether the two kinds alone tell which link is meant, and in which direction."""
        return self.owner is not self.target and sum(role.target is self.target for role in self.owner.roles) == 1


Feature = Attribute | Role


@dataclass(frozen=True)
class Domain:
    name: str
    kinds: list[Kind]
    links: list[Role]  # in the direction written


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _marked(text: str) -> list[str]:
    return [english.mark(item) for item in _items(text)]


def _nouns(text: str) -> tuple[list[str], list[str]]:
    return _items(text.partition("/")[0]), _items(text.replace("/", ","))


def _fields(line: str, allowed: set[str]) -> tuple[str, str, dict[str, str]]:
    head, _, rest = line.partition(":")
    first, *others = (part.strip() for part in rest.split(";"))
    options = {key: value for key, _, value in (other.partition(" ") for other in others)}
    if not options.keys() <= allowed:
        raise ValueError(f"unknown option in {line!r}")
    return head.strip(), first, options


def _attribute(type_: str, line: str) -> Attribute:
    nouns, source, options = _fields(line, _ATTRIBUTE_OPTIONS)
    high, _, low = options.get("adj", "").partition("/")
    if "size" in options:
        high, low = high + ", big, large", low + ", small"
    values = (item.partition("=") for item in _items(source) if type_ == "value")
    return Attribute(
        *_nouns(nouns),
        type_,
        source,
        frames=_marked(options.get("verb", "")),
        asks=_marked(options.get("ask", "")),
        units=_items(options.get("unit", "")),
        adjectives=(_items(low), _items(high)),
        flags=frozenset(options),
        values={value: adjective or value for value, _, adjective in values},
    )


def _link(owner: Kind, target: Kind, single: bool, nouns: str, options: dict[str, str]) -> Role:
    def frames(own: str, other: str) -> list[str]:
        passives = map(english.passive, _marked(options.get(other, "")))
        # People prefer the active voice.
        return _marked(options.get(own, "")) * 2 + [frame for frame in passives if frame]

    def role(nouns: str, owner: Kind, target: Kind, single: bool, frames: list[str], side: str) -> Role:
        prepositions, asks = _items(options.get(side + "prep", "")), _marked(options.get(side + "ask", ""))
        peers = _marked(options.get(side + "peer", "")), _items(options.get(side + "peers", ""))
        return Role(*_nouns(nouns), owner, target, single, frames, prepositions, asks, frozenset(options), *peers)

    forward = role(nouns, owner, target, single, frames("verb", "back"), "")
    backward = forward
    if "mutual" not in options:
        backward = role(options.get("as", ""), target, owner, False, frames("back", "verb"), "back")
        target.roles.append(backward)
    owner.roles.append(forward)
    forward.reverse, backward.reverse = backward, forward
    return forward


def _first_noun(line: str) -> str:
    return _nouns(line.partition(":")[0])[0][0]


def _domain(name: str, own: dict[str, list[str]], shared: dict[str, list[str]]) -> Domain:
    traits = {_first_noun(line.partition(" ")[2]).replace(" ", "_"): line for line in shared["trait"][1:]}
    kinds: dict[str, Kind] = {}
    links = []

    def build(key: str) -> Kind:
        if key in kinds:
            return kinds[key]
        heading, *lines = own.get(key) or shared[key]
        nouns, names, flags = _fields(heading, _KIND_OPTIONS)
        kind = kinds[key] = Kind(*_nouns(nouns), names, frozenset(flags))
        for line in lines:
            type_, _, rest = line.partition(" ")
            if type_ == "+":
                for choices in rest.split():
                    kind.attributes.append([_attribute(*traits[trait].split(" ", 1)) for trait in choices.split("|")])
            elif type_ in ("one", "many"):
                target, nouns, options = _fields(rest, _LINK_OPTIONS)
                links.append(_link(kind, build(target), type_ == "one", nouns, options))
            else:
                kind.attributes.append([_attribute(type_, rest)])
        return kind

    for key in own:
        build(key)
    return Domain(name, list(kinds.values()), links)


@cache
def domains() -> list[Domain]:
    blocks: dict[str, dict[str, list[str]]] = {}
    for line in data_lines("domains"):
        if line.startswith("="):
            kinds = blocks[line[1:].strip()] = {}
        elif line.startswith(" "):
            next(reversed(kinds.values())).append(line.strip())
        else:
            kinds[_first_noun(line)] = [line]
    shared = blocks.pop("shared")
    return [_domain(name, kinds, shared) for name, kinds in blocks.items()]
