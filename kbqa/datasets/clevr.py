"""CLEVR's official question and scene files (Johnson et al. 2017)."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from kbqa.errors import InputError
from kbqa.state import MAX_QUESTION_CHARACTERS, Example, Question
from kbqa.textfiles import FilePath, read_json
from kbqa.vision.images import ImageFolder

_NOTES = ("image_filename", "image_index", "question_family_index", "program")


def fits(document: Any) -> bool:
    questions = document.get("questions") if isinstance(document, dict) else None
    first = questions[0] if isinstance(questions, list) and questions else None
    return isinstance(first, dict) and "image_filename" in first


def read_scenes(paths: Sequence[FilePath]) -> dict[str, Any]:
    """By their pictures' file names, without the suffix. Each is checked when it is used."""
    scenes = {}
    for path in paths:
        document = read_json(path)
        listed = document.get("scenes") if isinstance(document, dict) else None
        if not isinstance(listed, list):
            raise InputError("is not a file of CLEVR scenes, which holds a list called `scenes`", path)
        for number, scene in enumerate(listed, 1):
            if not (name := _picture_name(scene)):
                raise InputError(f"scene {number} has no `image_filename`", path)
            scenes[name] = scene
    return scenes


def examples(
    document: Mapping[str, Any], path: FilePath, scenes: Sequence[Path] = (), images: Path | None = None
) -> list[Example]:
    """The questions whose picture is among `images`, or without those, whose scene is among `scenes`.

    Given both, a question is about its picture, and its scene is the note `scene`, whose centres train the detector.
    """
    if not scenes and images is None:
        raise InputError("CLEVR's questions need their scenes (--scenes FILE) or pictures (--images DIR)", path)
    known, folder = read_scenes(scenes), images and ImageFolder(images)
    found = []
    for number, entry in enumerate(document["questions"]):
        name = _picture_name(entry)
        text = entry.get("question") if name else None
        if not isinstance(text, str) or not 0 < len(text.strip()) <= MAX_QUESTION_CHARACTERS:
            needs = f"an `image_filename` and a `question` of 1 to {MAX_QUESTION_CHARACTERS:,} characters"
            raise InputError(f"question {number + 1} needs {needs}", path)
        key, scene = str(entry.get("question_index", number)), known.get(name)
        notes = {field: entry[field] for field in _NOTES if field in entry}
        question = Question(text, key, image=folder.find(name)) if folder else Question(text, key, scene=scene)
        if question.has_context:
            notes |= {"scene": scene} if scene and folder else {}
            found.append(Example(question, _answers(entry.get("answer")), notes=notes))
    if not found:
        place = images or ", ".join(map(str, scenes))
        raise InputError(f"no question is about a picture in {place}. Name the files of the same split", path)
    return found


def _picture_name(entry: Any) -> str:
    name = entry.get("image_filename") if isinstance(entry, dict) else None
    return PurePosixPath(name).stem if isinstance(name, str) else ""


def _answers(answer: Any) -> tuple[tuple[str]] | None:
    """CLEVR's generator writes truths and numbers as such, and the released files write them as text."""
    if answer is None:
        return None
    return ((("yes" if answer else "no") if isinstance(answer, bool) else str(answer),),)
