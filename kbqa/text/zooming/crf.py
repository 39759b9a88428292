"""The baseline: a BiLSTM over tokens, and a CRF over their tags. It has the Zooming Network's inputs."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kbqa.text.zooming.batch import PLACE_FEATURES, Batch, Tagging
from kbqa.text.zooming.chain import Chain, normalised
from kbqa.text.zooming.layers import DROPOUT, WORD_SIZE, BiLSTM, Tagger

UNITS = 184  # in each direction, which gives it as many weights as the Zooming Network


class BiLstmCrf(Tagger):
    excerpt_sentences, batch_size = 8, 8

    def __init__(self, words: int, labels: int) -> None:
        super().__init__(words)
        self.read = BiLSTM(WORD_SIZE + PLACE_FEATURES, UNITS, tokens_at_once=65_536)
        self.chain = Chain(labels)
        self.emit = nn.Linear(2 * UNITS, self.chain.tags)

    def decode(self, batch: Batch) -> Tagging:
        chances = normalised(self.chain.best_scores(self._emissions(batch), batch.excerpt_tokens))
        tags = chances.argmax(1)
        labels, rows = (tags + 1) // 2, np.arange(len(tags))
        chance = chances[rows, 2 * labels] + chances[rows, 2 * labels - 1] * (labels > 0)
        return Tagging(labels, tags % 2 == 1, chance, np.diff(batch.excerpt_tokens))

    def loss(self, batch: Batch, weights: np.ndarray) -> Tensor:
        tags = 2 * batch.labels - batch.begins
        return self.chain.loss(self._emissions(batch), tags, batch.excerpt_tokens, batch.excerpt_weights(weights))

    def _emissions(self, batch: Batch) -> Tensor:
        vectors = torch.cat([self.token_vectors(batch), self.tensor(batch.places[batch.sentence_of])], 1)
        states = self.read(vectors, batch.excerpt_tokens)
        if self.training:  # one mask for each sentence, as in the Zooming Network
            masks = functional.dropout(states.new_ones(len(batch.places), 2 * UNITS), DROPOUT)
            states = states * masks[self.tensor(batch.sentence_of)]
        return self.emit(states).float()
