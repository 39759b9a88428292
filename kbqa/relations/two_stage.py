"""Training HR-BiLSTM, and then the Adapter with it."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from kbqa.relations.adapter import Adapter
from kbqa.relations.hr_bilstm import HRBiLSTM, Table, Words, ranking_loss
from kbqa.relations.trainable import FitOptions, RelationExample
from kbqa.scoring.batching import shuffled_batches
from kbqa.scoring.devices import choose_device, mixed_precision
from kbqa.scoring.training import Objective, TrainingSettings, seed_everything, train

OPPOSITES = 16  # right relations of a batch that are also shown the wrong way round
MAP_RATE = 1e-3  # of the Adapter and its critic
MIN_VALIDATION = 200  # fewer questions cannot tell epochs apart


@dataclass(frozen=True)
class Variant:
    """What stands for a relation beside its name, and which losses train the Adapter. They combine freely."""

    vectors: Literal["tuned", "frozen", "mapped", "none"] = "tuned"  # in the first stage
    mse: bool = False
    adversarial: bool = False
    reconstruction: bool = False
    random_map: bool = False  # the Adapter stays as it was drawn
    unseen_negatives: bool = False  # as in the authors' code, where a relation with no example is only ever wrong

    @property
    def has_second_stage(self) -> bool:
        return self.vectors != "none" and (self.mse or self.adversarial or self.reconstruction or self.random_map)


@dataclass(frozen=True)
class Recipe:
    units: int = 256
    batch_size: int = 256
    negatives: int = 128  # drawn for a batch, beside the right relations of its other questions
    margin: float = 0.1
    rate: float = 2e-3
    epochs: int = 4
    adapter_epochs: int = 2
    plenty: int = 200  # past this many, a relation's examples in an epoch grow as the square root of its examples
    min_batches: int = 24  # in an epoch: few examples are repeated


@dataclass(frozen=True)
class Lesson:
    """Questions and relation ports as rows of word numbers."""

    questions: Sequence[Words]
    examples: Sequence[RelationExample]
    validation: Sequence[tuple[Words, RelationExample]]
    names: Sequence[Words]
    word_vectors: Tensor
    port_vectors: Tensor | None

    def digest(self, *settings: object) -> str:
        ports = [example.ports for example in self.examples]
        digest = hashlib.sha256(ascii((settings, self.questions, ports, self.validation, self.names)).encode())
        for vectors in (self.word_vectors, self.port_vectors):
            digest.update(b"" if vectors is None else vectors.numpy().tobytes())
        return digest.hexdigest()[:12]


class Trainer(nn.Module):
    def __init__(self, lesson: Lesson, variant: Variant, recipe: Recipe, options: FitOptions) -> None:
        super().__init__()
        seed_everything(options.seed)
        self.lesson, self.variant, self.recipe, self.options = lesson, variant, recipe, options
        by_port = defaultdict(list)
        for number, example in enumerate(lesson.examples):
            by_port[example.ports[0]].append(number)
        self.groups = list(by_port.values())
        self.lengths = np.array([len(question) for question in lesson.questions])
        seen = {port for example in lesson.examples for port in example.ports}
        # A few large relations make up most unseen questions, so those would choose an epoch by luck.
        self.validation = [pair for pair in lesson.validation if seen.intersection(pair[1].ports)]
        sides = {port % 2 for port in seen}
        every = [port for port in range(len(lesson.names)) if port % 2 in sides]
        self.pool = torch.tensor(every if variant.unseen_negatives else sorted(seen))
        texts = [*lesson.questions, *(lesson.names[port] for port in self.pool.tolist())]
        self.network = HRBiLSTM(Table(lesson.word_vectors, (word for text in texts for word in text)), recipe.units)
        self.tokens = None
        if lesson.port_vectors is not None:
            self.tokens = Table(lesson.port_vectors, self.pool.tolist() if variant.vectors == "tuned" else ())
        self.adapter = Adapter(lesson.word_vectors.shape[1]) if variant.vectors == "mapped" else None
        self.device = choose_device(options.device)
        self.to(self.device)

    def fit(self) -> None:
        variant, recipe = self.variant, self.recipe
        epochs = self.options.epochs or recipe.epochs
        # A finished checkpoint is resumed too, which is how variants with the same first stage share it.
        first_stage = (variant.vectors, variant.unseen_negatives, epochs)
        self._train("HR-BiLSTM", first_stage, [self._ranking(self, recipe.rate)], epochs, self.options.seed)
        if variant.has_second_stage:
            # The network now learns to read the Adapter's output, while the fine-tuned vectors stay as its targets.
            objectives = [self._ranking(self.network, recipe.rate / 2), *self._adapt()]
            adapter_epochs = math.ceil(epochs * recipe.adapter_epochs / recipe.epochs)
            self._train("Adapter", (variant, epochs), objectives, adapter_epochs, self.options.seed + 1)

    def _ranking(self, learner: nn.Module, rate: float) -> Objective:
        parameters = [parameter for parameter in learner.parameters() if parameter.requires_grad]
        return Objective(self._ranking_loss, torch.optim.Adam(parameters, rate, betas=(0.9, 0.98), fused=True))

    def _adapt(self) -> list[Objective]:
        """Puts a new Adapter in place, and gives its objectives. The critic and the map have separate optimisers."""
        variant = self.variant
        assert self.tokens is not None
        seed_everything(self.options.seed, 1)
        graph, targets = self.tokens.requires_grad_(False).start, self.tokens.vectors()
        self.adapter = adapter = Adapter(graph.shape[1], variant.random_map).to(self.device)
        if variant.random_map:
            adapter.requires_grad_(False)
            return []

        def right_ports(batch: Tensor) -> list[int]:
            return sorted({port for number in batch.tolist() for port in self.lesson.examples[number].ports})

        def map_loss(batch: Tensor) -> Tensor:
            ports, losses = right_ports(batch), []
            if variant.mse:
                losses.append(adapter.mse_loss(graph[ports], targets[ports]))
            if variant.adversarial:
                losses.append(adapter.adversarial_loss(graph[ports]))
            if variant.reconstruction:
                losses.append(adapter.reconstruction_loss(graph[torch.randint(len(graph), (self.recipe.batch_size,))]))
            return torch.stack(losses).sum()

        def critic_loss(batch: Tensor) -> Tensor:
            ports = right_ports(batch)
            return adapter.critic_loss(graph[ports], targets[ports])

        critic = Objective(critic_loss, torch.optim.RMSprop(adapter.critic.parameters(), MAP_RATE), adapter.clip_critic)
        maps = [*adapter.forth.parameters(), *adapter.back.parameters()]
        return [*[critic] * variant.adversarial, Objective(map_loss, torch.optim.RMSprop(maps, MAP_RATE))]

    def _train(self, title: str, stage: object, objectives: list[Objective], epochs: int, seed: int) -> None:
        folder = self.options.folder
        checkpoint = folder and folder / f"{title.lower()}-{self.lesson.digest(stage, self.recipe)}.checkpoint"
        settings = TrainingSettings(
            epochs, seed=seed, warmup=0.05, decay=True, checkpoint=checkpoint, description=title
        )
        validate = self._accuracy if len(self.validation) >= MIN_VALIDATION else None
        train(self, objectives, self.draw_epoch, settings, validate)

    def draw_epoch(self, random: np.random.Generator) -> list[np.ndarray]:
        """Fewer of the questions on frequent relations, which are learnt early and are mostly repeats."""
        recipe = self.recipe
        batches: list[np.ndarray] = []
        while len(batches) < recipe.min_batches:
            shares = [random.permutation(group)[: math.isqrt(len(group) * recipe.plenty)] for group in self.groups]
            chosen = np.concatenate(shares)
            order = shuffled_batches(len(chosen), recipe.batch_size, random, self.lengths[chosen])
            batches += [chosen[batch] for batch in order]
        return batches

    def _ranking_loss(self, batch: Tensor) -> Tensor:
        numbers = batch.tolist()
        pairs = [(row, port) for row, number in enumerate(numbers) for port in self.lesson.examples[number].ports]
        rows, right_ports = torch.tensor(pairs).T
        drawn = self.pool[torch.randperm(len(self.pool))[: self.recipe.negatives]]
        opposites = right_ports[torch.randint(len(pairs), (OPPOSITES,))] ^ 1
        ports, columns = torch.cat([right_ports, drawn, opposites]).unique(return_inverse=True)
        right = torch.zeros(len(numbers), len(ports), dtype=torch.bool)
        right[rows, columns[: len(rows)]] = True
        questions = self.network.questions([self.lesson.questions[number] for number in numbers])
        return ranking_loss(questions, self._encode_ports(ports), right.to(self.device), self.recipe.margin)

    def port_tokens(self, ports: Tensor) -> Tensor | None:
        """What the network reads as the ports' own vectors."""
        if self.tokens is None:
            return None
        return self.adapter(self.tokens.start[ports]) if self.adapter else self.tokens(ports)

    def _encode_ports(self, ports: Tensor) -> Tensor:
        return self.network.relations([self.lesson.names[port] for port in ports.tolist()], self.port_tokens(ports))

    def _accuracy(self) -> float:
        candidates = [example.candidates or range(len(self.lesson.names)) for _, example in self.validation]
        ports = torch.tensor(sorted(set().union(*set(candidates))))
        with mixed_precision(self.device):
            questions = self.network.questions([words for words, _ in self.validation]).cpu()
            encoded = self._encode_ports(ports).cpu()
        relations = encoded.new_zeros(len(self.lesson.names), encoded.shape[1]).index_copy_(0, ports, encoded)
        right = 0
        for question, allowed, (_, example) in zip(questions, candidates, self.validation, strict=True):
            rivals = relations[list(allowed)] if example.candidates else relations
            right += allowed[int((rivals @ question).argmax())] in example.ports
        return right / len(self.validation)
