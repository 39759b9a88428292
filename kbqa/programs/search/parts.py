"""The relations and classes that programs are made of, and how well each matches a question's words."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch

from kbqa.graph.schema import Class, Relation, Schema
from kbqa.programs.language import Hop, Instances, Number, Period, Quantity, Set
from kbqa.programs.search.lexicon import ANCHORS, Lexicon, Word, tokenise
from kbqa.words import STOP_WORDS, stem

# Each part keeps a vector for its label, for some of the label's words, for its context and for some aliases.
_LABEL_WORDS, _ALIASES = 4, 2
_WORDS = slice(1, 1 + _LABEL_WORDS)
_CONTEXT = _WORDS.stop
_SLOTS = _CONTEXT + 1 + _ALIASES
_NEARBY = 2  # tokens on either side that can belong to one phrase
MATCH_FEATURES = 10
PORT_FEATURES = 26
_KINDS = ("node", "number", "date", "text", "boolean")


class Definition(NamedTuple):
    """A phrase for a set, which then works like a class. Its members all have `port`."""

    phrase: str
    members: Set
    port: int


class Parts:
    """Numbers the relations first, then the classes, then the definitions. Vectors are computed on first use."""

    def __init__(
        self,
        schema: Schema,
        lexicon: Lexicon,
        aliases: Mapping[str, Sequence[str]] | None = None,
        definitions: Sequence[Definition] = (),
    ) -> None:
        self.schema, self.lexicon, self.definitions = schema, lexicon, tuple(definitions)
        self.relations, self.aliases = len(schema.relations), aliases
        named: list[Relation | Class] = [*schema.relations, *schema.classes]
        self.keys = [part.iri for part in named] + [definition.phrase for definition in definitions]
        self.labels = [part.label for part in named] + [definition.phrase for definition in definitions]
        self._aliases = [(*(aliases or {}).get(part.iri, ()), *part.aliases) for part in named]
        self._aliases += [()] * len(definitions)
        self.sets: list[Set] = [Instances(cls.iri) for cls in schema.classes]
        self.sets += [definition.members for definition in definitions]
        class_ports = range(2 * self.relations, 2 * self.relations + len(schema.classes))
        self.set_ports = np.array([*class_ports, *(definition.port for definition in definitions)], np.int64)
        self.sizes = np.maximum(schema.overlap.diagonal(), 1).astype(np.float32)
        self.hops = [self._hop(relation, inverse) for relation in schema.relations for inverse in (False, True)]
        unnamed = [share for part in schema.relations for share in (part.unnamed_objects, part.unnamed_subjects)]
        self.leads_to_unnamed = np.array(unnamed) > 0.5
        self.fans_out = np.repeat([part.triples for part in schema.relations], 2) > self.sizes[: 2 * self.relations]
        self.hop_features = np.zeros((2 * self.relations, PORT_FEATURES), np.float32)
        self.meanings = np.zeros((len(self.keys), len(ANCHORS)), np.float32)
        self._vectors = np.zeros((len(self.keys), _SLOTS, lexicon.encoder.dimension), np.float32)
        self._ready = np.zeros(len(self.keys), bool)
        self._index_words()
        self.shares = lru_cache(maxsize=1)(self._shares)  # a small schema asks for the same ports every time
        self.spelled_like = lru_cache(maxsize=4096)(self._spelled_like)

    def _hop(self, relation: Relation, inverse: bool) -> Hop:
        # One spelling for both ways to write a declared inverse, so that equal programs compare equal.
        twin = next((iri for iri in relation.inverses if iri in self.schema.relation_index), None)
        return Hop(twin) if inverse and twin else Hop(relation.iri, inverse)

    def _index_words(self) -> None:
        self._words = [_content_words(label) for label in self.labels]
        self._with_stem: dict[str, list[int]] = defaultdict(list)
        self._stem_ids: dict[str, int] = {}
        self._stems = np.full((len(self.keys), _LABEL_WORDS), -1)
        for part, words in enumerate(self._words):
            for word in {*words, *(word for alias in self._aliases[part] for word in _content_words(alias))}:
                self._with_stem[stem(word)].append(part)
            for slot, word in enumerate(words[-_LABEL_WORDS:]):
                self._stems[part, slot] = self._stem_ids.setdefault(stem(word), len(self._stem_ids))
        self._word_shares = ((self._stems >= 0) / np.maximum((self._stems >= 0).sum(1, keepdims=True), 1)).astype("f")
        self._letters = ["".join(words) for words in self._words]
        self._all_letters = "\n".join(self._letters)
        self._starts = [0, *accumulate(len(letters) + 1 for letters in self._letters)]

    def _shares(self, packed_ports: bytes) -> np.ndarray:
        """For each pair of the ports, the share of the first one's nodes that have the second."""
        ports = np.frombuffer(packed_ports, np.int64)
        return (self.schema.overlap[ports][:, ports].toarray() / self.sizes[ports, None]).astype(np.float32)

    def _spelled_like(self, word: str) -> np.ndarray:
        """For each part: whether it has this word, and what share of its letters the word accounts for."""
        found = np.zeros((2, len(self.keys)), np.float32)
        root = stem(word)
        found[0, self._with_stem.get(root, [])] = 1
        if word in STOP_WORDS or not word.isalpha():
            return found
        # Labels run words together ("fullname") and cut them short ("pop").
        if len(root) > 2 or root == "id" or not root.isascii():
            for at in re.finditer(re.escape(root.removesuffix("i") if len(root) > 4 else root), self._all_letters):
                part = bisect_right(self._starts, at.start()) - 1
                found[1, part] = min(1, len(word) / len(self._letters[part]))
        for length in range(3, len(root)):
            for part in self._with_stem.get(word[:length], ()):
                found[1, part] = max(found[1, part], length / max(len(self._letters[part]), len(word)))
        return found

    def suits(self, quantity: Quantity, part: int) -> float:
        """1 if a quantity lies among a relation's values. If it lies beyond them, minus how near it comes."""
        relation = self.schema.relations[part]
        if isinstance(quantity, Period):
            return float(relation.kind == "date" or relation.years)
        value = float(quantity.value if isinstance(quantity, Number) else (quantity.low + quantity.high) / 2)
        if relation.kind == "date":
            return float(1000 <= value <= 2100)
        if not relation.bounds:
            return 0
        low, high = relation.bounds
        if low <= value <= high:
            return 1
        near, far = sorted(map(abs, (value, low if value < low else high)))
        return -max(near / far, 0.01)

    def with_initials(self, initials: str) -> Sequence[int]:
        return self._with_stem.get(initials, ())

    def phrases(self, parts: np.ndarray) -> list[str]:
        """What must be encoded before these parts can be matched."""
        return [text for part in np.unique(parts[~self._ready[parts]]) for text in self._slot_texts(part)]

    def prepare(self, parts: np.ndarray, words: Mapping[str, Word]) -> None:
        for part in np.unique(parts[~self._ready[parts]]):
            self._vectors[part] = [words[text].vector for text in self._slot_texts(part)]
            self.meanings[part] = words[self.labels[part]].meaning
            if part < self.relations:
                self.hop_features[2 * part : 2 * part + 2] = [self._describe(part, way) for way in (0, 1)]
            self._ready[part] = True

    def _slot_texts(self, part: int) -> list[str]:
        words, aliases, context = self._words[part][-_LABEL_WORDS:], self._aliases[part][:_ALIASES], ""
        if part < self.relations:
            relation, classes = self.schema.relations[part], self.schema.class_index
            owners = [self.schema.classes[classes[iri]].label for iri in relation.domain[:1] if iri in classes]
            context = owners[0] if owners else relation.context
        return [
            self.labels[part],
            *words,
            *[""] * (_LABEL_WORDS - len(words)),
            context,
            *aliases,
            *[""] * (_ALIASES - len(aliases)),
        ]

    def _describe(self, part: int, inverse: int) -> list[float]:
        relation = self.schema.relations[part]
        start, end = 2 * part + inverse, 2 * part + 1 - inverse
        words = relation.label.lower().split() or [""]
        head = next((word for word in words if word not in STOP_WORDS), "")
        # How a label is worded tells which way it points: "manages", "managed by", "manager", "manager of".
        wording = [
            words[-1] == "by",
            words[-1] == "of",
            words[-1] in STOP_WORDS,
            words[0] == "has",
            head.endswith("s"),
            head.endswith("ed"),
            head.endswith(("er", "or", "ers", "ors")),
        ]
        return [
            1 - inverse,
            inverse,
            *[relation.kind == kind for kind in _KINDS],
            relation.years,
            relation.naming == "label",
            relation.naming == "name",
            min(math.log(max(relation.triples / self.sizes[start], 1)), 2),
            min(math.log(max(relation.triples / self.sizes[end], 1)), 2),
            relation.unnamed_subjects if inverse else relation.unnamed_objects,
            relation.unnamed_objects if inverse else relation.unnamed_subjects,
            self.schema.overlap[start, end] / self.sizes[end],
            bool(relation.inverses),
            bool(relation.domain if inverse else relation.range),
            len(self._words[part]) > 1,
            words[-1] in ("id", "code") or words[0] == "ref",
            *[flag * (1 - 2 * inverse) for flag in wording],
        ]

    def match(self, parts: np.ndarray, words: Sequence[str], vectors: np.ndarray, spelled: np.ndarray) -> np.ndarray:
        """Features of shape (parts, tokens, MATCH_FEATURES). `spelled` is (2, parts, tokens), from `spelled_like`."""
        # Through torch, since numpy's BLAS threads and torch's would fight over the cores.
        similar = (torch.from_numpy(self._vectors[parts]) @ torch.from_numpy(vectors).T).numpy()
        stems = np.array([self._stem_ids.get(stem(word), -2) for word in words])
        by_word = np.maximum(similar[:, _WORDS], self._stems[parts, :, None] == stems)
        shares = self._word_shares[parts, :, None]
        features = np.empty((MATCH_FEATURES, len(parts), len(words)), np.float32)
        features[0] = by_word.max(1)
        features[1] = np.maximum(similar[:, 0], similar[:, _CONTEXT + 1 :].max(1))
        features[2:4] = spelled
        features[4] = (_nearby(by_word, np.maximum) * shares).sum(1)
        features[5] = (by_word.max(2, keepdims=True) * shares).sum(1)
        features[6] = similar[:, _CONTEXT]
        features[7] = features[0] - features[0].max(0, initial=0)
        features[8] = _nearby(features[1], np.add) / 2
        features[9] = np.minimum(_nearby(spelled[1], np.add), 1)
        return features.transpose(1, 2, 0)


def _content_words(label: str) -> list[str]:
    words = [token.word for token in tokenise(label) if token.word.isalnum()]
    return [word for word in words if word not in STOP_WORDS] or words


def _nearby(values: np.ndarray, combine: np.ufunc) -> np.ndarray:
    combined = values.copy()
    for shift in range(1, _NEARBY + 1):
        combine(combined[..., shift:], values[..., :-shift], out=combined[..., shift:])
        combine(combined[..., :-shift], values[..., shift:], out=combined[..., :-shift])
    return combined
