"""Users' pictures: reading them, finding those of a dataset, and remembering what was computed from them."""

import hashlib
import io
import threading
import warnings
import zipfile
import zlib
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from kbqa.errors import InputError

ImageSource = Path | bytes  # a file, which may lie in a zip archive as `images.zip/7.jpg`, or its content
Features = TypeVar("Features")

FORMATS = ("PNG", "JPEG", "WEBP")
SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
MAX_IMAGE_BYTES = 64 << 20
MAX_PIXELS = 80_000_000
MAX_SIDE = 2_048  # larger pictures are shrunk to this, which is more than any model here looks at
REMEMBERED_IMAGES = 32

_remembered: OrderedDict[tuple[Hashable, str], Any] = OrderedDict()
_remembering = threading.Lock()


def open_image(source: ImageSource) -> Image.Image:
    """The picture upright, in RGB, and on white where it is transparent."""
    return _decode(image_bytes(source), _name(source))


def image_bytes(source: ImageSource) -> bytes:
    try:
        content = source if isinstance(source, bytes) else _read(Path(source))
    except (OSError, ValueError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}", _name(source)) from None
    if len(content) > MAX_IMAGE_BYTES:
        raise InputError(f"is larger than {MAX_IMAGE_BYTES >> 20} MB; save a smaller copy", _name(source))
    return content


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def remembered(source: ImageSource, owner: Hashable, compute: Callable[[Image.Image], Features]) -> Features:
    """What `compute` makes of the picture, unless the same `owner`, such as a model, saw the same content lately."""
    content = image_bytes(source)
    key = (owner, digest(content))
    with _remembering:
        if key in _remembered:
            _remembered.move_to_end(key)
            return _remembered[key]
    features = compute(_decode(content, _name(source)))
    with _remembering:
        _remembered[key] = features
        while len(_remembered) > REMEMBERED_IMAGES:
            _remembered.popitem(last=False)
    return features


class ImageFolder:
    """The pictures of a dataset, in a folder or a zip archive, at any depth. None is read until it is opened."""

    def __init__(self, path: Path) -> None:
        if path.is_dir():
            files = sorted(path.rglob("*"))
        elif zipfile.is_zipfile(path):
            files = [path / name for name in sorted(_archive(path).namelist())]
        else:
            cause = "is neither a folder nor a zip archive of pictures" if path.exists() else "does not exist"
            raise InputError(cause, path)
        self.files = {file.stem: file for file in files if file.suffix.lower() in SUFFIXES and file.name[0] != "."}
        if not self.files:
            raise InputError("holds no PNG, JPEG or WebP picture", path)

    def find(self, name: str) -> Path | None:
        """The picture of this id or file name, whichever format it is now in."""
        return self.files.get(name) or self.files.get(PurePosixPath(name).stem)


def _name(source: ImageSource) -> str:
    return "the image" if isinstance(source, bytes) else str(source)


def _read(path: Path) -> bytes:
    container = None if path.exists() else next((parent for parent in path.parents if parent.is_file()), None)
    if container is None:
        with path.open("rb") as file:
            return file.read(MAX_IMAGE_BYTES + 1)
    try:
        with _archive(container).open(path.relative_to(container).as_posix()) as member:
            return member.read(MAX_IMAGE_BYTES + 1)
    except KeyError:
        raise FileNotFoundError("the archive holds no such file") from None


def _archive(path: Path) -> zipfile.ZipFile:
    return _opened_archive(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _opened_archive(path: Path, _modified: int) -> zipfile.ZipFile:
    # Kept open, because listing an archive of 100,000 pictures takes a second.
    return zipfile.ZipFile(path)


def _decode(content: bytes, name: str) -> Image.Image:
    too_large = InputError(f"has more than {MAX_PIXELS:,} pixels; save a smaller copy", name)
    try:
        with warnings.catch_warnings(action="ignore"):  # of sizes, which are checked here, and of odd EXIF fields
            image: Image.Image = Image.open(io.BytesIO(content), formats=FORMATS)
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            image.draft(None, (MAX_SIDE, MAX_SIDE))
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            image = _in_rgb(image)
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        cause = "is not a PNG, JPEG or WebP picture, or its start is damaged" if content else "is empty"
        raise InputError(cause, name) from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise InputError(f"is damaged or cut short ({error})", name) from None
    image.thumbnail((MAX_SIDE, MAX_SIDE))
    return image


def _in_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow would clip 16 bits to 8 rather than scale them
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if not image.has_transparency_data:
        return image.convert("RGB")
    image = image.convert("RGBA")
    white = Image.new("RGB", image.size, "white")
    white.paste(image, mask=image)
    return white
