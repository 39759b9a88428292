"""A guess as steps, each with the words that it attended to, and sentences as evidence."""

import re

import numpy as np

from kbqa.answer import Attention, Sentence, Step, Value
from kbqa.text.nmn.guessing import Done, Guess
from kbqa.text.nmn.language import GRAMMAR, TIME_UNITS
from kbqa.text.nmn.text import Text

_NOTICED = 0.2  # of a step's attention on a word
_AROUND = 3  # words that are shown on either side of a marked one
_WORDINGS = {
    "find": "Where is {text} mentioned?",
    "filter": "Which of {0} fit {text}?",
    "relocate": "For {0}, what answers {text}?",
    "find-max-num": "Which of {0} has the largest number?",
    "find-min-num": "Which of {0} has the smallest number?",
    "find-second-max-num": "Which of {0} has the second largest number?",
    "find-second-min-num": "Which of {0} has the second smallest number?",
    "compare-num-lt": "Which has the smaller number, {0} or {1}?",
    "compare-num-gt": "Which has the larger number, {0} or {1}?",
    "compare-date-lt": "Which is earlier, {0} or {1}?",
    "compare-date-gt": "Which is later, {0} or {1}?",
    "compare-count-lt": "Which are fewer, {0} or {1}?",
    "compare-count-gt": "Which are more, {0} or {1}?",
    "find-num": "What is the number of {0}?",
    "find-date": "What is the date of {0}?",
    "count": "How many are {0}?",
    "sum": "What do the numbers of {0} add up to?",
    **{f"time-diff{ending}": f"How many {unit} lie between {{0}} and {{1}}?" for ending, unit in TIME_UNITS.items()},
    **{f"duration{ending}": f"How many {unit} did {{0}} last?" for ending, unit in TIME_UNITS.items()},
    "add": "What is {0} plus {1}?",
    "subtract": "What is the difference between {0} and {1}?",
    "hundred": "What is the whole, in percent?",
    "span": "Which words of the text name {0}?",
    "option": "Which words of the question name {0}?",
    "read": "What does the text give as the answer?",
}


def program_text(guess: Guess) -> str:
    return GRAMMAR.write(guess.program, [_argument(guess.problem.question, step) for step in guess.steps])


def explain(guess: Guess) -> tuple[list[Step], list[Sentence]]:
    """Steps refer to earlier ones as #1, #2 and so on."""
    question, passage = guess.problem
    inputs, order = GRAMMAR.inputs(guess.program), list[int]()

    def visit(position: int) -> None:
        for each in inputs[position]:
            visit(each)
        order.append(position)

    visit(0)
    steps = []
    for position in order:
        done = guess.steps[position]
        references = (f"#{order.index(each) + 1}" for each in inputs[position])
        wording = _WORDINGS[done.module].format(*references, text=f'"{_argument(question, done)}"')
        attention = [
            Attention(_around(passage, word), min(float(done.attention[word]), 1.0)) for word in _noticed(done)
        ]
        if done.outcomes:
            texts = [guess.text if position == 0 else max(done.outcomes, key=done.outcomes.__getitem__)]
        else:
            texts = [_around(passage, word) for word in _noticed(guess.steps[_giver(guess, position)])]
        steps.append(Step(wording, None, list(map(Value.of_text, texts)), attention=attention))
    sentences = {
        int(passage.sentence[word]) for position in _decisive(guess) for word in _noticed(guess.steps[position])
    }
    return steps, [passage.evidence(sentence) for sentence in sorted(sentences)]


def _giver(guess: Guess, position: int) -> int:
    """A comparison attends to numbers or dates. What it chose is what `option`, just above it, attends to."""
    return position - 1 if position and guess.program[position - 1] == "option" else position


def _decisive(guess: Guess) -> list[int]:
    """All steps but those whose mentions a filter narrows, unless it leaves none: they then show what there is."""
    program, steps = guess.program, guess.steps
    narrowed = [n and program[n - 1] == "filter" and _noticed(steps[n - 1]) for n in range(len(program))]
    return [position for position, left_out in enumerate(narrowed) if not left_out]


def _noticed(done: Done) -> list[int]:
    words = np.flatnonzero(done.attention >= _NOTICED).tolist()
    return words or ([int(done.attention.argmax())] if done.attention.max() > _NOTICED / 4 else [])


def _around(passage: Text, word: int) -> str:
    near = np.arange(max(word - _AROUND, 0), min(word + _AROUND + 1, len(passage)))
    near = near[passage.sentence[near] == passage.sentence[word]]
    first, last = near[0], near[-1]
    # Out to whole words: "20-yard" is three units here.
    while first > max(word - 3 * _AROUND, 0) and passage.ends[first - 1] == passage.starts[first]:
        first -= 1
    while last < min(word + 3 * _AROUND, len(passage) - 1) and passage.ends[last] == passage.starts[last + 1]:
        last += 1
    return passage.excerpt(first, last).strip(" ,;:.")


def _argument(question: Text, done: Done) -> str:
    runs = re.finditer("1+", "".join(map(str, done.argument.astype(int))))
    return " … ".join(question.excerpt(run.start(), run.end() - 1) for run in runs)
