import gzip
import json

import pytest

from kbqa import Answer, Question
from kbqa.datasets.examples import read_examples, read_questions
from kbqa.errors import InputError

EXPECTED = [("Who wrote Emma?", (("Jane Austen",),)), ("Which rivers cross Mali?", (("Niger",), ("Senegal",)))]
RECORDS = [
    {"question": "Who wrote Emma?", "answers": ["Jane Austen"]},
    {"question": "Which rivers cross Mali?", "answers": ["Niger", "Senegal"]},
]
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        data = content if isinstance(content, bytes) else content.encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", JSON_LINES),
        ("a.jsonl.gz", "\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n")),
        ("a.json", JSON_LINES),
        ("a.txt", JSON_LINES.replace('"answers"', '"Answer"')),
        ("a.json", json.dumps(RECORDS, indent=2)),
        ("a.txt", "Who wrote Emma?\tJane Austen\nWhich rivers cross Mali?\tNiger|Senegal\n"),
        ("a.csv", "question,answers\nWho wrote Emma?,Jane Austen\nWhich rivers cross Mali?,Niger | Senegal\n"),
        (
            "a.csv",
            "Our tests;;\n\nExpected Answer;Answer type;Question Text\nJane Austen;person;Who wrote Emma?\n;;\n"
            "['Niger', 'Senegal'];river;Which rivers cross Mali?\n",
        ),
        ("a.csv", 'question,answer\nWho wrote Emma?,Jane Austen\nWhich rivers cross Mali?,"Niger\nSenegal"\n'),
        ("a.tsv", "Q\tAnswer 1\tAnswer 2\nWho wrote Emma?\tJane Austen\nWhich rivers cross Mali?\tNiger\tSenegal\n"),
    ],
)
def test_every_format_gives_the_same_examples(write, name, content):
    assert [(each.question.text, each.answers) for each in read_examples(write(name, content))] == EXPECTED


def test_rows_values_and_gold_queries_are_kept(write):
    lines = [
        {"id": 7, "question": "a", "answers": [["x", 2.5], [True, None]], "sparql": "ASK {}", "relation": "urn:r"},
        {"question": "b", "answers": []},
        {"question": "c", "answers": 0},
    ]
    first, second, third = read_examples(write("a.jsonl", "\n".join(map(json.dumps, lines))))
    assert (first.question.id, first.sparql, first.relation) == ("7", "ASK {}", "urn:r")
    assert (first.answers, second.answers, third.answers) == ((("x", "2.5"), ("true", "")), (), (("0",),))


def test_qald_is_read_in_the_language_asked_for(write):
    wordings = [{"language": "en", "string": "Who?"}, {"language": "de", "string": "Wer?"}]
    results = {"head": {"vars": ["x"]}, "results": {"bindings": [{"x": {"type": "uri", "value": "urn:a"}}]}}
    questions = [
        {"id": 1, "question": wordings, "answers": [results], "query": {"sparql": "SELECT"}},
        {"id": 2, "question": wordings, "answers": [{"head": {}, "boolean": False}]},
    ]
    path = write("qald.json", json.dumps({"questions": questions}))
    assert [(each.question, each.answers, each.sparql) for each in read_examples(path, "de-AT")] == [
        (Question("Wer?", "1"), (("urn:a",),), "SELECT"),
        (Question("Wer?", "2"), (("false",),), None),
    ]
    with pytest.raises(InputError, match="question 1: no wording in the language 'fr'; it has: en, de"):
        read_examples(path, "fr")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", JSON_LINES + "{oops\n", "line 3: not valid JSON"),
        ("a.jsonl", JSON_LINES + '{"answers": []}', "line 3: `question` is missing"),
        ("a.jsonl", '{"question": "q", "answers": [["a"], ["b", "c"]]}', "line 1: every row"),
        ("a.json", '[\n{"question": "q",\n"answers": }\n]', "line 3: not valid JSON"),
        ("a.csv", "Item,Outcome\nWho wrote Emma?,Jane Austen\n", "line 1: no column is headed `question`"),
        ("a.csv", "question,answer\nWho?,Jane\nWhere?,Paris, Texas\n", "line 3: 3 cells where 2"),
        ("a.csv", "question\nWho wrote Emma?\n", "no question comes with `answers`"),
        ("a.xlsx", b"PK\x03\x04\xff", "is a spreadsheet; save it as CSV"),
        ("a.jsonl", json.dumps(RECORDS, indent=2), "one JSON list.*name the file .json"),
        ("a.csv", "\n", "holds no examples"),
    ],
)
def test_a_broken_file_is_named_with_its_line_and_cause(write, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_examples(write(name, content))


def test_bad_question_lines_become_error_answers_and_the_rest_go_on(write):
    lines = [
        b'{"id": "a", "question": "Who?"}',
        b"{oops",
        b'{"id": "c", "question": "What is this?", "image": 5}',
        b'{"id": "d", "question": "\\ud800"}',
        b"\xff",
        b"[1]",
        b'"Where?"',
    ]
    first, *bad, last = read_questions(write("q.jsonl", b"\n".join(lines)))
    assert (first, last) == (Question("Who?", "a"), Question("Where?"))
    assert all(isinstance(answer, Answer) and answer.status == "error" for answer in bad)
    assert [answer.id for answer in bad] == [None, "c", "d", None, None]
    assert bad[1].reason.startswith("line 3: `image` must be")


@pytest.mark.parametrize("text", ["1. {}\n2. {}", "1)\t{}\n2)\t{}\t", "- {}\n- {}", "Q1: {}\nQ2: {}"])
def test_the_marks_of_a_list_are_no_part_of_its_questions(write, text):
    questions = ["Who won in 1990?", "2 plus 2 is what?"]
    assert [each.text for each in read_questions(write("q.txt", text.format(*questions)))] == questions


def test_semicolons_bring_decimal_commas(write):
    rows = "".join(f"How much?;{cell}\n" for cell in ("12,5", "1.234,50", "0,125", "1,234", "Rome, Italy"))
    read = read_examples(write("a.csv", f"question;answer\n{rows}"))
    assert [each.answers[0][0] for each in read] == ["12.5", "1234.50", "0.125", "1,234", "Rome, Italy"]


def test_a_text_file_holds_one_question_a_line_commas_and_all(write):
    path = write("q.txt", "In Mali, which rivers flow?\n\nIn Peru, which?\n")
    assert list(read_questions(path)) == [Question("In Mali, which rivers flow?"), Question("In Peru, which?")]


@pytest.mark.parametrize(
    ("row", "subject", "relation", "answer"),
    [
        (
            "www.freebase.com/m/0a\twww.freebase.com/book/book/author\twww.freebase.com/m/0b",
            "http://rdf.freebase.com/ns/m.0a",
            "http://rdf.freebase.com/ns/book.book.author",
            "http://rdf.freebase.com/ns/m.0b",
        ),
        (
            "Q1\tR50\tQ2",
            "http://www.wikidata.org/entity/Q1",
            "http://www.wikidata.org/prop/direct/P50",
            "http://www.wikidata.org/entity/Q2",
        ),
        ("Subject\tRelation\tObject\tQuestion\nEmma\tauthor\tJane Austen", None, None, "Jane Austen"),
    ],
)
def test_simplequestions_rows_become_iris(write, row, subject, relation, answer):
    [example] = read_examples(write("facts.txt", row + "\twho wrote emma\n"))
    assert (example.subject, example.relation, example.answers) == (subject, relation, ((answer,),))
