"""Tables of questions, with their columns under the names that people give them."""

import ast
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kbqa.datasets import simplequestions
from kbqa.errors import InputError
from kbqa.textfiles import FilePath, Table

ANSWER_SEPARATOR = "|"

_DECIMAL_COMMA = re.compile(r"(?!-?[1-9]\d{0,2},\d{3}$)-?(\d+|\d{1,3}([.\s]\d{3})+),\d+")  # 1,234 could be either
_GOLD = "(expected|correct|gold|right|true|reference|groundtruth)"
# Matched against a heading in lower case without its spaces and punctuation. A field takes the first pattern that fits.
_HEADINGS = [
    ("id", "(question|example|q)?(id|no|nr|number)|#"),
    ("question", "(naturallanguage|nl|user|test|example)?(questions?|utterances?|prompts?)(text|string)?|q"),
    ("question", "fragen?|preguntas?|pergunta|domanda|vraag|вопрос|问题"),
    ("question", "query|text|input"),
    ("answers", rf"{_GOLD}?(answer|result|response|output)s?(text)?\d*|{_GOLD}(values?)?|a"),
    ("answers", "antwort(en)?|r[ée]ponses?|respuestas?|resposta|risposta|antwoord|ответы?|答案"),
    ("sparql", f"{_GOLD}?(sparql(query)?|query)"),
    ("program", "program"),
    ("passages", "passages?|context"),
    ("image", "(image|picture|photo)(file|path)?"),
    ("subject", "subject"),
    ("relation", "relation|predicate|property"),
]


def table_records(table: Table, path: FilePath) -> Iterator[tuple[int, dict[str, Any] | InputError]]:
    """Each row's line and fields. A table with no header holds a question and then, perhaps, its answers."""
    separator, rows = table
    columns = _named_columns(rows[0].cells)
    if "question" in columns:
        width, rows = len(rows[0].cells), rows[1:]
    elif len(rows[0].cells) <= 2 and _reads_as_question(rows[0].cells[0]):
        width, columns = 2, {"question": [0], "answers": [1]}
    else:
        found = ", ".join(repr(cell[:30]) for cell in rows[0].cells[:10])
        raise InputError(f"no column is headed `question`; the first row has {found}", path, rows[0].line)
    for line, cells in rows:
        if any(cells[width:]):
            yield line, InputError(f"{len(cells)} cells where {width} were expected; quote a cell that holds commas")
            continue
        filled = {field: [cells[i] for i in at if i < len(cells) and cells[i]] for field, at in columns.items()}
        answers = filled.pop("answers", None)
        record: dict[str, Any] = {field: texts[0] for field, texts in filled.items() if texts}
        if answers and separator == ";":  # as spreadsheets save where the comma is the decimal mark
            answers = [_with_decimal_point(cell) for cell in answers]
        if answers:
            record["answers"] = [answer for cell in answers for answer in _split_answers(cell)]
        yield line, record


def holds_single_facts(first_row: list[str]) -> bool:
    """Whether a table has SimpleQuestions' columns: subject, relation, object and question."""
    if len(first_row) != len(simplequestions.COLUMNS):
        return False
    if "question" in _named_columns(first_row):
        return {cell.lower() for cell in first_row} == set(simplequestions.COLUMNS)
    return _reads_as_question(first_row[3]) and not any(" " in cell for cell in first_row[:2])


def single_fact_records(path: FilePath) -> Iterator[tuple[int, dict[str, Any]]]:
    for fact in simplequestions.read_questions(Path(path), "line"):
        answers = [_iri(fact.object, fact.line) or fact.object] if fact.object else None
        iris = {"subject": _iri(fact.subject, fact.line), "relation": _iri(fact.relation, fact.line)}
        yield int(fact.id.removeprefix("line-")), {"question": fact.text, "answers": answers, **iris}


def _iri(identifier: str, line: str) -> str | None:
    """The IRI for an identifier of either edition of SimpleQuestions. `R19` is Wikidata's `P19` read backwards."""
    if "://" in identifier:
        return identifier
    if identifier and ("freebase.com/" in line or "fb:" in line):
        return f"http://rdf.freebase.com/ns/{identifier}"
    if re.fullmatch(r"[PR]\d+", identifier):
        return f"http://www.wikidata.org/prop/direct/P{identifier[1:]}"
    return f"http://www.wikidata.org/entity/{identifier}" if re.fullmatch(r"Q\d+", identifier) else None


def _named_columns(header: list[str]) -> dict[str, list[int]]:
    headings = {at: re.sub(r"[^\w#]|_", "", cell.lower()) for at, cell in enumerate(header)}
    columns: dict[str, list[int]] = {}
    for field, pattern in _HEADINGS:
        if field not in columns and (found := [at for at, text in headings.items() if re.fullmatch(pattern, text)]):
            columns[field] = found
            headings = {at: text for at, text in headings.items() if at not in found}
    return columns


def _reads_as_question(text: str) -> bool:
    return len(text.split()) > 2 or text.endswith("?") or not text.isascii()


def _with_decimal_point(cell: str) -> str:
    return re.sub(r"[.\s]", "", cell).replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell


def _split_answers(cell: str) -> list[Any]:
    if cell.startswith("[") and cell.endswith("]"):
        for parse in (json.loads, ast.literal_eval):  # pandas writes a list as Python does
            try:
                if isinstance(answers := parse(cell), list):
                    return answers
            except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                continue
    answers = cell.split(ANSWER_SEPARATOR if ANSWER_SEPARATOR in cell else "\n")
    return [answer.strip() for answer in answers if answer.strip()]
