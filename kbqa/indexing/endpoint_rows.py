"""Fetch every solution of a pattern, and keep what has come so that a failed run can go on from there."""

import json
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from kbqa.errors import StoreTimeoutError
from kbqa.graph.endpoint import EndpointGraph
from kbqa.graph.paging import CountMismatchError, Cursor, Page, Rows, count_solutions, pages
from kbqa.graph.remote.transport import QueryRefusedError
from kbqa.graph.terms import Term

MAX_UNPAGED_ROWS = 500_000
RESUMABLE_SECONDS = 24 * 3600


class RowFetcher:
    def __init__(self, graph: EndpointGraph, folder: Path) -> None:
        self.graph, self._folder = graph, folder
        self._row_cap = MAX_UNPAGED_ROWS

    def rows(self, variables: Sequence[str], pattern: str) -> Rows:
        """The distinct solutions, checked against the endpoint's count."""
        total = count_solutions(self.graph, variables, pattern)
        folder = self._folder / sha256(repr((self.graph.url, self.graph.graphs, pattern)).encode()).hexdigest()[:32]
        fetched = _saved_pages(folder, total)
        if not fetched and (whole := self.at_once(variables, pattern, total)) is not None:
            _save_page(folder, Page(whole, Cursor("", total, total)))
            return whole
        try:
            after = fetched[-1].cursor if fetched else Cursor("", 0, total)
            for page in pages(self.graph, variables, pattern, after):
                _save_page(folder, page)
                fetched.append(page)
        except CountMismatchError:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        return [row for page in fetched for row in page.rows]

    def at_once(self, variables: Sequence[str], pattern: str, total: int) -> Rows | None:
        """All `total` solutions from one query, if the endpoint allows. Each page would scan the pattern again."""
        if total > self._row_cap:
            return None
        rows: Rows = []
        with suppress(QueryRefusedError, StoreTimeoutError):
            projection = " ".join(f"?{name}" for name in variables)
            rows = self.graph.query(f"SELECT DISTINCT {projection} WHERE {{ {pattern} }}").rows if total else []
        if len(rows) == total:
            return rows
        self._row_cap = min(len(rows), total - 1) or total // 2
        return None


def _save_page(folder: Path, page: Page) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (draft := folder / "draft").write_text(json.dumps(page), encoding="utf-8")
    draft.replace(folder / f"{page.cursor.seen:012}.json")


def _saved_pages(folder: Path, total: int) -> list[Page]:
    """Pages are of no use once they are old, damaged, or the count has changed."""
    saved = []
    with suppress(ValueError):
        for file in sorted(folder.glob("*.json")):
            if time.time() - file.stat().st_mtime < RESUMABLE_SECONDS:
                rows, cursor = json.loads(file.read_bytes())
                saved.append(Page([tuple(term and Term(*term) for term in row) for row in rows], Cursor(*cursor)))
    if saved and saved[-1].cursor[1:] == (sum(len(page.rows) for page in saved), total):
        return saved
    shutil.rmtree(folder, ignore_errors=True)
    return []
