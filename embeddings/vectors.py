"""Trained vectors under their names: saving, loading, and reading those made elsewhere."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import dropwhile, islice
from pathlib import Path

import numpy as np

from kbqa.errors import InputError
from kbqa.relations.trainable import Vectors
from kbqa.relations.vectors import stacked
from kbqa.scoring import saving
from kbqa.textfiles import FilePath, open_bytes
from kbqa.words import fold

KIND = "graph vectors"
MAX_WORDS = 400_000  # read from a file of word vectors, which lists the commonest first
MAX_LINE_CHARACTERS = 1 << 20

_TABLES = ("relations", "entities", "words")
_SEPARATORS = "\t;|,"  # or else white space
_NUMBER = re.compile(r"[-+]?\.?\d[\d.]*(e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class GraphVectors:
    """Vectors by IRI or, for a table of triples, by the name in its cells."""

    model: str
    relations: Vectors
    entities: Vectors = field(default_factory=dict)
    words: Vectors = field(default_factory=dict)  # JointNRE's

    def save(self, path: FilePath) -> None:
        tables = {name: table for name in _TABLES if (table := getattr(self, name))}
        data = {"model": self.model, "names": {name: list(table) for name, table in tables.items()}}
        saving.save(Path(path), KIND, data, {name: stacked(table, table) for name, table in tables.items()})


def load_vectors(path: FilePath) -> GraphVectors:
    """What `GraphVectors.save` wrote, or a text file of relation vectors: on each line a name, then its numbers."""
    if not _is_safetensors(path):
        vectors: dict[str, np.ndarray] = {}
        for line, name, vector in _read_vectors(path):
            if not np.array_equal(vectors.setdefault(name, vector), vector):
                raise InputError(f"{name} already has another vector", path, line)
        return GraphVectors("imported", vectors)
    data, tensors = saving.load(Path(path), KIND)
    tables = {name: dict(zip(names, tensors[name].numpy(), strict=True)) for name, names in data["names"].items()}
    return GraphVectors(data["model"], *(tables.get(name, {}) for name in _TABLES))


def load_word_vectors(path: FilePath) -> Vectors:
    """The words of a JointNRE file, or a text file as GloVe, word2vec and fastText write it."""
    if _is_safetensors(path):
        if words := load_vectors(path).words:
            return words
        raise InputError("holds no word vectors; only JointNRE trains them", path)
    vectors: dict[str, np.ndarray] = {}
    for _, word, vector in islice(_read_vectors(path), MAX_WORDS):
        vectors.setdefault(fold(word), vector)
    return vectors


def _is_safetensors(path: FilePath) -> bool:
    """By content, since `--out` takes any name: the header's length in eight bytes, then its JSON."""
    with open_bytes(path) as stream:
        return stream.read(9)[4:] == b"\0\0\0\0{"


def _read_vectors(path: FilePath) -> Iterator[tuple[int, str, np.ndarray]]:
    size = 0
    for line, text in dropwhile(lambda numbered: _is_heading(numbered[1]), _lines(path)):
        if not size:
            separator = next((mark for mark in _SEPARATORS if text.count(mark) > 1), None)
            first, *others = text.lstrip(separator).split(separator)
            size = len(others)
            if size < 2 or ("." in first and _NUMBER.fullmatch(first)):
                raise InputError("this line has no name, or its numbers are not parted by spaces or tabs", path, line)
        # From the right, because GloVe has words with spaces in them.
        name, *cells = text.lstrip(separator).rsplit(separator, size)
        found = len(cells) + sum(bool(separator or _NUMBER.fullmatch(cell)) for cell in name.split(separator)[1:])
        if found != size:
            raise InputError(f"this vector has {found} numbers, where the first has {size}", path, line)
        try:
            vector = np.array([cell.strip(' "') for cell in cells] if separator else cells, np.float32)
        except ValueError as error:
            raise InputError(f"expected a name and {size} numbers with decimal points ({error})", path, line) from None
        if not np.isfinite(vector).all():
            raise InputError("this vector holds a value that is not a finite number", path, line)
        yield line, name.strip(' "').removeprefix("<").removesuffix(">"), vector
    if not size:
        raise InputError("holds no vectors; write a name and its numbers on each line", path)


def _is_heading(text: str) -> bool:
    """A title, word2vec's two counts, or the names of columns, which may be their numbers."""
    cells = re.split(r'[\s;|,"]+', text.rstrip('"'))[1:]
    numbers = sum(bool(_NUMBER.match(cell.lstrip("(−"))) for cell in cells)
    return len(cells) < 2 or 2 * numbers < len(cells) or cells == [str(column) for column in range(len(cells))]


def _lines(path: FilePath) -> Iterator[tuple[int, str]]:
    """Streamed, since GloVe's files run to gigabytes."""
    with open_bytes(path) as stream, io.TextIOWrapper(stream, "utf-8-sig") as lines:
        try:
            for number, text in enumerate(iter(lambda: lines.readline(MAX_LINE_CHARACTERS), ""), 1):
                if len(text) == MAX_LINE_CHARACTERS:
                    raise InputError(f"this line has {MAX_LINE_CHARACTERS:,} characters or more", path, number)
                if text := text.lstrip(" \t").rstrip(" \t\n,;"):
                    yield number, text
        except UnicodeDecodeError:
            raise InputError("not UTF-8 text; export the vectors as text", path) from None
