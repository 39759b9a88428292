"""Telling the line breaks that only wrap a sentence from those that end one."""

import re
from itertools import pairwise
from statistics import median

from kbqa.words import STOP_WORDS, UNSPACED

_NARROWEST_WRAP = 55  # characters; a shorter line that has no stop may well be a heading
_LIST_ITEM = re.compile(r"(?:[-*+•|]|#+|\d{1,3}[.)]|\(?[a-z]\))[ \t]")
_LAST_STOP = re.compile(r"""[.!?…。！？]["'”’)\]」』）]{0,3}\Z""")
_ANY_STOP = re.compile(r"""[.!?…]["'”’)\]]{0,3}(?!\S)|[。！？]""")
_FORMS_OF_ADDRESS = ("Mr.", "Mrs.", "Ms.", "Dr.", "Prof.")


def unwrapped(text: str) -> str:
    """The text with a space for each break that wraps and a line feed for each other. Its length stays the same."""
    ended = text.splitlines(keepends=True)
    if len(ended) < 2:
        return text
    lines = text.splitlines()
    pairs = list(pairwise(line.strip() for line in lines))
    # Without a single stop, lines are all that parts the statements.
    has_stops = bool(_ANY_STOP.search(text))
    run_on = [has_stops and _may_join(*pair) and _runs_on(*pair) for pair in pairs]
    widths = [len(line) for (line, _), runs_on in zip(pairs, run_on, strict=True) if runs_on]
    width = median(widths) if widths else 0
    wraps = [
        runs_on or (_may_join(*pair) and _is_full(*pair, width)) for pair, runs_on in zip(pairs, run_on, strict=True)
    ]
    parts = zip(lines, ended, wraps, strict=False)
    return "".join((line + (" " if wrap else "\n")).ljust(len(whole)) for line, whole, wrap in parts) + ended[-1]


def _may_join(line: str, following: str) -> bool:
    return bool(line and following) and not _LIST_ITEM.match(following) and not line.startswith(("# ", "##"))


def _runs_on(line: str, following: str) -> bool:
    """Whether the words alone show that a sentence goes on in the following line."""
    last = line.rsplit(maxsplit=1)[-1]
    if _LAST_STOP.search(last[-4:]):
        return last in _FORMS_OF_ADDRESS or (following[0].islower() and "." in last[:-1])
    if following[0].islower() or last in STOP_WORDS or last[-1] in ",，、":
        return True
    narrowest = _NARROWEST_WRAP // 2 if UNSPACED.match(last[-1]) else _NARROWEST_WRAP
    return len(line) >= narrowest and bool(_ANY_STOP.search(following))


def _is_full(line: str, following: str, width: float) -> bool:
    """Whether a line is about as long as those that are known to wrap."""
    return len(line) <= 1.25 * width and len(line) + len(following.split(maxsplit=1)[0]) >= 0.85 * width
