"""A labeller of long documents: train it, score it, use it, save it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch

from kbqa.datasets.labelled_spans import LabelledText, Span
from kbqa.errors import InputError, ModelError
from kbqa.evaluation.spans import SpanScores, covered_share
from kbqa.reasoners import Schedule
from kbqa.scoring import DEFAULT_ENCODER, saving
from kbqa.scoring.batching import each_by_length
from kbqa.scoring.devices import DeviceName, choose_device, mixed_precision
from kbqa.scoring.training import seed_everything
from kbqa.text.zooming.batch import Batch, Document, Excerpt
from kbqa.text.zooming.calibration import Calibration, calibrate
from kbqa.text.zooming.crf import BiLstmCrf
from kbqa.text.zooming.fitting import fit
from kbqa.text.zooming.layers import Tagger
from kbqa.text.zooming.layout import Layout
from kbqa.text.zooming.network import ZoomingNetwork
from kbqa.text.zooming.vocabulary import choose_vocabulary, start_from
from kbqa.textfiles import FilePath

MODELS = ("zooming", "bilstm-crf")
KIND, MODEL_FILE = "labeller of long documents", "labeller.safetensors"
MAX_LABELS = 100
HELD_OUT_EVERY = 10
BATCH_TOKENS = 262_144


class _Labelling(NamedTuple):
    spans: list[Span]
    steps: int


class Labeller:
    """Get one from `train` or `load`. Threads may share it."""

    def __init__(self, model: str, labels: Sequence[str], vocabulary: np.ndarray, hints: bool = True) -> None:
        self.model, self.labels, self.hints, self._vocabulary = _known(model), tuple(labels), hints, vocabulary
        sizes = len(vocabulary) + 1, len(labels)
        self.network: Tagger = ZoomingNetwork(*sizes, hints) if model == "zooming" else BiLstmCrf(*sizes)
        self.calibration = Calibration()
        self.report = ""  # how training went

    @classmethod
    def train(
        cls,
        documents: Iterable[LabelledText],
        model: str = "zooming",
        schedule: Schedule | None = None,
        *,
        hints: bool = True,
        encoder: str | None = DEFAULT_ENCODER,
        device: DeviceName = None,
    ) -> Self:
        """A tenth of the documents is held out, to calibrate confidence and for the report.

        Words start from the vectors of the `encoder`, a hub model or a folder, or at random if it is None.
        """
        schedule = schedule or Schedule()
        if schedule.epochs is not None and schedule.epochs < 1:
            raise InputError(f"training needs at least one epoch, not {schedule.epochs}")
        learnt, held_out = _split(list(documents), schedule.seed)
        labels = sorted({span.label for document in learnt for span in document.spans})
        if len(labels) > MAX_LABELS:
            raise InputError(f"the documents have {len(labels):,} different labels; the limit is {MAX_LABELS}")
        layouts = list(map(_layout, learnt))
        seed_everything(schedule.seed)
        labeller = cls(model, labels, choose_vocabulary(layouts), hints)
        if encoder:
            start_from(encoder, labeller.network.words.weight.data[1:], labeller._vocabulary, layouts)
        encoded = [labeller._encode(layout, text.spans) for layout, text in zip(layouts, learnt, strict=True)]
        epochs = fit(labeller.network.to(choose_device(device)), encoded, schedule)
        scores, found = labeller._score(held_out)
        pairs = [(span, text.spans) for spans, text in zip(found, held_out, strict=True) for span in spans]
        labeller.calibration = calibrate([span.confidence for span, _ in pairs], [covered_share(*p) for p in pairs])
        labeller.report = (
            f"Trained {model} for {epochs:,} epochs on {len(learnt):,} documents. Labels: {', '.join(labels)}.\n"
            f"On {len(held_out):,} held out: {scores}."
        )
        return labeller

    def label(self, text: str | LabelledText) -> list[Span]:
        return self.label_many([text])[0]

    def label_many(self, texts: Iterable[str | LabelledText]) -> list[list[Span]]:
        """The spans of each text, in order. Of a `LabelledText`, only the text and its sentences are read."""
        if isinstance(texts, str):
            raise InputError("label_many takes a list of texts. For one, use label")
        layouts = [_layout(text if isinstance(text, LabelledText) else LabelledText(text)) for text in texts]
        return [labelling.spans for labelling in self._decode(layouts)]

    def evaluate(self, documents: Iterable[LabelledText]) -> SpanScores:
        return self._score(list(documents))[0]

    def save(self, path: FilePath) -> None:
        """Writes one safetensors file."""
        data = {name: getattr(self, name) for name in ("model", "labels", "hints", "calibration", "report")}
        tensors = {**self.network.state_dict(), "vocabulary": torch.from_numpy(self._vocabulary)}
        saving.save(Path(path), KIND, data, tensors)

    @classmethod
    def load(cls, path: FilePath, device: DeviceName = None) -> Self:
        data, tensors = saving.load(Path(path), KIND)
        try:
            labeller = cls(data["model"], data["labels"], tensors.pop("vocabulary").numpy(), data["hints"])
            labeller.network.load_state_dict(tensors)
        except (KeyError, RuntimeError) as error:
            raise ModelError(f"{path} does not fit this version of kbqa. Train it again.") from error
        labeller.calibration, labeller.report = Calibration(*data["calibration"]), data["report"]
        labeller.network.to(choose_device(device)).eval()
        return labeller

    @classmethod
    def from_workspace(cls, directory: FilePath, model: str | None = None, device: DeviceName = None) -> Self:
        """The one that `kbqa train` left there. Without a name, the Zooming Network comes before its baseline."""
        from kbqa.workspace import Workspace

        names = [_known(model)] if model else MODELS
        with Workspace.open(directory) as workspace:
            for folder in filter(None, map(workspace.model_path, names)):
                return cls.load(folder / MODEL_FILE, device)
        raise ModelError(
            f"{directory} has no trained labeller{f' {model}' if model else ''}. "
            f"Run `kbqa train FILE -w {directory} --reasoner {names[0]}` on documents with labelled spans."
        )

    def _score(self, documents: Sequence[LabelledText]) -> tuple[SpanScores, list[list[Span]]]:
        scores, layouts = SpanScores(), list(map(_layout, documents))
        labellings = self._decode(layouts)
        for document, layout, (spans, steps) in zip(documents, layouts, labellings, strict=True):
            scores.add(document.spans, spans, layout.characters(layout.sentences[:-1], layout.sentences[1:]))
            scores.tokens += layout.size
            scores.steps += steps
        return scores, [labelling.spans for labelling in labellings]

    def _encode(self, layout: Layout, spans: Sequence[Span] = ()) -> Document:
        tokens = layout.tokens
        rows = np.searchsorted(self._vocabulary, tokens.words) % len(self._vocabulary)
        labels, begins = np.zeros(layout.size, np.int64), np.zeros(layout.size, bool)
        for span in spans:  # one that starts or ends inside a word takes the whole word
            first, end = np.searchsorted(tokens.ends, span.start, "right"), np.searchsorted(tokens.starts, span.end)
            labels[first:end], begins[first] = self.labels.index(span.label) + 1, True
        return Document(layout, (rows + 1) * (self._vocabulary[rows] == tokens.words), labels, begins)

    def _decode(self, layouts: Sequence[Layout]) -> list[_Labelling]:
        def together(numbers: list[int]) -> list[_Labelling]:
            some = [layouts[number] for number in numbers]
            batch = Batch([Excerpt(self._encode(layout), 0, len(layout.earlier)) for layout in some])
            with torch.inference_mode(), mixed_precision(self.network.words.weight.device):
                *columns, steps = self.network.decode(batch)
            parts = zip(some, *(np.split(column, batch.excerpt_tokens[1:-1]) for column in columns), strict=True)
            return [_Labelling(self._spans(*part), count) for part, count in zip(parts, steps.tolist(), strict=True)]

        return each_by_length(together, [layout.size for layout in layouts], BATCH_TOKENS)

    def _spans(self, layout: Layout, labels: np.ndarray, begins: np.ndarray, chances: np.ndarray) -> list[Span]:
        firsts = np.flatnonzero(begins | (np.diff(labels, prepend=-1) != 0))
        ends = np.append(firsts[1:], layout.size)
        confidences = self.calibration(np.add.reduceat(chances, firsts, dtype=np.float64) / (ends - firsts))
        runs = zip(labels[firsts].tolist(), layout.characters(firsts, ends), confidences.tolist(), strict=True)
        return [Span(self.labels[label - 1], *place, confidence) for label, place, confidence in runs if label]


def _known(model: str) -> str:
    if model not in MODELS:
        raise InputError(f"there is no labeller called {model}. Choose from {', '.join(MODELS)}")
    return model


def _layout(document: LabelledText) -> Layout:
    try:
        return Layout(document.text, document.sentence_starts)
    except InputError as error:
        raise InputError(error.cause, document.id) from None


def _split(documents: Sequence[LabelledText], seed: int) -> tuple[list[LabelledText], list[LabelledText]]:
    """The documents to learn from, among which every label occurs, and those held out."""
    if not all(isinstance(document, LabelledText) for document in documents):
        raise InputError("training takes LabelledText objects, such as read_labelled gives")
    shuffled = [documents[number] for number in np.random.default_rng(seed).permutation(len(documents))]
    seen: set[str] = set()
    needed: list[LabelledText] = []
    spare: list[LabelledText] = []
    for document in shuffled:
        labels = {span.label for span in document.spans}
        (spare if labels <= seen else needed).append(document)
        seen |= labels
    if not seen:
        raise InputError("no document has a labelled span, so there is nothing to learn")
    if not spare:
        raise InputError("too few documents: one must be held out, and the others must show every label. Add more")
    count = max(len(documents) // HELD_OUT_EVERY, 1)
    return needed + spare[:-count], spare[-count:]
