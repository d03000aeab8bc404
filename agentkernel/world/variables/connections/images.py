"""A database's bytes, stored in chunks beside the pickle."""

from typing import Any

from agentkernel.world.variables.blobs import Blobs, read_into
from agentkernel.world.variables.recipe import Recipe


def image_recipe(image: bytes, blobs: Blobs) -> Recipe:
    return Recipe(make_image, (len(image), blobs.of(image)))


def make_image(size: int, parts: Any) -> bytes:
    image = bytearray(size)
    read_into(memoryview(image), [parts])
    return bytes(image)
