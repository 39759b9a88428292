"""The jobs that `timings.py` times: each feature, on a small and a large input."""

import base64
import json
import zipfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import bm25s
import pyoxigraph
from accuracy import sample
from public_sets import geo880, metaqa

from kbqa.datasets.examples import read_examples
from kbqa.datasets.sqb import build_sqb
from kbqa.embeddings import EmbeddingSettings
from kbqa.pipelines import Pipeline
from kbqa.pipelines.embedding import embed_source
from kbqa.pipelines.indexing import index
from kbqa.reasoners import Schedule
from kbqa.state import Question
from kbqa.text.zooming import Labeller, read_labelled
from kbqa.text.zooming.labeller import MODEL_FILE
from kbqa.textfiles import open_bytes, read_lines
from kbqa.workspace import Workspace


class Job(NamedTuple):
    name: str
    python: Callable[[], object]
    command: Sequence[object] = ()
    request: tuple[Path, list[dict], list[dict]] | None = None  # a workspace, questions to warm it, and those to time
    limit: Callable[[], object] | None = None  # None: the model passes and queries that the job makes


def write_lines(path: Path, records: Sequence[Any]) -> Path:
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def line_of(question: Question) -> dict:
    image = question.image.read_bytes() if isinstance(question.image, Path) else question.image
    fields = {
        "passages": [{"title": each.title, "text": each.text} for each in question.passages],
        "image": image and f"data:image/jpeg;base64,{base64.b64encode(image).decode()}",
        "scene": question.scene,
        "reasoner": question.reasoner,
    }
    return {"question": question.text, **{name: value for name, value in fields.items() if value}}


def asking(name: str, workspace: Path, questions: Sequence[Question], scratch: Path) -> Iterator[Job]:
    """The first two warm up, the third is the small input, and the rest the large."""
    with Pipeline.load(workspace) as qa:
        qa.ask_many(questions[:2])
        for warming, some in ((questions[:2], questions[2:3]), ((), questions[3:])):
            lines = list(map(line_of, some))
            file = write_lines(scratch / "questions.jsonl", lines)
            command = ["ask", "-w", workspace, "--file", file, "--json", "--brief"]
            request = workspace, list(map(line_of, warming)), lines
            yield Job(f"{name}, {len(some):,}", partial(qa.ask_many, some), command, request)


def no_sources(scratch: Path) -> Path:
    Workspace.open_or_create(scratch / "empty").close()
    return scratch / "empty"


def index_graphs(data: Path, scratch: Path) -> Iterator[Job]:
    def load(path: Path, syntax: pyoxigraph.RdfFormat) -> None:
        with open_bytes(path) as stream:
            pyoxigraph.Store(scratch / f"bare-{path.name}").bulk_load(stream, syntax)

    for name, syntax in (("building.ttl.gz", "TURTLE"), ("nomisma.nt.gz", "N_TRIPLES")):
        path = data / "graphs" / name
        limit = partial(load, path, getattr(pyoxigraph.RdfFormat, syntax))
        command = ["index", path, "-w", scratch / f"{name}-command"]
        yield Job(f"index {name}", lambda path=path: index(path, scratch / path.name).close(), command, limit=limit)


def index_documents(data: Path, scratch: Path) -> Iterator[Job]:
    examples = read_examples(data / "hotpotqa" / "dev_titles_only.json.gz")
    records = [
        {"title": each.title, "text": each.text} for e in examples for each in e.question.passages if each.text.strip()
    ]
    for some in (records[:100], records):
        path, texts = write_lines(scratch / f"{len(some)}.jsonl", some), [record["text"] for record in some]
        yield Job(
            f"index {len(some):,} paragraphs",
            lambda path=path: index(path, scratch / path.stem).close(),
            ["index", path, "-w", scratch / f"{path.stem}-command"],
            limit=lambda texts=texts: bm25s.BM25().index(
                bm25s.tokenize(texts, show_progress=False), show_progress=False
            ),
        )


def graph_questions(data: Path, scratch: Path) -> Iterator[Job]:
    (task,) = metaqa(data, 2)
    questions = [example.question for example in sample(task.test, 3_003)]
    with Pipeline.from_graph(task.graph, scratch / "films") as qa:
        qa.ask("Who directed Spider-Man?")  # the hyphen loads spaCy
        linker, scoring, *_ = qa.stages
        texts = [question.text for question in questions[-2_000:]]
        for some in (texts[:1], texts[1:1_001]):
            yield Job(f"link, {len(some):,}", partial(linker.link, some))
            yield Job(f"detect, {len(some):,}", partial(scoring.detector.score, some, [None] * len(some)))
    yield from asking("search", scratch / "films", questions[:1_003], scratch)


