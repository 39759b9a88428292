"""Writing to the terminal. Text from graphs and files is shown as it is, never read as markup or as escape codes."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from rich.console import Console
from rich.text import Text

# Control characters but the line break, marks that reorder the text around them, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

output = Console(markup=False, emoji=False, highlight=False)
messages = Console(markup=False, emoji=False, highlight=False, stderr=True)


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda found: " " if found[0] in "\t\r" else f"\\u{ord(found[0]):04x}", text)


def one_line(text: str, style: str = "") -> Text:
    """A label, which must not start lines of its own."""
    return Text(printable(text).replace("\n", " "), style)


def show_text(text: str) -> None:
    output.print(printable(text), soft_wrap=True)


def show_note(text: str) -> None:
    messages.print(printable(text), style="dim", soft_wrap=True)


def show_error(text: str) -> None:
    messages.print(Text.assemble(("Error: ", "bold red"), printable(text)), soft_wrap=True)


def show_json(*records: Any) -> None:
    """One record a line, in ASCII, which no terminal or pipe can misread."""
    sys.stdout.write("".join(json.dumps(record) + "\n" for record in records))
    sys.stdout.flush()


@contextmanager
def working(activity: str | None = None) -> Iterator[None]:
    """Keep what libraries print off standard output, and tell a person who is watching what takes the time."""
    if activity and messages.is_terminal:
        show_note(f"{activity}…")
    with redirect_stdout(sys.stderr):
        yield
