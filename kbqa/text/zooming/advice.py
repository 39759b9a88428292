"""The encoder's plan as a term of the controller's logits.

A controller that only looks a step ahead opens and closes spans on passing evidence. The plan weighs the whole
document, and the controller learns to overrule it: inside a sentence, and where a hint says otherwise.
"""

import numpy as np

from kbqa.text.zooming.actions import ACTIONS, AT_SENTENCE, HINT_ACTION, LEVELS, OPEN_LABEL, PARAGRAPH, TOKEN
from kbqa.text.zooming.batch import Batch

WEIGHT, LEAST_CHANCE = 2.0, 0.02
# The plan knows its training documents by heart, so at full weight it would leave a hint nothing to teach.
BESIDE_A_HINT = 0.2


class Advice:
    def __init__(self, plan: np.ndarray, batch: Batch) -> None:
        """`plan` has the chance of each of a chain's tags for each sentence."""
        staying, beginning = plan[:, ::2], np.pad(plan[:, 1::2], ((0, 0), (1, 0)))  # by label, with outside first
        labels = staying + beginning
        # For each sentence: the log chance that nothing changes in the rest of its paragraph.
        steady = np.append(0, _log((labels[:-1] * staying[1:]).sum(1))).cumsum()
        self._paragraphs = steady[batch.paragraph_ends - 1] - steady
        self._staying, self._beginning, self._labels = _log(staying), _log(beginning), _log(labels)
        self._opening = batch.openings > 0

    def __call__(self, states: np.ndarray) -> np.ndarray:
        """Of shape (states, levels, moves)."""
        sentences, open_labels = states[:, AT_SENTENCE], states[:, OPEN_LABEL]
        moves = np.empty((len(states), self._labels.shape[1] + 1), np.float32)
        moves[:, :-1] = self._labels[sentences]
        moves[np.arange(len(states)), open_labels] = self._beginning[sentences, open_labels]
        moves[:, 0], moves[:, -1] = self._labels[sentences, 0], self._staying[sentences, open_labels]
        moves *= np.where(states[:, HINT_ACTION] < ACTIONS, BESIDE_A_HINT, self._opening[states[:, TOKEN]])[:, None]
        advice = moves[:, None].repeat(len(LEVELS), 1)
        advice[:, PARAGRAPH] += self._paragraphs[sentences, None]
        return advice


def _log(chances: np.ndarray) -> np.ndarray:
    return WEIGHT * np.log(np.maximum(chances, LEAST_CHANCE))
