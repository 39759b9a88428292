"""An answer as a picture: a panel for each step, lit where the step looked."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from kbqa.answer import Answer, Attention, Region, Step
from kbqa.errors import InputError
from kbqa.scoring.files import replacing
from kbqa.vision.images import SUFFIXES, ImageSource, open_image

MAX_PANELS = 24
_PANEL, _CANVAS = (480, 480), (480, 320)
_COLUMNS, _GAP, _LINE, _CAPTION_LINES = 3, 12, 20, 3
_DIMMED = 0.35  # the brightness of what a step did not look at
_OUTLINED, _MOST_LABELS = 0.25, 8
_INK, _FAINT, _HIGHLIGHT = "#1a1a1a", "#9a9a9a", "#ffb000"


def draw(answer: Answer, image: ImageSource | None, path: str | Path) -> None:
    """Writes a PNG, JPEG or WebP file. Without an image, the boxes stand on a plain canvas."""
    path = Path(path)
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"a drawing's name must end in one of {', '.join(SUFFIXES)}", path)
    if isinstance(image, Path) and image.exists() and path.exists() and path.samefile(image):
        raise InputError("is the picture that was asked about; name another file for the drawing", path)
    sheet = drawing_of(answer, image)
    with replacing(path) as draft:
        sheet.save(draft)


def drawing_of(answer: Answer, image: ImageSource | None) -> Image.Image:
    shown = answer if answer.status == "answered" else next(iter(answer.alternatives), answer)
    numbered = list(enumerate(shown.steps, 1))
    numbered = numbered if len(numbered) <= MAX_PANELS else [*numbered[: MAX_PANELS - 1], numbered[-1]]
    background = _canvas([step for _, step in numbered]) if image is None else _fitted(open_image(image))
    panels = [(_panel(background, step.attention), f"#{n} {step.question}: {_listed(step)}") for n, step in numbered]
    result = _listed(answer) if answer.status == "answered" else answer.reason
    return _sheet([answer.question, f"{result} (confidence {answer.confidence:.2f})"], panels or [(background, "")])


def _listed(result: Answer | Step) -> str:
    return ", ".join(value.label for value in result.values) or "nothing"


def _fitted(image: Image.Image) -> Image.Image:
    scale = min(_PANEL[0] / image.width, _PANEL[1] / image.height)
    return image.resize((max(round(image.width * scale), 1), max(round(image.height * scale), 1)))


def _regions(attention: Sequence[Attention]) -> list[tuple[Region, float]]:
    """The weakest first, so that stronger ones are drawn over them."""
    return sorted(((target, weight) for target, weight in attention if isinstance(target, Region)), key=lambda p: p[1])


def _corners(region: Region, image: Image.Image) -> tuple[float, float, float, float]:
    left, right = sorted(edge * (image.width - 1) for edge in region.box[::2])
    top, bottom = sorted(edge * (image.height - 1) for edge in region.box[1::2])
    return left, top, right, bottom


def _canvas(steps: Sequence[Step]) -> Image.Image:
    canvas = Image.new("RGB", _CANVAS, "#f2f2f2")
    for region in {region for step in steps for region, _ in _regions(step.attention)}:
        ImageDraw.Draw(canvas).rectangle(_corners(region, canvas), outline=_FAINT)
    return canvas


def _panel(background: Image.Image, attention: Sequence[Attention]) -> Image.Image:
    regions, light = _regions(attention), Image.new("L", background.size)
    strongest = max([_OUTLINED, *(weight for _, weight in regions)])
    for region, weight in regions:
        ImageDraw.Draw(light).rectangle(_corners(region, light), fill=round(255 * weight / strongest))
    panel = Image.composite(background, background.point(lambda level: int(level * _DIMMED)), light)
    pen, font = ImageDraw.Draw(panel), ImageFont.load_default(13)
    for region, weight in [pair for pair in regions if pair[1] >= _OUTLINED * strongest][-_MOST_LABELS:]:
        corners, text = _corners(region, panel), f"{region.label} {weight:.2f}"
        place = max(min(corners[0], panel.width - font.getlength(text)), 0), max(corners[1] - 15, 0)
        pen.rectangle(corners, outline=_HIGHLIGHT, width=2)
        pen.rectangle(pen.textbbox(place, text, font), fill=_HIGHLIGHT)
        pen.text(place, text, _INK, font)
    return panel


def _sheet(headings: Sequence[str], panels: Sequence[tuple[Image.Image, str]]) -> Image.Image:
    columns = min(len(panels), _COLUMNS if len(panels) != 4 else 2)
    across, down = _PANEL[0] + _GAP, panels[0][0].height + _CAPTION_LINES * _LINE + _GAP
    lines = [line for heading in headings for line in _wrapped(heading, columns * across - _GAP)]
    top = len(lines) * _LINE + 2 * _GAP
    sheet = Image.new("RGB", (columns * across + _GAP, top + math.ceil(len(panels) / columns) * down), "white")
    _write(sheet, _GAP, _GAP, lines)
    for number, (panel, caption) in enumerate(panels):
        x, y = _GAP + number % columns * across, top + number // columns * down
        sheet.paste(panel, (x, y))
        _write(sheet, x, y + panel.height + 2, _wrapped(caption, _PANEL[0]))
    return sheet


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width // 8, max_lines=_CAPTION_LINES, placeholder=" ...")


def _write(sheet: Image.Image, x: int, y: int, lines: Sequence[str]) -> None:
    for number, line in enumerate(lines):
        ImageDraw.Draw(sheet).text((x, y + number * _LINE), line, _INK, ImageFont.load_default(15))
