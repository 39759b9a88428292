"""Meets the limits of docs/limits.md, each in a process capped in memory and time: `python benchmarks/limits.py`.

A case passes if it gives a result or a kbqa error. Limits of endpoints and HTTP are met by the tests.
"""

import argparse
import gzip
import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import chdir
from multiprocessing import get_context
from pathlib import Path

from kbqa.datasets.examples import question_or_error, read_examples
from kbqa.errors import KbqaError
from kbqa.graph.vocabulary import XSD
from kbqa.pipelines.indexing import index

MEMORY_BYTES, CPU_SECONDS = 4 << 30, 120
_SENTENCE = "Ada Byron met Bob Kahn in room {0} and they spoke of plan {0}. "
_RDF = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://e/">{}</rdf:RDF>'


def written(name: str, parts: Iterable[str]) -> Path:
    with gzip.open(name, "wt", compresslevel=1) if name.endswith(".gz") else Path(name).open("w") as file:
        file.writelines([parts] if isinstance(parts, str) else parts)
    return Path(name)


def indexed(name: str, parts: Iterable[str], **settings: object) -> str:
    with index(written(name, parts), "workspace", **settings) as workspace:
        return f"{workspace.report.facts:,} facts, {workspace.report.paragraphs:,} paragraphs"


def asked(question: str, rows: int = 30, name: str = "Person {}", **settings: object) -> str:
    from kbqa.pipelines import Pipeline

    table = ["id,name,city,age\n", *(f"{n},{name.format(n)},Town {n % 7},{n % 90}\n" for n in range(rows))]
    answer = Pipeline.from_graph(written("people.csv", table), **settings).ask(question, min_confidence=0)
    found = f"{len(answer.values):,} values, {len(answer.evidence)} facts, {len(answer.alternatives)} alternatives"
    return f"{answer.status}, {answer.reason or found}, complete: {answer.complete}"


def ran(program: str) -> str:
    from kbqa.demo import DEMO_GRAPH
    from kbqa.pipelines.answering import Answering
    from kbqa.pipelines.examples import checked_program
    from kbqa.state import Question

    workspace = index(DEMO_GRAPH)
    answer = Answering(workspace).executor.answer(Question("?"), checked_program(program, workspace))
    return f"{len(answer.values):,} values"


def synonyms(count: int) -> Path:
    return written("words.txt", (f"word{number} = Person {number % 30}\n" for number in range(count)))


def wide(columns: int) -> str:
    return indexed("wide.nt", (f'<http://e/a> <http://e/p{number}> "{number}" .\n' for number in range(columns)))


def nested_xml(depth: int) -> str:
    return indexed("a.rdf", _RDF.format("<A><p>" * (depth // 2) + "x" + "</p></A>" * (depth // 2)))


def passages(count: int) -> object:
    question = question_or_error({"question": "Who?", "passages": [_SENTENCE.format(n) for n in range(count)]})
    return getattr(question, "reason", "read")


CASES: dict[str, Callable[[], object]] = {
    "question of 1,000 characters": lambda: asked(("Is Person 3 in Town 2 or over 5, " * 40)[:1_000]),
    "question of 1,000,000 characters": lambda: asked("a " * 500_000),
    "question of 250 rare tokens": lambda: asked("鬱 ¤ " * 250),
    "answer of 12,000 rows": lambda: asked("List all people", 12_000),
    "name of 5,000 things": lambda: asked("What is the age of Sam Carter?", 5_000, "Sam Carter"),
    "100,000 synonyms": lambda: asked("What is the age of word7?", synonyms=synonyms(100_000)),
    "100,001 synonyms": lambda: indexed("a.csv", "name,age\nAda,3", synonyms=synonyms(100_001)),
    "program of 100,000 characters": lambda: ran("all(city)".ljust(100_000)),
    "program 60 steps deep": lambda: ran('"Peru"' + ".follow(borders)" * 60),
    "program 5,000 steps deep": lambda: ran('"Peru"' + ".follow(borders)" * 5_000),
    "program of 999 things": lambda: ran("{" + ",".join(f"<http://e/{n}>" for n in range(999)) + "}.follow(borders)"),
    "program of 300 conditions": lambda: ran(
        f"all(city).where({' or '.join(f'population = {n}' for n in range(300))})"
    ),
    "number of 90,000 digits": lambda: ran(f"all(city).where(population > {'9' * 90_000})"),
    "table of 10 MB": lambda: indexed(
        "a.csv", ["id,name,pay\n", *(f"{n},{'Name ' * 17}{n},{n}\n" for n in range(10**5))]
    ),
    "table past 1 GiB": lambda: indexed("a.csv.gz", ["a,b\n" * (1 << 18)] * 1_025),
    "cell of 16 million characters": lambda: indexed("a.csv", ['name,note\nAda,"', "x" * 16_000_000, '"']),
    "cell of 17 million characters": lambda: indexed("a.csv", ['name,note\nAda,"', "x" * 17_000_000, '"']),
    "20 title rows": lambda: indexed("a.csv", "Title\n" * 20 + "name,age\n" + "Ada,3\n" * 20),
    "200,001 identifiers": lambda: indexed(
        "a.nt", (f'_:a <http://e/id> "{n}"^^<{XSD}int> .\n' for n in range(200_001))
    ),
    "thing of 5,000 relations": lambda: wide(5_000),
    "thing of 100,000 relations": lambda: wide(100_000),
    "XML 126 deep": lambda: nested_xml(126),
    "XML 100,000 deep": lambda: nested_xml(100_000),
    "Turtle 100,000 deep": lambda: indexed("a.ttl", ["<a> <p> ", "[ <p> " * 100_000, "1", "]" * 100_000, "."]),
    "JSON 100,000 deep": lambda: indexed("a.jsonld", "[" * 100_000 + "]" * 100_000),
    "XML entity of 3,000 characters": lambda: indexed("a.rdf", f'<!DOCTYPE r [<!ENTITY e "{"x" * 3_000}">]><r/>'),
    "name of 1,000,000 characters": lambda: indexed("a.csv", ["name,age\n", "Ada " * 250_000, ",3"]),
    "200,000 examples": lambda: len(
        read_examples(written("a.jsonl", [json.dumps({"question": "Who?", "answers": ["Ada"]}) + "\n"] * 200_000))
    ),
    "text of 20 million characters": lambda: indexed(
        "a.txt", "".join(map(_SENTENCE.format, range(300_000)))[:19_999_999]
    ),
    "Markdown of 10 million characters": lambda: indexed("a.md", (f"- **A** & [b](c) {n}\n" for n in range(400_000))),
    "text of 21 million characters": lambda: indexed("a.txt", "word " * 4_200_000),
    "Markdown 5,000 deep": lambda: indexed("a.md", "> " * 5_000 + "x"),
    "100,000 passages": lambda: passages(100_000),
    "100,001 passages": lambda: passages(100_001),
}


def attempt(name: str) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    try:
        outcome = CASES[name]()
    except KbqaError as error:
        outcome = f"refused: {error}"
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"{name:<34}{time.process_time():6.1f} CPU-s{megabytes:6.0f} MB  {str(outcome)[:120]}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases whose names hold one of these")
    words, failed = parser.parse_args().words or [""], False
    for name in (name for name in CASES if any(word in name for word in words)):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            (process := get_context("fork").Process(target=attempt, args=[name])).start()
            process.join()
        if process.exitcode:
            failed = True
            print(f"{name:<34}FAILED with status {process.exitcode}", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
