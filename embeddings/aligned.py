"""Sentences that mention two entities, for JointNRE: read ready-aligned, made from patterns, or aligned by a linker."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from pykeen.triples import TriplesFactory

from kbqa.datasets.freebase import freebase_id
from kbqa.errors import InputError
from kbqa.graph.tables.naming import cell_text
from kbqa.relations.vectors import split_words
from kbqa.state import MAX_QUESTION_CHARACTERS, Link, Linker
from kbqa.textfiles import FilePath, Row, read_rows, read_text

HEAD, TAIL = "<head>", "<tail>"
NO_RELATION = "NA"
COLUMNS = ("head", "tail", "head name", "tail name", "relation", "text")
MAX_SENTENCE_WORDS = 120  # those nearest to the two mentions are kept
MAX_LINKS = 32  # of one sentence, the best
PAIRS_PER_PATTERN = 10

_SLOTS = {"_PLACEHOLDER_SUB_": HEAD, "_PLACEHOLDER_OBJ_": TAIL, HEAD: HEAD, TAIL: TAIL}
_SLOT = re.compile(f"({'|'.join(_SLOTS)})")
_RELATION_HEADINGS = ("relation", "predicate", "pred")
_SENTENCE_END = re.compile(r"(?<=\w\w[.!?])\s+|(?<=[。！？])|\n\s*\n")


class Sentence(NamedTuple):
    head: str
    tail: str
    relation: str  # NO_RELATION if the two have none
    words: tuple[str, ...]  # with HEAD and TAIL, once each, in the place of the mentions


def read_aligned(path: FilePath, triples: TriplesFactory) -> list[Sentence]:
    """Rows of `COLUMNS`, or a table of patterns, each of which is filled with some of its relation's pairs."""
    rows = read_rows(path)
    entities, relations = (_Names(names) for names in (triples.entity_to_id, triples.relation_to_id))
    if any(_is_pattern(cell) for row in rows[:5] for cell in row.cells):
        sentences = list(_filled(_patterns(rows, path), relations, triples))
    else:
        sentences = list(_sentences(rows, path, entities, relations))
    if not sentences:
        raise InputError("holds no sentences, or only patterns of relations that the graph lacks", path)
    return sentences


class _Names:
    """Finds a graph's own spelling of a name: `/m/02cvn` and `m.02cvn` are the same."""

    def __init__(self, names: Iterable[str]) -> None:
        self._spellings = {freebase_id(name): name for name in names}

    def __call__(self, name: str) -> str:
        name = freebase_id(cell_text(name))
        return self._spellings.get(name, name)


def _sentences(rows: list[Row], path: FilePath, entities: _Names, relations: _Names) -> Iterator[Sentence]:
    header = [" ".join(split_words(cell)) for cell in rows[0].cells] if rows else []
    has_header = "relation" in header
    if has_header and (missing := [column for column in COLUMNS if column not in header]):
        raise InputError(f"the header lacks {', '.join(missing)}", path, rows[0].line)
    columns = header if has_header else COLUMNS
    for line, cells in rows[has_header:]:
        fields = dict(zip(columns, cells, strict=False))
        if any(cells[len(columns) :]) or not all(fields.get(column) for column in COLUMNS):
            raise InputError(f"has {sum(map(bool, cells))} values, not 6: {', '.join(COLUMNS)}", path, line)
        head, tail, head_name, tail_name, relation, text = (fields[column] for column in COLUMNS)
        words = split_words(text.removesuffix("###END###"))
        # The longer first, since one name may hold the other.
        for mark, name in sorted([(HEAD, head_name), (TAIL, tail_name)], key=lambda pair: -len(pair[1])):
            _mark(words, split_words(name), mark)
        relation = NO_RELATION if relation.upper() == NO_RELATION else relations(relation)
        yield Sentence(entities(head), entities(tail), relation, _shortened(words))


def _mark(words: list[str], name: list[str], mark: str) -> None:
    """A name that the text does not spell out is put in front of it."""
    start = next((at for at in range(len(words)) if words[at : at + len(name)] == name), None)
    words[slice(0, 0) if start is None else slice(start, start + len(name))] = [mark]


