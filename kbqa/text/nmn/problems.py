"""From questions to the texts that the network reads."""

import re
from functools import cache

from kbqa.state import Question
from kbqa.text.nmn.context import choose_passages
from kbqa.text.nmn.encoding import Problem
from kbqa.text.nmn.text import Text

_SCALES = {"thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
_ASKED_SCALE = re.compile(rf"\b(?:many|more|fewer|less|in) ({'|'.join(_SCALES)})s?\b", re.IGNORECASE)


class Problems:
    """Questions on the same passages share one Text."""

    def __init__(self) -> None:
        self._text = cache(Text)

    def of(self, question: Question) -> Problem | None:
        """None if the question or its passages are blank."""
        asked, told = Text.of_question(question.text), self._text(choose_passages(question.text, question.passages))
        return Problem(asked, told) if len(asked) and len(told) else None


def unit_of(question: str) -> float:
    """What "how many millions" counts in."""
    found = _ASKED_SCALE.search(question)
    return _SCALES[found[1].lower()] if found else 1.0
