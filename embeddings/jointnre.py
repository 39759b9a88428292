"""JointNRE (Han, Liu and Sun 2018): TransE and a sentence CNN that share entities and steer each other's attention."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import torch
from pykeen.triples import TriplesFactory
from torch import Tensor, nn
from torch.nn import functional

from kbqa.embeddings.aligned import HEAD, TAIL, Sentence
from kbqa.embeddings.sparse import RowAdagrad, make_sparse
from kbqa.embeddings.translation import (
    NEGATIVES,
    SHARPNESS,
    EmbeddingSettings,
    build_model,
    embed_graph,
    link_loss,
    model_vectors,
)
from kbqa.embeddings.vectors import GraphVectors
from kbqa.errors import InputError
from kbqa.relations.vectors import fill_missing, stacked, starting_words
from kbqa.scoring import DEFAULT_ENCODER
from kbqa.scoring.devices import mixed_precision
from kbqa.scoring.training import Objective, seed_everything, train

FILTERS, WINDOW = 230, 3
OFFSET_SIZE, MAX_OFFSET = 5, 100
DROPOUT = 0.5
# Mentions read as unknown entities in training. Without it the CNN reads the relation off the entities' own fact.
MENTION_DROPOUT = 0.5
MAX_BAG = 32  # sentences of one pair and relation that a step reads
BAGS_AT_ONCE = 256

Bag = Sequence[Sentence]


def segment_softmax(scores: Tensor, segments: Tensor, count: int) -> Tensor:
    """The softmax within each of `count` segments, given the segment of each score."""
    tops = scores.new_full([count], -math.inf).scatter_reduce(0, segments, scores.detach(), "amax")
    weights = (scores - tops[segments]).exp()
    return weights / weights.new_zeros(count).index_add(0, segments, weights)[segments]


def attend(values: Tensor, scores: Tensor, segments: Tensor, count: int) -> Tensor:
    weighted = values * segment_softmax(scores, segments, count)[:, None]
    return values.new_zeros(count, values.shape[1]).index_add(0, segments, weighted)


class SentenceCNN(nn.Module):
    def __init__(self, dimension: int) -> None:
        super().__init__()
        self.offsets = nn.ModuleList(nn.Embedding(2 * MAX_OFFSET + 1, OFFSET_SIZE) for _ in (HEAD, TAIL))
        self.filters = nn.Linear(WINDOW * (dimension + 2 * OFFSET_SIZE), FILTERS)
        self.scale = math.sqrt(dimension) / 2  # words are unit vectors, whose entries would be drowned by the offsets'

    def forward(self, tokens: Tensor, lengths: Tensor, mentions: Tensor) -> Tensor:
        """`tokens` holds sentences end to end, and `mentions` the places there of each one's head and tail."""
        owners = torch.repeat_interleave(lengths)
        places = torch.arange(len(tokens), device=tokens.device)
        offsets = (places[:, None] - mentions[owners]).clamp(-MAX_OFFSET, MAX_OFFSET) + MAX_OFFSET
        tokens = torch.cat([self.scale * tokens, self.offsets[0](offsets[:, 0]), self.offsets[1](offsets[:, 1])], 1)
        # A blank between sentences keeps each window inside its own.
        places = places + owners
        spaced = tokens.new_zeros(len(tokens) + len(lengths) + 1, tokens.shape[1]).index_copy(0, places + 1, tokens)
        with mixed_precision(tokens.device):
            features = self.filters(torch.cat([spaced[:-2], spaced[1:-1], spaced[2:]], 1)).float()
        return functional.embedding_bag(places, features, lengths.cumsum(0) - lengths, mode="max").tanh()