def _shortened(words: list[str]) -> tuple[str, ...]:
    head, tail = words.index(HEAD), words.index(TAIL)
    nearest = sorted(range(len(words)), key=lambda at: min(abs(at - head), abs(at - tail)))[:MAX_SENTENCE_WORDS]
    return tuple(words[at] for at in sorted(nearest))


def _is_pattern(cell: str) -> bool:
    return sorted(_SLOTS[slot] for slot in _SLOT.findall(cell)) == [HEAD, TAIL]


def _patterns(rows: list[Row], path: FilePath) -> Iterator[tuple[tuple[str, ...], str]]:
    """Two columns in either order, or any number under a header that names the relation's."""
    has_header = not any(map(_SLOT.search, rows[0].cells))
    named = [at for at, cell in enumerate(rows[0].cells) if has_header and cell.lower() in _RELATION_HEADINGS]
    for line, cells in rows[has_header:]:
        pattern = next(filter(_is_pattern, reversed(cells)), None)
        others = cells[named[0] :][:1] if named else [cell for cell in cells if cell != pattern]
        if pattern is None or len(others) != 1 or not others[0]:
            raise InputError(f"needs a relation, and a pattern that has {HEAD} and {TAIL} once each", path, line)
        parts = ([_SLOTS[part]] if part in _SLOTS else split_words(part) for part in _SLOT.split(pattern))
        yield _shortened([word for part in parts for word in part]), others[0]


def _filled(
    patterns: Iterable[tuple[tuple[str, ...], str]], relations: _Names, triples: TriplesFactory
) -> Iterator[Sentence]:
    pairs = defaultdict(list)
    for head, relation, tail in _facts(triples):
        pairs[relation].append((head, tail))
    draws = random.Random(0)
    for words, relation in patterns:
        own = pairs[relation := relations(relation)]
        for head, tail in draws.sample(own, min(len(own), PAIRS_PER_PATTERN)):
            yield Sentence(head, tail, relation, words)


def _facts(triples: TriplesFactory) -> Iterator[tuple[str, str, str]]:
    entities, relations = triples.entity_id_to_label, triples.relation_id_to_label
    return ((entities[h], relations[r], entities[t]) for h, r, t in triples.mapped_triples.tolist())


def read_sentences(path: FilePath) -> list[str]:
    parts = (" ".join(part.split()) for part in _SENTENCE_END.split(read_text(path)))
    step = MAX_QUESTION_CHARACTERS  # what a linker takes at once
    return [part[start : start + step] for part in parts for start in range(0, len(part), step)]


def align(texts: Sequence[str], triples: TriplesFactory, linker: Linker) -> list[Sentence]:
    """Distant supervision: a sentence that names both ends of a fact is taken to state it.

    Up to as many sentences whose entities share no fact are kept as examples of no relation.
    """
    between = defaultdict(list)
    for head, relation, tail in _facts(triples):
        between[head, tail].append(relation)
    stated, unrelated = [], []
    for text, links in zip(texts, linker.link(texts), strict=True):
        found = _linked_pairs(links[:MAX_LINKS], triples)
        for pair, mentions in found.items():
            stated += [Sentence(*pair, relation, _marked(text, *mentions)) for relation in between.get(pair, ())]
        if found and not any(pair in between for pair in found):
            pair, mentions = next(iter(found.items()))
            unrelated.append(Sentence(*pair, NO_RELATION, _marked(text, *mentions)))
    return stated + random.Random(0).sample(unrelated, min(len(unrelated), len(stated)))


def _linked_pairs(links: list[Link], triples: TriplesFactory) -> dict[tuple[str, str], tuple[Link, Link]]:
    """Each ordered pair of entities that separate words name, with its best links."""
    named = [(name, link) for link in links if (name := cell_text(link.node.term.value)) in triples.entity_to_id]
    pairs: dict[tuple[str, str], tuple[Link, Link]] = {}
    for (head, first), (tail, second) in permutations(named, 2):
        if head != tail and (first.end <= second.start or second.end <= first.start):
            pairs.setdefault((head, tail), (first, second))
    return pairs


def _marked(text: str, head: Link, tail: Link) -> tuple[str, ...]:
    words, done = [], 0
    for start, end, mark in sorted([(head.start, head.end, HEAD), (tail.start, tail.end, TAIL)]):
        words += [*split_words(text[done:start]), mark]
        done = end
    return _shortened(words + split_words(text[done:]))
