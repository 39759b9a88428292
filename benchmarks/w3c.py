"""Whether the W3C's RDF 1.1 syntax tests load as they do in pyoxigraph: `python benchmarks/w3c.py`."""

import argparse
import json
import sys
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path

from pyoxigraph import CanonicalizationAlgorithm, Dataset, Quad, Store, parse

from kbqa.errors import InputError
from kbqa.graph.embedded import EmbeddedGraph
from kbqa.graph.sources import read_quads


def canonical(quads: Iterable[Quad]) -> set[Quad]:
    dataset = Dataset(quads)
    dataset.canonicalize(CanonicalizationAlgorithm.UNSTABLE)
    return set(dataset)


def difference(path: Path) -> str | None:
    """How reading or storing the file differs from pyoxigraph's, with its named graphs merged for the store."""
    expected = list(parse(path=path, base_iri=path.resolve().as_uri()))
    merged = Store()
    merged.extend(Quad(*quad.triple) for quad in expected)
    try:
        if canonical(read_quads(path)) != canonical(expected):
            return "read differently"
        return (
            "stored differently"
            if canonical(EmbeddedGraph.from_quads(read_quads(path), None).quads()) != canonical(merged)
            else None
        )
    except InputError as error:
        return error.cause


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    suite = parser.parse_args().data / "formats" / "w3c"
    names = [json.loads(line)["action"] for line in (suite / "index.jsonl").read_text(encoding="utf-8").splitlines()]
    with tempfile.TemporaryDirectory() as folder, tarfile.open(suite / "rdf11-positive.tar.gz") as archive:
        archive.extractall(folder, filter="data")
        failures = [f"{name}: {cause}" for name in names if (cause := difference(Path(folder, name)))]
    print(*failures, f"{len(names) - len(failures)} of {len(names)} files load as in pyoxigraph", sep="\n")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
