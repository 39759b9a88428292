"""What ten times the graph, documents, questions or examples cost, in CPU time: `python benchmarks/scale.py`."""

import argparse
import gzip
import json
import random
import re
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from indexing import index, measure

DOCUMENTS, QUESTIONS, EXAMPLES = 2_000, 300, 30  # the smaller sizes
_ASKED = 200


def cpu_seconds(call: Callable[..., object], *arguments: object) -> float:
    started = time.process_time()
    call(*arguments)
    return time.process_time() - started


def write_copies(graph: Path, target: Path, copies: int) -> None:
    """Copies that share their vocabulary and typed values, but no entity, name or text."""
    with gzip.open(graph, "rt", encoding="utf-8") as lines:
        marked = "".join(map(_with_marks, lines))
    with gzip.open(target, "wt", encoding="utf-8", compresslevel=1) as out:
        for copy in range(copies):
            out.write(marked.replace("\0", chr(ord("a") + copy % 26) * (1 + copy // 26)))


def _with_marks(line: str) -> str:
    """A NUL stands where the copies differ."""
    subject, predicate, value = line.split(" ", 2)
    subject, marked = (re.sub('^<[^:]*://|^_:|^"', "\\g<0>\0", term, count=1) for term in (subject, value))
    is_shared = predicate.endswith("#type>") or '"^^<' in value
    return f"{subject} {predicate} {value if is_shared else marked}"


def compare_indexing(job: Callable[[Path, Path], None], sources: Sequence[Path], folders: Sequence[Path]) -> None:
    if not folders[1].exists():
        small, large = (measure(source.name, job, source, kept) for source, kept in zip(sources, folders, strict=True))
        print(f"Indexing takes {large.cpu / small.cpu:.1f} times as long")


def compare_calls(title: str, calls: Sequence[Callable[[str], object]], texts: Sequence[str]) -> None:
    """The two take turns, so that a busy machine slows both alike."""
    times = 1_000 * np.array([[cpu_seconds(call, text) for call in calls] for text in texts])
    for name, (small, large) in ("median", np.median(times, 0)), ("mean", times.mean(0)):
        print(f"{title}, {name}: {small:.2f} ms and {large:.2f} ms, {large / small:.1f} times", flush=True)


def graph(data: Path, folder: Path, scale: int) -> None:
    sources, folders = ([folder / f"graph-{copies}{end}" for copies in (1, scale)] for end in (".nt.gz", ""))
    for source, copies in zip(sources, (1, scale), strict=True):
        if not source.exists():
            write_copies(data / "graphs" / "nomisma.nt.gz", source, copies)
    compare_indexing(index, sources, folders)
    from kbqa.pipelines import Pipeline

    pipelines = [Pipeline.load(each) for each in folders]
    facts, counts = _questions(pipelines[0].workspace)
    calls = [pipeline.ask for pipeline in pipelines]
    same = [len({tuple(map(str, call(text).values)) for call in calls}) == 1 for text in facts[:30]]
    print(f"{sum(same)} of {len(same)} warm-up questions get the same answer from both")
    compare_calls("A question about a named thing", calls, facts[30:])
    compare_calls("Counting one of the five largest classes", calls, counts)


def _questions(workspace: Any) -> tuple[list[str], list[str]]:
    """The first copy is in both graphs, so these have the same answers."""
    rng, schema = random.Random(0), workspace.schema
    things = workspace.graph.query("SELECT DISTINCT ?thing { ?thing a ?class FILTER isIRI(?thing) } ORDER BY ?thing")
    facts = []
    for node in filter(None, workspace.names.nodes([row[0] for row in rng.sample(things.rows, 20 * _ASKED)])):
        ports = [port for port in node.ports if port < 2 * len(schema.relations) and not port % 2]
        if ports and "://" not in node.label and len(node.label) < 60:
            facts.append(f"What is the {schema.relations[rng.choice(ports) // 2].label} of {node.label}?")
    largest = sorted(schema.classes, key=lambda cls: -cls.instances)[:5]
    return facts[:_ASKED], [f"How many {cls.label} are there?" for cls in largest]


def index_documents(source: Path, folder: Path) -> None:
    from kbqa.workspace import Workspace

    Workspace.build(source, folder).close()


def documents(data: Path, folder: Path, scale: int) -> None:
    from kbqa.pipelines.collections import open_collection
    from kbqa.text.passages import terms_of
    from kbqa.textfiles import read_json
    from kbqa.workspace import Workspace

    records = [record for path in sorted(data.glob("hotpotqa/*.json*")) for record in read_json(path)]
    texts = {title: "".join(sentences) for record in records for title, sentences in record["context"]}
    lines = [json.dumps({"title": title, "text": text}) + "\n" for title, text in texts.items() if text.strip()]
    sizes = [min(DOCUMENTS, len(lines) // scale) * times for times in (1, scale)]
    sources, folders = ([folder / f"documents-{size}{end}" for size in sizes] for end in (".jsonl", ""))
    for source, size in zip(sources, sizes, strict=True):
        source.write_text("".join(lines[:size]))
    compare_indexing(index_documents, sources, folders)

    def search(collection: Any, text: str) -> None:
        for number in collection.search(terms_of(text), 10, collection.titles_in([text], 5)[0]):
            collection.paragraphs[number]

    with Workspace.open(folders[0]) as small, Workspace.open(folders[1]) as large:
        calls = [partial(search, open_collection(each)) for each in (small, large)]
        for call in calls:
            call("What is this?")
        compare_calls("A search", calls, [record["question"] for record in records[:_ASKED]])


def on_metaqa(job: str, size: int, data: Path, folder: Path, scale: int) -> None:
    from accuracy import sample
    from public_sets import SETS

    from kbqa.pipelines import Pipeline

    (task,) = SETS["metaqa1"](data)
    examples = sample(task.train, (scale + 2) * size)
    with Pipeline.from_graph(task.graph) as qa:
        qa.ask_many([example.question for example in examples[:size]])
        call = qa.train if job == "Training" else lambda some: qa.ask_many([each.question for each in some])
        small, large = (cpu_seconds(call, some) for some in (examples[size : 2 * size], examples[2 * size :]))
    print(f"{job}, {size:,} and {scale * size:,}: {small:.1f} and {large:.1f} CPU-s, {large / small:.1f} times")


JOBS = {
    "graph": graph,
    "documents": documents,
    "questions": partial(on_metaqa, "Answering", QUESTIONS),
    "examples": partial(on_metaqa, "Training", EXAMPLES),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--scale", type=int, default=10)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the workspaces here, and use any that it has")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        (folder := options.keep or Path(temporary)).mkdir(exist_ok=True)
        for name in options.jobs:
            JOBS[name](options.data, folder, options.scale)


if __name__ == "__main__":
    main()
