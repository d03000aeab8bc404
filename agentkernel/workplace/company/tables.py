"""A company's records as DataFrames."""

from typing import TYPE_CHECKING

from agentkernel.core.views.tables import Columns, frame
from agentkernel.workplace.company.records import Mail, Message, ModelCall
from agentkernel.workplace.company.state import State

if TYPE_CHECKING:
    import pandas as pd

_MESSAGES: Columns = {"time": "datetime64[s]", "service": str, "sender": str, "to": str, "text": str}
_CALLS: Columns = {
    "colleague": str,
    "model": str,
    "reply": object,
    "error": object,
    "tokens_in": "Int64",
    "tokens_out": "Int64",
    "cost": float,
    "seconds": float,
}


def messages(state: State) -> "pd.DataFrame":
    chat = sorted(state.all(Message), key=lambda message: message.conversation)
    rows = [vars(message) | {"service": "chat", "to": recipient(message)} for message in chat]
    rows += [
        vars(mail) | {"service": "mail", "to": to, "text": f"{mail.subject}\n{mail.body}"}
        for mail in state.all(Mail)
        for to in dict.fromkeys([*mail.to, *mail.cc])
    ]
    return frame(_MESSAGES, sorted(rows, key=lambda row: row["time"]))


def calls(state: State) -> "pd.DataFrame":
    return frame(_CALLS, map(vars, state.all(ModelCall)))


def recipient(message: Message) -> str:
    return next((name for name in message.conversation.split("+") if name != message.sender), message.sender)
