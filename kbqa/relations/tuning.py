"""Tuning an encoder so that a question lies close to the text of its relation."""

import hashlib
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kbqa.graph.schema import Relation
from kbqa.relations.trainable import FitOptions, RelationExample
from kbqa.relations.wording import Wording, port_text, question_text
from kbqa.scoring.backbones import load_backbone
from kbqa.scoring.batching import CPU_BATCH_TOKENS, map_by_length
from kbqa.scoring.devices import choose_device, fast_dtype, mixed_precision
from kbqa.scoring.encoder import tokenize
from kbqa.scoring.hub import model_folder
from kbqa.scoring.lowrank import add_deltas, merge_deltas, trained_deltas
from kbqa.scoring.training import Objective, TrainingSettings, seed_everything, train

LOGIT_SCALE = 20.0
TUNING_BATCH_TOKENS = 4 * CPU_BATCH_TOKENS
MIN_BATCHES = 12  # an epoch; a handful of examples is repeated to fill them
_NEVER = -1e4


@dataclass(frozen=True)
class Tuning:
    epochs: int = 4
    epoch_size: int = 14_000  # the most questions drawn for one epoch
    batch_size: int = 64
    rank: int = 32
    learning_rate: float = 1e-3
    frequency_power: float = 0.6  # a relation with n questions is drawn in proportion to n to this power
    group_size: int = 2  # questions that come together and share one pass over their relation's text
    hard_negatives: int = 24  # a batch
    stranger_weight: float = 0.05  # of a wrong relation that the subject is not known to have
    shows_mention: bool = False
    unmasked: float = 0.0  # the share of questions shown with no mention masked
    mismasked: float = 0.0  # and with other words masked
    vary_wording: bool = False


@dataclass(frozen=True)
class Task:
    """Examples over one schema."""

    relations: Sequence[Relation]
    class_labels: Mapping[str, str]
    examples: Sequence[RelationExample]
    share: float = 1.0  # of each epoch


