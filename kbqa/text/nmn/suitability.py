"""Whether a question needs counting, arithmetic or a comparison: logistic regression over its hashed n-grams."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from kbqa.scoring.batching import pad
from kbqa.scoring.training import Objective, TrainingSettings, train
from kbqa.text.nmn.text import hashed

BUCKETS = 1 << 15
_WORD = re.compile(r"\w+|[,:%]")
_DROPPED_GRAMS = 0.3  # in training, so that no topic word can stand in for the kind of question


class Suitability(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.zeros(BUCKETS))

    def forward(self, grams: Sequence[Sequence[int]]) -> Tensor:
        buckets, real = pad(grams)
        return functional.dropout(self.weights[buckets] * real, _DROPPED_GRAMS, self.training).sum(1)

    @torch.no_grad()
    def probabilities(self, texts: Sequence[str]) -> list[float]:
        return self.eval()(list(map(_grams, texts))).sigmoid().tolist() if texts else []

    def fit(self, suited: Sequence[str], others: Sequence[str]) -> None:
        grams, labels = list(map(_grams, [*suited, *others])), torch.tensor([1.0] * len(suited) + [0.0] * len(others))

        def loss(rows: Tensor) -> Tensor:
            error = functional.binary_cross_entropy_with_logits(
                self([grams[row] for row in rows.tolist()]), labels[rows]
            )
            return error + 1e-4 * self.weights.square().sum() + 3e-5 * self.weights.abs().sum()

        settings = TrainingSettings(8, batch_size=128, decay=True, mixed_precision=False, description="Routing")
        train(self, [Objective(loss, torch.optim.Adam(self.parameters(), 0.03))], len(grams), settings)


def _grams(text: str) -> list[int]:
    words = ["^", *(_shape(word, place) for place, word in enumerate(_WORD.findall(text))), "$"]
    words = [word for word, before in zip(words, ["", *words], strict=False) if word != before]
    grams = [" ".join(words[start : start + size]) for size in (1, 2, 3) for start in range(len(words) - size + 1)]
    # The opening with each later word: "how many ... than", "which ... or".
    grams += [f"{' '.join(words[1:size])} … {word}" for size in (2, 3) for word in words[size:]]
    return sorted({hashed(gram) % BUCKETS for gram in grams})


def _shape(word: str, place: int) -> str:
    """Names and numbers tell nothing by their spelling, and the ending of "heaviest" tells more than the word."""
    if word[0].isdigit() or (place and word.istitle()):
        return "0" if word[0].isdigit() else "Name"
    return (
        "-est"
        if word.endswith("est") and len(word) > 6 and word not in ("interest", "request", "contest")
        else word.lower()
    )
