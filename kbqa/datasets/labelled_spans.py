"""Documents with labelled spans: JSON lines or one JSON list, of `text` and `spans` or of `sentences` and `labels`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby, pairwise
from typing import Any, NamedTuple

from kbqa.errors import InputError
from kbqa.textfiles import FilePath, read_json, read_json_lines, read_text

_SHAPES = 'a document is an object with "text" and "spans", or with "sentences" and "labels"'


class Span(NamedTuple):
    """The characters `text[start:end]`."""

    label: str
    start: int
    end: int
    confidence: float = 1.0


@dataclass(frozen=True)
class LabelledText:
    """Its spans are checked, put in order and trimmed of white space. Without `sentence_starts`, kbqa finds them."""

    text: str = field(repr=False)
    spans: Sequence[Span] = ()
    id: str | None = None
    sentence_starts: Sequence[int] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.text, str) or not self.text.strip():
            raise InputError("the text is empty or is not a string")
        spans = sorted((_checked(Span(*span), self.text) for span in self.spans), key=lambda span: span.start)
        for first, second in pairwise(spans):
            if second.start < first.end:
                raise InputError(f"{_named(first)} overlaps {_named(second)}; a character takes one label at most")
        object.__setattr__(self, "spans", tuple(spans))

    @classmethod
    def from_sentences(
        cls, sentences: Sequence[str], labels: Sequence[str | None], id: str | None = None
    ) -> "LabelledText":
        """The sentences are joined by spaces. A run of one label is one span, and None is no label."""
        if len(sentences) != len(labels):
            raise InputError(f"there are {len(sentences):,} sentences but {len(labels):,} labels")
        if not all(isinstance(sentence, str) for sentence in sentences):
            raise InputError("each sentence must be a string")
        starts = list(accumulate((len(sentence) + 1 for sentence in sentences), initial=0))
        filled = [number for number, sentence in enumerate(sentences) if sentence.strip()]
        runs = ((label, list(run)) for label, run in groupby(filled, labels.__getitem__))
        spans = [Span(label, starts[run[0]], starts[run[-1] + 1] - 1) for label, run in runs if label is not None]
        return cls(" ".join(sentences), spans, id, [starts[number] for number in filled])

    @classmethod
    def unlabelled(cls, text: str, id: str, sentences: Sequence[str] | None) -> "LabelledText":
        """The sentences, if they are known, join to the text, as those of a `Passage` do."""
        return cls(text, (), id, list(accumulate(map(len, sentences[:-1]), initial=0)) if sentences else None)


def read_labelled(path: FilePath) -> list[LabelledText]:
    documents = []
    for line, place, record in _records(path):
        try:
            documents.append(_document(record))
        except InputError as error:
            raise InputError(place + error.cause, path, line) from None
    if not documents:
        raise InputError(f"holds no documents; {_SHAPES}", path)
    return documents


def _records(path: FilePath) -> Iterator[tuple[int | None, str, Any]]:
    """Each record with its line, or else with its place in the list."""
    opening = read_text(path).lstrip().partition("\n")[0].strip()
    if opening.startswith("[") or opening == "{":
        whole = read_json(path)
        records = whole if isinstance(whole, list) else [whole]
        return ((None, f"document {number}: ", record) for number, record in enumerate(records, 1))
    return ((line, "", record) for line, record in read_json_lines(path))


def _document(record: Any) -> LabelledText:
    if not isinstance(record, dict):
        raise InputError(_SHAPES)
    name = None if record.get("id") is None else str(record["id"])
    if "text" in record and isinstance(record.get("spans"), list):
        return LabelledText(record["text"], [_span(span) for span in record["spans"]], name)
    if isinstance(record.get("sentences"), list) and isinstance(record.get("labels"), list):
        return LabelledText.from_sentences(record["sentences"], record["labels"], name)
    raise InputError(_SHAPES)


def _span(record: Any) -> Span:
    if not isinstance(record, dict) or not {"label", "start", "end"} <= record.keys():
        raise InputError('a span is an object with "label", "start" and "end"')
    # Data frames write whole numbers as 12.0.
    start, end = (int(x) if isinstance(x, float) and x.is_integer() else x for x in (record["start"], record["end"]))
    return Span(record["label"], start, end)


def _checked(span: Span, text: str) -> Span:
    if not isinstance(span.label, str) or not span.label.strip():
        raise InputError(f"a label must be a string that is not empty, not {span.label!r:.40}")
    if any(isinstance(offset, bool) or not hasattr(offset, "__index__") for offset in (span.start, span.end)):
        raise InputError(f"{_named(span)} needs whole numbers for its start and end")
    if not 0 <= span.start < span.end <= len(text):
        raise InputError(
            f"{_named(span)} must end after it starts and lie within the text's {len(text):,} characters. "
            "Offsets count Unicode characters from 0, not bytes, and the end is exclusive"
        )
    covered = text[span.start : span.end]
    if covered.isspace():
        raise InputError(f"{_named(span)} holds only white space")
    start = int(span.end) - len(covered.lstrip())
    return Span(span.label.strip(), start, start + len(covered.strip()), span.confidence)


def _named(span: Span) -> str:
    return f"the span {span.label!r:.40} from {span.start!r:.20} to {span.end!r:.20}"
