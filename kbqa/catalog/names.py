"""The names of a graph's nodes and text values: how they are stored and looked up."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple, Protocol
from zlib import crc32

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA
from sqlalchemy import BigInteger, Column, Engine, Index, Integer, LargeBinary, Table, Text, select

from kbqa.catalog.name_keys import (
    MAX_NAME_CHARACTERS,
    Form,
    allowed_edits,
    index_words,
    initials,
    name_key,
    short_forms,
    spelling_groups,
    symbol_key,
)
from kbqa.catalog.tables import metadata
from kbqa.errors import WorkspaceError
from kbqa.graph.schema import Name, Node
from kbqa.graph.terms import Term
from kbqa.words import STOP_WORDS, split_words

MAX_NAMESAKES = 24
MAX_NAMES_OF_A_WORD = 1_000
NODES_WITH_INITIALS = 5_000  # only well-known things go by their initials
_CROWDED_KEYS_KEPT = 5_000
_LABELS_KEPT = 50_000
_COMPLETIONS_READ = 20_000
_PARAMETERS_A_QUERY = 900
_ROWS_A_TRANSACTION = 50_000  # SQLite's other writers wait for each
_FILTER_BITS_A_KEY = 16
_LAST_CHARACTER = "\U0010ffff"

_Key = Text().with_variant(Text(collation="C"), "postgresql")  # prefixes are read as ranges

name_sets = Table(
    "name_sets",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("generation", Text, nullable=False, unique=True),
    Column("size", Integer, nullable=False),
    Column("key_filter", LargeBinary, nullable=False),  # a bit for each key's hash: most phrases then need no query
    sqlite_autoincrement=True,  # a reader of a deleted generation must never see its successor's rows
)
name_nodes = Table(
    "name_nodes",
    metadata,
    Column("name_set", Integer, primary_key=True),
    Column("id", Integer, primary_key=True),  # the node's rank by degree
    Column("term_hash", BigInteger, nullable=False),
    Column("record", Text, nullable=False),  # JSON: term, label, ports, degree
    Index("name_nodes_by_term", "name_set", "term_hash"),
    sqlite_with_rowid=False,
)
name_keys = Table(
    "name_keys",
    metadata,
    Column("name_set", Integer, primary_key=True),
    Column("key", _Key, primary_key=True),
    Column("node", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("form", Text, nullable=False),
    sqlite_with_rowid=False,
)
# A word lists the names that hold it, and a spelling group ("7<mar") lists its words, one a line.
name_words = Table(
    "name_words",
    metadata,
    Column("name_set", Integer, primary_key=True),
    Column("key", _Key, primary_key=True),
    Column("lines", Text, nullable=False),
    sqlite_with_rowid=False,
)
_TABLES_OF_A_SET = (name_nodes, name_keys, name_words)


class Named(NamedTuple):
    """A node, with the name under which it was found."""

    node: Node
    name: Name
    form: Form = "whole"


class Names(Protocol):
    """Look-ups of names, in batches. Whatever has no match is left out of a result."""

    @property
    def size(self) -> int:
        """About how many different names there are: the more, the likelier a phrase matches one by accident."""

    def labels(self, terms: Sequence[Term]) -> list[str | None]:
        """The name to show for each term."""

    def nodes(self, terms: Sequence[Term]) -> list[Node | None]: ...

    def complete(self, prefix: str, limit: int) -> list[Node]:
        """Nodes with a name, or a word of one, that starts with the prefix."""

    def named(self, phrases: Mapping[str, str]) -> dict[str, list[Named]]:
        """The nodes under each key, most prominent first. `phrases` maps a `name_key` to one way to write it."""

    def containing(self, words: Collection[str]) -> dict[str, list[str]]:
        """The names that hold each folded word, as folded words with spaces between, most prominent first."""

    def similar_words(self, words: Collection[str]) -> dict[str, list[str]]:
        """The words of names that each folded word could be a misspelling of, nearest first."""


class NameIndex:
    """The names of one generation, read from the catalog as they are needed. Threads can share it."""

    def __init__(self, engine: Engine, generation: str) -> None:
        self._engine, self._generation = engine, generation
        self._marker = _parameter_marker(engine)
        self._crowded: dict[str, list[Named]] = {}  # keys such as "film" come up all the time and cost the most to read
        self._labels: dict[Term, str | None] = {}  # an answer, its steps and its evidence name the same nodes

    @property
    def size(self) -> int:
        return self._name_set[1]

    def labels(self, terms: Sequence[Term]) -> list[str | None]:
        if len(self._labels) > _LABELS_KEPT:
            self._labels = {}
        known = self._labels
        new = [term for term in terms if term not in known]
        known.update(zip(new, [node and node.label for node in self.nodes(new)], strict=True))
        return [known[term] for term in terms]

    def nodes(self, terms: Sequence[Term]) -> list[Node | None]:
        hashes = list({_hash(term.value) for term in terms})
        # The subquery keeps SQLite, which has no statistics here, from scanning the whole set by its primary key.
        query = (
            "SELECT record FROM name_nodes WHERE name_set = {set} AND id IN "
            "(SELECT id FROM name_nodes WHERE name_set = {set} AND term_hash IN ({each}))"
        )
        found = {node.term: node for node in _read_nodes(row[0] for row in self._select_each(query, hashes))}
        return [found.get(term) for term in terms]

    def complete(self, prefix: str, limit: int) -> list[Node]:
        key = name_key(prefix[:MAX_NAME_CHARACTERS])
        if not key or limit <= 0:
            return []
        starting = f"name_set = {self._name_set[0]} AND key >= {self._marker} AND key < {self._marker}"
        query = (
            f"SELECT record FROM name_nodes WHERE name_set = {self._name_set[0]} AND id IN (SELECT DISTINCT node FROM "
            f"(SELECT node FROM name_keys WHERE {starting} AND form <> 'initials' ORDER BY key "
            f"LIMIT {_COMPLETIONS_READ}) AS found ORDER BY node LIMIT {limit:d}) ORDER BY id"
        )
        span = (key, key + _LAST_CHARACTER)
        nodes = [named.node for named in self.named({key: prefix}).get(key, ())]
        nodes += _read_nodes(row[0] for row in self._select(query, span))
        if len(set(nodes)) < limit and not key.isdigit():  # a number would also start the spelling groups' keys
            rows = self._select(f"SELECT lines FROM name_words WHERE {starting} ORDER BY key LIMIT {limit:d}", span)
            names = {name.replace(" ", ""): name for row in rows for name in row[0].split("\n")[:limit]}
            inner = (named.node for named in chain.from_iterable(self.named(names).values()))
            nodes += sorted(inner, key=lambda node: -node.degree)
        return list(dict.fromkeys(nodes))[:limit]

    def named(self, phrases: Mapping[str, str]) -> dict[str, list[Named]]:
        bits = self._name_set[2]
        width = 8 * len(bits)
        likely = [key for key in phrases if bits[(bit := crc32(key.encode()) % width) >> 3] >> (bit & 7) & 1]
        query = (
            "SELECT key, name, source, form, (SELECT record FROM name_nodes WHERE name_set = {set} AND id = node) "
            "FROM name_keys WHERE name_set = {set} AND key IN ({each}) ORDER BY key, node"
        )
        crowded = self._crowded
        known = {key: crowded[key] for key in likely if key in crowded}
        rows = list(self._select_each(query, [key for key in likely if key not in known]))
        found: dict[str, list[Named]] = {}
        for (key, name, source, form, _), node in zip(rows, _read_nodes(row[4] for row in rows), strict=True):
            found.setdefault(key, []).append(Named(node, Name(name, source), form))
        if len(crowded) > _CROWDED_KEYS_KEPT:
            self._crowded = {}
        self._crowded.update({key: namesakes for key, namesakes in found.items() if len(namesakes) > 2})
        return found | known

    def containing(self, words: Collection[str]) -> dict[str, list[str]]:
        query = "SELECT key, lines FROM name_words WHERE name_set = {set} AND key IN ({each})"
        return {key: lines.split("\n") for key, lines in self._select_each(query, list(words))}

    def similar_words(self, words: Collection[str]) -> dict[str, list[str]]:
        groups = {
            word: [key for extra in range(-edits, edits + 1) for key in spelling_groups(word, len(word) + extra)]
            for word in words
            if (edits := allowed_edits(word))
        }
        members = self.containing(set(chain.from_iterable(groups.values())))
        found = {}
        for word, keys in groups.items():
            choices = list(chain.from_iterable(members.get(key, ()) for key in keys))
            near = process.extract(word, choices, scorer=OSA.distance, score_cutoff=allowed_edits(word), limit=None)
            if similar := list(dict.fromkeys(choice for choice, distance, _ in near if distance)):
                found[word] = similar
        return found

    @cached_property
    def _name_set(self) -> tuple[int, int, bytes]:
        query = f"SELECT id, size, key_filter FROM name_sets WHERE generation = {self._marker}"
        rows = self._select(query, [self._generation])
        if not rows:
            raise WorkspaceError(f"The catalog has no names for index {self._generation}. Run `kbqa index` again.")
        return rows[0][0], rows[0][1], bytes(rows[0][2])

    def _select_each(self, query: str, values: Sequence[object]) -> Iterator[Any]:
        for start in range(0, len(values), _PARAMETERS_A_QUERY):
            some = values[start : start + _PARAMETERS_A_QUERY]
            yield from self._select(
                query.format(set=self._name_set[0], each=",".join([self._marker] * len(some))), some
            )

    def _select(self, query: str, parameters: Sequence[object]) -> Sequence[Any]:
        # On the driver's own cursor, since SQLAlchemy's result handling costs several times the look-up.
        try:
            with closing(self._engine.raw_connection()) as connection, closing(connection.cursor()) as cursor:
                cursor.execute(query, parameters)
                return cursor.fetchall()
        except self._engine.dialect.loaded_dbapi.Error as error:
            raise WorkspaceError(f"The catalog's names cannot be read: {error}") from error


def write_names(engine: Engine, generation: str, nodes: Iterable[Node]) -> None:
    """Store the nodes and their names under a generation, in place of any that it had."""
    ranked = sorted(nodes, key=lambda node: -node.degree)
    keys, words = _file_names(ranked)
    encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode
    name_set = _new_name_set(engine, generation, len(keys), _key_filter(keys))
    records = ((name_set, rank, _hash(node.term.value), encode(node[:4])) for rank, node in enumerate(ranked))
    _insert(engine, name_nodes, records)
    rows = ((name_set, key, *entry) for key in sorted(keys) for entry in _kept_namesakes(keys[key], ranked))
    _insert(engine, name_keys, rows)
    _insert(engine, name_words, ((name_set, key, "\n".join(words[key])) for key in sorted(words)))


def copy_names(source: Engine, target: Engine, generation: str, new_generation: str) -> None:
    """Copy a generation's names into another catalog, or into the same one."""
    with source.connect() as connection:
        old = connection.execute(select(name_sets).where(name_sets.c.generation == generation)).one_or_none()
    if old is None:
        return
    name_set = _new_name_set(target, new_generation, old.size, old.key_filter)
    for table in _TABLES_OF_A_SET:
        # Read to the end first: an open cursor would lock out the writer where both share one SQLite file.
        with source.connect() as connection:
            rows = connection.execute(select(table).where(table.c.name_set == old.id)).all()
        _insert(target, table, ((name_set, *row[1:]) for row in rows))


