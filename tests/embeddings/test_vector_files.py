import pytest

from kbqa.embeddings import load_vectors, load_word_vectors
from kbqa.errors import InputError


def written(tmp_path, content):
    (path := tmp_path / "vectors.txt").write_bytes(content.encode())
    return path


@pytest.mark.parametrize(
    "content",
    [
        "a 1 2.5\nb/c -3 4e-1",
        "2 2\na 1 2.5 \nb/c -3 4e-1 \n",
        "\ufeffMy vectors\r\n\r\n<a>\t1\t2.5\r\n<b/c>\t-3\t.4\r\n",
        'name,x,y\n"a","1","2.5"\n,,\nb/c,-3,0.4,\n',
        ",0,1\na, 1, 2.5\nb/c, -3, 0.4\n",
        "a;1;2.5\nb/c;-3;0.4\na;1;2.5",
        '"a"\t"1"\t"2.5"\n"b/c"\t"-3"\t"0.4"',
        "a\t1 2.5\nb/c\t-3 0.4",
    ],
)
def test_vectors_made_elsewhere_are_read_and_saved(content, tmp_path):
    load_vectors(written(tmp_path, content)).save(tmp_path / "any.name")
    relations = load_vectors(tmp_path / "any.name").relations
    assert {name: list(row) for name, row in relations.items()} == {"a": [1, 2.5], "b/c": [-3, pytest.approx(0.4)]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 1 2\nb 1\n", "line 2: this vector has 1 numbers, where the first has 2"),
        ("a 1 2\nb 1 2 3\n", "line 2: this vector has 3 numbers"),
        ("a 1 2\nb 1 x\n", "line 2: expected a name and 2 numbers"),
        ("a 1 2\n\nb nan 2\n", "line 3: .* not a finite number"),
        ("a 1 2\na 1 3\n", "line 2: a already has another vector"),
        ("a;1,5;2,5\nb;1,5;2\n", "decimal points"),
        ("1.5 2.5 3\n0.5 1.5 3\n", "no name"),
        ("a\t−1\t2\nb\t1\t2\n", "line 1: expected a name and 2 numbers"),
        ("a,,1,2\nb,3,1,2\n", "line 1: expected a name and 3 numbers"),
        ("", "holds no vectors"),
    ],
)
def test_bad_vector_files_name_the_line(content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_vectors(written(tmp_path, content))


def test_glove_words_may_be_punctuation_or_numbers_and_the_commonest_case_wins(tmp_path):
    words = load_word_vectors(written(tmp_path, ', 1 2\nThe 3 4\nthe 5 6\n1990 7 8\n. . . 9 9\n" 0 1\n'))
    assert [list(words[word]) for word in (",", "the", "1990", ". . .")] == [[1, 2], [3, 4], [7, 8], [9, 9]]