class _Lesson:
    """A task's ports that take part in training, numbered as columns, and how examples are drawn from it.

    A relation with no example is never a negative: it could only be pushed away, and could then never be found.
    """

    def __init__(self, task: Task, tuning: Tuning) -> None:
        self.task, self.tuning = task, tuning
        ports = {port for example in task.examples for port in example.ports}
        if any(port % 2 for example in task.examples for port in example.ports + example.candidates):
            ports |= {port ^ 1 for port in ports}
        self.ports = sorted(ports)
        column = {port: number for number, port in enumerate(self.ports)}
        self.right = [[column[port] for port in example.ports] for example in task.examples]
        self.candidates = [[column[port] for port in e.candidates if port in column] for e in task.examples]
        self.gold = np.array([right[0] for right in self.right])
        counts = np.bincount(self.gold, minlength=len(self.ports))
        weights = counts[self.gold] ** (tuning.frequency_power - 1)
        self.chances = weights / weights.sum()
        # Added to the logits while training, so that the encoder need not learn which relations are common.
        self.log_frequency = torch.from_numpy(np.log(counts.clip(1)) * tuning.frequency_power).float()
        self.rivalry = self._rivalry().masked_fill(self._twins() & torch.from_numpy(counts == 0), _NEVER)
        self.vectors = torch.empty(0)  # of the ports, a few steps old: they only nominate hard negatives

    def _rivalry(self) -> Tensor:
        """For each right port, the log of the chance that its subject has each other port too."""
        given = [self._given_class(port) for port in self.ports]
        classes = np.unique(given, return_inverse=True)[1]
        # Before any candidates are counted, one imagined subject has half the ports of its class.
        together = ((classes[:, None] == classes) & (np.array(given) != "")).astype(np.float32) / 2
        subjects = np.ones(len(self.ports), np.float32)
        for gold, candidates in zip(self.gold, self.candidates, strict=True):
            together[gold, candidates] += 1
            subjects[gold] += bool(candidates)
        return torch.from_numpy(together / subjects[:, None]).clamp(min=self.tuning.stranger_weight).log()

    def _twins(self) -> Tensor:
        """Ports that may say the same, as "contains" read backwards and "contained by" do."""
        ends = np.array([f"{self._given_class(port)} {self._given_class(port ^ 1)}" for port in self.ports])
        kinds, ports = np.unique(ends, return_inverse=True)[1], np.array(self.ports)
        opposed = (ports[:, None] % 2 != ports % 2) & (ports[:, None] // 2 != ports // 2)
        return torch.from_numpy(opposed & (kinds[:, None] == kinds) & (ends != " "))

    def _given_class(self, port: int) -> str:
        relation = self.task.relations[port // 2]
        return next(iter(relation.range if port % 2 else relation.domain), "")

    def texts(self, columns: Sequence[int], wording: Wording) -> list[str]:
        ports = [self.ports[column] for column in columns]
        return [port_text(self.task.relations[p // 2], p % 2 == 1, self.task.class_labels, wording) for p in ports]

    def batches(self, draws: np.random.Generator) -> list[np.ndarray]:
        tuning, count = self.tuning, len(self.gold)
        size = max(min(count, round(tuning.epoch_size * self.task.share)), MIN_BATCHES * min(count, tuning.batch_size))
        # Evenly spaced draws give each example its expected number of turns, with no chance repeats.
        order = draws.permutation(count)
        marks = (np.arange(size) + draws.random()) / size
        drawn = order[np.searchsorted(self.chances[order].cumsum(), marks).clip(max=count - 1)]
        drawn = drawn[np.argsort(self.gold[drawn], kind="stable")]
        groups = np.arange(size) // tuning.group_size
        drawn = drawn[np.argsort(draws.permutation(groups[-1] + 1)[groups], kind="stable")]
        return np.array_split(drawn, max(MIN_BATCHES, size // tuning.batch_size))

    def question(self, number: int) -> str:
        example, chance = self.task.examples[number], random.random()
        if chance < self.tuning.unmasked:
            return example.text
        if chance < self.tuning.unmasked + self.tuning.mismasked and (words := example.text.split()):
            start = example.text.index(word := random.choice(words))
            return question_text(example.text, (start, start + len(word)), self.tuning.shows_mention)
        return question_text(example.text, example.mention, self.tuning.shows_mention)

    def offsets(self, numbers: Sequence[int]) -> tuple[Tensor, Tensor]:
        """What to add to each example's logit for each port, and which ports are right."""
        offsets = self.rivalry[self.gold[numbers]]
        right = torch.zeros_like(offsets, dtype=torch.bool)
        for row, number in enumerate(numbers):
            if self.candidates[number]:
                offsets[row] = np.log(self.tuning.stranger_weight)
                offsets[row, self.candidates[number]] = 0
            right[row, self.right[number]] = True
        return offsets.masked_fill(right, 0) + self.log_frequency, right


class _Tuner:
    def __init__(self, tasks: Sequence[Task], tuning: Tuning, options: FitOptions, start: Mapping[str, Tensor]) -> None:
        self.tuning, self.device = tuning, choose_device(options.device)
        self.lessons = [_Lesson(task, tuning) for task in tasks]
        self.firsts = np.cumsum([0, *(len(task.examples) for task in tasks)])  # examples are numbered across tasks
        self.tokenizer, self.backbone = load_backbone(model_folder(options.encoder))
        merge_deltas(self.backbone, start)
        self.backbone.set_precision(fast_dtype(self.device))
        add_deltas(self.backbone, tuning.rank)
        self.backbone.to(self.device)

    def encode(self, texts: Sequence[str]) -> Tensor:
        ids = tokenize(self.tokenizer, texts)
        rows = map_by_length(lambda at: self.backbone([ids[i] for i in at]), list(map(len, ids)), TUNING_BATCH_TOKENS)
        return functional.normalize(rows)

    def draw_epoch(self, draws: np.random.Generator) -> list[np.ndarray]:
        batches = []
        for first, lesson in zip(self.firsts, self.lessons, strict=False):
            with torch.no_grad(), mixed_precision(self.device):
                lesson.vectors = self.encode(lesson.texts(range(len(lesson.ports)), Wording()))
            batches += [first + batch for batch in lesson.batches(draws)]
        return [batches[number] for number in draws.permutation(len(batches))]

    def loss(self, batch: Tensor) -> Tensor:
        """Cross-entropy over the batch's right ports and the wrong ones that are likeliest to win."""
        task = int(np.searchsorted(self.firsts, int(batch[0]), side="right")) - 1
        lesson, numbers = self.lessons[task], (batch - int(self.firsts[task])).tolist()
        questions = self.encode([lesson.question(number) for number in numbers])
        offsets, right = (tensor.to(self.device) for tensor in lesson.offsets(numbers))
        with torch.no_grad():
            threat = (LOGIT_SCALE * (questions @ lesson.vectors.T).float() + offsets).softmax(1).sum(0)
            wanted = right.any(0)
            columns = threat.masked_fill(wanted, torch.inf).argsort(descending=True)
            columns = columns[: int(wanted.sum()) + self.tuning.hard_negatives]
        # One wording a batch, as a graph writes all its relations alike.
        wording = (
            Wording(*(random.random() < kept for kept in (0.4, 0.7, 0.7, 0.3)))
            if self.tuning.vary_wording
            else Wording()
        )
        ports = self.encode(lesson.texts(columns.tolist(), wording))
        if wording == Wording():
            lesson.vectors[columns] = ports.detach()
        # In float32: half precision would round cosines by more than close relations differ.
        with torch.autocast(self.device.type, enabled=False):
            logits = LOGIT_SCALE * questions @ ports.T + offsets[:, columns]
        return (logits.logsumexp(1) - logits.masked_fill(~right[:, columns], _NEVER).logsumexp(1)).mean()


def tune(tasks: Sequence[Task], tuning: Tuning, options: FitOptions, start: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Low-rank deltas for `options.encoder`, to be added to the deltas `start`."""
    seed_everything(options.seed)
    tuner = _Tuner(tasks, tuning, options, start)
    trainable = [parameter for parameter in tuner.backbone.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(trainable, tuning.learning_rate, betas=(0.9, 0.98), fused=True)
    # Sorted, since labels that were gathered in a set come in another order in each process.
    data = [(task.relations, sorted(task.class_labels.items()), task.examples, task.share) for task in tasks]
    run = repr((tuning, options.encoder, sorted(start), data))
    name = f"encoder-{hashlib.sha256(run.encode(errors='replace')).hexdigest()[:12]}.checkpoint"
    settings = TrainingSettings(
        options.epochs or tuning.epochs,
        seed=options.seed,
        warmup=0.06,
        decay=True,
        max_gradient_norm=1.0,
        checkpoint=options.folder / name if options.folder else None,
        description="Tuning the encoder",
    )
    train(tuner.backbone, [Objective(tuner.loss, optimizer)], tuner.draw_epoch, settings)
    return trained_deltas(tuner.backbone)
