"""Word vectors, and the affine maps that fill in the vectors a table lacks."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kbqa.errors import InputError
from kbqa.relations.trainable import Vectors
from kbqa.scoring.backbones import load_backbone
from kbqa.scoring.bert import Bert
from kbqa.scoring.hub import model_folder
from kbqa.words import fold

DIMENSION = 300
COMMON_WORDS = 25_000  # kept beside the words of training, for the questions to come
RIDGE = 0.1  # as a share of the inputs' mean variance

# Chinese and Japanese put no space between words, so each of their characters is one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(
    rf"[{_UNSPACED}]|[^\s!-/:-@\[-`{{-~\u00a1-\u00bf\u2000-\u206f\u3000-\u303f\ud800-\udfff{_UNSPACED}]+"
)


def split_words(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def stacked(vectors: Vectors, names: Iterable[str]) -> Tensor:
    rows = {name: np.asarray(vectors[name], np.float32) for name in names}
    shape = next(iter(rows.values())).shape
    for name, row in rows.items():
        if row.ndim != 1 or row.shape != shape or not row.size:
            raise InputError(f"The vector of {name} has {row.size} numbers, where the first has {np.prod(shape)}.")
    table = np.stack(list(rows.values()))
    if not (finite := np.isfinite(table).all(1)).all():
        raise InputError(f"The vector of {list(rows)[finite.argmin()]} holds a value that is not a finite number.")
    return torch.from_numpy(table)


def vector_size(vectors: Vectors) -> int:
    """That of the first vector, or the default if there is none."""
    return len(next(iter(vectors.values()), range(DIMENSION)))


def check_same_size(words: int, graph: int) -> None:
    if words != graph:
        raise InputError(
            f"The word vectors have {words} numbers and the graph's have {graph}. "
            f"One network reads both: run `kbqa embed --dimension {words}`, or give other word vectors."
        )


def starting_words(needed: Iterable[str], dimension: int, given: Vectors, encoder: str) -> tuple[list[str], Tensor]:
    """The needed words and common ones, with unit vectors: the `given` ones or else those of the encoder's table."""
    if not given:
        return _encoder_words(needed, dimension, encoder)
    words = list(dict.fromkeys(chain(needed, islice(given, COMMON_WORDS))))
    known = torch.tensor([word in given for word in words])
    vectors = stacked(given, (word for word in words if word in given))
    check_same_size(vectors.shape[1], dimension)
    table = torch.randn(len(words), dimension)
    table[known] = vectors
    return words, functional.normalize(table)


def _encoder_words(needed: Iterable[str], dimension: int, encoder: str) -> tuple[list[str], Tensor]:
    tokenizer, backbone = load_backbone(model_folder(encoder))
    pieces = backbone.words if isinstance(backbone, Bert) else backbone.model.get_input_embeddings().weight
    # Vocabularies list their commonest entries first.
    entries = (tokenizer.decode([number]).strip() for number in range(tokenizer.get_vocab_size()))
    common = (fold(entry) for entry in entries if entry.isalnum())
    words = list(dict.fromkeys(chain(needed, islice(common, COMMON_WORDS))))
    ids = [encoding.ids or [0] for encoding in tokenizer.encode_batch_fast(words, add_special_tokens=False)]
    offsets = torch.tensor([0, *map(len, ids[:-1])]).cumsum(0)
    table = functional.embedding_bag(torch.tensor(list(chain.from_iterable(ids))), pieces, offsets).float()
    table -= table.mean(0)
    axes = torch.linalg.eigh(table.T @ table).eigenvectors[:, -dimension:]
    return words, functional.normalize(functional.pad(table @ axes, (0, dimension - axes.shape[1])))


def fill_missing(targets: Tensor, known: Sequence[bool] | Tensor, sources: Tensor) -> Tensor:
    """`targets`, where each row that is not `known` is predicted from its row of `sources` by an affine map.

    The map has the least squared error on the known rows, with a ridge.
    """
    known = torch.as_tensor(known)
    if known.all():
        return targets
    inputs, centre = (sources - sources[known].mean(0)).double(), targets[known].mean(0)
    scatter = inputs[known].T @ inputs[known]
    scatter.diagonal().add_(RIDGE * scatter.diagonal().mean() + 1e-9)
    weights = torch.linalg.solve(scatter, inputs[known].T @ (targets[known] - centre).double())
    return torch.where(known[:, None], targets, (inputs @ weights).float() + centre)
