"""Trained vectors under their names: saving, loading, and reading those made elsewhere."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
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
_COUNTS = re.compile(r"\d+\s+\d+")  # word2vec's first line
_SEPARATORS = (None, ";", ",", "|")
_DECIMAL_COMMA = re.compile(r"\d,\d")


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
    for line, text in _lines(path):
        if not size:
            separator = _separator(text)
            size = 0 if _COUNTS.fullmatch(text) else _first_size(text.split(separator), path, line)
            if not size:
                continue
        # From the right, because a name may hold the separator.
        name, *cells = text.rsplit(separator, size)
        found = len(cells) + _count_numbers(name.split(separator)[1:])
        if found != size:
            raise InputError(f"this vector has {found} numbers, where the first has {size}", path, line)
        try:
            vector = np.array([cell.strip(' "') for cell in cells] if separator else cells, np.float32)
        except ValueError as error:
            raise InputError(f"expected a name and {size} numbers with decimal points ({error})", path, line) from None
        if not np.isfinite(vector).all():
            raise InputError("this vector holds a value that is not a finite number", path, line)
        yield line, name.lstrip(separator).strip(' "').removeprefix("<").removesuffix(">"), vector
    if not size:
        raise InputError("holds no vectors; write a name and its numbers, with decimal points, on each line", path)


def _separator(text: str) -> str | None:
    """The one that parts most numbers. None is any white space."""
    return max(_SEPARATORS, key=lambda separator: _count_numbers(text.split(separator)[1:]))


def _first_size(cells: list[str], path: FilePath, line: int) -> int:
    """The size of the first vector, or 0 for a title or a header, whose columns may be numbered."""
    size = _count_numbers(cells[1:])
    if size < 2 or cells[-size:] == [str(column) for column in range(size)]:
        if any(_DECIMAL_COMMA.search(cell) for cell in cells):
            raise InputError("write numbers with decimal points", path, line)
        return 0
    if "." in cells[0] and _count_numbers(cells) == len(cells):
        raise InputError("this vector has no name; start each line with one", path, line)
    return size


def _count_numbers(cells: list[str]) -> int:
    """How many of the last cells are numbers."""
    for count, cell in enumerate(reversed(cells)):
        try:
            float(cell.strip(' "'))
        except ValueError:
            return count
    return len(cells)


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
