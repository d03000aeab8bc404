"""A digest of everything that shapes a model's reply."""

import json
from difflib import SequenceMatcher

from agentkernel.core.store.chunks import digest, short_digest
from agentkernel.models.base import Message, Model, Request

_MODEL_OPTIONS = ("_server", "base_url", "temperature", "top_p")


def request_key(model: Model, request: Request, messages: list[Message], sent: Request) -> str:
    """Equal keys mean equal requests to the same model.

    `messages` stand for those of `request`, and `sent` is what the user's hook made of it.
    """
    parts: list[object] = [
        *_model(model),
        [sent.purpose, sent.agent, sent.schema, sent.max_tokens, sent.seed, sent.prefill, sent.stop],
        messages,
        [] if sent.messages == request.messages else _edits(request.messages, sent.messages),
    ]
    # Only if they are there, so that stored keys still match.
    parts += filter(None, [sent.sampling.given(), sent.tools and [sent.tools, sent.tool_choice]])
    return digest(json.dumps(parts, default=str).encode())


def model_identity(model: Model) -> str:
    """A digest of the model and its server."""
    return short_digest(json.dumps(_model(model), default=str))


def _model(model: Model) -> list[object]:
    name = getattr(model, "spec", None) or model.name  # the embedded model has no other until it is loaded
    return [name, [getattr(model, option, None) for option in _MODEL_OPTIONS]]


def _edits(before: list[Message], after: list[Message]) -> list[tuple[list[str], list[str]]]:
    """The lines that were taken out, with those put in their place."""
    old, new = (json.dumps(messages, default=str).split("\\n") for messages in (before, after))
    operations = SequenceMatcher(None, old, new).get_opcodes()
    return [(old[a:b], new[c:d]) for tag, a, b, c, d in operations if tag != "equal"]
