"""Questions paired with text that cannot answer them, from which confidence learns to be low."""

from collections.abc import Sequence
from random import Random

import numpy as np

from kbqa.state import Passage
from kbqa.text.nmn.confidence import presence
from kbqa.text.nmn.encoding import Problem
from kbqa.text.nmn.generated.writing import places
from kbqa.text.nmn.guessing import Guess
from kbqa.text.nmn.language import GRAMMAR
from kbqa.text.nmn.text import Kind, Text

_TRIED = 6  # other passages, of which the most alike that still lacks something is taken
_MOST_REMOVALS = 200  # each costs a pass of the reader


def mismatched(guesses: Sequence[Guess], random: Random) -> list[Problem]:
    """For right guesses: another passage, their own without one thing asked about, and a question with another name."""
    passages = list({id(each.problem.passage): each.problem.passage for each in guesses}.values())
    others = [_elsewhere(each.problem, random.sample(passages, min(_TRIED, len(passages))), random) for each in guesses]
    removals = [_without_event(each, random) for each in random.sample(guesses, min(_MOST_REMOVALS, len(guesses)))]
    return [problem for problem in [*others, *removals, *(_renamed(each, random) for each in guesses)] if problem]


def _renamed(guess: Guess, random: Random) -> Problem | None:
    """The question about someone or somewhere else."""
    question, passage = guess.problem
    asked = np.any([step.argument & GRAMMAR.operators[step.module].text for step in guess.steps], 0)
    named = question.kinds == Kind.NAME
    alone = named & ~np.roll(named, 1) & ~np.roll(named, -1)  # half of a name would still tell who is meant
    if not (words := np.flatnonzero(alone & asked).tolist()):
        return None
    word = random.choice(words)
    text = question.text[: question.starts[word]] + places(random, 1)[0] + question.text[question.ends[word] :]
    return Problem(Text.of_question(text), passage)


def _elsewhere(problem: Problem, passages: Sequence[Text], random: Random) -> Problem | None:
    """A question without names may fit many passages, so the other one must lack a name, or most of the words."""
    question = problem.question
    own = presence(problem).any(1) & question.is_content
    lacking = []
    for passage in passages:
        lost = own & ~presence(Problem(question, passage)).any(1)
        if (lost & (question.kinds == Kind.NAME)).any() or 2 * lost.sum() > own.sum() + 1 or (lost == own).all():
            lacking.append((lost.sum(), passage))
    lacking = [each for each in lacking if each[1] is not problem.passage]
    if not lacking:
        return None
    return Problem(question, (min(lacking, key=lambda each: each[0]) if random.random() < 0.5 else lacking[0])[1])


def _without_event(guess: Guess, random: Random) -> Problem | None:
    question, passage = guess.problem
    held = presence(guess.problem)
    arguments = [step.argument & question.is_content for step in guess.steps if step.module == "find"]
    if not arguments or guess.text == "0":
        return None
    matches = held[random.choice(arguments)].sum(0)
    kept = np.flatnonzero(2 * matches < matches.max())
    sentences = [passage.evidence(sentence).text + " " for sentence in kept.tolist()]
    text = Text([Passage("", "".join(sentences), tuple(sentences))])
    return Problem(question, text) if len(text) else None
