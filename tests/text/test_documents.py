import gzip
import json
import os
import random
import re
from textwrap import fill

import pytest

from kbqa.errors import InputError
from kbqa.indexing.documents import read_collection
from kbqa.indexing.sources import sorted_sources
from kbqa.state import Passage
from kbqa.text import documents
from kbqa.text.collection import Collection
from kbqa.text.passages import LONGEST_PARAGRAPH, LONGEST_TITLE, paragraphs_of, split_sentences, terms_of, windows

PROSE = [
    "The firm was founded by Dr. Ada Byron and J. R. Kahn in Berlin in 1990.",
    "It had 3.5 million users in the U.S. and Canada, e.g. in Ohio, by March 2001.",
    '"Was that enough?"',
    "Nobody at Acme Inc. thought so, and Mr. Wu left for North Sea Oil in 2004.",
    "It closed.",
]
FACTS = ["Ada Byron manages the Berlin office", "Bob Kahn reports to Ada Byron", "Eve Roth joined in 2019"]


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        data = content if isinstance(content, bytes) else content.encode()
        path.write_bytes(gzip.compress(data) if name.lower().endswith(".gz") else data)
        return path

    return write_file


def sentences(text):
    return [" ".join(sentence.split()) for sentence in split_sentences(text)]


def read(*paths):
    """Each paragraph's title and sentences."""
    return [
        (each.title, *(each.evidence(number).text for number in range(len(each.sentences))))
        for each in read_collection((), paths)[0].paragraphs
    ]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", " \n  "])
def test_wrapping_changes_no_sentence(ending):
    for width in range(40, 130):
        assert sentences(fill(" ".join(PROSE), width).replace("\n", ending)) == PROSE, width


@pytest.mark.parametrize(
    "lines",
    [
        FACTS,
        [fact.lower() for fact in FACTS],
        [f"{fact}." for fact in FACTS],
        [f"- {fact}" for fact in FACTS],
        [f"{number}. {fact}." for number, fact in enumerate(FACTS, 9)],
        ["Ada works for Acme Inc.", "Bob takes vitamin C.", "iPhones are made by Apple."],
        ["Annual leave", "Staff get 25 days.", "Sick leave", "Call before nine."],
    ],
)
def test_a_line_can_be_a_sentence(lines):
    assert sentences("\n".join(lines)) == lines


def test_a_heading_stands_apart_from_wrapped_text():
    assert sentences("Our history\n" + fill(" ".join(PROSE), 70)) == ["Our history", *PROSE]


def test_other_scripts_have_their_own_stops():
    assert sentences("他来了。“好！”她说。यह घर है। वह पेड़ है।") == [
        "他来了。",
        "“好！”",
        "她说。",
        "यह घर है।",
        "वह पेड़ है।",
    ]


def test_nothing_is_dropped_and_nothing_is_too_long():
    pieces = [*"  \n\n\r\t\f\u2028.!?:,\"')(-*#。é", "\r\n", "Dr.", "1. ", "Ada", "and", "x" * 400, "so on " * 150]
    for seed in range(400):
        rng = random.Random(seed)
        text = "".join(rng.choices(pieces, k=rng.randrange(1, 80))) + "z"
        assert "".join(split_sentences(text)) == text
        paragraphs = list(paragraphs_of(Passage("t" * 1_000, text)))
        assert "".join(each.text for each in paragraphs).split() == text.split()
        assert all(
            len(each.text) <= 1.5 * LONGEST_PARAGRAPH and len(each.title) == LONGEST_TITLE for each in paragraphs
        )
        assert [each.first for each in paragraphs] == sorted({each.first for each in paragraphs})


def test_text_without_punctuation_is_cut_between_words():
    words = [f"word{number}" for number in range(2_000)]
    paragraphs = list(paragraphs_of(Passage("", " ".join(words))))
    assert [word for each in paragraphs for word in each.text.split()] == words
    assert max(len(each.text) for each in paragraphs) <= LONGEST_PARAGRAPH


@pytest.mark.parametrize(("length", "room"), [(0, 8), (8, 8), (9, 8), (1_000, 200), (5, 1)])
def test_windows_cover_every_token(length, room):
    found = windows(length, room)
    assert {token for window in found for token in window} == set(range(length))
    assert max(map(len, found)) <= room


