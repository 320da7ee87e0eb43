"""A dark page to draw on: wrapped text and fitted pictures."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]
Box = tuple[int, int, int, int]

BACKGROUND: Colour = (14, 17, 22)
PANEL: Colour = (30, 35, 44)
TEXT: Colour = (236, 239, 244)
MUTED: Colour = (160, 170, 184)


@cache
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    matplotlib = find_spec("matplotlib")  # found, not imported, which would take half a second
    assert matplotlib and matplotlib.origin
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    path = Path(matplotlib.origin).parent / "mpl-data" / "fonts" / "ttf" / name
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def can_show(text: str) -> bool:
    """Whether the font has its script: Latin, Greek or Cyrillic."""
    return all(ord(letter) < 0x530 or 0x1E00 <= ord(letter) < 0x2300 for letter in text)


class Page:
    def __init__(self, width: int, height: int) -> None:
        self.image = Image.new("RGB", (width, height), BACKGROUND)
        self._draw = ImageDraw.Draw(self.image)

    def fill(self, box: Box, colour: Colour, *, radius: int = 0) -> None:
        self._draw.rounded_rectangle(box, radius, colour)

    def line(
        self,
        x: float,
        y: float,
        text: str,
        size: int,
        colour: Colour = TEXT,
        *,
        bold: bool = False,
        right: bool = False,
        width: int | None = None,
    ) -> int:
        """One line with its baseline at `y`, cut to `width`. Returns how wide it is."""
        font = _font(size, bold)
        text = "".join(
            letter if can_show(letter) or letter in "▲✓" else "·" for letter in text[:200]
        )
        while width and font.getlength(text) > width:
            text = text[:-2] + "…"
        self._draw.text((x, y), text, colour, font, anchor="rs" if right else "ls")
        return round(font.getlength(text))

    def wrap(self, text: str, size: int, width: int) -> list[str]:
        lines = [""]
        for word in text.split():
            longer = f"{lines[-1]} {word}".strip()
            if _font(size, False).getlength(longer) <= width or not lines[-1]:
                lines[-1] = longer
            else:
                lines.append(word)
        return lines

    def picture(self, pixels: NDArray[np.uint8], box: Box) -> None:
        """As large as fits, centred on black."""
        left, top, right, bottom = box
        self.fill(box, (0, 0, 0))
        scale = min((right - left) / pixels.shape[1], (bottom - top) / pixels.shape[0])
        width, height = (max(1, int(side * scale)) for side in pixels.shape[1::-1])
        resized = Image.fromarray(np.ascontiguousarray(pixels)).resize(
            (width, height), Image.Resampling.BICUBIC
        )
        self.image.paste(resized, ((left + right - width) // 2, (top + bottom - height) // 2))
