"""Time and memory of indexing, beside rdflib's parse and Oxigraph's bare load: `python benchmarks/indexing.py`."""

import argparse
import gzip
import logging
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def parse_with_rdflib(graph: Path, folder: Path) -> None:
    import rdflib

    logging.getLogger("rdflib").setLevel(logging.ERROR)  # it logs a traceback for each date before the common era
    with gzip.open(graph) as stream:
        rdflib.Graph().parse(stream, format="nt")


def load_into_oxigraph(graph: Path, folder: Path) -> None:
    import pyoxigraph

    with gzip.open(graph) as stream:
        pyoxigraph.Store(folder).bulk_load(stream, pyoxigraph.RdfFormat.N_TRIPLES)


def index(graph: Path, folder: Path) -> None:
    from kbqa.workspace import Workspace

    with Workspace.build(graph, folder) as workspace:
        size = sum(file.stat().st_size for file in folder.rglob("*")) / 1e6
        print(f"({workspace.report.facts:,} triples, {workspace.names.size:,} names, {size:,.0f} MB on disk)")


def run(job: Callable[[Path, Path], None], graph: Path, kept: Path | None) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        wall, cpu = time.perf_counter(), time.process_time()
        job(graph, kept or Path(folder))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        return Cost(time.perf_counter() - wall, time.process_time() - cpu, peak)


def measure(title: str, job: Callable[[Path, Path], None], graph: Path, kept: Path | None = None) -> Cost:
    """Each job has a process of its own, so its imports and its peak memory are its own. It may write to `kept`."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        cost = pool.submit(run, job, graph, kept).result()
    print(f"{title:<24}{cost.wall:7.1f} s{cost.cpu:7.1f} CPU-s{cost.megabytes:7.0f} MB", flush=True)
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    options = parser.parse_args()
    graph = options.data / "graphs" / "nomisma.nt.gz"
    parsing = measure("rdflib, parse only", parse_with_rdflib, graph)
    loading = measure("Oxigraph, load only", load_into_oxigraph, graph)
    indexing = measure("kbqa, index", index, graph)
    print(
        f"Indexing takes {indexing.wall / parsing.wall:.2f} of the parse and {indexing.wall / loading.wall:.1f} loads"
    )


if __name__ == "__main__":
    main()
