"""What a question itself brings to a program: the nodes, quantities and bits of text that it mentions."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from kbqa.graph.schema import Node, Schema
from kbqa.programs.language import Quantity, Things
from kbqa.programs.quantities import find_quantities
from kbqa.programs.search.lexicon import Token
from kbqa.state import Link
from kbqa.words import STOP_WORDS, fold, stem

MAX_LINKS, MAX_QUANTITIES, MAX_TEXTS = 14, 8, 6
CROWD = 12  # the linker caps its links, so this many things of one name may not be all of them
_QUOTED = re.compile(r"""(?<!\w)(?:"([^"]+)"|“([^”]+)”|‘([^’]+)’|'([^']+)')(?!\w)""")
_TEXT_CUES = frozenset(map(stem, ("contain", "include", "start", "begin", "end", "substring", "letter", "word")))


class Mention(NamedTuple):
    start: int  # characters
    end: int
    value: Things | Quantity | str
    links: tuple[Link, ...] = ()  # several when namesakes are alike in every way that a program could tell apart
    quoted: bool = False

    @property
    def nodes(self) -> tuple[Node, ...]:
        return tuple(link.node for link in self.links)

    @property
    def ports(self) -> Sequence[int]:
        if len(self.links) == 1:
            return self.links[0].node.ports
        return sorted({port for link in self.links for port in link.node.ports})


def find_mentions(text: str, tokens: Sequence[Token], links: Sequence[Link], schema: Schema) -> list[Mention]:
    """Links first, then quantities, then texts."""
    quoted = {found.span(found.lastindex or 0): found[found.lastindex or 0] for found in _QUOTED.finditer(text)}
    mentions = [
        Mention(*group[0][:2], Things(tuple(link.node.term for link in group)), tuple(group), group[0][:2] in quoted)
        for group in _namesake_groups(links, schema)[:MAX_LINKS]
    ]
    mentions += [Mention(start, end, quantity) for start, end, quantity in find_quantities(text)[:MAX_QUANTITIES]]
    texts = [Mention(*span, inner, quoted=True) for span, inner in quoted.items()] or _cued_texts(text, tokens)
    return mentions + texts[:MAX_TEXTS]


def _namesake_groups(links: Sequence[Link], schema: Schema) -> list[list[Link]]:
    first_class = 2 * len(schema.relations)
    named_spans = Counter(link[:2] for link in links if link.node.term.type == "uri")
    valued_spans = {link[:2] for link in links if link.source == "value"}
    groups: dict[object, list[Link]] = {}
    for link in links:
        node = link.node
        is_value = node.term.type == "literal"
        if named_spans[link[:2]] >= CROWD:
            if link.source == "property" and link[:2] in valued_spans:
                continue  # the name as a value leads to all of them
        elif is_value and link[:2] in named_spans and all(schema.relations[port // 2].naming for port in node.ports):
            continue  # the name as a value says nothing that its entity does not
        likeness = tuple(port for port in node.ports if port >= first_class) or node.ports
        name = fold(node.label) if is_value or link.match != "exact" else ""
        group = groups.setdefault((link.start, link.end, link.match, name, is_value, likeness), [])
        if all(node.term != other.node.term for other in group):
            group.append(link)
    return list(groups.values())


def _cued_texts(text: str, tokens: Sequence[Token]) -> list[Mention]:
    """Unquoted words that may be text to look for, as in "names that start with Al"."""
    cue = next((index for index, token in enumerate(tokens) if stem(token.word) in _TEXT_CUES), None)
    if cue is None:
        return []
    return [
        Mention(token.start, token.end, text[token.start : token.end])
        for token in tokens[cue + 1 :]
        if token.word.isalnum()
        and (token.word not in STOP_WORDS or len(token.word) == 1)
        and stem(token.word) not in _TEXT_CUES
    ]
