"""Users' files of questions, with or without their answers."""

from collections.abc import Iterator, Mapping
from typing import Any

from kbqa.answer import Answer
from kbqa.datasets.example_tables import holds_single_facts, single_fact_records, table_records
from kbqa.datasets.qald import flatten_question
from kbqa.errors import InputError
from kbqa.state import MAX_QUESTION_CHARACTERS, Example, Question
from kbqa.textfiles import FilePath, file_suffix, read_json, read_json_lines, read_lines, read_rows

_JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
_CONTEXTS = ("passages", "image", "scene")

# Where a record stands (its line, or its place in a JSON list) and what it holds, which may be the error in reading it.
_Records = Iterator[tuple[int | str, Any]]


def read_examples(path: FilePath, language: str = "en") -> list[Example]:
    """Read JSON lines, a JSON list, QALD JSON, a table or a SimpleQuestions file. `language` picks QALD's wording."""
    examples = []
    for place, record in _records(path, language):
        try:
            examples.append(example_of(record))
        except InputError as error:
            raise _placed(error, path, place) from None
    if not examples:
        raise InputError("holds no examples", path)
    if not any(each.answers is not None or each.sparql or each.program or each.relation for each in examples):
        raise InputError("no question comes with `answers`, `sparql` or `program`", path)
    return examples


def read_questions(path: FilePath, language: str = "en") -> Iterator[Question | Answer]:
    """The questions of an examples file, or of a text file with one a line. A bad one comes as its `error` answer."""
    for place, record in _records(path, language, plain_lines=True):
        question = question_or_error(record)
        if isinstance(question, Answer):
            question.reason = str(_placed(InputError(question.reason or ""), None, place))
        yield question


def question_or_error(line: Any) -> Question | Answer:
    """A parsed question line as a Question or, if it cannot be asked, as its `error` answer."""
    try:
        return _question(_fields(line))
    except InputError as error:
        known = _fields(line) if isinstance(line, dict | str) else {}
        text, key = known.get("question"), known.get("id")
        return Answer(
            _encodable(text[:MAX_QUESTION_CHARACTERS]) if isinstance(text, str) else "",
            id=_encodable(str(key)) if isinstance(key, str | int | float) else None,
            status="error",
            reason=error.cause,
        )


def _records(path: FilePath, language: str, plain_lines: bool = False) -> _Records:
    suffix = file_suffix(path)
    if suffix in _JSON_LINES_SUFFIXES or str(path) == "/dev/stdin":  # a pipe can be read only once
        return read_json_lines(path, keep_going=True)
    lines = list(read_lines(path))
    if not lines:
        return iter(())
    if suffix == ".json" or lines[0][1].lstrip().startswith("{"):
        return _json_records(path, language)
    if plain_lines and suffix not in (".csv", ".tsv") and not any("\t" in line for _, line in lines):
        return ((number, line.strip()) for number, line in lines)
    rows = read_rows(path)
    if not rows:
        return iter(())
    return single_fact_records(path) if holds_single_facts(rows[0].cells) else table_records(rows, path)


def _json_records(path: FilePath, language: str) -> _Records:
    try:
        document = read_json(path)
    except InputError:
        lines = list(read_json_lines(path, keep_going=True))
        if 2 * sum(isinstance(value, dict) for _, value in lines) < len(lines):
            raise
        yield from lines
        return
    if isinstance(document, dict):
        document = next((document[key] for key in ("questions", "examples") if key in document), [document])
    if not isinstance(document, list):
        raise InputError("expected a list of questions, or one JSON object a line", path)
    for number, entry in enumerate(document, 1):
        try:
            yield f"question {number}", flatten_question(entry, language)
        except InputError as error:
            yield f"question {number}", error


def _placed(error: InputError, path: FilePath | None, place: int | str) -> InputError:
    if isinstance(place, int):
        return InputError(error.cause, path, place)
    return InputError(f"{place}: {error.cause}", path)


def _fields(record: Any) -> dict[str, Any]:
    if isinstance(record, InputError):
        raise record
    if isinstance(record, str):
        return {"question": record}
    if not isinstance(record, Mapping):
        raise InputError('expected an object such as {"id": "1", "question": "Who wrote Emma?"}')
    return {key.strip().lower(): value for key, value in record.items() if value is not None}


def _question(fields: dict[str, Any]) -> Question:
    if context := next((name for name in _CONTEXTS if fields.get(name)), None):
        raise InputError(f"`{context}` is not supported: questions are answered from the graph alone")
    text = _text(fields, "question")
    if not text:
        raise InputError("`question` is missing or empty")
    if len(text) > MAX_QUESTION_CHARACTERS:
        raise InputError(f"the question is longer than {MAX_QUESTION_CHARACTERS:,} characters")
    key = fields.get("id")
    return Question(fields["question"], str(key) if isinstance(key, int | float) else _text(fields, "id"))


def example_of(record: Any) -> Example:
    """One parsed line of an examples file."""
    fields = _fields(record)
    answers = fields.get("answers", fields.get("answer"))
    return Example(
        _question(fields),
        answers=None if answers is None else _answer_rows(answers),
        **{name: _text(fields, name) for name in ("sparql", "program", "subject", "relation")},
    )


def _text(fields: dict[str, Any], name: str) -> str | None:
    text = fields.get(name, "")
    if not isinstance(text, str):
        raise InputError(f"`{name}` must be a string")
    if text != _encodable(text):
        raise InputError(f"`{name}` holds half of a Unicode surrogate pair")
    return text.strip() or None


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _answer_rows(answers: Any) -> tuple[tuple[str, ...], ...]:
    listed = answers if isinstance(answers, list | tuple | set) else [answers]
    rows = tuple(tuple(map(_cell, row)) if isinstance(row, list | tuple) else (_cell(row),) for row in listed)
    if len({len(row) for row in rows}) > 1 or () in rows:
        raise InputError("every row of `answers` must have the same number of values, and at least one")
    return rows


def _cell(value: Any) -> str:
    if isinstance(value, dict) and "value" in value:  # a term, as an answer holds it
        value = value["value"]
    if isinstance(value, bool):
        return str(value).lower()
    if value is None or isinstance(value, str | int | float):
        return "" if value is None else str(value)
    raise InputError("`answers` must hold IRIs, labels or literal values, or rows of them")
