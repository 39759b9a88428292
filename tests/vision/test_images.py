import io
import struct
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image

from kbqa.errors import InputError
from kbqa.vision import images
from kbqa.vision.images import ImageFolder, open_image, remembered


def encoded(image, kind="PNG", **options):
    content = io.BytesIO()
    image.save(content, kind, **options)
    return content.getvalue()


RED = Image.new("RGB", (40, 20), (200, 30, 30))
NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8))


@pytest.mark.parametrize(
    ("content", "colour"),
    [
        (encoded(RED, "JPEG"), (200, 30, 30)),
        (encoded(RED, "WEBP", lossless=True), (200, 30, 30)),
        (encoded(RED.convert("CMYK"), "JPEG"), (200, 30, 30)),
        (encoded(RED.quantize()), (200, 30, 30)),
        (encoded(RED.quantize(), transparency=0), (255, 255, 255)),
        (encoded(Image.new("L", (40, 20), 90)), (90, 90, 90)),
        (encoded(Image.new("1", (40, 20), 1)), (255, 255, 255)),
        (encoded(Image.new("I;16", (40, 20), 90 * 257)), (90, 90, 90)),
        (encoded(Image.new("RGBA", (40, 20), (0, 0, 0, 128))), (127, 127, 127)),
        (encoded(Image.new("LA", (40, 20), (0, 0))), (255, 255, 255)),
    ],
    ids=["jpeg", "webp", "cmyk", "palette", "clear palette", "grey", "1 bit", "16 bits", "alpha", "grey alpha"],
)
def test_every_mode_becomes_the_same_rgb(content, colour):
    image = open_image(content)
    assert (image.mode, image.size) == ("RGB", (40, 20))
    assert image.getpixel((5, 5)) == pytest.approx(colour, abs=3)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_exif_rotation_is_undone(kind):
    upright = RED.copy()
    upright.paste("blue", (0, 0, 16, 20))
    exif = Image.Exif()
    exif[0x0112] = 6
    image = open_image(encoded(upright.transpose(Image.Transpose.ROTATE_90), kind, exif=exif))
    assert image.size == (40, 20)
    assert image.getpixel((4, 10))[2] > 200


def test_a_large_picture_is_shrunk():
    assert open_image(encoded(Image.new("L", (4096, 64)))).size == (2048, 32)


def claiming(side):
    content = encoded(RED)
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"<html>", "not a PNG, JPEG or WebP"),
        (encoded(RED, "GIF"), "not a PNG, JPEG or WebP"),
        *((encoded(NOISE, kind)[:1500], "damaged") for kind in ("PNG", "JPEG", "WEBP")),
        (claiming(10_000), "more than 80,000,000 pixels"),
        (claiming(60_000), "more than 80,000,000 pixels"),
    ],
    ids=["empty", "html", "gif", "cut png", "cut jpeg", "cut webp", "large", "huge"],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, content, cause):
    (tmp_path / "bad.png").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.png: .*{cause}"):
        open_image(tmp_path / "bad.png")


def test_missing_and_overlong_files(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"none\.png: cannot be read"):
        open_image(tmp_path / "none.png")
    monkeypatch.setattr(images, "MAX_IMAGE_BYTES", 100)
    with pytest.raises(InputError, match="is larger than"):
        open_image(encoded(NOISE))


def test_features_are_remembered_by_content_and_owner(tmp_path, monkeypatch):
    path, seen, owner = tmp_path / "a.png", [], object()
    RED.save(path)
    for source in (path, path.read_bytes(), path):
        remembered(source, owner, seen.append)
    assert len(seen) == 1
    monkeypatch.setattr(images, "REMEMBERED_IMAGES", 1)
    NOISE.save(path)
    for source in (path, encoded(RED)):
        remembered(source, owner, seen.append)
    remembered(encoded(RED), object(), seen.append)
    assert len(seen) == 4


def test_a_dataset_is_found_in_a_folder_or_an_archive(tmp_path):
    (tmp_path / "all" / "val").mkdir(parents=True)
    RED.save(tmp_path / "all" / "val" / "7.JPG", "JPEG")
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("images/7.jpg", encoded(RED, "JPEG"))
        archive.writestr("__MACOSX/images/._7.jpg", b"x")
    for folder in (ImageFolder(tmp_path / "all"), ImageFolder(tmp_path / "all.zip")):
        assert open_image(folder.find("7")).size == open_image(folder.find("7.png")).size == (40, 20)
        assert folder.find("8") is None
    with pytest.raises(InputError, match="no such file"):
        open_image(tmp_path / "all.zip" / "8.jpg")
    with pytest.raises(InputError, match="does not exist"):
        ImageFolder(tmp_path / "none")
