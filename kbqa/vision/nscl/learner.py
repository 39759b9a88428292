"""The parts of the concept learner, and how they meet a question's context."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import torch
from torch import nn

from kbqa.errors import InputError
from kbqa.scoring import saving
from kbqa.scoring.devices import choose_device
from kbqa.state import Example, Question
from kbqa.vision.nscl.concepts import Concepts
from kbqa.vision.nscl.executor import NOWHERE, Outcome, Task, execute
from kbqa.vision.nscl.parsing import Candidate, QuestionParser
from kbqa.vision.nscl.worlds import Worlds, stacked
from kbqa.vision.rendered.contexts import DeclinedError, context_of, prepare_each, refuse_colours
from kbqa.vision.rendered.language import RELATIONS
from kbqa.vision.rendered.lexicon import Lexicon, Reading, unknown_words_reason, usual_word
from kbqa.vision.rendered.perception import Perception, Sight, load_perception
from kbqa.vision.rendered.weights import in_float16, weights_file
from kbqa.vision.scene import SceneGraph

FILE, KIND = "nscl.safetensors", "concept learner"


class Setting(NamedTuple):
    """A question's scene or picture, as the learner understands it."""

    source: SceneGraph | Sight
    world: Worlds
    names: list[str]  # of the world's concepts
    lexicon: Lexicon  # with any words that only this scene has


class Job(NamedTuple):
    question: Question
    setting: Setting
    reading: Reading
    candidate: Candidate


class Read(NamedTuple):
    example: Example
    setting: Setting
    reading: Reading


@dataclass
class Learner:
    parser: QuestionParser
    concepts: Concepts
    folder: Path  # of the perception, which is loaded when the first picture comes
    lexicon: Lexicon = field(default_factory=Lexicon)
    doubtful: frozenset[str] = frozenset()  # words that training met but could not learn, so they count as unknown
    trust: dict[str, float] = field(default_factory=dict)  # scales the confidence in concepts that had few examples

    @classmethod
    def load(cls, folder: Path) -> Learner:
        data, tensors = saving.load(weights_file(folder, FILE), KIND)
        parser, concepts = QuestionParser(data["vocabulary"]), Concepts(data["values"], data["categories"])
        parts = nn.ModuleList([parser, concepts])
        parts.load_state_dict(tensors)
        parts.to(choose_device()).eval()
        lexicon = Lexicon(frozenset(data["adjectives"]), frozenset(data["nouns"]))
        return cls(parser, concepts, folder, lexicon, frozenset(data["doubtful"]), data["trust"])

    def save(self, folder: Path) -> None:
        data = {
            "vocabulary": list(self.parser.vocabulary),
            "values": self.concepts.values,
            "categories": self.concepts.categories,
            "adjectives": sorted(self.lexicon.adjectives),
            "nouns": sorted(self.lexicon.nouns),
            "doubtful": sorted(self.doubtful),
            "trust": self.trust,
        }
        saving.save(folder / FILE, KIND, data, in_float16(nn.ModuleList([self.parser, self.concepts])))

    def perception(self) -> Perception:
        return load_perception(self.folder)

    @torch.no_grad()
    def setting(self, question: Question) -> Setting:
        return self.setting_of(context_of(question, self.perception))

    def setting_of(self, source: SceneGraph | Sight) -> Setting:
        if isinstance(source, Sight):
            light = source._replace(grid=torch.empty(0))  # or every answer's trace would keep a grid alive
            return Setting(light, self.world_seen(source), self.concepts.names, self.lexicon)
        world, names = self.concepts.stated(source)
        return Setting(source, world, names, self.lexicon_of(source, names[len(self.concepts.names) :]))

    def world_seen(self, sight: Sight) -> Worlds:
        device = self.concepts.margins.device
        return self.concepts(*(part[None].to(device) for part in (sight.appearance, sight.centres, sight.presence)))

    def lexicon_of(self, graph: SceneGraph, values: Collection[str]) -> Lexicon:
        new = {value for value in values if value not in self.lexicon and value not in self.parser.vocabulary}
        nouns = new & {usual_word(each.name) for each in graph.objects}
        return self.lexicon.extended(new - nouns, nouns) if new else self.lexicon

    def read(self, text: str, setting: Setting) -> Reading:
        """Raises a DeclinedError for a word that the learner does not know, or cannot see here."""
        reading = setting.lexicon.read(text)
        concepts = [concept for mention in reading.mentions for concept in mention.concepts]
        unknown = [token for token in reading.tokens if token not in self.parser.vocabulary]
        if unknown := unknown + [word for word in (*reading.tokens, *concepts) if word in self.doubtful]:
            raise DeclinedError(unknown_words_reason(unknown, set(setting.names) - self.doubtful))
        if isinstance(setting.source, Sight):
            if unseen := [word for word in concepts if word not in setting.names and word not in RELATIONS]:
                raise DeclinedError(f'The model has met "{unseen[0]}" in scenes, but never seen it in a picture.')
            if setting.source.grey:
                refuse_colours([*reading.tokens, *concepts])
        return reading


def readable(learner: Learner, examples: Sequence[Example]) -> list[Read]:
    """Those whose context and words the learner can take in. Raises an InputError for a broken context."""
    read = []
    for example, setting in zip(examples, prepare_each([e.question for e in examples], learner.setting), strict=True):
        if isinstance(setting, InputError):
            raise setting
        if not isinstance(setting, DeclinedError):
            with suppress(DeclinedError):
                read.append(Read(example, setting, learner.read(example.question.text, setting)))
    return read


def execute_jobs(jobs: Sequence[Job]) -> Outcome:
    worlds = {id(job.setting): job.setting.world for job in jobs}
    rows = {key: row for row, key in enumerate(worlds)}
    tasks = [task_of(job.candidate, job.reading, job.setting.names, rows[id(job.setting)]) for job in jobs]
    return execute(tasks, stacked(list(worlds.values())))


def task_of(candidate: Candidate, reading: Reading, names: Sequence[str], world: int) -> Task:
    arguments: list[Sequence[int]] = [()] * len(candidate.program)
    for position, mention in zip(candidate.mentions, reading.mentions, strict=True):
        columns = RELATIONS if candidate.program[position] == "relate" else names
        arguments[position] = [columns.index(word) if word in columns else NOWHERE for word in mention.concepts]
    return Task(candidate.program, arguments, world)
