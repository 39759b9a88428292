"""HR-BiLSTM as a relation detector, with or without the Adapter, under the names of the paper's rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kbqa.errors import InputError, ModelError
from kbqa.graph.schema import Relation
from kbqa.relations.hr_bilstm import HRBiLSTM, Table, Words
from kbqa.relations.trainable import DetectorFactory, FitOptions, RelationExample, Vectors, mask_mention
from kbqa.relations.two_stage import Lesson, Recipe, Trainer, Variant
from kbqa.relations.vectors import fill_missing, split_words, stacked, starting_words, vector_size
from kbqa.scoring import saving
from kbqa.scoring.devices import choose_device, mixed_precision
from kbqa.scoring.training import seed_everything

KIND = "HR-BiLSTM detector"
MAX_WORDS = 40  # of a question or of a relation's name; the rest is cut off
# The lengths that vectors of any source are scaled to. Words get about GloVe's.
WORD_LENGTH, TOKEN_LENGTH = 6.0, 2.0
LOGIT_SCALE = 20.0
FULL_ADAPTER = Variant(adversarial=True, reconstruction=True)

# Words that no text splits into.
_UNKNOWN, _INVERSE = "<unknown>", "<inverse>"


class RecurrentDetector:
    def __init__(
        self,
        relations: Sequence[Relation],
        class_labels: Mapping[str, str],
        variant: Variant = FULL_ADAPTER,
        recipe: Recipe | None = None,
    ) -> None:
        self.relations, self.variant, self.recipe = relations, variant, recipe or Recipe()
        self.network: HRBiLSTM | None = None
        self._vocabulary: dict[str, int] = {}
        self._tokens: Tensor | None = None  # for each port
        self._tuned_tokens: Tensor | None = None
        self._ports = np.empty((0, 0), np.float32)
        self._is_encoded = np.zeros(2 * len(relations), bool)

    def fit(
        self,
        examples: Sequence[RelationExample],
        validation: Sequence[RelationExample] = (),
        options: FitOptions | None = None,
    ) -> None:
        options = options or FitOptions()
        trainer = Trainer(self.lesson(examples, validation, options), self.variant, self.recipe, options)
        trainer.fit()
        self.adopt(trainer)

    def lesson(
        self, examples: Sequence[RelationExample], validation: Sequence[RelationExample], options: FitOptions
    ) -> Lesson:
        """Builds the vocabulary and the starting vectors, and checks them before any training."""
        if not examples:
            raise ModelError("There are no examples to train on.")
        given_words = options.word_vectors()
        has_vector: list[bool] = []
        graph = None
        if self.variant.vectors != "none":
            has_vector, graph = self._graph_vectors(options.relation_vectors())
        dimension = vector_size(given_words) if graph is None else graph.shape[1]
        questions = [_question_words(example.text, example.mention) for example in examples]
        seed_everything(options.seed)
        words, table = starting_words(chain(*questions, *self._names()), dimension, given_words, options.encoder)
        self._vocabulary = {word: row for row, word in enumerate([_UNKNOWN, _INVERSE, *words])}
        marks = functional.normalize(torch.stack([torch.zeros(dimension), torch.randn(dimension)]))
        table = torch.cat([marks, table]) * WORD_LENGTH
        if graph is not None:
            # A translation the other way is the opposite vector.
            graph = self._by_port(torch.stack([graph, -graph], 1), has_vector, table) * TOKEN_LENGTH
        held_out = [(self._numbers(_question_words(e.text, e.mention)), e) for e in validation]
        names = self._port_names(range(2 * len(self.relations)))
        return Lesson(list(map(self._numbers, questions)), examples, held_out, names, table, graph)

    def _graph_vectors(self, vectors: Vectors) -> tuple[list[bool], Tensor]:
        has_vector = [relation.iri in vectors for relation in self.relations]
        if not any(has_vector):
            theirs = f"are named like {next(iter(vectors))}" if vectors else "are missing"
            raise InputError(
                f"No relation has a vector: the relations are named like {self.relations[0].iri}, "
                f"and the vectors {theirs}. Run `kbqa embed` on this graph."
            )
        known = stacked(vectors, (relation.iri for relation in self.relations if relation.iri in vectors))
        return has_vector, known / known.norm(dim=1).mean().clamp(min=1e-9)

    def _by_port(self, known: Tensor, has_vector: list[bool], words: Tensor) -> Tensor:
        """Spreads the pairs of vectors that some relations have over all ports. The others' come from their words."""
        pairs = known.new_zeros(len(self.relations), 2 * known.shape[2])
        pairs[torch.tensor(has_vector)] = known.flatten(1)
        meanings = torch.stack([words[list(self._numbers(name))].mean(0) for name in self._names()])
        return fill_missing(pairs, has_vector, meanings).view(-1, known.shape[2])

    def adopt(self, trainer: Trainer) -> None:
        """Takes on a trainer's network, and what it makes of each relation."""
        network = trainer.eval().network
        network.words = Table(network.words.vectors()).to(trainer.device)
        self._use(network)
        with torch.no_grad():
            self._tokens = trainer.port_tokens(torch.arange(2 * len(self.relations)))
        self._tuned_tokens = trainer.tokens.vectors() if trainer.tokens and self.variant.has_second_stage else None

    def score(self, texts: Sequence[str], mentions: Sequence[tuple[int, int] | None]) -> np.ndarray:
        self._encode_ports(np.arange(len(self._is_encoded)))
        return self._encode_questions(texts, mentions) @ self._ports.T

    def score_ports(
        self, texts: Sequence[str], mentions: Sequence[tuple[int, int] | None], ports: np.ndarray
    ) -> np.ndarray:
        """Those columns of `score`, at the cost of only those ports."""
        self._encode_ports(ports)
        return self._encode_questions(texts, mentions) @ self._ports[ports].T

    def _encode_questions(self, texts: Sequence[str], mentions: Sequence[tuple[int, int] | None]) -> np.ndarray:
        if not texts:
            return self._ports[:0]
        network = self._trained()
        questions = [self._numbers(_question_words(*pair)) for pair in zip(texts, mentions, strict=True)]
        with torch.no_grad(), mixed_precision(network.words.start.device):
            return network.questions(questions).cpu().numpy()

    def _encode_ports(self, ports: np.ndarray) -> None:
        """Each port is encoded once, when it is first needed."""
        network, new = self._trained(), ports[~self._is_encoded[ports]].tolist()
        if not new:
            return
        tokens = None if self._tokens is None else self._tokens[new]
        with torch.no_grad(), mixed_precision(network.words.start.device):
            self._ports[new] = LOGIT_SCALE * network.relations(self._port_names(new), tokens).cpu().numpy()
        self._is_encoded[new] = True

    def _use(self, network: HRBiLSTM) -> None:
        self.network = network
        self._ports = np.zeros((len(self._is_encoded), 2 * network.lower.units), np.float32)
        self._is_encoded[:] = False

    def relation_spaces(self) -> dict[str, np.ndarray]:
        """Each relation's vector, before and after the Adapter if this run had one."""
        spaces = {"Fine-tuned": self._tokens}
        if self._tuned_tokens is not None:
            spaces = {"Fine-tuned": self._tuned_tokens, "After the Adapter": self._tokens}
        return {title: tokens[::2].cpu().numpy() for title, tokens in spaces.items() if tokens is not None}

    def save(self, path: Path) -> None:
        network = self._trained()
        tensors = network.state_dict() | {"words": network.words.start}
        if self._tokens is not None:
            tensors["tokens"] = self._tokens
        data = {"words": list(self._vocabulary), "relations": [relation.iri for relation in self.relations]}
        saving.save(Path(path), KIND, data, tensors)

    def load(self, path: Path) -> None:
        """A relation that the graph has gained since then gets its vector from its words."""
        data, tensors = saving.load(Path(path), KIND)
        saved = {iri: row for row, iri in enumerate(data["relations"])}
        rows = [saved[relation.iri] for relation in self.relations if relation.iri in saved]
        if not rows:
            raise ModelError(f"{path} was trained on a graph that has none of this one's relations. Train it again.")
        words, tokens, device = tensors.pop("words"), tensors.pop("tokens", None), choose_device()
        self._vocabulary = {word: row for row, word in enumerate(data["words"])}
        network = HRBiLSTM(Table(words), tensors["lower.recur.0.weight"].shape[1]).to(device).eval()
        network.load_state_dict(tensors)
        self._use(network)
        if tokens is not None:
            has_vector = [relation.iri in saved for relation in self.relations]
            tokens = self._by_port(tokens.view(len(saved), 2, -1)[rows], has_vector, words).to(device)
        self._tokens, self._tuned_tokens = tokens, None

    def _trained(self) -> HRBiLSTM:
        if self.network is None:
            raise ModelError("This detector has no weights yet. Call fit or load first.")
        return self.network

    def _names(self) -> list[list[str]]:
        return list(map(_name_words, self.relations))

    def _port_names(self, ports: Iterable[int]) -> list[Words]:
        return [self._numbers([_INVERSE] * (port % 2) + _name_words(self.relations[port // 2])) for port in ports]

    def _numbers(self, words: Sequence[str]) -> Words:
        return tuple(self._vocabulary.get(word, 0) for word in words) or (0,)


def _name_words(relation: Relation) -> list[str]:
    return split_words(f"{relation.context} {relation.label}")[-MAX_WORDS:]


def _question_words(text: str, mention: tuple[int, int] | None) -> list[str]:
    return split_words(mask_mention(text, mention))[:MAX_WORDS]


VARIANTS = {
    "hr-bilstm": Variant(),
    "no-fine-tuning": Variant("frozen"),
    "mapping": Variant("mapped"),
    "basic-adapter": Variant(mse=True),
    "basic-adapter-reconstruction": Variant(mse=True, reconstruction=True),
    "adversarial-adapter": Variant(adversarial=True),
    "adapter": FULL_ADAPTER,
    "words-only": Variant("none"),
    "random-adapter": Variant(random_map=True),
    "hr-bilstm-all-negatives": Variant(unseen_negatives=True),
    "adapter-all-negatives": replace(FULL_ADAPTER, unseen_negatives=True),
}
ROWS: Mapping[str, DetectorFactory] = {
    name: partial(RecurrentDetector, variant=variant) for name, variant in VARIANTS.items()
}
