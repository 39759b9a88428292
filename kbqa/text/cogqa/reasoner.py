"""CogQA as a reasoner: both systems, their saved form, and the answer with its explanation."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, Self

import numpy as np
import torch
from torch import Tensor, nn

from kbqa.answer import Answer, Attention, CognitiveGraph, Evidence, Step, Trace, Value
from kbqa.scoring import saving
from kbqa.scoring.devices import choose_device
from kbqa.state import Question
from kbqa.text.cogqa.extraction import TUNED_LAYERS, Extractor
from kbqa.text.cogqa.frontier import Guide, grow, perceptron
from kbqa.text.cogqa.inquiry import Inquiry
from kbqa.text.cogqa.layout import Layout
from kbqa.text.cogqa.network import GraphNetwork
from kbqa.text.cogqa.tuning import Tuned
from kbqa.text.cogqa.verdicts import SIGNS, Verdict, bond, decide, leaves_out_a_title, second_opinions, signs
from kbqa.text.cogqa.wording import naming, words_of
from kbqa.text.collection import Collection, collection_of
from kbqa.text.reader import Reader

NAME, FILE = "cogqa", "cogqa.safetensors"
_KIND = "cognitive graph reasoner"
_QUESTIONS_AT_ONCE = 64  # their lower layers' states are held until they are answered
_DOUBTFUL = 0.5  # the most confidence for a broken chain, or for a kind of question that training had none of
_NEGATION = re.compile(r"\b(not|no(?!\.)|never|neither|nor|without|cannot)\b|n['’]t\b", re.IGNORECASE)
_UNIT = re.compile(r"-[a-z]+")
_CLAUSE_END = re.compile(r"[.!?,;:()]\s| (?:and|but|if|unless|because) ")
_LEAST_BOND = 0.2  # above that of titles which share only a word, such as "Project"
_CANDIDATES_SHOWN = 3

NodeKind = Literal["question", "passage", "candidate", "answer"]


class SystemTwo(nn.Module):
    """All that works on System 1's scores, and none of its states."""

    def __init__(self) -> None:
        super().__init__()
        self.guide, self.network, self.judge = Guide(), GraphNetwork(), perceptron(SIGNS, 12)


class CogQA:
    def __init__(self, tuned: Tuned, system: SystemTwo) -> None:
        self.tuned, self.system = tuned, system.to(choose_device()).eval()

    @classmethod
    def load(cls, folder: Path) -> Self:
        _, tensors = saving.load(folder / FILE, _KIND)
        deltas, heads, rest = (
            {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}
            for prefix in ("deltas.", "heads.", "system.")
        )
        system = SystemTwo()
        system.load_state_dict(rest)
        return cls(Tuned(deltas, heads), system)

    def save(self, folder: Path) -> None:
        parts = {"deltas": self.tuned.deltas, "heads": self.tuned.heads, "system": self.system.state_dict()}
        tensors = {f"{part}.{name}": value.half() for part, some in parts.items() for name, value in some.items()}
        saving.save(folder / FILE, _KIND, {}, tensors)

    @cached_property
    def extractor(self) -> Extractor:
        return self.tuned.extractor().eval()

    @cached_property
    def plain_reader(self) -> Reader:
        return Reader(tuned_layers=TUNED_LAYERS)

    def answer(self, questions: Sequence[Question], collection: Collection | None = None) -> list[Answer]:
        """`collection` serves the questions that bring no passages."""
        answers = []
        for start in range(0, len(questions), _QUESTIONS_AT_ONCE):
            some = questions[start : start + _QUESTIONS_AT_ONCE]
            inquiries = [Inquiry(each.text, searched(each, collection)) for each in some]
            found = {
                id(verdict.layout.inquiry): (verdict, confidence) for verdict, confidence in self.inquire(inquiries)
            }
            for question, inquiry in zip(some, inquiries, strict=True):
                if id(inquiry) in found:
                    answers.append(_answer(question, *found[id(inquiry)]))
                else:
                    reason = "No passage shares a word with the question."
                    answers.append(Answer(question.text, question.id, "declined", reason, "reason", reasoner=NAME))
        return answers

    @torch.no_grad()
    def inquire(self, inquiries: Sequence[Inquiry]) -> list[tuple[Verdict, float]]:
        """The verdict and confidence of each that has something to read."""
        frozen: dict[tuple[int, ...], Tensor] = {}
        grow(inquiries, self.system.guide, partial(self.extractor.extract, frozen=frozen))
        verdicts = decide(self.system.network, [Layout(inquiry) for inquiry in inquiries if inquiry.read])
        opinions = second_opinions(self.plain_reader, verdicts, frozen)
        rows = np.array([signs(*pair) for pair in zip(verdicts, opinions, strict=True)], np.float32).reshape(-1, SIGNS)
        judged = self.system.judge(torch.from_numpy(rows).to(self.extractor.reader.device))[:, 0].sigmoid().tolist()
        return [(verdict, min(chance, _ceiling(verdict))) for verdict, chance in zip(verdicts, judged, strict=True)]


