"""Whether the embedded store, `oxigraph serve` and Virtuoso with a row cap give the same answers."""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median

import pyoxigraph
from accuracy import sample
from public_sets import SETS

from kbqa.answer import Answer
from kbqa.evaluation.answers import rows_of, score_rows
from kbqa.graph.endpoint import EndpointGraph
from kbqa.graph.sources import read_quads
from kbqa.pipelines import Pipeline

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.servers import oxigraph_server, virtuoso_server

GRAPHS = {"geo880": ["geo880"], "metaqa": ["metaqa1", "metaqa2", "metaqa3"]}


def agree(answer: Answer, expected: Answer) -> bool:
    """By value, since stores write the same number differently."""
    rows = [[cell.value if cell else "" for cell in row] for row in rows_of(expected)]
    return answer.status == expected.status and score_rows(rows_of(answer), rows).exact


def compare(url: str, expected: list[Answer]) -> str:
    with Pipeline.from_graph(url) as qa:
        graph = qa.workspace.graph
        assert isinstance(graph, EndpointGraph)
        trips, explained, differing = [], [], []
        for known in expected:
            before = graph.round_trips
            answer = qa.ask(known.question, 0)
            trips.append(graph.round_trips - before)
            answer.to_json()
            explained.append(graph.round_trips - before)
            if not agree(answer, known):
                differing.append(f"\n  differs (complete: {answer.complete}): {answer.program}")
    return (
        f"{len(expected) - len(differing)} of {len(expected)} the same; median {median(trips):g} round trips, or "
        f"{median(explained):g} with steps, evidence and other readings{''.join(differing)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", nargs="+", choices=GRAPHS, default=[*GRAPHS])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--questions", type=int, default=300, help="test questions for each graph")
    arguments = parser.parse_args()
    for name in arguments.graphs:
        tasks = [task for part in GRAPHS[name] for task in SETS[part](arguments.data)]
        examples = [example for task in tasks for example in sample(task.test, arguments.questions // len(tasks))]
        with tempfile.TemporaryDirectory() as folder:
            triples = Path(folder) / "graph.nt"
            pyoxigraph.serialize((quad.triple for quad in read_quads([tasks[0].graph])), triples)
            with Pipeline.from_graph(triples) as qa:
                expected = [qa.ask(example.question.text, 0) for example in examples]
            for server in (oxigraph_server, virtuoso_server):
                with server(triples) as url:
                    print(f"{name}, {server.__name__}: {compare(url, expected)}", flush=True)


if __name__ == "__main__":
    main()
