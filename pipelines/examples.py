"""Brings examples of every kind to one form."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from kbqa.datasets.examples import example_of, read_examples
from kbqa.errors import InputError, KbqaError, StoreTimeoutError
from kbqa.graph.terms import Term
from kbqa.pipelines.synonyms import read_program
from kbqa.programs import language as lang
from kbqa.programs.execution import Executor
from kbqa.programs.typing import check_program
from kbqa.state import Example
from kbqa.workspace import Workspace

# A file, or examples that may each be a dict shaped like a line of that file.
Examples = str | PathLike[str] | Iterable[Example | Mapping[str, Any]]


def checked_program(program: str | lang.Program, workspace: Workspace) -> lang.Program:
    parsed = read_program(program, workspace) if isinstance(program, str) else program
    check_program(parsed, workspace.schema)
    return parsed


def gold_program(example: Example, workspace: Workspace) -> lang.Program | None:
    if example.program:
        return checked_program(example.program, workspace)
    if example.subject and example.relation in workspace.schema.relation_index:
        return lang.Follow(lang.Things((Term(example.subject),)), lang.Hop(example.relation))
    return None


def with_answers(examples: Examples, workspace: Workspace | None) -> list[Example]:
    """The examples, where those without answers get what their program or SPARQL gives."""
    if isinstance(examples, str | PathLike):
        examples = read_examples(examples, workspace.settings.language if workspace else "en")
    known = []
    for number, given in enumerate(examples, 1):
        try:
            example = given if isinstance(given, Example) else example_of(given, Path())
            known.append(_answered(example, workspace) if example.answers is None and workspace else example)
        except StoreTimeoutError:
            raise
        except KbqaError as error:
            raise InputError(f"example {number}: {error}") from error
    return known


def _answered(example: Example, workspace: Workspace) -> Example:
    if program := gold_program(example, workspace):
        (result,) = Executor(workspace.graph, workspace.schema, workspace.names.labels).results([program])
    elif example.sparql:
        result = workspace.graph.query(example.sparql)
    else:
        return example
    return replace(example, answers=tuple(tuple(term.value if term else "" for term in row) for row in result.rows))
