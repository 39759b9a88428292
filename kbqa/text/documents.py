"""Users' documents: text, Markdown and JSON lines, as files or in folders."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from kbqa.errors import InputError
from kbqa.state import Passage
from kbqa.textfiles import (
    FilePath,
    decode_text,
    encodable,
    file_stem,
    file_suffix,
    read_json,
    read_json_lines,
    read_text,
)

MAX_DOCUMENT_CHARACTERS = 20_000_000
MARKDOWN_SUFFIXES = (".md", ".markdown")
JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
DOCUMENT_SUFFIXES = (".txt", ".text", *MARKDOWN_SUFFIXES, *JSON_LINES_SUFFIXES)
UNREAD_SUFFIXES = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".html", ".htm", ".ppt", ".pptx", ".epub", ".rst")
CONTROL_CODES = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1b\ufeff]")  # with a terminal's colours

_MOST_NAMED = 10
_TITLE_FIELDS = ("title", "heading", "headline", "name", "subject")
_TEXT_FIELDS = (
    *("text", "sentences", "contents", "content", "body", "page_content"),
    *("passage", "paragraph", "document", "article", "abstract", "description"),
)
_BINARY = re.compile("[\x00-\x08]")
_STRAY_SHARE = 0.01  # text taken from PDFs and databases has a few such bytes

logger = logging.getLogger(__name__)


class Document(NamedTuple):
    title: str
    text: str
    path: Path
    sentences: tuple[str, ...] | None = None  # when its file says where they end


def read_documents(paths: FilePath | Iterable[FilePath]) -> Iterator[Document]:
    """The documents in files and folders. Files that cannot be used are all named in one error, at the end."""
    files, refusals = document_files(paths), []
    namesakes = Counter(map(file_stem, files))
    for file in files:
        name = file_stem(file)
        try:
            yield from _documents_in(file, f"{name} ({file.resolve().parent.name})" if namesakes[name] > 1 else name)
        except InputError as error:
            refusals.append(error)
    if len(refusals) > 1:
        listed = "".join(f"\n  {error}" for error in refusals[:_MOST_NAMED])
        raise InputError(f"{len(refusals):,} documents cannot be used. Mend or remove them:{listed}")
    if refusals:
        raise refusals[0]


def document_files(paths: FilePath | Iterable[FilePath]) -> list[Path]:
    files: dict[Path, Path] = {}
    for path in map(Path, [paths] if isinstance(paths, str | PathLike) else paths):
        found = list(filter(is_document, files_under(path))) if path.is_dir() else [path]
        if not found:
            raise InputError(f"this folder holds no document ({', '.join(DOCUMENT_SUFFIXES)})", path)
        for file in found:
            files.setdefault(file.resolve(), file)
    return list(files.values())


def is_document(path: Path) -> bool:
    return file_suffix(path) in DOCUMENT_SUFFIXES


def files_under(folder: Path) -> Iterator[Path]:
    """Without hidden files, an office program's lock files, links to folders and workspaces."""
    for path in sorted(folder.glob("[!.]*")):
        if path.is_file() and not path.name.startswith("~$"):
            yield path
        elif path.is_dir() and not path.is_symlink() and not (path / "workspace.json").exists():
            yield from files_under(path)


def passage_of(record: Any) -> Passage:
    """From `{"title", "text"}`, where the text may be a list of sentences; from `[title, text]`; or from a string."""
    if isinstance(record, Passage):
        return record
    found = ""
    if isinstance(record, Mapping):
        title, text = _field(record, _TITLE_FIELDS), _field(record, _TEXT_FIELDS)
        title = _field(record.get("metadata"), _TITLE_FIELDS) if title is None else title
        found = f"; this one has {', '.join(repr(str(key)[:30]) for key in list(record)[:_MOST_NAMED]) or 'no field'}"
    else:
        title, text = record if isinstance(record, list | tuple) and len(record) == 2 else ("", record)
    parts = text if isinstance(text, list | tuple) else [text]
    if not isinstance(title, str | int | float | None) or not all(isinstance(part, str) for part in parts):
        raise InputError(f'expected a passage such as {{"title": "Emma", "text": "Emma is a novel."}}{found}')
    title, *parts = map(encodable, ("" if title is None else str(title).strip(), *parts))
    spaced = tuple(part if not number or part[:1].isspace() else f" {part}" for number, part in enumerate(parts))
    return Passage(title, "".join(spaced), None if isinstance(text, str) else spaced)


def _field(record: Any, names: tuple[str, ...]) -> Any:
    fields = {str(key).strip().lower(): value for key, value in record.items()} if isinstance(record, Mapping) else {}
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def uploaded_document(name: str, content: bytes) -> Document:
    """A text or Markdown file that came as its content. Nothing is read from the disk."""
    path = Path(Path(encodable(name)).name or "text")
    if path.suffix.lower() in (*UNREAD_SUFFIXES, *JSON_LINES_SUFFIXES, ".json", ".gz"):
        raise InputError("cannot be uploaded as text; save it as .txt or .md", path)
    return _text_document(decode_text(content, path), path, file_stem(path))


def _documents_in(path: Path, name: str) -> Iterator[Document]:
    if file_suffix(path) in UNREAD_SUFFIXES:
        raise InputError(f"cannot be read; save it as one of {', '.join(DOCUMENT_SUFFIXES)}", path)
    if file_suffix(path) in (".json", *JSON_LINES_SUFFIXES):
        yield from _records_in(path)
        return
    yield _text_document(read_text(path, 4 * MAX_DOCUMENT_CHARACTERS), path, name)


def _text_document(text: str, path: Path, name: str) -> Document:
    if fault := _fault(text):
        raise InputError(fault, path)
    return Document(encodable(name), text, path)


def _records_in(path: Path) -> Iterator[Document]:
    """A record without text is left out, since most exports have some."""
    if file_suffix(path) == ".json":
        listed = content if isinstance(content := read_json(path), list) else [content]
        records: Iterable[tuple[str, Any]] = ((f"record {at}", record) for at, record in enumerate(listed, 1))
    else:
        records = ((f"line {line}", record) for line, record in read_json_lines(path))
    empty, count = [], 0
    for place, record in records:
        try:
            title, text, sentences = passage_of(record)
            if not text.strip():
                empty.append(place)
                continue
            if fault := _fault(text):
                raise InputError(fault)
        except InputError as error:
            raise InputError(error.cause, f"{path}, {place}") from None
        count += 1
        yield Document(title or encodable(f"{path.name}, {place}"), text, path, sentences)
    if not count:
        raise InputError("is empty", path)
    if empty:
        logger.warning("%s: left out %d records without text, the first at %s", path, len(empty), empty[0])


def _fault(text: str) -> str | None:
    if len(text) > MAX_DOCUMENT_CHARACTERS:
        return f"is longer than {MAX_DOCUMENT_CHARACTERS:,} characters; split it"
    if _BINARY.subn("", text)[1] > _STRAY_SHARE * len(text):
        return "is binary, not text; save it as UTF-8 text or Markdown"
    return None if text.strip() else "is empty"
