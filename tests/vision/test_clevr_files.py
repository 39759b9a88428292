import json
import zipfile

import pytest

from kbqa.datasets import clevr
from kbqa.errors import InputError
from tests.vision.solids import SCENE


def question(number, answer):
    return {"image_filename": f"CLEVR_val_{number:06}.png", "question": "How many cubes are there?", "answer": answer}


DOCUMENT = {"questions": [question(0, "3") | {"question_index": 7}, question(1, True), question(2, None)]}


@pytest.fixture
def scenes(tmp_path):
    listed = [SCENE | {"image_filename": f"CLEVR_val_{number:06}.png"} for number in (0, 1)]
    (tmp_path / "scenes.json").write_text(json.dumps({"scenes": listed}))
    return [tmp_path / "scenes.json"]


def test_it_knows_its_own_format():
    assert clevr.fits(DOCUMENT)
    assert not any(map(clevr.fits, [[], {"questions": []}, {"questions": [{"id": 1, "question": []}]}]))


def test_questions_get_their_scenes(scenes):
    examples = clevr.examples(DOCUMENT, "questions.json", scenes)
    assert [(each.question.id, each.answers) for each in examples] == [("7", (("3",),)), ("1", (("yes",),))]
    assert examples[0].question.scene["objects"] == SCENE["objects"]


def test_with_pictures_the_scene_is_only_a_note(scenes, tmp_path):
    with zipfile.ZipFile(tmp_path / "images.zip", "w") as archive:
        for number in (1, 2):
            archive.writestr(f"val/CLEVR_val_{number:06}.jpg", b"")
    first, second = clevr.examples(DOCUMENT, "questions.json", scenes, tmp_path / "images.zip")
    assert (first.question.image.name, first.question.scene) == ("CLEVR_val_000001.jpg", None)
    assert first.notes["scene"]["objects"] == SCENE["objects"]
    assert second.answers is None


@pytest.mark.parametrize(
    ("questions", "cause"),
    [
        ([question(0, 1), "text"], "questions.json: question 2 needs"),
        ([question(0, 1) | {"question": " "}], "question 1 needs"),
        ([question(9, 1)], "no question is about a picture in"),
    ],
)
def test_bad_questions_are_named(scenes, questions, cause):
    with pytest.raises(InputError, match=cause):
        clevr.examples({"questions": questions}, "questions.json", scenes)


def test_missing_or_bad_scenes_are_named(tmp_path):
    with pytest.raises(InputError, match="--scenes"):
        clevr.examples(DOCUMENT, "questions.json")
    (tmp_path / "scenes.json").write_text(json.dumps({"scenes": [SCENE]}))
    with pytest.raises(InputError, match=r"scenes\.json: scene 1 has no `image_filename`"):
        clevr.examples(DOCUMENT, "questions.json", [tmp_path / "scenes.json"])
