from collections.abc import Iterator
from pathlib import Path

from pyoxigraph import Literal, NamedNode, Quad

from kbqa.graph.tables.naming import ENTITY, RELATION, escape, in_words
from kbqa.graph.vocabulary import LABEL
from kbqa.textfiles import Row


def triple_quads(tables: dict[Path, list[Row]]) -> Iterator[Quad]:
    for rows in tables.values():
        for _, (s, p, o) in rows:
            a, b, c = NamedNode(ENTITY + escape(s)), NamedNode(RELATION + escape(p)), NamedNode(ENTITY + escape(o))
            yield from (Quad(a, b, c), Quad(a, LABEL, Literal(s)), Quad(c, LABEL, Literal(o)))
            yield Quad(b, LABEL, Literal(in_words(p)))
