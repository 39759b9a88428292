"""The Zooming Network's memories of words, sentences and paragraphs, and its plan of each sentence's label."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kbqa.text.zooming.batch import PLACE_FEATURES, Batch
from kbqa.text.zooming.chain import Chain, normalised
from kbqa.text.zooming.layers import DROPOUT, WORD_SIZE, BiLSTM, rows_of

UNITS = 64  # of each LSTM, in each direction
WIDTH = 2 * UNITS
BAG_SCALE = 4.0  # a mean of word vectors is much shorter than a maximum of states
CHAIN_LOSS = 2.0


class Memory(NamedTuple):
    words: Tensor
    alone: Tensor  # each sentence by itself
    sentences: Tensor  # and among the others
    units: Tensor  # for each sentence: it, its paragraph, and the next of each
    emissions: Tensor  # of each sentence's tags


class Encoder(nn.Module):
    def __init__(self, labels: int) -> None:
        super().__init__()
        self.read_words = BiLSTM(WORD_SIZE, UNITS, tokens_at_once=4_096)
        self.summarise = nn.Linear(WIDTH + WORD_SIZE + PLACE_FEATURES, WIDTH)
        self.read_sentences = BiLSTM(WIDTH, UNITS, tokens_at_once=16_384)
        self.guess = nn.ModuleList(nn.Linear(WIDTH, labels + 1) for _ in range(2))
        self.chain = Chain(labels)
        self.emit = nn.Linear(3 * WIDTH, self.chain.tags)
        self.drop = nn.Dropout(DROPOUT)

    def forward(self, vectors: Tensor, batch: Batch) -> Memory:
        words = self.read_words(vectors, batch.sentences).float()
        pooled = torch.cat(
            [_pool(words, batch.sentences, "max"), BAG_SCALE * _pool(vectors, batch.sentences, "mean")], 1
        )
        alone = self.drop(self.summarise(torch.cat([self.drop(pooled), pooled.new_tensor(batch.places)], 1))).float()
        sentences = self.drop(alone + self.read_sentences(alone, batch.excerpts))
        # Row 0 is zeros, for what lies past the end of an excerpt.
        table = torch.cat([sentences.new_zeros(1, WIDTH), sentences, _pool(sentences, batch.paragraphs, "max")])
        sentence, paragraph = np.arange(len(sentences)) + 1, len(sentences) + batch.paragraph_of + 1
        next_sentence = np.where(np.isin(sentence, batch.excerpts), 0, sentence + 1)
        next_paragraph = np.where(np.isin(batch.paragraph_ends, batch.excerpts), 0, paragraph + 1)
        units = rows_of(table, np.stack([sentence, next_sentence, paragraph, next_paragraph], 1)).flatten(1)
        emissions = self.emit(torch.cat([sentences, alone, self.drop(rows_of(words, batch.sentences[:-1]))], 1))
        return Memory(words, alone, sentences, units, emissions.float())

    def plan(self, memory: Memory, batch: Batch) -> np.ndarray:
        """The chance of each tag at the start of each sentence, by the best path through it."""
        return normalised(self.chain.best_scores(memory.emissions, batch.excerpts))

    def loss(self, memory: Memory, batch: Batch, weights: np.ndarray) -> Tensor:
        """Every sentence learns the label that it starts with: alone, in its context, and within the chain."""
        labels = batch.labels[batch.sentences[:-1]]
        begins = (batch.begins[batch.sentences[:-1]] | (np.diff(labels, prepend=0) != 0)) & (labels > 0)
        loss = self.chain.loss(memory.emissions, 2 * labels - begins, batch.excerpts, batch.excerpt_weights(weights))
        truth, weight = torch.as_tensor(labels, device=loss.device), loss.new_tensor(weights)
        guesses = (guess(vectors) for guess, vectors in zip(self.guess, (memory.alone, memory.sentences), strict=True))
        return CHAIN_LOSS * loss + sum(functional.cross_entropy(each.float(), truth, weight) for each in guesses)


def _pool(vectors: Tensor, bounds: np.ndarray, mode: str) -> Tensor:
    rows, firsts = (
        torch.arange(len(vectors), device=vectors.device),
        torch.as_tensor(bounds[:-1], device=vectors.device),
    )
    return functional.embedding_bag(rows, vectors, firsts, mode=mode)
