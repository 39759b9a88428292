"""Asking the reader whether a sentence says what it was taken to say."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch

from kbqa.graph.schema import Relation
from kbqa.programs.phrases import RelationPhrase
from kbqa.text.passages import Paragraph
from kbqa.text.reader import Reader

_LEAST_MARGIN = -4.0  # sub-questions are worded stiffly, which the reader holds against them
_RIVAL = 2.0  # by how much another span may beat the claimed one
_QUESTION_TOKENS = 128


class Claim(NamedTuple):
    """That these characters of a sentence are what a relation gives for a subject."""

    subject: str
    relation: Relation
    paragraph: Paragraph
    sentence: int
    start: int
    end: int


def sub_questions(subject: str, relation: Relation) -> list[str]:
    """The reader is strict about the asking word, and nothing says whether a name is a person's or a place's."""
    phrase = RelationPhrase.of_label(relation.label)
    plain = phrase.question(subject, False, False).replace("What is", "What was", phrase.form == "state")
    asked = [f"Who or what{plain.removeprefix('What')}?" if relation.kind == "node" else f"{plain}?"]
    opening, _, last = plain.removeprefix("What").rpartition(" ")
    if phrase.form != "noun" and last in ("in", "on", "at"):
        asked.insert(0, f"{'When' if relation.years or relation.kind == 'date' else 'Where'}{opening}?")
    elif phrase.form == "noun" and relation.kind == "number":
        asked.append(f"How many {phrase.label} does {subject} have?")
    return asked


def check_claims(reader: Reader, claims: Sequence[Claim]) -> list[bool]:
    wordings = [sub_questions(claim.subject, claim.relation) for claim in claims]
    holds = [False] * len(claims)
    for turn in range(max(map(len, wordings), default=0)):
        open_ = [at for at, held in enumerate(holds) if not held and turn < len(wordings[at])]
        found = _is_answer(reader, [claims[at] for at in open_], [wordings[at][turn] for at in open_])
        for at, held in zip(open_, found, strict=True):
            holds[at] = held
    return holds


@torch.no_grad()
def _is_answer(reader: Reader, claims: Sequence[Claim], wordings: Sequence[str]) -> list[bool]:
    leads = [_lead(claim) for claim in claims]
    texts = [
        lead + claim.paragraph.sentences[claim.sentence].replace("\n", " ")
        for lead, claim in zip(leads, claims, strict=True)
    ]
    passages = reader.tokenize(texts)
    questions = [each.ids[:_QUESTION_TOKENS] for each in reader.tokenize(wordings)]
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
