"""The steps of an executed program, and the objects that each looked at."""

from __future__ import annotations

from collections.abc import Sequence

from kbqa.answer import Attention, Region, Step, Value
from kbqa.programs.parsing.grammar import Program
from kbqa.vision.nscl.executor import TRUTHS, Outcome
from kbqa.vision.rendered.language import GRAMMAR
from kbqa.vision.scene import CLEVR_RELATIONS

_LEAST_ATTENTION = 0.02
# A number in braces is an input: the step that gave it, or an attribute.
_QUESTIONS = {
    "filter": 'Which of {0} match "{text}"?',
    "exclude": 'Which of {0} do not match "{text}"?',
    "unique": "Which one is {0}?",
    "relate": "What is {relation} {0}?",
    "same": "What else has the {0} of {1}?",
    "intersect": "What is in both {0} and {1}?",
    "union": "What is in {0} or {1}?",
    "count": "How many are in {0}?",
    "exist": "Is anything in {0}?",
    "member": "Is {0} in {1}?",
    "query": "What is the {0} of {1}?",
    "match": "Do {1} and {2} have the same {0}?",
    "more": "Is {0} more than {1}?",
    "fewer": "Is {0} less than {1}?",
    "equal": "Is {0} equal to {1}?",
}


def explain(
    program: Program,
    texts: Sequence[str | None],
    outcome: Outcome,
    start: int,
    names: Sequence[str],
    regions: Sequence[Region],
    presence: Sequence[float],
) -> tuple[list[Step], list[Region]]:
    """The steps, and as evidence the objects that the last one rests on. `start` is the program's first row."""
    inputs, steps = GRAMMAR.inputs(program), list[Step]()

    def visit(position: int) -> tuple[str, list[float]]:
        """What later steps call the result, and its weight on each object."""
        operator, row, text = GRAMMAR.operators[program[position]], start + position, texts[position] or ""
        if not operator.arguments:
            return "the objects" if operator.name == "scene" else operator.name, [0.0] * len(regions)
        labels, looked_at = zip(*map(visit, inputs[position]), strict=True)
        if operator.result in ("set", "object"):
            scales = presence if operator.result == "set" else [1.0] * len(regions)
            weights = [min(a * b, 1.0) for a, b in zip(outcome.sets[row].tolist(), scales, strict=False)]
            values = [region.label for region, weight in zip(regions, weights, strict=True) if weight > 0.5]
        else:
            weights = [max(each) for each in zip(*looked_at, strict=True)]
            values = [_result(operator.result, outcome, row, names)]
        question = _QUESTIONS[operator.name].format(*labels, text=text, relation=CLEVR_RELATIONS.get(text))
        attention = [Attention(*pair) for pair in zip(regions, weights, strict=True) if pair[1] >= _LEAST_ATTENTION]
        steps.append(Step(question, None, list(map(Value.of_text, values)), attention=attention))
        return f"#{len(steps)}", weights

    weights = visit(0)[1]
    return steps, [region for region, weight in zip(regions, weights, strict=True) if weight > 0.5]


def _result(kind: str, outcome: Outcome, row: int, names: Sequence[str]) -> str:
    if kind == "number":
        return str(int(outcome.numbers[row].argmax()))
    return TRUTHS[int(outcome.truths[row].argmax())] if kind == "truth" else names[int(outcome.values[row].argmax())]
