"""Asking the reader whether a sentence says what it was taken to say."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch

from kbqa.text.passages import Paragraph
from kbqa.text.reader import Reader

_LEAST_MARGIN = -4.0  # sub-questions are worded stiffly, which the reader holds against them
_RIVAL = 2.0  # by how much another span may beat the claimed one
_QUESTION_TOKENS = 128


class Claim(NamedTuple):
    """That these characters of a sentence answer a question about a subject."""

    question: str
    subject: str
    paragraph: Paragraph
    sentence: int
    start: int
    end: int


@torch.no_grad()
def check_claims(reader: Reader, claims: Sequence[Claim]) -> list[bool]:
    leads = [_lead(claim) for claim in claims]
    texts = [
        lead + claim.paragraph.sentences[claim.sentence].replace("\n", " ")
        for lead, claim in zip(leads, claims, strict=True)
    ]
    passages = reader.tokenize(texts)
    questions = [each.ids[:_QUESTION_TOKENS] for each in reader.tokenize([claim.question for claim in claims])]
    # The claimed span is near its subject, so the sentence's end is not needed if it does not fit.
    pairs = [
        reader.pair(asked, text.ids[: reader.room(asked)]) for asked, text in zip(questions, passages, strict=True)
    ]
    holds = []
    for claim, lead, passage, (_, first), states in zip(
        claims, leads, passages, pairs, reader.read([ids for ids, _ in pairs]), strict=True
    ):
        logits = reader.answer_head(states).cpu()
        margins = logits[first:-1] - logits[0]
        spans = (margins[:, :1] + margins[:, 1]).masked_fill(
            torch.ones(len(margins), len(margins)).tril(-1).bool(), -torch.inf
        )
        starts, ends = torch.tensor(passage.offsets[: len(margins)]).T - len(lead)
        claimed = spans.masked_fill(~((starts < claim.end)[:, None] & (ends > claim.start)), -torch.inf).max()
        holds.append(bool(claimed > _LEAST_MARGIN and claimed > spans.max() - _RIVAL))
    return holds


def _lead(claim: Claim) -> str:
    """What a pronoun in the sentence refers to."""
    paragraph = claim.paragraph
    if claim.subject in paragraph.sentences[claim.sentence]:
        return ""
    before = paragraph.sentences[claim.sentence - 1].strip() if claim.sentence else ""
    return f"{before} " if claim.subject in before else f"{claim.subject}: "
