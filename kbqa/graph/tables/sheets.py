"""An ordinary table as typed columns, with a name and an IRI for each row."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pyoxigraph import NamedNode

from kbqa.errors import InputError
from kbqa.graph.tables.cells import NEARLY_ALL, Values, is_missing, looks_like_value, read_values
from kbqa.graph.tables.naming import CLASS, ENTITY, RELATION, as_it_looks, escape, full_iri, is_excluded
from kbqa.textfiles import Row, Table, file_stem
from kbqa.words import identifier_words, stem

_NAME = re.compile(r"(full |display )?name|fullname|title|label|nom|nombre|nome|naam|titel|bezeichnung|名称|姓名|名字")
_GIVEN_NAME = re.compile(r"(first|given|fore|f) ?name|first|vorname|prénom")
_FAMILY_NAME = re.compile(r"(last|family|sur|l) ?name|last|nachname|nom")
_TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt", re.IGNORECASE)
KEY_ENDING = re.compile(r"(^| )(id|key|code|no|nr|number|sku|uri|iri)$")

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class Column:
    header: str
    words: str
    predicate: NamedNode
    cells: list[str]
    excluded: bool
    values: Values = field(default_factory=dict)  # empty for a column of text

    @cached_property
    def distinct(self) -> dict[str, None]:
        return dict.fromkeys(filter(None, self.cells))

    @property
    def is_unique(self) -> bool:
        return len(self.distinct) == len(self.cells)


class Sheet:
    def __init__(self, path: Path, table: Table, slug: str, exclude: Collection[str]) -> None:
        self.path, self.words, self.slug = path, table_words(path), escape(slug)
        self.class_iri = NamedNode(CLASS + self.slug)
        header, self._rows = table.rows[0].cells, _body(table, path)
        self.columns = self._columns(header, exclude)
        self._type_columns(table.separator)
        usable = [column for column in self.columns if not column.excluded]
        self.key = next((column for column in usable if column.is_unique and self._is_own_key(column)), None)
        self.name_columns = self._name_columns(usable)
        parts = (column.cells for column in self.name_columns)
        self.labels = [" ".join(filter(None, cells)) for cells in zip(*parts, strict=True)] or [""] * len(self._rows)
        self.nodes = self._nodes()

    def is_named_in(self, words: str) -> bool:
        """Whether a header speaks of this table, as `department id` does of `departments.csv`."""
        named = _stems(KEY_ENDING.sub("", words))
        return bool(named) and any(word in (named[-1], named[-1].removesuffix("id")) for word in _stems(self.words))

    def _columns(self, header: list[str], exclude: Collection[str]) -> list[Column]:
        columns = []
        names = [identifier_words(cell) or cell or f"column {index}" for index, cell in enumerate(header, 1)]
        for index, slug in enumerate(numbered(name.replace(" ", "_") for name in names)):
            cells = [row.cells[index] if index < len(row.cells) else "" for row in self._rows]
            if not header[index] and (not any(cells) or cells == list(map(str, range(len(cells))))):
                continue  # a spacer, or a data frame's index
            if KEY_ENDING.search(names[index]):  # a data frame writes 7.0 in a column that has gaps
                cells = [re.sub(r"^([0-9]+)\.0$", r"\1", cell) for cell in cells]
            iri = f"{RELATION}{self.slug}/{escape(slug)}"
            excluded = is_excluded(exclude, iri, slug, names[index])
            columns.append(Column(header[index], names[index], NamedNode(iri), cells, excluded))
        return columns

    def _type_columns(self, separator: str) -> None:
        readings = {column: read_values(column.distinct) for column in self.columns if not column.excluded}
        shown = {convention for found in readings.values() if not found.doubtful for convention in found.options}
        if separator == "," and "," not in shown:  # where the comma is the decimal mark, CSV uses semicolons
            shown.add(".")
        for column, (options, doubtful, doubt) in readings.items():
            fitting = [values for convention, values in options.items() if convention in shown]
            if doubtful and len(fitting) != 1:
                line = self._rows[column.cells.index(doubtful)].line
                raise InputError(f"{doubtful!r} in the column {column.header!r} {doubt}", self.path, line)
            column.values = fitting[0] if fitting else {}

    def _is_own_key(self, column: Column) -> bool:
        if not KEY_ENDING.search(column.words):
            return self.is_named_in(column.words) and column.words.endswith("id")
        return " " not in column.words or self.is_named_in(column.words) or column is self.columns[0]

    def _name_columns(self, usable: list[Column]) -> list[Column]:
        texts = [c for c in usable if c.distinct and not c.values and not full_iri(next(iter(c.distinct)))]
        given = next((column for column in texts if _GIVEN_NAME.fullmatch(column.words)), None)
        family = next((column for column in texts if _FAMILY_NAME.fullmatch(column.words)), None)
        if given and family:
            return [given, family]
        varied = [column for column in texts if len(column.distinct) >= NEARLY_ALL * len(column.cells)]
        candidates = [
            *(c for c in texts if _NAME.fullmatch(c.words) and c.words != "title"),
            *(c for c in texts if c is not self.key and self._is_own_name(c)),
            *(c for c in texts if c in (given, family)),
            *(c for c in texts if c.words == "title"),
            *(c for c in varied if c in self.columns[:2] and not KEY_ENDING.search(c.words) and self._may_name(c)),
            *([self.key] if self.key else []),
        ]
        return candidates[:1]

    def _is_own_name(self, column: Column) -> bool:
        return not KEY_ENDING.search(column.words) and self.is_named_in(re.sub(r" ?(name|title)$", "", column.words))

    def _may_name(self, column: Column) -> bool:
        # After an order's number may come its customer, who does not name it.
        return column is self.columns[0] or column.words.endswith(("name", "title"))

    def _nodes(self) -> list[NamedNode]:
        keys = self.key.cells if self.key else self.labels
        names = numbered(key or f"row-{number}" for number, key in enumerate(keys, 1))
        return [full_iri(name) or NamedNode(f"{ENTITY}{self.slug}/{escape(name)}") for name in names]


def table_words(path: Path) -> str:
    name = as_it_looks(file_stem(path))
    return identifier_words(name) or name


def numbered(names: Iterable[str]) -> list[str]:
    """The names, with a number after each repeat."""
    repeats: Counter[str] = Counter()
    unique: dict[str, None] = {}
    for name in names:
        candidate = name
        while candidate in unique:
            repeats[name] += 1
            candidate = f"{name}~{repeats[name] + 1}"
        unique[candidate] = None
    return list(unique)


def _stems(words: str) -> list[str]:
    return [stem(word) for word in words.split()]


def _body(table: Table, path: Path) -> list[Row]:
    (header_line, header), *rows = table.rows
    rows = [row for row in rows if row.cells != header]
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise InputError(
                f"{len(cells)} cells under a header of {len(header)} (line {header_line}); "
                f"put quotes around a cell that holds {table.separator!r}",
                path,
                line,
            )
    while len(rows) > 1 and _is_footer(rows[-1], rows[-2], len(header)):
        logger.warning("%s, line %d: left out as a total or a note under the table", path, rows.pop().line)
    if not rows:
        raise InputError("the table has a header but no rows", path, header_line)
    if _continues_header(rows, len(header)):
        cause = "this row looks like units or a second header; keep one header row, with a name for each column"
        raise InputError(cause, path, rows[0].line)
    # Whole numbers can head columns, as years do. Other values, or cells that come again below, cannot.
    as_data = [
        (looks_like_value(cell) and not (cell.isdigit() and len(cell) == 4) and index < 2)
        or any(row.cells[index : index + 1] == [cell] for row in rows[:1000])
        for index, cell in enumerate(header)
        if cell
    ]
    if (as_data[0] and looks_like_value(header[0])) or 2 * sum(as_data) >= max(len(as_data), 3):
        raise InputError("this row looks like data; add a header row that names the columns", path, header_line)
    return rows


def _continues_header(rows: list[Row], width: int) -> bool:
    """Whether the first row has words, and no value, above the columns of values."""
    first, *below = (row.cells + [""] * width for row in rows[:20])
    above = [first[i] for i in range(width) if below and all(looks_like_value(cells[i]) for cells in below)]
    words = [cell for cell in above if cell and not is_missing(cell)]
    return not any(map(looks_like_value, words)) and len(words) >= (2 if first[0] else 1)


def _is_footer(row: Row, previous: Row, width: int) -> bool:
    filled = [cell for cell in row.cells if cell]
    if _TOTAL.fullmatch(filled[0]):
        return len(filled) > 1 and all(map(looks_like_value, filled[1:]))
    set_apart = row.line > previous.line + 1 + sum(cell.count("\n") for cell in previous.cells)
    return width > 2 and len(filled) == 1 and (set_apart or len(row.cells) == 1)
