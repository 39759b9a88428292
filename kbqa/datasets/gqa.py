"""GQA's official question and scene graph files (Hudson and Manning 2019)."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kbqa.errors import InputError
from kbqa.state import MAX_QUESTION_CHARACTERS, Example, Question
from kbqa.textfiles import FilePath, read_json
from kbqa.vision.images import ImageFolder

_NOTES = ("imageId", "types", "source")


def fits(document: Any) -> bool:
    first = next(iter(document.values()), None) if isinstance(document, dict) else None
    return isinstance(first, dict) and "imageId" in first and "question" in first


def read_scene_graphs(paths: Sequence[FilePath]) -> dict[str, Any]:
    """By image id. Each is checked when it is used."""
    scenes: dict[str, Any] = {}
    for path in paths:
        document = read_json(path)
        if not isinstance(document, dict) or not all(isinstance(s, dict) and "objects" in s for s in document.values()):
            raise InputError("is not a file of GQA scene graphs, which holds scenes with `objects` by image id", path)
        scenes |= document
    return scenes


def examples(
    document: Mapping[str, Any], path: FilePath, scenes: Sequence[Path] = (), images: Path | None = None
) -> list[Example]:
    """The questions whose picture is among `images`, or without those, whose scene is among `scenes`.

    Given both, a question is about its photograph, and its scene is the note `scene`, for training.
    """
    if not scenes and images is None:
        raise InputError("GQA's questions need their scene graphs (--scenes FILE) or photographs (--images DIR)", path)
    graphs, folder = read_scene_graphs(scenes), images and ImageFolder(images)
    found = []
    for key, entry in document.items():
        text = entry.get("question") if isinstance(entry, dict) else None
        if not isinstance(text, str) or not 0 < len(text.strip()) <= MAX_QUESTION_CHARACTERS or "imageId" not in entry:
            needs = f"an `imageId` and a `question` of 1 to {MAX_QUESTION_CHARACTERS:,} characters"
            raise InputError(f"question {key} needs {needs}", path)
        scene, notes = graphs.get(str(entry["imageId"])), {name: entry[name] for name in _NOTES if name in entry}
        if folder:
            question = Question(text, key, image=folder.find(str(entry["imageId"])))
            notes |= {"scene": scene} if scene else {}
        else:
            question = Question(text, key, scene=scene)
        if question.has_context:
            answers = None if entry.get("answer") is None else ((str(entry["answer"]),),)
            found.append(Example(question, answers, notes=notes))
    if not found:
        place = images or ", ".join(map(str, scenes))
        raise InputError(f"no question is about a picture in {place}. Name the files of the same split", path)
    return found
