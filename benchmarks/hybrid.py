"""MetaQA 2-hop with one relation taken out of the graph and given as sentences."""

import argparse
import json
import random
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from accuracy import sample
from public_sets import metaqa

from kbqa.pipelines import Pipeline
from kbqa.textfiles import read_lines

# Each film's sentence takes one of these at random.
WORDINGS = {
    "directed_by": [
        "{film} was directed by {names}.",
        "{names} directed {film}.",
        "The director of {film} is {names}.",
    ],
    "written_by": ["{film} was written by {names}.", "{names} wrote {film}.", "The writer of {film} is {names}."],
    "starred_actors": ["{film} stars {names}.", "{film} is a film starring {names}."],
    "release_year": ["{film} was released in {names}.", "{film} is a film released in {names}."],
    "has_genre": ["The genre of {film} is {names}.", "{film} has the genre {names}."],
}


def split_graph(graph: Path, relation: str, folder: Path) -> tuple[Path, Path]:
    kept, objects, draws = [], defaultdict(list), random.Random(0)
    for _, line in read_lines(graph):
        film, predicate, name = line.split("|")
        objects[film].append(name) if predicate == relation else kept.append(line)
    (folder / "graph.psv").write_text("\n".join(kept), encoding="utf-8")
    with (folder / "films.jsonl").open("w", encoding="utf-8") as file:
        for film, (*first, last) in objects.items():
            names = " and ".join(filter(None, [", ".join(first), last]))
            text = draws.choice(WORDINGS[relation]).format(film=film, names=names)
            print(json.dumps({"title": film, "text": text}), file=file)
    return folder / "graph.psv", folder / "films.jsonl"


def right_at_first(qa: Pipeline, examples: list) -> list[bool]:
    """Hits@1, of answers that reach the default threshold."""
    outcomes = qa.evaluate(examples).outcomes
    return [outcome.hit_at_1 and outcome.answer.confidence >= qa.min_confidence for outcome in outcomes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("relations", nargs="+", choices=WORDINGS)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--questions", type=int, default=500)
    arguments = parser.parse_args()
    (task,) = metaqa(arguments.data, 2)
    examples = sample(task.test, arguments.questions)
    with Pipeline.from_graph(task.graph) as qa:
        whole = right_at_first(qa, examples)
    for relation in arguments.relations:
        with tempfile.TemporaryDirectory() as folder:
            graph, documents = split_graph(task.graph, relation, Path(folder))
            with Pipeline.from_graph(graph) as qa:
                alone = right_at_first(qa, examples)
            with Pipeline.from_graph([graph, documents]) as qa:
                started = time.process_time()
                hybrid = right_at_first(qa, examples)
                milliseconds = 1000 * (time.process_time() - started) / len(examples)
        lost = [now for before, without, now in zip(whole, alone, hybrid, strict=True) if before and not without]
        kept = [now for without, now in zip(alone, hybrid, strict=True) if without]
        print(
            f"{relation}: the graph alone loses {len(lost)} of {sum(whole)}; the hybrid recovers "
            f"{sum(lost) / len(lost):.1%}, keeps {sum(kept) / len(kept):.1%} of the rest, "
            f"and takes {milliseconds:.0f} ms each",
            flush=True,
        )


if __name__ == "__main__":
    main()
