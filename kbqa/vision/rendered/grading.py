"""Gold answers, and CLEVR's measure of accuracy."""

from collections import defaultdict
from collections.abc import Sequence

from kbqa.answer import Answer
from kbqa.state import Example
from kbqa.vision.rendered.lexicon import usual_word

_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SPELLINGS = {"true": "yes", "false": "no", "none": "0"} | {word: str(n) for n, word in enumerate(_NUMBERS)}


def gold_answer(example: Example) -> str | None:
    """In the spelling that the reasoners use."""
    given = example.answers[0][0] if example.answers and example.answers[0] else example.notes.get("answer")
    if given is None:
        return None
    word = str(given).strip().lower()
    return _SPELLINGS.get(word) or usual_word(word)


def is_right(example: Example, answer: Answer) -> bool:
    """To decline is right only if there is no answer."""
    if answer.status != "answered":
        return answer.status == "declined" and gold_answer(example) is None
    return answer.values[0].value == gold_answer(example)


def metrics(examples: Sequence[Example], answers: Sequence[Answer]) -> dict[str, float]:
    """Accuracy, overall and by the kind of the gold answer."""
    marks: dict[str, list[bool]] = defaultdict(list)
    for example, answer in zip(examples, answers, strict=True):
        if (gold := gold_answer(example)) is not None:
            kind = "yes or no" if gold in ("yes", "no") else "counts" if gold.isdecimal() else "attributes"
            for name in ("accuracy", f"accuracy on {kind}"):
                marks[name].append(is_right(example, answer))
    return {name: sum(each) / len(each) for name, each in sorted(marks.items())}
