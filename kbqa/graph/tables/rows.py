"""Ordinary tables: a row is an entity, a column is a relation, and a column of another table's keys is a link."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

from pyoxigraph import Literal, NamedNode, Quad

from kbqa.graph.tables.cells import NEARLY_ALL, is_missing
from kbqa.graph.tables.naming import full_iri
from kbqa.graph.tables.sheets import KEY_ENDING, Column, Sheet, numbered, table_words
from kbqa.graph.vocabulary import LABEL, TYPE
from kbqa.textfiles import Table

_WITHIN_TABLE = re.compile(r"\b(manager|parent|supervisor|boss|mentor|reports to)\b")

Targets = dict[str, NamedNode]


def row_quads(tables: dict[Path, Table], exclude: Collection[str]) -> Iterator[Quad]:
    paths = sorted(tables)
    slugs = numbered(table_words(path).replace(" ", "_") for path in paths)
    sheets = [Sheet(path, tables[path], slug, exclude) for path, slug in zip(paths, slugs, strict=True)]
    keys = {sheet: _keys(sheet) for sheet in sheets}
    for sheet in sheets:
        yield Quad(sheet.class_iri, LABEL, Literal(sheet.words))
        for node, label in zip(sheet.nodes, sheet.labels, strict=True):
            yield Quad(node, TYPE, sheet.class_iri)
            if label:
                yield Quad(node, LABEL, Literal(label))
        for column in sheet.columns:
            yield from _column_quads(sheet, column, _link_targets(sheet, column, keys))


def _column_quads(sheet: Sheet, column: Column, targets: Targets) -> Iterator[Quad]:
    @cache
    def read(cell: str) -> NamedNode | Literal | None:
        if cell in targets:
            return targets[cell]
        if not cell or ((column.values or targets) and is_missing(cell)):
            return None
        return column.values[cell] if cell in column.values else full_iri(cell) or Literal(cell)

    words = (targets and KEY_ENDING.sub("", column.words)) or column.words
    yield Quad(column.predicate, LABEL, Literal(words))
    for node, cell in zip(sheet.nodes, column.cells, strict=True):
        if (value := read(cell)) is not None:
            yield Quad(node, column.predicate, value)


def _keys(sheet: Sheet) -> list[tuple[str, Targets]]:
    """What other columns can call a table's rows by, each with its header: the key, and names that no two share."""
    repeats = Counter(sheet.labels)
    names = {label: node for label, node in zip(sheet.labels, sheet.nodes, strict=True) if repeats[label] == 1}
    by_key = [(sheet.key.words, dict(zip(sheet.key.cells, sheet.nodes, strict=True)))] if sheet.key else []
    return [*by_key, ("", {label: node for label, node in names.items() if label})]


def _link_targets(sheet: Sheet, column: Column, keys: dict[Sheet, list[tuple[str, Targets]]]) -> Targets:
    cells = [cell for cell in column.distinct if not is_missing(cell)]
    identifies = column is sheet.key or column in sheet.name_columns
    announced, unannounced = [], []
    for other, options in keys.items():
        for header, targets in options:
            if not cells or (other is sheet and identifies):
                continue
            share = sum(map(targets.__contains__, cells)) / len(cells)
            if other is sheet:
                is_announced = bool(_WITHIN_TABLE.search(column.words))
            else:
                is_announced = other.is_named_in(column.words) or (header == column.words and " " in header)
            if is_announced and share >= 0.5 and _may_hold_keys(column, other):
                announced.append((share, targets))
            elif share >= NEARLY_ALL and not column.values and not identifies:  # small numbers match any table's keys
                unannounced.append(targets)
    if announced:
        return max(announced, key=lambda option: option[0])[1]
    return unannounced[0] if len(unannounced) == 1 else {}


def _may_hold_keys(column: Column, other: Sheet) -> bool:
    """`number of orders` and `orders` count orders, where `order` and `order id` name one."""
    is_plural = column.words.endswith("s") and column.words.split()[-1] in other.words.split()
    return not (column.values and is_plural)
