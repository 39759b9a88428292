"""A user's own words: other names for relations, classes and entities, and phrases defined as sets."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, NamedTuple

from kbqa.catalog.name_keys import name_key
from kbqa.errors import InputError, ProgramError
from kbqa.graph.schema import Class, Node, Relation, Schema
from kbqa.programs import language as lang
from kbqa.programs.syntax import parse_program
from kbqa.state import Question, Stage, State
from kbqa.textfiles import LIST_MARK, Row, file_suffix, read_json, read_lines, read_rows
from kbqa.words import fold, identifier_words, stem
from kbqa.workspace import Workspace

if TYPE_CHECKING:
    from kbqa.programs.search.parts import Definition

MAX_SYNONYMS = 100_000
_MEANS = re.compile(r"=>|->|→|=|\smeans\s|:\s", re.IGNORECASE)
_COMMENT = re.compile(r"(?:^|\s)#(?:\s.*|$)|^\s*#.*")
# Of each column, the least ambiguous first: beside "synonym", "term" is what is meant.
_PHRASE_HEADINGS = ("synonym", "alias", "aliase", "phrase", "word", "term")
_MEANING_HEADINGS = ("meaning", "mean", "definition", "stands for", "term", "name", "label")
_SURE_DEFINITION = 0.4


class Entry(NamedTuple):
    phrase: str
    meaning: str
    path: str
    line: int | None


def read_synonyms(path: str | PathLike[str]) -> list[Entry]:
    """Lines of `phrase = meaning`, a table of those two columns, or a JSON object."""
    pairs: list[tuple[int | None, Sequence[object]]]
    if file_suffix(path) == ".json":
        content = read_json(path)
        if not isinstance(content, dict):
            raise InputError('must hold one object, such as {"staff": "employee"}', path)
        pairs = [(None, pair) for pair in content.items()]
    elif file_suffix(path) in (".csv", ".tsv"):
        pairs = list(_phrases_first(read_rows(path)))
    else:
        lines = [(number, LIST_MARK.sub("", _COMMENT.sub("", line)).strip()) for number, line in read_lines(path)]
        rows = [Row(at, line.split("\t") if "\t" in line else _MEANS.split(line, 1)) for at, line in lines if line]
        # A spreadsheet's "text" has tabs and may have a header.
        pairs = list(_phrases_first(rows) if all("\t" in line for _, line in lines if line) else rows)
    entries = []
    for line, cells in pairs:
        texts = [_unquoted(cell) for cell in cells if isinstance(cell, str) and cell.strip(" \t=")]
        if len(texts) != 2:
            raise InputError("needs a phrase and what it means, as in `staff = employee`", path, line)
        phrases = filter(None, map(_unquoted, re.split(r"[;|]|,(?!\d{3})", texts[0])))
        entries += [Entry(phrase, texts[1], str(path), line) for phrase in phrases]
    if len(entries) > MAX_SYNONYMS:
        raise InputError(f"has more than {MAX_SYNONYMS:,} phrases", path)
    return entries


def _phrases_first(rows: Sequence[Row]) -> list[tuple[int, Sequence[object]]]:
    """A header may put the two columns in either order, and among others."""
    header = [cell.strip().lower().removesuffix("s") for cell in rows[0].cells] if rows else []
    phrase = next((header.index(name) for name in _PHRASE_HEADINGS if name in header), None)
    if phrase is None:
        return list(rows)
    others = [*(header.index(name) for name in _MEANING_HEADINGS if name in header), *range(len(header))]
    columns = [phrase, *(at for at in others if at != phrase)][:2]
    return [(line, [cells[at] for at in columns if at < len(cells)]) for line, cells in rows[1:]]


def _unquoted(text: str) -> str:
    text = " ".join(text.split())
    return text[1:-1] if re.fullmatch(r"""["'“‘][^"“”]*["'”’]""", text) else text


def nodes_named(workspace: Workspace, name: str) -> list[Node]:
    key = name_key(name)
    return [node for node, *_ in workspace.names.named({key: name}).get(key, ())]


def read_program(text: str, workspace: Workspace) -> lang.Program:
    return parse_program(text, workspace.schema, lambda name: [node.term for node in nodes_named(workspace, name)])


@dataclass
class Vocabulary:
    """The workspace's synonyms, sorted by what they stand for."""

    aliases: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by relation or class
    names: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by phrase
    definitions: list[Entry] = field(default_factory=list)

    @classmethod
    def of(cls, workspace: Workspace) -> Vocabulary:
        vocabulary, entries = cls(), [Entry(*entry) for entry in workspace.settings.synonyms or ()]
        parts = defaultdict(set)
        named: list[Relation | Class] = [*workspace.schema.relations, *workspace.schema.classes] if entries else []
        for part in named:
            for name in (part.iri, re.split("[/#]", part.iri)[-1], part.label, *part.aliases):
                parts[_stems(name)].add(part.iri)
        for entry in entries:
            if iris := parts.get(_stems(entry.meaning.strip("<>"))):
                for iri in iris:
                    vocabulary.aliases[iri].append(entry.phrase)
            elif re.fullmatch(r"<?\w+:\S+>?", entry.meaning) or nodes_named(workspace, entry.meaning):
                vocabulary.names[entry.phrase].append(entry.meaning.strip("<>"))
            else:
                vocabulary.definitions.append(entry)
        return vocabulary


def _stems(name: str) -> tuple[str, ...]:
    return tuple(stem(word) for word in fold(identifier_words(name)).split() if word not in ("a", "an", "the"))


def define(
    vocabulary: Vocabulary, learnt: Mapping[str, str], workspace: Workspace, stages: Sequence[Stage]
) -> list[Definition]:
    """The user's definitions, read as programs or else by `stages` as questions, and those that training found."""
    from kbqa.pipelines.stages import run_stages
    from kbqa.programs.search.parts import Definition

    programs: dict[str, lang.Program] = {}
    for phrase, text in learnt.items():
        with suppress(ProgramError):  # the graph may have lost a relation since
            programs[phrase] = read_program(text, workspace)
    for entry in vocabulary.definitions:
        try:
            program: lang.Program | None = read_program(entry.meaning, workspace)
        except ProgramError:
            readings = run_stages(stages, [State(Question(entry.meaning))])[0].readings
            sure = (each for each in readings if each.confidence >= _SURE_DEFINITION and not each.unexplained)
            program = next((reading.program for reading in sure if isinstance(reading.program, lang.Set)), None)
        if program is None or _port(program, workspace.schema) is None:
            cause = (
                f"“{entry.meaning}” is no relation, class or name in the graph, and does not describe a set of things"
            )
            raise InputError(f"{cause}. Use the graph's own words, or write a program", entry.path, entry.line)
        programs[entry.phrase] = program
    return [
        Definition(phrase, program, port)
        for phrase, program in programs.items()
        if isinstance(program, lang.Set) and (port := _port(program, workspace.schema)) is not None
    ]


def _port(members: lang.Program, schema: Schema) -> int | None:
    """A port that all the members have."""
    match members:
        case lang.Instances(cls):
            return schema.class_port(cls)
        case lang.Follow(_, hop) | lang.Ends(hop):
            return schema.relation_port(hop.relation, not hop.inverse)
        case lang.Where(source) | lang.Top(source) | lang.Without(source) | lang.Either(source):
            return _port(source, schema)
        case lang.Both(left, right):
            port = _port(right, schema)
            return _port(left, schema) if port is None else port
    return None
