"""From an agent's request to a query for any model, and from the reply to what the agent is sent."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, cast

from agentkernel.core.prompts import Prompts
from agentkernel.core.step import ToolCall
from agentkernel.interop.bridge.chat import ChatRequest, Completion
from agentkernel.models.base import MalformedReply, Message, Reply, message_text
from agentkernel.models.parsing import closing_object
from agentkernel.models.query import NativeTools, Query
from agentkernel.models.structured import object_schema, unwrapped
from agentkernel.models.tool_calls import as_text, calls_in

PURPOSE = "bridge"


def query_for(request: ChatRequest, agent: str, prompts: Prompts, reasoning: Mapping[str, Any]) -> Query[Any]:
    """`reasoning` has that of earlier replies, by the id of their first tool call."""
    callable_tools = _callable_tools(request)
    must_call = bool(callable_tools) and request.tool_choice != "auto"
    # A back end is given no schema beside tools, and strict ones would close a schema of any object.
    is_enforced = request.schema and request.schema != {"type": "object"} and not callable_tools
    schema = _schema_of_call(callable_tools) if must_call else request.schema if is_enforced else None

    def instructed(messages: list[Message], tools: Sequence[Mapping[str, Any]], shows: bool) -> list[Message]:
        shown = json.dumps(request.schema) if request.schema and shows else None
        if not (tools or shown):
            return messages
        listed = [json.dumps(tool, ensure_ascii=False) for tool in tools]
        example = _example_call(tools[0]) if tools else ""
        text = prompts.render(
            "bridge_format", tools=listed, example=example, must_call=must_call, schema=shown
        )
        return _with_instruction(messages, text)

    def as_texts(*_: object) -> list[Message]:
        return instructed(_without_tool_turns(request.messages), callable_tools, not is_enforced)

    def with_tool_turns(*_: object) -> list[Message]:
        return instructed(_paired(request.messages, reasoning), (), True)

    choice = cast(str, request.tool_choice)  # a request takes a named function too
    native = NativeTools(lambda room: request.tools, choice, lambda reply: reply, with_tool_turns)
    tools = native if request.tools else None
    return Query(PURPOSE, agent, as_texts, str, schema, stop=request.stop, seed=request.seed, tools=tools)


def _callable_tools(request: ChatRequest) -> list[dict[str, Any]]:
    choice = request.tool_choice
    names = [choice["function"]["name"]] if isinstance(choice, dict) else request.tool_names
    return [tool["function"] for tool in request.tools if tool["function"]["name"] in names]


def _example_call(tool: Mapping[str, Any]) -> str:
    """It has a real tool's names, since a small model would copy placeholders."""
    names = tool["parameters"].get("required") or tool["parameters"]["properties"]
    return as_text([ToolCall(tool["name"], json.dumps(dict.fromkeys(names, "...")))])


def _schema_of_call(tools: Sequence[Mapping[str, Any]]) -> dict[str, Any] | None:
    """The shape of one call as text, unless merging the tools' own schemas would change their meaning."""
    options = []
    for tool in tools:
        parameters = tool["parameters"]
        if "action" in parameters["properties"] or '"$ref"' in json.dumps(parameters):
            return None
        properties = {"action": {"type": "string", "enum": [tool["name"]]}, **parameters["properties"]}
        options.append(object_schema(properties) | {"required": ["action", *parameters.get("required", ())]})
    return {"anyOf": options}


def _with_instruction(messages: list[Message], text: str) -> list[Message]:
    if messages[0]["role"] == "system":
        return [{"role": "system", "content": f"{message_text(messages[0])}\n\n{text}"}, *messages[1:]]
    return [{"role": "system", "content": text}, *messages]


