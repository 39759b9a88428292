"""A document's sections as plain text, each under its heading."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore

from kbqa.errors import InputError
from kbqa.state import Passage
from kbqa.text.documents import CONTROL_CODES, MARKDOWN_SUFFIXES, Document
from kbqa.text.markup import Block, blocks_of
from kbqa.textfiles import file_suffix

MAX_MARKDOWN_CHARACTERS = 10_000_000  # the parser takes up to 250 bytes for each
MAX_NESTING = 50  # lists and quotations inside each other

_LONGEST_HEADING = 200  # a longer one is a paragraph that happens to have a rule under it
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n((?=[\w\"'#-][^\n]*?[:=]).*?)\n(?:\1|\.\.\.)[ \t]*$", re.S | re.M)
_TITLE_FIELD = re.compile(r"^title[ \t]*[:=](.*\w.*)", re.IGNORECASE | re.MULTILINE)
_INLINE_PIECE = re.compile(r".{1,2000}(?:\Z|\s)|.{2000}", re.DOTALL)


def sections_of(document: Document) -> Iterator[Passage]:
    """A section's title is its heading, then those above it in brackets: "Leave (Staff handbook)"."""
    name = _plain(document.title.replace("_", " "))
    if document.sentences:
        sentences = tuple(map(_plain, document.sentences))
        yield Passage(name, "".join(sentences), sentences)
    elif file_suffix(document.path) in MARKDOWN_SUFFIXES:
        try:
            yield from _markdown_sections(_plain(document.text), name)
        except InputError as error:
            raise InputError(error.cause, document.path, error.line) from None
    else:
        yield Passage(name, _plain(document.text))


def _plain(text: str) -> str:
    lines = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", CONTROL_CODES.sub("", lines))


def _markdown_sections(text: str, name: str) -> Iterator[Passage]:
    if len(text) > MAX_MARKDOWN_CHARACTERS:
        raise InputError(f"is longer than {MAX_MARKDOWN_CHARACTERS:,} characters; split it, or name it .txt")
    if matter := _FRONT_MATTER.match(text):
        if titled := _TITLE_FIELD.search(matter[2]):
            name = titled[1].strip(" \t\"'")
        yield Passage(name, "\n".join(f"- {line.strip(' -')}" for line in matter[2].split("\n") if line.strip(" -")))
        text = "\n" * matter[0].count("\n") + text[matter.end() :]
    headings: dict[int, str] = {}
    body: list[str] = []
    for level, block in [*blocks_of(_parser().render(text)), Block(1, "")]:
        if not level or len(block) > _LONGEST_HEADING:
            body.append(f"\n\n{block}" if level else block)
            continue
        # A heading that has neither text nor subsections would be in no title, so it is its own text.
        if body or level <= max(headings, default=0):
            yield Passage(_title(headings, name), "".join(body).strip() or headings[max(headings)])
        headings, body = {above: heading for above, heading in headings.items() if above < level} | {level: block}, []


def _title(headings: dict[int, str], name: str) -> str:
    *above, own = [*([] if 1 in headings else [name]), *headings.values()]
    return f"{own} ({', '.join(above)})" if above else own


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * MAX_NESTING + 3}).enable("table")
    parser.core.ruler.before("inline", "bounded", _bounded)
    return parser


def _bounded(state: StateCore) -> None:
    """The parser drops what is nested past its limit, and takes quadratic time over a paragraph's markup."""
    tokens, depth = [], 0
    for token in state.tokens:
        depth += token.nesting if token.tag in ("li", "blockquote") else 0
        if depth > MAX_NESTING:
            line = token.map[0] + 1 if token.map else None
            raise InputError(f"lists or quotations are nested more than {MAX_NESTING} deep", None, line)
        if token.type == "inline" and len(pieces := _INLINE_PIECE.findall(token.content)) > 1:
            tokens += [token.copy(content=piece, children=[]) for piece in pieces]
        else:
            tokens.append(token)
    state.tokens = tokens
