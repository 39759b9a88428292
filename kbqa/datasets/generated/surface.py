"""From marked wording to text as people type it."""

from __future__ import annotations

import re

from kbqa.datasets.generated.grammar import Dice

_SLIPS = {"are": "is", "is": "are", "have": "has", "has": "have", "does": "do", "the": "", "a": "", "did": "does"}
# The small words that a hurried typist leaves out, where they are not part of a name.
_SKIPPED = re.compile(r"\b(?:the|an?|is|are|that|of|does|do|did)\b (?![^\[]*\])")


def typed(marked: str, dice: Dice) -> tuple[str, tuple[tuple[int, int], ...]]:
    """The text and the spans of its content words."""
    if dice.chance(0.04):
        marked = dice.say("padded", q=marked.rstrip(".?"), end=marked[-1] if marked[-1] in ".?" else "?")
    marked = " ".join(marked.split()).replace(" ,", ",")
    marked = re.sub(r"\ba other\b", "another", marked)
    marked = re.sub(r"\ba (?=['\"]?\[?(?:[aeioAEIO]|u[^nst]))", "an ", marked)
    if dice.chance(0.05):
        marked = _slip(marked, dice)
    elif dice.chance(0.05):
        marked = _SKIPPED.sub(lambda word: word[0] if dice.chance(0.4) else "", marked)
    if dice.chance(0.4):
        marked = marked.lower().rstrip(".?") + dice.pick(("",) * 12 + (" ?",))
    else:
        marked = re.sub(r"(^\[?|[.?] \[?)([a-z])", lambda start: start[1] + start[2].upper(), marked)
        if dice.chance(0.1):
            marked = marked.rstrip(".?")
    text, spans = "", []
    for index, piece in enumerate(re.split(r"[\[\]]", marked)):
        if index % 2:
            spans.append((len(text), len(text) + len(piece)))
        text += piece
    return text, tuple(spans)


def _slip(marked: str, dice: Dice) -> str:
    """One fault of grammar, or two letters swapped in a word that is no name or value."""
    words = marked.split(" ")
    at = dice.randrange(len(words))
    word = words[at]
    if marked.count("[", 0, len(" ".join(words[:at]))) > marked.count("]", 0, len(" ".join(words[:at]))):
        return marked
    if word in _SLIPS:
        words[at] = _SLIPS[word]
    elif word != "between" and re.fullmatch(r"[a-z]{5,}|\[[a-z]{8,}\]", word):  # a range needs its "between"
        cut = dice.randint(2, len(word) - 3)
        words[at] = word[:cut] + word[cut + 1] + word[cut] + word[cut + 2 :]
    return " ".join(filter(None, words))
