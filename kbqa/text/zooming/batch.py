"""What a network reads and what it gives back: runs of sentences from several documents, laid end to end."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbqa.text.zooming.layout import Layout
from kbqa.text.zooming.markers import FIRST, UNMARKED

PLACE_FEATURES = 8
OPENINGS = 4  # a token opens nothing, a sentence, a paragraph or a list item


class Document(NamedTuple):
    layout: Layout
    words: np.ndarray  # each token's row in the vocabulary, or 0
    labels: np.ndarray  # each token's true label, from 1; 0 is outside every span
    begins: np.ndarray  # whether it is the first of a true span


class Excerpt(NamedTuple):
    document: Document
    first: int  # sentence
    end: int


class Tagging(NamedTuple):
    """A prediction for each token of a batch."""

    labels: np.ndarray
    begins: np.ndarray  # a span also begins wherever the label changes
    probabilities: np.ndarray  # of the label
    steps: np.ndarray  # for each excerpt


class Batch:
    """As in a layout, units are given by their bounds."""

    def __init__(self, excerpts: Sequence[Excerpt]) -> None:
        tokens, sentences, count = [], [], 0
        for (layout, words, labels, begins), first, end in excerpts:
            part = slice(layout.sentences[first], layout.sentences[end])
            tokens.append((words[part], layout.tokens.shapes[part], labels[part], begins[part]))
            earlier = layout.earlier[first:end]
            earlier = np.where(earlier >= first, earlier - first + count, np.minimum(earlier, FIRST))
            lengths, before = np.diff(layout.sentences[first : end + 1]), np.arange(first, end)
            sentences.append(
                (lengths, layout.opens_paragraph[first:end], earlier, before, len(layout.earlier) - before)
            )
            count += end - first
        self.words, self.shapes, self.labels, self.begins = map(np.concatenate, zip(*tokens, strict=True))
        lengths, opens_paragraph, self.earlier, before, left = map(np.concatenate, zip(*sentences, strict=True))
        self.places = _places(before, left)
        self.sentences = np.append(0, lengths.cumsum())  # in tokens
        self.excerpts = np.cumsum([0, *(end - first for _, first, end in excerpts)])  # in sentences
        self.excerpt_tokens = self.sentences[self.excerpts]
        opens_paragraph[self.excerpts[:-1]] = True
        self.paragraphs = np.append(np.flatnonzero(opens_paragraph), count)  # in sentences
        self.paragraph_of = opens_paragraph.cumsum() - 1  # each sentence
        self.paragraph_ends = self.paragraphs[self.paragraph_of + 1]  # for each sentence
        self.sentence_of = np.arange(count).repeat(lengths)  # each token
        self.openings = np.zeros_like(self.words)
        self.openings[self.sentences[:-1]] = 1 + opens_paragraph + (self.earlier != UNMARKED)
        self.begins[self.excerpt_tokens[:-1]] = self.labels[self.excerpt_tokens[:-1]] > 0

    def excerpt_weights(self, label_weights: np.ndarray) -> np.ndarray:
        """For a loss that does not split by sentence: the mean of each excerpt's sentences, over the sum of all."""
        weights = label_weights[self.labels[self.sentences[:-1]]]
        return np.add.reduceat(weights, self.excerpts[:-1]) / np.diff(self.excerpts) / weights.sum()


def _places(before: np.ndarray, left: np.ndarray) -> np.ndarray:
    """Where in its document each sentence is: in proportion, and by its nearness to either end."""
    waves = [np.cos(np.pi * number * before / (before + left)) for number in range(1, PLACE_FEATURES - 2)]
    return np.stack([*waves, np.exp(-before / 4), np.exp(-left / 4), np.exp(-left / 16)], 1).astype(np.float32)
