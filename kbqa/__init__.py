"""Question answering over RDF graphs. Start with `kbqa.pipelines.Pipeline`."""

from kbqa.answer import Answer, Value
from kbqa.errors import KbqaError
from kbqa.state import Question, State

__all__ = ["Answer", "KbqaError", "Question", "State", "Value"]
