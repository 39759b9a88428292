"""The controller's actions, and the state of its walk through a batch.

An action is a level and a move. The moves are `outside`, `begin` with each label, and `continue`: with one label
these are the paper's nine actions. Move 0 is outside, move k begins label k, and the last one continues.
"""

from functools import cached_property

import numpy as np

from kbqa.text.zooming.batch import Batch
from kbqa.text.zooming.markers import FIRST, UNMARKED

WORD, SENTENCE, PARAGRAPH = LEVELS = range(3)
OUTSIDE, BEGIN, CONTINUE = KINDS = range(3)
ACTIONS = len(LEVELS) * len(KINDS)

# The columns of `Walk.state`.
TOKEN, NEXT_TOKEN, AT_SENTENCE, OPEN_LABEL, LAST_ACTION, HINT_LABEL, HINT_ACTION = range(7)
# What stands for an action where there is none: at the start or with no marker, and at the first item of a list.
NO_ACTION, NO_EARLIER_ITEM = ACTIONS, ACTIONS + 1


def move_kinds(labels: int) -> np.ndarray:
    return np.array([OUTSIDE, *[BEGIN] * labels, CONTINUE])


class Walk:
    """One reading position in each excerpt. An excerpt that has ended stays on its last token until all have."""

    def __init__(self, batch: Batch, labels: int, hints: bool) -> None:
        self.batch, self.continuing, self._kinds = batch, labels + 1, move_kinds(labels)
        self.tokens, self._ends = batch.excerpt_tokens[:-1], batch.excerpt_tokens[1:]
        self.active = np.ones(len(self.tokens), bool)
        self.open_labels, self._last_actions = np.zeros_like(self.tokens), np.full_like(self.tokens, NO_ACTION)
        paragraph_ends = batch.sentences[batch.paragraph_ends]
        self._unit_ends = np.stack([paragraph_ends, batch.sentences[1:], paragraph_ends], 1)
        self._earlier = batch.earlier if hints else np.full_like(batch.earlier, UNMARKED)
        # The label and action taken at the start of each sentence. Two last rows, of no label, serve where no hint is.
        self._taken = np.full((len(batch.earlier) + 2, 2), labels + 1)
        self._taken[UNMARKED, 1], self._taken[FIRST, 1] = NO_ACTION, NO_EARLIER_ITEM
        self._look()

    def _look(self) -> None:
        self._sentences = self.batch.sentence_of[self.tokens]
        self._opening = self.batch.openings[self.tokens] > 0
        self.reaches = self._unit_ends[self._sentences]  # where an action of each level would end
        self.reaches[:, WORD] = self.tokens + 1

    def state(self) -> np.ndarray:
        state = np.empty((len(self.tokens), 7), np.int64)
        state[:, TOKEN], state[:, NEXT_TOKEN] = self.tokens, np.minimum(self.tokens + 1, self._ends - 1)
        state[:, AT_SENTENCE] = self._sentences
        state[:, OPEN_LABEL], state[:, LAST_ACTION] = self.open_labels, self._last_actions
        state[:, HINT_LABEL:] = self._taken[np.where(self._opening, self._earlier[self._sentences], UNMARKED)]
        return state

    def take(self, levels: np.ndarray, moves: np.ndarray) -> None:
        self.open_labels = np.where(moves == self.continuing, self.open_labels, moves)
        self._last_actions = levels * len(KINDS) + self._kinds[moves]
        opened = self._sentences[self._opening]
        self._taken[opened, 0] = self.open_labels[self._opening]
        self._taken[opened, 1] = self._last_actions[self._opening]
        reached = self.reaches[np.arange(len(levels)), levels]
        self.active = reached < self._ends
        self.tokens = np.minimum(reached, self._ends - 1)
        self._look()

    def right_actions(self) -> tuple[np.ndarray, np.ndarray]:
        """Which levels stay within one true span or gap, and the right move, also after a wrong one."""
        labels, before = self.batch.labels[self.tokens], self.batch.labels[self.tokens - 1]
        again = self.batch.begins[self.tokens] & (before == labels)
        continues = (labels > 0) & (labels == self.open_labels) & ~again
        return self.reaches <= self._run_ends[self.tokens, None], np.where(continues, self.continuing, labels)

    @cached_property
    def _run_ends(self) -> np.ndarray:
        changes = self.batch.begins | (np.diff(self.batch.labels, prepend=-1) != 0)
        return np.append(np.flatnonzero(changes), len(changes))[changes.cumsum()]
