"""HR-BiLSTM's speed at the paper's sizes, against a baseline that works as the authors' code does.

The baseline uses torch's fused LSTM in float32. At every step and for every test batch it encodes all 6,701
relations, padded to the longest name, and it pads questions to 40 words.
"""

import argparse
import resource
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from kbqa.datasets.freebase import describe_relations, read_types
from kbqa.datasets.simplequestions import read_simplequestions
from kbqa.relations.ablation import MAX_WORDS, VARIANTS, RecurrentDetector
from kbqa.relations.trainable import FitOptions, RelationExample, predict
from kbqa.relations.two_stage import Recipe, Trainer
from kbqa.relations.vectors import DIMENSION
from kbqa.scoring.devices import fast_dtype

PAPER = Recipe(units=256, batch_size=256, negatives=256, epochs=1)
BASELINE_BATCHES = 2  # after one that warms up


def padded(texts, length):
    return torch.tensor([[*text, *[0] * (length - len(text))] for text in texts]).T


class Baseline(nn.Module):
    def __init__(self, lesson):
        super().__init__()
        self.words = nn.Embedding.from_pretrained(lesson.word_vectors.clone(), freeze=False)
        self.tokens = nn.Parameter(lesson.port_vectors[None, ::2].clone())
        self.names = padded(lesson.names[::2], max(map(len, lesson.names[::2])))
        self.lower = nn.LSTM(DIMENSION, PAPER.units, bidirectional=True)
        self.upper = nn.LSTM(2 * PAPER.units, PAPER.units, bidirectional=True)

    def forward(self, questions):
        lower = self.lower(self.words(padded(questions, MAX_WORDS)))[0]
        relations = torch.cat([self.lower(self.words(self.names))[0], self.lower(self.tokens)[0]]).amax(0)
        return functional.normalize((lower + self.upper(lower)[0]).amax(0)) @ functional.normalize(relations).T


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def baseline_rates(lesson):
    model, size = Baseline(lesson), PAPER.batch_size
    optimizer = torch.optim.Adam(model.parameters())
    questions, right = lesson.questions[:size], torch.tensor([[e.ports[0] // 2] for e in lesson.examples[:size]])

    def step():
        cosines = model(questions)
        wrong = cosines.gather(1, torch.randint(cosines.shape[1], (size, PAPER.negatives)))
        optimizer.zero_grad()
        (PAPER.margin - cosines.gather(1, right) + wrong).relu().sum(1).mean().backward()
        optimizer.step()

    times = [
        [seconds(work) for _ in range(1 + BASELINE_BATCHES)][1:]
        for work in (step, torch.no_grad()(lambda: model(questions)))
    ]
    return size / np.mean(times, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    data = parser.parse_args().data
    types = read_types(data / "freebase" / "relations.tsv.gz")
    ports = {name: 2 * number for number, name in enumerate(types)}
    questions = [q for q in read_simplequestions(data / "simplequestions") if q.relation in ports]
    train = [RelationExample(q.text, q.mention, (ports[q.relation],)) for q in questions if q.split == "train"]
    test = [
        RelationExample(q.text, q.mention, (ports[q.relation],), tuple(ports[c] for c in q.candidates if c in ports))
        for q in questions
        if q.split == "test" and q.candidates
    ]
    # Their values do not change the time.
    vectors = dict(zip(types, np.random.default_rng(0).normal(size=(len(types), DIMENSION)), strict=True))
    options = FitOptions(device="cpu", relation_vectors=lambda: vectors)
    detector = RecurrentDetector(*describe_relations(types, types), VARIANTS["hr-bilstm-all-negatives"], PAPER)
    lesson = detector.lesson(train, (), options)
    trainer = Trainer(lesson, detector.variant, PAPER, options)
    training = sum(map(len, trainer.draw_epoch(np.random.default_rng(0)))) / seconds(trainer.fit)
    scoring = []
    for examples in (test, [example._replace(candidates=()) for example in test]):
        # From the text to the best relation, with the relations' one encoding included.
        detector.adopt(trainer)
        scoring.append(len(test) / seconds(partial(predict, detector, examples)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"Ours in {fast_dtype(torch.device('cpu'))}, with a peak of {peak:.1f} GB; {torch.get_num_threads()} threads.\n"
    )
    print("| Questions a CPU-second | Baseline | Ours | Ratio |\n|---|---|---|---|")
    slow_training, slow_scoring = baseline_rates(lesson)
    for name, slow, fast in (
        ("Training", slow_training, training),
        ("Scoring among the subject's relations", slow_scoring, scoring[0]),
        ("Scoring all relations, ours in both directions", slow_scoring, scoring[1]),
    ):
        print(f"| {name} | {slow:,.0f} | {fast:,.0f} | {fast / slow:.0f} |")


if __name__ == "__main__":
    main()
