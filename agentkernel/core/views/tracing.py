"""Steps as OpenTelemetry spans, following the GenAI semantic conventions."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from agentkernel.core.secrets import redact
from agentkernel.core.step import USER, Call, Step, ToolCall
from agentkernel.core.store.store import RunRecord

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"

_PROVIDERS = {"azure": "azure.ai.openai", "gemini": "gcp.gemini"}
_ERROR_TYPE = re.compile(r"[\w.]*(Error|Exception)\b")
_NOT_PERFORMED = {"waiting", "denied", "sent_back", "benched"}


@contextmanager
def tracing(record: RunRecord, watchers: list[Callable[[Any], None]]) -> Iterator[None]:
    """A span for one stretch of work on a run, with each step that `watchers` are given beneath it."""
    # Whoever has configured a provider has imported the API, so nobody else pays for it.
    api = sys.modules.get("opentelemetry.trace")
    if api is None or isinstance(api.get_tracer_provider(), api.ProxyTracerProvider | api.NoOpTracerProvider):
        yield
        return
    spans = _Spans(api, record)
    watchers.append(spans.add)
    try:
        with api.use_span(spans.root, True, record_exception=False, set_status_on_exception=False):
            try:
                yield
            except BaseException as error:
                spans.fail(spans.root, type(error).__name__, str(error))
                raise
    finally:
        watchers.remove(spans.add)


class _Spans:
    def __init__(self, api: Any, record: RunRecord) -> None:
        self._api = api
        self._tracer = api.get_tracer("agentkernel")
        self._record = record
        self._content = os.environ.get(CAPTURE, "").lower() in ("true", "span_only", "span_and_event")
        name = record.settings.get("name") or record.settings.get("driver", "run")
        about = {"gen_ai.agent.name": name, "agentkernel.run.parent": record.parent}
        self.root = self._start("invoke_workflow", name, None, None, about)

    def add(self, step: object) -> None:
        if not isinstance(step, Step):
            return
        self.root.set_attribute("agentkernel.run.status", step.status)
        if step.status == "failed":
            self.fail(self.root, "RunFailed", step.reason)
        about = {"agentkernel.step.index": step.index, "agentkernel.step.kind": step.kind}
        if step.agent == USER:
            said = {"agentkernel.step.content": step.content} if self._content else {}
            self.root.add_event(
                f"agentkernel.user.{step.details.get('verb')}", about | said, _ns(step.started)
            )
            return
        about |= {
            "gen_ai.agent.name": step.agent,
            "agentkernel.step.ok": step.ok,
            "agentkernel.step.held": next(
                (key for key in ("waiting", "denied") if key in step.details), None
            ),
            "agentkernel.step.faults": step.details.get("faults"),
        }
        span = self._start("invoke_agent", step.agent, self.root, step.started, about)
        for call in step.calls:
            self._chat(call, span)
        performed = step.kind == "execute" or "action" in step.details
        if performed and step.status != "failed" and not _NOT_PERFORMED & step.details.keys():
            self._tool(step, span)
        if step.status == "failed":
            self.fail(span, "RunFailed", step.reason)
        self._end(span, step)

    def fail(self, span: Any, kind: str, message: str) -> None:
        """An error's message can quote the user's data, so it counts as content."""
        span.set_attribute("error.type", kind)
        span.set_status(self._api.StatusCode.ERROR, redact(message) if self._content else None)

    def _chat(self, call: Call, parent: Any) -> None:
        ending = None if call.reply is None else "length" if call.cut_off else "stop"
        ending = "tool_call" if call.tool_calls and not call.cut_off else ending
        sampling = call.sampling or {}
        about = {
            "gen_ai.provider.name": _provider(self._record.settings, call.model),
            "gen_ai.request.model": call.model,
            "gen_ai.request.seed": self._record.seed,
            **{
                f"gen_ai.request.{name}": sampling.get(name)
                for name in ("temperature", "top_p", "max_tokens")
            },
            "gen_ai.output.type": "json" if call.schema else "text",
            "gen_ai.response.finish_reasons": ending and [ending],
            "gen_ai.usage.input_tokens": call.tokens_in,
            "gen_ai.usage.output_tokens": call.tokens_out,
            "gen_ai.usage.cache_read.input_tokens": call.cached_tokens,
            "gen_ai.usage.cache_creation.input_tokens": call.cache_write_tokens,
            "agentkernel.call.purpose": call.purpose,
            "agentkernel.call.cost": call.cost,
            "agentkernel.call.retries": call.retries,
            "agentkernel.call.reused": call.reused,
        }
        if self._content:
            sent = [_sent(message) for message in call.messages]
            reply = _message("assistant", call.reply, call.tool_calls) | {"finish_reason": ending}
            about["gen_ai.tool.definitions"] = call.tools and _json(
                [{"type": "function", **tool["function"]} for tool in call.tools]
            )
            about["gen_ai.input.messages"] = _json(sent)
            about["gen_ai.output.messages"] = ending and _json([reply])
        span = self._start("chat", call.model, parent, call.started, about)
        if call.error:
            self.fail(span, "ModelError" if call.reply is None else "MalformedReply", call.error)
        span.end(_ns(call.started + call.seconds))

    def _tool(self, step: Step, parent: Any) -> None:
        name = step.details.get("tool", step.kind)
        about = {"gen_ai.tool.name": name, "gen_ai.tool.type": "function", "gen_ai.agent.name": step.agent}
        if self._content:
            arguments = step.details.get("arguments", step.details.get("action"))
            about["gen_ai.tool.call.arguments"] = None if arguments is None else _json(arguments)
            about["gen_ai.tool.call.result"] = step.content if step.ok else None
        started = max((call.started + call.seconds for call in step.calls), default=step.started)
        self._end(self._start("execute_tool", name, parent, started, about), step)

    def _start(
        self, operation: str, subject: str, parent: Any, started: float | None, about: Mapping[str, Any]
    ) -> Any:
        shared = {"gen_ai.operation.name": operation, "gen_ai.conversation.id": self._record.id}
        return self._tracer.start_span(
            redact(f"{operation} {subject}"),
            parent and self._api.set_span_in_context(parent),
            self._api.SpanKind.CLIENT if operation == "chat" else self._api.SpanKind.INTERNAL,
            redact({key: value for key, value in {**shared, **about}.items() if value is not None}),
            start_time=started and _ns(started),
        )

    def _end(self, span: Any, step: Step) -> None:
        if error := step.details.get("error"):
            named = _ERROR_TYPE.match(str(error))
            self.fail(span, named[0] if named else "_OTHER", str(error))
        span.end(_ns(step.started + step.seconds))


def _provider(settings: Mapping[str, Any], model: str) -> str:
    """A call names only its model. The specs in the driver's settings name the providers as well."""
    providers = {name: provider for provider, _, name in (spec.partition(":") for spec in _specs(settings))}
    provider = providers.get(model, "local" if "local" in providers.values() else "custom")
    return _PROVIDERS.get(provider, provider)


def _specs(settings: Mapping[str, Any]) -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _specs(value)
        elif key == "spec" and isinstance(value, str):
            yield value


def _sent(message: Mapping[str, Any]) -> dict[str, Any]:
    if message["role"] == "tool":
        part = {"type": "tool_call_response", "id": message["tool_call_id"], "response": message["content"]}
        return {"role": "tool", "parts": [part]}
    calls = [ToolCall(**each["function"], id=each["id"]) for each in message.get("tool_calls") or ()]
    return _message(message["role"], message.get("content"), calls)


def _message(role: str, content: Any, calls: Sequence[ToolCall]) -> dict[str, Any]:
    given = content if isinstance(content, list) else [{"text": content or ""}]
    texts = [{"type": "text", "content": part.get("text", "[image]")} for part in given]
    made = [{"type": "tool_call", **vars(call)} for call in calls]
    return {"role": role, "parts": texts + made if content or not made else made}


def _json(value: Any) -> str:
    return json.dumps(redact(value), ensure_ascii=False, default=str)


def _ns(seconds: float) -> int:
    return round(seconds * 1e9)
