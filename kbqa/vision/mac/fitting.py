"""Examples as arrays, and the fitting of a MAC network to them."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from kbqa.errors import InputError
from kbqa.scoring.batching import shuffled_batches
from kbqa.scoring.muon import Muon
from kbqa.scoring.training import Objective, Sampler, TrainingSettings, train
from kbqa.state import Example, Question
from kbqa.vision.mac.model import NO_ANSWER, grid_items, tokens_of
from kbqa.vision.mac.reasoner import MacReasoner
from kbqa.vision.rendered.contexts import DeclinedError, context_key
from kbqa.vision.rendered.grading import gold_answer
from kbqa.vision.rendered.lessons import picture_of
from kbqa.vision.rendered.perception import load_perception
from kbqa.vision.rendered.stores import ViewStore
from kbqa.vision.rendered.views import View

# A network that starts from nothing first sees only short questions: their most words, and their share of all steps.
CURRICULUM = ((9, 0.04), (14, 0.06))
_GRID_VIEWS = 3
_NEW_WORD_RATE = 0.02
_MOST_GUESSED, _GUESSING_EXAMPLES = 100, 48  # new words, and examples of each


class Lessons:
    """A few dozen bytes for each example, so that millions fit. Those with unknown words or answers are left out."""

    def __init__(self, reasoner: MacReasoner, examples: Iterable[Example], cache: Path) -> None:
        self.model = model = reasoner.model
        classes = {answer: number for number, answer in enumerate(model.vocabulary.answers)}
        words, rows = array("i"), array("i")
        numbers: dict[Hashable, int | None] = {}
        firsts: list[Question] = []  # of each context, which also keeps it alive and its key unique
        items: list[Tensor] = []
        for example in examples:
            question, tokens = example.question, tokens_of(example.question.text)
            answer = classes.get(gold_answer(example) or NO_ANSWER)
            if answer is None or not tokens or not all(token in model.numbers for token in tokens):
                continue
            if (key := context_key(question)) not in numbers:
                firsts.append(question)
                found = _items(reasoner, question)
                numbers[key] = None if found is None else len(items)
                items += [] if found is None else [found]
            if (context := numbers[key]) is not None:
                rows.extend((len(words), len(tokens), answer, context))
                words.extend([model.numbers[token] for token in tokens])
        if not rows:
            raise InputError("no example can be learnt from: MAC declines all their words, scenes or pictures")
        self._words = torch.from_numpy(np.array(words))
        self._starts, self.lengths, self.answers, self._contexts = torch.from_numpy(np.array(rows)).long().view(-1, 4).T
        self._items, self._counts = pad_sequence(items, batch_first=True), torch.tensor(list(map(len, items)))
        kept = [question for question in firsts if numbers[context_key(question)] is not None]
        self._grids = _grids(reasoner, kept, cache) if model.reads == "grid" else None

    def __len__(self) -> int:
        return len(self.answers)

    def logits(self, batch: Tensor) -> Tensor:
        contexts, lengths = self._contexts[batch], self.lengths[batch]
        positions = torch.arange(int(lengths.max()))
        words = self._words[(self._starts[batch, None] + positions).clamp(max=len(self._words) - 1)].long()
        if self._grids:
            items = self._grids.read(contexts)["items"].float()
            present = torch.ones(items.shape[:2], dtype=torch.bool)
        else:
            present = torch.arange(int(self._counts[contexts].max())) < self._counts[contexts, None]
            items = self._items[contexts, : present.shape[1]]
        inputs = (words, positions < lengths[:, None], items, present)
        return self.model.network(*(part.to(self.model.device) for part in inputs)).logits

    def using(self, word: int) -> Tensor:
        """The numbers of the examples that have this word."""
        places = (self._words == word).nonzero()[:, 0]
        return (torch.searchsorted(self._starts.contiguous(), places, right=True) - 1).unique()

    def sampler(self, batch_size: int, most_words: int | None = None, count: int | None = None) -> Sampler:
        """Of `count` examples, or of each once. A batch's scenes and questions are of like size, to save padding."""
        pool = np.flatnonzero(self.lengths.numpy() <= max(most_words or np.inf, int(self.lengths.min())))
        sizes = (self._counts[self._contexts] * 1_000 + self.lengths).numpy()

        def draw(random: np.random.Generator) -> list[np.ndarray]:
            chosen = pool if count is None else random.choice(pool, count)
            return [chosen[batch] for batch in shuffled_batches(len(chosen), batch_size, random, sizes[chosen])]

        return draw


