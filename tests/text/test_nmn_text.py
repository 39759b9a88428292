import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kbqa.state import Example, Passage, Question
from kbqa.text.nmn.context import choose_passages
from kbqa.text.nmn.figures import find_figures
from kbqa.text.nmn.generated import generated_lessons
from kbqa.text.nmn.hints import hints_for
from kbqa.text.nmn.language import DECLINE, GRAMMAR
from kbqa.text.nmn.lessons import lessons_of
from kbqa.text.nmn.text import Text


@pytest.mark.parametrize(
    ("text", "numbers", "dates"),
    [
        ("A 20-yard pass made it 14-7.", [20, 14, 7], []),
        ("It sold twenty-one for $1.5 million, up 3.5%.", [21, 1_500_000, 3.5], []),
        ("On 3 May 1999 it had 1,500 men; on June 4, 12 left.", [1500, 12], ["3 May 1999", "4 June 1999"]),
        ("War came in December 1941. By February it was over.", [], ["December 1941", "February 1942"]),
        ("It ran 1654-67, and again in 2011-12.", [1654, 67], ["1654", "1667", "2011", "2012"]),
        ("Built in 870, it fell two years later, and the next year rose.", [870, 2], ["870", "872", "873"]),
        ("From 44 BC to 14 AD.", [-44, 14], ["44 BC", "14"]),
        ("A 1500-metre race with April Jones. May we go?", [1500], []),
    ],
)
def test_numbers_and_dates_are_found(text, numbers, dates):
    found, moments = find_figures(text)
    assert ([number.value for number in found], list(map(str, moments))) == (numbers, dates)


def test_days_are_counted_across_a_leap_day_and_before_the_year_one():
    days = Text.of_question("From 28 February 2000 to 1 March 2000, or 300 BC to 200 BC.").date_table
    assert days[1, 2] - days[0, 2] == 2
    assert days[2, 4] < days[3, 3] < 0


PIECES = ["how many", "years", "or", "than", "longest", "first", "between", "and", "not", "Who", "did", "total", "May"]
PIECES += ["31", "0", "1990-", "BC", "later", "9" * 400, "1e99", ",", ":", "?", "$", "\ud800", "é", "more", "ships"]


@settings(max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map(" ".join))
def test_any_words_give_well_typed_hints_and_a_table_of_dates(words):
    text = Text.of_question(words)
    assert len(text.date_table) == len(text.date_words)
    for sketch in hints_for(words):
        GRAMMAR.gaps(sketch.program())


def test_the_answer_chooses_among_hints():
    passages = (Passage("", "The dam was built from 1931 to 1936. It has 17 turbines."),)
    answers = ("5", "17 years", "99")
    examples = [Example(Question("How many years did the building take?", passages=passages), ((a,),)) for a in answers]
    assert [[each.module for each in lesson.sketches] for lesson in lessons_of(examples)] == [
        ["duration"],
        ["find-num"],
        [],
    ]


def test_generated_lessons_use_every_trained_module_and_mark_what_they_count():
    lessons = generated_lessons(160)
    used = {module for lesson in lessons for module in lesson.sketches[0].program()}
    assert set(GRAMMAR.operators) - used <= {"read", "find-date", "duration-months", "duration-days"}
    assert DECLINE in used
    counts = [lesson for lesson in lessons if lesson.sketches[0].module == "count"]
    assert all(len(lesson.sketches[0].inputs[0].marks) <= lesson.number for lesson in counts)


def test_passages_are_chosen_to_cover_the_question():
    mill, dam = Passage("Mill", "The Selle mill opened in 1820."), Passage("Dam", "The Wend dam opened in 1931.")
    more, other = Passage("Mill", "It burned down."), Passage("Cheese", "A shop opened in 1990.")
    question = "Which opened first, the Selle mill or the Wend dam?"
    assert choose_passages(question, [other, mill, more, dam, mill]) == (mill, more, dam)
    assert choose_passages("Why?", [Passage("", " "), other, mill]) == (other,)
