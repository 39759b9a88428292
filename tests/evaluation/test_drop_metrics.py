import pytest

from kbqa.answer import Answer, Value
from kbqa.evaluation.drop import metrics, score
from kbqa.state import Example, Question


@pytest.mark.parametrize(
    ("predicted", "gold", "expected"),
    [
        (["1,000"], ["1000.0"], (1, 1)),
        (["-5"], ["5"], (1, 1)),
        (["3.5%"], ["35"], (1, 1)),
        (["five"], ["5"], (0, 0)),
        (["The Green-Bay Packers."], ["green bay packers"], (1, 1)),
        (["Byron"], ["Ada Byron"], (0, 0.67)),
        (["very very old"], ["very old"], (0, 1)),
        (["20 yard pass"], ["30-yard pass"], (0, 0)),
        (["Ben", "Ada"], ["Ada", "Ben"], (1, 1)),
        (["Ada"], ["Ada", "Ben", "Carla"], (0, 0.33)),
        (["x y", "x"], ["x y", "y z"], (0, 0.58)),  # pairing the equal spans first would give 0.5
    ],
)
def test_scores_follow_the_official_script(predicted, gold, expected):
    assert score(predicted, [gold]) == pytest.approx(expected)


def test_the_best_validated_answer_counts_and_a_declined_one_does_not():
    example = Example(Question("How many?"), (("3",),), notes={"validated_answers": [{"number": "2"}]})
    answers = [Answer("", status=status, values=[Value.of_text("2")]) for status in ("answered", "declined")]
    assert metrics([example] * 2, answers) == {"exact_match": 0.5, "f1": 0.5}
