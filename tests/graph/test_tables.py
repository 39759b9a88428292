import csv
import io
from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyoxigraph import Literal, NamedNode

from kbqa.errors import InputError
from kbqa.graph.embedded import EmbeddedGraph
from kbqa.graph.sources import read_quads
from kbqa.graph.tables.naming import ENTITY, cell_text, escape
from kbqa.graph.vocabulary import LABEL, TYPE, XSD
from kbqa.textfiles import read_json_lines, read_rows


def facts(*paths, **options):
    """The stored facts by label. A node is shown as `<label>`, and a typed value with its datatype."""
    quads = list(EmbeddedGraph.from_quads(read_quads(paths, **options), None).quads())
    labels = {quad.subject: quad.object.value for quad in quads if quad.predicate == LABEL} | {TYPE: "a"}
    found = defaultdict(set)
    for subject, predicate, value, _ in quads:
        if isinstance(value, Literal):
            shown = f"{value.value} {value.datatype.value.removeprefix(XSD)}".removesuffix(" string")
        else:
            shown = f"<{labels.get(value, value.value)}>"
        if predicate != LABEL:
            found[labels.get(predicate, predicate.value)].add((labels.get(subject, subject.value), shown))
    return dict(found)


@pytest.mark.parametrize("separator", ["\t", ",", ";", "|", " ||| ", ", "])
@pytest.mark.parametrize("above", ["", "Subject~Predicate~Object\n", "My films\n\nhead~relation~tail\n"])
def test_triples_however_they_are_saved(write, separator, above):
    text = above + "Jaws~directed_by~Steven S.\n\n1941~directed_by~Steven S.\r\nJaws~year~1975\nDumbo~year~1941\n"
    assert facts(write("kb.txt.gz", "\ufeff" + text.replace("~", separator))) == {
        "directed by": {("Jaws", "<Steven S.>"), ("1941", "<Steven S.>")},
        "year": {("Jaws", "1975 integer"), ("Dumbo", "1941 integer")},
    }


def test_triples_keep_the_text_of_their_cells(write):
    rows = ['"Al" Y|zip|01234', "a|zip|1.50", "7|next|8", "8|next|7", "A|see|http://e/x", "<urn:x:y>|rdfs:label|Y"]
    assert facts(write("kb.txt", "\n".join([*rows, "urn:x:y|see|a"]))) == {
        "zip": {('"Al" Y', "01234"), ("a", "1.50")},
        "next": {("7", "<8>"), ("8", "<7>")},
        "see": {("A", "<http://e/x>"), ("Y", "<a>")},
    }


def test_cells_that_look_the_same_are_one_node(write):
    graph = EmbeddedGraph.from_quads(read_quads(write("kb.txt", "a|p|Zoë B\nZoe\u0308\xa0B|p|c")), None)
    assert len(graph.query("SELECT ?c { ?a <urn:kbqa:relation/p>/<urn:kbqa:relation/p> ?c }").rows) == 1


def test_cells_that_look_the_same_link_rows(write):
    staff = write(
        "staff.csv", 'name,city,zip\nAda,Sa\u0303o\xa0Paulo\u200b,="01310"\n\ufeffname,city,zip\nBo,Oslo\0,="0150"'
    )
    found = facts(staff, write("cities.csv", "name,size\nSão Paulo,12\nOslo,1"))
    assert found["city"] == {("Ada", "<São Paulo>"), ("Bo", "<Oslo>")}
    assert found["zip"] == {("Ada", "01310"), ("Bo", "0150")}


@pytest.mark.parametrize(
    "text",
    [
        "| name | age |\n|:---|---:|\n| Ada | 36 |",
        " name | age\n------+-----\n Ada  |  36",
        "```csv\nname,age\nAda,36\n```",
    ],
)
def test_rules_and_fences_are_no_rows(write, text):
    assert facts(write("staff.txt", text)) == facts(write("staff.csv", "name,age\nAda,36"))


def test_a_time_in_no_zone_stays_text(write):
    assert facts(write("a.csv", "name,at\nAda,2024-02-13 10:00+99"))["at"] == {("Ada", "2024-02-13 10:00+99")}