def delete_names(engine: Engine, generation: str) -> None:
    with engine.begin() as connection:
        name_set = connection.scalar(select(name_sets.c.id).where(name_sets.c.generation == generation))
        if name_set is not None:
            for table in _TABLES_OF_A_SET:
                connection.execute(table.delete().where(table.c.name_set == name_set))
            connection.execute(name_sets.delete().where(name_sets.c.id == name_set))


_Entry = tuple[int, str, str, Form]  # node, name, source, form


def _file_names(ranked: Sequence[Node]) -> tuple[dict[str, list[_Entry]], dict[str, list[str]]]:
    keys: dict[str, list[_Entry]] = defaultdict(list)
    spellings: dict[str, list[str]] = {}
    for rank, node in enumerate(ranked):
        own: dict[str, _Entry] = {}
        for text, source in _distinct_names(node).items():
            words = split_words(text)
            key = "".join(words) or symbol_key(text)
            if key not in own or own[key][3] != "whole":
                own[key] = (rank, text, source, "whole")
            if len(words) > 1:
                for short in short_forms(text, words):
                    own.setdefault("".join(short), (rank, text, source, "shortened"))
                if rank < NODES_WITH_INITIALS and text == node.label:
                    own.setdefault(initials(text), (rank, text, source, "initials"))
            spellings[" ".join(words)] = words
        own.pop("", None)
        for key, entry in own.items():
            keys[key].append(entry)
    return keys, _file_words(spellings)


