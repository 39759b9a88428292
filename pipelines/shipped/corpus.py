"""What the shipped ranker learns from, and what is set aside to train and check its judge."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from zlib import crc32

from kbqa.datasets.examples import read_examples
from kbqa.datasets.generated import GeneratedQuestion, generate_world
from kbqa.evaluation.relations import relations_asked
from kbqa.indexing.values import is_identifier
from kbqa.pipelines.lessons import generated_lessons, lessons_from, workspace_of
from kbqa.pipelines.shipped import single_facts
from kbqa.pipelines.shipped.trials import Bench, Trial
from kbqa.pipelines.stages import graph_stages
from kbqa.programs.search.exercises import Exercise
from kbqa.programs.search.fitting import Lesson
from kbqa.programs.search.model import Model
from kbqa.state import Example
from kbqa.words import STOP_WORDS
from kbqa.workspace import Workspace

MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_ONE_DOMAIN_IN = 7  # is set aside
_WITHHELD = 0.12  # the share of relations taken out of a graph, so that their questions have no answer
_FEWEST_USES, _FEWEST_GRAPHS = 30, 20


def world_seeds(worlds: int, set_aside: bool, start: int = 0) -> list[int]:
    """Whole domains are set aside, so that the judge sees how the ranker fares on words it has never met."""
    seeds = (s for s in count(start) if (crc32(generate_world(s).name.encode()) % _ONE_DOMAIN_IN == 0) == set_aside)
    return list(islice(seeds, worlds))


def single_fact_lessons(data: Path, model: Model) -> Iterator[Lesson]:
    for corpus, questions, encoder in (
        (single_facts.freebase(data, "train"), 7_000, None),
        (single_facts.wikidata(data, "train"), 6_000, None),
        (single_facts.kgclue(data, "train"), 1_500, MULTILINGUAL_ENCODER),
    ):
        quads, asked = single_facts.build_graph(corpus, questions, _WITHHELD)
        with workspace_of(quads, encoder) as workspace:
            yield from lessons_from(graph_stages(workspace, model), asked)


def multilingual_lessons(model: Model) -> Iterator[Lesson]:
    return generated_lessons(world_seeds(20, False, 50_000), 200, model, MULTILINGUAL_ENCODER)


def function_words(lessons: Sequence[Lesson]) -> list[str]:
    """The words that many graphs' questions use for something other than naming what is in the graph."""
    uses: Counter[str] = Counter()
    named: Counter[str] = Counter()
    graphs: dict[str, set[int]] = {}
    for lesson in lessons:
        for token, content in zip(lesson.menu.tokens, () if lesson.content is None else lesson.content, strict=False):
            (named if content else uses)[token.word] += 1
            graphs.setdefault(token.word, set()).add(id(lesson.menu.parts))
    return sorted(
        word
        for word, times in uses.items()
        if times >= _FEWEST_USES
        and len(graphs[word]) >= _FEWEST_GRAPHS
        and (times > named[word] / 2 or word in STOP_WORDS)
    )


def generated_trials(
    seeds: Sequence[int], questions: int, model: Model, encoder: str | None = None, strangers: Sequence[str] = ()
) -> Iterator[Trial]:
    """`strangers` are people's questions about things that no generated graph has. Each world is asked a few."""
    for seed in seeds:
        world = generate_world(seed)
        unknown = random.Random(seed).sample(strangers, min(len(strangers), questions // 20))
        asked = [*world.questions(questions, seed), *(GeneratedQuestion(text, None, ()) for text in unknown)]
        with workspace_of(world.quads, encoder) as workspace:
            bench = Bench(workspace, model)
            yield from bench.trials(bench.answered(asked))


def single_fact_trials(
    corpus: single_facts.Corpus, questions: int, model: Model, encoder: str | None = None
) -> Iterator[Trial]:
    quads, asked = single_facts.build_graph(corpus, questions, _WITHHELD)
    with workspace_of(quads, encoder) as workspace:
        bench = Bench(workspace, model)
        yield from bench.trials(bench.answered(asked))


def spider_benches(data: Path, model: Model) -> Iterator[tuple[Bench, list[Exercise]]]:
    """Spider4SPARQL's training graphs. Their workspaces close when the benches are dropped."""
    for graph, examples in _spider(data):
        bench = Bench(Workspace.build(graph), model)
        yield bench, bench.exercises([(example.question.text, example.answers) for example in examples])


def deprived_spider_trials(data: Path, model: Model, weight: float) -> Iterator[Trial]:
    """The same questions, on graphs that have lost an attribute which they ask about."""
    for graph, examples in _spider(data):
        with Workspace.build(graph) as whole:
            relations = whole.schema.relations
        labels = Counter(relation.label for relation in relations)
        # What a name, a key or a twin column said can often be reached in another way.
        attributes = [
            relation.iri
            for relation in relations
            if relation.kind != "node" and labels[relation.label] == 1
            if not (relation.naming or is_identifier(relation.label))
        ]
        for lost in filter(None, (attributes[start::3] for start in range(3))):
            texts = [each.question.text for each in examples if relations_asked(each).intersection(lost)]
            with Workspace.build(graph, exclude=lost) as workspace:
                bench = Bench(workspace, model)
                yield from bench.trials(bench.exercises([(text, None) for text in texts]), weight)


def _spider(data: Path) -> Iterator[tuple[Path, list[Example]]]:
    for graph in sorted((data / "spider4sparql" / "train").glob("*.ttl.gz")):
        yield graph, read_examples(graph.with_name(graph.name.replace(".ttl", ".jsonl")))
