"""Fuzzes kbqa's own parsers with atheris: `python benchmarks/fuzz.py [TARGET...]`.

A parser may refuse its input with a KbqaError. Any other exception, a broken property, or an input that takes seconds
is a finding: it is printed, and the exit status is 1.
"""

import argparse
import logging
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

import atheris

from kbqa.errors import KbqaError, StoreError

Target = Callable[[str], None]
Setup = tuple[Target, list[str]]  # with the inputs to start from

_GRAPH = """@prefix : <http://e/> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
:a a :City ; :name "A" ; :area 3.5 ; :founded "1845-12-29"^^xsd:date ; :near :b . :b a :City ; :area 7 ."""


def numbers(folder: Path) -> Setup:
    from kbqa.programs.quantities import find_quantities, read_date, read_number

    def check(text: str) -> None:
        read_number(text)
        read_date(text)
        end = 0
        for mention in find_quantities(text):
            assert end <= mention.start < mention.end <= len(text)
            end = mention.end

    return check, [
        "between $1,200.50 and 3 million, -4e3 or 12% of two hundred and five",
        "half a billion, one and a half dozen, 1990-95, 300 to 200 BC, 5km, 2.5bn",
    ]


def dates(folder: Path) -> Setup:
    from kbqa.graph.tables.cells import read_values

    quantities, _ = numbers(folder)

    def check(text: str) -> None:
        for part in (cells := text.split("|")):
            quantities(part)
        read_values(cells)

    return check, [
        "from 5 March 1950 to Aug. 8th, 1986|the 1990s|19th century|2024年2月13日|03/2021",
        "2024-02-13T10:00:00+01:00|13/02/2024|Mon, 2/13/2024 3:04 PM|13.02.2024|13 Feb 2024 10:00 UTC",
        "(1.234,5 €)|1.5E+3|$12|1'234-",
    ]


def programs(folder: Path) -> Setup:
    from kbqa.graph.terms import Term
    from kbqa.programs.execution import Executor
    from kbqa.programs.syntax import check_program, format_program, parse_program
    from kbqa.state import Question
    from kbqa.workspace import Workspace

    (folder / "graph.ttl").write_text(_GRAPH)
    workspace = Workspace.build(folder / "graph.ttl")
    schema = workspace.schema

    def check(text: str) -> None:
        program = parse_program(text, schema, lambda name: [Term("http://e/a")] * (name == "A"))
        check_program(program, schema)
        assert parse_program(format_program(program, schema), schema) == program
        try:
            Executor(workspace.graph, schema, workspace.names.labels).answer(Question("?"), program)
        except StoreError as error:
            raise AssertionError("a well-typed program gave a query that the store refuses") from error

    return check, [
        'all(city).where(area >= "2.5 million" or not has(near["A"])).largest(count(^near/near), 3).count()',
        '{"A", <http://e/b>}.without(ends(^near)).table(it, name, sum(near/area)).descending(area)',
        "all(city).where(area = 1..2e3 and founded < 1900-01-31).summary(count(), average(area))",
        'difference("A".maximum(area), all(city).where(name contains "a\\n").minimum(`area`)) # why',
        'text("A").or("5"^^<http://e/t>).or("Rot"@de).follow(^name).exists()',
    ]


def tables(folder: Path) -> Setup:
    from kbqa.datasets.examples import read_examples
    from kbqa.graph.sources import read_quads
    from kbqa.indexing.sources import sorted_sources
    from kbqa.pipelines.synonyms import read_synonyms

    def check(text: str) -> None:
        (path := folder / "table.txt").write_bytes(text.encode())
        sorted_sources(path, False)
        for read in (read_examples, read_synonyms, lambda file: list(read_quads(file))):
            with suppress(KbqaError):
                read(path)

    return check, [
        'Staff\n\nid,name,pay,hired,manager\n1,"Ada, B",1.5,2024-02-13,\n2,Bob,(3),13/02/2024,1\nTotal,,4,,\n',
        "subject|predicate|object\nJaws|rdfs:label|Jaws\n<http://e/a>|year|1975\n",
        "sep=;\nquestion;answers\nWho is it?;\"['a', 2]\"\nHow many?;1,5\n",
        "m.1\ta.b.c\tm.2\twho is this one\n",
        "- staff, crew = employee # ours\n",
    ]


