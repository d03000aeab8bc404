"""Renders a step of any kind as HTML, for both the live and the static view."""

import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from agentkernel.core.step import Call, Change, Step, ToolCall
from agentkernel.core.text import counted, one_line, shorten
from agentkernel.core.views.presentation import step_kind
from agentkernel.notebook.render import frames, markup, wording

MAX_CHARACTERS = 12_000
_MAX_CHANGES = 12
_OPEN_KINDS = ("plan", "code", "execute", "ask")
_PROSE_KINDS = ("code", "answer", "ask")
_SIGNS = {"created": ("+", "good"), "changed": ("~", "warn"), "deleted": ("-", "bad"), "left out": ("", "")}


def step_html(
    step: Step, pictures: bool = True, framer: frames.Frames | None = None, whole: bool = False
) -> str:
    """Render a step as a collapsible line.

    Without `pictures`, the caller shows the step's pictures and interactive outputs in its own way.
    Without a `framer`, an interactive output has only its stand-in. With `whole`, nothing is folded or cut.
    """
    is_in_outcome = step.status in ("waiting", "failed")
    is_in_panel = "task_ledger" in step.details  # an imported plan, which is mostly its prompt
    is_open = whole or (step.kind in _OPEN_KINDS and not is_in_outcome and not is_in_panel)
    problem = (
        "asked" if step.status == "waiting" else "" if step.ok else step.details.get("problem", "not ok")
    )
    line = [
        f'<span class="ak-index">{markup.text(step.index)}</span>',
        f"<b>{markup.text(step.agent)}</b>",
        f'<span class="ak-kind">{markup.text(step_kind(step))}</span>',
        problem and markup.tag(problem, "warn" if step.status == "waiting" else "bad"),
        f'<span class="ak-gist">{"" if is_open else markup.text(_preview(step))}</span>',
        f'<span class="ak-spent">{markup.text(wording.spent(step))}</span>',
    ]
    images = "".join(_figure(number, each, framer) for number, each in enumerate(step.outputs) if pictures)
    body = _body(step, sys.maxsize if whole else MAX_CHARACTERS)
    return (
        f'<div class="ak-step" data-kind="{markup.text(step.kind)}"><details{" open" * is_open}>'
        f"<summary>{' '.join(filter(None, line))}</summary>"
        f'<div class="ak-body">{body}{changes_html(step.changes)}</div></details>{images}</div>'
    )


def _figure(number: int, bundle: Mapping[str, Any], framer: frames.Frames | None) -> str:
    if picture := markup.picture(bundle):
        return markup.image(*picture, bundle.get("text/plain", "Picture"))
    if not frames.is_interactive(bundle):
        return ""
    frame = framer.html(bundle) if framer else ""
    return f'<div class="ak-interactive" data-output="{number}">{frame}{frames.stand_in(bundle)}</div>'


def changes_html(changes: tuple[Change, ...]) -> str:
    # No snapshot holds a notebook, and the folder's notebooks are nothing to do with the run.
    changes = tuple(c for c in changes if not (c.change == "left out" and c.name.endswith(".ipynb")))
    tags = []
    for change in changes[:_MAX_CHANGES]:
        sign, tone = _SIGNS[change.change]
        label = f"{sign} {'file ' * (change.what == 'file')}{change.name}".strip()
        tags.append(markup.tag(label if change.restorable else f"{label} (not restorable)", tone))
    if len(changes) > _MAX_CHANGES:
        tags.append(markup.tag(f"and {len(changes) - _MAX_CHANGES:,} more"))
    return f'<div class="ak-changes">{" ".join(tags)}</div>' if tags else ""


def call_html(call: Call) -> str:
    """Render a model call: the full request as it was sent, and its reply."""
    facts = [
        call.model,
        call.purpose,
        f"{call.tokens_in or 0:,} in, {counted(call.tokens_out or 0, 'token')} out",
        "reused" if call.reused else wording.duration(call.seconds),
    ]
    parts = [("tools", markup.code(json.dumps(call.tools, ensure_ascii=False), "json"))] if call.tools else []
    for message in call.messages:
        made = [ToolCall(**each["function"]) for each in message.get("tool_calls") or ()]
        parts.append((str(message.get("role")), _message(message.get("content") or "") + _tool_calls(made)))
    if call.schema:
        parts.append(("schema", markup.code(json.dumps(call.schema, ensure_ascii=False), "json")))
    parts += [
        ("reply", markup.preformatted(call.reply or "") + _tool_calls(call.tool_calls)),
        ("not used", markup.text(call.error or "")),
    ]
    rows = "".join(f"<dt>{markup.text(name)}</dt><dd>{html}</dd>" for name, html in parts if html)
    return f'<div class="ak-call">{markup.note(" · ".join(facts))}<dl>{rows}</dl></div>'


