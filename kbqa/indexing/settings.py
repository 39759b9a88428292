"""How a workspace is indexed."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kbqa.errors import InputError

if TYPE_CHECKING:
    from kbqa.graph.tables import TableKind


@dataclass(frozen=True)
class Settings:
    encoder: str | None = None  # a hub name or a folder; None for the default
    language: str = "en"  # of the labels that are shown
    exclude: tuple[str, ...] = ()  # predicates, classes and named graphs, by IRI, local name or label
    table: TableKind | None = None  # whether three-column tables hold triples or rows
    graphs: tuple[str, ...] = ()  # the named graphs of an endpoint to use; all by default
    catalog_url: str | None = None  # None for a SQLite file in the workspace
    synonyms: Any = None  # the content of a synonyms file, as JSON

    def updated(self, **changes: Any) -> Settings:
        """These settings with some given anew. None keeps a setting, and an empty value resets it."""
        defaults = vars(Settings())
        if unknown := sorted(changes.keys() - defaults.keys()):
            raise InputError(f"unknown setting {unknown[0]!r}; the settings are {', '.join(defaults)}")
        given = {name: value or defaults[name] for name, value in changes.items() if value is not None}
        for name in given.keys() & {"exclude", "graphs"}:
            given[name] = (str(given[name]),) if isinstance(given[name], str) else tuple(map(str, given[name]))
        if encoder := given.get("encoder"):
            # The workspace may be opened from another working directory.
            given["encoder"] = str(Path(encoder).resolve() if Path(encoder).is_dir() else encoder)
        if not re.fullmatch(r"[a-zA-Z]{2,3}([-_][a-zA-Z0-9]+)*", given.get("language", "en")):
            raise InputError(f"{given['language']!r} is not a language tag such as en, de or pt-BR")
        return replace(self, **given)