def test_a_header_gives_the_order_of_a_triple(write):
    assert facts(write("kb.csv", "source,target,relation\na,b,knows")) == {"knows": {("a", "<b>")}}


@settings(derandomize=True)
@given(st.text(min_size=1))
def test_any_cell_has_an_iri_of_its_own(text):
    assert cell_text(NamedNode(ENTITY + escape(text)).value) == text


def test_an_ordinary_table(write):
    text = "Staff, 2024;;;\n;;;\nFirst name;SURNAME;zipCode;Active\nAda;Byron;01234;TRUE\nBo;Li;;false\n\nSource: HR"
    assert facts(write("Staff_Members.csv", text)) == {
        "a": {("Ada Byron", "<staff members>"), ("Bo Li", "<staff members>")},
        "first name": {("Ada Byron", "Ada"), ("Bo Li", "Bo")},
        "surname": {("Ada Byron", "Byron"), ("Bo Li", "Li")},
        "zip code": {("Ada Byron", "01234")},
        "active": {("Ada Byron", "true boolean"), ("Bo Li", "false boolean")},
    }


def test_namesakes_stay_apart(write):
    assert (
        len(
            list(
                EmbeddedGraph.from_quads(read_quads(write("t.csv", "name,age\nAda,1\nAda,2")), None)
                .query("SELECT ?s { ?s a ?c }")
                .rows
            )
        )
        == 2
    )


def column(write, cells):
    return write("t.csv", "name;x\n" + "\n".join(f"r{n};{cell}" for n, cell in enumerate(cells)))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "1.234", "n/a"], ["1.5 decimal", "1234 integer"]),
        (["1,234.50", "1,234", "12,34,567"], ["1234.5 decimal", "1234 integer", "1234567 integer"]),
        (["1\u202f234,5 €", "−2 €", "1'000"], ["1234.5 decimal", "-2 integer", "1000 integer"]),
        (["$1,000,000", "($2.50)", "1.5E+3"], ["1000000 integer", "-2.5 decimal", "1500 integer"]),
        (["0.125", "1.234"], ["0.125 decimal", "1.234 decimal"]),
        (["$5", "€5"], ["$5", "€5"]),
        (["NA", "NO"], ["NA", "NO"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["1", "2", "3", "many"], ["1 integer", "2 integer", "3 integer", "many"]),
        (["13/02/2024", "01/02/2024"], ["2024-02-13 date", "2024-02-01 date"]),
        (["2/13/2024", "1/2/2024 3:04 PM"], ["2024-02-13 date", "2024-01-02T15:04:00 dateTime"]),
        (["01.02.2024", "2024/02/01", "2024-02-01 00:00:00"], ["2024-02-01 date"] * 3),
        (["1 Feb 2024", "February 1st, 2024", "01-FEB-2024"], ["2024-02-01 date"] * 3),
    ],
)
def test_columns_are_typed_by_their_values(write, cells, expected):
    assert [value for _, value in sorted(facts(column(write, cells))["x"])] == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["5", "1.234"], "line 3: '1.234' in the column 'x' could hold a decimal mark"),
        (["1.5", "1,5", "1,234"], "line 4: '1,234'"),
        (["01/01/2024", "01/02/2024"], "line 3: '01/02/2024' .* YYYY-MM-DD"),
        (["13/02/55"], "line 2: .* century"),
    ],
)
def test_ambiguous_values_are_refused(write, cells, message):
    with pytest.raises(InputError, match=message):
        facts(column(write, cells))


def test_one_column_settles_anothers_convention(write):
    assert facts(write("t.csv", "name;x;y\nr;1.234;0,5"))["x"] == {("r", "1234 integer")}


def test_keys_of_other_tables_become_links(write):
    staff = write("staff.csv", "id,name,department_id,manager_id,floor,site\n1,Ada,2,,1,Oslo\n2,Bo,1,1.0,2,Rome")
    found = facts(staff, write("departments.csv", "id,name\n1,Sales\n2,Lab"), write("c.csv", "name,n\nOslo,1\nRome,2"))
    assert found["department"] == {("Ada", "<Lab>"), ("Bo", "<Sales>")}
    assert found["manager"] == {("Bo", "<Ada>")}
    assert found["site"] == {("Ada", "<Oslo>"), ("Bo", "<Rome>")}
    assert found["floor"] == {("Ada", "1 integer"), ("Bo", "2 integer")}


