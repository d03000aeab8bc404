from tests.models.local.conftest import checkpoint, tiny_gguf  # noqa: F401
