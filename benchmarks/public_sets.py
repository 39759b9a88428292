"""The public question sets, as examples on their graphs."""

import json
import random
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from kbqa.datasets.examples import read_examples
from kbqa.pipelines.shipped.corpus import MULTILINGUAL_ENCODER
from kbqa.state import Example, Question
from kbqa.textfiles import read_lines


class Task(NamedTuple):
    name: str
    graph: Path
    train: list[Example]
    test: list[Example]
    encoder: str | None = None


def _example(text: str, answers: list[str]) -> Example:
    return Example(Question(text), tuple((answer,) for answer in answers))


def metaqa(data: Path, hops: int) -> Iterator[Task]:
    def read(part: str) -> list[Example]:
        rows = (line.split("\t") for _, line in read_lines(data / "metaqa" / f"{hops}-hop" / f"qa_{part}.txt.gz"))
        return [_example(re.sub(r"[\[\]]", "", text), answers.split("|")) for text, answers in rows]

    yield Task(f"MetaQA {hops}-hop", data / "metaqa" / "kb.txt.gz", read("dev"), read("test"))


def pathquestion(data: Path) -> Iterator[Task]:
    """A tenth of the paths are held out, with all their wordings."""
    for name, graph in {"PQ-2H": "2H-kb", "PQ-3H": "3H-kb", "PQL-2H": "PQL2-KB", "PQL-3H": "PQL3-KB"}.items():
        rows = [line.split("\t") for _, line in read_lines(data / "pathquestion" / f"{name}.txt.gz")]
        # A path's topic and relations fix its question, whichever of several ends it lists.
        paths = [(steps[0], *steps[1::2]) for steps in (path.split("#") for _, _, path in rows)]
        held_out = set(random.Random(0).sample(sorted(set(paths)), len(set(paths)) // 10))
        parts: tuple[list[Example], list[Example]] = [], []
        for (text, answers, steps), path in zip(rows, paths, strict=True):
            listed = answers.removeprefix(steps.split("#")[-1])[1:-2]
            parts[path in held_out].append(_example(text.strip(), listed.split("/")))
        yield Task(name, data / "pathquestion" / f"{graph}.txt.gz", *parts)


def geo880(data: Path) -> Iterator[Task]:
    folder = data / "geo880"
    yield Task("Geo880", folder / "graph.ttl", *(read_examples(folder / f"{p}.jsonl.gz") for p in ("train", "test")))


def spider(data: Path) -> Iterator[Task]:
    for graph in sorted((data / "spider4sparql" / "test").glob("*.ttl.gz")):
        name = graph.name.removesuffix(".ttl.gz")
        yield Task(name, graph, [], read_examples(graph.with_name(f"{name}.jsonl.gz")))


def freebase(data: Path) -> Iterator[Task]:
    parts = (read_examples(data / "freebase" / f"facts.{part}.jsonl.gz") for part in ("valid", "test"))
    yield Task("Freebase", data / "freebase" / "facts.nt.gz", *parts)


def kgclue(data: Path) -> Iterator[Task]:
    def read(part: str) -> list[Example]:
        records = (json.loads(line) for _, line in read_lines(data / "kgclue" / f"{part}.json.gz"))
        return [_example(record["question"], [record["answer"].split(" ||| ", 2)[2].strip()]) for record in records]

    graph = data / "kgclue" / "kb-gold-triples.txt.gz"
    yield Task("KgCLUE", graph, read("dev"), read("test_public"), MULTILINGUAL_ENCODER)


SETS: dict[str, Callable[[Path], Iterator[Task]]] = {
    **{f"metaqa{hops}": lambda data, hops=hops: metaqa(data, hops) for hops in (1, 2, 3)},  # type: ignore[misc]
    **{reader.__name__: reader for reader in (pathquestion, geo880, spider, freebase, kgclue)},
}