def _without_tool_turns(messages: Sequence[Message]) -> list[Message]:
    """Calls become the text that stands for them, and a reply's results one message from the user."""
    plain: list[Message] = []
    names: dict[str, str] = {}
    follows_result = False
    for message in messages:
        if calls := message.get("tool_calls"):
            names |= {call["id"]: call["function"]["name"] for call in calls}
            written = as_text([ToolCall(**call["function"]) for call in calls])
            plain.append({"role": "assistant", "content": f"{message_text(message)}\n{written}".lstrip()})
        elif message["role"] == "tool":
            result = _result(message, names.get(message["tool_call_id"], "a tool"))
            if follows_result:
                result["content"] = f"{plain.pop()['content']}\n\n{result['content']}"
            plain.append(result)
        else:
            plain.append(message)
        follows_result = message["role"] == "tool"
    return plain


def _paired(messages: Sequence[Message], reasoning: Mapping[str, Any]) -> list[Message]:
    """Each reply's results follow it in the order of its calls, which is how back ends match them."""
    paired: list[Message] = []
    rest = list(messages)
    while rest:
        message = rest.pop(0)
        if message["role"] == "tool":  # the agent has dropped its call
            paired.append(_result(message, "a tool"))
        elif calls := message.get("tool_calls"):
            paired.append(message | {"reasoning": reasoning.get(calls[0]["id"])})
            for call in calls:
                found = next(
                    (n for n, each in enumerate(rest) if each.get("tool_call_id") == call["id"]), None
                )
                paired.append(
                    {"role": "tool", "content": "" if found is None else message_text(rest.pop(found))}
                )
        else:
            paired.append(message)
    return paired


def _result(message: Message, tool: str) -> Message:
    return {"role": "user", "content": f"The result of {tool}:\n{message_text(message)}"}


def completion_of(
    reply: Reply, request: ChatRequest, schema: dict[str, Any] | None, used_ids: Collection[str]
) -> Completion:
    """`schema` is the query's."""
    text, stop = unwrapped(reply.text or "", schema), None
    # Only the embedded model stops by itself, and it keeps the sequence that it met.
    if met := [each for each in request.stop if each in text]:
        stop = min(met, key=text.index)
        text = text.partition(stop)[0]
    is_cut_off = reply.cut_off and not stop
    calls: Sequence[ToolCall] = () if reply.cut_off else reply.tool_calls
    if not (calls or is_cut_off):
        text, calls = split_calls(text, request.tool_names)
    sent, written = reply.tokens_in or 0, reply.tokens_out or 0
    usage: dict[str, Any] = {
        "prompt_tokens": sent,
        "completion_tokens": written,
        "total_tokens": sent + written,
    }
    if reply.cached_tokens is not None:
        usage["prompt_tokens_details"] = {"cached_tokens": reply.cached_tokens}
    made = completion(text, calls, usage, used_ids)
    return made | {"finish": "length" if is_cut_off else made["finish"]}


def completion(
    text: str, calls: Sequence[ToolCall], usage: dict[str, Any], used_ids: Collection[str]
) -> Completion:
    """Each call gets an id that is new to the run, as frameworks tell results apart by it."""
    listed, used = [], set(used_ids)
    for call in calls:
        if not call.id or call.id in used:
            call = replace(call, id=f"call_ak{len(used):05}")
        used.add(call.id)
        listed.append(asdict(call))
    return Completion(
        text=text or (None if calls else ""),
        tool_calls=listed,
        finish="tool_calls" if calls else "stop",
        usage=usage,
    )


def split_calls(text: str, names: Collection[str]) -> tuple[str, Sequence[ToolCall]]:
    """The words of a reply, and the calls of the tools `names` with which it ends."""

    def checked(found: dict[str, Any]) -> list[ToolCall]:
        calls = calls_in(found)
        if not all(call.name in names for call in calls):
            raise MalformedReply("It calls no tool that was offered.")
        return calls

    if not (names and (calls := closing_object(text, checked))):
        return text, ()
    return text.partition("{")[0].rstrip().removesuffix("```json").rstrip(), calls


def readable(made: Completion) -> str:
    """A step's content. `split_calls` reads it back, so it can be edited."""
    calls = [ToolCall(**call) for call in made["tool_calls"]]
    return "\n".join(filter(None, [made["text"], as_text(calls) if calls else ""]))
