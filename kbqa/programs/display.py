"""Terms as an answer shows them: named, and spelt and ordered alike whichever store gave them."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from decimal import Context, Decimal

from kbqa.answer import Value
from kbqa.graph.terms import Term
from kbqa.programs.holdings import BOOLEAN, DATE_TYPES, NUMBER_TYPES
from kbqa.programs.language import Program, Summary, Table, Top
from kbqa.programs.naming import local_name
from kbqa.programs.stored_values import read_number

Labeller = Callable[[Sequence[Term]], list[str | None]]
Row = tuple[Value | None, ...]

# Stores divide to different lengths, and all are right to this many digits.
_SHOWN_DIGITS = Context(prec=15)
_LONGEST_PLAIN_NUMBER = 30


def values_of(terms: Iterable[Term | None], labels: Labeller) -> dict[Term, Value]:
    """Looks up all the names in one batch."""
    distinct = set(terms)
    nodes = [term for term in distinct if term and term.type != "literal"]
    values = {}
    for node, label in zip(nodes, labels(nodes) if nodes else (), strict=True):
        values[node] = Value(node, label or (local_name(node.value) if node.type == "uri" else "(unnamed)"))
    for term in distinct:
        if term and term.type == "literal":
            text = _canonical(term)
            values[term] = Value(term if text == term.value else term._replace(value=text), text)
    return values


def _canonical(literal: Term) -> str:
    text = literal.value
    if literal.datatype in DATE_TYPES:  # Virtuoso writes years before the common era with three digits
        return re.sub(r"^-(?=[0-9]{3}\b)", "-0", text)
    if literal.datatype == BOOLEAN:
        return {"1": "true", "0": "false"}.get(text, text)
    if literal.datatype in NUMBER_TYPES and not text.isdigit() and (number := read_number(text)) is not None:
        if abs(number.adjusted()) > _LONGEST_PLAIN_NUMBER and number:
            return text
        is_whole = number == number.to_integral_value()
        return str(int(number)) if is_whole else f"{number.normalize(_SHOWN_DIGITS):f}"
    return text


def gives_order(program: Program) -> bool:
    return (isinstance(program, Table) and program.order is not None) or (isinstance(program, Top) and bool(program.k))


def in_order(rows: list[Row], program: Program, starts: Collection[Term]) -> list[Row]:
    """Without an order from the program: numbers by value, then names, and what the question named last."""
    if len(rows) < 2 or gives_order(program) or isinstance(program, Summary):
        return rows
    return sorted(rows, key=lambda row: (row[0] is not None and row[0].term in starts, *map(_place, row)))


def _place(cell: Value | None) -> tuple[int, Decimal | str, str]:
    if cell is None:
        return 2, "", ""
    number = read_number(cell.label) if cell.term.type == "literal" else None
    return (1, cell.label.casefold(), cell.value) if number is None else (0, number, cell.value)