def terms(folder: Path) -> Setup:
    from kbqa.graph.embedded import EmbeddedGraph
    from kbqa.graph.terms import Term
    from kbqa.graph.writer import write_term

    graph = EmbeddedGraph.from_quads([], None)

    def check(text: str) -> None:
        for term in (Term(text, "literal"), Term(text), Term(text, "literal", f"urn:type:{text}")):
            with suppress(KbqaError):
                written = write_term(term)
                try:
                    rows = graph.query(f"SELECT ?x {{ VALUES ?x {{ {written} }} }}").rows
                except KbqaError as error:
                    raise AssertionError(f"the store refuses {written}") from error
                assert rows == [(term,)]

    return check, ['a "b" \\u0041 \\\n', "http://e/a%20b?c#d"]


def sentences(folder: Path) -> Setup:
    from kbqa.state import Passage
    from kbqa.text.documents import Document
    from kbqa.text.markdown import sections_of
    from kbqa.text.passages import LONGEST_PARAGRAPH, paragraphs_of, sentences_of

    def check(text: str) -> None:
        found = sentences_of(Passage("", text))
        assert "".join(found) == (text if text.strip() else "")
        assert all(len(sentence) <= LONGEST_PARAGRAPH for sentence in found)
        kept = "".join(paragraph.text for paragraph in paragraphs_of(Passage("", text)))
        assert re.sub(r"\s", "", kept) == re.sub(r"\s", "", text)
        list(sections_of(Document("notes", text, Path("notes.md"))))

    return check, [
        'Dr. Ada met\r\nBob (in 1990). "Why?" he said:\n\n1. One\n- two。三',
        "---\ntitle: T\n---\n# A\n\n## B\n> 3. **c** <b>d</b><br>\n\n| x | y |\n|-|-|\n| 1 | 2 |\n\n```\nz\n```",
        '<table><tr><th>a<td>b</table><ol start="2"><li><img alt="c"></ol><h1>d<!-- e -->',
    ]


TARGETS = {target.__name__: target for target in (numbers, dates, programs, tables, terms, sentences)}


def fuzz(name: str, folder: Path, seconds: int) -> None:
    """Ends the process."""
    logging.disable(logging.WARNING)
    with atheris.instrument_imports(include=["kbqa"]):
        check, seeds = TARGETS[name](folder)
    (corpus := folder / "corpus").mkdir()
    for number, seed in enumerate(seeds):
        check(seed)
        (corpus / str(number)).write_text(seed, encoding="utf-8")

    deadline, counter = time.process_time() + seconds, count(1)

    def one(data: bytes) -> None:
        tried = next(counter)
        if time.process_time() > deadline:  # libFuzzer's own limit is in wall time
            print(f"{tried:,} inputs, no finding", flush=True)
            os._exit(0)
        with suppress(KbqaError):
            check(data.decode(errors="ignore"))

    # Regular expressions hide their branches from the fuzzer, so it is given the pieces that they look for.
    pieces = sorted({piece for seed in seeds for piece in re.findall(r"\w+|\W", seed)} | {"0000", "9999", "e99"})
    escaped = ("".join(f"\\x{byte:02x}" for byte in piece.encode()) for piece in pieces)
    (folder / "pieces").write_text("".join(f'"{piece}"\n' for piece in escaped))
    options = [f"-dict={folder}/pieces", f"-artifact_prefix={folder}/found-", "-max_len=2000", "-timeout=10"]
    atheris.Setup([sys.argv[0], str(corpus), *options], one)
    atheris.Fuzz()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(TARGETS), metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=20, help="of CPU time for each")
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.folder:
        fuzz(options.targets[0], options.folder, options.seconds)
    failed = False
    for name in options.targets:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, __file__, name, f"--seconds={options.seconds}", f"--folder={folder}"]
            environment = os.environ | {"TMPDIR": folder}  # the process cannot clean up after itself
            run = subprocess.run(command, capture_output=True, text=True, errors="replace", env=environment)
            found = [path.read_bytes().decode(errors="ignore") for path in Path(folder).glob("found-*")]
        print(f"{name}:", *map(ascii, found), (run.stdout or run.stderr).strip()[-2_000:], flush=True)
        failed |= bool(run.returncode)
    sys.exit(failed)


if __name__ == "__main__":
    main()
