"""SimpleQuestions (Bordes et al. 2015), and a user's own single-fact examples."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kbqa.collector import collector_paused
from kbqa.datasets.freebase import freebase_id
from kbqa.errors import InputError
from kbqa.textfiles import Row, file_suffix, read_json_lines, read_lines, read_rows

SPLITS = ("train", "valid", "test")
COLUMNS = ("subject", "relation", "object", "question")
MENTION_SLOT = "<e>"


@dataclass(frozen=True, slots=True)
class SimpleQuestion:
    id: str  # its split and 1-based line: "test-17"
    subject: str
    relation: str
    object: str
    text: str
    line: str  # as the file has it
    mention: tuple[int, int] | None = None
    candidates: tuple[str, ...] = ()  # the subject's relations, if known

    @property
    def split(self) -> str:
        return self.id.rpartition("-")[0]


@collector_paused()
def read_simplequestions(data: Path) -> list[SimpleQuestion]:
    """Every question of one file, or of a SimpleQuestions folder with the mentions and candidates beside them."""
    if not data.is_dir():
        named = [split for split in SPLITS if split in data.name.lower()]
        return read_questions(data, named[0] if len(named) == 1 else "line")
    # The official archive unpacks into this subfolder.
    folder = data / "SimpleQuestions_v2" if (data / "SimpleQuestions_v2").is_dir() else data
    questions: dict[str, SimpleQuestion] = {}
    for split in SPLITS:
        path = _find(folder, f"annotated_fb_data_{split}.txt") or _find(folder, f"{split}.txt")
        if path is None:
            raise InputError(f"has no annotated_fb_data_{split}.txt. Name the SimpleQuestions folder or a file", data)
        questions |= {question.id: question for question in read_questions(path, split)}
    for question, (masked, mention), place in _side_rows(_find(folder, "mentions.tsv"), 2, questions):
        text, span = fill_slot(masked, mention)
        if span is None:
            raise InputError(f"the question has no {MENTION_SLOT} for its mention", *place)
        questions[question.id] = replace(question, text=text, mention=span)
    for question, (names,), _ in _side_rows(_find(folder, "candidates.tsv"), 1, questions):
        questions[question.id] = replace(question, candidates=tuple(map(freebase_id, names.split())))
    return list(questions.values())


def fill_slot(masked: str, mention: str) -> tuple[str, tuple[int, int] | None]:
    """The question with `mention` in the place of `<e>`, and where that is."""
    start = masked.find(MENTION_SLOT)
    return masked.replace(MENTION_SLOT, mention), (start, start + len(mention)) if start >= 0 else None


def find_mention(text: str, names: Sequence[str]) -> tuple[int, int] | None:
    """Where the longest of a subject's names stands in a question, whatever its case and punctuation."""
    for name in sorted(names, key=len, reverse=True):
        words = r"\W*".join(re.findall(r"\w+", name))
        if words and (found := re.search(rf"(?<!\w){words}(?=s?(?!\w))", text, re.IGNORECASE)):
            return found.span()
    return None


def read_questions(path: Path, split: str) -> list[SimpleQuestion]:
    """Rows of subject, relation, object and question, a table whose header names them, or such JSON lines."""
    lines = dict(read_lines(path))
    is_json = file_suffix(path) == ".jsonl" or next(iter(lines.values()), "").lstrip().startswith("{")
    questions = []
    for number, cells in _json_rows(path) if is_json else _table_rows(path):
        subject, relation, object_, text = cells
        if not relation or not text:
            raise InputError(f"has no {'question' if relation else 'relation'}", path, number)
        as_written = is_json or [cell.strip() for cell in lines[number].split("\t")] == cells
        line = lines[number] if as_written else "\t".join(" ".join(cell.split()) for cell in cells)
        subject, relation, object_ = map(freebase_id, (subject, relation, object_))
        questions.append(SimpleQuestion(f"{split}-{number}", subject, relation, object_, text, line))
    if not questions:
        raise InputError("holds no questions", path)
    return questions


def _json_rows(path: Path) -> Iterator[Row]:
    for number, record in read_json_lines(path):
        if not isinstance(record, dict):
            raise InputError('is not an object with a "question" and a "relation"', path, number)
        fields = {key.strip().lower(): value for key, value in record.items()}
        yield Row(number, [str(fields.get(column) or "").strip() for column in COLUMNS])


def _table_rows(path: Path) -> Iterator[Row]:
    rows = read_rows(path)
    header = [cell.lower() for cell in rows[0].cells] if rows else []
    has_header = {"question", "relation"} <= set(header)
    columns = header if has_header else COLUMNS
    words = [sum(len(cells[column].split()) for _, cells in rows if len(cells) == 4) for column in range(4)]
    if not has_header and max(words) > words[-1]:
        raise InputError("the last column does not hold the questions. Add a header that names the columns", path)
    for number, cells in rows[has_header:]:
        if any(cells[len(columns) :]) or (len(cells) < len(columns) and not has_header):
            raise InputError(f"has {len(cells)} columns, not {len(columns)}: {', '.join(columns)}", path, number)
        fields = dict(zip(columns, cells, strict=False))
        yield Row(number, [fields.get(column, "") for column in COLUMNS])


def _find(folder: Path, name: str) -> Path | None:
    return next((path for path in (folder / name, folder / f"{name}.gz") if path.is_file()), None)


def _side_rows(
    path: Path | None, width: int, questions: Mapping[str, SimpleQuestion]
) -> Iterator[tuple[SimpleQuestion, list[str], tuple[Path, int]]]:
    """The rows of a file that adds `width` cells to a split and a line."""
    if path is None:
        return
    for number, cells in read_rows(path):
        if cells[0].lower() == "split":
            continue
        if len(cells) != 2 + width:
            raise InputError(f"has {len(cells)} columns, not {2 + width}", path, number)
        # Rows past the end are left, so that the first lines of each split make a small trial set.
        if question := questions.get(f"{cells[0].lower()}-{cells[1]}"):
            yield question, cells[2:], (path, number)
