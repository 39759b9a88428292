"""Completing the name at the end of a half-typed question."""

from typing import Any

from kbqa.answer import Value
from kbqa.pipelines.server.descriptions import classes_of
from kbqa.words import STOP_WORDS, WORD, fold
from kbqa.workspace import Workspace

MAX_NAME_WORDS = 6
MIN_LETTERS = 2


def complete(workspace: Workspace, typed: str, limit: int) -> list[dict[str, Any]]:
    """Names that start with the last words typed, each with the text that it would replace."""
    words = list(WORD.finditer(typed))[-MAX_NAME_WORDS:]
    for first, word in enumerate(words):
        tail = typed[word.start() :]
        is_filler = all(fold(each[0]) in STOP_WORDS for each in words[first:])
        if is_filler or (tail.isascii() and len(tail.strip()) < MIN_LETTERS):
            break
        # The longest tail that starts a name says most about what is meant, so shorter ones are not mixed in.
        if nodes := workspace.names.complete(tail, limit):
            return [
                {
                    **Value(node.term, node.label).to_json(),
                    "kind": next((cls.label for cls in classes_of(node, workspace.schema)), None),
                    "replaces": tail,
                }
                for node in nodes
            ]
    return []