HANDBOOK = """---
title: "Staff handbook"
owner: Ada
---
<!-- Draft. Do not quote. -->
<p align="center"><img src="logo.png" alt="Our logo"></p>

## Leave

Staff get **25 days** of [leave](http://example.org/leave), as agreed with
Ada Byron &amp; Bob. To ask:

3. Fill in the form.
4. Send it
   - by mail

| Office | Days | |
|---|---|---|
| Berlin | 30 | paid |
| | | |

### Closed on 5 May

### Tools

> > Use a List<String>.<br>Never an array.

```html
<b># no heading</b>
```

<h2>Desks</h2>
<style>td { color: red }</style>
<table><tr><th>Who<th>Where<tr><td><p>Ada</p><td>Room 1</table>

**Owner:** Eve
**Floor:** 2
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n", " \n"])
def test_markdown_reads_as_it_is_shown(write, ending):
    leave, tools, desks = "Leave (Staff handbook)", "Tools (Staff handbook, Leave)", "Desks (Staff handbook)"
    agreed = "Staff get 25 days of leave, as agreed with Ada Byron & Bob."
    assert read(write("a.MD.GZ", "\ufeff" + HANDBOOK.replace("\n", ending))) == [
        ("Staff handbook", '- title: "Staff handbook"', "- owner: Ada"),
        ("Staff handbook", "Our logo"),
        (leave, agreed, "To ask:", "3. Fill in the form.", "4. Send it", "- by mail"),
        (leave, "Office: Berlin; Days: 30; paid."),
        ("Closed on 5 May (Staff handbook, Leave)", "Closed on 5 May"),
        (tools, "Use a List<String>.", "Never an array."),
        (tools, "<b># no heading</b>"),
        (desks, "Who: Ada; Where: Room 1."),
        (desks, "Owner: Eve", "Floor: 2"),
    ]


def test_markdown_keeps_every_word(write):
    openers = ["", "", "# ", "## ", "#### ", "- ", "  - ", "> ", "1. ", "    ", "<div>", "**", "`", "[", "\n", "\n"]
    for seed in range(100):
        rng = random.Random(seed)
        lines = [f"{rng.choice(openers)}w{n}" + rng.choice(["", ".", "\n", "\n---", "\n```"]) for n in range(30)]
        found = re.findall(r"w\d+", str(read(write("a.md", "\n".join(lines)))))
        assert set(found) == {f"w{n}" for n in range(30)}, seed


def test_deep_nesting_is_read_or_refused_but_never_dropped(write):
    def nested(depth):
        return write("deep.md", "".join(f"{'  ' * level}- item {level}\n" for level in range(depth)) + "\nThe end.")

    assert [each[-1] for each in read(nested(50))] == ["- item 49", "The end."]
    with pytest.raises(InputError, match=r"deep.md, line 51: .* nested more than 50 deep"):
        read(nested(51))


def test_what_converters_leave_in_a_text_is_removed(write):
    text = f"\x1b[32m{' '.join(PROSE)}\x1b[0m\0\fZu\u0308rich"
    assert read(write("my_notes.txt", text)) == [("my notes", *PROSE, "Zürich")]


@pytest.mark.parametrize(
    "record",
    [
        {"Title": "Emma", "TEXT": "A novel. By Jane.", "year": 1815},
        {"name": "Emma", "title": None, "body": "A novel. By Jane."},
        {"page_content": "A novel. By Jane.", "metadata": {"title": "Emma"}},
        {"title": "Emma", "sentences": ["A novel.", "By Jane."]},
        ["Emma", "A novel. By Jane."],
    ],
)
def test_records_under_the_names_that_exports_use(write, record, caplog):
    records = [record, {"title": "Stub", "text": ""}]
    for path in write("a.jsonl", "\r\n\r\n".join(map(json.dumps, records))), write("a.json", json.dumps(records)):
        assert read(path) == [("Emma", "A novel.", "By Jane.")]
        assert f"{path}: left out 1 records" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", " \n", "a.txt: is empty"),
        ("a.jsonl", '{"text": " "}', "a.jsonl: is empty"),
        ("a.md", "<!-- to do -->", "a.md: holds no text"),
        ("a.txt", bytes(range(100)), "a.txt: is binary"),
        ("a.txt", "Some text".encode("utf-16-le"), "a.txt: is binary, not text; save it as UTF-8"),
        ("a.txt", "One\nZürich".encode("cp1252"), "a.txt, line 2: not UTF-8"),
        ("a.txt", "word " * 300, "a.txt: is longer than 1,000 characters"),
        ("a.txt.gz", "word " * 3_000, "a.txt.gz: holds more than 4,000 bytes"),
        ("a.html", "<p>Text.</p>", "a.html: cannot be read; save it as"),
        ("a.jsonl", '{"text": "A."}\n{"id": 1, "prose": "B."}', "a.jsonl, line 2: .* has 'id', 'prose'"),
        ("a.jsonl", '[\n {"text": "A."}\n]', "a.jsonl: holds one JSON list"),
    ],
)
def test_a_file_that_cannot_be_used_is_named(write, monkeypatch, name, content, message):
    monkeypatch.setattr(documents, "MAX_DOCUMENT_CHARACTERS", 1_000)
    with pytest.raises(InputError, match=message):
        read(write(name, content))


def test_every_bad_file_is_named_at_once(write):
    with pytest.raises(InputError, match=r"2 documents cannot be used.*\n.*a.txt: is empty\n.*c.md: is binary"):
        read(write("a.txt", ""), write("b.txt", "Fine."), write("c.md", "\0\0"))


@pytest.mark.parametrize("filler", [".", " ", "\n", "[a] ", "<!--", "<a ", "&", "*a ", "(", "a,"])
def test_long_runs_take_no_quadratic_time(write, filler):
    """Each would take minutes if it did."""
    text = f"Start {filler * (30_000 // len(filler))}end"
    assert read(write("a.jsonl", json.dumps({"title": text, "text": "." * 200_000 + text})))
    assert read(write("a.md", text))[0][1].startswith("Start")


@pytest.mark.parametrize(
    ("text", "is_table"),
    [
        ("Jaws|year|1975\nHook|year|1991\n", True),
        ("name\tcity\nAda\tBerlin\nBob\tOslo\n", True),
        ("name, city\nAda Byron, Berlin\nBob Kahn, New York\n", True),
        ('id,name,note\n1,Ada,"Likes tea,\nand cake."\n' + "2,Bob,Is on leave until May.\n" * 9, True),
        ("| name | city |\n|---|---|\n| Ada | Berlin |\n", True),
        ("Ada Byron lives in Berlin, Germany\nBob Kahn lives in Oslo, Norway\n", False),
        ("Ada earns 1,200 euros\nBob earns 3,400 euros\n", False),
        ("Yes, sir.\nNo, madam.\n", False),
        ("1.\tThe court sat\n2.\tThe appeal fails\n", False),
        ("Ada:\tGood morning\nBob:\tHello\n", False),
        ("Emma\tA novel by Jane Austen.\nJaws\tA film of 1975.\n", False),
        ("\tIndented, as in a book.\n\tSo is this.\n", False),
        (fill(" ".join(PROSE), 60), False),
    ],
)
def test_a_text_file_is_a_table_or_prose(write, text, is_table):
    path = write("a.txt", text)
    assert sorted_sources(path, False)[:2] == (([path], []) if is_table else ([], [path]))


@pytest.mark.parametrize("text", ["# Ours\n@prefix : <http://e/> .\n:a :b :c .", '<http://e/a> <http://e/b> "c" .'])
def test_rdf_is_not_taken_for_prose(write, text):
    with pytest.raises(InputError, match=r"graph.txt: holds RDF"):
        sorted_sources(write("graph.txt", text), False)


def test_a_folder_says_what_it_passes_over(write, tmp_path):
    for name in "staff.csv", "old/staff.ttl", "plan.docx", "~$plan.docx", "pay.xlsx", "logo.png", ".git/HEAD.txt":
        write(name, "x")
    write("kb.txt", "a|p|b\nb|p|c")
    write("train.jsonl", '{"question": "Who?", "answers": ["Ada"]}')
    for folder in "berlin", "oslo":
        write(f"{folder}/notes.md", "It rains.")
    graph, found, notes = sorted_sources(tmp_path, False)
    assert graph == [tmp_path / "staff.csv"]
    assert read(*found) == [("notes (berlin)", "It rains."), ("notes (oslo)", "It rains.")]
    assert [note.partition(": ")[2] for note in notes] == ["plan.docx", "pay.xlsx", "train.jsonl", "kb.txt, staff.ttl"]
    with pytest.raises(InputError, match=r"no document. Not read, unless each is named as a source: kb.txt"):
        sorted_sources(write("only/kb.txt", "a|p|b\nb|p|c").parent, False)


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="other systems refuse such a name")
def test_a_file_name_in_another_encoding_can_be_stored(write, tmp_path):
    collection, _ = read_collection((), write(os.fsdecode(b"Z\xfcrich.txt"), "It rains."))
    collection.save(tmp_path / "saved")
    assert Collection.open(tmp_path / "saved").paragraphs[0].title == "Z?rich"


def test_a_saved_collection_finds_what_it_found_before(tmp_path):
    built = Collection.of([*(Passage(f"Fact {n}", fact) for n, fact in enumerate(FACTS)), Passage("", "* * *")] * 2)
    built.save(tmp_path / "saved")
    for collection in built, Collection.open(tmp_path / "saved"):
        assert len(collection) == 4
        assert collection.search(terms_of("Who reported to Ada?"), 5) == [1, 0]
        assert collection.search(["unheard"], 5) == collection.search([], 5) == []
        assert collection.search([], 5, [range(2, 3)]) == [2]
        assert collection.paragraphs[2].text == FACTS[2]
