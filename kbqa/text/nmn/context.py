"""Which of a question's passages to reason over. They are joined, so that a count or a comparison can span them."""

import math
from collections import Counter
from collections.abc import Sequence

from kbqa.state import Passage
from kbqa.text.passages import terms_of


def choose_passages(question: str, passages: Sequence[Passage]) -> tuple[Passage, ...]:
    """The fewest that hold the question's words, those that hold as much as one of them, and their documents' rest."""
    passages = list(dict.fromkeys(passage for passage in passages if passage.text.strip()))
    if len(passages) < 2:
        return tuple(passages)
    asked = set(terms_of(question))
    held = [asked.intersection(terms_of(f"{passage.title} {passage.text}")) for passage in passages]
    spread = Counter(term for terms in held for term in terms)
    missing, needed = set(spread), list[set[str]]()
    while missing:
        best = max(held, key=lambda terms: sum(math.log(1 + len(held) / spread[term]) for term in terms & missing))
        # Past the first passage, a lone word is more likely chance than the second half of the question.
        if needed and len(best) < 2 and not any(term.capitalize() in question for term in best & missing):
            break
        needed.append(best)
        missing -= best
    chosen = [passage for passage, terms in zip(passages, held, strict=True) if terms in needed] or passages[:1]
    titles = {passage.title for passage in chosen if passage.title}
    return tuple(passage for passage in passages if passage in chosen or passage.title in titles)
