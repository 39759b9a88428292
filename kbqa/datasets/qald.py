"""The JSON format of the QALD challenges, which GERBIL QA also speaks."""

from collections.abc import Iterator, Mapping
from typing import Any

from kbqa.answer import Answer
from kbqa.errors import InputError
from kbqa.graph.terms import Term
from kbqa.graph.vocabulary import XSD


def flatten_question(entry: Any, language: str) -> Any:
    """One entry of `questions` as a line of an examples file. An entry in that form already is returned as it is."""
    if not isinstance(entry, dict) or not isinstance(entry.get("question"), list):
        return entry
    try:
        wordings = [(_primary(each["language"]), each["string"]) for each in entry["question"] if each.get("string")]
        text = next((text for tag, text in wordings if tag == _primary(language)), None)
        answers = [row for results in entry["answers"] for row in _rows(results)] if entry.get("answers") else None
        sparql = (entry.get("query") or {}).get("sparql")
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"not a QALD question ({type(error).__name__}: {error})") from None
    if text is None:
        tags = ", ".join(dict.fromkeys(tag for tag, _ in wordings)) or "none"
        raise InputError(f"no wording in the language {language!r}; it has: {tags}")
    return {"id": entry.get("id"), "question": text, "answers": answers, "sparql": sparql}


def _primary(tag: str) -> str:
    return tag.lower().partition("-")[0]


def _rows(results: Mapping[str, Any]) -> Iterator[list[Any]]:
    if "boolean" in results:
        yield [results["boolean"]]
        return
    bindings = (results.get("results") or {}).get("bindings", [])
    columns = list(dict.fromkeys(name for binding in bindings for name in binding))
    for binding in filter(None, bindings):
        yield [binding[name]["value"] if name in binding else None for name in columns]


def answer_document(answer: Answer) -> dict[str, Any]:
    """An answer as an entry of `questions`, without its wording. A declined question has no solutions."""
    columns = answer.table.columns if answer.table else ("answer",)
    names = [f"answer{index or ''}" for index in range(len(columns))]
    rows = answer.table.rows if answer.table else [(value,) for value in answer.values]
    bindings = [{name: _binding(cell.term) for name, cell in zip(names, row, strict=True) if cell} for row in rows]
    results: dict[str, Any] = {"head": {"vars": names}, "results": {"bindings": bindings}}
    if not answer.table and len(answer.values) == 1 and answer.values[0].term.datatype == XSD + "boolean":
        results = {"head": {}, "boolean": answer.values[0].value in ("true", "1")}
    return {"query": {"sparql": answer.sparql} if answer.sparql else {}, "answers": [results]}


def _binding(term: Term) -> dict[str, str]:
    tag = {"xml:lang": term.language} if term.language else {"datatype": term.datatype} if term.datatype else {}
    return {"type": term.type, "value": term.value, **tag}
