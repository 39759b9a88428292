"""Users' files of questions, with or without their answers."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from kbqa.answer import Answer
from kbqa.datasets.contexts import context_of
from kbqa.datasets.example_tables import holds_single_facts, single_fact_records, table_records
from kbqa.datasets.qald import flatten_question
from kbqa.errors import InputError
from kbqa.state import MAX_QUESTION_CHARACTERS, Example, Question
from kbqa.textfiles import (
    LIST_MARK,
    FilePath,
    encodable,
    file_suffix,
    read_json,
    read_json_lines,
    read_lines,
    read_table,
)

_JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
_OWN_FIELDS = ("id", "question", "answer", "answers", "passages", "image", "scene", "reasoner")

# Where a record stands (its line, or its place in a JSON list) and what it holds, which may be the error in reading it.
_Records = Iterator[tuple[int | str, Any]]
_Pictures = tuple[Sequence[Path], Path | None]


def read_examples(
    path: FilePath, language: str = "en", scenes: Sequence[Path] = (), images: Path | None = None
) -> list[Example]:
    """Read JSON lines, a JSON list, a table or a public format. `language` picks QALD's wording.

    `scenes` and `images` are those that the questions of a CLEVR or GQA file are about.
    """
    examples = []
    for place, record in _records(path, language, pictures=(scenes, images)):
        try:
            examples.append(record if isinstance(record, Example) else example_of(record, Path(path).parent))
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
        question = record.question if isinstance(record, Example) else question_or_error(record, Path(path).parent)
        if isinstance(question, Answer):
            question.reason = str(_placed(InputError(question.reason or ""), None, place))
        yield question


def question_or_error(line: Any, folder: Path | None = None) -> Question | Answer:
    """A parsed question line as a Question, or its `error` answer. Without a `folder`, it may name no file."""
    try:
        return _question(_fields(line), folder)
    except InputError as error:
        known = _fields(line) if isinstance(line, dict | str) else {}
        text, key = known.get("question"), known.get("id")
        return Answer(
            encodable(text[:MAX_QUESTION_CHARACTERS]) if isinstance(text, str) else "",
            id=encodable(str(key)) if isinstance(key, str | int | float) else None,
            status="error",
            reason=str(error) if error.path and error is not line else error.cause,
        )


def _records(path: FilePath, language: str, plain_lines: bool = False, pictures: _Pictures = ((), None)) -> _Records:
    suffix = file_suffix(path)
    if suffix in _JSON_LINES_SUFFIXES or str(path) == "/dev/stdin":  # a pipe can be read only once
        return read_json_lines(path, keep_going=True)
    lines = list(read_lines(path))
    if not lines:
        return iter(())
    if suffix == ".json" or lines[0][1].lstrip().startswith("{"):
        return _json_records(path, language, pictures)
    if plain_lines and suffix not in (".csv", ".tsv") and not _has_columns(lines):
        return _plain_questions(lines)
    table = read_table(path)
    if not table.rows:
        return iter(())
    return single_fact_records(path) if holds_single_facts(table.rows[0].cells) else table_records(table, path)


def _has_columns(lines: list[tuple[int, str]]) -> bool:
    return any("\t" in LIST_MARK.sub("", line).strip() for _, line in lines)


def _plain_questions(lines: list[tuple[int, str]]) -> _Records:
    """The numbers of a list would otherwise be read as quantities."""
    is_list = 2 * sum(bool(LIST_MARK.match(line)) for _, line in lines) > len(lines)
    return ((number, (LIST_MARK.sub("", line) if is_list else line).strip()) for number, line in lines)


def _json_records(path: FilePath, language: str, pictures: _Pictures) -> _Records:
    try:
        document = read_json(path)
    except InputError:
        lines = list(read_json_lines(path, keep_going=True))
        if 2 * sum(isinstance(value, dict) for _, value in lines) < len(lines):
            raise
        yield from lines
        return
    if official := _official_examples(document, path, pictures):
        yield from ((f"question {number}", example) for number, example in enumerate(official, 1))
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


def _official_examples(document: Any, path: FilePath, pictures: _Pictures) -> list[Example]:
    from kbqa.datasets import clevr, drop, gqa, hotpotqa

    for text_format in (hotpotqa, drop):
        if text_format.fits(document):
            return text_format.examples(document, path)
    for picture_format in (clevr, gqa):
        if picture_format.fits(document):
            return picture_format.examples(document, path, *pictures)
    return []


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


def _question(fields: dict[str, Any], folder: Path | None) -> Question:
    text = _text(fields, "question")
    if not text:
        raise InputError("`question` is missing or empty")
    if len(text) > MAX_QUESTION_CHARACTERS:
        raise InputError(f"the question is longer than {MAX_QUESTION_CHARACTERS:,} characters")
    key = fields.get("id")
    key = str(key) if isinstance(key, int | float) else _text(fields, "id")
    return Question(fields["question"], key, **context_of(fields, folder))


def example_of(record: Any, folder: Path | None = None) -> Example:
    """One parsed line of an examples file."""
    fields = _fields(record)
    answers = fields.get("answers", fields.get("answer"))
    question, rows = _question(fields, folder), None if answers is None else _answer_rows(answers)
    notes = {name: value for name, value in fields.items() if name not in _OWN_FIELDS}
    if question.has_context:
        return Example(question, rows, notes=notes)
    known = {name: _text(fields, name) for name in ("sparql", "program", "subject", "relation")}
    return Example(question, rows, **known, notes=notes)


def _text(fields: dict[str, Any], name: str) -> str | None:
    text = fields.get(name, "")
    if not isinstance(text, str):
        raise InputError(f"`{name}` must be a string")
    if text != encodable(text):
        raise InputError(f"`{name}` holds half of a Unicode surrogate pair")
    return text.strip() or None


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