def _distinct_names(node: Node) -> dict[str, str]:
    """Each text with its first source. The label leads, so it is the one kept of spellings that share a key."""
    sources: dict[str, str] = {}
    for text, source, _ in node.names:
        if text not in sources and len(text) <= MAX_NAME_CHARACTERS:
            sources[text] = source
    if len(sources) > 1 and node.label in sources:
        sources = {node.label: ""} | sources
    # PostgreSQL cannot store a NUL.
    return {text.replace("\0", " "): source for text, source in sources.items()}


def _file_words(spellings: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    holders: dict[str, list[str]] = defaultdict(list)
    for name, words in spellings.items():
        for word in set(words) - STOP_WORDS if name.isascii() else {word for _, word in index_words(words)}:
            holders[word].append(name)
    groups: dict[str, list[str]] = defaultdict(list)
    for word, names in holders.items():
        del names[MAX_NAMES_OF_A_WORD:]
        if allowed_edits(word):
            for group in spelling_groups(word, len(word)):
                groups[group].append(word)
    return holders | groups


def _kept_namesakes(entries: list[_Entry], ranked: Sequence[Node]) -> list[_Entry]:
    """Of too many namesakes, those that add a port go first: a question can tell only those apart."""
    if len(entries) <= MAX_NAMESAKES:
        return entries
    seen: set[int] = set()
    distinct: list[_Entry] = []
    alike: list[_Entry] = []
    for entry in sorted(entries, key=lambda entry: entry[3] != "whole"):
        ports = ranked[entry[0]].ports
        (alike if seen.issuperset(ports) else distinct).append(entry)
        seen.update(ports)
    return (distinct + alike)[:MAX_NAMESAKES]


def _key_filter(keys: Collection[str]) -> bytes:
    bits = np.zeros(_FILTER_BITS_A_KEY * (len(keys) + 1), dtype=bool)
    bits[np.fromiter(map(crc32, map(str.encode, keys)), dtype=np.int64) % len(bits)] = True
    return np.packbits(bits, bitorder="little").tobytes()


def _hash(value: str) -> int:
    return crc32(value.encode(errors="replace"))


def _read_nodes(records: Iterable[str]) -> list[Node]:
    fields = json.loads(f"[{','.join(records)}]")
    return [Node(Term(*term), label, tuple(ports), degree) for term, label, ports, degree in fields]


def _parameter_marker(engine: Engine) -> str:
    return "?" if engine.dialect.paramstyle == "qmark" else "%s"


def _new_name_set(engine: Engine, generation: str, size: int, key_filter: bytes) -> int:
    delete_names(engine, generation)
    insert = name_sets.insert().values(generation=generation, size=size, key_filter=key_filter)
    with engine.begin() as connection:
        return connection.execute(insert.returning(name_sets.c.id)).scalar_one()


def _insert(engine: Engine, table: Table, rows: Iterator[tuple[Any, ...]]) -> None:
    markers = ",".join([_parameter_marker(engine)] * len(table.columns))
    statement = f"INSERT INTO {table.name} ({','.join(table.columns.keys())}) VALUES ({markers})"
    while some := list(islice(rows, _ROWS_A_TRANSACTION)):
        with engine.begin() as connection:
            connection.exec_driver_sql(statement, some)
