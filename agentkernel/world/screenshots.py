"""JPEG screenshots as a notebook shows them, and as a vision model is sent them."""

import base64
import io
from collections.abc import Iterable

Box = tuple[int, int, int, int]
"""The left and top edges, the width and the height."""

_COLOURS = ("#c00000", "#0050c0", "#007030", "#8000a0")


def with_marks(screenshot: bytes, marks: Iterable[tuple[str, Box]]) -> bytes:
    """A JPEG of the screenshot, with a labelled box that shows which element each reference stands for."""
    from PIL import Image, ImageDraw, ImageFont

    image = Image.open(io.BytesIO(screenshot))
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(13)
    for index, (label, (x, y, width, height)) in enumerate(marks):
        if y + height > 0:
            colour, corner = _COLOURS[index % len(_COLOURS)], (x, max(y - 14, 0))
            draw.rectangle((x, y, x + width, y + height), outline=colour, width=2)
            draw.rectangle(draw.textbbox(corner, label, font), fill=colour)
            draw.text(corner, label, fill="white", font=font)
    image.save(buffer := io.BytesIO(), "JPEG", quality=80)
    return buffer.getvalue()


def as_urls(screenshot: bytes | None) -> list[str]:
    """The `images` of a request: a data URL, if there is a screenshot."""
    return [f"data:image/jpeg;base64,{base64.b64encode(screenshot).decode()}"] if screenshot else []


def as_outputs(screenshot: bytes | None) -> list[dict[str, str]]:
    """The `outputs` of a report: a MIME bundle, if there is a screenshot."""
    return [{"image/jpeg": base64.b64encode(screenshot).decode()}] if screenshot else []
