"""Accuracy and CPU time of the name linker alone, before any relation is known."""

import argparse
import gzip
import json
import random
import re
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from sqlalchemy import create_engine

from kbqa.catalog.names import NameIndex, write_names
from kbqa.catalog.tables import metadata
from kbqa.graph.schema import Name, Node
from kbqa.graph.terms import Term
from kbqa.linkers import NameLinker
from kbqa.state import Link
from kbqa.words import fold
from kbqa.workspace import Workspace

LIKELY = 0.3
FRAMES = ("What is known about {}?", "where is {} from", "Which country does {} belong to?", "{}: how many are there?")
RDFS_LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
SKOS_LABEL = "http://www.w3.org/2004/02/skos/core#prefLabel"


def read_lines(path: Path) -> list[dict]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def milliseconds(linker: NameLinker, questions: Sequence[str]) -> str:
    linker.link(["What's loaded on first use?"])
    start = time.process_time()
    for first in range(0, len(questions), 256):
        linker.link(questions[first : first + 256])
    middle = time.process_time()
    for question in questions[:1_000]:
        linker.link([question])
    batched, alone = (middle - start) / len(questions), (time.process_time() - middle) / len(questions[:1_000])
    return f"{1_000 * batched:.2f} ms batched, {1_000 * alone:.2f} ms alone"


def report(title: str, found: Sequence[list[Link]], wanted: Sequence[str], key: Callable[[Link], str]) -> None:
    right = [[link for link in links if key(link) == gold] for links, gold in zip(found, wanted, strict=True)]
    first = sum(bool(hits) and hits[0] is links[0] for hits, links in zip(right, found, strict=True))
    likely = sum(bool(hits) and hits[0].score >= LIKELY for hits in right)
    total = len(wanted)
    print(
        f"{title:32} n={total:<6} first {first / total:.1%}  listed {sum(map(bool, right)) / total:.1%}  "
        f"likely {likely / total:.1%}  links {sum(map(len, found)) / total:.1f}"
    )


def label_of(link: Link) -> str:
    return link.node.label


def freebase(data: Path, part: str) -> None:
    examples = read_lines(data / f"freebase/facts.{part}.jsonl.gz")
    questions, subjects = [example["question"] for example in examples], [example["subject"] for example in examples]
    with Workspace.build(data / "freebase/facts.nt.gz") as workspace:
        linker = NameLinker(workspace.names)
        print(f"freebase: {milliseconds(linker, questions)}")
        found = linker.link(questions)
        report("freebase subject", found, subjects, lambda link: link.node.term.value)
        labels = [fold(label or "") for label in workspace.names.labels([Term(subject) for subject in subjects])]
        report("freebase subject or namesake", found, labels, lambda link: fold(link.node.label))


def kgclue(data: Path, part: str) -> None:
    examples = read_lines(data / "kgclue" / {"valid": "dev.json.gz", "test": "test_public.json.gz"}[part])
    questions = [example["question"] for example in examples]
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "triples.tsv"
        triples = gzip.decompress((data / "kgclue/kb-gold-triples.txt.gz").read_bytes()).decode()
        table.write_text(triples.replace("\t", " ").replace(" ||| ", "\t"), encoding="utf-8")
        with Workspace.build(table, table="triples") as workspace:
            linker = NameLinker(workspace.names, "zh")
            print(f"kgclue: {milliseconds(linker, questions)}")
            subjects = [example["answer"].split(" ||| ")[0] for example in examples]
            report("kgclue subject", linker.link(questions), subjects, label_of)


def spider(data: Path, _: str) -> None:
    """The text values that the gold queries compare with, on the training graphs."""
    found, wanted, others, questions = [], [], 0, 0
    for path in sorted((data / "spider4sparql/train").glob("*.ttl.gz")):
        examples = read_lines(path.with_name(path.name.replace(".ttl", ".jsonl")))
        with Workspace.build(path) as workspace:
            linked = NameLinker(workspace.names).link([example["question"] for example in examples])
        for example, links in zip(examples, linked, strict=True):
            values = {fold(value) for _, value in re.findall(r"""= *(["'])(.*?[A-Za-z].*?)\1""", example["sparql"])}
            found += [links] * len(values)
            wanted += values
            questions += not values
            others += not values and any(link.score >= LIKELY for link in links)
    report("spider4sparql values", found, wanted, lambda link: fold(link.node.label))
    print(f"spider4sparql: {others / questions:.1%} of {questions} questions without a value have a likely link")


