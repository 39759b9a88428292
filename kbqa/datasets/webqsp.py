"""WebQSP as a relation detection task (Yih et al. 2016; the pools of Yu et al. 2017)."""

from pathlib import Path

from kbqa.datasets.simplequestions import fill_slot
from kbqa.errors import InputError
from kbqa.relations.trainable import RelationExample
from kbqa.textfiles import read_lines, read_rows

# The files keep no mention, so this stands where one was.
_MENTION = "it"


def read_webqsp_relations(folder: Path) -> list[str]:
    names = dict(read_lines(folder / "relations.txt.gz"))
    return [names.get(number, "").strip() for number in range(1, max(names, default=0) + 1)]


def read_webqsp(folder: Path, split: str) -> list[RelationExample]:
    """The questions of `train` or `test`, whose ports number the relations of `read_webqsp_relations`."""
    path, relations = folder / f"{split}.txt.gz", len(read_webqsp_relations(folder))
    examples = []
    for line, cells in read_rows(path):
        if len(cells) != 3:
            raise InputError(f"has {len(cells)} columns, not gold ids, pool ids and question", path, line)
        ids = [cell.split() for cell in cells[:2]]
        if not ids[0] or not all(id_.isdecimal() and 1 <= int(id_) <= relations for id_ in ids[0] + ids[1]):
            raise InputError(f"needs a gold id, and every id must be from 1 to {relations}", path, line)
        gold, pool = (tuple(2 * (int(id_) - 1) for id_ in part) for part in ids)
        masked = cells[2].removeprefix("$ARG1").removesuffix("$ARG2").strip()
        examples.append(RelationExample(*fill_slot(masked, _MENTION), gold, tuple(sorted({*gold, *pool}))))
    return examples
