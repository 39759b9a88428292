"""What examples say of a relation beyond its text: how common it is, and what its questions look like."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from kbqa.graph.schema import Relation
from kbqa.relations.trainable import RelationExample

PROTOTYPE_EXAMPLES = 24  # of one relation
TYPICAL_SIMILARITY = 0.8  # of a question to its relation's prototype
# In use, relations that have examples are asked of more often than SQB's even split suggests.
SEEN_WEIGHT = 4.0
CONTENDERS = 64  # the best-scored ports of a validation example that are considered
# The weight of each signal when there is no validation, and how far validation may be expected to move it.
_SIGNALS = {"text": (1, 0.3), "hub": (0, 0.3), "prototype": (2, 2), "log count": (0.25, 0.5), "seen": (0, 2)}


class Adjustment(NamedTuple):
    ports: Sequence[Sequence[str | int]]  # those with examples, each as its relation's IRI and 1 if it is the inverse
    shifts: Tensor  # for each of them, what to add to its vector
    biases: Tensor  # and to its logit
    centre: Tensor  # taken off every question, so that a port near all questions wins none by that alone

    def apply(self, relations: Sequence[Relation], vectors: Tensor) -> tuple[Tensor, Tensor]:
        """The ports' vectors and biases. A relation that came after the examples is scored by its text."""
        numbers = {relation.iri: number for number, relation in enumerate(relations)}
        rows = [row for row, (iri, _) in enumerate(self.ports) if iri in numbers]
        ports = [2 * numbers[str(iri)] + int(inverse) for iri, inverse in self.ports if iri in numbers]
        vectors, biases = vectors.clone(), -vectors @ self.centre
        vectors[ports] += self.shifts[rows]
        biases[ports] += self.biases[rows]
        return vectors, biases


def fit_adjustment(
    relations: Sequence[Relation],
    vectors: Tensor,
    encode: Callable[[Sequence[RelationExample]], Tensor],
    examples: Sequence[RelationExample],
    validation: Sequence[RelationExample],
) -> Adjustment:
    """`vectors` holds the ports' texts, scaled so that their product with an encoded question is a logit."""
    asked = defaultdict(list)
    for example in examples:
        for port in example.ports:
            asked[port].append(example)
    seen = sorted(asked)
    samples = [asked[port][:: -(-len(asked[port]) // PROTOTYPE_EXAMPLES)] for port in seen]
    encoded = encode([example for sample in samples for example in sample])
    prototypes, counts = torch.zeros_like(vectors), torch.zeros(len(vectors))
    prototypes[seen] = functional.normalize(torch.stack([part.sum(0) for part in encoded.split([*map(len, samples)])]))
    counts[seen] = torch.tensor([float(len(asked[port])) for port in seen])
    centre = encoded.mean(0)
    weights = torch.tensor([default for default, _ in _SIGNALS.values()])
    if validation:
        weights = _weigh_signals(encode(validation), validation, vectors, prototypes, counts, centre)
    _, hub, prototype, slope, bonus = weights
    return Adjustment(
        [(relations[port // 2].iri, port % 2) for port in seen],
        prototype * prototypes[seen],
        slope * counts[seen].log() + bonus - prototype * TYPICAL_SIMILARITY,
        hub * centre,
    )


def _weigh_signals(
    questions: Tensor,
    validation: Sequence[RelationExample],
    vectors: Tensor,
    prototypes: Tensor,
    counts: Tensor,
    centre: Tensor,
) -> Tensor:
    """The likeliest weights of a softmax over each example's contenders, as multiples of the text's."""
    seen, hubs, log_counts = counts > 0, vectors @ centre, counts.clamp(min=1).log()
    signals, right = [], []
    for question, example in zip(questions, validation, strict=True):
        allowed = torch.tensor(example.candidates) if example.candidates else torch.arange(len(vectors))
        best = allowed[(vectors[allowed] @ question).argsort(descending=True)[:CONTENDERS]]
        ports = torch.tensor(sorted({*best.tolist(), *example.ports}))
        likeness = (prototypes[ports] @ question - TYPICAL_SIMILARITY) * seen[ports]
        signals.append(
            torch.stack([vectors[ports] @ question, -hubs[ports], likeness, log_counts[ports], seen[ports]], 1)
        )
        right.append(torch.isin(ports, torch.tensor(example.ports)))
    table, is_right = pad_sequence(signals, batch_first=True), pad_sequence(right, batch_first=True)
    padding = torch.arange(table.shape[1]) >= torch.tensor([*map(len, signals)])[:, None]
    importance = _importance(np.array([example.ports[0] for example in validation]), seen.numpy())
    defaults, spreads = torch.tensor([*_SIGNALS.values()]).T
    moves = torch.zeros(len(_SIGNALS), requires_grad=True)
    optimizer = torch.optim.LBFGS([moves], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        logits = (table @ (defaults + moves * spreads)).masked_fill(padding, -torch.inf)
        surprise = logits.logsumexp(1) - logits.masked_fill(~is_right, -torch.inf).logsumexp(1)
        total = (surprise @ importance + moves.square().sum() / 2) / len(validation)
        total.backward()
        return total

    optimizer.step(loss)
    weights = defaults + moves.detach() * spreads
    # Validation that the text cannot explain, such as wrong labels, must not blow the other weights up.
    return weights / weights[0].clamp(min=0.5)


def _importance(ports: np.ndarray, seen: np.ndarray) -> Tensor:
    """Unseen relations keep their total weight but share it more evenly, or one large relation would decide."""
    importance, unseen = np.ones(len(ports)), ~seen[ports]
    if unseen.any():
        shares = np.bincount(ports)[ports[unseen]] ** -0.5
        importance[unseen] = shares / shares.mean() / SEEN_WEIGHT
    return torch.from_numpy(importance).float()
