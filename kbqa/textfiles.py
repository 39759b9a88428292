"""Users' text, JSON and delimited files: UTF-8, gzipped if named `.gz`, with line numbers for messages."""

import csv
import gzip
import io
import json
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from kbqa.collector import collector_paused
from kbqa.errors import InputError

FilePath = str | PathLike[str]

MAX_TEXT_BYTES = 1 << 30  # after decompression
MAX_CELL_CHARACTERS = 1 << 24
MAX_TITLE_ROWS = 10

LONG_SEPARATOR = " ||| "
LIST_MARK = re.compile(r"\A\s*(?:[-*•]|[Qq]?\d{1,4}[.):])\s+")
SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_SEPARATORS = (LONG_SEPARATOR, "\t", "|", ";", ",")  # the rarer in prose, the earlier it wins a tie
_SNIFFED_LINES = 200
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)
_DRAWN = re.compile(r"[-=+:]*?(?:---|===)[-=+:]*+|```\w*")
_OPENS_A_LIST = re.compile(rb"(?:\xef\xbb\xbf)?\s*\[\s*\{")


class Row(NamedTuple):
    line: int
    cells: list[str]


class Table(NamedTuple):
    separator: str
    rows: list[Row]


def file_suffix(path: FilePath) -> str:
    """The suffix that tells the format, in lower case: `.ttl` for `Graph.TTL.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def file_stem(path: FilePath) -> str:
    """The name without its suffixes: `Graph` for `Graph.TTL.gz`."""
    return encodable(Path(re.sub(r"(?i)\.gz$", "", Path(path).name)).stem)


def encodable(text: str) -> str:
    """JSON and file names can carry half a surrogate pair, which cannot be stored or shown."""
    return text.encode(errors="replace").decode()


@contextmanager
def open_bytes(path: FilePath) -> Iterator[IO[bytes]]:
    """Open a file for reading. A failure to open or read it becomes an InputError."""
    if file_suffix(path) in SPREADSHEET_SUFFIXES:
        raise InputError("is a spreadsheet; save it as CSV in UTF-8", path)
    try:
        with gzip.open(path) if str(path).lower().endswith(".gz") else Path(path).open("rb") as stream:
            yield cast(IO[bytes], stream)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}", path) from None


def read_text(path: FilePath, limit: int | None = None) -> str:
    return decode_text(_read_bytes(path, limit or MAX_TEXT_BYTES), path)


def read_lines(path: FilePath) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, without their endings, each with its 1-based number."""
    return ((number, line) for number, line in enumerate(_split_lines(read_text(path)), 1) if line.strip())


def read_json(path: FilePath) -> Any:
    return _parse_json(read_text(path), path)


def read_json_lines(path: FilePath, *, keep_going: bool = False) -> Iterator[tuple[int, Any]]:
    """Each line's number and value. With `keep_going`, a bad line's value is its InputError, which is not raised."""
    content = _read_bytes(path, MAX_TEXT_BYTES)
    if _OPENS_A_LIST.match(content) and file_suffix(path) != ".json":
        raise InputError("holds one JSON list, not a JSON value a line; name the file .json", path)
    for number, line in enumerate(content.splitlines(), 1):
        try:
            if text := decode_text(line, path, number).strip():
                yield number, _parse_json(text, path, number)
        except InputError as error:
            if not keep_going:
                raise
            yield number, error


def read_rows(path: FilePath) -> list[Row]:
    """The rows of `read_table`."""
    return read_table(path).rows


def read_table(path: FilePath) -> Table:
    """A delimited file's rows, header included, with their cells trimmed. Rows may differ in length.

    The separator is found from the content. Empty rows, empty columns at either side and a title above the table are
    left out.
    """
    return table_of(_split_lines(read_text(path)), path)


@collector_paused()
def table_of(lines: list[str], path: FilePath) -> Table:
    if declared := _SEPARATOR_LINE.fullmatch(lines[0]):
        separator, lines = declared[1], ["", *lines[1:]]
    else:
        separator = _sniff_separator(lines)
    rows = [row for row in _split_cells(lines, separator, path) if not _is_drawn(row)]
    return Table(separator, _without_margins(_without_title(rows)))


def _is_drawn(row: Row) -> bool:
    """A rule under a header, as Markdown and database consoles print it, or a code fence."""
    return row.cells[0][:1] in "-=+:`" and bool(_DRAWN.fullmatch("".join(row.cells)))


