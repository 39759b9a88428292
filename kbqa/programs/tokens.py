"""Splits the text of a program into tokens, and says where a fault is."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

from kbqa.errors import ProgramError
from kbqa.programs.naming import BARE_NAME

_KINDS = {
    "space": r"\s+|#[^\n]*",
    "iri": r"<[A-Za-z][A-Za-z0-9+.-]*:[^<>\x00-\x20\"]*>",
    "string": r'"(?:[^"\\]|\\.)*"|' + r"'[^']*'|“[^”]*”",
    "label": r"`[^`]+`",
    "language": r"@[A-Za-z]+(?:-[A-Za-z0-9]+)*",
    "date": r"[0-9]{4}-[0-9]{2}(?:-[0-9]{2})?",
    "number": r"-?[0-9]+(?:_[0-9]{3})*(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,2})?",
    "word": BARE_NAME.pattern,
    "symbol": r"\.\.|\^\^|[<>!=]=|[.,/^()\[\]{}<>=]",
    "stray": r".",
}
_token = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()), re.DOTALL)


class Token(NamedTuple):
    kind: str
    text: str
    start: int


class Tokens:
    def __init__(self, text: str) -> None:
        self._text, self._position = text, 0
        found = (Token(match.lastgroup or "", match[0], match.start()) for match in _token.finditer(text))
        self._tokens = [*(token for token in found if token.kind != "space"), Token("end", "", len(text))]

    def peek(self, ahead: int = 0) -> Token:
        return self._tokens[min(self._position + ahead, len(self._tokens) - 1)]

    def next(self) -> Token:
        token = self.peek()
        self._position += 1
        return token

    def accept(self, *texts: str) -> str | None:
        """Takes the next token if it is one of these words or symbols, in any letter case."""
        return self.next().text.lower() if self.peek().text.lower() in texts else None

    def accept_call(self, *names: str) -> str | None:
        if self.peek(1).text == "(" and (name := self.accept(*names)):
            self.next()
            return name
        return None

    def expect(self, *texts: str) -> str:
        if found := self.accept(*texts):
            return found
        raise self.expected(" or ".join(map(repr, texts)))

    def take(self, kind: str, what: str) -> Token:
        if self.peek().kind != kind:
            raise self.expected(what)
        return self.next()

    def string(self) -> str:
        token = self.take("string", "text in quotes")
        try:
            return json.loads(token.text, strict=False) if token.text[0] == '"' else token.text[1:-1]
        except ValueError:
            raise self.error("this text has a backslash that escapes nothing; write \\\\ for one", token) from None

    def expected(self, what: str) -> ProgramError:
        token = self.peek()
        found = "the program ends" if token.kind == "end" else f"found {token.text[:40]!r}"
        if token.kind == "stray" and token.text in "\"'`“":
            found = "found a quote that is never closed"
        return self.error(f"expected {what}, but {found}", token)

    def error(self, cause: str, token: Token) -> ProgramError:
        lines = self._text[: token.start].split("\n")
        return ProgramError(f"line {len(lines)}, column {len(lines[-1]) + 1}: {cause}")