def searched(question: Question, collection: Collection | None) -> Collection:
    return collection if collection and not question.passages else collection_of(question.passages)


def _ceiling(verdict: Verdict) -> float:
    layout, candidate = verdict.layout, verdict.candidate
    if leaves_out_a_title(verdict) or bond(verdict) < _LEAST_BOND:
        return _DOUBTFUL
    if span := candidate.span:
        inquiry, text = layout.inquiry, layout.nodes[candidate.host].body
        # The reader finds "Leeds" in "she was not born in Leeds" as readily as without the "not".
        around = _CLAUSE_END.split(text[: span.start])[-1] + _CLAUSE_END.split(text[span.end :])[0]
        denied = _NEGATION.search(around) and not _NEGATION.search(inquiry.question)
        # Asked how many goals, it will take the "20" of "a 20-yard goal".
        unit = _UNIT.match(text, span.end)
        measures_else = unit and candidate.text.isdigit() and not words_of(unit[0]).terms & inquiry.asked.terms
        return _DOUBTFUL if denied or measures_else or (inquiry.whether and not inquiry.asked.has("or")) else 1.0
    # Comparisons were learnt on two named things that are described in the affirmative.
    said = [layout.inquiry.question, *(layout.nodes[node].paragraph.sentences[at] for node, at in verdict.support)]
    two_named = len(verdict.chain) == 2 and all(layout.named[node] > 0 for node in verdict.chain)
    return 1.0 if two_named and not any(map(_NEGATION.search, said)) else _DOUBTFUL


def _answer(question: Question, verdict: Verdict, confidence: float) -> Answer:
    trace = Trace(partial(_explained, verdict))
    values, graph = [Value.of_text(verdict.candidate.text)], _graph(verdict)
    return Answer(
        question.text, question.id, confidence=confidence, values=values, explanation=trace, reasoner=NAME, graph=graph
    )


def _explained(verdict: Verdict) -> tuple[list[Step], Sequence[Evidence]]:
    layout, candidate = verdict.layout, verdict.candidate
    nodes, steps = [layout.nodes[number] for number in verdict.chain], []
    for number, node in zip(verdict.chain, nodes, strict=True):
        said = [node.paragraph.evidence(at).text for host, at in verdict.support if host == number]
        where = f"“{node.paragraph.title}”" if node.paragraph.title else "the text"
        if candidate.span and number == candidate.host:
            question, value = f"What does {where} give as the answer?", candidate.text
        elif candidate.span and naming(words_of(node.paragraph.text), nodes[-1].paragraph) > 0.5:
            question, value = f"Where does {where} lead?", nodes[-1].paragraph.name
        else:
            question, value = f"What does {where} say of it?", " ".join(said)
        steps.append(
            Step(question, None, [Value.of_text(value)], attention=[Attention(each, 1 / len(said)) for each in said])
        )
    if not candidate.span:
        steps.append(Step(layout.inquiry.question, None, [Value.of_text(candidate.text)]))
    return steps, [layout.nodes[node].paragraph.evidence(number) for node, number in verdict.support]


def _graph(verdict: Verdict) -> CognitiveGraph:
    layout = verdict.layout
    place = {node: number for number, node in enumerate(layout.nodes, 1)}
    nodes: list[tuple[str, NodeKind]] = [(layout.inquiry.question, "question")]
    nodes += [(node.paragraph.title or node.paragraph.text.strip()[:40], "passage") for node in layout.nodes]
    edges = [
        (place[source] if source else 0, place[node], visit.clue or None)
        for node in layout.nodes
        for source, (visit, _) in node.reads.items()
    ]
    rivals = [
        at
        for at in np.argsort(-verdict.chances)
        if not layout.overlaps[verdict.best, at] and verdict.chances[at] > 0.05
    ]
    for number in [verdict.best, *rivals][:_CANDIDATES_SHOWN]:
        text, _, host, span, _ = layout.candidates[number]
        clue = layout.nodes[host].paragraph.evidence(span.sentence).text if span and span.sentence >= 0 else None
        edges += [(source + 1, len(nodes), clue) for source in ([host] if span else verdict.chain)]
        nodes.append((text, "answer" if number == verdict.best else "candidate"))
    return CognitiveGraph(nodes, edges)
