"""The two ledgers: their schemas, and reading them from a model's reply or a person's edit."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from agentkernel.models.base import MalformedReply
from agentkernel.models.parsing import choice, flag, json_object, require

FACT_KINDS = ("given", "look_up", "derive", "guess")

_FACT_LINE = re.compile(rf"({'|'.join(FACT_KINDS)}):\s*(.*)")
_PLAN_LINE = re.compile(r"(?:\d+[.)]\s*|[-*]\s+)?(?:([^:]{1,60}):\s*)?(.*)")


@dataclass(frozen=True)
class TaskLedger:
    facts: Sequence[Mapping[str, str]]
    plan: Sequence[Mapping[str, str]]

    @classmethod
    def read(cls, fields: dict[str, Any], agents: Sequence[str]) -> "TaskLedger":
        require(fields, "plan")
        facts = [
            {"kind": choice(fact["kind"], FACT_KINDS, "kind"), "text": _line(fact["text"])}
            for fact in _items(fields, "facts", "kind", "text")
        ]
        plan = [
            {"agent": choice(item["agent"], agents, "agent"), "goal": _line(item["goal"])}
            for item in _items(fields, "plan", "agent", "goal")
        ]
        if not plan:
            raise MalformedReply('"plan" needs at least one item.')
        return cls([fact for fact in facts if fact["text"]], plan)

    def edited(self, edit: Any, agents: Sequence[str]) -> "TaskLedger":
        """`edit` is the ledger's text as a step shows it, or its fields, as a dict or as JSON."""
        if isinstance(edit, dict):
            return self.read(vars(self) | edit, agents)
        if not isinstance(edit, str):
            raise MalformedReply("A plan is given as a text or a dict.")
        if edit.lstrip().startswith(("{", "```")):
            return json_object(edit, lambda fields: self.edited(fields, agents))
        facts, plan = [], []
        for line in filter(None, map(str.strip, edit.splitlines())):
            if fact := _FACT_LINE.fullmatch(line):
                facts.append({"kind": fact[1], "text": fact[2]})
            elif item := _PLAN_LINE.fullmatch(line):
                named = item[1] and item[1].casefold() in map(str.casefold, agents)
                goal = item[2] if named or not item[1] else f"{item[1]}: {item[2]}"
                plan.append({"agent": item[1] if named else self.plan[0]["agent"], "goal": goal})
        return self.read({"facts": facts or self.facts, "plan": plan}, agents)

    def __str__(self) -> str:
        facts = [f"{fact['kind']}: {fact['text']}" for fact in self.facts]
        return "\n".join(
            facts + [f"{n}. {item['agent']}: {item['goal']}" for n, item in enumerate(self.plan, 1)]
        )


@dataclass(frozen=True)
class ProgressLedger:
    reason: str
    done: bool
    looping: bool
    progressing: bool
    next_agent: str | None
    instruction: str

    @classmethod
    def read(cls, fields: dict[str, Any], agents: Sequence[str]) -> "ProgressLedger":
        done = fields.get("done") is not None and flag(fields, "done")
        require(fields, "done", *([] if done else ["looping", "progressing", "next_agent", "instruction"]))
        given = {key: value for key, value in fields.items() if value is not None}
        fields = {"reason": "", "looping": False, "progressing": True, "instruction": ""} | given
        return cls(
            _line(fields["reason"]),
            done,
            flag(fields, "looping"),
            flag(fields, "progressing"),
            None if done else choice(fields["next_agent"], agents, "next_agent"),
            "" if done else str(fields["instruction"]).strip(),
        )

    @classmethod
    def read_speaker(cls, fields: dict[str, Any], agents: Sequence[str], started: bool) -> "ProgressLedger":
        """Without ledgers, the Orchestrator says only who is next, or that the work is done."""
        done = (started or not fields.get("next_agent")) and fields.get("done", False)
        kept = {"done": done, "next_agent": fields.get("next_agent")}
        return cls.read(kept | {"looping": False, "progressing": True, "instruction": ""}, agents)

    def edited(self, edit: Any, agents: Sequence[str]) -> "ProgressLedger":
        """`edit` is the ledger's text as a step shows it, or some of its fields, as a dict or as JSON."""
        if isinstance(edit, str) and edit.lstrip().startswith(("{", "```")):
            return json_object(edit, lambda fields: self.edited(fields, agents))
        if isinstance(edit, str):
            pieces = re.split(rf"^({'|'.join(vars(self))}): ?", edit, flags=re.MULTILINE)
            edit = dict(zip(pieces[1::2], map(str.strip, pieces[2::2]), strict=True))
        if not edit or not isinstance(edit, dict) or edit.keys() - vars(self).keys():
            raise MalformedReply(f"A progress ledger is edited with a dict of: {', '.join(vars(self))}.")
        return self.read(vars(self) | {"next_agent": self.next_agent or agents[0]} | edit, agents)

    def __str__(self) -> str:
        shown = {key: value for key, value in vars(self).items() if value not in (None, "")}
        return "\n".join(
            f"{key}: {value if isinstance(value, str) else json.dumps(value)}" for key, value in shown.items()
        )


def plan_schema(agents: Sequence[str], brief: bool) -> dict[str, Any]:
    """`brief` keeps a small model from rambling."""
    most, length = (2, 160) if brief else (12, 600)
    fact = _object(kind=_one_of(FACT_KINDS), text=_text(length))
    item = _object(agent=_one_of(agents), goal=_text(length))
    return _object(
        facts={"type": "array", "items": fact, "maxItems": most},
        plan={"type": "array", "items": item, "minItems": 1, "maxItems": most},
    )


def progress_schema(agents: Sequence[str], brief: bool, failed: bool) -> dict[str, Any]:
    """A `brief` ledger ends as soon as it says done: on a CPU, the rest would take seconds.

    It cannot say so just after a failure, which a small model would take for an answer.
    """
    reason, instruction = _text(160 if brief else 1200), _text(160 if brief else 1200)
    yes_or_no = {"type": "boolean"}
    rest = {"looping": yes_or_no, "progressing": yes_or_no, "next_agent": _one_of(agents)}
    if not brief:
        return _object(reason=reason, done=yes_or_no, **rest, instruction=instruction)
    unfinished = _object(reason=reason, done={"const": False}, **rest, instruction=instruction)
    return unfinished if failed else {"anyOf": [_object(reason=reason, done={"const": True}), unfinished]}


def speaker_schema(agents: Sequence[str], started: bool) -> dict[str, Any]:
    return _object(**({"done": {"type": "boolean"}} if started else {}), next_agent=_one_of(agents))


def _items(fields: dict[str, Any], key: str, *keys: str) -> list[dict[str, Any]]:
    items = fields.get(key) or []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise MalformedReply(f'"{key}" must be a list of objects, each with "{keys[0]}" and "{keys[1]}".')
    for item in items:
        require(item, *keys)
    return items


def _line(value: object) -> str:
    return " ".join(str(value).split())


def _object(**properties: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _text(length: int) -> dict[str, Any]:
    return {"type": "string", "maxLength": length}


def _one_of(options: Sequence[str]) -> dict[str, Any]:
    return {"type": "string", "enum": list(options)}
