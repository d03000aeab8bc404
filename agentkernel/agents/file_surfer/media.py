"""Images for a vision model, and recordings for a transcription model."""

import base64
import io
from collections.abc import Callable
from pathlib import Path

from agentkernel.core.errors import UsageError
from agentkernel.core.store.chunks import digest
from agentkernel.core.text import one_line
from agentkernel.models.openai.endpoint import Endpoint, client_for
from agentkernel.models.openai.providers import PROVIDERS
from agentkernel.world.documents.errors import DocumentError, parsing

MAX_IMAGE_SIDE = 1568
TRANSCRIPTION_SECONDS = 600.0


def image_url(data: bytes) -> str:
    """The picture upright, at a size and in a format that vision models take, without its metadata."""
    from PIL import Image, ImageOps

    with parsing("image"), Image.open(io.BytesIO(data)) as original:
        kind = "jpeg" if original.format == "JPEG" else "png"
        original.thumbnail((MAX_IMAGE_SIDE, MAX_IMAGE_SIDE))
        picture = ImageOps.exif_transpose(original).convert("RGBA")
        page = Image.new("RGB", picture.size, "white")  # or black text on nothing would vanish
        page.paste(picture, mask=picture)
        page.save(saved := io.BytesIO(), kind)
    return f"data:image/{kind};base64,{base64.b64encode(saved.getvalue()).decode()}"


class Transcriber:
    """Turns a recording into text with the model that the user named, or with their function of its path."""

    def __init__(self, model: str | Callable[[Path], str]) -> None:
        provider, _, name = model.partition(":") if isinstance(model, str) else ("", "", "")
        if not callable(model) and not (provider in PROVIDERS and name):
            raise UsageError('transcribe is a model, such as "openai:whisper-1", or a function of a path.')
        self.model = model
        self._heard: dict[str, str] = {}  # so that turning a page costs no second request

    def __call__(self, path: Path, data: bytes) -> str:
        key = digest(data)
        if key not in self._heard:
            text = self.model(path) if callable(self.model) else _request(self.model, path.name, data)
            if not text or not str(text).strip():
                raise DocumentError("has no speech that could be made out.")
            self._heard[key] = str(text)
        return self._heard[key]


def _request(spec: str, name: str, data: bytes) -> str:
    import openai

    kind, _, model = spec.partition(":")
    provider = PROVIDERS[kind]
    endpoint = Endpoint(provider.find_url(), provider.find_key(), TRANSCRIPTION_SECONDS, kind == "openai")
    try:
        reply = client_for(endpoint).audio.transcriptions.create(model=model, file=(name, data))
    except openai.OpenAIError as error:
        raise DocumentError(f"could not be transcribed by {spec}: {one_line(str(error), 200)}") from error
    return str(getattr(reply, "text", reply))
