"""Builds the shipped detector from the training parts of SimpleQuestions, its Wikidata version and WebQSP.

python -m kbqa.relations.pretraining DATA
"""

import argparse
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from kbqa.datasets.freebase import Types, describe_relations, read_types
from kbqa.datasets.simplequestions import SimpleQuestion, read_questions, read_simplequestions
from kbqa.datasets.webqsp import read_webqsp, read_webqsp_relations
from kbqa.graph.schema import Relation
from kbqa.relations.directions import direction_tasks
from kbqa.relations.encoder import SHIPPED_WEIGHTS, Weights
from kbqa.relations.trainable import FitOptions, RelationExample
from kbqa.relations.tuning import Task, Tuning, tune
from kbqa.scoring import DEFAULT_ENCODER
from kbqa.scoring.lowrank import scaled_deltas, stack_deltas
from kbqa.textfiles import read_rows

TUNING = Tuning(
    epochs=4,
    epoch_size=20_000,
    frequency_power=0.5,
    stranger_weight=0.3,  # a user's question is scored against the whole schema
    unmasked=0.25,
    mismasked=0.05,
    vary_wording=True,
)
# Stopping short of the tuned weights keeps more of what the encoder knows about other graphs' words.
STRENGTH = 0.5
# A short second round adds the generated questions, among the others so that those are not forgotten.
DIRECTION_TUNING = replace(TUNING, epochs=3, epoch_size=3_000, rank=16, hard_negatives=12, learning_rate=7e-4)
MIN_MIRRORED_SHARE = 0.3  # of the rarer relation's facts


def reverse_pairs(relations: Iterable[str], types: Types, facts: Iterable[Sequence[str]]) -> list[tuple[str, str]]:
    """Freebase relations that are each other's reverse: their facts mirror, or nothing else joins their two types."""
    wanted = set(relations)
    between: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for subject, relation, object_ in facts:
        if relation in wanted and object_:
            between[subject, object_].add(relation)
    sizes = Counter(relation for found in between.values() for relation in found)
    mirrored = Counter(
        (a, b)
        for (subject, object_), found in between.items()
        for a in found
        for b in between.get((object_, subject), ())
    )
    likely = [
        (a, b)
        for (a, b), count in sorted(mirrored.items(), key=lambda item: (-item[1], item[0]))
        if count >= MIN_MIRRORED_SHARE * min(sizes[a], sizes[b])
    ]
    joining = defaultdict(list)
    for relation, ends in types.items():
        joining[ends].append(relation)
    alone = {ends: found[0] for ends, found in joining.items() if len(found) == 1 and all(ends)}
    pairs, used = [], set[str]()
    for a, b in [(a, alone[ends[::-1]]) for ends, a in alone.items() if ends[::-1] in alone] + likely:
        if a != b and {a, b} <= wanted and not {a, b} & used:
            pairs.append((a, b))
            used |= {a, b}
    return pairs


def freebase_tasks(questions: Sequence[SimpleQuestion], types: Types, pairs: Sequence[tuple[str, str]]) -> list[Task]:
    """Two schemas, each with one relation of every reverse pair: the other's questions ask it backwards."""
    tasks = []
    for reverse_of in (dict(pairs), {b: a for a, b in pairs}):
        names = sorted({question.relation for question in questions} - reverse_of.keys())
        ports = {name: 2 * number for number, name in enumerate(names)}
        ports |= {dropped: ports[kept] + 1 for dropped, kept in reverse_of.items()}
        examples = [RelationExample(q.text, q.mention, (ports[q.relation],)) for q in questions]
        tasks.append(Task(*describe_relations(names, types), examples, share=0.36))
    return tasks


def wikidata_task(folder: Path, originals: Sequence[SimpleQuestion], types: Types) -> Task:
    """Each question takes its mention, and each property its classes, from the same questions on Freebase."""
    by_letters = {_letters(question.text): question for question in originals}
    questions = [
        (question.relation, by_letters[key])
        for question in read_questions(folder / "annotated_wd_data_train.txt.gz", "train")
        if (key := _letters(question.text)) in by_letters
    ]
    ends: defaultdict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for code, original in questions:
        ends[f"P{code[1:]}"][types.get(original.relation, ("", ""))[:: -1 if code[0] == "R" else 1]] += 1
    relations = [
        _property([*cells, "", ""], ends[cells[0]])
        for _, cells in read_rows(folder / "property_labels.tsv.gz")
        if cells[0] in ends
    ]
    ports = {relation.iri[1:]: 2 * number for number, relation in enumerate(relations)}
    examples = [
        RelationExample(original.text, original.mention, (ports[code[1:]] + (code[0] == "R"),))
        for code, original in questions
        if code[1:] in ports
    ]
    return Task(relations, _class_labels(types), examples, share=0.18)


def _property(cells: Sequence[str], ends: Counter[tuple[str, ...]]) -> Relation:
    commonest, count = ends.most_common(1)[0]
    domain, range_ = ((end,) if end and count > 0.7 * ends.total() else () for end in commonest)
    aliases = tuple(filter(None, cells[3].split("|")))
    return Relation(cells[0], cells[1], aliases, cells[2], domain=domain, range=range_)


def _class_labels(types: Types) -> Mapping[str, str]:
    return describe_relations(types, types)[1]


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text.lower())


def webqsp_task(folder: Path, types: Types) -> Task:
    return Task(*describe_relations(read_webqsp_relations(folder), types), read_webqsp(folder, "train"), share=0.1)


def build(data: Path, out: Path = SHIPPED_WEIGHTS, checkpoints: Path | None = None) -> None:
    types = read_types(data / "freebase" / "relations.tsv.gz")
    questions = [question for question in read_simplequestions(data / "simplequestions") if question.split == "train"]
    facts = [cells for _, cells in read_rows(data / "freebase" / "embedding_graph.tsv.gz")]
    facts += [[question.subject, question.relation, question.object] for question in questions]
    pairs = reverse_pairs((question.relation for question in questions), types, facts)
    tasks = [
        *freebase_tasks(questions, types, pairs),
        wikidata_task(data / "wikidata_simplequestions", questions, types),
        webqsp_task(data / "webqsp", types),
    ]
    options = FitOptions(folder=checkpoints)
    first = scaled_deltas(tune(tasks, TUNING, options, {}), STRENGTH)
    second = tune([*tasks, *direction_tasks(share=1.0)], DIRECTION_TUNING, options, first)
    Weights(DEFAULT_ENCODER, stack_deltas(first, second)).save(out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=SHIPPED_WEIGHTS)
    parser.add_argument("--checkpoints", type=Path, help="a folder from which a killed run resumes")
    build(**vars(parser.parse_args()))