def _tool_calls(calls: Sequence[ToolCall]) -> str:
    return "".join(markup.preformatted(f"{call.name}({call.arguments})") for call in calls)


def _preview(step: Step) -> str:
    if step.kind == "message" and isinstance(sent := step.details.get("sent"), Mapping):
        return one_line(" ".join(f"→ {name}: {text}" for name, text in sent.items()), 160) or "(silent)"
    if step.kind == "decide" and step.details.get("answer"):
        return one_line(step.details["answer"], 160)
    ledger = step.details.get("ledger") if step.kind == "progress" else None
    if not isinstance(ledger, Mapping):
        start = markup.without_fences(step.content[:1000])
        return one_line(start.replace("**", "") if step.kind == "answer" else start, 160)
    if ledger.get("done"):
        return one_line(f"Done. {ledger.get('reason')}", 160)
    return one_line(f"→ {ledger.get('next_agent')}: {ledger.get('instruction')}", 160)


def _body(step: Step, characters: int) -> str:
    content = shorten(step.content, characters)
    if step.kind in _PROSE_KINDS and step.status != "failed":
        return _json_object(content) or markup.markdown(content)
    if step.kind == "plan" and isinstance(step.details.get("plan"), list):
        return _plan(step.details)
    if step.status == "waiting" or step.kind == "human" or step.details.get("denied"):  # they quote code
        return markup.with_code(content)
    parts = []
    if step.kind == "execute" and isinstance(code := step.details.get("code"), str):
        parts.append(markup.markdown(shorten(code, characters)))  # a driver's own, which no reply shows
    # An output's text stands in the content where it was shown. Its rich form takes that place.
    for bundle in step.outputs:
        rich, plain = _rich(bundle), str(bundle.get("text/plain", "")).strip()
        if plain and plain in content and (rich or markup.picture(bundle) or frames.is_interactive(bundle)):
            before, _, content = content.partition(plain)
            parts.append(markup.preformatted(before.strip("\n")))
        parts.append(rich)
    return "".join([*parts, markup.preformatted(content.strip("\n"))])


def _json_object(content: str) -> str:
    """Render a structured reply or a tool call. Any other content gives nothing."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(content), dict):
            return markup.code(json.dumps(value, indent=2, ensure_ascii=False), "json")
    return ""


def _plan(ledger: Mapping[str, Any]) -> str:
    items = (f"<li><b>{markup.text(i['agent'])}</b> {markup.text(i['goal'])}</li>" for i in ledger["plan"])
    return f"<ol>{''.join(items)}</ol>"


def _rich(bundle: Mapping[str, Any]) -> str:
    texts = {mime: data for mime, data in bundle.items() if isinstance(data, str)}
    if markup.picture(bundle) or frames.is_interactive(bundle):
        return ""
    if animation := markup.picture(bundle, ("image/gif", "image/webp")):
        return markup.image(*animation, "Picture")
    if "image/svg+xml" in texts:
        return markup.drawing(texts["image/svg+xml"])
    if "application/json" in bundle and "text/html" not in texts:
        data = json.dumps(bundle["application/json"], indent=2, ensure_ascii=False, default=str)
        return markup.code(shorten(data, MAX_CHARACTERS), "json")
    if "text/html" in texts:
        return markup.sanitised(texts["text/html"])
    return (
        markup.markdown(shorten(texts["text/markdown"], MAX_CHARACTERS)) if "text/markdown" in texts else ""
    )


def _message(content: Any) -> str:
    if not isinstance(content, list):
        return markup.preformatted(str(content))
    return "".join(
        markup.preformatted(part["text"]) if "text" in part else markup.note("(a picture)")
        for part in content
    )