class JointNRE(nn.Module):
    def __init__(
        self,
        triples: TriplesFactory,
        sentences: Sequence[Sentence],
        settings: EmbeddingSettings | None = None,
        encoder: str = DEFAULT_ENCODER,
    ) -> None:
        """Words start from the table of `encoder`."""
        super().__init__()
        self.triples, self.settings = triples, settings or EmbeddingSettings()
        self.classes = {name: row for row, name in enumerate(sorted({sentence.relation for sentence in sentences}))}
        self.covered = [name for name in self.classes if name in triples.relation_to_id]
        if not self.covered:
            raise InputError(
                "No sentence states a relation of the graph. A sentence must name both ends of a fact, and an aligned "
                f"file must name relations as the graph does, like {next(iter(triples.relation_to_id))}."
            )
        bags = defaultdict(list)
        for sentence in sentences:
            bags[sentence.head, sentence.tail, sentence.relation].append(sentence)
        self.bags = list(bags.values())
        seed_everything(self.settings.seed)
        dimension = self.settings.dimension
        self.graph = build_model("transe", triples, self.settings)
        needed = (word for sentence in sentences for word in sentence.words)
        words, table = starting_words(needed, dimension, {}, encoder)
        self.vocabulary = {word: row for row, word in enumerate(words, 1)}
        self.words = nn.Embedding.from_pretrained(functional.pad(table, (0, 0, 1, 0)), False, 0, sparse=True)
        self.cnn = SentenceCNN(dimension)
        self.to_graph = nn.Sequential(nn.Linear(FILTERS, dimension), nn.Tanh())
        self.classify = nn.Linear(FILTERS, len(self.classes))
        self.to(self.graph.device)
        self._class_of = self._tensor([self.classes.get(name, -1) for name in triples.relation_to_id])
        self._covered = torch.nonzero(self._class_of >= 0)[:, 0]

    def _tensor(self, numbers: Sequence) -> Tensor:
        return torch.tensor(numbers, device=self.graph.device)

    def bag_logits(self, bags: Sequence[Bag]) -> Tensor:
        """Knowledge-based attention: the translation from head to tail weighs the sentences of a bag."""
        sentences = [sentence for bag in bags for sentence in bag]
        owners = torch.repeat_interleave(self._tensor([len(bag) for bag in bags]))
        lengths = self._tensor([len(sentence.words) for sentence in sentences])
        mentions = self._tensor([[sentence.words.index(mark) for mark in (HEAD, TAIL)] for sentence in sentences])
        mentions += (lengths.cumsum(0) - lengths)[:, None]
        pairs = self._tensor([[self.triples.entity_to_id.get(name, -1) for name in bag[0][:2]] for bag in bags])
        known = pairs >= 0
        if self.training:
            known &= torch.rand(known.shape, device=known.device) >= MENTION_DROPOUT
        entities = self.graph.entity_representations[0](pairs.clamp(min=0)) * known[..., None]
        tokens = self.words(self._tensor([self.vocabulary.get(word, 0) for s in sentences for word in s.words]))
        # An entity that the graph lacks keeps the vector of the word that marks it.
        tokens = tokens.index_put([mentions[known[owners]]], entities[owners][known[owners]])
        features = self.cnn(tokens, lengths, mentions)
        scores = ((entities[:, 1] - entities[:, 0])[owners] * self.to_graph(features)).sum(1)
        pooled = attend(features, scores, owners, len(bags))
        return self.classify(functional.dropout(pooled, DROPOUT, self.training))

    def text_loss(self, numbers: Tensor) -> Tensor:
        bags = [self.bags[number] for number in numbers.tolist()]
        bags = [[bag[at] for at in torch.randperm(len(bag))[:MAX_BAG].tolist()] for bag in bags]
        classes = self._tensor([self.classes[bag[0].relation] for bag in bags])
        return functional.cross_entropy(self.bag_logits(bags), classes, reduction="sum")

    def relation_loss(self, facts: Tensor) -> Tensor:
        """Semantics-based attention: what the CNN has learnt of a relation weighs that relation's entity pairs."""
        relations, groups = facts[:, 1].unique(return_inverse=True)
        entities = self.graph.entity_representations[0](facts[:, ::2])
        translations = entities[:, 1] - entities[:, 0]
        meanings = self.to_graph(self.classify.weight[self._class_of[relations]])
        pooled = attend(translations, (translations * meanings[groups]).sum(1), groups, len(relations))
        drawn = self._covered[torch.randperm(len(self._covered))[:NEGATIVES]]
        rivals, columns = torch.cat([relations, drawn]).unique(return_inverse=True)
        logits = -SHARPNESS * torch.cdist(pooled, self.graph.relation_representations[0](rivals))
        return functional.cross_entropy(logits, columns[: len(relations)], reduction="sum")

    def fit(self, with_graph: bool = True) -> None:
        """Facts and bags are shuffled together, so an epoch reads each once. The CNN alone takes as many steps."""
        all_facts = self.triples.mapped_triples.to(self.graph.device)

        def loss(batch: Tensor) -> Tensor:
            facts, bags = all_facts[batch[batch < len(all_facts)]], batch[batch >= len(all_facts)] - len(all_facts)
            total = self.text_loss(bags) if len(bags) else torch.zeros((), device=facts.device, requires_grad=True)
            if with_graph and len(facts):
                total = total + len(facts) * link_loss(self.graph, facts)
                if len(with_text := facts[self._class_of[facts[:, 1]] >= 0]):
                    total = total + self.relation_loss(with_text)
            return total / len(batch)

        objective = Objective(loss, RowAdagrad(self), make_sparse(self.graph))
        count = len(all_facts) + len(self.bags)
        train(
            self,
            [objective],
            count,
            self.settings.for_training("JointNRE", count, self.triples, (self.bags, with_graph)),
        )

    @torch.no_grad()
    def extract(self, bags: Sequence[Bag]) -> np.ndarray:
        """The probability of each of `classes` for each bag: the sentences that mention one pair."""
        self.eval()
        logits = [self.bag_logits(bags[start : start + BAGS_AT_ONCE]) for start in range(0, len(bags), BAGS_AT_ONCE)]
        return torch.cat(logits).softmax(1).cpu().numpy()

    def vectors(self) -> GraphVectors:
        table = self.words.weight.detach().cpu().numpy()
        words = {word: table[row] for word, row in self.vocabulary.items() if word not in (HEAD, TAIL)}
        return replace(model_vectors(self.graph, self.triples), model="JointNRE", words=words)


def fill_uncovered(joint: GraphVectors, plain: GraphVectors, covered: Collection[str]) -> GraphVectors:
    """JointNRE* (Wu et al. 2019): a relation with no text gets its `plain` vector, mapped into the joint space."""
    names, has_text = list(joint.relations), set(covered)
    known = [name in has_text for name in names]
    filled = fill_missing(stacked(joint.relations, names), known, stacked(plain.relations, names))
    return replace(joint, model="JointNRE*", relations=dict(zip(names, filled.numpy(), strict=True)))


def embed_jointly(
    triples: TriplesFactory,
    sentences: Sequence[Sentence],
    settings: EmbeddingSettings | None = None,
    encoder: str = DEFAULT_ENCODER,
    star: bool = False,
) -> GraphVectors:
    """Trains JointNRE or, with `star`, JointNRE*."""
    model = JointNRE(triples, sentences, settings, encoder)
    model.fit()
    if not star:
        return model.vectors()
    return fill_uncovered(model.vectors(), embed_graph(triples, "transe", settings), model.covered)