def training(data: Path, scratch: Path) -> Iterator[Job]:
    (task,) = geo880(data)
    for count in (10, 100):
        examples = [{"question": each.question.text, "answers": each.answers} for each in sample(task.train, count)]
        with Pipeline.from_graph(task.graph, scratch / "geo") as qa:
            command = ["train", write_lines(scratch / "examples.jsonl", examples), "-w", scratch / "geo"]
            yield Job(f"train, {count}", partial(qa.train, examples), command)


def embedding(data: Path, scratch: Path) -> Iterator[Job]:
    for part in ("valid", "train"):
        path = data / "freebase" / f"fb15k237.{part}.tsv.gz"
        command = ["embed", path, "--dimension", 100, "--epochs", 5, "--out", scratch / f"{part}.safetensors"]
        yield Job(
            f"embed FB15k-237 {part}", partial(embed_source, [path], "transe", EmbeddingSettings(100, 5)), command
        )


def sqb(data: Path, scratch: Path) -> Iterator[Job]:
    folder = data / "simplequestions"

    def copy(folds: int) -> None:
        rows = [line.split("\t") for path in folder.glob("annotated*") for _, line in read_lines(path)]
        for fold in range(folds):
            (scratch / f"bare-{fold}.txt").write_text("\n".join(map("\t".join, rows)), encoding="utf-8")

    for folds in (1, 10):
        command = ["sqb", "build", folder, "--out", scratch / f"command-{folds}", "--folds", folds]
        job = partial(build_sqb, folder, scratch / f"python-{folds}", 0, folds)
        yield Job(f"sqb build, {folds}", job, command, limit=partial(copy, folds))


def text(data: Path, scratch: Path) -> Iterator[Job]:
    for name, file in (("cogqa", "hotpotqa/dev_titles_only.json.gz"), ("nmn", "drop/test.json.gz")):
        questions = [
            Question(e.question.text, None, e.question.passages, reasoner=name)
            for e in sample(read_examples(data / file), 43)
        ]
        yield from asking(name, no_sources(scratch), questions, scratch)


def labelling(data: Path, scratch: Path) -> Iterator[Job]:
    documents = read_labelled(data / "long_documents" / "uk_marro.json.gz")
    with Workspace.open(no_sources(scratch)) as workspace:
        labeller = Labeller.train(documents[:5], schedule=Schedule(epochs=2))
        with workspace.publish_model("zooming") as folder:
            labeller.save(folder / MODEL_FILE)
    for some in (documents[5:6], documents[6:]):
        texts = [each.text for each in some]
        path = write_lines(scratch / "judgments.jsonl", [{"text": each} for each in texts])
        yield Job(
            f"label, {len(some)}",
            partial(labeller.label_many, texts),
            ["label", path, "-w", scratch / "empty", "--json"],
        )


def pictures(data: Path, scratch: Path) -> Iterator[Job]:
    clevr, gqa = data / "clevr", data / "gqa"
    scenes = read_examples(clevr / "CLEVR_val_questions.json.gz", scenes=[clevr / "CLEVR_val_scenes.json.gz"])[-503:]
    graphs = sorted(gqa.glob("val_sceneGraphs*"))
    photographs = read_examples(gqa / "val_questions.json.gz", scenes=graphs)[-503:]
    for name, examples in (("nscl", scenes), ("mac", scenes), ("nsm", photographs)):
        questions = [Question(each.question.text, scene=each.question.scene, reasoner=name) for each in examples]
        yield from asking(f"{name} on scenes", no_sources(scratch), questions, scratch)
    for name, archive, asked in (
        ("nscl", clevr / "images_train.zip", scenes),
        ("nsm", gqa / "images.zip", photographs),
    ):
        with zipfile.ZipFile(archive) as images:
            files = [images.read(member) for member in sorted(images.namelist())[-13:]]
        questions = [Question(each.question.text, image=file) for each, file in zip(asked, files, strict=False)]
        yield from asking(f"{name} on images", no_sources(scratch), questions, scratch)


FEATURES = {
    "index": index_graphs,
    "documents": index_documents,
    "search": graph_questions,
    "train": training,
    "embed": embedding,
    "sqb": sqb,
    "text": text,
    "label": labelling,
    "image": pictures,
}