@pytest.mark.parametrize(
    ("text", "entry"),
    [("First name,Last Name\nAda,Secret", "last name"), ("Ada,has_illness,Secret\nAda,knows,Bo", "has_illness")],
)
def test_excluded_cells_name_nothing(write, text, entry):
    stored = " ".join(
        map(str, EmbeddedGraph.from_quads(read_quads(write("t.csv", text), exclude=[entry]), None).quads())
    )
    assert "Ada" in stored and "Secret" not in stored


def test_a_table_that_could_be_either_needs_the_option(write):
    path = write("t.csv", "ada,knows,bo\ncy,likes,di")
    with pytest.raises(InputError, match="--table triples or --table rows"):
        facts(path)
    assert facts(path, table="triples") == {"knows": {("ada", "<bo>")}, "likes": {("cy", "<di>")}}
    assert facts(path, table="rows")["knows"] == {("cy", "likes")}


@pytest.mark.parametrize(
    "text",
    [
        "name,team,city\nAda,red,Oslo",
        "country,capital,currency\nPeru,Lima,Sol\nCuba,Havana,Peso",
        "a,b,c\nx,1,y\nx,2,z",
        "part,colour,shop\n" + "".join(f"p{n},red,s{n}\n" for n in range(20)),
    ],
)
def test_obvious_rows_need_no_option(write, text):
    assert "a" in facts(write("t.csv", text))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a|p|b\nb|p|c\nc|p\n", "line 3: a triple has 3 cells"),
        ("a|p\nb|p|c\nc|p|d\n", "line 1: a triple has 3 cells"),
        ("a|p|b\n|p|c\n", "line 2: a triple needs a subject"),
        ("name,age\nAda,1\nBo,2\nLi, Cy,3\n", "line 4: 3 cells under a header of 2"),
        ('name,age\nAda,1\n"Bo,2\nCy,3', "line 3: broken quoting"),
        ("1,Ada,Oslo,x\n2,Bo,Oslo,y", "line 1: .* add a header"),
        ("name,age\nZoë,1".encode("latin-1"), "line 2: not UTF-8"),
        ("name,age\n,years\nAda,1", "line 2: .* units"),
        ("subject,predicate,object,source\na,b,c,d", "--table"),
        ("subject,predicate,object\na,b,", "no row has an object"),
        ("name,age\n", "no rows"),
        ("Some prose.\nMore prose.", "found no tab"),
        ("\n\n", "empty"),
    ],
)
def test_a_broken_table_is_named_with_its_line(write, content, message):
    with pytest.raises(InputError, match=message):
        facts(write("t.csv", content))


CELL = st.text('ab,;|\t"\n ', max_size=6).map(lambda text: f"x{text}y")


@settings(derandomize=True, deadline=None)
@given(rows=st.lists(st.lists(CELL, min_size=3, max_size=3), min_size=1, max_size=4), separator=st.sampled_from(",;\t"))
def test_what_a_csv_writer_writes_is_read_back(tmp_path_factory, rows, separator):
    rows, text = [["h1", "h2", "h3"], *rows], io.StringIO()
    csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL).writerows(rows)
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    assert [row.cells for row in read_rows(path)] == rows


def test_rows_keep_their_line_numbers(write):
    assert read_rows(write("t.csv", 'sep=:\n:a:b:\n\n:"1\n2":3:\n:4:5:')) == [
        (2, ["a", "b"]),
        (4, ["1\n2", "3"]),
        (6, ["4", "5"]),
    ]


def test_a_bad_json_line_can_be_passed_over(write):
    path = write("q.jsonl", b'\xef\xbb\xbf{"a": 1}\r\n\n{oops\n"\xff"\n' + b"[" * 99999 + b"\n2")
    lines = {number: getattr(value, "line", value) for number, value in read_json_lines(path, keep_going=True)}
    assert lines == {1: {"a": 1}, 3: 3, 4: 4, 5: 5, 6: 2}
    with pytest.raises(InputError, match="line 3: not valid JSON"):
        list(read_json_lines(path))
