"""A document's sections as plain text, each under its heading."""

from collections.abc import Iterator
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

from kbqa.state import Passage
from kbqa.text.documents import MARKDOWN_SUFFIXES, Document
from kbqa.textfiles import file_suffix


def sections_of(document: Document) -> Iterator[Passage]:
    """A section's title is its heading, then those above it in brackets: "Leave (Staff handbook)"."""
    text = document.text.replace("\r\n", "\n").replace("\r", "\n")
    name = document.title.replace("_", " ")
    if file_suffix(document.path) not in MARKDOWN_SUFFIXES:
        yield Passage(name, document.text if document.sentences else text, document.sentences)
        return
    headings: dict[int, str] = {}
    blocks: list[str] = []
    for level, block in _blocks(_without_front_matter(text)):
        if not level:
            blocks.append(block)
            continue
        if blocks:
            yield Passage(_title(headings, name), "".join(blocks).strip())
        headings, blocks = {above: heading for above, heading in headings.items() if above < level} | {level: block}, []
    if blocks:
        yield Passage(_title(headings, name), "".join(blocks).strip())


def _title(headings: dict[int, str], name: str) -> str:
    *above, own = [*([] if 1 in headings else [name]), *headings.values()]
    return f"{own} ({', '.join(above)})" if above else own


def _without_front_matter(text: str) -> str:
    """Its fields stay, as a block of code; a parser would take them for a heading."""
    matter, closed, rest = text.removeprefix("---\n").partition("\n---\n")
    return f"```\n{matter}\n```\n{rest}" if text.startswith("---\n") and closed else text


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable("table")


def _blocks(text: str) -> Iterator[tuple[int, str]]:
    """Each heading with its level, and each other block with 0. A list stays with the paragraph before it."""
    tokens = _parser().parse(text)
    header: list[str] = []
    row: list[str] = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type in ("fence", "code_block"):
            yield 0, f"\n\n{token.content.strip()}"
        elif token.type == "thead_open":
            header = []
        elif token.type == "tr_close" and row:
            # Under its columns' names, a row reads as a sentence.
            yield (
                0,
                "\n\n" + "; ".join(f"{name}: {cell}" for name, cell in zip(header, row, strict=False) if cell) + ".",
            )
            row = []
        elif token.type == "inline" and before:
            plain = _plain(token)
            if before.type == "heading_open":
                yield int(before.tag[1]), plain
            elif before.type in ("th_open", "td_open"):
                (header if before.type == "th_open" else row).append(plain)
            else:
                yield 0, f"\n- {plain}" if token.level > 2 else f"\n\n{plain}"


def _plain(inline: Token) -> str:
    return "".join(" " if child.type.endswith("break") else child.content for child in inline.children or ())
