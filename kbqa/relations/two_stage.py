"""Training HR-BiLSTM, and then the Adapter with it."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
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
MIN_VALIDATION = 200  # fewer questions cannot tell epochs apart


@dataclass(frozen=True)
class Variant:
    """What stands for a relation beside its name, and which losses train the Adapter."""

    vectors: Literal["tuned", "frozen", "mapped", "none"] = "tuned"  # in the first stage
    mse: bool = False
    adversarial: bool = False
    reconstruction: bool = False
    random_map: bool = False  # the Adapter stays as it was drawn

    @property
    def has_second_stage(self) -> bool:
        return self.mse or self.adversarial or self.reconstruction or self.random_map


@dataclass(frozen=True)
class Recipe:
    units: int = 256
    batch_size: int = 256
    negatives: int = 64  # drawn for a batch, beside the right relations of its other questions
    unseen_negatives: bool = False  # whether they include relations that have no example, as in the authors' code
    margin: float = 0.1
    epochs: int = 4
    adapter_epochs: int = 1
    plenty: int = 40  # past this many, a relation's examples in an epoch grow as the square root of its examples
    min_batches: int = 24  # in an epoch: few examples are repeated
    rate: float = 2e-3
    adapter_rate: float = 1e-3
    dropout: float = 0.0
    word_length: float = 6.0
    token_length: float = 2.0
    word_rate: float = 1.0
    token_rate: float = 1.0
    second_rate: float = 0.5
    map_rate: float = 0.0


@dataclass(frozen=True)
class Lesson:
    """Questions and relation ports as rows of word numbers."""

    questions: Sequence[Words]
    examples: Sequence[RelationExample]
    validation: Sequence[tuple[Words, RelationExample]]
    names: Sequence[Words]
    word_vectors: Tensor
    port_vectors: Tensor | None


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
        self.seen = sorted({port for example in lesson.examples for port in example.ports})
        self.pool = torch.tensor(self.seen)
        if recipe.unseen_negatives:
            sides = {port % 2 for port in self.seen}
            self.pool = torch.tensor([port for port in range(len(lesson.names)) if port % 2 in sides])
        texts = [*lesson.questions, *(lesson.names[port] for port in self.seen)]
        words = Table(lesson.word_vectors, (word for text in texts for word in text if recipe.word_rate))
        self.network = HRBiLSTM(words, recipe.units, recipe.dropout)
        self.tokens = None
        if lesson.port_vectors is not None:
            self.tokens = Table(lesson.port_vectors, self.pool.tolist() if variant.vectors == "tuned" else ())
        self.adapter = Adapter(lesson.word_vectors.shape[1]) if variant.vectors == "mapped" else None
        self.device = choose_device(options.device)
        self.to(self.device)

    def fit(self) -> None:
        recipe = self.recipe
        ranking = Objective(self.ranking_loss, self.ranking_optimizer(recipe.rate))
        # No fine-tuned vector suits an unseen relation, so only seen ones can tell how far training has come.
        seen = set(self.seen)
        validation = [pair for pair in self.lesson.validation if seen.intersection(pair[1].ports)]
        self._train("HR-BiLSTM", self.variant.vectors, [ranking], self.options.epochs or recipe.epochs, validation)
        if self.variant.has_second_stage:
            self._fit_adapter()

    def _fit_adapter(self) -> None:
        variant, recipe = self.variant, self.recipe
        assert self.tokens is not None
        seed_everything(self.options.seed, 1)
        graph, targets = self.tokens.requires_grad_(False).start, self.tokens.vectors()
        self.adapter = adapter = Adapter(graph.shape[1], variant.random_map).to(self.device)
        adapter.requires_grad_(not variant.random_map)

        def adapter_loss(batch: Tensor) -> Tensor:
            ports, losses = self._right_ports(batch), []
            if variant.mse:
                losses.append(adapter.mse_loss(graph[ports], targets[ports]))
            if variant.adversarial:
                losses.append(adapter.adversarial_loss(graph[ports]))
            if variant.reconstruction:
                losses.append(adapter.reconstruction_loss(graph[torch.randint(len(graph), (recipe.batch_size,))]))
            return torch.stack(losses).sum()

        def critic_loss(batch: Tensor) -> Tensor:
            ports = self._right_ports(batch)
            return adapter.critic_loss(graph[ports], targets[ports])

        objectives = [Objective(self.ranking_loss, self.ranking_optimizer(recipe.rate * recipe.second_rate))]
        if variant.adversarial:
            optimizer = torch.optim.RMSprop(adapter.critic.parameters(), recipe.adapter_rate)
            objectives.append(Objective(critic_loss, optimizer, adapter.clip_critic))
        if not variant.random_map:
            maps = [*adapter.forth.parameters(), *adapter.back.parameters()]
            objectives.append(Objective(adapter_loss, torch.optim.RMSprop(maps, recipe.adapter_rate)))
        self._train(
            "Adapter", repr((variant, self.options.epochs)), objectives, recipe.adapter_epochs, self.lesson.validation
        )

    def ranking_optimizer(self, rate: float) -> torch.optim.Optimizer:
        r = self.recipe
        groups = [
            {"params": [*self.network.lower.parameters(), *self.network.upper.parameters()]},
            {"params": list(self.network.words.parameters()), "lr": rate * r.word_rate},
        ]
        if self.tokens:
            groups.append({"params": list(self.tokens.parameters()), "lr": rate * r.token_rate})
        if self.adapter:
            groups.append({"params": list(self.adapter.forth.parameters()), "lr": rate * r.map_rate})
        return torch.optim.Adam(groups, rate, betas=(0.9, 0.98), fused=True)

    def _train(
        self,
        title: str,
        stage: str,
        objectives: list[Objective],
        epochs: int,
        validation: Sequence[tuple[Words, RelationExample]],
    ) -> None:
        """A finished checkpoint is resumed too, which is how variants with the same first stage share it."""
        folder = self.options.folder
        settings = TrainingSettings(
            epochs,
            seed=self.options.seed + (title == "Adapter"),
            warmup=0.05,
            decay=True,
            checkpoint=folder and folder / f"hr-bilstm-{self._digest(title, f'{stage} {epochs}')}.checkpoint",
            description=title,
        )
        validate: Callable[[], float] | None = None
        if len(validation) >= MIN_VALIDATION:
            validate = lambda: self.accuracy(validation)  # noqa: E731
        self.history = train(self, objectives, self.draw_epoch, settings, validate)

    def _digest(self, title, stage: str) -> str:
        lesson = self.lesson
        ports = [example.ports for example in lesson.examples]
        from dataclasses import replace

        recipe = (
            self.recipe
            if title == "Adapter"
            else replace(self.recipe, adapter_epochs=0, adapter_rate=0, second_rate=0, map_rate=0)
        )
        digest = hashlib.sha256(repr((stage, recipe, lesson.questions, ports, lesson.names)).encode())
        for vectors in (lesson.word_vectors, lesson.port_vectors):
            digest.update(b"" if vectors is None else vectors.numpy().tobytes())
        return digest.hexdigest()[:12]

    def draw_epoch(self, random: np.random.Generator) -> list[np.ndarray]:
        """Fewer of the questions on frequent relations, which are learnt early and are mostly repeats."""
        recipe, batches = self.recipe, []
        while len(batches) < recipe.min_batches:
            quotas = (min(len(group), math.isqrt(len(group) * recipe.plenty)) for group in self.groups)
            chosen = np.concatenate(
                [random.permutation(group)[:n] for group, n in zip(self.groups, quotas, strict=True)]
            )
            order = shuffled_batches(len(chosen), recipe.batch_size, random, self.lengths[chosen])
            batches += [chosen[batch] for batch in order]
        return batches

    def ranking_loss(self, batch: Tensor) -> Tensor:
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

    def _right_ports(self, batch: Tensor) -> Tensor:
        return torch.tensor([port for number in batch.tolist() for port in self.lesson.examples[number].ports]).unique()

    def port_tokens(self, ports: Tensor) -> Tensor | None:
        """What the network reads as the ports' own vectors."""
        if self.tokens is None:
            return None
        return self.adapter(self.tokens.start[ports]) if self.adapter else self.tokens(ports)

    def _encode_ports(self, ports: Tensor) -> Tensor:
        return self.network.relations([self.lesson.names[port] for port in ports.tolist()], self.port_tokens(ports))

    def accuracy(self, validation: Sequence[tuple[Words, RelationExample]]) -> float:
        candidates = [example.candidates or range(len(self.lesson.names)) for _, example in validation]
        ports = torch.tensor(sorted(set().union(*set(candidates))))
        with mixed_precision(self.device):
            questions = self.network.questions([words for words, _ in validation]).cpu()
            encoded = self._encode_ports(ports).cpu()
        relations = encoded.new_zeros(len(self.lesson.names), encoded.shape[1]).index_copy_(0, ports, encoded)
        right = 0
        for question, allowed, (_, example) in zip(questions, candidates, validation, strict=True):
            rivals = relations[list(allowed)] if example.candidates else relations
            right += allowed[int((rivals @ question).argmax())] in example.ports
        return right / len(validation)