def slip(name: str, rng: random.Random) -> str:
    """Drop, double, swap or replace a letter of the longest word."""
    word = max(name.split(), key=len)
    at = rng.randrange(len(word) - 1)
    pair = rng.choice([word[at + 1], word[at] * 2 + word[at + 1], word[at + 1] + word[at], "x" + word[at + 1]])
    return name.replace(word, word[:at] + pair + word[at + 2 :])


CARELESS: dict[str, Callable[[str, random.Random], str]] = {
    "lower case, no accents": lambda name, _: fold(name),
    "misspelt": slip,
    "first and last word": lambda name, _: f"{name.split()[0]} {name.split()[-1]}",
    "last word": lambda name, _: name.split()[-1],
    "another first word": lambda name, rng: f"{rng.choice(['Ottoline', 'Bartek', 'Nkechi'])} {name.split()[-1]}",
    "another last word": lambda name, rng: f"{name.split()[0]} {rng.choice(['Dupont', 'Okafor', 'Lindqvist'])}".lower(),
}


def careless(data: Path, _: str) -> None:
    """Names of a few words, changed by rule. The last two rules name strangers, so there `likely` should be low."""
    for file, predicate in (("nobel.ttl", RDFS_LABEL), ("nomisma.nt.gz", SKOS_LABEL)):
        with Workspace.build(data / "graphs" / file) as workspace:
            rows = workspace.graph.query(f"SELECT DISTINCT ?node WHERE {{ ?node <{predicate}> ?label }}").rows
            labels = {label for label in workspace.names.labels([row[0] for row in rows]) if label}
            rng, linker = random.Random(0), NameLinker(workspace.names)
            names = rng.sample(sorted(filter(re.compile(r"\w{3,}( [\w.]+){0,2} [^\W\d]{4,}").fullmatch, labels)), 500)
            for rule, change in CARELESS.items():
                questions = [rng.choice(FRAMES).format(change(name, rng)) for name in names]
                report(f"{file.split('.')[0]}: {rule}", linker.link(questions), names, label_of)


def scale(data: Path, part: str) -> None:
    """Freebase's names, alone and among new names that recombine their words."""
    with gzip.open(data / "freebase/facts.nt.gz", "rt", encoding="utf-8") as lines:
        labels = [line.split('"')[1] for line in lines if RDFS_LABEL in line]
    questions = [example["question"] for example in read_lines(data / f"freebase/facts.{part}.jsonl.gz")]
    rng, words = random.Random(0), " ".join(labels).split()
    for size in (100_000, 1_000_000):
        while len(labels) < size:
            labels.append(" ".join([*rng.choices(words, k=rng.randint(1, 3)), slip(rng.choice(words) + "en", rng)]))
        with tempfile.TemporaryDirectory() as folder:
            engine = create_engine(f"sqlite:///{folder}/names.db")
            metadata.create_all(engine)
            nodes = [Node(Term(f"urn:{n}"), label, (0,), 1, (Name(label, "label"),)) for n, label in enumerate(labels)]
            write_names(engine, "scale", nodes)
            del nodes
            start = time.process_time()
            names = NameIndex(engine, "scale")
            opened = f"{names.size:,} keys open in {1_000 * (time.process_time() - start):.1f} ms"
            print(f"{size:,} names: {opened}; {milliseconds(NameLinker(names), questions)}")
            engine.dispose()


def main() -> None:
    measures = {measure.__name__: measure for measure in (freebase, kgclue, spider, careless, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--part", choices=["valid", "test"], default="valid")
    parser.add_argument("--only", nargs="+", choices=measures, default=list(measures))
    arguments = parser.parse_args()
    for name in arguments.only:
        measures[name](arguments.data, arguments.part)


if __name__ == "__main__":
    main()
