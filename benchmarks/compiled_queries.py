"""Compiled queries against hand-written ones, on MetaQA's graph in the embedded store."""

import argparse
import gzip
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from kbqa.programs.sparql import compile_program
from kbqa.programs.syntax import parse_program
from kbqa.workspace import Workspace

FILMS = "SELECT ?d (COUNT(?f) AS ?n) { ?f <m:directed_by> ?d } GROUP BY ?d"
CASES = {
    "single fact": ("<m:Top_Gun>.follow(directed_by)", "SELECT ?d { <m:Top_Gun> <m:directed_by> ?d }"),
    "three hops through a hub": (
        "<m:Top_Gun>.follow(has_genre/^has_genre/directed_by)",
        "SELECT DISTINCT ?d { <m:Top_Gun> <m:has_genre> ?g . ?f <m:has_genre> ?g . ?f <m:directed_by> ?d }",
    ),
    "most related, with ties": (
        "ends(directed_by).largest(count(^directed_by))",
        f"SELECT ?d {{ {{ {FILMS} }} {{ SELECT (MAX(?n) AS ?most) {{ {FILMS} }} }} FILTER(?n = ?most) }}",
    ),
    "negation": (
        "<m:Drama>.follow(^has_genre).where(not has(written_by))",
        "SELECT ?f { ?f <m:has_genre> <m:Drama> FILTER NOT EXISTS { ?f <m:written_by> ?w } }",
    ),
}


def milliseconds(work: Callable[[], object], rounds: int = 15) -> float:
    times = []
    for _ in range(rounds):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return 1000 * min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    with gzip.open(parser.parse_args().data / "metaqa/kb.txt.gz", "rt", encoding="utf-8") as lines:
        facts = [" ".join(f"<m:{quote(part.replace(' ', '_'))}>" for part in line.strip().split("|")) for line in lines]
    with TemporaryDirectory() as folder:
        (path := Path(folder, "metaqa.nt")).write_text("".join(f"{fact} .\n" for fact in facts))
        workspace = Workspace.build(path, None)
    print(f"{'CPU milliseconds':26}{'compiling':>10}{'compiled':>10}{'by hand':>10}")
    for name, (text, by_hand) in CASES.items():
        compiling = partial(compile_program, parse_program(text, workspace.schema), workspace.schema)
        ours, theirs = (partial(workspace.graph.query, query) for query in (compiling(), by_hand))
        assert set(ours().rows) == set(theirs().rows), name
        print(f"{name:26}" + "".join(f"{milliseconds(work):10.3f}" for work in (compiling, ours, theirs)))


if __name__ == "__main__":
    main()
