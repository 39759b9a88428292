import gzip
import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kbqa.datasets.freebase import describe_relations, freebase_id
from kbqa.datasets.simplequestions import SimpleQuestion, find_mention, read_simplequestions
from kbqa.datasets.sqb import Fold, build_fold, build_sqb, check_fold, read_fold
from kbqa.datasets.subjects import describe_subjects, read_facts
from kbqa.datasets.webqsp import read_webqsp
from kbqa.errors import InputError, KbqaError


def questions_of(sizes):
    relations = [f"r{number}" for number, size in enumerate(sizes) for _ in range(size)]
    return [SimpleQuestion(f"line-{at}", "s", name, "o", "q", "") for at, name in enumerate(relations)]


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.integers(3, 12), min_size=12, max_size=40), st.integers(0, 99))
def test_a_fold_keeps_its_promises(sizes, seed):
    questions = questions_of(sizes)
    fold = build_fold(questions, seed)
    assert Counter([*fold.train, *fold.valid, *fold.test]) == Counter(questions)
    counts = fold.counts()
    assert counts["test"]["unseen"] >= round(0.092 * len(questions)) and counts["valid"]["unseen"] > 0
    assert counts["train"]["questions"] >= 0.4 * len(questions)


def test_a_long_tail_is_balanced_as_in_the_paper():
    counts = build_fold(questions_of([1 + 3_000 // (rank + 5) for rank in range(1_000)])).counts()
    assert 0.7 < counts["test"]["unseen"] / counts["test"]["seen"] < 1.4
    assert counts["test"]["seen"] / counts["train"]["questions"] == pytest.approx(1 / 7, abs=0.01)


@pytest.mark.parametrize(("sizes", "cause"), [([50, 50], "3 relations"), ([98, 1, 1], "r0 has 98%")])
def test_what_cannot_be_balanced_says_why(sizes, cause):
    with pytest.raises(InputError, match=cause):
        build_fold(questions_of(sizes))


def test_a_broken_promise_is_caught():
    a, b = questions = questions_of([1, 1])
    with pytest.raises(KbqaError, match="lost or repeated"):
        check_fold(Fold([a], [a], []), questions, set())
    with pytest.raises(KbqaError, match="held-out"):
        check_fold(Fold([a], [], [b]), questions, {"r0"})


def test_the_same_seed_gives_the_same_bytes_and_the_lines_unchanged(data, tmp_path):
    def built(name, seed):
        build_sqb(data, tmp_path / name, seed, folds=2)
        return [path.read_bytes() for path in sorted((tmp_path / name).glob("fold-*/*.txt"))]

    files = built("a", 3)
    assert files == built("b", 3) != built("c", 4) and files[:3] != files[3:]
    original = b"".join(path.read_bytes() for path in data.iterdir())
    assert sorted(b"".join(files[:3]).splitlines()) == sorted(original.splitlines())
    questions = read_simplequestions(data.parent)
    assert read_fold(tmp_path / "a" / "fold-1", questions) == build_fold(questions, 3, 1)
    assert json.loads((tmp_path / "a" / "stats.json").read_text())["folds"][1] == build_fold(questions, 3, 1).counts()
    with pytest.raises(InputError, match="not one of the data set's"):
        read_fold(tmp_path / "a" / "fold-1", questions[1:])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("own.txt", "\ufeffada\temployer\tacme\tWho pays Ada, then?\r\n\r\n"),
        ("own.csv", 'Question;Notes;Relation\n"Who pays Ada, then?";;employer\n'),
        ("own.jsonl", '{"question": "Who pays Ada, then?", "relation": "employer"}\n'),
    ],
)
def test_a_users_own_examples_are_read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert [(q.relation, q.text) for q in read_simplequestions(tmp_path / name)] == [
        ("employer", "Who pays Ada, then?")
    ]


def test_columns_in_another_order_need_a_header(tmp_path):
    (tmp_path / "own.tsv").write_text("Who pays Ada?\tacme\temployer\tada\n")
    with pytest.raises(InputError, match="Add a header"):
        read_simplequestions(tmp_path / "own.tsv")


def test_bad_data_names_its_file_and_line(data):
    with (data / "annotated_fb_data_valid.txt").open("a") as file:
        file.write("a\tb\n")
    with pytest.raises(InputError, match=r"valid\.txt, line 25: has 2 columns"):
        read_simplequestions(data)
    (data / "annotated_fb_data_train.txt").unlink()
    with pytest.raises(InputError, match="has no annotated_fb_data_train"):
        read_simplequestions(data)


def test_side_files_give_mentions_and_candidates(data):
    (data / "mentions.tsv").write_text("split\tline\tmasked_question\tmention\ntest\t2\twho made <e> ?\tit all\n")
    (data / "candidates.tsv.gz").write_bytes(gzip.compress(b"test\t2\ta.b c.d\n"))
    [question] = [each for each in read_simplequestions(data) if each.mention]
    assert (question.id, question.candidates) == ("test-2", ("a.b", "c.d"))
    assert question.text[slice(*question.mention)] == "it all"


def test_a_graph_gives_them_too(data):
    questions, turtle = read_simplequestions(data), data.parent / "graph.ttl"
    turtle.write_text(
        "@prefix : <http://rdf.freebase.com/ns/> . :m.0s0 :shop.item.colour :m.0o1 ; :shop.item.size 4 ; "
        ':shop.item.price 2 ; <http://www.w3.org/2000/01/rdf-schema#label> "Zürich no. 0"@en .',
        "utf-8",
    )
    for graph in ([data.parent / "freebase-FB2M.txt", data.parent / "names.txt"], [turtle]):
        first = describe_subjects(questions, read_facts(graph))[0]
        assert first.candidates == ("shop.item.colour", "shop.item.price", "shop.item.size")
        assert first.text[slice(*first.mention)] == "Zürich No. 0"


def test_a_mention_is_the_longest_name_on_word_boundaries():
    assert find_mention("Who sang Rain, Rain in Ukraine?", ["rain", "rain rain"]) == (9, 19)
    assert find_mention("Where is Ukraine?", ["rain", "!"]) is None


def test_freebase_names():
    spellings = ["www.freebase.com/a/b", "/a/b", "<fb:a.b>", "http://rdf.freebase.com/ns/a.b", "a.b"]
    assert set(map(freebase_id, spellings)) == {"a.b"} and freebase_id("http://x.org/a/b") == "http://x.org/a/b"
    [path], labels = describe_relations(["shop.item.sold_at..shop.sale.town"], {"shop.sale.town": ("", "geo.big_city")})
    assert (path.context, path.label, labels[path.range[0]]) == ("shop item", "sold at, town", "big city")


def test_webqsp_pools_gain_their_gold_relations(tmp_path):
    (tmp_path / "relations.txt.gz").write_bytes(gzip.compress(b"a\nb\nc\n"))
    (tmp_path / "test.txt.gz").write_bytes(gzip.compress(b"3\t1 2\t$ARG1 who made <e> $ARG2\n"))
    assert read_webqsp(tmp_path, "test") == [("who made it", (9, 11), (4,), (0, 2, 4))]
    (tmp_path / "test.txt.gz").write_bytes(gzip.compress(b"4\t1 2\twho\n"))
    with pytest.raises(InputError, match=r"line 1: .* from 1 to 3"):
        read_webqsp(tmp_path, "test")