def _items(reasoner: MacReasoner, question: Question) -> Tensor | None:
    """None if the context is declined. Grids are too large to hold, and are read from disk instead."""
    if reasoner.model.reads == "grid":
        return torch.zeros(0, 1) if picture_of(question) else None
    try:
        return reasoner.knowledge(question).items
    except DeclinedError:
        return None


def _grids(reasoner: MacReasoner, questions: Sequence[Question], cache: Path) -> ViewStore:
    perception = load_perception(reasoner.folder)

    def look(pixels: Tensor, picture: int, number: int) -> dict[str, Tensor]:
        view = View.numbered(picture, number, mirrors=False)
        return {"items": grid_items(perception.look(view.of(pixels)).grid).half()}

    pictures = [question.image for question in questions if question.image]
    return ViewStore(cache, "grids", perception, pictures, look, _GRID_VIEWS)


def fit(
    lessons: Lessons,
    settings: TrainingSettings,
    rate: float,
    curriculum: bool = False,
    validate: Callable[[], float] | None = None,
    settled_words: int = 0,
) -> list[float]:
    """Gives the validation score of each epoch. The first `settled_words` keep their vectors, and the rest hurry."""
    network = lessons.model.network

    def loss(batch: Tensor) -> Tensor:
        return functional.cross_entropy(lessons.logits(batch), lessons.answers[batch].to(lessons.model.device))

    def restore() -> None:
        words[:settled_words] = settled

    words = network.encoder.words.weight
    if settled_words:
        _guess_synonyms(lessons, settled_words)
    settled = words.detach()[:settled_words].clone()
    optimizer = Muon(network, rate, weight_decay=0.03, embedding_rate=_NEW_WORD_RATE if settled_words else rate)
    objectives = [Objective(loss, optimizer, restore)]
    settings = replace(settings, max_gradient_norm=1, description="MAC")
    if curriculum and not (settings.checkpoint and settings.checkpoint.exists()):
        for most_words, share in CURRICULUM:
            count = max(int(share * settings.epochs * len(lessons)), 1)
            stage = replace(settings, epochs=1, warmup=0.1, checkpoint=None)
            train(network, objectives, lessons.sampler(settings.batch_size, most_words, count), stage)
    settings = replace(settings, warmup=0.01, decay=True)
    return train(network, objectives, lessons.sampler(settings.batch_size), settings, validate).scores


@torch.no_grad()
def _guess_synonyms(lessons: Lessons, known: int) -> None:
    """Starts each new word as the known one that best explains its answers, which gradients alone seldom find."""
    vectors = lessons.model.network.encoder.words.weight
    for word in range(known, len(vectors))[:_MOST_GUESSED]:
        if len(batch := lessons.using(word)[:_GUESSING_EXAMPLES]):
            losses = []
            for other in range(known):
                vectors[word] = vectors[other]
                losses.append(float(functional.cross_entropy(lessons.logits(batch).cpu(), lessons.answers[batch])))
            vectors[word] = vectors[int(np.argmin(losses))]


@torch.no_grad()
def calibrate(lessons: Lessons) -> None:
    """Gives the model the temperature under which held-out answers are likeliest."""
    logits = torch.cat([lessons.logits(batch).cpu() for batch in torch.arange(len(lessons)).split(256)])
    temperatures = np.geomspace(0.7, 6, 40).tolist()
    lessons.model.temperature = min(temperatures, key=lambda t: functional.cross_entropy(logits / t, lessons.answers))
