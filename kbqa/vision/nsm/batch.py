"""Questions about graphs, as tensors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kbqa.scoring.batching import pad
from kbqa.vision.nsm.concepts import YES_NO, Kinship, Mention, Table, Vocabulary
from kbqa.vision.nsm.graphs import Graph
from kbqa.vision.ontology import GROUPS
from kbqa.words import split_words

NO_GROUP = len(GROUPS)  # of a word that is no concept, and of padding
_GROUP_NUMBERS = {group: number for number, group in enumerate(GROUPS)}


class Problem(NamedTuple):
    words: list[str]
    mentions: list[Mention]
    graph: Graph
    kinship: np.ndarray  # (mentions, the graph's terms)
    options: list[str]  # each mention as an answer

    @classmethod
    def of(cls, text: str, graph: Graph, vocabulary: Vocabulary) -> Problem:
        words = split_words(text) or ["?"]
        mentions = vocabulary.tag(words, graph.book)
        kinship = np.zeros((len(mentions), len(graph.terms)), np.int8)
        for row, (_, _, asked) in zip(kinship, mentions, strict=True):
            if asked is None:
                row[:] = Kinship.UNRELATED
            else:
                row[:] = [asked.kinship(each) if each.group == asked.group else 0 for each in graph.terms]
        options = [
            vocabulary.as_answer(each.term, graph.phrases) if each.term else words[each.start] for each in mentions
        ]
        return cls(words, mentions, graph, kinship, options)

    def phrase(self, mention: Mention) -> str:
        return mention.term.phrase if mention.term else self.words[mention.start]

    def texts(self) -> Iterator[str]:
        """All that need a vector."""
        yield from (*self.words, *map(self.phrase, self.mentions), *self.options, *self.graph.phrases)


class Batch(NamedTuple):
    """Words, phrases and terms are rows of `vectors`. Nodes and terms are numbered through the whole padded batch."""

    vectors: Tensor
    words: Tensor  # (questions, words)
    word_mask: Tensor
    tags: Tensor  # (questions, words, 2 * groups): whether a concept of each group covers the word, or starts at it
    mentions: Tensor  # (questions, mentions, 5): first word, last word, group, phrase and option
    mention_mask: Tensor
    kinship: Tensor  # (questions, mentions, terms)
    terms: Tensor  # (questions, terms, 3): phrase, group, and whether it is a plural
    nodes: Tensor  # (questions, nodes, 3), as in `Graph`
    facts: Tensor  # (2, facts): node and term
    fact_probabilities: Tensor
    edges: Tensor  # (3, edges): subject, object and term
    edge_probabilities: Tensor
    perceived: Tensor  # (questions): 1 for a photograph, and 0 for a scene
    answers: Tensor  # the rows of yes, no and the vocabulary's answers


def collate(problems: Sequence[Problem], table: Table, answers: Sequence[str], device: torch.device) -> Batch:
    rows, count = table.rows, len(problems)
    words, word_mask = pad([[rows[word] for word in each.words] for each in problems])
    most_mentions, most_terms, most_nodes = (
        max(1, *sizes)
        for sizes in zip(*((*each.kinship.shape, len(each.graph.nodes)) for each in problems), strict=True)
    )
    tags = np.zeros((*words.shape, 2 * NO_GROUP), np.float32)
    mentions, mention_mask = np.zeros((count, most_mentions, 5), np.int64), np.zeros((count, most_mentions), bool)
    kinship = np.zeros((count, most_mentions, most_terms), np.int64)
    terms, nodes = np.zeros((count, most_terms, 3), np.int64), np.zeros((count, most_nodes, 3), np.float32)
    terms[..., 1] = NO_GROUP
    facts, edges = [], []
    for number, problem in enumerate(problems):
        graph, (height, width) = problem.graph, problem.kinship.shape
        for place, (mention, option) in enumerate(zip(problem.mentions, problem.options, strict=True)):
            group = _GROUP_NUMBERS[mention.term.group] if mention.term else NO_GROUP
            mentions[number, place] = mention.start, mention.end - 1, group, rows[problem.phrase(mention)], rows[option]
            if mention.term:
                tags[number, mention.start : mention.end, group] = tags[number, mention.start, NO_GROUP + group] = 1
        mention_mask[number, :height], kinship[number, :height, :width] = True, problem.kinship
        terms[number, :width, 0] = [rows[phrase] for phrase in graph.phrases]
        terms[number, :width, 1:], nodes[number, : len(graph.nodes)] = graph.kinds, graph.nodes
        facts.append(graph.facts + np.array([number * most_nodes, number * most_terms, 0]))
        edges.append(graph.edges + np.array([number * most_nodes, number * most_nodes, number * most_terms, 0]))
    all_facts, all_edges = (torch.from_numpy(np.concatenate(each).T.copy()) for each in (facts, edges))
    parts = (
        *(table.vectors, words, word_mask, tags, mentions, mention_mask, kinship, terms, nodes),
        *(all_facts[:-1].long(), all_facts[-1].float(), all_edges[:-1].long(), all_edges[-1].float()),
        torch.tensor([each.graph.perceived for each in problems]).long(),
        torch.tensor([rows[answer] for answer in (*YES_NO, *answers)]),
    )
    return Batch(*(torch.as_tensor(part).to(device) for part in parts))
