"""Users' documents: text, Markdown and JSON lines, as files or in folders."""

import re
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from kbqa.errors import InputError
from kbqa.state import Passage
from kbqa.textfiles import FilePath, file_suffix, read_json_lines, read_text

MAX_DOCUMENT_CHARACTERS = 20_000_000
MARKDOWN_SUFFIXES = (".md", ".markdown")
JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
DOCUMENT_SUFFIXES = (".txt", ".text", *MARKDOWN_SUFFIXES, *JSON_LINES_SUFFIXES)

_MOST_NAMED = 10
_TEXT_FIELDS = ("text", "sentences", "contents", "content", "body")
_BINARY = re.compile("[\x00-\x08]")


class Document(NamedTuple):
    title: str
    text: str
    path: Path
    sentences: tuple[str, ...] | None = None  # when its file says where they end


def read_documents(paths: FilePath | Iterable[FilePath]) -> Iterator[Document]:
    """The documents in files and folders. Files that cannot be used are all named in one error, at the end."""
    refusals = []
    for file in document_files(paths):
        try:
            yield from _documents_in(file)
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
    """Without hidden files, links to folders and workspaces."""
    for path in sorted(folder.glob("[!.]*")):
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink() and not (path / "workspace.json").exists():
            yield from files_under(path)


def passage_of(record: Any) -> Passage:
    """From `{"title", "text"}`, where the text may be a list of sentences; from `[title, text]`; or from a string."""
    if isinstance(record, Passage):
        return record
    if isinstance(record, Mapping):
        fields = {str(key).strip().lower(): value for key, value in record.items() if value is not None}
        title, text = fields.get("title", ""), next((fields[name] for name in _TEXT_FIELDS if name in fields), None)
    else:
        title, text = record if isinstance(record, list | tuple) and len(record) == 2 else ("", record)
    parts = text if isinstance(text, list | tuple) else [text]
    if not isinstance(title, str | int | float) or not all(isinstance(part, str) for part in parts):
        raise InputError('expected a passage such as {"title": "Emma", "text": "Emma is a novel."}')
    # JSON can carry half a surrogate pair, which cannot be stored or shown.
    title, *parts = (part.encode(errors="replace").decode() for part in (str(title).strip(), *parts))
    spaced = tuple(part if not number or part[:1].isspace() else f" {part}" for number, part in enumerate(parts))
    return Passage(title, "".join(spaced), None if isinstance(text, str) else spaced)


def _documents_in(path: Path) -> Iterator[Document]:
    if file_suffix(path) not in JSON_LINES_SUFFIXES:
        name = Path(path.name.removesuffix(".gz")).stem
        yield Document(name, _checked(read_text(path, 4 * MAX_DOCUMENT_CHARACTERS), path), path)
        return
    line = None
    for line, record in read_json_lines(path):
        try:
            title, text, sentences = passage_of(record)
        except InputError as error:
            raise InputError(error.cause, path, line) from None
        yield Document(title or f"{path.name}, line {line}", _checked(text, path, line), path, sentences)
    if line is None:
        raise InputError("is empty", path)


def _checked(text: str, path: Path, line: int | None = None) -> str:
    if _BINARY.search(text):
        raise InputError("is binary, not text; save it as UTF-8 text or Markdown", path, line)
    if not text.strip():
        raise InputError("the text is empty" if line else "is empty", path, line)
    if len(text) > MAX_DOCUMENT_CHARACTERS:
        raise InputError(f"is longer than {MAX_DOCUMENT_CHARACTERS:,} characters; split it", path, line)
    return text
