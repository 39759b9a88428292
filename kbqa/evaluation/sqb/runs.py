"""Training and scoring one detector on one fold, so that a killed run goes on and a finished one is kept."""

import hashlib
import inspect
import json
import random
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from kbqa.catalog import Catalog
from kbqa.datasets.freebase import Types, describe_relations, read_types
from kbqa.datasets.simplequestions import SimpleQuestion, read_simplequestions
from kbqa.datasets.sqb import Fold
from kbqa.datasets.subjects import describe_subjects, read_facts
from kbqa.errors import InputError
from kbqa.evaluation.sqb.scores import Prediction, Result
from kbqa.relations.trainable import FitOptions, RelationExample, find_detector, predict
from kbqa.scoring import saving
from kbqa.scoring.distributed import is_first_process
from kbqa.scoring.files import write_text
from kbqa.textfiles import open_bytes, read_json

MODEL_FILE = "model.safetensors"
SPACES_FILE = "spaces.safetensors"
SPACES_KIND = "relation spaces"


class Benchmark:
    """A data set's questions, and every relation that they ask of or could be confused with."""

    def __init__(self, questions: Sequence[SimpleQuestion], types: Types | None = None) -> None:
        self.questions, types = questions, types or {}
        self.has_candidates = any(question.candidates for question in questions)
        names = {name for question in questions for name in (question.relation, *question.candidates)}
        # Freebase's list belongs to this data set only if it knows some of its relations.
        self.names = sorted(names | types.keys() if names & types.keys() else names)
        self.relations, self.class_labels = describe_relations(self.names, types)
        self._ports = {name: 2 * number for number, name in enumerate(self.names)}

    @classmethod
    def read(cls, data: Path, graph: Sequence[Path] = ()) -> "Benchmark":
        """`graph` gives the candidates and mentions that no file beside the questions does."""
        questions = read_simplequestions(data)
        if graph and not (any(q.candidates for q in questions) and any(q.mention for q in questions)):
            questions = describe_subjects(questions, read_facts(graph))
        types = data.resolve().parent / "freebase" / "relations.tsv.gz"
        return cls(questions, read_types(types) if types.exists() else None)

    def scored(self, questions: Iterable[SimpleQuestion]) -> list[SimpleQuestion]:
        return [question for question in questions if question.candidates or not self.has_candidates]

    def examples(self, questions: Iterable[SimpleQuestion], training: bool = False) -> list[RelationExample]:
        """Outside training, a question with no candidates chooses among all relations."""
        unknown = () if training else tuple(self._ports.values())
        return [
            RelationExample(
                question.text,
                question.mention,
                (self._ports[question.relation],),
                tuple(self._ports[name] for name in question.candidates) or unknown,
            )
            for question in questions
        ]


def limit_relations(fold: Fold, count: int, seed: int) -> Fold:
    """The fold with only `count` of its training relations. Its unseen questions stay the same."""
    seen = sorted(fold.seen_relations)
    if count > len(seen):
        raise InputError(f"The training part has only {len(seen)} relations, so {count} cannot be kept.")
    random.Random(seed).shuffle(seen)
    dropped = set(seen[count:])
    return Fold(*([question for question in part if question.relation not in dropped] for _, part in fold.parts()))


