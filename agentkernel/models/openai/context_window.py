"""Asking a self-hosted server for its window, which its owner sets and no model name implies."""

from typing import Any

from agentkernel.models.openai.endpoint import Endpoint


def ollama_window(endpoint: Endpoint, name: str) -> int | None:
    """Ollama cuts a long prompt without a word, and tells the window only of a model that is loaded."""
    endpoint.ask("/api/generate", {"model": name, "stream": False})  # with no prompt, this only loads it
    return _find(endpoint.ask("/api/ps"), "models", "name", (name, f"{name}:latest"), "context_length")


def vllm_window(endpoint: Endpoint, name: str) -> int | None:
    return _find(endpoint.ask("/v1/models"), "data", "id", (name,), "max_model_len")


def _find(listing: Any, rows: str, column: str, names: tuple[str, ...], wanted: str) -> int | None:
    try:
        return next(int(row[wanted]) for row in listing[rows] if row[column] in names)
    except (KeyError, StopIteration, TypeError, ValueError):
        return None