def _read_bytes(path: FilePath, limit: int) -> bytes:
    content = io.BytesIO()
    with open_bytes(path) as stream:
        while chunk := stream.read(1 << 22):
            content.write(chunk)
            if content.tell() > limit:
                raise InputError(f"holds more than {limit:,} bytes of text; split it into several files", path)
    return content.getvalue()


def decode_text(content: bytes, path: FilePath, first_line: int = 1) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = first_line + error.object.count(b"\n", 0, error.start)
        raise InputError("not UTF-8 text; save the file as UTF-8", path, line) from None


def _split_lines(text: str) -> list[str]:
    # str.splitlines would also break at form feeds and Unicode separators inside a cell.
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _parse_json(text: str, path: FilePath, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = f"not valid JSON: {error.msg} (column {error.colno})" if text.strip() else "is empty"
        raise InputError(cause, path, first_line + error.lineno - 1) from None
    except (RecursionError, ValueError):
        raise InputError("the JSON is nested too deeply or holds too long a number", path, first_line) from None


def _sniff_separator(lines: list[str]) -> str:
    sample = list(islice(filter(str.strip, lines), _SNIFFED_LINES))
    # Quoted cells may hold any separator, and line breaks.
    unquoted = re.sub(r'(?<![^,;|\t\n ])"(?:[^"]|"")*+"(?![^,;|\t\n ])', "", "\n".join(sample)).split("\n")

    def regularity(separator: str) -> float:
        counts = [line.count(separator) for line in unquoted]
        split = Counter(filter(None, counts))
        if not split or 2 * split.total() < len(counts) - min(counts.index(next(iter(split))), MAX_TITLE_ROWS):
            return 0
        return split.total() + max(split.values())

    best = max(_SEPARATORS, key=regularity)
    return best if regularity(best) else "\t"


def _split_cells(lines: list[str], separator: str, path: FilePath) -> list[Row]:
    if separator == LONG_SEPARATOR or not any('"' in line for line in lines):
        return _split_plain(lines, separator)
    if separator in ",;":
        try:
            return _split_quoted(lines, separator, path)
        except InputError:  # the csv module takes no spaces after a closing quote
            return _split_quoted([re.sub(f'" +(?={separator}|$)', '"', line) for line in lines], separator, path)
    # Tabs and bars are mostly written with no quoting, so quotes are text unless they work as quoting throughout.
    plain = _split_plain(lines, separator)
    try:
        quoted = _split_quoted(lines, separator, path)
    except InputError:
        return plain
    swallows_rows = len(quoted) < len(plain) and len({len(row.cells) for row in plain}) == 1
    return plain if swallows_rows and plain[0] == quoted[0] else quoted


def _split_plain(lines: list[str], separator: str) -> list[Row]:
    rows = (Row(number, [cell.strip() for cell in line.split(separator)]) for number, line in enumerate(lines, 1))
    return [row for row in rows if any(row.cells)]


def _split_quoted(lines: list[str], separator: str, path: FilePath) -> list[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    ended = (line + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    rows, start = [], 1
    try:
        for cells in reader:
            rows.append(Row(start, [cell.strip() for cell in cells]))
            start = reader.line_num + 1
    except csv.Error as error:
        cause = f'broken quoting ({error}); close each quoted cell, and write a quote inside one as ""'
        if "field limit" in str(error):
            cause = f"a cell is longer than {MAX_CELL_CHARACTERS:,} characters, or its quote is never closed"
        raise InputError(cause, path, start) from None
    return [row for row in rows if any(row.cells)]


def _without_title(rows: list[Row]) -> list[Row]:
    """A title is the leading rows of one cell, or any narrow rows that an empty row parts from the table."""
    filled = [sum(map(bool, row.cells)) for row in rows[:_SNIFFED_LINES]]
    if max(filled, default=0) < 2:
        return rows
    start = 0
    for index, count in enumerate(filled[: MAX_TITLE_ROWS + 1]):
        if count == max(filled):
            break
        if (count == 1 and index == start) or rows[index + 1].line > rows[index].line + 1:
            start = index + 1
        elif count > 2:
            break
    return rows[start:]


def _without_margins(rows: list[Row]) -> list[Row]:
    if not rows:
        return rows
    left, right = 0, max(len(row.cells) for row in rows)
    while not any(row.cells[left] for row in rows):
        left += 1
    widest = right
    while not any(len(row.cells) >= right and row.cells[right - 1] for row in rows):
        right -= 1
    return rows if (left, right) == (0, widest) else [Row(row.line, row.cells[left:right]) for row in rows]
