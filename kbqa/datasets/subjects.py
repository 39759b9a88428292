"""What a graph says of the questions' subjects: their relations, which are the candidates, and their names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pyoxigraph import Literal, Triple

from kbqa.datasets.freebase import freebase_id
from kbqa.datasets.simplequestions import SimpleQuestion, find_mention
from kbqa.errors import InputError
from kbqa.graph.sources import read_quads
from kbqa.graph.tables.naming import cell_text
from kbqa.indexing.vocabulary import ALIASES, LABELS
from kbqa.textfiles import file_suffix, open_bytes

_NAMING = {*LABELS, *ALIASES, "type.object.name", "common.topic.alias"}
_FREEBASE_DUMP = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:www\.freebase\.com/|<?fb:)\S+\t")


class Fact(NamedTuple):
    subject: str
    relation: str
    object: str  # a name's text; for any other literal, its datatype

    @property
    def is_name(self) -> bool:
        return self.relation in _NAMING


def read_facts(paths: Sequence[Path]) -> Iterator[Fact]:
    """The facts of FB2M and its list of names as they are published, or of any graph that `kbqa index` reads."""
    dumps = [path for path in paths if _is_freebase_dump(path)]
    for path in dumps:
        yield from _dump_facts(path)
    for subject, predicate, value, _ in read_quads([path for path in paths if path not in dumps]):
        if isinstance(subject, Triple) or isinstance(value, Triple):
            continue
        fact = Fact(*(freebase_id(cell_text(term.value)) for term in (subject, predicate, value)))
        if isinstance(value, Literal):
            fact = fact._replace(object=value.value if fact.is_name else value.datatype.value)
        yield fact


def _is_freebase_dump(path: Path) -> bool:
    if not path.is_file() or file_suffix(path) not in (".txt", ".tsv"):
        return False
    with open_bytes(path) as stream:
        return bool(_FREEBASE_DUMP.match(stream.read(1_024)))


def _dump_facts(path: Path) -> Iterator[Fact]:
    """Streamed, since FB2M is large. One line lists all the objects of a subject and a relation."""
    with open_bytes(path) as stream:
        for number, line in enumerate(stream, 1):
            try:
                cells = line.decode("utf-8-sig").strip().removesuffix("\t.").split("\t")
            except UnicodeDecodeError:
                raise InputError("not UTF-8 text; save the file as UTF-8", path, number) from None
            if cells == [""]:
                continue
            if len(cells) != 3:
                raise InputError(f"has {len(cells)} columns, not subject, relation and objects", path, number)
            subject, relation = map(freebase_id, cells[:2])
            objects = [cells[2].strip('"')] if relation in _NAMING else map(freebase_id, cells[2].split())
            yield from (Fact(subject, relation, object_) for object_ in objects)


def describe_subjects(questions: Sequence[SimpleQuestion], facts: Iterable[Fact]) -> list[SimpleQuestion]:
    """Fills in the candidates if no question has any, and likewise the mentions."""
    subjects = {question.subject for question in questions}
    relations: defaultdict[str, set[str]] = defaultdict(set)
    names: defaultdict[str, list[str]] = defaultdict(list)
    for fact in facts:
        if fact.subject in subjects and fact.is_name:
            names[fact.subject].append(fact.object)
        elif fact.subject in subjects:
            relations[fact.subject].add(fact.relation)
    if not any(question.candidates for question in questions):
        if not relations:
            raise InputError(f"The graph has no fact about any question's subject, such as '{questions[0].subject}'.")
        questions = [replace(q, candidates=tuple(sorted(relations[q.subject]))) for q in questions]
    if not any(question.mention for question in questions):
        questions = [replace(q, mention=find_mention(q.text, names[q.subject])) for q in questions]
    return list(questions)
