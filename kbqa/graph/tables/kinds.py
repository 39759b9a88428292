"""Telling a table of triples from an ordinary table."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from kbqa.errors import InputError
from kbqa.graph.exclusion import name_key
from kbqa.graph.tables.cells import looks_like_value
from kbqa.textfiles import LONG_SEPARATOR, Table

TableKind = Literal["triples", "rows"]

_ROLES = (
    re.compile(r"s|h|subj(ect)?|head(entity)?|source|src|from|entity1?|node1|e1|start"),
    re.compile(r"p|r|pred(icate)?|rel(ation(ship)?)?(type)?|property|attribute|edge(type)?"),
    re.compile(r"o|t|obj(ect)?|tail(entity)?|target|dst|to|entity2|node2|e2|end|value"),
)
_IDENTIFYING_HEADER = re.compile(r"(.*[\s_])?(id|name|title|code|label)", re.IGNORECASE)
_QUALIFIED = re.compile(r"[a-z](://|[/.:#]|__)[a-z]")  # foaf:knows, people.person.gender
_SAMPLED_ROWS = 100_000
_CONVINCING_ROWS = 20


def triple_header(cells: Sequence[str]) -> list[int] | None:
    """Where the subject, predicate and object are, if the first three cells name them."""
    found = [[index for index, cell in enumerate(cells[:3]) if role.fullmatch(name_key(cell))] for role in _ROLES]
    return [index for (index,) in found] if all(len(indices) == 1 for indices in found) else None


def table_kind(table: Table, path: Path) -> TableKind:
    first = table.rows[0].cells
    if triple_header(first):
        if len(first) == 3:
            return "triples"
        raise _undecided(table, path)
    widths = Counter(len(row.cells) for row in table.rows[:_SAMPLED_ROWS])
    if set(widths) == {1}:
        raise InputError(
            "found no tab, comma, semicolon or vertical bar between cells; for a single column, use --table rows", path
        )
    if widths.most_common(1)[0][0] != 3 and len(first) != 3:
        return "rows"
    # Exports that were joined into one file repeat their header.
    body = [row.cells for row in table.rows[1:_SAMPLED_ROWS] if len(row.cells) == 3 and row.cells != first]
    subjects, middles, objects = ([cells[index] for cells in body if cells[index]] for index in range(3))
    if len(first) > 3 or (middles and 2 * sum(map(looks_like_value, middles)) > len(middles)):
        return "rows"
    # A header's words do not come again among the data.
    recurs = len(first) < 3 or first[1] in middles or not {first[0], first[2]}.isdisjoint(subjects + objects)
    if table.separator == LONG_SEPARATOR or recurs or looks_like_value(first[-1]):
        return "triples"
    if _QUALIFIED.search(first[1]) and 2 * sum(bool(_QUALIFIED.search(cell)) for cell in middles) >= len(middles):
        return "triples"
    if body and len(set(subjects)) == len(subjects) and not _ROLES[1].fullmatch(name_key(first[1])):
        unlike_predicates = all(cell[0].isupper() and "_" not in cell for cell in middles)
        if (
            _IDENTIFYING_HEADER.fullmatch(first[0])
            or (len(objects) > 1 and all(map(looks_like_value, objects)))
            or len(body) >= max(_CONVINCING_ROWS, 3 * len(set(middles)))  # middle cells recur, but not the first
            or (unlike_predicates and (first[1].islower() or len(body) >= _CONVINCING_ROWS))
        ):
            return "rows"
    raise _undecided(table, path)


def _undecided(table: Table, path: Path) -> InputError:
    return InputError(
        "these columns could be triples (subject, relation, object) or rows under a header; "
        "say which with --table triples or --table rows",
        path,
        table.rows[0].line,
    )
