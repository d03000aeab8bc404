"""A ledger as the text of its step, and applying a user's edit of that text or of its fields."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from agentkernel.models.base import MalformedReply
from agentkernel.models.parsing import json_object
from agentkernel.team.ledgers import FACT_KINDS, Fields, ProgressLedger, TaskLedger, added, validated

_FACT_LINE = re.compile(rf"({'|'.join(FACT_KINDS)}):\s*(.*)")
_PLAN_LINE = re.compile(r"(?:\d+[.)]\s*|[-*]\s+)?(?:([^:]{1,60}):\s*)?(.*)")


def plan_text(ledger: Fields) -> str:
    lines = [f"{fact['kind']}: {fact['text']}" for fact in ledger.get("facts", ())]
    lines += [f"{n}. {item['agent']}: {item['goal']}" for n, item in enumerate(ledger["plan"], 1)]
    return "\n".join(lines + [f"{name}: {_on_one_line(value)}" for name, value in added(ledger).items()])


def progress_text(ledger: Fields) -> str:
    shown = ledger | {name: _on_one_line(value) for name, value in added(ledger).items()}
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else json.dumps(value)}"
        for name, value in shown.items()
        if value not in (None, "")
    )


def edit_plan(ledger: Fields, edit: Any, cls: type[TaskLedger], agents: Sequence[str]) -> Fields:
    """`edit` is the ledger's text as a step shows it, or its fields, as a dict or as JSON."""
    if _is_json(edit):
        return json_object(edit, lambda fields: edit_plan(ledger, fields, cls, agents))
    if isinstance(edit, str):
        edit = _plan_fields(ledger, edit, agents)
    if not isinstance(edit, dict):
        raise MalformedReply("A plan is given as a text or a dict.")
    return _revalidated(ledger, edit, cls, agents)


def edit_progress(ledger: Fields, edit: Any, cls: type[ProgressLedger], agents: Sequence[str]) -> Fields:
    """`edit` is the ledger's text as a step shows it, or some of its fields, as a dict or as JSON."""
    if _is_json(edit):
        return json_object(edit, lambda fields: edit_progress(ledger, fields, cls, agents))
    if isinstance(edit, str):
        pieces = re.split(rf"^({'|'.join(map(re.escape, ledger))}): ?", edit, flags=re.MULTILINE)
        edit = dict(zip(pieces[1::2], map(str.strip, pieces[2::2]), strict=True))
        edit |= {name: _value_like(ledger[name], text) for name, text in added(edit).items()}
    if not edit or not isinstance(edit, dict) or edit.keys() - ledger.keys():
        raise MalformedReply(f"A progress ledger is edited with a dict of: {', '.join(ledger)}.")
    return _revalidated(ledger | {"next_agent": ledger["next_agent"] or agents[0]}, edit, cls, agents)


def _plan_fields(ledger: Fields, text: str, agents: Sequence[str]) -> Fields:
    facts, plan, own = [], [], {}
    for line in filter(None, map(str.strip, text.splitlines())):
        name, _, value = line.partition(":")
        if name in added(ledger):
            own[name] = _value_like(ledger[name], value.strip())
        elif fact := _FACT_LINE.fullmatch(line):
            facts.append({"kind": fact[1], "text": fact[2]})
        elif item := _PLAN_LINE.fullmatch(line):
            named = item[1] and item[1].casefold() in map(str.casefold, agents)
            goal = item[2] if named or not item[1] else f"{item[1]}: {item[2]}"
            plan.append({"agent": item[1] if named else ledger["plan"][0]["agent"], "goal": goal})
    return {"facts": facts or ledger["facts"], "plan": plan or (ledger["plan"] if own else []), **own}


def _revalidated(
    ledger: Fields, edit: Fields, cls: type[TaskLedger | ProgressLedger], agents: Sequence[str]
) -> Fields:
    """A loaded run may lack the user's class. Its fields are then kept, unchecked."""
    fields = ledger | edit
    checked = validated(fields, cls, agents)
    return checked | {name: fields[name] for name in ledger if name not in checked}


def _is_json(edit: Any) -> bool:
    return isinstance(edit, str) and edit.lstrip().startswith(("{", "```"))


def _on_one_line(value: Any) -> str:
    return value if _is_plain(value) else json.dumps(value, ensure_ascii=False)


def _value_like(current: Any, text: str) -> Any:
    """The inverse of `_on_one_line`, for a field whose value is now `current`."""
    if not _is_plain(current):
        with suppress(ValueError):
            return json.loads(text)
    return text


def _is_plain(value: Any) -> bool:
    return isinstance(value, str) and value.isprintable()
