"""The words that a labeller knows, and the pretrained vectors that they start from."""

from collections.abc import Sequence

import numpy as np
import safetensors
import torch
from torch import Tensor
from torch.nn import functional

from kbqa.errors import ModelError
from kbqa.scoring.backbones import load_tokenizer
from kbqa.scoring.encoder import tokenize
from kbqa.scoring.hub import model_folder
from kbqa.text.zooming.layers import WORD_SIZE, WORD_SPREAD
from kbqa.text.zooming.layout import Layout

MAX_VOCABULARY = 30_000


def choose_vocabulary(layouts: Sequence[Layout]) -> np.ndarray:
    """The sorted hashes of the words in two documents or more. The rest are mostly names, and would be memorised."""
    words, counts = np.unique(np.concatenate([np.unique(each.tokens.words) for each in layouts]), return_counts=True)
    shared = max(int((counts > 1).sum()), 1) if len(layouts) > 2 else len(words)
    return np.sort(words[np.argsort(-counts, kind="stable")[: min(shared, MAX_VOCABULARY)]])


def start_from(encoder: str, vectors: Tensor, vocabulary: np.ndarray, layouts: Sequence[Layout]) -> None:
    """Sets the vector of each word that the encoder knows: the main components of the mean of its pieces."""
    folder, spellings = model_folder(encoder), _spellings(layouts)
    tokenizer = load_tokenizer(folder)
    special = {number for number, token in tokenizer.get_added_tokens_decoder().items() if token.special}
    words = tokenize(tokenizer, [spellings[word] for word in vocabulary.tolist()])
    pieces = {row: known for row, word in enumerate(words) if (known := [n for n in word if n not in special])}
    tables = []
    for path in folder.glob("model*.safetensors"):
        with safetensors.safe_open(path, "pt") as file:
            tables += [file.get_tensor(n) for n in file.keys() if n.endswith("word_embeddings.weight")]  # noqa: SIM118
    if not tables:
        raise ModelError(f"{encoder} has no table of word vectors. Name a model of BERT's or RoBERTa's kind.")
    if len(pieces) > WORD_SIZE:  # fewer words have too few components
        means = torch.stack([tables[0][numbers].float().mean(0) for numbers in pieces.values()])
        means = functional.normalize(means - means.mean(0))
        components = means @ torch.linalg.eigh(means.T @ means).eigenvectors[:, -WORD_SIZE:]
        vectors[list(pieces), : components.shape[1]] = WORD_SPREAD * components / components.std()


def _spellings(layouts: Sequence[Layout]) -> dict[int, str]:
    spellings: dict[int, str] = {}
    for layout in layouts:
        words, firsts = np.unique(layout.tokens.words, return_index=True)
        for word, (start, end) in zip(words.tolist(), layout.characters(firsts, firsts + 1), strict=True):
            spellings.setdefault(word, layout.text[start:end])
    return spellings
