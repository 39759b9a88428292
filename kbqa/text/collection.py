"""Paragraphs that can be searched by their words and by their titles."""

from __future__ import annotations

import json
import mmap
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from kbqa.errors import InputError, WorkspaceError
from kbqa.graph.schema import Name, Node
from kbqa.graph.terms import Term
from kbqa.state import Linker, Passage
from kbqa.text.passages import Paragraph, paragraphs_of, terms_of

if TYPE_CHECKING:
    from bm25s import BM25

MAX_PARAGRAPHS = 5_000_000
_OF_ONE_TITLE = 3  # paragraphs that a linked title brings
_PARAGRAPHS_KEPT = 4_096
_RECORDS, _OFFSETS, _WORDS = "paragraphs.jsonl", "offsets.npy", "bm25"


class Collection:
    """`linker` finds the nodes of `title_nodes` in a text. Without one, titles are searched like any other words."""

    def __init__(
        self, paragraphs: Sequence[Paragraph], index: BM25 | None = None, linker: Linker | None = None
    ) -> None:
        self.paragraphs, self.linker = paragraphs, linker
        self._index = index

    @classmethod
    def of(cls, passages: Iterable[Passage]) -> Self:
        """Held in memory. A paragraph that comes twice under one title is kept once."""
        paragraphs: dict[tuple[str, tuple[str, ...]], Paragraph] = {}
        for passage in passages:
            for paragraph in paragraphs_of(passage):
                paragraphs.setdefault((paragraph.title, paragraph.sentences), paragraph)
            if len(paragraphs) > MAX_PARAGRAPHS:
                raise InputError(f"the documents hold more than {MAX_PARAGRAPHS:,} paragraphs; index fewer")
        return cls(list(paragraphs.values()))

    @classmethod
    def open(cls, folder: Path, linker: Linker | None = None) -> Self:
        from bm25s import BM25

        try:
            return cls(_StoredParagraphs(folder), BM25.load(folder / _WORDS, mmap=True, show_progress=False), linker)
        except (OSError, ValueError, KeyError, EOFError) as error:
            raise WorkspaceError(f"the documents in {folder} are damaged ({error}). Index them again") from error

    def save(self, folder: Path) -> None:
        folder.mkdir()
        with (folder / _RECORDS).open("wb") as file:
            records = ([each.title, each.sentences, each.first] for each in self.paragraphs)
            sizes = [file.write(json.dumps(record, ensure_ascii=False).encode() + b"\n") for record in records]
        np.save(folder / _OFFSETS, np.cumsum([0, *sizes]))
        self.index.save(folder / _WORDS, show_progress=False)

    def __len__(self) -> int:
        return len(self.paragraphs)

    @property
    def index(self) -> BM25:
        if self._index is None:
            from bm25s import BM25

            # A paragraph without words still has one, since the library divides by the mean length.
            vocabulary: dict[str, int] = {}
            terms = (terms_of(f"{each.title} {each.name} {each.text}") or ["_"] for each in self.paragraphs)
            numbered = [[vocabulary.setdefault(term, len(vocabulary)) for term in some] for some in terms]
            self._index = BM25(k1=1.2)
            self._index.index((numbered, vocabulary), show_progress=False)
        return self._index

    def title_nodes(self) -> Iterator[Node]:
        """A node for each run of paragraphs under one title, whose term is the range of their numbers."""
        starts = [n for n, each in enumerate(self.paragraphs) if not n or each.title != self.paragraphs[n - 1].title]
        for start, end in zip(starts, [*starts[1:], len(self)], strict=True):
            first = self.paragraphs[start]
            names = tuple(Name(text, "label") for text in dict.fromkeys([first.title, first.name]) if text)
            yield Node(Term(f"{start}-{end}"), first.title, (), end - start, names)

    def search(self, terms: Sequence[str], limit: int, titles: Iterable[range] = ()) -> list[int]:
        """The numbers of the paragraphs that BM25 ranks first, then of the best under each of `titles`."""
        scores = self.index.get_scores_from_ids(self.index.get_tokens_ids(list(terms)))
        matched = np.flatnonzero(scores)
        found = matched[_best(scores[matched], limit)].tolist()
        for title in titles:
            found += (title.start + _best(scores[title.start : title.stop], _OF_ONE_TITLE)).tolist()
        return list(dict.fromkeys(found))

    def titles_in(self, texts: Sequence[str], limit: int) -> list[list[range]]:
        """For each text, the paragraphs under each title that it may name, likeliest first."""
        links = self.linker.link(texts) if self.linker else [[] for _ in texts]
        terms = (dict.fromkeys(link.node.term.value for link in some) for some in links)
        return [[range(*map(int, term.split("-"))) for term in list(some)[:limit]] for some in terms]


def _best(scores: np.ndarray, limit: int) -> np.ndarray:
    """Ties go to the earlier paragraph, so that results do not depend on the sorting routine."""
    kept = (
        np.flatnonzero(scores >= np.partition(scores, -limit)[-limit])
        if len(scores) > limit
        else np.arange(len(scores))
    )
    return kept[np.argsort(-scores[kept], kind="stable")[:limit]]


class _StoredParagraphs(Sequence[Paragraph]):
    """Read from disk as they are needed."""

    def __init__(self, folder: Path) -> None:
        self._offsets = np.load(folder / _OFFSETS, mmap_mode="r")
        with (folder / _RECORDS).open("rb") as file:
            self._records = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if len(self._records) != self._offsets[-1]:
            raise ValueError(f"{_RECORDS} has the wrong size")
        self._paragraph = lru_cache(_PARAGRAPHS_KEPT)(self._read)

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, number: Any) -> Any:
        return self._paragraph(number)

    def _read(self, number: int) -> Paragraph:
        title, sentences, first = json.loads(self._records[self._offsets[number] : self._offsets[number + 1]])
        return Paragraph(title, tuple(sentences), first)


@lru_cache(maxsize=8)
def collection_of(passages: tuple[Passage, ...]) -> Collection:
    """Of the passages that a question brings. Further questions on a long document reuse its index."""
    return Collection.of(passages)
