"""HotpotQA's files (Yang et al. 2018)."""

from typing import Any

from kbqa.errors import InputError
from kbqa.state import Example, Question
from kbqa.text.documents import passage_of
from kbqa.textfiles import FilePath


def fits(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else None
    return isinstance(first, dict) and isinstance(first.get("context"), list)


def examples(document: list[Any], path: FilePath) -> list[Example]:
    found = []
    for number, record in enumerate(document, 1):
        try:
            passages = tuple(map(passage_of, record["context"]))
            question = Question(record["question"].strip(), str(record.get("_id", number)), passages)
            answers = ((str(record["answer"]),),) if "answer" in record else None
        except (InputError, KeyError, TypeError, AttributeError):
            raise InputError(
                f"question {number}: expected HotpotQA's `question`, and a `context` of titles and sentences", path
            ) from None
        notes = {name: record[name] for name in ("supporting_facts", "supporting_titles", "type") if name in record}
        found.append(Example(question, answers, notes=notes))
    return found
