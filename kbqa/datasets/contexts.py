"""The passages, image or scene that a question brings."""

import base64
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from kbqa.errors import InputError
from kbqa.state import Passage
from kbqa.text.documents import MAX_DOCUMENT_CHARACTERS, passage_of

MAX_PASSAGES = 100_000


def context_of(fields: Mapping[str, Any], folder: Path | None) -> dict[str, Any]:
    """The fields of a `Question`. A relative path starts from `folder`; with None, no path is accepted."""
    context: dict[str, Any] = {}
    if fields.get("passages") not in (None, [], ()):
        context["passages"] = _passages(fields["passages"])
    if (image := fields.get("image")) is not None:
        context["image"] = _image(image, folder)
    if (scene := fields.get("scene")) is not None:
        context["scene"] = _scene(scene, folder)
    if (reasoner := fields.get("reasoner")) is not None:
        if not isinstance(reasoner, str):
            raise InputError("`reasoner` must be a string")
        context["reasoner"] = reasoner.strip().lower() or None
    return context


def _passages(given: Any) -> tuple[Passage, ...]:
    listed = given if isinstance(given, list | tuple) and not isinstance(given, Passage) else [given]
    if len(listed) > MAX_PASSAGES:
        raise InputError(f"a question may bring {MAX_PASSAGES:,} passages. Index more than that as documents")
    passages = tuple(passage for passage in map(passage_of, listed) if passage.text.strip())
    if not passages:
        raise InputError("every passage is empty")
    if sum(len(passage.text) for passage in passages) > MAX_DOCUMENT_CHARACTERS:
        raise InputError(
            f"the passages are longer than {MAX_DOCUMENT_CHARACTERS:,} characters. Index them as documents"
        )
    return passages


def _image(given: Any, folder: Path | None) -> Path | bytes:
    if isinstance(given, bytes):
        return given
    if isinstance(given, str) and given.startswith("data:"):
        try:
            return base64.b64decode(given.partition(";base64,")[2], validate=True)
        except ValueError:
            raise InputError("the data: URL in `image` is not valid base64") from None
    if folder is None:
        raise InputError("`image` must be a URL such as data:image/png;base64,… here; a path is never read")
    if not isinstance(given, str | PathLike) or "\0" in str(given):
        raise InputError("`image` must be the path of a PNG, JPEG or WebP file")
    return _located(given, folder)


def _scene(given: Any, folder: Path | None) -> Mapping[str, Any]:
    if folder is not None and isinstance(given, str | PathLike) and "\0" not in str(given):
        from kbqa.vision.scene import read_scene

        return read_scene(_located(given, folder))
    if not isinstance(given, Mapping):
        raise InputError("`scene` must be a CLEVR or GQA scene: an object with `objects`")
    return given


def _located(path: str | PathLike[str], folder: Path) -> Path:
    """Beside the file that names it, or else in the working folder."""
    return Path(path) if Path(path).exists() and not (folder / path).exists() else folder / path