@dataclass(frozen=True)
class Run:
    benchmark: Benchmark
    fold: Fold
    fold_name: str
    detector: str
    options: FitOptions
    out: Path
    limited: bool = False
    inputs: Mapping[str, str] = field(default_factory=dict)  # fingerprints of whatever else decides the result

    @property
    def settings(self) -> dict[str, object]:
        options = {name: getattr(self.options, name) for name in ("seed", "epochs", "encoder")}
        where = {"fold": self.fold_name, "train_relations": len(self.fold.seen_relations)}
        return {"detector": self.detector, **options, **where, **self.inputs}

    @cached_property
    def fold_folder(self) -> Path:
        """Named by its content, so that other data never resumes from it."""
        content = [[(q.line, q.mention, q.candidates) for q in part] for _, part in self.fold.parts()]
        return self.out / f"seed-{self.options.seed}-{_digest([content, self.benchmark.relations])}"

    @cached_property
    def folder(self) -> Path:
        # A user's own detector is run again whenever its file has changed.
        module = inspect.getmodule(find_detector(self.detector)) if ":" in self.detector else None
        source = file_digest([Path(file)]) if (file := getattr(module, "__file__", None)) else ""
        return self.fold_folder / f"{self.detector.replace(':', '.')}-{_digest([self.settings, source])}"

    @property
    def is_finished(self) -> bool:
        return (self.folder / "result.json").exists()

    def result(self, catalog: Catalog | None = None) -> Result:
        """Trains and scores, unless that was done before. A new result is recorded in `catalog`."""
        if self.is_finished:
            return _read_result(self.folder / "result.json")
        started = time.process_time()
        predictions = self._train_and_predict()
        seen = len(self.fold.seen_relations)
        result = Result(self.detector, self.options.seed, self.fold_name, seen, self.limited, predictions)
        if is_first_process():
            if catalog:
                cost = {"questions": len(predictions), "cpu_seconds": round(time.process_time() - started)}
                catalog.record_run("sqb", self.settings, result.scores | cost)
            write_text(self.folder / "result.json", json.dumps(asdict(result)))
        return result

    def _train_and_predict(self) -> list[Prediction]:
        benchmark, fold = self.benchmark, self.fold
        test = benchmark.scored(fold.test)
        if not test:
            raise InputError("No test question of this fold has candidates, so there is nothing to score.")
        detector = find_detector(self.detector)(benchmark.relations, benchmark.class_labels)
        checkpoints = (self.folder if ":" in self.detector else self.fold_folder) / "checkpoints"
        checkpoints.mkdir(parents=True, exist_ok=True)
        # The shipped weights have learnt from SQB's test questions.
        options = replace(self.options, folder=checkpoints, shipped_weights=False)
        detector.fit(benchmark.examples(fold.train, True), benchmark.examples(benchmark.scored(fold.valid)), options)
        if is_first_process():
            self._keep(detector)
        chosen = [benchmark.names[port // 2] for port in predict(detector, benchmark.examples(test))]
        seen = fold.seen_relations
        return [
            Prediction(q.id, q.relation, r, q.relation in seen, r in seen) for q, r in zip(test, chosen, strict=True)
        ]

    def _keep(self, detector: object) -> None:
        self.folder.mkdir(exist_ok=True)
        if hasattr(detector, "save"):
            detector.save(self.folder / MODEL_FILE)
        if hasattr(detector, "relation_spaces") and (spaces := detector.relation_spaces()):
            asked = {question.relation for _, part in self.fold.parts() for question in part}
            rows = [number for number, name in enumerate(self.benchmark.names) if name in asked]
            seen = [self.benchmark.names[row] in self.fold.seen_relations for row in rows]
            tensors = {title: torch.as_tensor(np.asarray(vectors)[rows]) for title, vectors in spaces.items()}
            saving.save(self.folder / SPACES_FILE, SPACES_KIND, {"titles": list(spaces), "seen": seen}, tensors)


def _read_result(path: Path) -> Result:
    saved = read_json(path)
    try:
        return Result(**saved | {"predictions": [Prediction(*row) for row in saved["predictions"]]})
    except (TypeError, KeyError):
        raise InputError("is not the result of a run. Delete it to run again", path) from None


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:10]


def file_digest(paths: Iterable[Path]) -> str:
    """Of the content of some files, or of the files in a folder."""
    digests = []
    for path in paths:
        for file in sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]:
            with open_bytes(file) as stream:
                digests.append(hashlib.file_digest(stream, "sha256").hexdigest())  # type: ignore[call-overload]
    return _digest(digests)


def write_predictions(results: Sequence[Result], path: Path) -> None:
    """One JSON line a test question. Where there are several runs, each line also says which is its own."""
    lines = []
    for result in results:
        run = {"detector": result.row, "seed": result.seed, "fold": result.fold} if len(results) > 1 else {}
        lines += [json.dumps({"id": p.id, "predicted": p.predicted, "seen": p.seen} | run) for p in result.predictions]
    write_text(path, "\n".join(lines) + "\n")
