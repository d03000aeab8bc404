"""A reply's JSON schema as the fields of a form, and what was entered in them as the reply's value.

Each kind of field is drawn by its namesake in frontend/fields.js, and is entered as:

    flag                            true or false
    text, code, number, json        the text in its box
    choice                          an option's label, or "" for none
    group                           an object, by the names of its fields
    rows                            a list
    either                          {"chosen": a label, "entered": that option's group}
"""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from agentkernel.core.errors import UsageError
from agentkernel.core.text import counted

_LEFT_OUT = object()


@dataclass(frozen=True)
class Field:
    kind: str
    name: str = ""
    help: str = ""
    optional: bool = False
    """Left blank, it is left out of the reply."""
    blank: tuple[Any, ...] = ()
    """Its value when it is left blank, if a required field may be."""
    options: dict[str, Any] = field(default_factory=dict)
    """A choice's values, by label."""
    fields: tuple["Field", ...] = ()
    """A group's fields, the one that rows repeat, or the groups of an either."""
    least: int = 0
    most: int | None = None
    whole: bool = False


def field_for(schema: Any, name: str = "", optional: bool = False) -> Field:
    """Return the form field for a schema. Whatever has no field of its own is typed as JSON."""
    schema = schema if isinstance(schema, Mapping) else {}
    plain = Field("json", name, str(schema.get("description", "")), optional)
    match schema:
        case {"const": value}:
            return replace(plain, kind="choice", options=_labelled([value]))
        case {"enum": [_, *_] as values}:
            return replace(plain, kind="choice", options=_labelled(values))
        case {"anyOf": [one, {"type": "null"}] | [{"type": "null"}, one]}:
            inner = field_for(one, name, optional=True)
            return replace(inner, help=plain.help or inner.help, optional=optional, blank=(None,))
        case {"anyOf": [*options]} if all(map(_action, options)):
            groups = (replace(field_for(option), name=_action(option)) for option in options)
            return replace(plain, kind="either", fields=tuple(groups))
        case {"type": "boolean"} if optional:  # a tick box could not leave it to its default
            return replace(plain, kind="choice", options=_labelled([True, False]))
        case {"type": "boolean"}:
            return replace(plain, kind="flag")
        case {"type": "string"}:
            return replace(plain, kind="text")
        case {"type": "integer" | "number" as kind}:
            return replace(plain, kind="number", whole=kind == "integer")
        case {"type": "array", "items": item}:
            limits = {"least": schema.get("minItems", 0), "most": schema.get("maxItems")}
            return replace(plain, kind="rows", fields=(field_for(item),), **limits)
        case {"type": "object", "properties": {**properties}} if not optional:
            required = schema.get("required", ())
            fields = (field_for(inner, str(key), key not in required) for key, inner in properties.items())
            return replace(plain, kind="group", fields=tuple(fields))
    return plain


def value_of(field: Field, entered: Any, label: str = "The reply") -> Any:
    """Convert what was entered to the reply's value. Raises `UsageError` at the first invalid field."""
    if field.kind == "flag":
        return bool(entered)
    if field.kind == "group":
        return _group(field, entered or {}, label)
    if field.kind == "either":
        group = next((group for group in field.fields if group.name == entered["chosen"]), None)
        if group is None:
            raise UsageError("Choose an action.")
        return _group(group, entered["entered"], label)
    if field.kind == "choice" and len(field.options) == 1 and not (field.optional or field.blank):
        return next(iter(field.options.values()))
    if _is_blank(field, entered) and (field.optional or field.blank):
        return _LEFT_OUT if field.optional else field.blank[0]
    if field.kind == "rows":
        return _rows(field, entered or [], label)
    if _is_blank(field, entered):
        raise UsageError(f"{label} {'needs a choice' if field.kind == 'choice' else 'is empty'}.")
    return _single(field, entered, label)


def _group(group: Field, entered: Mapping[str, Any], label: str) -> dict[str, Any]:
    within = "" if label == "The reply" else f" of {label}"
    values = {f.name: value_of(f, entered.get(f.name), f'"{f.name}"{within}') for f in group.fields}
    return {name: value for name, value in values.items() if value is not _LEFT_OUT}


def _rows(rows: Field, entered: list[Any], label: str) -> list[Any]:
    (item,) = rows.fields
    filled = [(n, row) for n, row in enumerate(entered, 1) if not _is_blank(item, row)]
    if len(filled) < rows.least:
        raise UsageError(f"{label} needs at least {counted(rows.least, 'row')} filled in.")
    if rows.most is not None and len(filled) > rows.most:
        raise UsageError(f"{label} takes at most {counted(rows.most, 'row')}.")
    return [value_of(item, row, f"{label}, row {n},") for n, row in filled]


def _single(field: Field, entered: str, label: str) -> Any:
    if field.kind in ("text", "code"):
        return entered
    if field.kind == "choice":
        if entered not in field.options:
            raise UsageError(f"{label} must be one of {', '.join(field.options)}.")
        return field.options[entered]
    try:
        value = json.loads(entered)
    except (ValueError, RecursionError):
        value = _LEFT_OUT
    if field.kind == "json":
        if value is _LEFT_OUT:
            raise UsageError(f'{label} must be JSON, such as "words", 3, [1, 2] or {{"key": true}}.')
    elif not (type(value) is int or (type(value) is float and math.isfinite(value) and not field.whole)):
        raise UsageError(f"{label} must be a {'whole ' * field.whole}number.")
    return value


def _is_blank(field: Field, entered: Any) -> bool:
    """A row in which nothing was typed is blank, whatever its drop-downs show."""
    if field.kind == "group":
        typed = [inner for inner in field.fields if inner.kind not in ("choice", "flag")]
        return bool(typed) and all(_is_blank(inner, (entered or {}).get(inner.name)) for inner in typed)
    if field.kind == "rows":
        return all(_is_blank(field.fields[0], row) for row in entered or ())
    return field.kind not in ("flag", "either") and not str(entered or "").strip()


def _action(schema: Any) -> str:
    match schema:
        case {"type": "object", "properties": {"action": {"enum": [str(name)]} | {"const": str(name)}}}:
            return name
    return ""


def _labelled(values: list[Any]) -> dict[str, Any]:
    return {value if isinstance(value, str) and value else json.dumps(value): value for value in values}
