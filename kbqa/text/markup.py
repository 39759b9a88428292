"""The headings and plain text of the HTML that Markdown stands for, with any that its author wrote."""

import re
from html import unescape
from typing import NamedTuple

_BLOCKS = {
    *("p", "div", "blockquote", "pre", "hr", "section", "article", "aside", "header", "footer", "center", "details"),
    *("summary", "figure", "figcaption", "dl", "dt", "dd", "caption", "html", "body"),
}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_STRUCTURE = ("ul", "ol", "li", "table", "tr", "th", "td", "br", "img")
_STYLES = (
    "a|abbr|b|big|cite|code|col|colgroup|em|font|i|iframe|input|ins|kbd|mark|picture|q|small|source|span|strong|sub|sup"
    "|tbody|tfoot|thead|tt|u|video"
)
# Other words in angle brackets are text, as in List<String>. So are <del> and <s>, without which a text would mislead.
# html.parser is not used, since it takes quadratic time over unclosed tags.
_MARKUP = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style|svg)\b.*?(?:</\1>|\Z)"
    rf"|<(?P<closing>/)?(?P<tag>{'|'.join([*sorted(_BLOCKS), *_HEADINGS, *_STRUCTURE, _STYLES])})(?=[\s/>])[^<>]*+>",
    re.DOTALL | re.IGNORECASE,
)
_ALTERNATIVE = re.compile(r'\balt="([^"]*)"')
_START = re.compile(r'\bstart="(\d{1,9})"')
_BREAK = "\u2028"  # a line break that the author asked for
_STOPS = tuple(".!?:。！？")


class Block(NamedTuple):
    level: int  # of a heading, or 0 for text, which starts with the line breaks that set it apart
    text: str


def blocks_of(html: str) -> list[Block]:
    """A list stays with the paragraph before it. Under its columns' names, a table's row reads as a sentence."""
    reader, position = _Reader(), 0
    for found in _MARKUP.finditer(html):
        reader.words.append(html[position : found.start()])
        position = found.end()
        if tag := found["tag"]:
            reader.meet(tag.lower(), not found["closing"], found[0])
    reader.words.append(html[position:])
    reader.end_row()
    reader.end_block()
    return reader.blocks


class _Reader:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.words: list[str] = []
        self._level = 0
        self._lists: list[int | None] = []  # the next number of each open list
        self._marker = ""  # of an item that has no text yet
        self._header: list[str] | None = None
        self._row: list[str] | None = None
        self._heads_columns = True

    def meet(self, tag: str, opens: bool, source: str) -> None:
        if tag == "br":
            self.words.append(_BREAK)
        elif tag == "img":
            self.words += _ALTERNATIVE.findall(source)[:1]
        elif tag in ("table", "tr"):
            self.end_row()
            self.end_block()
            self._header = None if tag == "table" else self._header
        elif tag in ("th", "td"):
            if opens:
                self._start_cell(tag == "th")
        elif tag in _BLOCKS or tag in _HEADINGS or tag in _STRUCTURE:
            if self._row is not None:
                self.words.append(" ")
                return
            self.end_block(as_written=tag == "pre")
            self._level = _HEADINGS.get(tag, 0) if opens else 0
            self._follow_lists(tag, opens, source)

    def _follow_lists(self, tag: str, opens: bool, source: str) -> None:
        if tag in ("ul", "ol") and opens:
            self._lists.append(int([*_START.findall(source), 1][0]) if tag == "ol" else None)
        elif tag in ("ul", "ol"):
            del self._lists[-1:]
        elif tag == "li":
            number = self._lists[-1] if self._lists else None
            self._marker = "" if not opens else "- " if number is None else f"{number}. "
            if opens and number is not None:
                self._lists[-1] = number + 1

    def _taken(self) -> str:
        text, self.words = unescape("".join(self.words)).strip(), []
        return text

    def end_block(self, as_written: bool = False) -> None:
        if not (text := self._taken()):
            return
        if self._level:
            self.blocks.append(Block(self._level, " ".join(text.split())))
            return
        if not as_written:
            # Prose may be wrapped anywhere. Lines that come to no stop may each be a statement.
            lines = text.split(_BREAK) if text.endswith(_STOPS) else text.splitlines()
            text = "\n".join(" ".join(line.split()) for line in lines if line.strip())
        self.blocks.append(Block(0, ("\n" if self._lists else "\n\n") + self._marker + text))
        self._marker = ""

    def _start_cell(self, is_heading: bool) -> None:
        if self._row is None:
            self.end_block()
            self._row, self._heads_columns = [], self._header is None
        else:
            self._row.append(" ".join(self._taken().split()))
        self._heads_columns &= is_heading

    def end_row(self) -> None:
        if self._row is None:
            return
        cells, self._row = [*self._row, " ".join(self._taken().split())], None
        if self._heads_columns:
            self._header = cells
            return
        names = [*(self._header or []), *[""] * len(cells)]
        text = "; ".join(f"{name}: {cell}" if name else cell for name, cell in zip(names, cells, strict=False) if cell)
        if text:
            self.blocks.append(Block(0, f"\n\n{text}" + "." * (not text.endswith(_STOPS))))
