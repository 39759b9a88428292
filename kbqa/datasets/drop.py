"""DROP (Dua et al. 2019): passages by id, each with its `qa_pairs`."""

from collections.abc import Mapping
from typing import Any

from kbqa.errors import InputError
from kbqa.state import MAX_QUESTION_CHARACTERS, Example, Passage, Question
from kbqa.textfiles import FilePath


def fits(document: Any) -> bool:
    return isinstance(document, Mapping) and any(
        isinstance(entry, Mapping) and "qa_pairs" in entry for entry in document.values()
    )


def examples(document: Mapping[str, Any], path: FilePath) -> list[Example]:
    """Each span of an answer is a row. A pair's other fields, such as `validated_answers`, are its notes."""
    found = []
    for name, entry in document.items():
        place = f"passage {name}"
        try:
            if not isinstance(entry, Mapping) or not isinstance(entry.get("qa_pairs"), list):
                raise InputError("expected an object with `passage` and a list of `qa_pairs`")
            passages = (Passage(name, _text(entry, "passage")),)
            for number, pair in enumerate(entry["qa_pairs"], 1):
                place = f"passage {name}, question {number}"
                found.append(_example(pair, passages))
        except InputError as error:
            raise InputError(f"{place}: {error.cause}", path) from None
    return found


def answer_spans(answer: Any) -> tuple[str, ...]:
    """An answer object as its number, its spans or its date; nothing if it is blank."""
    if not isinstance(answer, Mapping):
        raise InputError("an answer must be an object with `number`, `spans` or `date`")
    number, spans, date = answer.get("number"), answer.get("spans") or [], answer.get("date") or {}
    if not isinstance(spans, list) or not all(isinstance(span, str) for span in spans) or not isinstance(date, Mapping):
        raise InputError("an answer's `spans` must be a list of strings, and its `date` an object")
    if number not in (None, ""):
        return (str(number),)
    day = " ".join(str(date[part]) for part in ("day", "month", "year") if date.get(part))
    return tuple(spans) or ((day,) if day else ())


def accepted_answers(example: Example) -> list[tuple[str, ...]]:
    """The example's own answer, then those that validators gave."""
    validated = example.notes.get("validated_answers") or []
    if not isinstance(validated, list):
        raise InputError("`validated_answers` must be a list")
    answers = [tuple(row[0] for row in example.answers or ()), *map(answer_spans, validated)]
    return [answer for answer in answers if answer and answer[0].strip()]


def _example(pair: Any, passages: tuple[Passage, ...]) -> Example:
    if not isinstance(pair, Mapping):
        raise InputError("expected an object with `question` and `answer`")
    text, key = _text(pair, "question"), pair.get("query_id")
    if len(text) > MAX_QUESTION_CHARACTERS:
        raise InputError(f"the question is longer than {MAX_QUESTION_CHARACTERS:,} characters")
    spans = answer_spans(pair["answer"]) if "answer" in pair else ()
    example = Example(
        Question(text, None if key is None else str(key), passages),
        answers=tuple((span,) for span in spans) or None,
        notes={name: value for name, value in pair.items() if name not in ("question", "answer", "query_id")},
    )
    accepted_answers(example)  # so that a fault is reported here, with its place
    return example


def _text(fields: Mapping[str, Any], name: str) -> str:
    text = fields.get(name)
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"`{name}` is missing or empty")
    return text
